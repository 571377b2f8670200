"""From points and parameters to a clustering, by any method."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.lloyd import LloydParams, LloydResult, Pass, lloyd
from quantize.cluster.merging import merge_close, merge_within
from quantize.cluster.params import MAX_K, Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import Schedule, choose_schedule
from quantize.cluster.smallest_k import smallest_k
from quantize.cluster.source import PointSource
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.strategy import baselines, exact_1d
from quantize.cluster.strategy.polishing import polish
from quantize.cluster.strategy.search import Fit, Search
from quantize.cluster.strategy.sparse_fit import find_centers
from quantize.cluster.tally import Assigner
from quantize.errors import QuantizeError

MOMENTUM = 0.8  # about halves the passes that Lloyd takes; more overshoots too often
# From this k up, `max_error` does not fit k after k, but prunes a fit with a few clusters to spare. That takes some
# dozen passes, and ends once a round would remove under a thousandth of the clusters.
PRUNED_K, PRUNING_PASSES, LEAST_PRUNED = 512, 12, 1e-3
UNIT_TOLERANCE = 1e-12  # a center this close to unit length keeps its exact value


class Problem(NamedTuple):
    """What to cluster. Centers are (k, n_features), in the points' own space."""

    source: PointSource
    init: Floats | None = None  # run plain Lloyd over all points from these centers
    lock: Floats | None = None  # centers that come first and never move
    spherical: bool = False  # the points have unit length, and so must the centers
    observer: Callable[[Pass], None] | None = None
    polishes: bool = False  # few points are worth a search for the very best clustering
    unit: float = 1.0  # a distance of 1 between points, in the units of `max_error`

    @property
    def n_locked(self) -> int:
        return 0 if self.lock is None else len(self.lock)


def fit(problem: Problem, fit_params: Params) -> Fit:
    """Cluster into at most k clusters, or as few as `max_error` allows."""
    source = problem.source
    baselines.check_features(fit_params.method, source.n_features)
    if problem.init is not None:
        return _fit_k(problem, fit_params.k or problem.n_locked + len(problem.init), fit_params)
    most = min(fit_params.k or MAX_K, source.n_samples + problem.n_locked)
    return _fit_k(problem, most, fit_params) if fit_params.max_error is None else _fit_error(problem, most, fit_params)


def _fit_error(problem: Problem, most: int, fit_params: Params) -> Fit:
    """The fit with the fewest clusters, up to `most`, whose RMS error is at most `fit_params.max_error`."""
    source, goal = problem.source, fit_params.max_error or 0.0

    def attempt(k: int) -> tuple[LloydResult, float]:
        result, _ = _fit_k(problem, k, fit_params)
        return result, problem.unit * math.sqrt(max(result.error, 0) / result.tally.weights.sum())

    prunable = fit_params.method == "kmeans" and not _is_solvable(problem) and not fit_params.merge
    rough_from = PRUNED_K if prunable else math.inf
    result = smallest_k(attempt, max(problem.n_locked, 1), most, goal, source.n_samples, rough_from)
    assigner = source.assigner(len(result.centers), 1 if len(result.centers) < rough_from else PRUNING_PASSES)
    if len(result.centers) >= rough_from:
        params = _lloyd_params(problem, choose_schedule(source, len(result.centers), fit_params))
        result = _pruned(result, assigner, (goal / problem.unit) ** 2 * result.tally.weights.sum(), params)
    assigner.assign(result.centers)
    return result, assigner


def _pruned(result: LloydResult, assigner: Assigner, max_sse: float, params: LloydParams) -> LloydResult:
    """Merge the cheapest clusters for as long as the error stays within `max_sse`. Lloyd wins some of it back."""
    while True:
        fewer = merge_within(result.centers, result.tally.weights, max_sse - result.error, params.locked)
        if len(result.centers) - len(fewer) < len(fewer) * LEAST_PRUNED:
            return result
        trial = lloyd(assigner, _on_sphere(fewer, params.spherical), params)
        if trial.error > max_sse:
            return result
        result = trial._replace(passes=result.passes + trial.passes)


def _is_solvable(problem: Problem) -> bool:
    """Whether dynamic programming finds the optimum."""
    source = problem.source
    return source.local is not None and source.n_features == 1 and problem.lock is None and not problem.spherical


def _lloyd_params(problem: Problem, schedule: Schedule) -> LloydParams:
    momentum = MOMENTUM if problem.init is None else 0
    return LloydParams(schedule.tol, schedule.max_iter, momentum, problem.n_locked, problem.spherical, problem.observer)


