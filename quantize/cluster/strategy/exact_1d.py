"""k-means on a single column, solved exactly.

In one dimension every cluster is a run of the sorted values. If each run has a price, dynamic programming finds the
runs with the least error plus price, in O(n log n) time and O(n) memory, whatever k is. The least error is convex in
the number of runs, so some price makes k the cheapest number (Aggarwal, Schieber and Tokuyama). This module searches
for that price.

A set of runs is given by its starts: the ascending positions of each run's first value.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.kernels.cluster import segments

MIN_WEIGHT_SHARE = 1e-14  # running sums would lose a smaller weight

# With many values, a first price comes from the same problem on the means of short runs. Those runs are of one length,
# and also end at the widest gaps, so that no far value is averaged away.
COARSE_VALUES_PER_CLUSTER = 256  # what counts as many
COARSE_RUN_LENGTH = 32
GAPS_PER_CLUSTER = 8

PRICE_EXPONENT = 3  # on smooth data, the price falls as the cube of the number of runs
WIDE_BRACKET = 2  # that law guides the search while the bounds on the number of runs are more than this factor apart
PREFIX_FIELDS = 3  # of the kernel's struct `Prefix`


class Runs(NamedTuple):
    """The statistics of a set of runs."""

    means: Floats
    weights: Floats
    error: float  # of them all


class SegmentBuffers:
    """The working memory of `kernels.cluster.segments`. Each array has a row for every position from 0 to n."""

    def __init__(self, n_values: int) -> None:
        self.prefixes = np.empty((n_values + 1, PREFIX_FIELDS))
        self.last_starts = np.empty(n_values + 1, np.int32)
        self.queued_starts = np.empty(n_values + 1, np.int32)  # the kernel leaves its result at the end of this
        self.queued_stops = np.empty(n_values + 1, np.int32)


def solve(points: Points, k: int) -> Floats:
    """Return the optimal centers for points of one column, ascending, as (at most k, 1)."""
    values, weights = _distinct_values(points)
    if len(values) <= k:
        return values[:, None]
    safe_weights = np.maximum(weights, MIN_WEIGHT_SHARE * weights.sum())
    starts, _ = _optimal_runs(values, safe_weights, k)
    return _describe_runs(values, weights, starts).means[:, None]


def _distinct_values(points: Points) -> tuple[Floats, Floats]:
    """Return the distinct values of the one column, ascending, and the total weight of each."""
    column = points.rows[:, 0].astype(np.float64, copy=False)
    if points.weights.size:
        values, inverse = np.unique(column, return_inverse=True)
        return values, np.bincount(inverse, points.weights).astype(np.float64)
    values, counts = np.unique(column, return_counts=True)
    return values, counts.astype(np.float64)


def _describe_runs(values: Floats, weights: Floats, starts: Labels) -> Runs:
    """Return the statistics of the runs that begin at `starts`."""
    # Sums are taken about each run's middle value, which keeps them precise.
    lengths = np.diff(starts, append=len(values))
    middles = values[starts + lengths // 2]
    offsets = values - np.repeat(middles, lengths)
    weighted_offsets = offsets * weights

    run_weights = np.add.reduceat(weights, starts)
    run_offsets = np.add.reduceat(weighted_offsets, starts)
    error_about_middles = np.einsum("i,i", weighted_offsets, offsets)
    gain_from_means = (run_offsets * run_offsets / run_weights).sum()
    return Runs(
        means=middles + run_offsets / run_weights,
        weights=run_weights,
        error=float(error_about_middles - gain_from_means),
    )


def _optimal_runs(values: Floats, weights: Floats, k: int) -> tuple[Labels, float]:
    """Return the starts of the k optimal runs of ascending values, and a price at which they are the cheapest.

    The search keeps a solution with too few runs and one with too many, and each new price brings one of them closer.
    """
    n_values = len(values)
    too_few = np.zeros(1, np.int32)
    too_many = np.arange(n_values, dtype=np.int32)
    price = _first_price(values, weights, k)
    if k == 1:
        return too_few, price

    errors = {n_values: 0.0}  # by the number of runs

    def error_of(starts: Labels) -> float:
        if len(starts) not in errors:
            errors[len(starts)] = _describe_runs(values, weights, starts).error
        return errors[len(starts)]

    buffers = SegmentBuffers(n_values)
    price_is_guess = True
    while True:
        starts = _cheapest_runs(values, weights, price, buffers)
        if len(starts) == k:
            return starts, price

        if len(too_few) < len(starts) < len(too_many):
            if len(starts) < k:
                too_few = starts
            else:
                too_many = starts
            is_open = len(too_few) == 1 or len(too_many) == n_values
            price_is_guess = is_open or len(too_many) > WIDE_BRACKET * len(too_few)
        elif price_is_guess:
            price_is_guess = False
        else:
            # Both bounds are the cheapest at this price, and so is their splice.
            return _splice(too_few, too_many, k, n_values), price

        if price_is_guess:
            price *= (len(starts) / k) ** PRICE_EXPONENT
        else:
            # This is the price at which the two bounds cost the same. It is slower than guessing, but sure.
            price = (error_of(too_few) - error_of(too_many)) / (len(too_many) - len(too_few))
            price = max(price, math.ulp(0))


def _cheapest_runs(values: Floats, weights: Floats, price: float, buffers: SegmentBuffers) -> Labels:
    """Return the starts of the runs with the least error plus `price` for each."""
    n_runs = segments.cheapest_runs(values, weights, price, buffers)
    return buffers.queued_starts[-n_runs:].copy()


def _first_price(values: Floats, weights: Floats, k: int) -> float:
    """Return a guess at the price that makes k runs the cheapest."""
    if len(values) <= COARSE_VALUES_PER_CLUSTER * k:
        # On smooth data k runs leave 1 / k² of the error of one, and the price is the slope of that.
        whole = _describe_runs(values, weights, starts=np.zeros(1, np.int32))
        return float(2 * whole.error / k**PRICE_EXPONENT)

    gaps = np.diff(values, prepend=values[0])
    n_widest = GAPS_PER_CLUSTER * k
    is_start = gaps > np.partition(gaps, -n_widest)[-n_widest]
    is_start[::COARSE_RUN_LENGTH] = True
    coarse = _describe_runs(values, weights, np.flatnonzero(is_start).astype(np.int32))
    _, price = _optimal_runs(coarse.means, coarse.weights, k)
    return price


def _splice(too_few: Labels, too_many: Labels, k: int, n_values: int) -> Labels:
    """Return the starts of k runs: the first ones of `too_many`, and then the last ones of `too_few`.

    They are joined where a run of `too_many` lies inside a run of `too_few`, and is as many places ahead of it as
    `too_few` lacks runs.
    """
    n_missing = k - len(too_few)
    few_stops = np.append(too_few[1:], np.int32(n_values))
    many_stops = np.append(too_many[1:], np.int32(n_values))
    is_inside = (too_many[n_missing:k] >= too_few) & (many_stops[n_missing:k] <= few_stops)
    joint = int(is_inside.argmax())
    return np.concatenate([too_many[: joint + n_missing + 1], too_few[joint + 1 :]])
