"""The one Lloyd loop."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from quantize.cluster.options import Floats
from quantize.cluster.points import unit_rows
from quantize.cluster.tally import Assigner, Strays, Tally

Stop = Literal["nothing moved", "tol", "max-iter", "exact"]

REPAIR_PASSES = 64  # beyond max_iter, so that the result has no empty cluster


class NotFiniteError(ArithmeticError):
    """A pass met NaN or an infinity. `kmeans` then finds the point, which spares every other run a pass."""


class Rules(NamedTuple):
    tol: float
    max_iter: int
    momentum: float = 0.0  # the share of its last step that a center takes again; 0 is plain Lloyd
    locked: int = 0  # the first centers, which never move
    spherical: bool = False
    observer: Callable[[Floats, float], None] | None = None


class State(NamedTuple):
    """Centers, with the tally of exactly those centers."""

    centers: Floats
    tally: Tally
    passes: int
    stop: Stop

    @property
    def error(self) -> float:
        return float(self.tally.errors.sum())


def lloyd(assigner: Assigner, centers: Floats, rules: Rules) -> State:
    """Move each center to the mean of its points until a rule says stop. Clusters that stay empty are dropped.

    With momentum, a center overshoots its mean in the direction that the mean last moved (Nesterov). The last
    step is always a plain one.
    """
    stop: Stop | None = None if rules.max_iter else "max-iter"
    last_means, last_error, was_still, passes = centers, math.inf, False, 0
    while True:
        tally = assigner.assign(centers)
        passes += 1
        error = float(tally.errors.sum())
        if not math.isfinite(error):
            raise NotFiniteError
        if rules.observer:
            rules.observer(centers, error)

        if not tally.weights[rules.locked :].all():
            empty = rules.locked + np.flatnonzero(tally.weights[rules.locked :] == 0)
            if error > 0 and passes <= rules.max_iter + REPAIR_PASSES:
                centers = last_means = _repaired(centers, tally, empty, assigner.strays(centers, len(empty)), rules)
                last_error = math.inf
            else:
                centers = last_means = np.delete(centers, empty, axis=0)
            stop = "max-iter" if passes >= rules.max_iter else None
            continue
        if stop:
            return State(centers, tally, passes, stop)

        means = _means(centers, tally, rules)
        steps = means - centers
        if not steps.any():
            return State(centers, tally, passes, "nothing moved")
        gain = float(np.vdot(steps, 2 * tally.offsets - tally.weights[:, None] * steps))
        # Rounding alone can move a center for ever. One such step is taken, as it often lands on the exact mean.
        still = gain <= 1e-22 * error
        error -= gain
        overshot = error > last_error
        if still and was_still:
            return State(centers, tally, passes, "nothing moved")
        if rules.tol and not still and last_error - error < rules.tol * error and gain < rules.tol * error:
            stop = "tol"
        elif passes >= rules.max_iter:
            stop = "max-iter"

        centers = means
        if rules.momentum and not stop and not overshot and last_error < math.inf:
            centers = means + rules.momentum * (means - last_means)
            centers = _constrained(centers, means, rules)
        last_means, last_error, was_still = means, error, still


def _means(centers: Floats, tally: Tally, rules: Rules) -> Floats:
    steps = tally.offsets / np.where(tally.weights > 0, tally.weights, np.inf)[:, None]
    means = centers + steps
    means[np.abs(means) < 1e-15 * np.abs(steps)] = 0  # all that is left of a cancellation
    return _constrained(means, centers, rules)


def _constrained(wanted: Floats, present: Floats, rules: Rules) -> Floats:
    if rules.spherical:
        units, directed = unit_rows(wanted)
        moves = directed & (np.abs(units - present).max(axis=1) > 1e-15)
        wanted = np.where(moves[:, None], units, present)
    wanted[: rules.locked] = present[: rules.locked]
    return wanted


def _repaired(centers: Floats, tally: Tally, empty: np.ndarray, strays: Strays, rules: Rules) -> Floats:
    """The means, after each empty cluster has taken one of the worst served points."""
    rest = Tally(tally.table.copy())
    np.subtract.at(rest.offsets, strays.labels, strays.weights[:, None] * (strays.rows - centers[strays.labels]))
    np.subtract.at(rest.weights, strays.labels, strays.weights)
    rest.weights[rest.weights < 1e-12 * tally.weights] = 0
    means = _means(centers, rest, rules)
    means[empty[: len(strays.rows)]] = strays.rows
    return means