def _fit_k(problem: Problem, k: int, fit_params: Params) -> Fit:
    source = problem.source
    schedule = choose_schedule(source, k, fit_params, problem.polishes and problem.lock is None)
    params = _lloyd_params(problem, schedule)
    if problem.init is not None:
        assigner = source.assigner(k, params.max_iter)
        result = lloyd(assigner, _after_locked(problem.init, problem), params)
    elif isinstance(source, SparsePoints):
        result, assigner = _fit_sparse(source, problem, k, fit_params, params)
    elif fit_params.method == "kmeans" and not _is_solvable(problem):
        random_state = RandomState(fit_params.seed)
        searches = (
            Search(source, k, fit_params, schedule, params, problem.lock, random_state)
            for _ in range(fit_params.restarts)
        )
        result, assigner = min((search.run() for search in searches), key=lambda run: run[0].error)
        if schedule.polishing and source.local is not None and result.error > 0 and len(result.centers) > 1:
            result = _polished(source.local, (result, assigner), schedule.polishing, params, random_state)
    else:
        if source.local is None:
            raise QuantizeError(f"{fit_params.method} needs all the points in one place, so it cannot run on a cluster")
        solve = {"kmeans": exact_1d.solve, "wu": baselines.wu, "octree": baselines.octree}[fit_params.method]
        centers = solve(source.local, k - params.locked) if k > params.locked else np.empty((0, source.n_features))
        assigner, params = source.assigner(k, 1), params._replace(max_iter=0)
        result = lloyd(assigner, _after_locked(centers, problem), params)._replace(stop="exact")

    while fit_params.merge:
        centers = merge_close(result.centers, result.tally.weights, fit_params.merge, params.locked)
        if len(centers) == len(result.centers):
            break
        merged = lloyd(assigner, _on_sphere(centers, problem.spherical), params)
        stop = merged.stop if params.max_iter else result.stop
        result = merged._replace(passes=result.passes + merged.passes, stop=stop)
    return result, assigner


def _fit_sparse(source: SparsePoints, problem: Problem, k: int, fit_params: Params, params: LloydParams) -> Fit:
    """After Hartigan's moves Lloyd only labels, unless it is cheap, must mind locked centers, or was asked for."""
    random_state, assigner = RandomState(fit_params.seed), source.assigner(k, 1)
    is_cheap = k * source.n_features <= len(source.rows.values) // 2  # the centers are smaller than the points
    settles = is_cheap or params.locked or fit_params.tol is not None or fit_params.max_iter is not None

    def run() -> LloydResult:
        centers, passes = np.empty((0, source.n_features)), 0
        if k > params.locked:
            centers, passes = find_centers(
                source, k - params.locked, fit_params.effort, problem.spherical, random_state
            )
        centers = _after_locked(centers, problem)
        # The seeding sample may have had too few distinct points. Copies are empty, so Lloyd relocates them.
        centers = np.concatenate([centers, centers[-1:].repeat(k - len(centers), 0)]) if len(centers) < k else centers
        result = lloyd(assigner, centers, params if settles else params._replace(max_iter=0))
        return result._replace(passes=passes + result.passes, stop=result.stop if settles else "tol")

    best = min((run() for _ in range(fit_params.restarts)), key=lambda result: result.error)
    assigner.assign(best.centers)
    return best, assigner


def _polished(points: Points, rough: Fit, effort: int, params: LloydParams, random_state: RandomState) -> LloydResult:
    """Polish a fit. Lloyd then makes the centers exact, or takes them to the sphere."""
    result, assigner = rough
    centers, trials = polish(points, result.centers, effort, random_state)
    for error in trials.tolist() if params.observer else ():
        params.observer(Pass(result.centers, error, is_trial=True))  # type: ignore[misc]
    polished = lloyd(assigner, _on_sphere(centers, params.spherical), params._replace(momentum=0))
    if polished.error > result.error:
        polished = lloyd(assigner, result.centers, params)
    return polished._replace(passes=result.passes + polished.passes)


def _on_sphere(centers: Floats, spherical: bool) -> Floats:
    """The centers at unit length, if `spherical`."""
    if not spherical or not len(centers):
        return centers
    lengths = np.sqrt(np.einsum("ij,ij->i", centers, centers))[:, None]
    return np.asarray(centers / np.where((np.abs(lengths - 1) > UNIT_TOLERANCE) & (lengths > 0), lengths, 1))


def _after_locked(centers: Floats, problem: Problem) -> Floats:
    centers = _on_sphere(centers, problem.spherical)
    return centers if problem.lock is None else np.concatenate([problem.lock, centers])
