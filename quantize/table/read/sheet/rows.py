"""Holding a sheet's rows in memory, and reading them into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from quantize.arrays import Mask, Rows
from quantize.table.escaping import DELIMITERS
from quantize.table.read.batch import ArrowArray, Batch
from quantize.table.read.errors import RowError
from quantize.table.read.layout import Layout
from quantize.table.read.sheet.output import Printer, SheetColumn, text_array, typed_array
from quantize.table.read.text.by_cell import Cell, CellReader
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import BLANK, ROW
from quantize.table.read.total_words import LABEL_COLUMNS, claims_of_cells


@dataclass(frozen=True)
class SheetLayout(Layout):
    """The layout of a sheet. Its dialect says where the header is, and how cells of text write numbers."""

    dialect: Dialect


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

    def batches(self, layout: SheetLayout, row_format: str | None) -> Iterator[Batch]:
        yield _RowsParser(self, layout).batch(row_format)


class _RowsParser(CellReader):
    """Some rows of a sheet, on their way to being a batch. Each is one record, and counts as one line."""

    def __init__(self, rows: SheetRows, layout: SheetLayout) -> None:
        kinds = np.where(rows.blank_rows(), BLANK, ROW).astype(np.uint8)
        super().__init__(layout, layout.dialect, kinds)
        self._rows = rows

    def batch(self, row_format: str | None) -> Batch:
        """Return the rows. Raises LineError."""
        n_apparent_rows = int(np.count_nonzero(self.kinds == ROW))
        values = self._read_typed_numbers()
        if values is None:
            values = self.read_by_cell()

        if row_format is None:
            records = None
        elif row_format in DELIMITERS:
            records = Printer(row_format, self.dialect.decimal).records(self._rows.columns, is_row=self.kinds == ROW)
        else:
            records = self.typed_table(values)
        summary = self.line_summary(self._rows.n_rows, is_irregular=len(values) != n_apparent_rows)
        claims = np.zeros(self._rows.n_rows, np.uint8)
        with_text = [column for column in self._rows.columns if isinstance(column, tuple) and any(column)]
        for labels in with_text[:LABEL_COLUMNS]:
            claims |= claims_of_cells(labels)
        return Batch(self.with_vectors(values), records, claims=claims[self.kinds == ROW], line_summary=summary)

    def cells_of(self, record: int) -> list[Cell]:
        return [cell if isinstance(cell, float) else str(cell).strip() for cell in self._rows.row(record)]

    def line_of(self, record: int) -> int:
        return record

    def check_dialect(self, record: int) -> None:
        """Every column was judged on the whole sheet, so no row can show more."""

    def unparsed_column(self, index: int, known_type: Any) -> ArrowArray:
        is_row = self.kinds == ROW
        column = self._rows.columns[index]
        column = tuple(compress(column, is_row.tolist())) if isinstance(column, tuple) else column[is_row]
        if known_type == pyarrow.string():
            return text_array(column)
        is_text = self.layout.columns[index].kind == "text"
        return typed_array(column, missing={""} if is_text else self.missing)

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
        try:
            return self.layout.checked(values[self.kinds == ROW])
        except RowError:
            return None  # reading cell by cell names it by its line
