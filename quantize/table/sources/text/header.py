"""Where the rows begin. Above them stand titles, then a row of names, then rows of units."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from quantize.table.columns import is_identifier
from quantize.table.sources.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, is_meant_as_number, is_number, split

Row = list[str]

LABEL_NAMES = {"name", "label", "date", "sample", "country", "time", "class"}  # that make a row of numbers a header
YEARS, MAX_YEAR_STEP = range(1900, 2101), 10
# Data can count 1, 2, 3 by chance. So a short count is names only above this many fractions, or a longer one above
# this many rows; from four numbers on it is no chance.
MIN_FRACTIONS, MIN_ROWS_UNDER_THREE, SURE_COUNT = 6, 20, 4


class Top(NamedTuple):
    """Places among the file's records."""

    names: int | None
    body: int  # the first row of data


def filled(row: Row) -> int:
    """How many cells a row has, less empty ones at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


class FirstRows:
    """A table's first lines, less blanks and comments, by their places. A usual row has `width` cells."""

    def __init__(
        self, lines: dict[int, str], rows: dict[int, Row], delimiter: str, width: int, missing: frozenset[str]
    ):
        self._places = [place for place, row in rows.items() if not is_decoration(row)]
        self._lines, self._rows = [lines[at] for at in self._places], [rows[at] for at in self._places]
        self._delimiter, self._width, self._missing = delimiter, width, missing
        judged = [row for row in self._rows if len(row) == width and any(map(is_number, row))]
        self._judged = judged = judged[len(judged) // 2 :]
        self._numeric = [
            column
            for column in range(width)
            if 2 * sum(is_number(row[column]) for row in judged)
            >= max(1, sum(row[column] not in missing for row in judged))
        ] or list(range(width))

    def find(self, has_header: bool | None) -> Top:
        rows, places, start = self._rows, self._places, self._first_row()
        # Between the names and the first good row may lie damaged ones, which are data, and so get their error.
        above = start - 1
        while (
            above >= 0
            and not self._words(rows[above])
            and (self._numbers(rows[above]) or len(rows[above]) == self._width)
        ):
            above -= 1
        if has_header is not False and above >= 0 and (names := self._names_among(above)) is not None:
            return Top(places[names], places[above + 1])
        while start and self._is_damaged_row(start - 1):
            start -= 1
        if has_header is False:
            return Top(None, places[start])
        if start and filled(rows[start - 1]) > 1 and not self._is_prose(start - 1, alone=True):
            return Top(places[start - 1], places[start])  # names that are one short, or hold spaces, or do not fit
        if len(rows[start]) == self._width and (has_header or self._numbers_are_names(start)):
            return Top(places[start], places[start] + 1)
        return Top(None, places[start])

    def _numbers(self, row: Row) -> int:
        """How many numbers a row has where the table does; anywhere, if it is of another width."""
        return sum(
            map(is_meant_as_number, [row[column] for column in self._numeric] if len(row) == self._width else row)
        )

    def _words(self, row: Row) -> int:
        """How many words a row of the table's width has where the table has numbers."""
        cells = [row[column] for column in self._numeric] if len(row) == self._width else []
        return sum(cell not in self._missing and not is_meant_as_number(cell) for cell in cells)

    def _first_row(self) -> int:
        """The first row with a number, past any title such as `Year,2024` that stands above a full row of words."""
        widest, first = max(map(filled, self._judged), default=0), None
        for at, row in enumerate(self._rows):
            if self._words(row) == len(self._numeric):
                first = None
            elif len(row) == self._width and self._numbers(row):
                first = at if first is None else first
                if not self._words(row) and 2 * self._numbers(row) > len(self._numeric) and filled(row) <= widest:
                    break
        return (
            next((at for at, row in enumerate(self._rows) if any(map(is_number, row))), 0) if first is None else first
        )

    def _is_damaged_row(self, at: int) -> bool:
        """Whether a line above the first good row holds only numbers and gaps. A count on the first line is a title."""
        row = self._rows[at]
        return all(is_number(cell) or cell in self._missing for cell in row) and (
            at > 0 or filled(row) > 1 or self._width == 1
        )

    def _names_among(self, last: int) -> int | None:
        """Of the adjacent rows of words that end at `last`, the first that names every column; units follow it."""
        first = last + 1
        while first and self._words(self._rows[first - 1]):
            if first <= last and (
                self._numbers(self._rows[first - 1]) or self._places[first - 1] + 1 < self._places[first]
            ):
                break
            first -= 1
        run = range(first, last + 1)
        for at in run:
            names = [self._rows[at][column] for column in self._numeric if column or len(self._numeric) == 1]
            full = (
                all(names) and not _repeats(self._rows[at]) and filled(self._rows[at]) >= min(2, self._numeric[-1] + 1)
            )
            if full and (at == last or not self._is_prose(at)):
                return at
        return next((at for at in run if filled(self._rows[at]) > 1), None)

    def _is_prose(self, at: int, alone: bool = False) -> bool:
        """Whether a line only seems to have cells: its spaces or commas are those of a sentence."""
        line = self._lines[at].strip()
        if self._delimiter in (SPACES, WIDE_SPACES, ONE_COLUMN):
            return (
                not alone
                and re.fullmatch(r"[A-Z][^\s(\[]*( [^\s(\[]+)+", line) is not None
                and not re.search(r" [A-Z]\b", line)
            )
        return (
            f"{self._delimiter} " in line
            and f"{self._delimiter} " not in self._lines[-1]
            and len(self._rows[at]) != self._width * alone
        )

    def _numbers_are_names(self, at: int) -> bool:
        """Whether a first row that holds numbers is a header all the same, as with years or 0,1,2."""
        row, below = self._rows[at], [row for row in self._rows[at + 1 :] if len(row) == self._width]
        numbers = [column for column in self._numeric if is_number(row[column])]
        if not below or self._words(row) > len(numbers):
            return bool(below)
        if row[0] and (is_identifier(row[0]) or row[0].lower() in LABEL_NAMES):
            return not any(other[0] == row[0] for other in below)
        cells, under = [row[column] for column in numbers], [[other[column] for column in numbers] for other in below]
        if len(cells) > 1 and _rising(cells, MAX_YEAR_STEP, YEARS):
            return not any(_rising([cell], 1, YEARS) for cell in under[0])
        if len(cells) < 2 or not _rising(cells, 1):
            return False
        known = [cell for other in under for cell in other if cell not in self._missing]
        if (
            self._words(row)
            or not row[0]
            or (len(known) >= MIN_FRACTIONS and not any(cell.lstrip("-").isdigit() for cell in known))
        ):
            return True
        long_enough = len(cells) >= SURE_COUNT or (len(cells) == 3 and len(under) >= MIN_ROWS_UNDER_THREE)
        return (
            long_enough and not set(known) <= set(cells) and 2 * sum(_rising(other, 1) for other in under) < len(under)
        )


def _repeats(row: Row) -> bool:
    """Whether a name comes twice, as in a row that groups the columns under it."""
    names = list(filter(None, row))
    return len(set(names)) < len(names)


def _rising(cells: list[str], largest_step: int, within: range = range(100_000)) -> bool:
    """Whether the cells are whole numbers in a range that rise by steps of at most so much."""
    if not all(re.fullmatch("[0-9]{1,5}", cell) and int(cell) in within for cell in cells):
        return False
    return all(0 < int(after) - int(before) <= largest_step for before, after in pairwise(cells))


def is_decoration(row: Row) -> bool:
    """A rule of dashes, or a row of units in brackets."""
    is_rule = re.fullmatch(r"[-=_+|:]{3,}", "".join(row)) and any(len(cell) > 2 for cell in row)
    return bool(is_rule) or all(re.fullmatch(r"|[(\[]\D.*[)\]]", cell) and not is_number(cell) for cell in row)


def names_in(line: str, delimiter: str, data: list[Row]) -> list[str] | None:
    """A header line's cells, one for each column of the data at least, or None if they do not fit it."""
    width, blanks = max(map(filled, data)), delimiter in (SPACES, WIDE_SPACES)
    row = split(line, delimiter)
    if blanks and len(row) > width:
        row = split(line, WIDE_SPACES)
    if len(row) == width - 1 and _are_row_names([other[0] for other in data]):
        row = ["", *row]  # as R and pandas print them
    return None if len(row) < width or (blanks and len(row) > width) else row[: max(width, filled(row))]


def _are_row_names(cells: list[str]) -> bool:
    return (cells[0] in ("0", "1") and _rising(cells[:20], 1)) or not any(map(is_number, cells))
