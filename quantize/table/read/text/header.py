"""Where the rows begin. Above them stand titles, then a row of names, then rows of units."""

import re
from itertools import pairwise

from quantize.table.columns import is_identifier
from quantize.table.read.text.cells import SPACES, WIDE_SPACES, is_meant_as_number, is_number, parse, split

Row = list[str]

LABEL_NAMES = {"name", "label", "date", "sample", "country", "time", "class"}  # that make a row of numbers a header
YEARS, MAX_YEAR_STEP = range(1900, 2101), 10
# Data can count 1, 2, 3 by chance. So a short count is names only above this many fractions, or a count of three
# above this many rows; from four numbers on it is long.
MIN_FRACTIONS, MIN_ROWS_UNDER_THREE, LONG_COUNT = 6, 20, 4
# A count that lies among the other rows' numbers is a row, if such a row has at least this chance of being a count.
# A count from 0 needs a higher one, since pandas heads every table of unnamed columns so.
LEAST_CHANCE, LEAST_CHANCE_FROM_ZERO = 1e-6, 2e-3


def filled(row: Row) -> int:
    """How many cells a row has, less empty ones at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


class FirstRows:
    """A table's first lines and their cells, by their places among its records. A usual row has `width` cells."""

    def __init__(self, lines: dict[int, str], rows: dict[int, Row], mark: str, width: int, missing: frozenset[str]):
        self._places = [place for place, row in rows.items() if not is_decoration(row)]
        self._lines, self._rows = [lines[at] for at in self._places], [rows[at] for at in self._places]
        self._delimiter, self._width, self._missing = mark, width, missing
        usual = [row for row in self._rows if len(row) == width and any(map(is_number, row))]
        self._widest = max(map(filled, lower := usual[len(usual) // 2 :]), default=0)
        known = [[row[column] for row in lower if row[column] not in missing] for column in range(width)]
        self._numeric = [at for at, cells in enumerate(known) if 2 * sum(map(is_number, cells)) >= max(1, len(cells))]
        self._numeric = self._numeric or list(range(width))

    def _cells(self, at: int) -> Row:
        """A row's cells that are not missing, where the table has numbers. A row of another width has none."""
        cells = [self._rows[at][column] for column in self._numeric] if len(self._rows[at]) == self._width else []
        return [cell for cell in cells if cell not in self._missing]

    def _words(self, at: int) -> int:
        return sum(not is_meant_as_number(cell) for cell in self._cells(at))

    def find(self, has_header: bool | None) -> tuple[int | None, int]:
        """The places of the names, if any, and of the first row of data."""
        rows, places = self._rows, self._places
        above = start = self._first_row()
        # Between the names and the first good row may lie damaged ones, which are data, and so get their error.
        while above and not self._words(above - 1):
            if len(rows[above - 1]) != self._width and not any(map(is_number, rows[above - 1])):
                break
            above -= 1
        if has_header is not False and (names := self._names_above(above)) is not None:
            return places[names], places[above]
        while start and all(is_number(cell) or cell in self._missing for cell in rows[start - 1]):
            if start == filled(rows[0]) == 1 < self._width:  # a count on the first line is a title
                break
            start -= 1
        if has_header is not False and start and filled(rows[start - 1]) > 1 and not self._has_prose_commas(start - 1):
            return places[start - 1], places[start]  # names that are one short, or hold spaces, or do not fit
        named = len(rows[start]) == self._width and (self._are_names(start) if has_header is None else has_header)
        return (places[start], places[start] + 1) if named else (None, places[start])

    def _first_row(self) -> int:
        """The first row with a number, past any title such as `Year,2024` that stands above a full row of words."""
        first = None
        for at, row in enumerate(self._rows):
            words, numbers = self._words(at), len(self._cells(at)) - self._words(at)
            first = None if words == len(self._numeric) else at if first is None and numbers else first
            if not words and 2 * numbers > len(self._numeric) and filled(row) <= self._widest:
                break
        return len(self._rows) - 1 if first is None else first

    def _names_above(self, end: int) -> int | None:
        """Of the adjacent rows of words just above `end`, the first that names every column once. Units follow it."""
        run = [end - 1] if end and self._words(end - 1) else []
        while run and run[0] and self._places[run[0] - 1] + 1 == self._places[run[0]]:
            if not 0 < self._words(run[0] - 1) == len(self._cells(run[0] - 1)):
                break
            run.insert(0, run[0] - 1)
        for at in run:
            row, names = self._rows[at], list(filter(None, self._rows[at]))
            full = all(row[column] for column in self._numeric if column or self._numeric == [0])
            sentence = self._delimiter.isspace() and re.fullmatch(r"[A-Z]\w*( [a-z0-9]\w+)+\s*", self._lines[at])
            if full and (
                at == run[-1] or (len(set(names)) == len(names) and not sentence and not self._has_prose_commas(at))
            ):
                return at
        return next((at for at in run if filled(self._rows[at]) > 1), None)

    def _has_prose_commas(self, at: int) -> bool:
        return self._delimiter == "," and ", " in self._lines[at] and ", " not in self._lines[-1]

    def _are_names(self, at: int) -> bool:
        """Whether a first row that holds numbers is a header all the same, as with years or 0,1,2."""
        row, below = self._rows[at], [other for other in self._rows[at + 1 :] if len(other) == self._width]
        numbers = [column for column in self._numeric if is_number(row[column])]
        if not below or self._words(at) > len(numbers):
            return bool(below)
        if row[0] and (is_identifier(row[0]) or row[0].lower() in LABEL_NAMES):
            return not any(other[0] == row[0] for other in below)
        cells, under = [row[column] for column in numbers], [[other[column] for column in numbers] for other in below]
        if len(cells) > 1 and _rising(cells, MAX_YEAR_STEP, YEARS):
            return not any(_rising([cell], 1, YEARS) for cell in under[0])
        known = [cell for other in under for cell in other if cell not in self._missing]
        fractions = len(known) >= MIN_FRACTIONS and not any(cell.lstrip("-").isdigit() for cell in known)
        unlike = not set(known) <= set(cells) and 2 * sum(map(_rising, under)) < len(under)
        long = len(cells) >= LONG_COUNT or (len(cells) == 3 and len(under) >= MIN_ROWS_UNDER_THREE)
        if len(cells) < 2 or not _rising(cells):
            return False
        return self._words(at) > 0 or not row[0] or fractions or (long and unlike and not _fits_among(cells, known))


def is_long_count(row: Row) -> bool:
    """Whether a row counts, as 1, 2, 3, 4 does, and so might be either names or data."""
    return len(row) >= LONG_COUNT and _rising(row)


def _fits_among(count: Row, others: list[str]) -> bool:
    """Whether consecutive whole numbers could well be one more row, beside the other rows' cells."""
    values = sorted({found[0] for cell in others if (found := parse(cell, ".") or parse(cell, ","))})
    first, last = int(count[0]), int(count[-1])
    if not values or first < values[0] - 1 or last > values[-1] + 1:
        return False
    step = min([1.0, *(after - before for before, after in pairwise(values))])
    n_levels = 1 + (max(values[-1], last) - min(values[0], first)) / step
    chance = (1 / n_levels) ** (len(count) - 1)
    return chance >= (LEAST_CHANCE if first else LEAST_CHANCE_FROM_ZERO)


def _rising(cells: list[str], largest_step: int = 1, within: range = range(100_000)) -> bool:
    """Whether the cells are whole numbers in a range that rise by steps of at most so much."""
    whole = all(re.fullmatch("[0-9]{1,5}", cell) and int(cell) in within for cell in cells)
    return whole and all(0 < int(after) - int(before) <= largest_step for before, after in pairwise(cells))


def is_decoration(row: Row) -> bool:
    """A rule of dashes, Markdown's fence, or a row of units in brackets."""
    is_rule = re.fullmatch(r"[-=_+|:]{3,}|```\w*", "".join(row)) and any(len(cell) > 2 for cell in row)
    return bool(is_rule) or all(re.fullmatch(r"|[(\[]\D.*[)\]]", cell) and not is_number(cell) for cell in row)


def names_in(line: str, delimiter: str, data: list[Row]) -> list[str] | None:
    """A header line's cells, one for each column of the data at least, or None if they do not fit it."""
    width, blanks, firsts = max(map(filled, data)), delimiter in (SPACES, WIDE_SPACES), [other[0] for other in data]
    row = split(line, WIDE_SPACES if blanks and len(split(line, delimiter)) > width else delimiter)
    if len(row) == width - 1 and ((firsts[0] in "01" and _rising(firsts[:20])) or not any(map(is_number, firsts))):
        row = ["", *row]  # above row names, as R and pandas print them
    return None if len(row) < width or (blanks and len(row) > width) else row[: max(width, filled(row))]
