"""Telling whether a uniform sample would miss what matters."""

import math

import numpy as np

from quantize.arrays import Floats, Rows
from quantize.cluster.assign.assigners import BruteForce, LocalAssigner
from quantize.cluster.points import NotFiniteError, Points

OUTLIER_ERROR = 25  # times the mean squared error: a point is in the tail beyond five RMS distances
# A tail matters once it holds this share of all the error, or this share of an average cluster's if that is less.
TAIL_SHARE, TAIL_SHARE_OF_CLUSTER = 0.02, 0.2


def needs_stratifying(points: Points) -> bool:
    """Whether the points have uneven weights, or a tail about their median."""
    uneven = points.weights.size > 0 and np.ptp(points.weights) > 0
    return bool(uneven or has_tail(BruteForce(points), points.rough_median()[None]))


def has_tail(assigner: LocalAssigner, centers: Floats) -> bool:
    """Whether points far from all these (k, d) centers hold enough error to deserve a center of their own."""
    total = float(assigner.assign(centers).errors.sum())
    if not math.isfinite(total):
        raise NotFiniteError
    return are_tailed(assigner.errors(centers), assigner.points.weights, total, len(centers))


def are_tailed(errors: Rows, weights: Floats, total: float, k: int) -> bool:
    """The same, from each point's squared distance to the nearest of k centers, and their weighted `total`."""
    far = np.flatnonzero(errors > OUTLIER_ERROR * total / (weights.sum() if weights.size else len(errors)))
    tail_error = (errors[far] * (weights[far] if weights.size else 1)).sum()
    return bool(tail_error > total * min(TAIL_SHARE, TAIL_SHARE_OF_CLUSTER / k))
