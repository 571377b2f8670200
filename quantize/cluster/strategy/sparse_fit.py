"""Finding centers for sparse points by Hartigan's moves, each of which touches only a row's own columns.

Lloyd would rewrite every column of every center in each pass. It also stalls on documents, since a document's rare
words tie it to the mean that it is part of.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import progress
from quantize.arrays import Floats, Labels
from quantize.cluster import seeding
from quantize.cluster.assign.assigners import ONE_BLAS_THREAD
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.merging import merge_cheapest
from quantize.cluster.params import Effort
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.sparse import SparsePoints, SparseRows
from quantize.kernels.cluster import sparse as kernel

SEEDING_SAMPLES, MIN_SEEDING_SAMPLE = 12, 1024  # for each seed, and in all
LONG_ROW = 4  # times the median squared length: such a row may be an outlier that a sample would miss
SPARE_TOL = 2e-2  # of the passes with spare clusters, which need only show which ones are worth keeping
MAX_SPARE = 300  # and none from twice this k up, since joining grows as the cube of the clusters
JOINED_SHARE = 0.04  # at a time; more would force costly pairs


class Plan(NamedTuple):
    spare_clusters: float  # as a share of k, that are fitted at first, and then joined to others
    tol: float  # the passes end when one gains less than this share of the error, or of the error that is saved
    max_passes: int


_PLANS: dict[Effort, Plan] = {"fast": Plan(0, 2e-2, 4), "default": Plan(1, 2e-3, 30), "best": Plan(3, 1e-5, 300)}


class Sums(NamedTuple):
    """What `kernels.sparse.move` knows of each cluster. Weights are at most 1."""

    sums: Floats  # (n_features, k): of its weighted rows
    squares: Floats  # (k,): their squared lengths
    totals: Floats  # (k,) weights
    counts: Labels
    scratch: Floats

    @staticmethod
    def of(rows: SparseRows, weights: Floats, labels: Labels) -> Sums:
        """Rows with the label -1 are left out."""
        k, known, lengths = int(labels.max()) + 1, labels >= 0, np.diff(rows.starts)
        sums, values = np.zeros((rows.n_features, k)), rows.values * np.repeat(weights * known, lengths)
        np.add.at(sums.reshape(-1), rows.columns * np.int64(k) + np.repeat(labels.clip(0), lengths), values)
        squares = np.einsum("ij,ij->j", sums, sums)
        totals, counts = np.bincount(labels[known], weights[known]), np.bincount(labels[known]).astype(np.int32)
        return Sums(sums, squares, totals.astype(np.float64), counts, np.empty_like(sums[:1]))


def find_centers(
    points: SparsePoints, k: int, effort: Effort, spherical: bool, random_state: RandomState
) -> tuple[Floats, int]:
    """The means of up to k clusters, and the passes that they took."""
    rows, origin = (points.rows, 0) if spherical else (points.centered, points.origin)
    plan, weights = _PLANS[effort], points.weights / points.weights.max()
    order, n_seeds = np.argsort(random_state.uniform(points.n_samples)).astype(np.int32), k
    if k < 2 * MAX_SPARE:
        n_seeds += min(int(plan.spare_clusters * k), MAX_SPARE)
    seeds = _seed_rows(points, order[: max(SEEDING_SAMPLES * n_seeds, MIN_SEEDING_SAMPLE)], n_seeds, random_state)
    labels, passes = np.full(points.n_samples, -1, np.int32), 0
    labels[seeds] = np.arange(len(seeds))

    def settle(tol: float) -> Sums:
        nonlocal passes
        state, whole = Sums.of(rows, weights, labels), float(weights @ rows.squares) * (1 + spherical)
        for turn in range(plan.max_passes):
            gain, squares = kernel.move(rows, order, weights, state, spherical, labels), state.squares.clip(0)
            passes += 1
            progress.advance("passes")
            saved = 2 * np.sqrt(squares).sum() if spherical else (squares / state.totals).sum()
            if turn and gain <= tol * min(saved, whole - saved):
                break
        return state

    if len(seeds) > k:
        labels[:] = _joined(settle(SPARE_TOL), k)[labels]
    settle(plan.tol)
    shares = weights / np.bincount(labels, weights)[labels]
    return rows.summed(labels, shares, np.full((labels.max() + 1, points.n_features), origin, np.float64)), passes


def _joined(state: Sums, k: int) -> Labels:
    """Which of up to k clusters each one becomes, by Ward's cost. The means span few axes, and are joined in those."""
    with ONE_BLAS_THREAD:
        sizes, axes = np.linalg.eigh(state.sums.T @ state.sums / np.outer(state.totals, state.totals))
    means = np.ascontiguousarray(axes * np.sqrt(sizes.clip(0)))
    fewer = merge_cheapest(means, state.totals, len(means) - k, 0, at_once=math.ceil(JOINED_SHARE * len(means)))
    return np.unique(nearest(means, fewer)[0], return_inverse=True)[1].astype(np.int32)


def _seed_rows(points: SparsePoints, sample: Labels, k: int, random_state: RandomState) -> Labels:
    """Up to k rows that k-means++ picks, by their sketch, from a sample and from the longest and heaviest rows."""
    squares = points.centered.squares * points.weights
    longest = np.argsort(-squares, kind="stable")[: len(sample)]
    rows = np.union1d(sample, longest[squares[longest] > LONG_ROW * np.median(squares)]).astype(np.int32)
    sketch = points.centered.take(rows).sketch(random_state)
    seeds = seeding.kmeans_plusplus(Points(sketch, points.weights[rows]), k, seeding.usual_trials(k), random_state)
    return np.asarray(rows[np.unique(nearest(seeds, sketch)[0])])
