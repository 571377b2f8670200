"""Finding a table's header, and where its data begin.

Above the data may stand titles, then the names, then lines of units. The search finds the first line with numbers
where the table has them, and works upwards from there.
"""

import re
from typing import NamedTuple

from quantize.table.identifiers import is_sure_name
from quantize.table.read.text.cells import SPACES, WIDE_SPACES, is_meant_as_number, is_number, split
from quantize.table.read.text.consecutive import are_rising, are_years, is_year, run_is_header
from quantize.table.read.text.delimiters import Lines
from quantize.table.read.text.levels import find_levels, joined_names

Row = list[str]

# A first cell that makes a row of numbers a header, as an identifier's name does.
LABEL_NAMES = {"name", "label", "date", "sample", "country", "time", "class"}
JUDGED_ROW_NUMBERS = 20  # so many first cells show whether they number the rows
MIN_RULE_LENGTH = 3  # a rule has a cell of at least so many dashes or the like

_SENTENCE = r"[A-Z]\w*( [a-z0-9]\w+)+\s*"  # such as `Field survey`


class TableStart(NamedTuple):
    """Where a table begins, by the indices of records."""

    header: tuple[int, ...]  # its lines, if there are any
    first_row: int


class HeaderFinder:
    """A table's first lines, which are searched for the header. Indices count only lines that are not decoration."""

    def __init__(
        self, lines: Lines, rows: dict[int, Row], *, delimiter: str, width: int, missing: frozenset[str]
    ) -> None:
        """`rows` are the cells of the `lines`, and a usual row has `width` of them."""
        self._records = [record for record, row in rows.items() if not is_decoration(row)]
        self._lines = [lines[record] for record in self._records]
        self._rows = [rows[record] for record in self._records]
        self._delimiter = delimiter
        self._width = width
        self._missing = missing

        usual_rows = [row for row in self._rows if len(row) == width and any(map(is_number, row))]
        lower_half = usual_rows[len(usual_rows) // 2 :]  # which is past any titles
        self._widest_data = max(map(filled_width, lower_half), default=0)
        numeric = [column for column in range(width) if self._is_numeric(column, lower_half)]
        self._numeric_columns = numeric or list(range(width))

    def find(self, *, has_header: bool | None) -> TableStart:
        """Return where the table begins. `has_header` is what the user said, if anything."""
        start = self._find_one_line(has_header=has_header)
        anchor = start.header[0] if start.header else start.first_row
        if has_header is False or anchor not in self._records:
            return start

        # Only the adjacent rows of the usual width can be further levels.
        line = self._records.index(anchor)
        misfits = [index for index, row in enumerate(self._rows) if len(row) != self._width]
        first = max((index + 1 for index in misfits if index <= line), default=0)
        stop = min((index for index in misfits if index >= line), default=len(self._rows))
        levels = find_levels(self._rows[first:stop], line - first, self._numeric_columns) if first < stop else None
        if levels is None:
            return start
        records = tuple(self._records[first + index] for index in levels)
        return TableStart(records, max(start.first_row, records[-1] + 1))

    def _find_one_line(self, *, has_header: bool | None) -> TableStart:
        first_numeric = self._first_numeric_row()
        may_have_header = has_header is not False

        # The usual case: the header has words where the table has numbers.
        start = self._back_over_damaged_rows(first_numeric)
        header = self._header_of_words(start) if may_have_header else None
        if header is not None:
            return TableStart((self._records[header],), self._records[start])

        # The line above may be a header of another width, as when its names hold spaces, or one is lacking.
        start = self._back_over_numbers(first_numeric)
        above = start - 1
        if may_have_header and start > 0 and filled_width(self._rows[above]) > 1 and not self._has_prose_commas(above):
            return TableStart((self._records[above],), self._records[start])

        # Or else the first line with numbers may itself be the header.
        record = self._records[start]
        if len(self._rows[start]) != self._width:
            has_header = False
        elif has_header is None:
            has_header = self._numbers_are_names(start)
        return TableStart((record,), record + 1) if has_header else TableStart((), record)

    def _is_numeric(self, column: int, rows: list[Row]) -> bool:
        cells = [row[column] for row in rows if row[column] not in self._missing]
        return bool(cells) and sum(map(is_number, cells)) >= len(cells) / 2

    def _numeric_cells(self, index: int) -> Row:
        """Return a row's cells that are not missing, where the table has numbers. A row of another width has none."""
        row = self._rows[index]
        if len(row) != self._width:
            return []
        return [row[column] for column in self._numeric_columns if row[column] not in self._missing]

    def _count_words(self, index: int) -> int:
        """Return how many words a row has where the table has numbers."""
        return sum(not is_meant_as_number(cell) for cell in self._numeric_cells(index))

    def _first_numeric_row(self) -> int:
        """Return the first row with a number, past any title such as `Year,2024` above a full row of words."""
        n_columns = len(self._numeric_columns)
        first = None
        for index, row in enumerate(self._rows):
            n_words = self._count_words(index)
            n_numbers = len(self._numeric_cells(index)) - n_words
            if n_words == n_columns:
                first = None
            elif first is None and n_numbers:
                first = index
            is_surely_data = n_words == 0 and n_numbers > n_columns / 2 and filled_width(row) <= self._widest_data
            if is_surely_data:
                break
        return len(self._rows) - 1 if first is None else first

    def _back_over_damaged_rows(self, start: int) -> int:
        """Move the start of the data up over ragged or empty rows. They are data, and so get their error."""
        while start > 0 and not self._count_words(start - 1):
            row = self._rows[start - 1]
            is_title = len(row) != self._width and not any(map(is_number, row))
            if is_title:
                break
            start -= 1
        return start

    def _back_over_numbers(self, start: int) -> int:
        """Move the start of the data up over lines that hold only numbers."""
        while start > 0 and all(is_number(cell) or cell in self._missing for cell in self._rows[start - 1]):
            # A lone number on the first line, such as the number of rows, is a title.
            if start == 1 and filled_width(self._rows[0]) == 1 and self._width > 1:
                break
            start -= 1
        return start

    def _header_of_words(self, start: int) -> int | None:
        """Return the header among the adjacent rows of words just above `start`. Those below it hold units."""
        if start == 0 or not self._count_words(start - 1):
            return None
        top = start - 1
        while top > 0 and self._records[top - 1] + 1 == self._records[top] and self._has_only_words(top - 1):
            top -= 1

        candidates = range(top, start)
        for index in candidates:
            is_last = index == candidates[-1]
            if self._names_every_column(index) and (is_last or not self._looks_like_title(index)):
                return index
        return next((index for index in candidates if filled_width(self._rows[index]) > 1), None)

    def _has_only_words(self, index: int) -> bool:
        return 0 < self._count_words(index) == len(self._numeric_cells(index))

    def _names_every_column(self, index: int) -> bool:
        """Return whether a row has a cell for each column of numbers. A first of several may be an unnamed index."""
        columns = [column for column in self._numeric_columns if column > 0] or [0]
        return all(self._rows[index][column] for column in columns)

    def _looks_like_title(self, index: int) -> bool:
        """Return whether a row of words repeats one, or reads as prose."""
        words = [cell for cell in self._rows[index] if cell]
        is_sentence = self._delimiter.isspace() and re.fullmatch(_SENTENCE, self._lines[index]) is not None
        return len(set(words)) < len(words) or is_sentence or self._has_prose_commas(index)

    def _has_prose_commas(self, index: int) -> bool:
        """Return whether a line has a space after a comma, where the data have none."""
        return self._delimiter == "," and ", " in self._lines[index] and ", " not in self._lines[-1]

    def _numbers_are_names(self, index: int) -> bool:
        """Return whether a first row that holds numbers is a header all the same, as with years or 0,1,2."""
        row = self._rows[index]
        rows_below = [other for other in self._rows[index + 1 :] if len(other) == self._width]
        if not rows_below:
            return False
        columns = [column for column in self._numeric_columns if is_number(row[column])]
        n_words = self._count_words(index)
        if n_words > len(columns):
            return True

        corner = row[0]
        if corner and (is_sure_name(corner) or corner.lower() in LABEL_NAMES):
            return not any(other[0] == corner for other in rows_below)

        numbers = [row[column] for column in columns]
        numbers_below = [[other[column] for column in columns] for other in rows_below]
        if len(numbers) < 2:
            return False
        if are_years(numbers):
            return not any(map(is_year, numbers_below[0]))
        if not are_rising(numbers):
            return False
        return n_words > 0 or not corner or run_is_header(numbers, numbers_below, self._missing)


def filled_width(row: Row) -> int:
    """Return how many cells a row has, less empty ones at its end."""
    width = len(row)
    while width > 0 and not row[width - 1]:
        width -= 1
    return width


def is_decoration(row: Row) -> bool:
    """Return whether a row is a rule of dashes, Markdown's fence, or only units in brackets."""
    has_long_cell = any(len(cell) >= MIN_RULE_LENGTH for cell in row)  # a row of lone dashes is one of missing values
    if has_long_cell and re.fullmatch(r"[-=_+|:]+|```\w*", "".join(row)):
        return True
    return all(re.fullmatch(r"[(\[]\D.*[)\]]", cell) and not is_number(cell) for cell in row if cell)


def split_header(line: str, delimiter: str, data: list[Row]) -> list[str] | None:
    """Return a header line's cells, at least one for each column of the `data`; or None if they do not fit those."""
    width = max(map(filled_width, data))
    by_spaces = delimiter in (SPACES, WIDE_SPACES)
    names = split(line, delimiter)
    if by_spaces and len(names) > width:  # the names may hold spaces
        names = split(line, WIDE_SPACES)
    if len(names) == width - 1 and _has_row_labels(data):
        names = ["", *names]  # R and pandas print no name above those
    if len(names) < width or (by_spaces and len(names) > width):
        return None
    return names[: max(width, filled_width(names))]


def names_of_levels(levels: list[Row], data: list[Row]) -> list[str]:
    """Return the names that a header of several lines gives to the columns of the `data`."""
    names = joined_names(levels)
    has_own_name = not all(levels[-1][1:]) or (levels[0][0] and not levels[-1][0])  # in an index line, or merged down
    if not has_own_name and _counts_rows([row[0] for row in data]):
        names[0] = ""  # what stands above pandas' row numbers names a level
    return names[: max(filled_width(names), *map(filled_width, data))]


def commented_header(comments: Lines, delimiter: str, data: list[Row]) -> tuple[tuple[int, ...], Row]:
    """Return the last comment's record and names, if it has a word for each column as NumPy writes it; or none."""
    for record, line in reversed(comments.items()):
        text = line.lstrip(" ").lstrip("#")
        if is_decoration(split(text, delimiter)):
            continue
        names = split_header(text, delimiter, data)
        if not names or len(names) > len(data[0]) or any(map(is_number, names)):
            break
        is_prose = len(names) == 1 and len(text.split()) != 1
        return ((), []) if is_prose else ((record,), names)
    return (), []


def _has_row_labels(data: list[Row]) -> bool:
    """Return whether the first column numbers the rows from 0 or 1, or holds no numbers at all."""
    labels = [row[0] for row in data]
    return _counts_rows(labels) or not any(map(is_number, labels))


def _counts_rows(labels: list[str]) -> bool:
    return labels[0] in ("0", "1", "01") and are_rising(labels[:JUDGED_ROW_NUMBERS])
