"""Telling whether points have a tail: a few far ones that hold much error, and that a uniform sample would miss."""

import math

import numpy as np

from quantize.arrays import Floats, Rows
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.points import Points
from quantize.cluster.validation import NotFiniteError

OUTLIER_ERROR = 25  # times the mean squared error: a point is in the tail beyond five RMS distances
TAIL_SHARE = 0.02  # a tail matters once it holds this share of all the error
TAIL_SHARE_OF_CLUSTER = 0.2  # or this share of an average cluster's, if that is less


def needs_stratifying(points: Points) -> bool:
    """Return whether the points have uneven weights, or a tail about their median."""
    if points.weights.size and np.ptp(points.weights) > 0:
        return True
    return has_tail(BruteForce(points), points.rough_median()[None])


def has_tail(assigner: LocalAssigner, centers: Floats) -> bool:
    """Return whether points far from all these (k, d) centers hold enough error to deserve a center of their own.

    It makes a pass on the centers, which the assigner keeps.
    """
    total_error = float(assigner.assign(centers).errors.sum())
    if not math.isfinite(total_error):
        raise NotFiniteError
    return errors_show_tail(assigner.errors(centers), assigner.points.weights, total_error, len(centers))


def errors_show_tail(errors: Rows, weights: Floats, total_error: float, k: int) -> bool:
    """Return whether the points have a tail that matters to a fit of k clusters.

    `errors` are their (n,) squared distances to their centers, and `total_error` is the weighted sum of those.
    `weights` is empty if all are 1.
    """
    total_weight = weights.sum() if weights.size else len(errors)
    far = np.flatnonzero(errors > OUTLIER_ERROR * total_error / total_weight)
    tail_errors = errors[far]
    if weights.size:
        tail_errors = tail_errors * weights[far]
    least_share = min(TAIL_SHARE, TAIL_SHARE_OF_CLUSTER / k)
    return bool(tail_errors.sum() > total_error * least_share)
