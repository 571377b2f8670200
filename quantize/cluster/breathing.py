"""Breathing k-means (Fritzke): add centers where the error is largest, then drop those that are least missed."""

from __future__ import annotations

import numpy as np

from quantize.cluster.assigners import LocalAssigner
from quantize.cluster.chance import Chance
from quantize.cluster.lloyd import Rules, State, lloyd
from quantize.cluster.merging import least_merge_cost, merge_cheapest
from quantize.cluster.options import Floats


def breathe(
    assigner: LocalAssigner, best: State, rules: Rules, chance: Chance, budget: int, patience: int
) -> tuple[State, int]:
    """Improve `best`, the assigner's last state, in about `budget` passes. Returns the passes taken too.

    A breath that fails halves the next one's depth. After `patience` failures at the least depth, it is done.
    """
    k, passes = len(best.centers), 0
    depth = min(k - rules.locked, max(5, k // 8))
    brief = rules._replace(max_iter=min(rules.max_iter, 3), momentum=0)
    improved = True
    while depth and patience and best.error > 0 and passes < budget:
        if improved:
            if least_merge_cost(best.centers, best.tally.weights, rules.locked) > 4 * best.tally.errors.max():
                break  # the clusters are so far apart that none could repay the loss of a center
            farthest, reach = _farthest(assigner, best.centers)
        grown = lloyd(assigner, _breathe_in(best, farthest, reach, depth, rules, chance), brief)
        fewer = merge_cheapest(grown.centers, grown.tally.weights, len(grown.centers) - k, rules.locked)
        trial = lloyd(assigner, fewer, rules)
        passes += grown.passes + trial.passes
        if trial.error > best.error * (1 - 2 * rules.tol - 1e-9):
            patience -= depth <= 2
            depth = max(depth // 2, min(depth, 2))
        if improved := trial.error < best.error:
            best = trial
    return best, passes


def _farthest(assigner: LocalAssigner, centers: Floats) -> tuple[Floats, Floats]:
    """Each cluster's point with the most weighted error, and that error."""
    points, labels = assigner.points, assigner.labels()
    errors = assigner.errors(centers) * points.masses
    reach, rows = np.zeros(len(centers)), np.zeros(len(centers), np.intp)
    np.maximum.at(reach, labels, errors)
    worst = np.flatnonzero(errors == reach[labels])
    rows[labels[worst]] = worst
    return points.rows[rows].astype(np.float64), reach


def _breathe_in(state: State, farthest: Floats, reach: Floats, depth: int, rules: Rules, chance: Chance) -> Floats:
    """Split `depth` of the worst clusters. Where one point holds much of the error, it gets the new center."""
    errors, width = state.tally.errors, state.centers.shape[1]
    # Chance in the ranking lets a second try differ from the first.
    worst = np.argsort(-errors * (1 + chance.uniform(len(errors))), kind="stable")[:depth]
    worst = worst[errors[worst] > 0]
    radius = np.sqrt(errors[worst] / state.tally.weights[worst] / width)
    nudge = (chance.uniform(len(worst) * width).reshape(-1, width) - 0.5) * (0.1 * radius[:, None])
    outlier = (reach[worst] > 0.2 * errors[worst]) | (worst < rules.locked)
    added = np.where(outlier[:, None], farthest[worst], state.centers[worst] + nudge)
    return np.concatenate([state.centers, added])
