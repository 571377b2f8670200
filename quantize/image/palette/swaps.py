"""Finding good centers for a palette of very few colors.

There the engine's usual search ends in a local optimum in up to a third of its runs. The error is then only a few
percent too high, but a whole hue may be missing, as when yellow and white share a beige. Random swaps get out of that,
and on a summary of a few points for each center they take no longer.
"""

from quantize.arrays import Floats
from quantize.cluster import seeding
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy import grid
from quantize.cluster.strategy.polishing import polish
from quantize.image.palette.points import cluster_means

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
    labels, _ = nearest(cells.rows, seeds)
    centers, _ = polish(cluster_means(cells, labels), seeds[:k], effort=1, random_state=random_state)
    return centers
