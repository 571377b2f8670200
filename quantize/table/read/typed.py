"""Turning Arrow's typed columns into numbers, for Parquet, Arrow, JSON Lines and DataFrames.

An Arrow column may give several of the table's columns: each field of a record is one, and so is each item of a vector.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from pyarrow import types

from quantize.arrays import Rows, Uint8s
from quantize.errors import QuantizeError
from quantize.table import arrow_strings, columns
from quantize.table.columns import Column, Selection
from quantize.table.escaping import unescape_name
from quantize.table.identifiers import holds_identifiers, is_likely_name
from quantize.table.read import nested, vectors
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.errors import RowError
from quantize.table.read.layout import Layout
from quantize.table.read.nested import FieldPath, is_list, is_text
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text import cells
from quantize.table.read.text.notation import judge_column
from quantize.table.read.total_words import LABEL_COLUMNS, claims_in
lazy from quantize.table.read.inference import null_if_missing

SAMPLE_CELLS = 100  # that a column is judged by
MAX_LABEL_BYTES = 80  # on average; a column of longer texts is prose, which would be slow to read for nothing
UNNAMED = "Unnamed: 0"  # what pandas calls a column that has no name, and so an identifier's name


class Field(NamedTuple):
    """An Arrow array that gives one column or, if it is a vector, several."""

    path: FieldPath
    length: int  # of each list, if it is a vector; or 0
    fits_float32: bool  # float32 holds its values exactly
    is_label: bool  # it holds short texts


class Origin(NamedTuple):
    """Where a column's values are."""

    field: Field
    item: int  # the index in each list, if the field is a vector; or 0


@dataclass(frozen=True)
class TypedLayout(Layout):
    """The layout of a source whose rows come as Arrow tables."""

    origins: tuple[Origin, ...]  # by column
    decimal: str  # of numbers that are stored as text

    @cached_property
    def _parsed_fields(self) -> dict[Field, tuple[list[int], list[int]]]:
        """For each field that is read: the columns of a batch's values that it fills, and its items that go there."""
        fields: dict[Field, tuple[list[int], list[int]]] = {}
        for target, index in enumerate(self.selection.parsed):
            field, item = self.origins[index]
            targets, items = fields.setdefault(field, ([], []))
            targets.append(target)
            items.append(item)
        return fields

    @property
    def needed_arrow_columns(self) -> list[str]:
        """The names of the Arrow columns that `numbers` and `claims` look at."""
        return list(dict.fromkeys(field.path[0] for field in [*self._parsed_fields, *self._label_fields]))

    @cached_property
    def _label_fields(self) -> list[Field]:
        """The fields in which a row may call itself a total. Nobody totals vectors, so they are spared the search."""
        if not self._parsed_fields or any(field.length for field in self._parsed_fields):
            return []
        return [field for field, _item in self.origins if field.is_label][:LABEL_COLUMNS]

    def claims(self, table: ArrowTable) -> Uint8s:
        """Return what each row's labels claim it to be."""
        claims = np.zeros(len(table), np.uint8)
        for field in self._label_fields:
            if _has_no_claims_among_codes(table, field.path[0]):
                continue
            labels = nested.leaf_at(table, field.path)
            if is_text(labels.type):  # in some rows of JSON it may not be
                claims |= _claims_of_texts(labels)
        return claims

    def numbers(self, table: ArrowTable) -> Rows:
        """Return a table's (rows, parsed columns) values, with NaN for no value. Raises RowError."""
        dtype = np.float32 if all(field.fits_float32 for field in self._parsed_fields) else np.float64
        values = np.empty((len(table), len(self.selection.parsed)), dtype)
        missing = cells.missing_spellings(self.missing)
        for field, (targets, items) in self._parsed_fields.items():
            array = nested.leaf_at(table, field.path)
            name = ".".join(field.path)
            run = range(targets[0], targets[0] + field.length)
            if not field.length:
                for target in targets:  # there are two if the column is also the weight
                    values[:, target] = self._scalars(array, name)
            elif items == list(range(field.length)) and targets == list(run):  # the whole vector, in one copy
                values[:, run.start : run.stop] = vectors.to_matrix(array, field.length, name, missing)
            else:
                values[:, targets] = vectors.to_matrix(array, field.length, name, missing)[:, items]
        return self.checked(values)

    def _scalars(self, array: ArrowArray, name: str) -> Any:
        """Return an array as (n,) NumPy numbers, with NaN for no value. `name` is for messages."""
        if vectors.is_number(array.type) or array.type in (pyarrow.null(), pyarrow.bool_()):
            return vectors.to_numbers(array)
        if is_text(array.type):
            return self._parse_texts(array.cast(pyarrow.large_string()), name)
        raise QuantizeError(f"column {name} does not hold numbers")

    def _parse_texts(self, texts: ArrowArray, name: str) -> Rows:
        """Return numbers that are stored as text. One stray word makes pandas store a whole column so."""
        missing = cells.missing_spellings(self.missing)
        if self.decimal == ".":
            try:
                return vectors.to_numbers(null_if_missing(texts, missing))
            except pyarrow.ArrowInvalid:
                pass  # not all are plain numbers, so they are read cell by cell

        values = np.full(len(texts), np.nan)
        column_unit = ""
        for row, cell in enumerate(texts.to_pylist()):
            text = (cell or "").strip()
            if text in missing:
                continue
            number = cells.parse(text, self.decimal)
            if number is None:
                raise RowError(row, cells.describe_fault(name, text, cells.NOT_A_NUMBER))
            values[row], unit = number
            if unit and column_unit and unit != column_unit:
                raise RowError(row, cells.describe_fault(name, text, cells.WRONG_UNIT))
            column_unit = unit or column_unit
        return values


