"""Detecting a table's delimiter. Each candidate splits the first lines, and the one that finds most digits wins."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from quantize.table.read.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, is_number, missing_spellings, split

Lines = dict[int, str]  # some of a file's first records, in order, by their indices among all its records

CANDIDATES = "\t;|,"  # besides spaces; a tie goes to the earlier
JUDGED_LINES = 40  # these are the last of the first lines, which are past any titles
JUDGED_BYTES = 1 << 16  # of longer lines than fit in this, only the starts of a few are judged
JUDGED_LONG_LINES = 2

# For telling whether lines like 1,5 are one column.
LINES_PER_NON_NUMBER = 20  # they are not if more than one in so many is no number
LINES_PER_WHOLE_NUMBER = 50  # they are if one in so many has no comma,
MIN_WHOLE_NUMBERS = 2  # which must be more than a stray one
MAX_NAME_WORDS = 3  # and they are if the line above them is this short, and so one name


class _Trial(NamedTuple):
    """What a delimiter makes of some lines."""

    delimiter: str
    rows: list[list[str]]  # only those of the usual width
    n_digits: int  # in those of their cells that are numbers


def detect_delimiter(lines: Lines, decimal: str | None) -> str:
    """Return the delimiter that puts the most digits into numbers, in rows of one width.

    `decimal` is the user's decimal mark, if any.
    """
    judged = list(lines.values())[-JUDGED_LINES:]
    if sum(map(len, judged)) > JUDGED_BYTES:
        judged = [line[:JUDGED_BYTES] for line in judged[-JUDGED_LONG_LINES:]]
    text = "".join(judged)

    trials = [_try(judged, delimiter) for delimiter in CANDIDATES if delimiter in text]
    if any(trial.n_digits for trial in trials):
        best = max(trials, key=lambda trial: trial.n_digits)
    else:
        best = _try(judged, ONE_COLUMN)

    if " " in text or "\t" in text:
        by_spaces = max(_try(judged, SPACES), _try(judged, WIDE_SPACES), key=_count_rows_if_numeric)
        if _spaces_win(by_spaces, best):
            best = by_spaces

    if best.delimiter in (",", SPACES) and _is_one_column(lines, best.delimiter, decimal):
        return ONE_COLUMN
    return best.delimiter


def usual_width(rows: Iterable[list[str]]) -> int:
    """Return the commonest number of cells among the rows that hold a number, or 0."""
    widths = Counter(len(row) for row in rows if any(map(is_number, row)))
    return widths.most_common(1)[0][0] if widths else 0


def count_cells(line: str, delimiter: str) -> int:
    """Return about how many cells a line has, without making them."""
    text = line.strip()
    if '"' in text:
        text = re.sub(r'"[^"]*"', "q", text)  # delimiters in quotes do not count
    if delimiter in (SPACES, WIDE_SPACES):
        text = text.replace("\t", " ")
        while delimiter + " " in text:
            text = text.replace(delimiter + " ", delimiter)
    return text.count(delimiter) + 1


def _try(lines: list[str], delimiter: str) -> _Trial:
    rows = [split(line, delimiter) for line in lines]
    width = usual_width(rows)
    if width <= 1 and delimiter != ONE_COLUMN:  # it splits nothing
        return _Trial(delimiter, rows=[], n_digits=0)
    usual_rows = [row for row in rows if len(row) == width]
    numbers = "".join(cell for row in usual_rows for cell in row if is_number(cell))
    return _Trial(delimiter, usual_rows, n_digits=len(re.sub(r"\D", "", numbers)))


def _count_rows_if_numeric(trial: _Trial) -> int:
    return len(trial.rows) if trial.n_digits else 0


def _spaces_win(by_spaces: _Trial, rival: _Trial) -> bool:
    """Return whether spaces delimit. They are common inside text, so they must also explain the rival away."""
    finds_more_digits = by_spaces.n_digits > rival.n_digits
    if rival.delimiter == ONE_COLUMN:
        n_single_numbers = sum(is_number(row[0]) for row in rival.rows)
        n_rows_with_numbers = sum(any(map(is_number, row)) for row in by_spaces.rows)
        return finds_more_digits or n_rows_with_numbers >= max(n_single_numbers, 1)
    if not finds_more_digits:
        return False

    if rival.delimiter == "\t":
        tabs_only_align = len(rival.rows) < len(by_spaces.rows)
        return tabs_only_align or any(_holds_several_numbers(cell) for row in rival.rows for cell in row)
    # The rival must occur only inside numbers, as a decimal comma does. The first row is let off, as it may be names.
    rows = by_spaces.rows[1:] or by_spaces.rows
    return all(is_number(cell) for row in rows for cell in row if rival.delimiter in cell)


def _holds_several_numbers(cell: str) -> bool:
    return " " in cell and all(map(is_number, cell.split()))


def _is_one_column(lines: Lines, mark: str, decimal: str | None) -> bool:
    """Return whether lines like 1,5 or 1 234 are single numbers. Their `mark` delimits, unless something says not."""
    texts = {index: line.strip() for index, line in lines.items()}
    start = next((index for index, text in texts.items() if is_number(text)), None)
    if start is None:
        return False
    missing = missing_spellings()
    body = [text for index, text in texts.items() if index >= start and text not in missing]
    line_above = texts.get(start - 1, "")

    has_earlier_pair = any(all(map(is_number, split(text, mark))) for index, text in texts.items() if index < start)
    n_non_numbers = sum(not is_number(text) for text in body)
    if mark in line_above or has_earlier_pair or n_non_numbers > len(body) // LINES_PER_NON_NUMBER:
        return False

    has_one_name = 0 < len(line_above.split()) <= MAX_NAME_WORDS
    n_whole_numbers = sum(mark not in text for text in body)
    has_whole_numbers = n_whole_numbers >= max(MIN_WHOLE_NUMBERS, len(body) // LINES_PER_WHOLE_NUMBER)
    # 1,05 is no pair of numbers, unless both are padded with zeros.
    has_zero_after_mark = any(re.search(rf"{mark}0\d", text) for text in body)
    is_zero_padded = any(re.match(r"0\d", text) for text in body)
    return decimal == mark or has_one_name or has_whole_numbers or (has_zero_after_mark and not is_zero_padded)
