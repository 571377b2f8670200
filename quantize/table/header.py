"""Where a table's titles end, whether a header follows, and what it calls the columns."""

from __future__ import annotations

import re
from itertools import pairwise

from quantize.table.cells import MISSING, SPACES, WIDE_SPACES, is_number, split
from quantize.table.columns import is_identifier, plain_name

Row = list[str]

_LABEL_NAMES = {"name", "label", "date", "sample", "country", "time", "class"}


def filled(row: Row) -> int:
    """How many cells a row has, less empty ones at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


class Top:
    """The first rows of a table, whose usual row has `width` cells."""

    def __init__(self, rows: dict[int, Row], width: int) -> None:
        self._places = [place for place, row in rows.items() if not _is_decoration(row)]
        self._rows, self._width = [rows[place] for place in self._places], width
        judged = [row for row in self._rows if len(row) == width]
        judged = judged[len(judged) // 2 :]
        self._numeric = [
            column
            for column in range(width)
            if 2 * sum(is_number(row[column]) for row in judged)
            >= max(1, sum(row[column] not in MISSING for row in judged))
        ] or list(range(width))

    def find(self, has_header: bool | None) -> tuple[int | None, int]:
        """The places of the header, if any, and of the first row of data. Whatever is above them is a title."""
        rows, places = self._rows, self._places
        first = self._past_titles(next((at for at, row in enumerate(rows) if self._holds_numbers(row)), len(rows) - 1))
        while first and self._is_row_without_numbers(first - 1):
            first -= 1
        if has_header is False:
            return None, places[first]
        if first and filled(rows[first - 1]) >= min(2, self._numeric[-1] + 1):
            return places[first - 1], places[first]
        if len(rows[first]) == self._width and (has_header or self._numbers_are_names(first)):
            return places[first], places[first + 1] if first + 1 < len(places) else places[first] + 1
        return None, places[first]

    def _holds_numbers(self, row: Row) -> bool:
        if row[0].startswith("# "):
            return False
        if len(row) != self._width:
            return all(is_number(cell) or not cell for cell in row)  # a ragged row, and no title
        return any(is_number(row[column]) for column in self._numeric)

    def _is_all_names(self, row: Row) -> bool:
        return len(row) == self._width and not any(row[at] in MISSING or is_number(row[at]) for at in self._numeric)

    def _past_titles(self, first: int) -> int:
        """A title with a number in it, such as `Year,2024`, is told by a full row of names soon after."""
        if self._width > 2 or (self._width == 2 and 0 in self._numeric):
            for at in range(first, min(len(self._rows) - 1, first + 10)):
                row = self._rows[at]
                if at > first and self._is_all_names(row):
                    return at + 1
                if is_number(row[0]) or not row[0] or filled(row) > 2:
                    break
        return first

    def _is_row_without_numbers(self, at: int) -> bool:
        """Whether a row above the first numbers is data all the same: ragged, or with missing values or a word."""
        row = self._rows[at]
        above = self._rows[at - 1] if at and self._places[at - 1] == self._places[at] - 1 else []
        if len(row) != self._width:
            return self._is_all_names(above) and self._width > 1 and any(map(is_number, row))
        cells = [row[column] for column in self._numeric]
        words = [cell for cell in cells if cell not in MISSING]
        if not words:
            return any(cells) or any(map(self._is_all_names, self._rows[:at]))
        if len(words) > 1 or not self._is_all_names(above) or not all(above[1:]):
            return False
        wordy = max(len(cell.split()) for cell in above) > min(self._width, 2) or above[0].startswith("#")
        return not wordy or (re.match(r"#|\S* ?\d", words[0]) is not None and not above[0].startswith("#"))

    def _numbers_are_names(self, at: int) -> bool:
        """Whether a first row that holds numbers is a header all the same, as with years or 0,1,2."""
        row, below = self._rows[at], [row for row in self._rows[at + 1 :] if len(row) == self._width]
        numbers = [column for column in self._numeric if is_number(row[column])]
        words = [column for column in self._numeric if column not in numbers and row[column] not in MISSING]
        if not below or len(words) > len(numbers):
            return bool(below)
        if row[0] and (is_identifier(row[0]) or row[0].lower() in _LABEL_NAMES):
            return not any(other[0] == row[0] for other in below)
        if len(numbers) < 2 or not all(re.fullmatch("[0-9]{1,5}", row[column]) for column in numbers):
            return False
        values = [int(row[column]) for column in numbers]
        under = [other[column] for other in below for column in numbers]
        if all(1900 <= value <= 2100 for value in values) and all(0 < b - a <= 10 for a, b in pairwise(values)):
            return not any(re.fullmatch(r"(19|20)\d\d", cell) for cell in under[: len(numbers)])
        # Data that prints 0 without a point would not go on to print one in every cell.
        unlike_data = values[0] == 0 and len(under) >= 6 and all("." in cell for cell in under)
        counted = values[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(values))
        return counted and (bool(words) or not row[0] or unlike_data)


def _is_decoration(row: Row) -> bool:
    """A rule of dashes, or a row of units in brackets."""
    is_rule = re.fullmatch(r"[-=_+|:]{3,}", "".join(row)) and any(len(cell) > 2 for cell in row)
    return bool(is_rule) or all(re.fullmatch(r"|[(\[]\D.*[)\]]", cell) and not is_number(cell) for cell in row)


def names(line: str, delimiter: str, data: list[Row]) -> list[str] | None:
    """The header's names, one a column, or None if they do not fit the rows."""
    width, blanks = max(map(filled, data)), delimiter in (SPACES, WIDE_SPACES)
    line = line[1:] if line.startswith("#" if blanks else "# ") else line  # as NumPy writes it
    row = split(line, delimiter)
    if blanks and len(row) > width:
        row = split(line, WIDE_SPACES)
    if len(row) == width - 1 and _are_row_names([other[0] for other in data]):
        row = ["", *row]  # as R and pandas print them
    if len(row) < width or (blanks and len(row) > width):
        return None
    return [plain_name(name) for name in row[: max(width, filled(row))]]


def _are_row_names(cells: list[str]) -> bool:
    counted = any(cells[:20] == [str(first + step) for step in range(len(cells[:20]))] for first in (0, 1))
    return counted or not any(map(is_number, cells))
