"""Holding a sheet's rows in memory, and reading them into batches."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, time
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from quantize.arrays import Mask, Rows
from quantize.table.escaping import DELIMITERS
from quantize.table.read.batch import ArrowArray, Batch, SheetColumn, SheetRecords, cells_at
from quantize.table.read.text.by_cell import Cell, CellLayout, CellReader
from quantize.table.read.text.records import BLANK, ROW
from quantize.table.read.total_words import LABEL_COLUMNS, claims_of_cells
lazy from quantize.table.read.inference import from_floats


class SheetRows(NamedTuple):
    """Consecutive rows of a sheet, held by column. It is a `Piece`."""

    columns: list[SheetColumn]

    @staticmethod
    def of(rows: Sequence[Sequence[Any]]) -> SheetRows:
        """Return rows of cells, which must be equally long, as columns. Every number becomes a float."""
        columns: list[SheetColumn] = []
        for cells in zip(*rows, strict=True):
            types = set(map(type, cells))
            if int in types:  # which xls has for some whole numbers
                cells = tuple(float(cell) if type(cell) is int else cell for cell in cells)
            columns.append(np.array(cells) if types <= {float, int} else cells)
        return SheetRows(columns)

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    def row(self, index: int) -> list[Any]:
        """Return one row's cells."""
        return [column[index] if isinstance(column, tuple) else float(column[index]) for column in self.columns]

    def blank_rows(self) -> Mask:
        """Return a (rows,) mask of those in which every cell is empty, or holds only spaces."""
        is_blank = np.ones(self.n_rows, bool)
        for column in self.columns:
            if not isinstance(column, tuple) or not is_blank.any():
                return np.zeros(self.n_rows, bool)
            is_blank &= [isinstance(cell, str) and not cell.strip() for cell in column]
        return is_blank

    def fills_column(self, index: int) -> bool:
        """Return whether any of these rows has something in a column."""
        return not SheetRows([self.columns[index]]).blank_rows().all()

    def count_numbers(self) -> int:
        """Return how many cells are typed as numbers."""
        return sum(isinstance(cell, float) for column in self.columns for cell in column)

    def batches(self, layout: CellLayout, row_format: str | None) -> Iterator[Batch]:
        yield _RowsParser(self, layout).batch(row_format)


class _RowsParser(CellReader):
    """Some rows of a sheet, on their way to being a batch. Each is one record, and counts as one line."""

    def __init__(self, rows: SheetRows, layout: CellLayout) -> None:
        kinds = np.where(rows.blank_rows(), BLANK, ROW).astype(np.uint8)
        super().__init__(layout, kinds)
        self._rows = rows

    def batch(self, row_format: str | None) -> Batch:
        """Return the rows. Raises LineError."""
        values = self.read_values(self._read_typed_numbers())
        if row_format is None:
            records = None
        elif row_format in DELIMITERS:
            records = SheetRecords(self._rows.columns, self.kinds == ROW, self.dialect.decimal)
        else:
            records = self.typed_table(values)
        summary = self.line_summary(self._rows.n_rows)
        claims = np.zeros(self._rows.n_rows, np.uint8)
        with_text = [column for column in self._rows.columns if isinstance(column, tuple) and any(column)]
        for labels in with_text[:LABEL_COLUMNS]:
            all_words = " ".join([cell for cell in labels if isinstance(cell, str)])
            if claims_of_cells([all_words]).any():  # one long text is searched far sooner than many short ones
                claims |= claims_of_cells(labels)
        return Batch(self.with_vectors(values), records, claims=claims[self.kinds == ROW], line_summary=summary)

    def cells_of(self, record: int) -> list[Cell]:
        return [cell if isinstance(cell, float) else str(cell).strip() for cell in self._rows.row(record)]

    def line_of(self, record: int) -> int:
        return record

    def check_dialect(self, record: int) -> None:
        """Every column was judged on the whole sheet, so no row can show more."""

    def unparsed_column(self, index: int, known_type: Any) -> ArrowArray:
        column = cells_at(self._rows.columns[index], self.row_records())
        if known_type == pyarrow.string():
            return _text_array(column)
        is_text = self.layout.columns[index].kind == "text"
        return _typed_array(column, missing={""} if is_text else self.missing)

    def _read_typed_numbers(self) -> Rows | None:
        """Return the (rows, parsed columns) values, if each is a typed number or missing; or else None."""
        parsed = self.layout.selection.parsed
        values = np.empty((self._rows.n_rows, len(parsed)))
        for target, index in enumerate(parsed):
            column = self._rows.columns[index]
            if isinstance(column, tuple):
                if not all(isinstance(cell, float) or cell in self.missing for cell in column):
                    return None
                column = np.array([cell if isinstance(cell, float) else np.nan for cell in column])
            values[:, target] = column
        return values[self.kinds == ROW]


def python_cells(column: SheetColumn) -> Sequence[Any]:
    """Return a column's cells as Python's values."""
    return column if isinstance(column, tuple) else column.tolist()


def cell_text(cell: Any) -> str:
    """Return a cell as text. A number has the fewest digits that read back as it."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _typed_array(column: SheetColumn, missing: Collection[str]) -> ArrowArray:
    """Return a column in the one type that all its cells have, but for `missing` ones; or else as text."""
    if not isinstance(column, tuple):
        return from_floats(column)
    cells = [None if cell in missing else cell for cell in column]
    types = {type(cell) for cell in cells if cell is not None}
    if types == {float}:
        return from_floats(np.array(cells, np.float64))
    if types == {date, datetime}:  # a time at midnight is read as a date
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        types = {datetime}
    if len(types) <= 1 and str not in types:
        return pyarrow.array(cells)
    return _text_array(column)


def _text_array(column: SheetColumn) -> ArrowArray:
    """Return a column as strings without padding, and null where a cell is empty."""
    texts = (cell_text(cell).strip().encode(errors="replace") for cell in python_cells(column))
    return pyarrow.array([text or None for text in texts], pyarrow.string())
