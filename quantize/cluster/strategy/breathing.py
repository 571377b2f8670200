"""Breathing k-means (Fritzke): add centers where the error is largest, then remove those that are least missed."""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.assign.assigners import LocalAssigner
from quantize.cluster.lloyd import LloydParams, LloydResult, lloyd
from quantize.cluster.merging import least_merge_cost, merge_cheapest
from quantize.cluster.random_state import RandomState

# A breath's depth is how many centers it adds. The first adds an eighth of k, or Fritzke's five if that is more.
FIRST_DEPTH, CENTERS_PER_ADDED, LEAST_DEPTH = 5, 8, 2
GROWN_PASSES = 3  # the enlarged set need only settle enough to show which centers are spare
# Breathing is hopeless when the cheapest merge costs this many times the error of the worst cluster.
HOPELESS_MERGE_COST = 4
MIN_GAIN_TOLS, MIN_GAIN = 2, 1e-9  # a breath succeeds if it gains this many times `tol`, and more than rounding
SPLIT_OFFSET = 0.1  # of a cluster's RMS radius: just enough to break the tie with the old center
OUTLIER_SHARE = 0.2  # a point with this share of its cluster's error gets the new center itself


def breathe(
    assigner: LocalAssigner,
    best: LloydResult,
    params: LloydParams,
    random_state: RandomState,
    budget: int,
    patience: int,
) -> tuple[LloydResult, int]:
    """Improve `best`, the assigner's last result, in about `budget` passes. Returns the best result and the passes.

    A breath that fails halves the next one's depth. It stops after `patience` failures at the least depth.
    """
    k, passes, params = len(best.centers), 0, params._replace(is_trial=True)
    depth = min(k - params.locked, max(FIRST_DEPTH, k // CENTERS_PER_ADDED))
    brief = params._replace(max_iter=min(params.max_iter, GROWN_PASSES), momentum=0)
    improved = True
    while depth and patience and best.error > 0 and passes < budget:
        if improved:
            merge_cost = least_merge_cost(best.centers, best.tally.weights, params.locked)
            if merge_cost > HOPELESS_MERGE_COST * best.tally.errors.max():
                break
            worst_points, worst_errors = _worst_points(assigner, best.centers)
        added = _split_worst_clusters(best, worst_points, worst_errors, depth, params.locked, random_state)
        grown = lloyd(assigner, np.concatenate([best.centers, added]), brief)
        fewer = merge_cheapest(grown.centers, grown.tally.weights, len(grown.centers) - k, params.locked)
        trial = lloyd(assigner, fewer, params)
        passes += grown.passes + trial.passes
        if trial.error > best.error * (1 - MIN_GAIN_TOLS * params.tol - MIN_GAIN):
            patience -= depth <= LEAST_DEPTH
            depth = max(depth // 2, min(depth, LEAST_DEPTH))
        if improved := trial.error < best.error:
            best = trial
    return best, passes


def _worst_points(assigner: LocalAssigner, centers: Floats) -> tuple[Floats, Floats]:
    """Each cluster's point with the most weighted error, (k, d), and that error, (k,)."""
    points, labels = assigner.points, assigner.labels()
    errors = assigner.errors(centers) * points.sample_weight
    largest, rows = np.zeros(len(centers)), np.zeros(len(centers), np.intp)
    np.maximum.at(largest, labels, errors)
    worst = np.flatnonzero(errors == largest[labels])
    rows[labels[worst]] = worst
    return points.rows[rows].astype(np.float64), largest


def _split_worst_clusters(
    result: LloydResult, worst_points: Floats, worst_errors: Floats, depth: int, locked: int, random_state: RandomState
) -> Floats:
    """Up to `depth` new centers, each beside the center of a cluster with much error, or on its outlier."""
    errors, n_features = result.tally.errors, result.centers.shape[1]
    # Noise in the ranking lets a second try differ from the first.
    worst = np.argsort(-errors * (1 + random_state.uniform(len(errors))), kind="stable")[:depth]
    worst = worst[errors[worst] > 0]
    radius = np.sqrt(errors[worst] / result.tally.weights[worst] / n_features)
    directions = random_state.uniform(len(worst) * n_features).reshape(-1, n_features) - 0.5
    outlier = (worst_errors[worst] > OUTLIER_SHARE * errors[worst]) | (worst < locked)
    beside = result.centers[worst] + directions * (SPLIT_OFFSET * radius[:, None])
    return np.where(outlier[:, None], worst_points[worst], beside)
