"""From Arrow's typed columns to numbers. A struct's fields are columns, and so are the items of a vector."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from pyarrow import types

from quantize.arrays import Rows
from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import Column, Selection
from quantize.table.read import ArrowTable, Layout, RowError, mentions_total
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text import cells
from quantize.table.read.text.dialect import judge_column
from quantize.text import plural
lazy from quantize.table.read.schemas import without

Array = Any  # a pyarrow.Array

SAMPLE_CELLS = 100  # that a column is judged by


class Field(NamedTuple):
    """Where a column's values are."""

    path: tuple[str, ...]  # the name of a column of the table, then those of the fields inside it
    length: int  # of each list, if it is a vector; or 0
    is_single: bool  # float32 holds its values exactly


@dataclass(frozen=True)
class TypedLayout(Layout):
    fields: tuple[tuple[Field, int], ...]  # for each column: its field, and which of that's items it is
    decimal: str  # of numbers that are stored as text

    @cached_property
    def parsed_fields(self) -> dict[Field, tuple[list[int], list[int]]]:
        """For each field that is read: places among the parsed columns, and the items that go there."""
        found: dict[Field, tuple[list[int], list[int]]] = {}
        for at, (field, item) in enumerate(self.fields[place] for place in self.selection.parsed):
            places, items = found.setdefault(field, ([], []))
            places.append(at)
            items.append(item)
        return found

    @property
    def parsed_roots(self) -> list[str]:
        """The table's columns that must be read."""
        return list(dict.fromkeys(field.path[0] for field in self.parsed_fields))

    def numbers(self, table: ArrowTable) -> Rows:
        """The table's (rows, parsed columns) values. Raises RowError."""
        dtype = np.float32 if all(field.is_single for field in self.parsed_fields) else np.float64
        values = np.empty((len(table), len(self.selection.parsed)), dtype)
        for field, (places, items) in self.parsed_fields.items():
            array, name = _leaf(table, field.path), ".".join(field.path)
            if not field.length:
                for place in places:
                    values[:, place] = self._scalars(array, name)
            elif items == list(range(field.length)) and places == list(range(places[0], places[0] + len(items))):
                values[:, places[0] : places[-1] + 1] = self._vectors(array, field.length, name)
            else:
                values[:, places] = self._vectors(array, field.length, name)[:, items]
        return self.checked(values)

    def _scalars(self, array: Array, name: str) -> Any:
        """(n,) numbers, with NaN for no value."""
        array = array.dictionary_decode() if types.is_dictionary(array.type) else array
        if types.is_integer(array.type) or types.is_floating(array.type):
            return array.to_numpy(zero_copy_only=False)
        if types.is_decimal(array.type):  # by way of its digits, which rounds as a CSV's do
            return array.cast(pyarrow.string()).cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
        if array.type in (pyarrow.null(), pyarrow.bool_()):
            return array.cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
        if not is_text(array.type):
            raise QuantizeError(f"column {name} does not hold numbers")
        return self._parsed(array.cast(pyarrow.large_string()), name)

    def _parsed(self, texts: Array, name: str) -> Any:
        """Numbers that are stored as text. One stray word makes pandas store a whole column so."""
        missing = cells.MISSING | set(self.missing)
        try:
            if self.decimal == ".":
                return without(texts, missing).cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
        except pyarrow.ArrowInvalid:
            pass
        values, unit = np.full(len(texts), np.nan), ""
        for row, cell in enumerate(texts.to_pylist()):
            if (text := (cell or "").strip()) not in missing:
                found = cells.parse(text, self.decimal)
                if found is None or (unit and found[1] not in ("", unit)):
                    problem = "is not in the unit of the other rows" if found else cells.NOT_A_NUMBER
                    raise RowError(row, f", column {name}: {text[: cells.SHOWN_LENGTH]!r} {problem}")
                values[row], unit = found[0], found[1] or unit
        return values

    def _vectors(self, array: Array, length: int, name: str) -> Any:
        """(n, length) numbers. An empty list is no value."""
        if not is_list(array.type):
            wrong = [row for row, cell in enumerate(array.to_pylist()) if cell is not None and str(cell)[:1] != "["]
            if array.null_count < len(array):
                raise RowError(wrong[0] if wrong else 0, f", column {name}: is not a list of {length:,} numbers")
            return np.full((len(array), length), np.nan)
        lengths = _lengths(array)
        for row in np.flatnonzero((lengths != length) & (lengths > 0))[:1].tolist():
            raise RowError(
                row, f", column {name}: has {plural(int(lengths[row]), 'number')} where other rows have {length:,}"
            )
        try:
            items = self._scalars(array.flatten(), name).reshape(-1, length)
        except RowError as error:
            raise RowError(int(np.flatnonzero(lengths)[error.line // length]), error.detail) from None
        if len(items) == len(array):
            return items
        every = np.full((len(array), length), np.nan)
        every[lengths > 0] = items
        return every


def typed_layout(sample: ArrowTable, settings: ReadSettings, labels: Collection[str] = ()) -> TypedLayout:
    """The layout of a table with distinct names, by its first rows. Columns that are `labels` count as text."""
    columns.check_width(sample.num_columns)
    found: list[Column] = []
    fields: list[tuple[Field, int]] = []
    missing = cells.MISSING | set(settings.missing)
    for path, array in (leaf for name in sample.column_names for leaf in _leaves((name,), sample[name])):
        name, length = columns.plain_name(".".join(path).strip()), _vector_length(array)
        columns.check_width(len(found) + max(length, 1))
        kind = array.type.value_type if length else array.type
        field = Field(path, length, kind in (pyarrow.float16(), pyarrow.float32()))
        items = [Column(f"{name}_{item + 1}", vector=name) for item in range(length)]
        found += items or [Column(name, "text") if path[0] in labels else _judge(name, array, missing)]
        fields += [(field, item) for item in range(max(length, 1))]
    if not found:
        raise QuantizeError("has no columns")
    names = columns.distinct_names(column.name for column in found)
    named = tuple(column._replace(name=name) for column, name in zip(found, names, strict=True))
    return TypedLayout(named, Selection(()), settings.missing, tuple(fields), settings.decimal or ".")


def with_distinct_names(table: ArrowTable) -> ArrowTable:
    """The table, where no two columns have one name, nor does any lack one."""
    names = columns.distinct_names(name or "Unnamed: 0" for name in table.column_names)
    return table if names == table.column_names else table.rename_columns(names)


def says_total(row: ArrowTable) -> bool:
    return mentions_total(row.to_pylist()[-1].values())


def is_text(kind: Any) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def is_list(kind: Any) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def plain_array(column: Array) -> Array:
    """A column as one array, without the wrapping of a tensor, or of a dictionary of text."""
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(column.type) and is_text(column.type.value_type):
        return column.dictionary.cast(pyarrow.large_string()).take(column.indices)
    is_tensor = isinstance(column, pyarrow.ExtensionArray) and types.is_nested(column.type.storage_type)
    return column.storage if is_tensor else column


def _leaves(path: tuple[str, ...], column: Array) -> Iterator[tuple[tuple[str, ...], Array]]:
    array = plain_array(column)
    if types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _leaves((*path, field.name), child)
    else:
        yield path, array


def _leaf(table: ArrowTable, path: tuple[str, ...]) -> Array:
    """The array at a path, or nulls if these rows have none."""
    leaves = dict(_leaves(path[:1], table[path[0]])) if table.schema.get_field_index(path[0]) >= 0 else {}
    if path not in leaves and any(
        array.null_count < len(array) for at, array in leaves.items() if at == path[: len(at)]
    ):
        raise QuantizeError(f"column {path[0]} holds records in some rows, and plain values in others")
    return leaves[path] if path in leaves else pyarrow.nulls(len(table))


def _lengths(lists: Array) -> Any:
    return lists.value_lengths().fill_null(0).to_numpy()


def _vector_length(array: Array) -> int:
    """The length that a column's lists of numbers share, or 0. Among floats, a list of another length is a slip."""
    if not is_list(array.type):
        return 0
    kind = array.type.value_type
    if not (types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind)):
        return 0
    if types.is_fixed_size_list(array.type):
        return int(array.type.list_size)
    lengths = Counter(filter(None, _lengths(array).tolist()))
    for length, count in lengths.most_common(1):
        if len(lengths) == 1 or (types.is_floating(kind) and 2 * count >= lengths.total()):
            return int(length)
    return 0


def _judge(name: str, array: Array, missing: frozenset[str]) -> Column:
    if types.is_floating(array.type) or types.is_decimal(array.type):
        return Column(name)
    if not types.is_integer(array.type) and not is_text(array.type):
        return Column(name, "text")
    sample: list[str] = []
    for start in range(0, len(array) * (array.null_count < len(array)), SAMPLE_CELLS):
        texts = (str(cell).strip() for cell in array.slice(start, SAMPLE_CELLS).to_pylist() if cell is not None)
        sample += [text for text in texts if text not in missing]
        if len(sample) >= SAMPLE_CELLS:
            break
    return judge_column(name, sample) if sample else Column(name, "text" if is_text(array.type) else "number")