def _claims_of_texts(texts: ArrowArray) -> Uint8s:
    text, offsets = arrow_strings.pack(nested.plain_array(texts))
    return claims_in(text, offsets[1:])


def _has_no_claims_among_codes(table: ArrowTable, name: str) -> bool:
    """Return whether a column is codes for fewer texts than it has rows, none of which makes a claim."""
    if table.schema.get_field_index(name) < 0 or not types.is_dictionary(table[name].type):
        return False
    dictionaries = [chunk.dictionary for chunk in table[name].chunks]
    if sum(map(len, dictionaries)) > len(table):
        return False
    return all(is_text(texts.type) and not _claims_of_texts(texts).any() for texts in dictionaries)


def detect_typed_layout(sample: ArrowTable, settings: ReadSettings, text_columns: Collection[str] = ()) -> TypedLayout:
    """Return the layout of a table, from a sample of its first rows in which no two columns have one name.

    The `text_columns` count as text, whatever their type.
    """
    columns.check_width(sample.num_columns)
    missing = cells.missing_spellings(settings.missing)
    found: list[Column] = []
    origins: list[Origin] = []
    for arrow_name in sample.column_names:
        for path, array in nested.leaves((arrow_name,), sample[arrow_name]):
            name = unescape_name(".".join(path).strip())
            field = _field_of(path, array, missing)
            n_columns = max(field.length, 1)
            columns.check_width(len(found) + n_columns)
            origins += [Origin(field, item) for item in range(n_columns)]
            if field.length:
                found += columns.vector_items(name, field.length)
            elif arrow_name in text_columns:
                found.append(Column(name, "text"))
            else:
                found.append(_judge_array(name, array, missing))
    if not found:
        raise QuantizeError("has no columns")

    return TypedLayout(
        columns=columns.with_distinct_names(found),
        selection=Selection(()),
        missing=settings.missing,
        origins=tuple(origins),
        decimal=settings.decimal or ".",
    )


def _field_of(path: FieldPath, array: ArrowArray, missing: frozenset[str]) -> Field:
    if is_text(array.type):
        length = vectors.length_of_texts(_sample_cells(array, missing))
    else:
        length = vectors.length_of_lists(array)
    item_type = array.type.value_type if is_list(array.type) else array.type
    is_label = (
        is_text(array.type) and array.null_count < len(array) and array.nbytes <= MAX_LABEL_BYTES * (len(array) + 1)
    )
    return Field(path, length, fits_float32=item_type in (pyarrow.float16(), pyarrow.float32()), is_label=is_label)


def _judge_array(name: str, array: ArrowArray, missing: frozenset[str]) -> Column:
    """Return a column with its kind. Integers may be dates and strings may be numbers, so those go by their values."""
    if types.is_floating(array.type) or types.is_decimal(array.type):
        sample = _sample_cells(array, missing) if is_likely_name(name) else []
        return Column(name, "number", is_identifier=holds_identifiers(name, sample))
    if not types.is_integer(array.type) and not is_text(array.type):
        return Column(name, "text")
    sample = _sample_cells(array, missing)
    if sample:
        return judge_column(name, sample)
    return Column(name, "text" if is_text(array.type) else "number")


def _sample_cells(array: ArrowArray, missing: frozenset[str]) -> list[str]:
    """Return the first values that are not missing, as text."""
    if array.null_count == len(array):
        return []
    runs = (array.slice(start, SAMPLE_CELLS).to_pylist() for start in range(0, len(array), SAMPLE_CELLS))
    texts = (str(cell) for run in runs for cell in run if cell is not None)
    return cells.first_present(texts, missing, SAMPLE_CELLS)
