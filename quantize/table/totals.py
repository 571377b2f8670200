"""Spotting a last row that is the sum of the others."""

from __future__ import annotations

import numpy as np

from quantize.cluster.options import Floats
from quantize.table.blocks import record_ends
from quantize.table.parse import TOTAL_WORDS, Layout, Part


class Sums:
    """Column sums over parts, and the last complete row."""

    def __init__(self, part: Part | None = None, layout: Layout | None = None) -> None:
        self.rows = 0
        self.totals: Floats | float = 0.0
        self.nonzero: Floats | float = 0.0
        self.last: Floats | None = None
        self.last_place, self.labeled = 0, False
        if part is None or layout is None or not len(rows := part.rows):
            return
        known = part.values if part.complete is None else np.nan_to_num(part.values)
        self.rows, self.totals = len(rows), np.einsum("ij->j", known, dtype=np.float64)
        self.nonzero = (known[:256] != 0).sum(axis=0) if known[:256].any(axis=0).all() else (known != 0).sum(axis=0)
        self.last = rows[-1].astype(np.float64)
        self.last_place = len(rows) - 1 if part.complete is None else int(np.flatnonzero(part.complete)[-1])
        if part.complete is None:
            record = part.text[-1000:].splitlines()[-1]
        else:
            ends = [0, *record_ends(part.text, layout.dialect.cell_openers)[0].tolist()]
            record = part.text[ends[self.last_place] : ends[self.last_place + 1]]
        self.labeled = TOTAL_WORDS.search(record.decode(layout.encoding, "replace")) is not None

    def add(self, later: Sums) -> None:
        if later.rows:
            self.rows += later.rows
            self.totals, self.nonzero = self.totals + later.totals, self.nonzero + later.nonzero
            self.last, self.last_place, self.labeled = later.last, later.last_place, later.labeled

    def ends_in_total(self) -> bool:
        """A row that calls itself a total need only be about the sum, in one column. Any other must be the sum in
        every column, and of three numbers at least, since 1, 2, 3 is no accident to act on."""
        if self.last is None or self.rows < 3:
            return False
        off = np.abs(self.totals - 2 * self.last)
        if self.labeled:
            return bool(((off <= 0.01 * np.abs(self.last)) & (self.last != 0)).any())
        return bool((off <= 1e-6 * np.abs(self.last)).all() and self.last.any() and np.max(self.nonzero) > 3)


def drop_row(part: Part, place: int) -> None:
    part.complete = np.ones(len(part.values), bool) if part.complete is None else part.complete
    part.complete[place] = False
