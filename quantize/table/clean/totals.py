"""Telling which rows are totals or means of others, and so are no data. They may stand anywhere.

Words are the evidence, and arithmetic only confirms. A row that says Total or Average makes a claim, which is tested
against the runs of rows that it could stand for. Those that are confirmed are taken out, and the rest are tested again.
So subtotals are found first, and then the totals of those.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels, Mask, Rows, Uint8s
from quantize.table.clean.column_stats import ColumnStats
from quantize.table.read.total_words import GREATEST, MEAN, STATISTIC, SUM

SUM_TOLERANCE = 0.01  # as a share of a sum, whose terms may have been rounded
FLOAT_TOLERANCE = 1e-6  # as a share of a mean, which may have been taken in single precision
MAX_DECIMALS = 6  # a mean with no more than these may have been rounded to them
SMALL_NUMBER = 10  # whole numbers below this often add up by chance
MIN_RUN = 2  # rows; any row is the sum of one that is like it
# A test that bears out fewer claims than this share has met chance. The word is then a category, as in "Average".
LEAST_CONFIRMED_SHARE = 1 / 3
MAX_ROUNDS = 10  # each finds one level of totals
MAX_CLOSING_ROWS = 8  # such as Total, Mean and Median, which are trusted more for standing at the table's end
DOUBTFUL = 1 << 7  # a bit beside a claim's own: its word is a category, so it holds only at the table's end
PROBED_CLAIMS = 100  # of more in one batch, so many are tested before the rest are kept

NO_ROWS = np.empty(0, np.int32)


class Claims(NamedTuple):
    """Some rows that claim to be totals, in order.

    A "tally" of some rows is a (2, columns) array: each column's sum, and its number of values.
    """

    rows: Labels  # (claims,) their indices among all the rows
    kinds: Uint8s  # (claims,) what each says that it may be
    values: Floats  # (claims, columns)
    above: Floats  # (claims, 2, columns) the tally of all the rows above each

    @staticmethod
    def of(values: Rows, kinds: Uint8s, rows: Labels) -> Claims:
        """Return the claims of these `rows` of some (n, columns) values, whose `kinds` are (n,)."""
        stretches = np.add.reduceat(_tallies(values[: rows[-1] + 1]), np.insert(rows[:-1] + 1, 0, 0))
        running = np.cumsum(stretches, axis=0)  # through each claim
        own_values = values[rows].astype(np.float64)
        return Claims(rows, kinds[rows], own_values, above=running - _tallies(own_values))

    def moved(self, n_rows: int, stats: ColumnStats) -> Claims:
        """Return the same claims, below so many more rows that have these statistics."""
        return self._replace(rows=self.rows + n_rows, above=self.above + _whole_tally(n_rows, stats))


def claims_of_batch(values: Rows, kinds: Uint8s | None, stats: ColumnStats, *, last_row: int) -> list[Claims]:
    """Return a batch's claims, if it has any. Of many that prove empty, only any at its end are kept."""
    if kinds is None:
        return []
    rows = np.flatnonzero(kinds).astype(np.int32)
    if stats.n_missing.any():
        rows = rows[~np.isnan(values[rows]).all(axis=1)]
    rows = rows[(kinds[rows] != STATISTIC) | _are_closing(rows, last_row)]  # elsewhere Max is someone's name
    if len(rows) > PROBED_CLAIMS:
        probe = Claims.of(values, kinds, rows[:PROBED_CLAIMS])
        if not len(find_totals([probe], len(values), stats, last_row=len(values))):
            rows = rows[_are_closing(rows, last_row)]
            kinds = kinds | DOUBTFUL
    return [Claims.of(values, kinds, rows)] if len(rows) else []


