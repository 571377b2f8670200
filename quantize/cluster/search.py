"""k-means proper: seed and breathe on a summary, then finish on all the points."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from quantize.cluster import assigners, seeding, summaries
from quantize.cluster.breathing import breathe
from quantize.cluster.chance import Chance
from quantize.cluster.lloyd import NotFiniteError, Rules, State, lloyd
from quantize.cluster.options import Effort, Floats, Options
from quantize.cluster.points import LARGEST, Points
from quantize.cluster.source import InMemory, Source
from quantize.cluster.tally import Assigner

GRID_WIDTH = 4  # up to here a grid summarizes better than a sample
SMALL_JOB = 3e6  # in `_work`: about a millisecond a pass, so it can afford to run until nothing moves
MOMENTUM = 0.8


@dataclass(frozen=True)
class Plan:
    """How hard an effort tries."""

    cells: int  # summary points for each cluster, on a grid
    draws: int  # the same, in a sample
    breaths: int  # passes that breathing may take
    patience: int
    search_tol: float
    tol: float
    max_iter: int


PLANS: dict[Effort, Plan] = {
    "fast": Plan(cells=24, draws=320, breaths=0, patience=0, search_tol=1e-3, tol=3e-3, max_iter=300),
    "default": Plan(cells=32, draws=96, breaths=80, patience=2, search_tol=1e-3, tol=2e-4, max_iter=300),
    "best": Plan(cells=256, draws=1024, breaths=1500, patience=12, search_tol=5e-5, tol=1e-6, max_iter=1000),
}


def finishing_rules(source: Source, k: int, options: Options) -> Rules:
    plan = PLANS[options.effort]
    # In many dimensions most of the error is beyond any center's reach, so a real gain is a smaller share of it.
    tol = (
        0.0
        if _work(source, k) < SMALL_JOB and options.effort != "fast"
        else plan.tol * min(1, (3 / source.width) ** 1.2)
    )
    return Rules(
        tol=tol if options.tol is None else options.tol,
        max_iter=options.max_iter or plan.max_iter,
        momentum=MOMENTUM if options.init is None else 0,
        locked=0 if options.lock is None else len(options.lock),
        spherical=options.metric == "cosine",
        observer=options.observer,
    )


def search(source: Source, k: int, options: Options, chance: Chance) -> tuple[State, Assigner]:
    """One seeded run. Returns its state, and the assigner over all the points that holds it."""
    plan, rules = PLANS[options.effort], finishing_rules(source, k, options)
    if rules.tol == 0 and options.effort == "default" and _work(source, k) < SMALL_JOB:
        plan = replace(plan, breaths=400, patience=6, search_tol=2e-4)
    search_tol = plan.search_tol * min(1, 3 / source.width)
    search_rules = replace(rules, tol=max(search_tol, options.tol or 0))
    size = max(plan.draws * k, 4096)
    summary, sampled = _summarize(source, k, size, plan, options, chance)
    local = assigners.choose(summary, k, 10 + plan.breaths)
    centers = _seeds(local, k, options, chance)

    passes = 0
    for last_round in (False, True):
        state = lloyd(local, centers, search_rules)
        state = breathe(local, state, search_rules, chance, plan.breaths, plan.patience)
        passes += state.passes
        # Copies of a center are empty, so the loop gives them points that the summary lacked.
        centers = np.concatenate([state.centers, state.centers[-1:].repeat(k - len(state.centers), axis=0)])
        if summary is source.whole:
            assigner: Assigner = local
            break
        quick = options.effort == "fast" and options.tol is None and options.max_iter is None
        assigner = source.assigner(k, 1 if quick else 6)
        if not sampled or last_round:
            rules = replace(rules, max_iter=0) if quick else rules
            break
        check = lloyd(assigner, centers, replace(rules, max_iter=0))
        if check.error <= state.error * (1.04 + 4 * k / len(summary)):
            if quick:
                return replace(check, passes=passes + check.passes, stop=state.stop), assigner
            centers = check.centers
            break
        # The sample missed something that matters. Draw again where these centers do badly.
        summary = source.sample(size, chance, check.centers)
        local = assigners.choose(summary, k, 10 + plan.breaths)
        centers = _seeds(local, k, options, chance)
    final = lloyd(assigner, centers, rules)
    return replace(final, passes=passes + final.passes, stop=final.stop if rules.max_iter else state.stop), assigner


def _work(source: Source, k: int) -> float:
    return source.count * (k + 24) * (source.width + 8) / 3


def _summarize(source: Source, k: int, size: int, plan: Plan, options: Options, chance: Chance) -> tuple[Points, bool]:
    """The points to search on, and whether they are a sample, which may have missed something."""
    whole = source.whole
    gridded = whole is not None and source.width <= GRID_WIDTH
    cells = max(plan.cells * k, 1024)
    if whole is not None and (source.count <= 2 * (cells if gridded else size) or _work(source, k) < SMALL_JOB):
        return _finite(whole), False
    if options.effort == "fast" and whole is not None and (not gridded or source.count > 8 * size):
        return _finite(source.sample(size, chance)), True
    pilot = _finite(source.sample(max(8 * k, 1024) if gridded else 1024, chance))
    rough = seeding.seed(pilot, k if gridded else min(k, 16), 2, chance)
    if whole is None or not gridded:
        return _finite(source.sample(size, chance, rough)), True

    tally = assigners.choose(pilot, k, 1).assign(rough)
    spread = math.sqrt(tally.errors.sum() / tally.weights.sum()) or 1e-6 * float(np.ptp(pilot.rows)) or 1e-6
    # A uniform cube of this RMS radius would be cut into cells / k parts.
    side = spread * math.sqrt(12 / source.width) * (k / cells) ** (1 / source.width) * 0.8
    summary = _finite(summaries.coarsen(whole, whole.typical(), side))
    for _ in range(3):
        if len(summary) > 3 * cells:
            side *= min(1.5, (len(summary) / (2 * cells)) ** (1 / source.width))
            summary = summaries.coarsen(summary, whole.typical(), side)
    return summary, False


def _finite(points: Points) -> Points:
    if not -LARGEST <= float(points.rows.min()) <= float(points.rows.max()) <= LARGEST:
        raise NotFiniteError
    return points


def _seeds(assigner: assigners.LocalAssigner, k: int, options: Options, chance: Chance) -> Floats:
    points = assigner.points
    trials = 3 if options.effort == "fast" else seeding.usual_trials(k)
    if isinstance(assigner, assigners.KdTree):
        points = points[assigner.order]
    elif points.width > GRID_WIDTH:  # no tile can be skipped, so each center costs a pass
        size = max(2048, (32 if options.effort == "best" else 8) * k)
        points = InMemory(points).sample(size, chance, points.typical()[None])
    return seeding.seed(points, k, trials, chance, options.lock)
