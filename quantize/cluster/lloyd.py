"""The one Lloyd loop."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from quantize import parallel, progress
from quantize.arrays import Floats
from quantize.cluster.points import NotFiniteError
from quantize.cluster.tally import Assigner, FarthestPoints, Tally
from quantize.kernels.cluster import steps

Stop = Literal["nothing moved", "tol", "max-iter", "exact"]

# After n good steps in a row, the momentum is at least n / (n + 3), as in Nesterov's schedule. That speeds up plateaus.
NESTEROV_LAG = 3
REPAIR_PASSES = 64  # beyond max_iter, so that the result has no empty cluster
# What float64 rounding leaves behind, each as a fraction of the quantity that it is compared with.
ROUNDING_GAIN, ROUNDING_WEIGHT = 1e-22, 1e-12


class Pass(NamedTuple):
    centers: Floats
    error: float
    is_trial: bool  # of a swap, which is undone unless it helps


class LloydParams(NamedTuple):
    tol: float  # stop when a pass lowers the error by less than this fraction
    max_iter: int  # 0 only labels the points
    momentum: float = 0.0  # the least share of its last step that a center takes again; 0 is plain Lloyd
    locked: int = 0  # the first centers, which never move
    spherical: bool = False
    observer: Callable[[Pass], None] | None = None
    is_trial: bool = False  # what the observer is told


class LloydResult(NamedTuple):
    """Centers, with the tally of exactly those centers."""

    centers: Floats
    tally: Tally
    passes: int
    stop: Stop

    @property
    def error(self) -> float:
        return float(self.tally.errors.sum())


def lloyd(assigner: Assigner, centers: Floats, params: LloydParams) -> LloydResult:
    """Move each center to the mean of its points until `params` say stop. Clusters that stay empty are dropped.

    With momentum, a center overshoots its mean in the direction that the mean last moved (Nesterov), and more
    so the longer that goes well. The last step is always a plain one.
    """
    stop: Stop | None = None if params.max_iter else "max-iter"
    last_means, last_error, was_still, passes, streak = centers, math.inf, False, 0, 0
    while True:
        tally = assigner.assign(centers)
        passes += 1
        progress.advance("passes")
        error = float(tally.errors.sum())
        if not math.isfinite(error):
            raise NotFiniteError
        if params.observer:
            params.observer(Pass(centers, error, params.is_trial))

        if not tally.weights[params.locked :].all():
            empty = params.locked + np.flatnonzero(tally.weights[params.locked :] == 0)
            if error > 0 and passes <= params.max_iter + REPAIR_PASSES:
                centers = last_means = _relocate_empty(
                    centers, tally, empty, assigner.farthest(centers, len(empty)), params
                )
                last_error = math.inf
            else:
                centers = last_means = np.delete(centers, empty, axis=0)
            stop = "max-iter" if passes >= params.max_iter else None
            continue
        if stop:
            return LloydResult(centers, tally, passes, stop)

        means, gain, any_moved = _step(centers, tally, params)
        if not any_moved:
            return LloydResult(centers, tally, passes, "nothing moved")
        # Rounding alone can move a center for ever. One such step is taken, as it often lands on the exact mean.
        still = gain <= ROUNDING_GAIN * error
        error -= gain
        overshot = error > last_error
        if still and was_still:
            return LloydResult(centers, tally, passes, "nothing moved")
        if params.tol and not still and last_error - error < params.tol * error and gain < params.tol * error:
            stop = "tol"
        elif passes >= params.max_iter:
            stop = "max-iter"

        centers, streak = means, 0 if overshot else streak + 1
        if params.momentum and not stop and not overshot and last_error < math.inf:
            centers, momentum = np.empty_like(means), max(params.momentum, streak / (streak + NESTEROV_LAG))
            steps.overshoot(means, last_means, momentum, params.locked, params.spherical, centers)
        last_means, last_error, was_still = means, error, still


def next_centers(centers: Floats, tally: Tally, params: LloydParams) -> Floats:
    """Where a plain step takes the centers. One without points stays."""
    return _step(centers, tally, params)[0]


def _step(centers: Floats, tally: Tally, params: LloydParams) -> tuple[Floats, float, bool]:
    """The clusters' means, how much less error they leave than the centers do, and whether any has moved."""
    centers, means = np.ascontiguousarray(centers, np.float64), np.empty(centers.shape)

    def move(span: slice) -> tuple[float, bool]:
        n_locked = params.locked - span.start
        return steps.to_means(centers[span], tally.table[span], n_locked, params.spherical, means[span])

    gains, moved = zip(*parallel.run(move, parallel.spans(len(centers), width=centers.shape[1])), strict=True)
    return means, sum(gains), any(moved)


def _relocate_empty(
    centers: Floats, tally: Tally, empty: np.ndarray, farthest: FarthestPoints, params: LloydParams
) -> Floats:
    """The means, after each empty cluster has taken one of the points that are farthest from their centers."""
    rest = Tally(tally.table.copy())
    np.subtract.at(
        rest.offsets, farthest.labels, farthest.weights[:, None] * (farthest.rows - centers[farthest.labels])
    )
    np.subtract.at(rest.weights, farthest.labels, farthest.weights)
    rest.weights[rest.weights < ROUNDING_WEIGHT * tally.weights] = 0
    means = next_centers(centers, rest, params)
    means[empty[: len(farthest.rows)]] = farthest.rows
    return means
