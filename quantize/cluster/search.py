"""k-means proper: seed and breathe on a summary, then refine on more and more of the points."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quantize.cluster import assigners, seeding, summaries
from quantize.cluster.assigners import LocalAssigner, pass_cost
from quantize.cluster.breathing import breathe
from quantize.cluster.chance import Chance
from quantize.cluster.lloyd import NotFiniteError, Rules, State, lloyd
from quantize.cluster.options import Effort, Floats, Options
from quantize.cluster.points import LARGEST, Points
from quantize.cluster.source import Source
from quantize.cluster.tally import Assigner

GRID_WIDTH = 4  # up to here a grid summarizes better than a sample
SMALL_JOB = 15_000_000  # in `pass_cost`: a fifth of a millisecond, so it can afford to run until nothing moves

MANY_CENTERS = 16_384  # beyond it, breathing and greedy seeding, which grow as k², would take most of the time
MOMENTUM = 0.8


class Plan(NamedTuple):
    """How hard an effort tries."""

    cells: int  # summary points for each cluster, on a grid
    draws: int  # the same, in a sample; 0 for no summary
    breaths: int  # breathing may take as long as this many passes over all the points
    patience: int
    search_tol: float
    tol: float
    max_iter: int


PLANS: dict[Effort, Plan] = {
    "fast": Plan(cells=24, draws=24, breaths=0, patience=0, search_tol=1.5e-3, tol=1.5e-3, max_iter=300),
    "default": Plan(cells=32, draws=48, breaths=6, patience=3, search_tol=6e-4, tol=3.5e-5, max_iter=300),
    "best": Plan(cells=256, draws=1024, breaths=400, patience=12, search_tol=5e-5, tol=1e-6, max_iter=1000),
}
SMALL_PLAN = Plan(cells=0, draws=0, breaths=400, patience=6, search_tol=2e-4, tol=0, max_iter=300)
FAST_DRAWS = 512  # for each cluster: the most that a fast fit refines on


def _plan(source: Source, k: int, options: Options) -> Plan:
    small = source.whole is not None and pass_cost(source.count, source.width, k) < SMALL_JOB
    plan = SMALL_PLAN if small and options.effort == "default" else PLANS[options.effort]
    return plan if options.tol is None else plan._replace(search_tol=max(plan.search_tol, options.tol), tol=options.tol)


def finishing_rules(source: Source, k: int, options: Options) -> Rules:
    plan = _plan(source, k, options)
    return Rules(
        tol=plan.tol,
        max_iter=options.max_iter or plan.max_iter,
        momentum=MOMENTUM if options.init is None else 0,
        locked=0 if options.lock is None else len(options.lock),
        spherical=options.metric == "cosine",
        observer=options.observer,
    )


class Search:
    """One seeded run."""

    def __init__(self, source: Source, k: int, options: Options, chance: Chance) -> None:
        self._source, self._k, self._options, self._chance = source, k, options, chance
        self._plan, self._rules = _plan(source, k, options), finishing_rules(source, k, options)
        # A fast fit only labels the points that it did not need.
        self._hasty = options.effort == "fast" and options.tol is None and options.max_iter is None
        self._passes = 0

    def run(self) -> tuple[State, Assigner]:
        """The result, and the assigner over all the points that holds it."""
        source, whole, k = self._source, self._source.whole, self._k
        size = max(self._plan.draws * k, 2048)
        gridded = whole is not None and source.width <= GRID_WIDTH
        few = not self._plan.draws or source.count <= 2 * (self._plan.cells * k if gridded else size)
        if whole is not None and few:
            state, assigner = self._explore(_finite(whole))
            return self._finish(assigner, state, everything=True)
        if whole is not None and gridded and not (self._hasty and source.count > 8 * FAST_DRAWS * k):
            state, _ = self._explore(self._grid(whole))
            return self._finish(source.assigner(k, 4 if self._hasty else 12), state, everything=True)

        pilot = _finite(source.sample(size, self._chance))
        guide = pilot.typical()[None]
        if whole is not None and not _is_tailed(pilot):
            state = self._climb(self._explore(pilot)[0], size)
            everything = not self._hasty or source.count <= 2 * FAST_DRAWS * k
            checker = assigners.choose(whole, k, 12 if everything else 1)
            if not _has_tail(checker, state.centers):
                return self._finish(checker, state, everything)
            guide = state.centers
        # A uniform sample misses a tail. Draw about rough centers for seeds, then about the seeds.
        size = max(4 * size, 8192)
        seeds = self._seeds(assigners.choose(_finite(source.sample(size, self._chance, guide)), k, 1))
        state, _ = self._explore(_finite(source.sample(size, self._chance, seeds)))
        return self._finish(source.assigner(k, 1 if self._hasty else 12), state, not self._hasty)

    def _lloyd(self, assigner: Assigner, centers: Floats, rules: Rules) -> State:
        state = lloyd(assigner, centers, rules)
        self._passes += state.passes
        return state

    def _explore(self, points: Points) -> tuple[State, LocalAssigner]:
        """Seed, settle and breathe."""
        source, plan, k = self._source, self._plan, self._k
        share = pass_cost(len(points), points.width, k) / pass_cost(source.count, source.width, k)
        budget = min(round(plan.breaths / share * (4 if points.width <= GRID_WIDTH else 1)), 60 * plan.breaths)
        budget = max(budget, 12) if budget and k <= MANY_CENTERS else 0
        assigner = assigners.choose(points, k, 10 + budget)
        state = self._lloyd(assigner, self._seeds(assigner), self._rules._replace(tol=plan.search_tol))
        # On noise in many dimensions most error is beyond any center's reach, so a real gain is a smaller share of it.
        reach = min(_explained(state) / state.error, 3) if state.error > 0 and self._options.tol is None else 1
        self._rules = self._rules._replace(tol=plan.tol * reach)
        rules = self._rules._replace(tol=plan.search_tol * min(reach, 1))
        patience = min(plan.patience, k - 1) if plan.draws else plan.patience
        state, passes = breathe(assigner, state, rules, self._chance, budget, patience)
        self._passes += passes
        return state, assigner

    def _climb(self, state: State, size: int) -> State:
        """Refine on ever larger samples, since most of the moving can be done for less than a full pass."""
        count, top = self._source.count, max(FAST_DRAWS * self._k, 8192)
        sizes = [top if self._hasty and count > 2 * top else count // 4]
        while sizes[0] >= 12 * size:
            sizes.insert(0, sizes[0] // 4)
        for rung in sizes:
            if rung >= 2 * size:
                points = _finite(self._source.sample(rung, self._chance))
                rules = self._rules._replace(tol=self._rules.tol * (1 if self._hasty else 4))
                state = self._lloyd(assigners.choose(points, self._k, 6), state.centers, rules)
                if state.passes <= 2 and not self._hasty:
                    break
        return state

    def _finish(self, assigner: Assigner, state: State, everything: bool) -> tuple[State, Assigner]:
        # Copies of a center are empty, so the loop gives them points that the summary lacked.
        centers = np.concatenate([state.centers, state.centers[-1:].repeat(self._k - len(state.centers), axis=0)])
        final = self._lloyd(assigner, centers, self._rules if everything else self._rules._replace(max_iter=0))
        return final._replace(passes=self._passes, stop=final.stop if everything else state.stop), assigner

    def _grid(self, points: Points) -> Points:
        """The occupied cubes of a grid, sized by the error of rough seeds."""
        k, width = self._k, points.width
        cells = max(self._plan.cells * k, 512)
        pilot = _finite(self._source.sample(max(8 * k, 512), self._chance))
        tally = assigners.choose(pilot, k, 1).assign(seeding.seed(pilot, k, 2, self._chance))
        spread = math.sqrt(tally.errors.sum() / tally.weights.sum()) or 1e-6 * float(np.ptp(pilot.rows)) or 1e-6
        # A uniform cube of this RMS radius would be cut into about cells / k parts.
        side = 0.8 * spread * math.sqrt(12 / width) * (k / cells) ** (1 / width)
        origin = points.typical()
        summary = _finite(summaries.coarsen(points, origin, side))
        for _ in range(3):
            if len(summary) > 3 * cells:
                side *= min(1.5, (len(summary) / (2 * cells)) ** (1 / width))
                summary = summaries.coarsen(summary, origin, side)
        return summary

    def _seeds(self, assigner: LocalAssigner) -> Floats:
        points, k, effort = assigner.points, self._k, self._options.effort
        size = max(1024, {"fast": 6, "default": 12, "best": 32}[effort] * k)
        if isinstance(assigner, assigners.KdTree):
            points = points[assigner.order]
        elif points.width > GRID_WIDTH and self._plan.draws and len(points) > size and not _is_tailed(points):
            points = summaries.sample(points, size, self._chance)  # no tile can be skipped, so each seed costs a pass
        trials = 3 if effort == "fast" or k > MANY_CENTERS else seeding.usual_trials(k)
        return seeding.seed(points, k, trials, self._chance, self._options.lock)


def _explained(state: State) -> float:
    """How much less error the centers leave than one would."""
    offsets = state.centers - np.average(state.centers, axis=0, weights=state.tally.weights)
    return float(np.einsum("i,ij,ij", state.tally.weights, offsets, offsets))


def _is_tailed(points: Points) -> bool:
    """Whether a uniform sample could miss what matters: there is a tail, or a few points stand for many."""
    uneven = points.weights.size > 0 and np.ptp(points.weights) > 0
    return bool(uneven or _has_tail(assigners.BruteForce(points), points.typical()[None]))


def _has_tail(assigner: LocalAssigner, centers: Floats) -> bool:
    """Whether points far beyond the usual distance from these centers hold enough error to deserve one."""
    tally = assigner.assign(centers)
    total, errors = float(tally.errors.sum()), assigner.errors(centers)
    if not math.isfinite(total):
        raise NotFiniteError
    far = np.flatnonzero(errors > 25 * total / tally.weights.sum())
    weights = assigner.points.weights
    return bool((errors[far] * (weights[far] if weights.size else 1)).sum() > total * min(0.02, 0.2 / len(centers)))


def _finite(points: Points) -> Points:
    if not -LARGEST <= float(points.rows.min()) <= float(points.rows.max()) <= LARGEST:
        raise NotFiniteError
    return points
