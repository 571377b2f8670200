"""Lines that begin with #. Most are comments, but a row's first cell may begin so too: `#1 fan`, or a hashtag."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from quantize.table.read.text import cells, delimiters
from quantize.table.read.text.delimiters import Lines

Cells = tuple[str, ...]


def is_tight(line: str) -> bool:
    """Whether a line's # is part of a word. With a space after it, the line is always a comment."""
    return re.match(r" *#[^\s#]", line) is not None


def are_all_rows(hashed: Lines, lines: Lines) -> bool:
    """Whether lines that begin with # are the rows, as colors are: no other line but a header has their shape."""
    delimiter = delimiters.detect(hashed, None) if hashed else cells.ONE_COLUMN
    if not (width := delimiters.usual_width(cells.split(line, delimiter) for line in hashed.values())):
        return False
    alike = [at for at, line in lines.items() if delimiters.usual_width([cells.split(line, delimiter)]) == width]
    with_digits = [at for at, line in lines.items() if re.search(r"\d", line)]
    below = [at for at in with_digits if at > min(hashed)]
    if len(alike) > 1 or set(alike) & set(below):
        return False
    return len(hashed) > max(len(alike), len(below)) and len(hashed) >= len(with_digits)


@dataclass(frozen=True)
class UsualRows:
    """The first rows of a table whose first column is text, by which to judge a line that begins with #."""

    plain: tuple[Cells, ...]  # rows that do not begin with #
    hashed: tuple[Cells, ...]  # lines of their width that do
    numeric: tuple[int, ...]  # the places of the columns of numbers
    delimiter: str
    decimal: str
    missing: frozenset[str]

    def takes(self, line: str) -> bool:
        """Whether a line that begins with # fits among the rows, and so is one."""
        row = cells.split(line, self.delimiter)
        if not is_tight(line) or len(row) != len(self.plain[0]):
            return False
        written = {place: row[place] for place in self.numeric if row[place] not in self.missing}
        if not written or not all(map(cells.is_number, written.values())):
            return False
        if self._first_patterns == {_pattern(row[0].removeprefix("#"))}:
            return False  # without its # it is like all the others, as a date is, so someone commented it out
        is_number_sign = row[0][1:2].isdigit()
        return is_number_sign or all(self._lies_among(place, cell) for place, cell in written.items())

    def _lies_among(self, place: int, cell: str) -> bool:
        """Whether a number is no farther outside its column's range than that range is wide."""
        values = self._numbers([cell])
        if not values or place not in self._ranges:
            return True
        low, high = self._ranges[place]
        slack = (high - low) or abs(high)
        return low - slack <= values[0] <= high + slack

    @cached_property
    def _first_patterns(self) -> set[str]:
        return {_pattern(row[0]) for row in self.plain}

    @cached_property
    def _ranges(self) -> dict[int, tuple[float, float]]:
        # Where most lines begin with #, it is they that show what is usual.
        rows = self.plain + self.hashed if len(self.hashed) >= len(self.plain) else self.plain
        columns = {place: self._numbers(row[place] for row in rows) for place in self.numeric}
        return {place: (min(values), max(values)) for place, values in columns.items() if values}

    def _numbers(self, texts: Iterable[str]) -> list[float]:
        return [found[0] for text in texts if (found := cells.parse(text, self.decimal))]


def _pattern(cell: str) -> str:
    """A cell with each run of digits made alike."""
    return re.sub(r"\d+", "0", cell)
