"""Noticing that a table's last row calls itself a total. Whether its numbers bear that out is for table/clean/."""

import re
from collections.abc import Iterable

import numpy as np

from quantize.arrays import Rows

TOTAL_WORDS = re.compile(r"\b(totals?|totale|sum|summe|suma|somme|gesamt\w*|totaal|overall)\b", re.IGNORECASE)


def mentions_total(cells: Iterable[object]) -> bool:
    """Return whether any of a row's cells is text with a word for a total."""
    return any(isinstance(cell, str) and TOTAL_WORDS.search(cell) for cell in cells)


def last_row_with_a_value(values: Rows) -> int:
    """Return the index of the last row of (rows, columns) values that is not all NaN, or -1."""
    if len(values) and not np.isnan(values[-1]).all():  # the usual case, which spares a look at every row
        return len(values) - 1
    has_value = ~np.isnan(values).all(axis=1)
    return int(np.flatnonzero(has_value).max(initial=-1))
