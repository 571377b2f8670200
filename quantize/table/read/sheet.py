"""The table on a sheet. A typed cell keeps its value, and only a cell that holds text is parsed.

Titles, names, footers and totals are found by the rules of delimited text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from quantize.arrays import Mask, Rows
from quantize.errors import QuantizeError
from quantize.table.columns import Column, Selection, default_names, distinct_names, inert
from quantize.table.read import (
    ArrowTable,
    Batch,
    Layout,
    LineError,
    last_row_with_a_value,
    mentions_total,
    sheet_output,
)
from quantize.table.read.settings import ReadSettings
from quantize.table.read.sheet_output import Cells
from quantize.table.read.text import SAMPLE_LINES, cells, dialect
from quantize.table.read.text.by_cell import Cell, CellReader
from quantize.table.read.text.records import BLANK, ROW
from quantize.table.write.rows import DELIMITERS
from quantize.text import plural
lazy from quantize.table.read import schemas

SAMPLE_CELLS = 1 << 14  # the first rows are judged by about so many, or by MIN_SAMPLE_ROWS if they are wide
MIN_SAMPLE_ROWS = 8
JUDGED_TEXTS = 1000  # of a column's cells that hold text, which show how it writes numbers


@dataclass(frozen=True)
class SheetLayout(Layout):
    dialect: dialect.Dialect


class SheetRows(NamedTuple):
    """Consecutive rows of a sheet, by column. It is a `Piece`."""

    columns: list[Cells]

    @staticmethod
    def of(rows: Sequence[Sequence[Any]]) -> SheetRows:
        columns: list[Cells] = []
        for column in zip(*rows, strict=True):
            types = set(map(type, column))
            if int in types:  # which xls has for some whole numbers
                column = tuple(float(cell) if type(cell) is int else cell for cell in column)
            columns.append(np.array(column) if types <= {float, int} else column)
        return SheetRows(columns)

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    def row(self, index: int) -> list[Any]:
        return [column[index] if isinstance(column, tuple) else float(column[index]) for column in self.columns]

    def rows(self) -> list[list[Any]]:
        return [self.row(index) for index in range(self.n_rows)]

    def are_blank(self) -> Mask:
        """A (rows,) mask of those in which every cell is empty, or holds only spaces."""
        blank = np.ones(self.n_rows, bool)
        for column in self.columns:
            if not isinstance(column, tuple) or not blank.any():
                return np.zeros(self.n_rows, bool)
            blank &= [isinstance(cell, str) and not cell.strip() for cell in column]
        return blank

    def fills(self, place: int) -> bool:
        """Whether any of these rows has something in a column."""
        return not SheetRows([self.columns[place]]).are_blank().all()

    def count_numbers(self) -> int:
        return sum(isinstance(cell, float) for column in self.columns for cell in column)

    def batches(self, layout: SheetLayout, row_format: str | None) -> Iterator[Batch]:
        yield _Reader(self, layout).batch(row_format)


class Sheet:
    """A sheet's rows as those above the table's `body`, and the body. Raises QuantizeError if it has no table."""

    def __init__(self, first_row: int, pieces: list[SheetRows], settings: ReadSettings) -> None:
        """`first_row` is the place on the sheet of the pieces' first row. Those above it are empty."""
        self._first_row = first_row
        # The first rows are spelled out only to find the names, and which columns are of numbers.
        as_csv = settings._replace(delimiter=",", decimal=".")
        found = dialect.detect(self._first_lines(pieces, settings.skip), {}, False, as_csv, ())
        self.n_above_body = found.body
        self._above, self.body = _split(pieces, found.body - first_row)
        missing = cells.MISSING | set(settings.missing)
        columns = tuple(self._judged(place, column, missing) for place, column in enumerate(self._all_columns(found)))
        notations = tuple(self._notations(columns, missing, settings.decimal))
        found = found._replace(columns=columns, notations=notations, decimal=settings.decimal or ".")
        self.layout = SheetLayout(columns, Selection(()), settings.missing, found)

    def _first_lines(self, pieces: list[SheetRows], skip: int) -> dict[int, str]:
        """The first rows that are not blank, as lines of a CSV, by their places on the sheet."""

        def lines() -> Iterator[tuple[int, str]]:
            start = self._first_row
            for piece in pieces:
                for index in np.flatnonzero(~piece.are_blank()).tolist():
                    if start + index >= skip:
                        yield start + index, sheet_output.for_detection(piece.row(index))
                start += piece.n_rows

        count = min(max(SAMPLE_CELLS // len(pieces[0].columns), MIN_SAMPLE_ROWS), SAMPLE_LINES)
        if not (found := dict(islice(lines(), count))):
            raise QuantizeError(f"has nothing after its first {plural(skip, 'line')}")
        return found

    def _all_columns(self, found: dialect.Dialect) -> list[Column]:
        """The columns that the first rows show, and any beside them that only later rows fill."""
        places = range(len(found.columns), found.n_cells)
        filled = [place for place in places if any(piece.fills(place) for piece in self.body)]
        n_columns = filled[-1] + 1 if filled else len(found.columns)
        names = default_names(n_columns) if found.header is None else [""] * n_columns
        return [*found.columns, *(Column(name, "blank") for name in names[len(found.columns) :])]

    def _judged(self, place: int, column: Column, missing: frozenset[str]) -> Column:
        """A column with its kind. One that is blank in the first rows goes by its later cells."""
        if column.kind != "blank":
            return column
        later = (cell for piece in self.body for cell in sheet_output.as_list(piece.columns[place]))
        texts = (sheet_output.spelled(cell).strip() for cell in later)
        return dialect.judge_column(column.name, _first_known(texts, missing, SAMPLE_LINES))

    def _notations(self, columns: Sequence[Column], missing: frozenset[str], given: str | None) -> list[cells.Notation]:
        """How each column's cells of text write numbers. `given` is the user's decimal mark."""
        by_column = [[piece.columns[place] for piece in self.body] for place in range(len(columns))]
        samples = [
            [] if column.kind == "text" else _first_known(_texts(parts), missing, JUDGED_TEXTS)
            for column, parts in zip(columns, by_column, strict=True)
        ]
        usual_mark, _ = dialect.decimal_mark(samples, ",")
        notations = []
        for sample, parts in zip(samples, by_column, strict=True):
            own_mark, is_sure = (given, True) if given else dialect.decimal_mark([sample], ",")
            mark = own_mark if is_sure else usual_mark
            # Among typed fractions, the text 1,234 is as likely one more of them as it is a number over a thousand.
            may_group = is_sure or not sample or not _has_fractions(parts)
            notations.append(cells.Notation(mark, dialect.usual_unit(sample, mark), may_group))
        return notations

    def head(self, added: Sequence[str], row_format: str) -> bytes:
        """The rows above the body as delimited text, with more columns named in the header."""
        found = self.layout.dialect
        printer = sheet_output.Printer(row_format, found.decimal)
        lines = [""] * self._first_row + [printer.line(row) for row in self._above]
        if found.header is not None:
            names = [inert(column.name) for column in found.columns]
            names += [""] * (found.n_cells - len(names))
            lines[found.header] = printer.delimiter.join(map(printer.quoted, [*names, *added]))
        return "".join(f"{line}\n" for line in lines).encode(errors="replace")


def _split(pieces: list[SheetRows], n_rows: int) -> tuple[list[list[Any]], list[SheetRows]]:
    """The first so many rows, and the pieces of the rest."""
    above: list[list[Any]] = []
    body = []
    for piece in pieces:
        n_taken = min(n_rows - len(above), piece.n_rows)
        rows = piece.rows() if n_taken else []
        above += rows[:n_taken]
        if n_taken < piece.n_rows:
            body.append(SheetRows.of(rows[n_taken:]) if n_taken else piece)
    return above, body


def _texts(parts: list[Cells]) -> Iterator[str]:
    """Those of a column's cells that hold text."""
    mixed = (part for part in parts if isinstance(part, tuple))
    return (cell.strip() for part in mixed for cell in part if isinstance(cell, str))


def _first_known(texts: Iterator[str], missing: frozenset[str], count: int) -> list[str]:
    return list(islice((text for text in texts if text not in missing), count))


def _has_fractions(parts: list[Cells]) -> bool:
    return any(isinstance(cell, float) and not cell.is_integer() for part in parts for cell in part)


class _Reader(CellReader):
    def __init__(self, rows: SheetRows, layout: SheetLayout) -> None:
        super().__init__(layout, layout.dialect, np.where(rows.are_blank(), BLANK, ROW).astype(np.uint8))
        self._rows, self.layout = rows, layout

    def cells(self, index: int) -> list[Cell]:
        return [cell if isinstance(cell, float) else str(cell).strip() for cell in self._rows.row(index)]

    def line_of(self, index: int) -> int:
        return index

    def check_dialect(self, index: int) -> None:
        """Every column was judged on the whole sheet, so no row can show more."""

    def batch(self, row_format: str | None) -> Batch:
        n_rows = np.count_nonzero(self.kinds == ROW)
        values = self._typed_values()
        if values is None:
            values = self.values_by_cell()
        is_row = self.kinds == ROW
        records = None
        if row_format is not None and row_format in DELIMITERS:
            records = sheet_output.Printer(row_format, self.dialect.decimal).records(self._rows.columns, is_row)
        elif row_format:
            records = self._table(values, is_row)
        surroundings = self.surroundings(self._rows.n_rows, is_irregular=len(values) != n_rows)
        return Batch(values, records, self._says_total(values, is_row), surroundings)

    def _typed_values(self) -> Rows | None:
        """The rows' values, if each is a typed number or no value."""
        columns, parsed = self._rows.columns, self.layout.selection.parsed
        values = np.empty((self._rows.n_rows, len(parsed)))
        for at, place in enumerate(parsed):
            column = columns[place]
            if isinstance(column, tuple):
                if not all(isinstance(cell, float) or cell in self.missing for cell in column):
                    return None
                column = np.array([cell if isinstance(cell, float) else np.nan for cell in column])
            values[:, at] = column
        try:
            return self.layout.checked(values[self.kinds == ROW])
        except LineError:  # which is named by its line when the cells are read one by one
            return None

    def _says_total(self, values: Rows, is_row: Mask) -> bool:
        last = last_row_with_a_value(values)
        if last < 0:
            return False
        row = self._rows.row(int(np.flatnonzero(is_row)[last]))
        return mentions_total(row)

    def _table(self, values: Rows, is_row: Mask) -> ArrowTable:
        """The rows as typed columns: those that were parsed from their `values`, and the others from their cells."""
        layout = self.layout
        names = distinct_names(column.name or "unnamed" for column in layout.columns)
        parsed = {place: at for at, place in enumerate(layout.selection.parsed)}
        arrays = []
        for place, column in enumerate(layout.columns):
            if place in parsed:
                arrays.append(schemas.narrowest_numbers(values[:, parsed[place]]))
                continue
            own = sheet_output.only(self._rows.columns[place], is_row)
            is_text_elsewhere = layout.schema is not None and layout.schema.field(names[place]).type == pyarrow.string()
            missing = {""} if column.kind == "text" else self.missing
            arrays.append(sheet_output.as_text(own) if is_text_elsewhere else sheet_output.typed(own, missing))
        return pyarrow.table(arrays, names)
