"""Weighted samples that stand for many points, and keep outliers and small far clusters."""

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState


def sample(points: Points, size: int, random_state: RandomState, rough: tuple[Labels, Floats] | None = None) -> Points:
    """About `size` points, reweighted so that they stand for all.

    Points are drawn by weight. Given their `rough` labels and squared errors, a third of the draws is shared equally
    among those clusters, and a third among rings of doubling distance (after Chen's coreset). So a small far
    cluster is kept, and so is a tail, however thin or long.
    """
    count = len(points)
    if count <= size:
        return points
    if rough is None and not points.weights.size:
        picks = ((np.arange(size) + random_state.uniform(size)) * (count / size)).astype(np.intp)
        return Points(points[np.minimum(picks, count - 1)].rows, np.full(size, count / size))

    weights = points.weights if points.weights.size else None
    total = weights.sum() if weights is not None else count
    if rough is None:
        odds = np.full(count, size / total)
    else:
        # A float64 exponent, less its last bit, numbers the rings in which distance doubles.
        labels, rings = rough[0].astype(np.intp), rough[1].view(np.int64) >> 53 & 1023
        ring_weights, cluster_weights = np.bincount(rings, weights), np.bincount(labels, weights)
        outer = (np.cumsum(ring_weights) >= total / 2) & (ring_weights > 0)
        odds = (size / 3 * (1 / total + outer / outer.sum() / np.maximum(ring_weights, 1e-200))).take(rings)
        odds += (size / 3 / len(cluster_weights) / np.maximum(cluster_weights, 1e-200)).take(labels)
    if weights is not None:
        odds *= weights
    np.minimum(odds, 1, out=odds)
    # One draw in each unit of the running total spreads the sample evenly, sorted input included.
    marks = np.cumsum(odds)
    certain = np.flatnonzero(odds == 1)
    draws = int(marks[-1]) + 1
    picks = np.searchsorted(marks, np.arange(draws) + random_state.uniform(draws), side="right")
    picks, repeats = np.unique(picks[picks < count], return_counts=True)
    drawn = odds[picks] < 1
    picks, repeats = picks[drawn], repeats[drawn]
    chosen = points[np.concatenate([certain, picks])]
    return Points(chosen.rows, chosen.sample_weight * np.concatenate([np.ones(len(certain)), repeats / odds[picks]]))
