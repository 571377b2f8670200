"""One dimension, solved exactly.

The least error is convex in the number of clusters, so some price per cluster makes k the cheapest number
(Aggarwal, Schieber and Tokuyama). Each price takes O(n log n) time and O(n) memory, whatever k is.
"""

import math

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.kernels.cluster import segments

MIN_WEIGHT_SHARE = 1e-14  # running sums would lose a smaller weight
# With this many values a cluster, a first price comes from the same problem on short runs of values. The runs are
# of one length, and also end at the widest gaps, so that no far value is averaged away.
COARSE_VALUES_PER_CLUSTER, RUN_LENGTH, GAPS_PER_CLUSTER = 256, 32, 8


def distinct(points: Points) -> Points:
    """The distinct values of one column, ascending, with their summed weights."""
    values = points.rows[:, 0].astype(np.float64, copy=False)
    if points.weights.size:
        values, inverse = np.unique(values, return_inverse=True)
        return Points(values[:, None], np.bincount(inverse, points.weights).astype(np.float64))
    values, counts = np.unique(values, return_counts=True)
    return Points(values[:, None], counts.astype(np.float64))


def solve(points: Points, k: int) -> Floats:
    """The optimal centers, (at most k, 1) and ascending."""
    points = distinct(points)
    if len(points) <= k:
        return np.array(points.rows, np.float64)
    weights = np.maximum(points.weights, MIN_WEIGHT_SHARE * points.weights.sum())
    values = points.rows[:, 0].astype(np.float64, copy=False)
    return _runs(values, points.weights, _cuts(values, weights, k)[0])[0][:, None]


def _runs(values: Floats, weights: Floats, starts: Labels) -> tuple[Floats, Floats, float]:
    """The means and weights of the runs that begin at `starts`, and their total error."""
    lengths = np.diff(starts, append=len(values))
    offsets = values - np.repeat(values[starts + lengths // 2], lengths)
    weighted = offsets * weights
    totals, sums = np.add.reduceat(weights, starts), np.add.reduceat(weighted, starts)
    error = float(np.einsum("i,i", weighted, offsets) - (sums * sums / totals).sum())
    return values[starts + lengths // 2] + sums / totals, totals, error


def _cuts(values: Floats, weights: Floats, k: int) -> tuple[Labels, float]:
    """Where the k optimal runs of ascending values begin, and a price per run at which they are the cheapest.

    It narrows the price between a solution with too `few` runs and one with too `many`.
    """
    count = len(values)
    few = np.zeros(1, np.int32)
    many = np.arange(count, dtype=np.int32)
    if count > COARSE_VALUES_PER_CLUSTER * k:
        gaps = np.diff(values, prepend=values[0])
        begins = gaps > np.partition(gaps, -GAPS_PER_CLUSTER * k)[-GAPS_PER_CLUSTER * k]
        begins[::RUN_LENGTH] = True
        means, totals, _ = _runs(values, weights, many[begins])
        price = _cuts(means, totals, k)[1]
    else:
        price = 2 * _runs(values, weights, few)[2] / k**3

    scratch = np.empty((count + 1, 3))
    previous, starts, froms = np.empty((3, count + 1), np.int32)
    errors = {count: 0.0}
    guessed = True
    while k > 1:
        found = segments.cheapest_cuts(values, weights, price, scratch, previous, starts, froms)
        if found == k:
            return starts[-k:], price
        narrowed = len(few) < found < len(many)
        if not narrowed and not guessed:
            return _splice(few, many, k, count), price  # both are cheapest at this price, and so is their splice
        if narrowed:
            few, many = (starts[-found:].copy(), many) if found < k else (few, starts[-found:].copy())
        # On smooth data the price falls as the cube of the count. The chord of the bracket is slower, but sure.
        guessed = narrowed and (len(few) == 1 or len(many) == count or len(many) > 2 * len(few))
        if guessed:
            price *= (found / k) ** 3
        else:
            for bound in (few, many):
                if len(bound) not in errors:
                    errors[len(bound)] = _runs(values, weights, bound)[2]
            price = max((errors[len(few)] - errors[len(many)]) / (len(many) - len(few)), math.ulp(0))
    return few, price


def _splice(few: Labels, many: Labels, k: int, count: int) -> Labels:
    """k runs: the head of `many` and the tail of `few`, joined where a run of one lies inside a run of the other."""
    extra = k - len(few)
    few_ends = np.append(few[1:], few.dtype.type(count))
    many_ends = np.append(many[1:], many.dtype.type(count))
    inside = (many[extra:k] >= few) & (many_ends[extra:k] <= few_ends)
    joint = int(inside.argmax())
    return np.concatenate([many[: joint + extra + 1], few[joint + 1 :]])
