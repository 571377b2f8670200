"""Finding the table on a sheet.

The first rows are spelled out as a CSV, so that titles, names and units are found by the rules of delimited text.
What that leaves open is then judged on the whole sheet, which is in memory.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import Any, NamedTuple

import numpy as np

from quantize.table.columns import Column, Selection, default_names
from quantize.table.escaping import escape_formula, quoted
from quantize.table.read.settings import ReadSettings
from quantize.table.read.sheet.output import Printer, cell_text, python_cells
from quantize.table.read.sheet.rows import SheetLayout, SheetRows
from quantize.table.read.text.cells import missing_spellings
from quantize.table.read.text.delimiters import Lines
from quantize.table.read.text.dialect import Dialect, detect_dialect
from quantize.table.read.text.notation import DecimalMark, Notation, detect_decimal_mark, judge_column, usual_unit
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
    """A sheet's table: its `layout`, and its rows in the pieces of `body`. Raises QuantizeError if there is none."""

    def __init__(self, sheet: Sheet, settings: ReadSettings) -> None:
        n_empty_rows, pieces, merged = sheet
        self._n_empty_rows = n_empty_rows
        self._missing = missing_spellings(settings.missing)
        lines = self._first_lines(pieces, settings.skip)
        dialect = detect_dialect(lines, hash_lines={}, settings=settings._replace(delimiter=",", decimal="."))
        n_above = dialect.preamble.n_records - n_empty_rows
        self._preamble_rows, self.body = _split(_unmerged(pieces, merged, first_row=n_above), n_above)

        columns = self._judge_columns(dialect)
        notations = self._detect_notations(columns, settings.decimal)
        dialect = dialect._replace(columns=columns, notations=notations, decimal=settings.decimal or ".")
        self.layout = SheetLayout(dialect.columns_and_items(), Selection(()), settings.missing, dialect)

    def text_above_rows(self, added: Sequence[str], row_format: str) -> bytes:
        """Return the rows above the body as delimited text, with the `added` names at the end of the header."""
        dialect = self.layout.dialect
        printer = Printer(row_format, dialect.decimal)
        lines = [""] * self._n_empty_rows + [printer.line(row) for row in self._preamble_rows]
        if dialect.preamble.levels:
            for record in dialect.preamble.levels:
                cells = added if record == dialect.preamble.header else [""] * len(added)
                lines[record] = printer.line([*self._preamble_rows[record - self._n_empty_rows], *cells])
        elif dialect.preamble.header is not None:
            names = [escape_formula(column.name) for column in dialect.columns]
            padding = [""] * (dialect.n_cells - len(names))
            lines[dialect.preamble.header] = printer.header_line([*names, *padding, *added])
        return "".join(f"{line}\n" for line in lines).encode(errors="replace")

    def _first_lines(self, pieces: list[SheetRows], n_skipped: int) -> Lines:
        """Return the first rows that are neither skipped nor blank, as lines of a CSV, by index on the sheet."""

        def all_lines() -> Iterator[tuple[int, str]]:
            start = self._n_empty_rows
            for piece in pieces:
                for index in np.flatnonzero(~piece.blank_rows()).tolist():
                    if start + index >= n_skipped:
                        yield start + index, ",".join(quoted(cell_text(cell)) for cell in piece.row(index))
                start += piece.n_rows

        n_lines = max(SAMPLE_CELLS // len(pieces[0].columns), MIN_SAMPLE_ROWS)
        lines = dict(islice(all_lines(), min(n_lines, SAMPLE_LINES)))
        if not lines:
            raise nothing_after(n_skipped)
        return lines

    def _judge_columns(self, dialect: Dialect) -> tuple[Column, ...]:
        """Return every column with its kind. One that is blank in the first rows goes by its later cells."""
        columns = [*dialect.columns, *self._late_columns(dialect)]
        for index, column in enumerate(columns):
            if column.kind == "blank":
                cells = (cell for piece in self.body for cell in python_cells(piece.columns[index]))
                sample = self._sample(map(cell_text, cells), SAMPLE_LINES)
                columns[index] = judge_column(column.name, sample)
        return tuple(columns)

    def _late_columns(self, dialect: Dialect) -> list[Column]:
        """Return the columns to the right of those that the first rows show, as far as later rows fill any."""
        n_shown = len(dialect.columns)
        n_columns = n_shown
        for index in range(n_shown, dialect.n_cells):
            if any(piece.fills_column(index) for piece in self.body):
                n_columns = index + 1
        names = default_names(n_columns) if dialect.preamble.header is None else [""] * n_columns
        return [Column(name, "blank") for name in names[n_shown:]]

    def _detect_notations(self, columns: Sequence[Column], user_decimal: str | None) -> tuple[Notation, ...]:
        """Return how each column's cells of text write numbers. Each column may have a decimal mark of its own."""
        samples = [
            [] if column.kind == "text" else self._sample(self._text_cells(index), JUDGED_TEXTS)
            for index, column in enumerate(columns)
        ]
        usual = detect_decimal_mark(samples, delimiter=",")
        notations = []
        for index, sample in enumerate(samples):
            if user_decimal:
                own = DecimalMark(user_decimal, is_sure=True)
            else:
                own = detect_decimal_mark([sample], delimiter=",")
            mark = own.mark if own.is_sure else usual.mark
            # Among typed fractions, the text 1,234 is as likely one more of them as it is a number over a thousand.
            may_group = own.is_sure or not sample or not self._has_typed_fractions(index)
            notations.append(Notation(decimal=mark, unit=usual_unit(sample, mark), may_group=may_group))
        return tuple(notations)

    def _sample(self, texts: Iterable[str], count: int) -> list[str]:
        """Return the first so many texts that are not missing, unpadded."""
        unpadded = (text.strip() for text in texts)
        return list(islice((text for text in unpadded if text not in self._missing), count))

    def _text_cells(self, index: int) -> Iterator[str]:
        """Yield those of a column's cells that hold text."""
        for piece in self.body:
            column = piece.columns[index]
            if isinstance(column, tuple):
                yield from (cell for cell in column if isinstance(cell, str))

    def _has_typed_fractions(self, index: int) -> bool:
        cells = (cell for piece in self.body for cell in piece.columns[index])
        return any(isinstance(cell, float) and not cell.is_integer() for cell in cells)


def _unmerged(pieces: list[SheetRows], merged: list[Area], *, first_row: int) -> list[SheetRows]:
    """Return the rows with a merged cell's value in each of its cells, in the areas from `first_row` down.

    Text goes only down its first column, since across a table it is a heading, and no value of the other columns.
    """
    areas = [area for area in merged if area.rows.start >= first_row and area.columns.start >= 0]
    if not areas:
        return pieces
    rows = [piece.row(index) for piece in pieces for index in range(piece.n_rows)]
    for area in areas:
        left = area.columns.start
        covered = rows[area.rows.start : area.rows.stop]
        for row in covered if left < len(rows[0]) else []:
            value = covered[0][left]
            right = min(area.columns.stop, len(row)) if isinstance(value, float) else left + 1
            row[left:right] = [value] * (right - left)
    return [SheetRows.of(batch) for batch in batched(rows, pieces[0].n_rows)]


def _split(pieces: list[SheetRows], n_rows: int) -> tuple[list[list[Any]], list[SheetRows]]:
    """Return the first so many rows as lists of cells, and the pieces of the rest."""
    first_rows: list[list[Any]] = []
    rest = []
    for piece in pieces:
        n_wanted = n_rows - len(first_rows)
        if n_wanted == 0:
            rest.append(piece)
            continue
        rows = [piece.row(index) for index in range(piece.n_rows)]
        first_rows += rows[:n_wanted]
        if n_wanted < len(rows):
            rest.append(SheetRows.of(rows[n_wanted:]))
    return first_rows, rest
