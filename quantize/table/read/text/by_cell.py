"""Reading rows cell by cell, which makes sense of what a quick reader turns down, or else names the fault."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from quantize.arrays import Rows, Uint8s
from quantize.cluster.points import MAX_MAGNITUDE
from quantize.table.read import TOTAL_WORDS, Layout, LineError, Surroundings
from quantize.table.read.text import cells
from quantize.table.read.text.cells import Notation
from quantize.table.read.text.dialect import SKIP_HINT, Dialect
from quantize.table.read.text.records import BLANK, COMMENT, ROW
from quantize.text import plural

Cell = str | float  # a float is a workbook's number, which was never text

FOOTER = 3  # a kind of record, beside those that `find_records` tells


class CellReader(ABC):
    """Some consecutive records: lines of text, or the rows of a sheet."""

    def __init__(self, layout: Layout, dialect: Dialect, kinds: Uint8s) -> None:
        """`kinds` is (records,). Reading changes those of rows that turn out to be blank, or a footer."""
        self.dialect, self.kinds = dialect, kinds
        self.missing = cells.MISSING | set(layout.missing)
        self._layout, self._parsed = layout, layout.selection.parsed
        self._footer: LineError | None = None
        self._footer_needs_blank = False

    @abstractmethod
    def cells(self, index: int) -> Sequence[Cell]:
        """A record's cells, unquoted and unpadded."""

    @abstractmethod
    def line_of(self, index: int) -> int:
        """The line on which a record begins, counted from 0."""

    @abstractmethod
    def check_dialect(self, index: int) -> None:
        """Raise if a record that does not read shows that the first rows misled."""

    def values_by_cell(self) -> Rows:
        """(rows, parsed columns). Text after a blank line, or after a total, is a footer unless a row follows."""
        kinds, rows = self.kinds, []
        for index in np.flatnonzero(kinds == ROW).tolist():
            row = self.cells(index)
            values = self._values(row)
            if all(cell == "" for cell in row):
                kinds[index] = BLANK
            elif not isinstance(values, str) and not (self._footer and all(map(math.isnan, values))):
                if self._footer:
                    raise self._footer
                rows.append(values)
            elif self._footer and self.is_text(row):
                kinds[index] = FOOTER
            elif self._footer:
                raise self._footer
            else:
                rows += self._begin_footer(index, row, str(values))
        return self._layout.mark_missing(np.array(rows, np.float64).reshape(len(rows), len(self._parsed)))

    def surroundings(self, n_lines: int, is_irregular: bool) -> Surroundings:
        """What stands around the rows, once they have been read."""
        kinds = self.kinds
        uncommented = kinds[kinds != COMMENT] if kinds[-1:] == COMMENT else kinds
        return Surroundings(
            lines=n_lines,
            ends_blank=bool(uncommented[-1] == BLANK) if len(uncommented) else None,
            footer=self._footer,
            footer_needs_blank=self._footer_needs_blank,
            footer_lines=int(np.count_nonzero(kinds == FOOTER)),
            is_irregular=is_irregular,
        )

    def _begin_footer(self, index: int, row: Sequence[Cell], fault: str) -> list[list[float]]:
        """Take the first record that is no row as the start of a footer, or raise. A total stays, as a row of gaps."""
        error = LineError(self.line_of(index), fault)
        says_total = isinstance(row[0], str) and TOTAL_WORDS.fullmatch(row[0].rstrip(":"))
        if says_total and len(row) > 1 and self.fits(row) and 0 in self._parsed:
            self._footer = error
            return [[math.nan] * len(self._parsed)]
        self.check_dialect(index)
        before = self.kinds[:index][self.kinds[:index] != COMMENT]
        if not self.is_text(row) or (len(before) and before[-1] != BLANK):
            raise error
        self.kinds[index], self._footer, self._footer_needs_blank = FOOTER, error, not len(before)
        return []

    def fits(self, row: Sequence[Cell]) -> bool:
        """Whether a record has a cell for each column, and nothing beyond them."""
        n_columns = len(self.dialect.columns)
        return len(row) >= n_columns and all(cell == "" for cell in row[n_columns:])

    def is_text(self, row: Sequence[Cell]) -> bool:
        """Whether a record is words, and not a damaged row: it has no number where a row would, or mostly none."""
        if self.fits(row):
            parsed = (row[place] for place in self._parsed)
            return not any(isinstance(cell, float) or cells.is_meant_as_number(cell) for cell in parsed)
        n_numbers = sum(isinstance(cell, float) or cells.is_number(cell) for cell in row)
        return 2 * n_numbers <= sum(cell != "" for cell in row)

    def _values(self, row: Sequence[Cell]) -> list[float] | str:
        """A row's values, or the rest of a message that says why it has none."""
        if not self.fits(row):
            return _ragged(len(row), self.dialect)
        values = []
        for place in self._parsed:
            if isinstance(value := self.value(place, row[place]), str):
                hint = SKIP_HINT if self.is_text(row) and len(row) > 1 else ""
                name = self.dialect.columns[place].name or place + 1
                return f", column {name}: {str(row[place])[: cells.SHOWN_LENGTH]!r} {value}{hint}"
            values.append(value)
        return values

    def value(self, place: int, cell: Cell) -> float | str:
        """A cell's value, or what is wrong with it."""
        value = cell if isinstance(cell, float) else self._parse(cell, self.dialect.notations[place])
        if isinstance(value, str):
            return value
        is_too_large = abs(value) > MAX_MAGNITUDE
        if not is_too_large and not (place == self._layout.selection.weight and value < 0):
            return value
        if np.isnan(self._layout.mark_missing(np.array([value])))[0]:
            return math.nan
        return "is infinite or too large" if is_too_large else "is a negative weight"

    def _parse(self, cell: str, notation: Notation) -> float | str:
        if cell in self.missing or cell.lower() == "nan":
            return math.nan
        found = cells.parse(cell, notation.decimal)
        if found is None and not cells.is_number(cell):
            return cells.NOT_A_NUMBER
        if found is None or (not notation.may_group and notation.decimal not in cell and cells.reads_two_ways(cell)):
            mark = "point" if notation.decimal == "." else "comma"
            return f"does not go with the decimal {mark} of the other rows; see --decimal"
        value, unit = found
        return "is not in the unit of the other rows" if unit and unit != notation.unit else value


def _ragged(count: int, dialect: Dialect) -> str:
    fault = f" has {plural(count, 'cell')} where the table has {len(dialect.columns):,}"
    if count < len(dialect.columns):
        fault += f", so column {dialect.columns[count].name or count + 1} is missing"
    if (dialect.delimiter, len(dialect.columns), dialect.header) == (",", 2, None):
        fault += "; if the commas are decimal, say --decimal ,"
    return fault + SKIP_HINT
