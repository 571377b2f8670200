"""Telling a stray quote, as in `"Big day` or `12" mix`, from one that opens a cell of several lines.

A stray one would swallow the rows up to the next quote. So where the lines of such a cell are each a row by
themselves, they are taken for rows, and no cell in that text spans lines.
"""

import re
from itertools import takewhile

import numpy as np

from quantize.table.read.text.cells import is_number, missing_spellings, split
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import RecordIndex, count_lines, find_records

JUDGED_CELLS = 20  # of several lines, in one text; a program that quotes so many rightly quotes them all
JUDGED_LINES = 20  # in each
MIN_ENCLOSED_NUMBERS = 2  # in rows that lie wholly inside the quotes; prose has one by chance
_ADDRESS = r"[^,]*, \d+\s*"  # such as `Main St, 12`, which would pass for a row of two cells


def lines_if_stray(text: bytes, index: RecordIndex, dialect: Dialect, encoding: str) -> RecordIndex | None:
    """Return the text's lines as its records, if in those of `index` a quote has swallowed rows; or else None."""
    if b'"' not in text or count_lines(text) == len(index.ends):
        return None
    lines = find_records(text, dialect.syntax._replace(spans_lines=False))

    def count_numbers(line: int) -> int:
        return _count_numbers_if_row(text[lines.span(line)].decode(encoding, "replace"), dialect)

    ends_record = np.isin(lines.ends, index.ends, kind="table")
    begins_record = np.append(True, ends_record[:-1])
    for first in np.flatnonzero(begins_record & ~ends_record)[:JUDGED_CELLS].tolist():
        below = range(first + 1, len(lines.ends))[:JUDGED_LINES]
        swallowed = list(takewhile(lambda line: not begins_record[line], below))
        # The first or the last line of a true cell is half a row, so one of those alone shows nothing.
        enclosed = (line for line in swallowed if not ends_record[line])
        if count_numbers(first) and any(map(count_numbers, swallowed)):
            return lines
        if sum(map(count_numbers, enclosed)) >= MIN_ENCLOSED_NUMBERS:
            return lines
    return None


def _count_numbers_if_row(line: str, dialect: Dialect) -> int:
    """Return how many numbers a line has, if it has a row's cells with no words among its numbers; or else 0."""
    cells = split(line, dialect.delimiter)
    if len(cells) != dialect.n_cells or re.fullmatch(_ADDRESS, line):
        return 0
    numeric = [cells[index] for index, column in enumerate(dialect.columns) if column.kind == "number"]
    missing = missing_spellings()
    if not all(cell in missing or is_number(cell) for cell in numeric):
        return 0
    return len(numeric) + sum(length for index, length in dialect.vector_lengths if cells[index].startswith("["))
