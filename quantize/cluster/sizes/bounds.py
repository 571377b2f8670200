"""The bounds on the sizes of k clusters, and the arithmetic that shows some to be impossible."""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.params import Sizes
from quantize.cluster.points import Points
from quantize.errors import QuantizeError
from quantize.text import plural

ROUNDING = 1e-13  # the share of a sum of weights by which another order of adding may change it


class Bounds(NamedTuple):
    """The least and the most weight of each cluster."""

    low: Floats  # (k,)
    high: Floats  # (k,) and finite


def check(sizes: Sizes, points: Points, k: int) -> None:
    """Raise QuantizeError if arithmetic shows that k clusters of these points cannot have these sizes."""
    weights = points.sample_weight
    total = float(weights.sum())
    low, high = _in_whole_points(sizes, points)
    if points.weights.size:
        has = f"has a total weight of {shown(total)}"
        too_little, too_much = "too little", "too much"
    else:
        has = f"has {plural(len(points), 'row')}"
        too_little, too_much = "too few", "too many"
    clusters = plural(k, "cluster")

    if low > high:
        raise QuantizeError(
            f"has clusters of whole rows, and no whole number lies from {shown(sizes.low)} to {shown(sizes.high)}"
        )
    if k * low > total * (1 + ROUNDING):
        raise QuantizeError(f"{has}, {too_little} for {clusters} of at least {shown(low)}: {_product(k, low)}")
    if k * high < total * (1 - ROUNDING):
        raise QuantizeError(f"{has}, {too_much} for {clusters} of at most {shown(high)}: {_product(k, high)}")
    if weights.max() > high:
        raise QuantizeError(f"has a row that weighs {shown(weights.max())}, over a cluster's limit of {shown(high)}")

    # A row that fills a cluster alone cannot give what it has to spare to another.
    is_light = weights < low
    n_others = k - int(np.count_nonzero(~is_light))
    left = float(weights[is_light].sum())
    if n_others * low > left * (1 + ROUNDING):
        raise QuantizeError(
            f"has a weight of {shown(left)} beside its {plural(k - n_others, 'row')} of {shown(low)} or more, "
            f"too little for the other {plural(n_others, 'cluster')}: {_product(n_others, low)}"
        )


def resolve(sizes: Sizes, points: Points, k: int, *, n_fixed: int) -> Bounds:
    """Return the bounds for k clusters. Only the first `n_fixed`, whose centers are given, may be empty."""
    weights = points.sample_weight
    total = float(weights.sum())
    if sizes.are_equal and not points.weights.size:
        return Bounds(np.full(k, total // k), np.full(k, float(math.ceil(total / k))))
    if sizes.are_equal:
        return Bounds(np.full(k, total / k), np.full(k, total / k))
    low, high = _in_whole_points(sizes, points)
    lows = np.full(k, low)
    lows[n_fixed:] = max(low, weights.min())
    return Bounds(lows, np.full(k, min(high, total)))


def level(pinned_loads: Floats, points: Points) -> Bounds:
    """Return the most equal sizes for clusters that each keep at least their (k,) pinned weight."""
    descending = np.sort(pinned_loads)[::-1]
    heavier_totals = np.cumsum(descending) - descending
    # Each of these is the level of the others, if so many of the heaviest clusters stand above it.
    levels = (points.sample_weight.sum() - heavier_totals) / np.arange(len(descending), 0, -1)
    loads = np.maximum(pinned_loads, levels.min())
    return Bounds(loads, loads)


def for_sample(bounds: Bounds, sample: Points, points: Points) -> Bounds:
    """Return whole bounds for a sample without weights, which stands for all the points."""
    scale = len(sample) / points.sample_weight.sum()
    fair_share = len(sample) / len(bounds.low)
    low = np.minimum(np.rint(bounds.low * scale), math.floor(fair_share))
    high = np.maximum(np.rint(bounds.high * scale), math.ceil(fair_share))
    return Bounds(np.maximum(low, bounds.low > 0), high)


def window(sizes: Sizes, points: Points, k: int, *, least: float) -> tuple[float, float]:
    """Return a low and a high weight, from `least` up, such that k clusters between them have these sizes."""
    if not sizes.are_equal:
        return max(sizes.low * (1 - ROUNDING / 2), least), sizes.high * (1 + ROUNDING / 2)
    weights = points.sample_weight
    heaviest = float(weights.max())
    low = max(float(weights.sum()) / k - heaviest / 2, least)
    return low, low + heaviest


def are_met(sizes: Sizes, loads: Floats, points: Points) -> bool:
    """Return whether clusters of the points with these (k,) weights have the sizes that were asked for."""
    if sizes.are_equal:
        return bool(loads.max() - loads.min() <= points.sample_weight.max() + ROUNDING * loads.max())
    return bool(loads.min() >= sizes.low * (1 - ROUNDING) and loads.max() <= sizes.high * (1 + ROUNDING))


def _in_whole_points(sizes: Sizes, points: Points) -> tuple[float, float]:
    """Return the two bounds, which are rounded inwards if every weight is a whole number."""
    if (points.weights != np.rint(points.weights)).any():
        return sizes.low, sizes.high
    return float(np.ceil(sizes.low)), float(np.floor(sizes.high))


def _product(count: int, size: float) -> str:
    return f"{count:,} x {shown(size)} = {shown(count * size)}"


def shown(number: float) -> str:
    """Return a weight as a message spells it."""
    return f"{number:,.12g}"
