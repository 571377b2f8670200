"""Reading records cell by cell, for delimited text and for sheets.

This is the slow path. It makes sense of what a quick reader turns down, such as `$1,200` or a footer, or else names
the fault.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pyarrow

from quantize.arrays import Rows, Uint8s
from quantize.cluster.validation import MAX_MAGNITUDE
from quantize.table.columns import Selection, distinct_names
from quantize.table.read import vectors
from quantize.table.read.batch import ArrowArray, ArrowTable, LineSummary
from quantize.table.read.errors import LineError, RowError
from quantize.table.read.layout import Layout
from quantize.table.read.text import cells
from quantize.table.read.text.dialect import SKIP_HINT, Dialect
from quantize.table.read.text.notation import Notation
from quantize.table.read.text.records import BLANK, COMMENT, FOOTER, ROW
from quantize.table.read.total_words import LABEL_COLUMNS, MEAN, SUM, claims_of_cells
from quantize.text import plural
lazy from quantize.table.read.inference import from_floats

Cell = str | float  # a float is a workbook's number, which was never text


class CellError(Exception):
    """A cell gives no value. The message says what is wrong with it."""


@dataclass(frozen=True)
class CellLayout(Layout):
    """The layout of delimited text or of a sheet. Its dialect says where the header is, and how numbers are written."""

    dialect: Dialect


class CellReader(ABC):
    """Some consecutive records, which a subclass gives as cells: lines of text, or the rows of a sheet."""

    def __init__(self, layout: CellLayout, kinds: Uint8s) -> None:
        """`kinds` is (records,). Reading changes the kind of a ROW that turns out to be BLANK, or a FOOTER."""
        self._whole_layout = layout
        self.dialect = layout.dialect
        n_cells = len(self.dialect.columns)
        if self.dialect.vector_lengths:  # their items are no cells, and are added last
            used, weight = layout.selection
            used = tuple(index for index in used if index < n_cells)
            layout = replace(layout, selection=Selection(used, weight if weight in range(n_cells) else None))
        self.layout = layout
        self.kinds = kinds
        self.missing = cells.missing_spellings(layout.missing)
        self._parsed = layout.selection.parsed
        self._footer: LineError | None = None  # these two are as in LineSummary
        self._footer_needs_blank = False
        self._n_apparent_rows = np.count_nonzero(kinds == ROW)

    @abstractmethod
    def cells_of(self, record: int) -> Sequence[Cell]:
        """Return a record's cells, unquoted and unpadded."""

    @abstractmethod
    def line_of(self, record: int) -> int:
        """Return the line on which a record begins, counted from 0."""

    @abstractmethod
    def check_dialect(self, record: int) -> None:
        """Raise QuantizeError if a record that does not read shows that the dialect was guessed wrongly."""

    @abstractmethod
    def unparsed_column(self, index: int, known_type: Any) -> ArrowArray:
        """Return the rows' cells in a column that is not parsed. `known_type` is the whole column's, or None."""

    def row_records(self) -> list[int]:
        """Return the indices of the records that are rows."""
        return np.flatnonzero(self.kinds == ROW).tolist()

    def read_values(self, plain: Rows | None) -> Rows:
        """Return the (rows, parsed columns) values: the `plain` ones that a quick reader found, or else cell by cell.

        Text after a blank line, or after a total, is a footer, unless a row follows it. Raises LineError.
        """
        if plain is not None:
            with suppress(RowError):  # reading cell by cell names it by its line
                return self.layout.checked(plain)

        rows = []
        for record in self.row_records():
            row = self.cells_of(record)
            if all(cell == "" for cell in row):
                self.kinds[record] = BLANK
            elif self._footer is not None:
                if self._has_a_value(row) or not self.is_text(row):
                    raise self._footer
                self.kinds[record] = FOOTER
            else:
                try:
                    rows.append(self._row_values(row))
                except LineError as error:
                    self._begin_footer(record, row, error.moved(self.line_of(record)))
        values = np.array(rows, np.float64).reshape(len(rows), len(self._parsed))
        return self.layout.mark_missing(values)

    def vector_columns(self) -> list[int]:
        """Return the indices of the columns whose cells spell vectors, if any item of one is parsed."""
        parses_items = self.layout.selection != self._whole_layout.selection
        return [index for index, _length in self.dialect.vector_lengths if parses_items]

    def with_vectors(self, values: Rows) -> Rows:
        """Return the values of all the parsed columns, given those of the ones that are cells. Raises LineError."""
        if not self.vector_columns():
            return values
        parsed = np.array(self._whole_layout.selection.parsed)
        first_item = len(self.dialect.columns)
        whole = np.empty((len(values), len(parsed)))
        whole[:, parsed < first_item] = values
        try:
            for index, length in self.dialect.vector_lengths:
                is_item = (parsed >= first_item) & (parsed < first_item + length)
                if is_item.any():
                    texts = self.unparsed_column(index, pyarrow.string())
                    matrix = vectors.to_matrix(texts, length, self._column_name(index), self.missing)
                    whole[:, is_item] = matrix[:, parsed[is_item] - first_item]
                first_item += length
            return self._whole_layout.checked(whole)
        except RowError as error:
            raise LineError(self.line_of(self.row_records()[error.line]), error.detail) from None

    def line_summary(self, n_lines: int) -> LineSummary:
        """Return what stands around the rows, once they have been read."""
        kinds = self.kinds
        if len(kinds) and kinds[-1] == COMMENT:
            kinds = kinds[kinds != COMMENT]
        return LineSummary(
            lines=n_lines,
            ends_blank=bool(kinds[-1] == BLANK) if len(kinds) else None,
            footer=self._footer,
            footer_needs_blank=self._footer_needs_blank,
            footer_lines=int(np.count_nonzero(kinds == FOOTER)),
            is_irregular=bool(np.count_nonzero(kinds == ROW) != self._n_apparent_rows),
        )

    def typed_table(self, values: Rows) -> ArrowTable:
        """Return the rows as typed columns: the parsed ones from their `values`, and the others from their cells."""
        schema = self.layout.schema
        names = distinct_names(column.name or "unnamed" for column in self.dialect.columns)
        parsed_values = dict(zip(self._parsed, values.T, strict=True))
        arrays = []
        for index, name in enumerate(names):
            if index in parsed_values:
                arrays.append(from_floats(parsed_values[index]))
            else:
                known_type = None if schema is None else schema.field(name).type
                arrays.append(self.unparsed_column(index, known_type))
        return pyarrow.table(arrays, names)

    def has_row_shape(self, row: Sequence[Cell]) -> bool:
        """Return whether a record has a cell for each column, and nothing beyond them."""
        n_columns = len(self.dialect.columns)
        return len(row) >= n_columns and all(cell == "" for cell in row[n_columns:])

    def is_text(self, row: Sequence[Cell]) -> bool:
        """Return whether a record is words, and not a damaged row: it has no number where a row would, or few."""
        if self.has_row_shape(row):
            parsed = (row[index] for index in self._parsed)
            return not any(isinstance(cell, float) or cells.is_meant_as_number(cell) for cell in parsed)
        n_numbers = sum(isinstance(cell, float) or cells.is_number(cell) for cell in row)
        n_filled = sum(cell != "" for cell in row)
        return n_numbers <= n_filled / 2

    def cell_value(self, index: int, cell: Cell) -> float:
        """Return the value of a cell in the column at `index`, or NaN for none. Raises CellError."""
        value = cell if isinstance(cell, float) else self._parse(cell, self.dialect.notations[index])
        if abs(value) > MAX_MAGNITUDE:
            problem = "is infinite or too large"
        elif value < 0 and index == self.layout.selection.weight:
            problem = "is a negative weight"
        else:
            return value
        is_missing_code = np.isnan(self.layout.mark_missing(np.array([value])))[0]
        if is_missing_code:
            return math.nan
        raise CellError(problem)

    def _parse(self, cell: str, notation: Notation) -> float:
        if cell in self.missing or cell.lower() == "nan":
            return math.nan
        number = cells.parse(cell, notation.decimal)
        if number is None and not cells.is_number(cell):
            raise CellError(cells.NOT_A_NUMBER)
        is_slip = not notation.may_group and notation.decimal not in cell and cells.is_ambiguous(cell)
        if number is None or is_slip:
            mark = "point" if notation.decimal == "." else "comma"
            raise CellError(f"does not go with the decimal {mark} of the other rows; see --decimal")
        value, unit = number
        if unit and unit != notation.unit:
            raise CellError(cells.WRONG_UNIT)
        return value

    def _row_values(self, row: Sequence[Cell]) -> list[float]:
        """Return the values of a record's parsed cells. Raises LineError, which counts from this record."""
        if not self.has_row_shape(row):
            raise LineError(0, self._describe_ragged(len(row)))
        values = []
        for index in self._parsed:
            try:
                values.append(self.cell_value(index, row[index]))
            except CellError as error:
                if index < LABEL_COLUMNS and not self.is_text(row) and _says_total([row[index]]):
                    values.append(math.nan)  # its label stands in a column of numbers, such as years
                    continue
                fault = cells.describe_fault(self._column_name(index), str(row[index]), str(error))
                may_be_header = len(row) > 1 and self.is_text(row)
                raise LineError(0, fault + SKIP_HINT if may_be_header else fault) from None
        return values

    def _has_a_value(self, row: Sequence[Cell]) -> bool:
        """Return whether a record reads as a row, and one that is not all missing."""
        try:
            return not all(map(math.isnan, self._row_values(row)))
        except LineError:
            return False

    def _begin_footer(self, record: int, row: Sequence[Cell], fault: LineError) -> None:
        """Take the first record that is no row for the start of a footer. Raises its `fault` if it cannot be that."""
        self.check_dialect(record)
        earlier = np.flatnonzero(self.kinds[:record] != COMMENT).tolist()
        follows_row = earlier and self.kinds[earlier[-1]] != BLANK and not _says_total(self.cells_of(earlier[-1]))
        if follows_row or not self.is_text(row):
            raise fault from None
        self.kinds[record] = FOOTER
        self._footer = fault
        self._footer_needs_blank = not earlier

    def _describe_ragged(self, n_cells: int) -> str:
        """Return what is wrong with a record that has too few cells, or too many."""
        dialect = self.dialect
        n_columns = len(dialect.columns)
        fault = f" has {plural(n_cells, 'cell')} where the table has {n_columns:,}"
        if n_cells < n_columns:
            fault += f", so column {self._column_name(n_cells)} is missing"
        if dialect.delimiter == "," and n_columns == 2 and not dialect.preamble.header:
            fault += "; if the commas are decimal, say --decimal ,"
        return fault + SKIP_HINT

    def _column_name(self, index: int) -> str:
        """Return what a message calls a column: its name, or else its position."""
        return self.dialect.columns[index].name or str(index + 1)


def _says_total(row: Sequence[Cell]) -> bool:
    return bool((claims_of_cells(row) & (SUM | MEAN)).any())
