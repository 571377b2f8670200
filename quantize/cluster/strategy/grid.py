"""Summarizing points in few dimensions by the occupied cubes of a grid, which loses no outlier."""

import math

import numpy as np

from quantize import parallel
from quantize.arrays import Floats
from quantize.cluster import sampling, seeding
from quantize.cluster.assign import assigners
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.kernels.cluster import cells

MIN_CELLS = 512  # fewer save no time that can be measured
PILOT_SAMPLES_PER_CLUSTER, PILOT_TRIALS = 8, 2  # the pilot only has to give the scale of the error
SEED_ERROR_FACTOR = 0.8  # unrefined seeds overstate the final RMS error by about a quarter
# A grid with over three times the cells asked for is coarsened towards twice, by at most half a side at a time.
TOO_MANY_CELLS, ENOUGH_CELLS, MAX_SIDE_GROWTH, MAX_COARSENINGS = 3, 2, 1.5, 3
SHARD_POINTS, MAX_SHARDS = 1 << 16, 8
MAX_TABLE_BITS = 17  # a larger hash table falls out of cache; a full one only repeats some cubes


def summarize(points: Points, k: int, n_cells: int, random_state: RandomState) -> Points:
    """About `n_cells` weighted points: one for each occupied cube of a grid that is sized for k clusters."""
    n_features, n_cells = points.n_features, max(n_cells, MIN_CELLS)
    pilot = sampling.sample(points, max(PILOT_SAMPLES_PER_CLUSTER * k, MIN_CELLS), random_state).finite()
    tally = assigners.choose(pilot, k, 1).assign(seeding.kmeans_plusplus(pilot, k, PILOT_TRIALS, random_state))
    # Where the seeds fit the pilot exactly, any side that is tiny beside the data will do.
    rms = math.sqrt(tally.errors.sum() / tally.weights.sum()) or 1e-6 * float(np.ptp(pilot.rows)) or 1e-6
    # A uniform cube with this RMS radius has a side of rms * sqrt(12 / d). Each is cut into n_cells / k parts.
    side = SEED_ERROR_FACTOR * rms * math.sqrt(12 / n_features) * (k / n_cells) ** (1 / n_features)
    origin = points.rough_median()
    summary = _bin(points, origin, side).finite()
    for _ in range(MAX_COARSENINGS):
        if len(summary) > TOO_MANY_CELLS * n_cells:
            side *= min(MAX_SIDE_GROWTH, (len(summary) / (ENOUGH_CELLS * n_cells)) ** (1 / n_features))
            summary = _bin(summary, origin, side)
    return summary


def _bin(points: Points, origin: Floats, side: float) -> Points:
    """One point for each occupied cube, at the mean of the points in it and with their total weight."""
    n_features = points.n_features

    def bin_shard(shard: Points) -> Points:
        table = np.zeros(2 << min(len(shard).bit_length() + 1, MAX_TABLE_BITS), np.uint64)
        found = np.empty((len(shard), 2 * n_features + 1))
        found = found[: cells.bin_points(shard.rows, shard.weights, origin, side, table, found)]
        firsts, offsets, weights = found[:, :n_features], found[:, n_features:-1], found[:, -1]
        return Points(firsts + offsets / weights[:, None], weights.copy())

    spans = parallel.spans(len(points), max(SHARD_POINTS, len(points) // MAX_SHARDS + 1))
    parts = parallel.run(lambda span: bin_shard(points[span]), spans)
    return bin_shard(Points.join(parts)) if len(parts) > 1 else parts[0]