def find_totals(parts: Sequence[Claims], n_rows: int, stats: ColumnStats, *, last_row: int) -> Labels:
    """Return the indices of the rows whose claims hold, in a table with these statistics.

    `last_row` is the index of its last row that has a value.
    """
    if not parts:
        return NO_ROWS
    claims = Claims(*map(np.concatenate, zip(*parts, strict=True)))
    is_closing = _are_closing(claims.rows, last_row)

    def confirmed(is_total: Mask) -> Mask:
        for _ in range(MAX_ROUNDS):
            if is_total.all():
                break
            found = _Round(claims, is_total, _whole_tally(n_rows, stats), stats, last_row).confirm()
            if not found.any():
                break
            is_total[~is_total] = found
        return is_total

    # A median or a maximum cannot be checked. It counts if it closes the table beside a total or a mean that can.
    is_statistic = is_closing & np.isin(claims.kinds, [STATISTIC, STATISTIC | DOUBTFUL])
    is_total = confirmed(is_statistic.copy())
    if is_statistic.any() and not (is_total & is_closing & ~is_statistic).any():
        is_total = confirmed(np.zeros_like(is_statistic))
    return claims.rows[is_total]


def _are_closing(rows: Labels, last_row: int) -> Mask:
    """Return which of some rows, in ascending order, are among the few that run without a gap to the last one."""
    n_below = np.arange(len(rows))[::-1]
    return np.asarray((rows + n_below == last_row) & (n_below < MAX_CLOSING_ROWS))


