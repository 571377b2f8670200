"""Breathing k-means (Fritzke), which gets Lloyd out of a local optimum.

A breath adds centers where the error is largest, lets them settle, and merges away as many of those that are least
missed. It is kept if the error fell. Its depth is how many centers it adds.
"""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.lloyd import LloydParams, LloydResult, lloyd
from quantize.cluster.random_state import RandomState
lazy from quantize.cluster.merging import least_merge_cost, merge_cheapest

CENTERS_PER_ADDED = 8  # the first breath adds an eighth of k
MIN_FIRST_DEPTH = 5  # or Fritzke's five, if that is more
LEAST_DEPTH = 2  # failures do not halve the depth below this
GROWN_PASSES = 3  # the enlarged set need only settle enough to show which centers are spare

# Breathing is hopeless when the cheapest merge costs this many times the error of the worst cluster.
HOPELESS_MERGE_COST = 4

MIN_GAIN_TOLS = 2  # a breath has failed unless it gains this many times `tol`
ROUNDING_GAIN = 1e-9  # and this share of the error on top, which may be only rounding

SPLIT_OFFSET = 0.1  # of a cluster's RMS radius: just enough to break the tie with the old center
OUTLIER_SHARE = 0.2  # a point with this share of its cluster's error gets the new center itself


class WorstPoints(NamedTuple):
    """Each cluster's point with the most weighted error."""

    rows: Floats  # (k, d)
    errors: Floats  # (k,)


def breathe(
    assigner: LocalAssigner,
    start: LloydResult,
    lloyd_params: LloydParams,
    random_state: RandomState,
    *,
    max_passes: int,
    patience: int,
) -> LloydResult:
    """Return a result that is no worse than `start`, which must be that of the assigner's last pass.

    A breath that fails halves the next one's depth. Breathing stops after `patience` failures at the least depth, or
    once it has made `max_passes` passes. The result's `passes` are those of all the breaths.
    """
    k = len(start.centers)
    n_locked = lloyd_params.n_locked
    trial_params = lloyd_params._replace(is_trial=True)
    grown_params = trial_params._replace(max_iter=min(lloyd_params.max_iter, GROWN_PASSES), momentum=0)
    most_error_left = 1 - MIN_GAIN_TOLS * lloyd_params.tol - ROUNDING_GAIN  # as a share, by a breath that succeeds

    best = start
    worst_points = None  # of `best`, once they are known
    depth = min(k - n_locked, max(MIN_FIRST_DEPTH, k // CENTERS_PER_ADDED))
    passes = 0
    while depth and patience and best.error > 0 and passes < max_passes:
        if worst_points is None:
            if _is_hopeless(best, n_locked):
                break
            worst_points = _worst_points(assigner, best.centers)

        added = _new_centers(best, worst_points, depth, n_locked, random_state)
        grown = lloyd(assigner, np.concatenate([best.centers, added]), grown_params)
        fewer = merge_cheapest(grown.centers, grown.tally.weights, len(grown.centers) - k, n_locked=n_locked)
        trial = lloyd(assigner, fewer, trial_params)
        passes += grown.passes + trial.passes

        if trial.error > best.error * most_error_left:
            if depth > LEAST_DEPTH:
                depth = max(depth // 2, LEAST_DEPTH)
            else:
                patience -= 1
        if trial.error < best.error:  # a gain that is too small to count as a success is kept all the same
            best = trial
            worst_points = None
    return best._replace(passes=passes)


def _is_hopeless(result: LloydResult, n_locked: int) -> bool:
    """Return whether every center is missed so much that no new one could make up for it."""
    merge_cost = least_merge_cost(result.centers, result.tally.weights, n_locked)
    return bool(merge_cost > HOPELESS_MERGE_COST * result.tally.errors.max())


def _worst_points(assigner: LocalAssigner, centers: Floats) -> WorstPoints:
    """Return each cluster's worst point, given the centers of the assigner's last pass."""
    points = assigner.points
    labels = assigner.labels()
    errors = assigner.errors(centers) * points.sample_weight
    largest_errors = np.zeros(len(centers))
    np.maximum.at(largest_errors, labels, errors)

    worst_rows = np.flatnonzero(errors == largest_errors[labels])
    row_by_cluster = np.zeros(len(centers), np.intp)
    row_by_cluster[labels[worst_rows]] = worst_rows
    return WorstPoints(points.rows[row_by_cluster].astype(np.float64), largest_errors)


def _new_centers(
    result: LloydResult, worst_points: WorstPoints, depth: int, n_locked: int, random_state: RandomState
) -> Floats:
    """Return up to `depth` new centers, one for each of the clusters with the most error.

    A new center lies just beside the old one. It lies on the cluster's worst point if that is an outlier, or if the
    old center is locked.
    """
    k, n_features = result.centers.shape
    # Noise in the ranking lets a second try differ from the first.
    noisy_errors = result.tally.errors * (1 + random_state.uniform(k))
    clusters = np.argsort(-noisy_errors, kind="stable")[:depth]
    clusters = clusters[result.tally.errors[clusters] > 0]
    errors = result.tally.errors[clusters]

    radii = np.sqrt(errors / result.tally.weights[clusters] / n_features)
    directions = random_state.uniform(len(clusters) * n_features).reshape(-1, n_features) - 0.5
    beside_center = result.centers[clusters] + directions * (SPLIT_OFFSET * radii[:, None])

    has_outlier = worst_points.errors[clusters] > OUTLIER_SHARE * errors
    takes_worst_point = has_outlier | (clusters < n_locked)
    return np.where(takes_worst_point[:, None], worst_points.rows[clusters], beside_center)
