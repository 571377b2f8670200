"""Telling comments from rows, among lines that begin with #.

Most such hash lines are comments, but a row's first cell may begin so too: `#1 fan`, a hashtag or a color.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from quantize.table.read.text import cells
from quantize.table.read.text.delimiters import Lines, detect_delimiter, usual_width

Row = tuple[str, ...]


def hash_begins_word(line: str) -> bool:
    """Return whether a line's # is part of a word. With a space after it, the line is always a comment."""
    return re.match(r" *#[^\s#]", line) is not None


def are_the_rows(hash_lines: Lines, other_lines: Lines) -> bool:
    """Return whether the hash lines are the table, as colors are: no other line but a header has their shape."""
    if not hash_lines:
        return False
    delimiter = detect_delimiter(hash_lines, decimal=None)
    width = usual_width(cells.split(line, delimiter) for line in hash_lines.values())
    if not width:
        return False

    same_shape = {index for index, line in other_lines.items() if usual_width([cells.split(line, delimiter)]) == width}
    with_digits = {index for index, line in other_lines.items() if re.search(r"\d", line)}
    first_hash_line = min(hash_lines)
    later_with_digits = {index for index in with_digits if index > first_hash_line}
    if len(same_shape) > 1 or same_shape & later_with_digits:
        return False
    n_rivals = max(len(same_shape), len(later_with_digits))
    return len(hash_lines) > n_rivals and len(hash_lines) >= len(with_digits)


@dataclass(frozen=True)
class HashLineJudge:
    """Decides whether a hash line is a row, by comparing it with the first rows of a table that begins with text."""

    plain_rows: tuple[Row, ...]  # the first rows that do not begin with #; there is at least one
    hash_rows: tuple[Row, ...]  # the first hash lines that have as many cells
    numeric_columns: tuple[int, ...]
    delimiter: str
    decimal: str
    missing: frozenset[str]

    def is_row(self, line: str) -> bool:
        """Return whether a hash line fits among the rows, and so is one."""
        row = cells.split(line, self.delimiter)
        if re.match(r"#+\s", row[0]) or len(row) != len(self.plain_rows[0]):
            return False
        numbers = {column: row[column] for column in self.numeric_columns if row[column] not in self.missing}
        if not numbers or not all(map(cells.is_number, numbers.values())):
            return False
        if self._first_cell_patterns == {_pattern(row[0].removeprefix("#"))}:
            return False  # without its # it is like all the others, as a date is, so someone commented it out
        is_number_sign = row[0][1:2].isdigit()  # as in `#1 fan`
        return is_number_sign or all(self._is_near_others(column, cell) for column, cell in numbers.items())

    def _is_near_others(self, column: int, cell: str) -> bool:
        """Return whether a number is no farther outside its column's range than that range is wide."""
        values = self._values([cell])
        if not values or column not in self._ranges:
            return True
        low, high = self._ranges[column]
        slack = high - low if high != low else abs(high)
        return low - slack <= values[0] <= high + slack

    @cached_property
    def _first_cell_patterns(self) -> set[str]:
        return {_pattern(row[0]) for row in self.plain_rows}

    @cached_property
    def _ranges(self) -> dict[int, tuple[float, float]]:
        """The least and the greatest value of each numeric column that has any."""
        rows = self.plain_rows
        if len(self.hash_rows) >= len(self.plain_rows):  # then the hash lines too show what is usual
            rows += self.hash_rows
        by_column = {column: self._values(row[column] for row in rows) for column in self.numeric_columns}
        return {column: (min(values), max(values)) for column, values in by_column.items() if values}

    def _values(self, texts: Iterable[str]) -> list[float]:
        numbers = filter(None, (cells.parse(text, self.decimal) for text in texts))
        return [value for value, _unit in numbers]


def _pattern(cell: str) -> str:
    """Return a cell with a 0 for each run of digits, so that all dates, for example, look alike."""
    return re.sub(r"\d+", "0", cell)
