"""Lloyd's algorithm: give each point its nearest center, move each center to its points' mean, and repeat.

This is the only such loop. It never sees the points, only the tallies that an assigner makes of them.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel, progress
from quantize.arrays import Floats
from quantize.cluster.tally import Assigner, Tally
from quantize.cluster.validation import NotFiniteError
from quantize.kernels.cluster import steps

Stop = Literal["nothing moved", "tol", "max-iter", "exact", "radius"]  # why a fit ended

# After n good steps in a row, the momentum is at least n / (n + 3), as in Nesterov's schedule. That speeds up plateaus.
NESTEROV_LAG = 3
REPAIR_PASSES = 64  # are allowed beyond `max_iter`, so that the result has no empty cluster
ROUNDING_GAIN = 1e-22  # a gain below this share of the error is only float64's rounding
ROUNDING_WEIGHT = 1e-12  # and so is this share of a cluster's weight, after points are taken out of it


class Pass(NamedTuple):
    """What an observer is told after each pass."""

    centers: Floats
    error: float
    is_trial: bool  # the pass tries out a swap of centers, which is undone unless it helps


class LloydParams(NamedTuple):
    """How one run of Lloyd moves the centers, and when it stops. A fit makes many runs."""

    tol: float  # stop when a pass lowers the error by less than this fraction
    max_iter: int  # the most steps; 0 only labels the points
    momentum: float = 0.0  # the least share of its last step that a center takes again; 0 is plain Lloyd
    n_locked: int = 0  # how many of the first centers never move
    spherical: bool = False  # the centers are kept at unit length
    observer: Callable[[Pass], None] | None = None
    is_trial: bool = False  # is handed on to the observer


class LloydResult(NamedTuple):
    """(k, d) centers, with the tally of exactly those centers."""

    centers: Floats
    tally: Tally
    passes: int
    stop: Stop

    @property
    def error(self) -> float:
        return float(self.tally.errors.sum())

    def plus_passes(self, earlier_passes: int) -> LloydResult:
        """Return the same result, with the passes that led up to its run counted too."""
        return self._replace(passes=earlier_passes + self.passes)


class Fit(NamedTuple):
    """A finished clustering."""

    result: LloydResult
    assigner: Assigner  # is over all the points, and its last pass was on the result's centers


def lloyd(assigner: Assigner, centers: Floats, params: LloydParams) -> LloydResult:
    """Move each of the (k, d) centers to the mean of its points, again and again, until `params` say to stop.

    An empty cluster is moved onto a point that is far from its center, and dropped if that does not fill it.

    With momentum, a center overshoots its mean in the direction that the mean last moved (Nesterov), and more
    so the longer that goes well. The last step is always a plain one.
    """
    # Once `stop` is set, one more pass is made, so that the tally belongs to the final centers.
    stop: Stop | None = None if params.max_iter else "max-iter"
    passes = 0
    good_steps = 0  # in a row
    last_means = centers
    last_error = math.inf  # about `last_means`
    last_was_rounding = False
    while True:
        tally = assigner.assign(centers)
        passes += 1
        error = _report_pass(centers, tally, params)

        if not tally.weights[params.n_locked :].all():
            empty = params.n_locked + np.flatnonzero(tally.weights[params.n_locked :] == 0)
            if error > 0 and passes <= params.max_iter + REPAIR_PASSES:
                centers = _relocate_empty(assigner, centers, tally, empty, params)
                last_error = math.inf
            else:
                centers = np.delete(centers, empty, axis=0)
            last_means = centers
            stop = "max-iter" if passes >= params.max_iter else None
            continue
        if stop:
            return LloydResult(centers, tally, passes, stop)

        means, gain, any_moved = _step(centers, tally, params)
        # Rounding alone can move a center for ever. One such step is taken, as it often lands on the exact mean.
        is_rounding = gain <= ROUNDING_GAIN * error
        if not any_moved or (is_rounding and last_was_rounding):
            return LloydResult(centers, tally, passes, "nothing moved")

        error -= gain  # which makes it the error about the means
        least_gain = params.tol * error
        has_settled = last_error - error < least_gain and gain < least_gain
        if params.tol and has_settled and not is_rounding:
            stop = "tol"
        elif passes >= params.max_iter:
            stop = "max-iter"

        centers = means
        if error > last_error:  # the momentum carried the centers too far
            good_steps = 0
        else:
            good_steps += 1
            if params.momentum and not stop and last_error < math.inf:
                centers = _overshoot(means, last_means, good_steps, params)
        last_means = means
        last_error = error
        last_was_rounding = is_rounding


def next_centers(centers: Floats, tally: Tally, params: LloydParams) -> Floats:
    """Return where a plain step takes the (k, d) centers. A center without points stays where it is."""
    return _step(centers, tally, params).means


def _report_pass(centers: Floats, tally: Tally, params: LloydParams) -> float:
    """Tell the progress display and the observer of a pass, and return its error, which must be finite."""
    progress.advance("passes")
    error = float(tally.errors.sum())
    if not math.isfinite(error):
        raise NotFiniteError
    if params.observer:
        params.observer(Pass(centers, error, params.is_trial))
    return error


class _Step(NamedTuple):
    """A plain step of the centers to their clusters' means."""

    means: Floats
    gain: float  # how much less error the means leave than the centers do
    any_moved: bool


def _step(centers: Floats, tally: Tally, params: LloydParams) -> _Step:
    centers = np.ascontiguousarray(centers, np.float64)
    means = np.empty(centers.shape)

    def move(span: slice) -> tuple[float, bool]:
        n_locked = params.n_locked - span.start
        return steps.to_means(centers[span], tally.table[span], means[span], n_locked, spherical=params.spherical)

    spans = parallel.spans(len(centers), width=centers.shape[1])
    gains, moved = zip(*parallel.run(move, spans), strict=True)
    return _Step(means, sum(gains), any(moved))


def _overshoot(means: Floats, last_means: Floats, good_steps: int, params: LloydParams) -> Floats:
    """Return the means, each carried on by a share of its last step that grows with the good steps in a row."""
    momentum = max(params.momentum, good_steps / (good_steps + NESTEROV_LAG))
    centers = np.empty_like(means)
    steps.overshoot(means, last_means, centers, momentum, params.n_locked, spherical=params.spherical)
    return centers


def _relocate_empty(
    assigner: Assigner, centers: Floats, tally: Tally, empty: NDArray[np.intp], params: LloydParams
) -> Floats:
    """Return the means, after each `empty` cluster has taken one of the points that are farthest from their centers."""
    farthest = assigner.farthest(centers, len(empty))
    offsets = farthest.weights[:, None] * (farthest.rows - centers[farthest.labels])

    remaining = Tally(tally.table.copy())
    np.subtract.at(remaining.offsets, farthest.labels, offsets)
    np.subtract.at(remaining.weights, farthest.labels, farthest.weights)
    remaining.weights[remaining.weights < ROUNDING_WEIGHT * tally.weights] = 0

    means = next_centers(centers, remaining, params)
    means[empty[: len(farthest.rows)]] = farthest.rows
    return means


def pad_with_copies(centers: Floats, k: int) -> Floats:
    """Return k centers: these, and then copies of the last one.

    A sample may have had fewer than k distinct points to offer as centers. A copy's cluster is empty, so Lloyd
    moves it to a point that needs a center.
    """
    if len(centers) >= k:
        return centers
    copies = centers[-1:].repeat(k - len(centers), axis=0)
    return np.concatenate([centers, copies])
