"""The search for the very best clustering that few points can afford: restarts, swaps and single-point moves."""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Rows
from quantize.cluster import seeding
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.kernels.cluster import moves

CHAINS = 4  # runs of swaps: one from the given centers, and the others from new seeds
SWAPS_PER_CLUSTER = 10  # in a chain
# A chain ends early after so many terms of distances, plus those of so many whole passes. All the chains then take
# about half the time of ten restarts of plain Lloyd.
BASE_WORK, WORK_PASSES = 6e6, 110


def polish(points: Points, centers: Floats, effort: int, random_state: RandomState) -> tuple[Floats, Floats]:
    """(k, d) centers that are likely to be better than these, and the SSE of each swap that was tried on the way.

    `effort` multiplies the search.
    """
    (k, n_features), tiled = centers.shape, seeding.tile(points, centers)
    n_tiles, padded, _ = tiled.tiles.shape

    def scaled(rows: Rows) -> Floats:
        return np.pad((rows - tiled.origin) * tiled.scale, ((0, 0), (0, padded - n_features)))

    def chain(start: tuple[int, RandomState]) -> tuple[float, Floats, Floats]:
        place, own = start
        found = scaled(
            seeding.kmeans_plusplus(points, k, seeding.usual_trials(k), own, tiled=tiled) if place else centers
        )
        draws = own.uniform(2 * SWAPS_PER_CLUSTER * k).reshape(-1, 2)
        draws[:, 0] **= 2  # the centers that are least missed go most often
        memory = np.zeros((2, moves.state_size(n_tiles, padded, k)), np.float32)
        trials = np.zeros(len(draws))
        error = moves.search(tiled, rows, found, draws, max_work, memory, trials) if len(found) == k else np.inf
        return error, found, trials[trials > 0]

    rows, max_work = scaled(points.rows[:]), BASE_WORK + WORK_PASSES * len(points) * k * padded
    starts = [(place, RandomState(random_state.next_seed())) for place in range(CHAINS * effort)]
    error, best, trials = min(parallel.run(chain, starts), key=lambda result: result[0])
    best = best[:, :n_features] / tiled.scale + tiled.origin if error < np.inf else centers
    return best, trials / tiled.scale / tiled.scale * points.sample_weight.max()
