"""Summarizing points in few dimensions by the occupied cells of a grid. Unlike a sample, that loses no outlier.

The cells are cubes. A quick fit to a small sample, the pilot, shows how large a cluster will be, and so how large a
cell may be.
"""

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

# The pilot only has to give the scale of the error.
PILOT_SAMPLES_PER_CLUSTER = 8
PILOT_TRIALS = 2
SEED_ERROR_FACTOR = 0.8  # unrefined seeds overstate the final RMS error by about a quarter
TINY_ERROR = 1e-6  # as a share of the pilot's range, it stands in for an error of 0
UNIT_CUBE_VARIANCE_DIVISOR = 12  # a uniform spread over a length of 1 has a variance of 1 / 12

# A grid with too many cells is coarsened. The first two numbers are multiples of the cells that were asked for.
TOO_MANY_CELLS = 3
COARSENING_GOAL = 2
MAX_SIDE_GROWTH = 1.5  # in one coarsening
MAX_COARSENINGS = 3

MIN_SHARD_POINTS = 1 << 16
MAX_SHARDS = 8
MAX_TABLE_BITS = 17  # a larger hash table falls out of cache; a full one only repeats some cells
SLOT_WORDS = 2  # a slot of that table has a key and a cell's number


def summarize(points: Points, k: int, n_cells: int, random_state: RandomState) -> Points:
    """Return about `n_cells` weighted points, one for each occupied cell of a grid that is sized for k clusters."""
    n_features = points.n_features
    n_cells = max(n_cells, MIN_CELLS)

    # Picture each cluster as a uniform cube with the expected RMS error, and cut it into n_cells / k cells.
    rms_error = SEED_ERROR_FACTOR * _pilot_rms_error(points, k, random_state)
    cluster_side = rms_error * math.sqrt(UNIT_CUBE_VARIANCE_DIVISOR / n_features)
    side = cluster_side * (k / n_cells) ** (1 / n_features)

    origin = points.rough_median()
    summary = _bin(points, origin, side).finite()
    for _ in range(MAX_COARSENINGS):
        if len(summary) <= TOO_MANY_CELLS * n_cells:
            break
        excess = len(summary) / (COARSENING_GOAL * n_cells)
        side *= min(MAX_SIDE_GROWTH, excess ** (1 / n_features))
        summary = _bin(summary, origin, side)
    return summary


def _pilot_rms_error(points: Points, k: int, random_state: RandomState) -> float:
    """Return the RMS error that k seeds leave on a small sample. It is above 0."""
    size = max(PILOT_SAMPLES_PER_CLUSTER * k, MIN_CELLS)
    pilot = sampling.sample(points, size, random_state).finite()
    seeds = seeding.kmeans_plusplus(pilot, k, PILOT_TRIALS, random_state)
    tally = assigners.choose(pilot, k, 1).assign(seeds)
    rms_error = math.sqrt(tally.errors.sum() / tally.weights.sum())
    if rms_error:
        return rms_error
    # The seeds fit the pilot exactly, so any side that is tiny beside the data will do.
    return TINY_ERROR * float(np.ptp(pilot.rows)) or TINY_ERROR


def _bin(points: Points, origin: Floats, side: float) -> Points:
    """Return one point for each occupied cell, at the mean of the points in it and with their total weight."""
    shard_size = max(MIN_SHARD_POINTS, len(points) // MAX_SHARDS + 1)
    spans = parallel.spans(len(points), shard_size)
    parts = parallel.run(lambda span: _bin_shard(points[span], origin, side), spans)
    if len(parts) == 1:
        return parts[0]
    return _bin_shard(Points.join(parts), origin, side)  # several shards may have points in the same cell


def _bin_shard(points: Points, origin: Floats, side: float) -> Points:
    n_features = points.n_features
    table_bits = min(len(points).bit_length() + 1, MAX_TABLE_BITS)
    table = np.zeros(SLOT_WORDS * 2**table_bits, np.uint64)
    sums = np.empty((len(points), 2 * n_features + 1))
    n_cells = cells.bin_points(points.rows, points.weights, origin, side=side, table=table, cells=sums)

    first_points = sums[:n_cells, :n_features]
    offsets = sums[:n_cells, n_features:-1]
    weights = sums[:n_cells, -1]
    return Points(first_points + offsets / weights[:, None], weights.copy())
