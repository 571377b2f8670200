"""Weighted samples that stand for many points, and that can keep outliers and small far clusters.

Each point gets a probability of being drawn. One that is drawn has its weight divided by that probability, so sums over
the sample estimate sums over all the points.
"""

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState

MIN_GROUP_WEIGHT = 1e-200  # stands in for the weight of an empty cluster or ring, where it is a divisor

# The exponent of a squared distance in float64, less its last bit, goes up by one each time the distance doubles.
RING_SHIFT = 53
RING_MASK = 1023


def sample(points: Points, size: int, random_state: RandomState, rough: tuple[Labels, Floats] | None = None) -> Points:
    """Return about `size` of the points, reweighted so that they stand for all.

    Points are drawn by weight. With `rough`, which is each point's label and squared error under some rough centers,
    the sample is stratified as well, so that it keeps a small far cluster, and a tail however thin or long.
    """
    n_samples = len(points)
    if n_samples <= size:
        return points
    if rough is None and not points.weights.size:
        return _sample_unweighted(points, size, random_state)

    weights = points.weights if points.weights.size else None
    total_weight = n_samples if weights is None else weights.sum()
    if rough is None:
        probabilities = np.full(n_samples, size / total_weight)
    else:
        labels, errors = rough
        probabilities = _stratified_rates(labels, errors, weights, total_weight, size)
    if weights is not None:
        probabilities *= weights
    np.minimum(probabilities, 1, out=probabilities)
    return _draw(points, probabilities, random_state)


def _sample_unweighted(points: Points, size: int, random_state: RandomState) -> Points:
    """Return one random point from each of `size` equal stretches of the points."""
    stretch = len(points) / size
    rows = random_state.stratified_rows(size, len(points))
    return Points(points[rows].rows, np.full(size, stretch))


def _stratified_rates(labels: Labels, errors: Floats, weights: Floats | None, total_weight: float, size: int) -> Floats:
    """Return, for each point, how many of the `size` draws go to a unit of its weight (after Chen's coreset).

    A third of the draws goes by weight alone. A third is shared equally among the rough clusters. The last third is
    shared equally among rings of doubling distance from the centers, from the median distance outwards.
    """
    third = size / 3

    rings = (errors.view(np.int64) >> RING_SHIFT) & RING_MASK
    ring_weights = np.bincount(rings, weights)
    is_outer = (np.cumsum(ring_weights) >= total_weight / 2) & (ring_weights > 0)
    ring_shares = is_outer / np.count_nonzero(is_outer)
    ring_rates = third * (1 / total_weight + ring_shares / np.maximum(ring_weights, MIN_GROUP_WEIGHT))

    clusters = labels.astype(np.intp)
    cluster_weights = np.bincount(clusters, weights)
    cluster_rates = third / len(cluster_weights) / np.maximum(cluster_weights, MIN_GROUP_WEIGHT)

    rates: Floats = ring_rates.take(rings)
    rates += cluster_rates.take(clusters)
    return rates


def _draw(points: Points, probabilities: Floats, random_state: RandomState) -> Points:
    """Return the points that are drawn with these (n,) probabilities, reweighted. The certain ones come first."""
    certain = np.flatnonzero(probabilities == 1)
    rows, times_drawn = _draw_rows(probabilities, random_state)
    is_uncertain = probabilities[rows] < 1
    rows = rows[is_uncertain]
    factors = times_drawn[is_uncertain] / probabilities[rows]

    chosen = points[np.concatenate([certain, rows])]
    factors = np.concatenate([np.ones(len(certain)), factors])
    return Points(chosen.rows, chosen.sample_weight * factors)


def _draw_rows(probabilities: Floats, random_state: RandomState) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows that are drawn, ascending, and how often each is.

    One draw in each unit of the probabilities' running total spreads the sample evenly, even over sorted input.
    """
    running_total = np.cumsum(probabilities)
    n_draws = int(running_total[-1]) + 1
    places = np.arange(n_draws) + random_state.uniform(n_draws)
    rows = np.searchsorted(running_total, places, side="right")
    rows, times_drawn = np.unique(rows[rows < len(probabilities)], return_counts=True)
    return rows, times_drawn