class _Round:
    """The claims that are still open, among the rows that are left once the totals so far are taken out."""

    def __init__(self, claims: Claims, is_total: Mask, whole: Floats, stats: ColumnStats, last_row: int) -> None:
        is_open = ~is_total
        self._kinds = claims.kinds[is_open]
        self._values = claims.values[is_open]
        self._stats = stats
        self._is_closing = _are_closing(claims.rows, last_row)[is_open]
        self._is_last = claims.rows[is_open] == last_row

        # These are tallies of the rows from the top: to the end, to each open claim, and to the last total above it.
        own = _tallies(claims.values)
        taken_out = np.cumsum(own * is_total[:, None, None], axis=0)
        through = claims.above + own - taken_out
        self._to_end = whole - taken_out[-1]
        self._through_claim = through[is_open]
        self._to_claim = self._through_claim - own[is_open]
        last_total = np.maximum.accumulate(np.where(is_total, np.arange(len(is_total)), -1))
        through_or_nothing = np.append(through, np.zeros_like(own[:1]), axis=0)  # where the index -1 leads
        self._to_last_total = through_or_nothing[last_total[is_open]]

    def confirm(self) -> Mask:
        """Return which of the open claims are borne out by the first test that bears out any."""
        through_previous = np.insert(self._through_claim[:-1], 0, 0, axis=0)
        to_next = np.append(self._to_claim[1:], [self._to_end], axis=0)
        groups = (self._to_claim - through_previous, to_next - self._through_claim)
        for runs in groups:
            found = self._unless_chance(self._are_sums(runs) | self._are_means(runs), runs)
            if found.any():
                return found

        # These runs take the other open claims for data, as a firm called Total is. They are long, so that their
        # means are all alike, and like an ordinary row: only a sum is evidence.
        all_others = self._to_claim + self._to_end - self._through_claim
        for runs in (self._to_claim - self._to_last_total, self._to_claim, all_others):
            found = self._unless_chance(self._are_sums(runs), runs)
            if found.any():
                return found

        # But a word for a mean that only one row has is no category.
        says_only_mean = self._kinds == MEAN
        for runs in (all_others, self._to_claim) if says_only_mean.sum() == 1 else ():
            found = self._are_means(runs, may_be_whole=True) & says_only_mean & (_lengths(runs) >= MIN_RUN)
            if found.any():
                return np.asarray(found)
        return self._close_the_table()

    def _unless_chance(self, agrees: Mask, runs: Floats) -> Mask:
        """Return the claims that agree with their runs, or none if too few of those with a proper run do."""
        agrees = agrees & ~self._say(DOUBTFUL)
        is_proper = _lengths(runs) >= MIN_RUN
        if not is_proper.any() and MIN_RUN <= agrees.sum() == np.count_nonzero(_lengths(runs)):
            return agrees  # every group is of one row
        n_confirmed = np.count_nonzero(agrees & is_proper)
        if n_confirmed and n_confirmed >= LEAST_CONFIRMED_SHARE * np.count_nonzero(is_proper):
            return agrees
        return np.zeros_like(agrees)

    def _close_the_table(self) -> Mask:
        """Return which of the table's last rows sum a column above them, or average or top every one that they fill."""
        runs = self._to_claim
        sums_a_column = (self._matches_sums(runs) & (self._values != 0)).any(axis=1)
        tops_all = ~(self._values < self._stats.high).any(axis=1) & self._is_last
        agrees = (self._say(SUM) & sums_a_column) | (self._say(GREATEST) & tops_all) | self._are_means(runs)
        return np.asarray(agrees & self._is_closing & (_lengths(runs) >= MIN_RUN))

    def _say(self, kind: int) -> Mask:
        return np.asarray(self._kinds & kind != 0)

    def _matches_sums(self, runs: Floats) -> Mask:
        """Return (claims, columns) whether each value is the sum of that column in its claim's run."""
        sums, counts = runs.swapaxes(0, 1)
        is_close = np.abs(sums - self._values) <= SUM_TOLERANCE * np.abs(self._values)
        return np.asarray(is_close & (counts > 0))

    def _are_sums(self, runs: Floats) -> Mask:
        """Return which claims sum most of the columns that they fill, or one that is unlikely to add up by chance.

        The others may be prices or rates, which nobody sums.
        """
        values = self._values
        matches = self._matches_sums(runs)
        n_filled = np.count_nonzero(~np.isnan(values), axis=1)
        sums_most = (matches.sum(axis=1) > n_filled / 2) & (matches & (values != 0)).any(axis=1)

        has_one_sign = (self._stats.low >= 0) | (self._stats.high <= 0)
        is_telling = has_one_sign & ((np.abs(values) >= SMALL_NUMBER) | (values != np.rint(values)))
        sums_one = (matches & is_telling).any(axis=1) & (_lengths(runs) >= MIN_RUN)
        return np.asarray(self._say(SUM) & (sums_most | sums_one))

    def _are_means(self, runs: Floats, *, may_be_whole: bool = False) -> Mask:
        """Return which claims are, in every column that they fill, the mean of their run as it might be rounded."""
        sums, counts = runs.swapaxes(0, 1)
        errors = np.abs(sums / np.maximum(counts, 1) - self._values)
        matches = (errors <= _rounding(self._values, may_be_whole=may_be_whole)) & (counts > 0)
        return np.asarray(self._say(MEAN) & (matches | np.isnan(self._values)).all(axis=1))


def _tallies(values: Rows) -> Floats:
    """Return the (n, 2, columns) tally of each single row."""
    has_value = ~np.isnan(values)
    return np.stack([np.where(has_value, values, 0), has_value], axis=1, dtype=np.float64)


def _whole_tally(n_rows: int, stats: ColumnStats) -> Floats:
    return np.stack([stats.sums, n_rows - stats.n_missing])


def _lengths(runs: Floats) -> Floats:
    """Return how many rows each run has, by its fullest column."""
    _sums, counts = runs.swapaxes(0, 1)
    return np.asarray(counts.max(axis=1))


def _rounding(values: Floats, *, may_be_whole: bool) -> Floats:
    """Return how far rounding may have moved each value. Unless `may_be_whole`, small whole numbers count as exact."""
    half_units = np.zeros_like(values)
    for decimals in range(MAX_DECIMALS, -1, -1):
        half_units[np.round(values, decimals) == values] = 0.5 / 10**decimals
    if not may_be_whole:
        is_whole = np.rint(values) == values
        half_units[is_whole] = np.minimum(half_units, SUM_TOLERANCE * np.abs(values))[is_whole]
    return half_units + FLOAT_TOLERANCE * np.abs(values)
