"""Telling a stray quote, as in `"Big day` or `12" mix`, from one that opens a cell of several lines.

A stray one would swallow the rows up to the next quote. So where the lines of such a cell are each a row by
themselves, they are taken for rows, and no cell in that text spans lines.
"""

from itertools import takewhile

import numpy as np

from quantize.table.read.text.cells import is_number, missing_spellings, split
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import RecordIndex, find_records

JUDGED_CELLS = 50  # of several lines, in one text; a program that quotes so many rightly quotes them all
JUDGED_LINES = 20  # in each


def lines_if_stray(text: bytes, index: RecordIndex, dialect: Dialect, encoding: str) -> RecordIndex | None:
    """Return the text's lines as its records, if in those of `index` a quote has swallowed rows; or else None."""
    if b'"' not in text:
        return None
    lines = find_records(text, dialect.syntax._replace(spans_lines=False))
    if len(lines.ends) == len(index.ends):
        return None

    def cells_of(line: int) -> list[str]:
        return split(text[lines.span(line)].decode(encoding, "replace"), dialect.delimiter)

    ends_record = np.isin(lines.ends, index.ends)
    begins_record = np.append(True, ends_record[:-1])
    for first in np.flatnonzero(begins_record & ~ends_record)[:JUDGED_CELLS].tolist():
        below = range(first + 1, len(lines.ends))[:JUDGED_LINES]
        swallowed = takewhile(lambda line: not begins_record[line], below)
        if len(cells_of(first)) == dialect.n_cells and any(_is_row(cells_of(line), dialect) for line in swallowed):
            return lines
    return None


def _is_row(cells: list[str], dialect: Dialect) -> bool:
    """Return whether a line has a row's cells, with numbers in most of the columns of numbers."""
    if len(cells) != dialect.n_cells:
        return False
    numeric = [cells[index] for index, column in enumerate(dialect.columns) if column.kind == "number"]
    missing = missing_spellings()
    present = [cell for cell in numeric if cell not in missing]
    return sum(map(is_number, present)) > len(present) / 2 or (bool(numeric) and not present)
