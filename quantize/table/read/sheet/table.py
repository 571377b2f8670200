"""Finding the table on a sheet.

The first rows are spelled out as a CSV, so that titles, names and units are found by the rules of delimited text.
What that leaves open is then judged on the whole sheet, which is in memory.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import batched, islice
from typing import Any, NamedTuple

import numpy as np

from quantize.table.columns import Column, Selection, default_names
from quantize.table.escaping import quoted
from quantize.table.read.settings import ReadSettings
from quantize.table.read.sheet.rows import SheetRows, cell_text, python_cells
from quantize.table.read.text.by_cell import CellLayout
from quantize.table.read.text.cells import first_present, missing_spellings
from quantize.table.read.text.delimiters import Lines
from quantize.table.read.text.dialect import Dialect, detect_dialect
from quantize.table.read.text.notation import Notation, detect_decimal_mark, judge_column, usual_unit
from quantize.table.read.text.sample import SAMPLE_LINES, nothing_after

SAMPLE_CELLS = 1 << 14  # the first rows are judged by about so many,
MIN_SAMPLE_ROWS = 8  # or by this many rows if they are wide
JUDGED_TEXTS = 1000  # of a column's cells that hold text, which show how it writes numbers


class Area(NamedTuple):
    """Cells that are merged into one, counted from the first that the sheet uses. Only the first has the value."""

    rows: range
    columns: range


class Sheet(NamedTuple):
    """All that a sheet holds."""

    n_empty_rows: int  # at its top
    pieces: list[SheetRows]  # the rows below those
    merged: list[Area]


class SheetTable:
    """A sheet's table: its `layout`, its `rows_above`, and the pieces of its `body`. Raises QuantizeError if none."""

    def __init__(self, sheet: Sheet, settings: ReadSettings) -> None:
        self._missing = missing_spellings(settings.missing)
        lines = _first_lines(sheet, settings.skip)
        dialect = detect_dialect(lines, hash_lines={}, settings=settings._replace(delimiter=",", decimal="."))
        self.rows_above, self.body = _split(sheet, dialect.preamble.n_records)

        columns = self._judge_columns(dialect)
        notations = self._detect_notations(columns, settings.decimal)
        dialect = dialect._replace(columns=columns, notations=notations, decimal=settings.decimal or ".")
        self.layout = CellLayout(dialect.columns_and_items(), Selection(()), settings.missing, dialect)

    def _judge_columns(self, dialect: Dialect) -> tuple[Column, ...]:
        """Return every column with its kind. One that is blank in the first rows goes by its later cells."""
        columns = [*dialect.columns, *self._late_columns(dialect)]
        for index, column in enumerate(columns):
            if column.kind == "blank":
                cells = (cell for piece in self.body for cell in python_cells(piece.columns[index]))
                sample = first_present(map(cell_text, cells), self._missing, SAMPLE_LINES)
                columns[index] = judge_column(column.name, sample)
        return tuple(columns)

    def _late_columns(self, dialect: Dialect) -> list[Column]:
        """Return the columns to the right of those that the first rows show, as far as later rows fill any."""
        n_shown = len(dialect.columns)
        later = range(n_shown, dialect.n_cells)
        filled = (index for index in later if any(piece.fills_column(index) for piece in self.body))
        n_columns = max(filled, default=-1) + 1
        names = [""] * n_columns if dialect.preamble.header else default_names(n_columns)
        return [Column(name, "blank") for name in names[n_shown:]]

    def _detect_notations(self, columns: Sequence[Column], user_decimal: str | None) -> tuple[Notation, ...]:
        """Return how each column's cells of text write numbers. Each column may have a decimal mark of its own."""
        samples = [
            [] if column.kind == "text" else first_present(self._text_cells(index), self._missing, JUDGED_TEXTS)
            for index, column in enumerate(columns)
        ]
        usual = detect_decimal_mark(samples, ",", user_decimal)
        notations = []
        for index, sample in enumerate(samples):
            own = detect_decimal_mark([sample], ",", user_decimal)
            mark = own.mark if own.is_sure else usual.mark
            # Among typed fractions, the text 1,234 is as likely one more of them as it is a number over a thousand.
            may_group = own.is_sure or not sample or not self._has_typed_fractions(index)
            notations.append(Notation(decimal=mark, unit=usual_unit(sample, mark), may_group=may_group))
        return tuple(notations)

    def _text_cells(self, index: int) -> Iterator[str]:
        """Yield those of a column's cells that hold text."""
        for piece in self.body:
            column = piece.columns[index]
            if isinstance(column, tuple):
                yield from (cell for cell in column if isinstance(cell, str))

    def _has_typed_fractions(self, index: int) -> bool:
        cells = (cell for piece in self.body for cell in piece.columns[index])
        return any(isinstance(cell, float) and not cell.is_integer() for cell in cells)


def _first_lines(sheet: Sheet, n_skipped: int) -> Lines:
    """Return the first rows that are neither skipped nor blank, as lines of a CSV, by index on the sheet."""

    def all_lines() -> Iterator[tuple[int, str]]:
        start = sheet.n_empty_rows
        for piece in sheet.pieces:
            for index in np.flatnonzero(~piece.blank_rows()).tolist():
                if start + index >= n_skipped:
                    yield start + index, ",".join(quoted(cell_text(cell)) for cell in piece.row(index))
            start += piece.n_rows

    n_lines = max(SAMPLE_CELLS // len(sheet.pieces[0].columns), MIN_SAMPLE_ROWS)
    lines = dict(islice(all_lines(), min(n_lines, SAMPLE_LINES)))
    if not lines:
        raise nothing_after(n_skipped)
    return lines


def _split(sheet: Sheet, first_row: int) -> tuple[list[list[Any]], list[SheetRows]]:
    """Return a sheet's rows above this one as lists of cells, and the rest as pieces with merged cells filled in."""
    n_above = first_row - sheet.n_empty_rows
    areas = [area for area in sheet.merged if area.rows.start >= n_above and area.columns.start >= 0]

    # Only the pieces that change are taken apart.
    piece_rows = sheet.pieces[0].n_rows
    n_changed = math.ceil(max([n_above, *(area.rows.stop for area in areas)]) / piece_rows)
    rows = [piece.row(index) for piece in sheet.pieces[:n_changed] for index in range(piece.n_rows)]
    for area in areas:
        _fill_merged(rows[area.rows.start : area.rows.stop], area.columns)
    changed = [SheetRows.of(batch) for batch in batched(rows[n_above:], piece_rows)]
    return [[]] * sheet.n_empty_rows + rows[:n_above], changed + sheet.pieces[n_changed:]


def _fill_merged(rows: list[list[Any]], columns: range) -> None:
    """Put the value of a cell that is merged over these rows and columns into each cell that it covers.

    Text goes only down its first column, since across a table it is a heading, and no value of the other columns.
    """
    left = columns.start
    for row in rows:
        if left < len(row):
            value = rows[0][left]
            right = min(columns.stop, len(row)) if isinstance(value, float) else left + 1
            row[left:right] = [value] * (right - left)
