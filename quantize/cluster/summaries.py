"""Small weighted stand-ins for many points, which keep outliers and small far clusters."""

from __future__ import annotations

import numpy as np

from quantize import parallel
from quantize.cluster.chance import Chance
from quantize.cluster.options import Floats, Labels
from quantize.cluster.points import Points
from quantize.kernels import cells


def sample(points: Points, size: int, chance: Chance, rough: tuple[Labels, Floats] | None = None) -> Points:
    """About `size` points, reweighted so that they stand for all.

    Points are drawn by weight. Given their `rough` clusters and errors, a third of the draws is shared equally
    among those clusters, and a third among rings of doubling distance (after Chen's coreset). So a small far
    cluster is kept, and so is a tail, however thin or long.
    """
    count = len(points)
    if count <= size:
        return points
    if rough is None and not points.weights.size:
        picks = ((np.arange(size) + chance.uniform(size)) * (count / size)).astype(np.intp)
        return Points(points[np.minimum(picks, count - 1)].rows, np.full(size, count / size))

    weights = points.weights if points.weights.size else None
    total = weights.sum() if weights is not None else count
    if rough is None:
        odds = np.full(count, size / total)
    else:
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
    picks = np.searchsorted(marks, np.arange(draws) + chance.uniform(draws), side="right")
    picks, repeats = np.unique(picks[picks < count], return_counts=True)
    drawn = odds[picks] < 1
    picks, repeats = picks[drawn], repeats[drawn]
    chosen = points[np.concatenate([certain, picks])]
    return Points(chosen.rows, chosen.masses * np.concatenate([np.ones(len(certain)), repeats / odds[picks]]))


def coarsen(points: Points, origin: Floats, side: float) -> Points:
    """One point for each occupied cube of a grid, at the mean of the points in it."""
    width = points.width

    def gather(part: Points) -> Points:
        table = np.zeros(2 << min(len(part).bit_length() + 1, 17), np.uint64)
        found = np.empty((len(part), 2 * width + 1))
        found = found[: cells.bin_points(part.rows, part.weights, origin, side, table, found)]
        return Points(found[:, :width] + found[:, width:-1] / found[:, -1:], found[:, -1].copy())

    parts = parallel.run(
        lambda span: gather(points[span]), parallel.spans(len(points), max(1 << 16, len(points) // 8 + 1))
    )
    return gather(Points.join(parts)) if len(parts) > 1 else parts[0]
