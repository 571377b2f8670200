"""The search for the very best clustering that few points can afford.

It runs a few independent chains, and keeps the best. A chain is Hartigan's single-point moves with random swaps between
them; quantize.kernels.cluster.moves has the method.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Rows
from quantize.cluster import seeding
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
lazy from quantize.kernels.cluster import moves

CHAINS = 4  # one starts from the given centers, and the others from new seeds
SWAPS_PER_CLUSTER = 10  # in a chain

# A chain ends early after so many terms of distances, plus those of so many whole passes. All the chains then take
# about half the time of ten restarts of plain Lloyd.
BASE_WORK = 6e6
WORK_PASSES = 110


class Chain(NamedTuple):
    """How a chain ended, in the scaled coordinates of the tiles."""

    error: float  # infinite if it failed
    centers: Floats
    swap_errors: Floats  # the SSE of each swap that it tried


def polish(points: Points, centers: Floats, effort: int, random_state: RandomState) -> tuple[Floats, Floats]:
    """Return (k, d) centers that are likely to be better than these, and the SSE of each swap on the way to them.

    `effort` multiplies the number of chains.
    """
    k, n_features = centers.shape
    tiled = seeding.tile_points(points, centers)
    n_padded = tiled.tiles.shape[1]
    max_work = BASE_WORK + WORK_PASSES * len(points) * k * n_padded

    def scaled(rows: Rows) -> Floats:
        """Return rows in the coordinates of the tiles, and padded as they are."""
        return np.pad((rows - tiled.origin) * tiled.scale, ((0, 0), (0, n_padded - n_features)))

    scaled_points = moves.ScaledPoints(rows=scaled(points.rows[:]), tiles=tiled.tiles, weights=tiled.weights)
    chain_seeds = [random_state.next_seed() for _ in range(CHAINS * effort)]

    def run_chain(number: int) -> Chain:
        chain_random = RandomState(chain_seeds[number])
        if number == 0:
            start = centers
        else:
            start = seeding.kmeans_plusplus(points, k, seeding.usual_trials(k), chain_random, tiled=tiled)
        if len(start) < k:
            return Chain(error=math.inf, centers=start, swap_errors=np.empty(0))
        return _swap_and_move(scaled_points, scaled(start), max_work, chain_random)

    best = min(parallel.run(run_chain, range(len(chain_seeds))), key=lambda chain: chain.error)
    if best.error < math.inf:
        centers = best.centers[:, :n_features] / tiled.scale + tiled.origin
    # The tiles' weights were divided by the largest.
    return centers, best.swap_errors / tiled.scale / tiled.scale * points.sample_weight.max()


def _swap_and_move(points: moves.ScaledPoints, centers: Floats, max_work: float, random_state: RandomState) -> Chain:
    """Run one chain from these scaled centers, which it overwrites."""
    n_swaps = SWAPS_PER_CLUSTER * len(centers)
    pairs = random_state.uniform(2 * n_swaps)
    draws = moves.SwapDraws(
        removed=pairs[0::2] ** 2,  # squared, so that the centers that are least missed go most often
        placed=pairs[1::2].copy(),
    )
    swap_errors = np.zeros(n_swaps)
    error = moves.search(points, centers, draws, max_work, swap_errors)
    return Chain(error=error, centers=centers, swap_errors=swap_errors[swap_errors > 0])
