"""Finding good centers for a palette of very few colors.

There the engine's usual search ends in a local optimum in up to a third of its runs. The error is then only a few
percent too high, but a whole hue may be missing, as when yellow and white share a beige. Random swaps get out of that,
and on a summary of a few points for each center they take no longer.
"""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster import seeding
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy import grid
from quantize.cluster.strategy.polishing import polish

POINTS_PER_CENTER = 12  # in the summary; more find no better centers
SEEDING_TRIALS = 2  # the summary only has to cover the colors


def starting_centers(points: Points, k: int, seed: int) -> Floats:
    """Return up to k centers for the weighted points, from which Lloyd is likely to reach the best clustering."""
    random_state = RandomState(seed)
    cells = points
    if len(points) > grid.MIN_CELLS:
        cells = grid.summarize(points, k, grid.MIN_CELLS, random_state)
    seeds = seeding.kmeans_plusplus(cells, min(POINTS_PER_CENTER * k, len(cells)), SEEDING_TRIALS, random_state)
    if len(seeds) <= k:
        return seeds
    centers, _ = polish(_gathered(cells, seeds), seeds[:k], effort=1, random_state=random_state)
    return centers


def _gathered(points: Points, seeds: Floats) -> Points:
    """Return one point for each seed: the mean of the points that are nearest to it, with their total weight."""
    labels, _ = nearest(points.rows, seeds)
    weights = np.bincount(labels, points.weights)
    sums = np.column_stack([np.bincount(labels, points.weights * axis) for axis in points.rows.T])
    is_used = weights > 0
    return Points(sums[is_used] / weights[is_used, None], np.asarray(weights[is_used], np.float64))
