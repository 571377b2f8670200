"""Which delimiter a table uses."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from quantize.table.read.text.cells import MISSING, ONE_COLUMN, SPACES, WIDE_SPACES, is_number, split

Lines = dict[int, str]  # the records that are not blank, by their place in the file

JUDGED_LINES, JUDGED_BYTES = 40, 1 << 16  # the last of the first lines, which are past any titles
# Lines like 1,5 are one column if few are no number, and if more than a stray one have no comma.
ONE_IN_NOT_NUMBERS, ONE_IN_WHOLE, MAX_NAME_WORDS = 20, 50, 3


class _Reading(NamedTuple):
    """What a delimiter makes of some lines."""

    delimiter: str
    rows: list[list[str]]  # those of the usual width
    digits: int  # in their numbers


def usual_width(rows: Iterable[list[str]]) -> int:
    """The commonest number of cells among rows that hold a number, or 0."""
    widths = Counter(len(row) for row in rows if any(map(is_number, row)))
    return widths.most_common(1)[0][0] if widths else 0


def count_cells(line: str, delimiter: str) -> int:
    """About how many cells a line has, without making them."""
    bare = re.sub(r'"[^"]*"', "q", line.strip()) if '"' in line else line.strip()
    if delimiter in (SPACES, WIDE_SPACES):
        bare = bare.replace("\t", " ")
        while delimiter + " " in bare:
            bare = bare.replace(delimiter + " ", delimiter)
    return bare.count(delimiter) + 1


def detect(lines: Lines, decimal: str | None) -> str:
    """The delimiter that puts the most digits into numbers, in rows of one width. Ties go to the likelier."""
    judged = list(lines.values())[-JUDGED_LINES:]
    if sum(map(len, judged)) > JUDGED_BYTES:
        judged = [line[:JUDGED_BYTES] for line in judged[-2:]]
    text = "".join(judged)
    alone = _read(judged, ONE_COLUMN)
    marked = (_read(judged, mark) for mark in "\t;|," if mark in text)
    best = max((reading for reading in marked if reading.digits), key=lambda reading: reading.digits, default=alone)
    if " " in text or "\t" in text:
        blanks = max((_read(judged, mark) for mark in (SPACES, WIDE_SPACES)), key=lambda it: it.digits and len(it.rows))
        best = blanks if _blanks_delimit(blanks, best) else best
    single = best.delimiter in (",", SPACES) and _is_one_column(lines, best.delimiter, decimal)
    return ONE_COLUMN if single else best.delimiter


def _read(lines: list[str], delimiter: str) -> _Reading:
    rows = [split(line, delimiter) for line in lines]
    width = usual_width(rows)
    rows = [row for row in rows if len(row) == width] if width > 1 or delimiter == ONE_COLUMN else []
    numbers = "".join(cell for row in rows for cell in row if is_number(cell))
    return _Reading(delimiter, rows, len(re.sub(r"\D", "", numbers)))


def _blanks_delimit(blanks: _Reading, other: _Reading) -> bool:
    """Blanks inside text are common, so they delimit only where that explains the other delimiter away."""
    if other.delimiter == ONE_COLUMN:
        numbers = sum(is_number(row[0]) for row in other.rows)
        return blanks.digits > other.digits or sum(any(map(is_number, row)) for row in blanks.rows) >= max(numbers, 1)
    if blanks.digits <= other.digits:
        return False
    if other.delimiter == "\t":  # tabs that only align, or that are mixed with spaces
        crowded = (" " in cell and all(map(is_number, cell.split())) for row in other.rows for cell in row)
        return len(other.rows) < len(blanks.rows) or any(crowded)
    return all(other.delimiter not in cell or is_number(cell) for row in blanks.rows[1:] or blanks.rows for cell in row)


def _is_one_column(lines: Lines, mark: str, decimal: str | None) -> bool:
    """Whether lines like 1,5 or 1 234 are single numbers. They are two, unless something speaks against it."""
    cells = {place: line.strip() for place, line in lines.items()}
    start = next((place for place, cell in cells.items() if is_number(cell)), None)
    if start is None:
        return False
    body = [cell for place, cell in cells.items() if place >= start and cell not in MISSING]
    above = cells.get(start - 1, "")
    earlier_pair = any(all(map(is_number, split(cell, mark))) for place, cell in cells.items() if place < start)
    if mark in above or earlier_pair or sum(not is_number(cell) for cell in body) > len(body) // ONE_IN_NOT_NUMBERS:
        return False
    one_name = 0 < len(above.split()) <= MAX_NAME_WORDS
    whole_numbers = sum(mark not in cell for cell in body) >= max(2, len(body) // ONE_IN_WHOLE)
    # 1,05 is no pair of numbers, unless both are padded with zeros.
    zero_led = any(re.search(rf"{mark}0\d", cell) for cell in body) and not any(re.match(r"0\d", cell) for cell in body)
    return decimal == mark or one_name or whole_numbers or zero_led
