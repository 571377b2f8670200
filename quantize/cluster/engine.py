"""The entry to clustering: `fit` takes points and parameters, chooses a strategy, and returns a clustering.

Whichever strategy finds the centers, Lloyd has the last word, if only to label and tally the points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.lloyd import Fit, LloydParams, LloydResult, Pass, lloyd, pad_with_copies
from quantize.cluster.params import MAX_K, Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import Schedule, choose_schedule
from quantize.cluster.source import PointSource
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.strategy.search import Search
from quantize.cluster.tally import Assigner
from quantize.errors import QuantizeError
lazy from quantize.cluster.merging import merge_close, merge_within_budget
lazy from quantize.cluster.smallest_k import smallest_k
lazy from quantize.cluster.strategy import baselines, exact_1d
lazy from quantize.cluster.strategy.polishing import polish
lazy from quantize.cluster.strategy.sparse_fit import find_centers

MOMENTUM = 0.8  # about halves the passes that Lloyd takes; more overshoots too often
UNIT_TOLERANCE = 1e-12  # a center this close to unit length keeps its exact value

# From this k up, `max_error` does not fit k after k, but prunes a fit that has a few clusters to spare.
MIN_PRUNED_K = 512
PRUNING_PASSES = 12  # about how many that takes
MIN_PRUNED_SHARE = 1e-3  # pruning ends once a round would remove a smaller share of the clusters
BEST_EFFORT_GAIN = 0.01  # the best effort seldom takes a larger share off the default's RMS error


class Problem(NamedTuple):
    """What to cluster. Centers are (k, d), in the points' own space."""

    source: PointSource
    init: Floats | None = None  # run plain Lloyd over all the points from these centers
    lock: Floats | None = None  # centers that come first and never move
    spherical: bool = False  # the points have unit length, and so must the centers
    observer: Callable[[Pass], None] | None = None  # is called after each pass
    polishes: bool = False  # if the points are few, they are worth a search for the very best clustering
    unit: float = 1.0  # a distance of 1 between points, in the units of `max_error`

    @property
    def n_locked(self) -> int:
        return 0 if self.lock is None else len(self.lock)


def fit(problem: Problem, params: Params) -> Fit:
    """Return a clustering with at most `params.k` clusters, or with as few as `params.max_error` allows."""
    source = problem.source
    if params.method != "kmeans":
        baselines.check_features(params.method, source.n_features)
    if problem.init is not None:
        k = params.k or problem.n_locked + len(problem.init)
        return _fit_k(problem, k, params)

    max_k = min(params.k or MAX_K, source.n_samples + problem.n_locked)
    if params.max_error is None:
        return _fit_k(problem, max_k, params)
    return _fit_to_error(problem, params.max_error, max_k, params)


def _fit_k(problem: Problem, k: int, params: Params) -> Fit:
    """Return a clustering with at most k clusters, by the strategy that suits the problem."""
    source = problem.source
    schedule = choose_schedule(source, k, params, may_polish=problem.polishes and problem.lock is None)
    lloyd_params = _lloyd_params(problem, schedule)

    if problem.init is not None:
        assigner = source.assigner(k, lloyd_params.max_iter)
        result = lloyd(assigner, starting_centers(problem, problem.init), lloyd_params)
    elif isinstance(source, SparsePoints):
        result, assigner = _fit_sparse(source, problem, k, params, lloyd_params)
    elif _needs_search(problem, params):
        result, assigner = _fit_by_search(problem, k, params, schedule, lloyd_params)
    else:
        # Lloyd only labels the points, since moving the centers would make it another method.
        lloyd_params = lloyd_params._replace(max_iter=0)
        centers = _solve_directly(problem, k, params)
        assigner = source.assigner(k, 1)
        result = lloyd(assigner, starting_centers(problem, centers), lloyd_params)
        result = result._replace(stop="exact")

    # After a merge Lloyd may bring two more centers together, so this goes on until none are close.
    while params.merge:
        fewer = merge_close(result.centers, result.tally.weights, params.merge, problem.n_locked)
        if len(fewer) == len(result.centers):
            break
        merged = lloyd(assigner, normalized(problem, fewer), lloyd_params)
        if not lloyd_params.max_iter:
            merged = merged._replace(stop=result.stop)
        result = merged.plus_passes(result.passes)
    return Fit(result, assigner)


def _needs_search(problem: Problem, params: Params) -> bool:
    """Return whether the method is k-means, and dynamic programming on a single column cannot solve it."""
    source = problem.source
    is_one_column = source.local is not None and source.n_features == 1
    is_solvable = is_one_column and problem.lock is None and not problem.spherical
    return params.method == "kmeans" and not is_solvable


def _solve_directly(problem: Problem, k: int, params: Params) -> Floats:
    """Return the centers that are not locked, by one of the methods that need neither chance nor Lloyd."""
    points = problem.source.local
    if points is None:
        raise QuantizeError(f"{params.method} needs all the points in one place, so it cannot run on a cluster")
    n_free = k - problem.n_locked
    if n_free <= 0:
        return np.empty((0, points.n_features))
    match params.method:
        case "kmeans":
            return exact_1d.solve(points, n_free)
        case "wu":
            return baselines.wu(points, n_free)
        case "octree":
            return baselines.octree(points, n_free)


def _fit_by_search(problem: Problem, k: int, params: Params, schedule: Schedule, lloyd_params: LloydParams) -> Fit:
    """Return the best of `params.restarts` runs of k-means, polished if the schedule says so."""
    random_state = RandomState(params.seed)

    def run_once() -> Fit:
        search = Search(
            problem.source,
            k,
            lock=problem.lock,
            params=params,
            schedule=schedule,
            lloyd_params=lloyd_params,
            random_state=random_state,
        )
        return search.run()

    runs = (run_once() for _ in range(params.restarts))
    best = min(runs, key=lambda run: run.result.error)
    points = problem.source.local
    if points is not None and schedule.will_polish(best.result):
        return _polish_fit(problem, points, best, schedule, random_state)
    return best


def _polish_fit(problem: Problem, points: Points, rough: Fit, schedule: Schedule, random_state: RandomState) -> Fit:
    """Return a fit that is no worse than the `rough` one, after a search by swaps and single-point moves."""
    result, assigner = rough
    centers, trial_errors = polish(points, result.centers, schedule.polishing, random_state)
    if problem.observer:
        for error in trial_errors.tolist():
            problem.observer(Pass(result.centers, error, is_trial=True))

    # Polishing works in float32 and knows no sphere, so Lloyd makes its centers exact.
    lloyd_params = _lloyd_params(problem, schedule)
    polished = lloyd(assigner, normalized(problem, centers), lloyd_params._replace(momentum=0))
    if polished.error > result.error:
        polished = lloyd(assigner, result.centers, lloyd_params)
    return Fit(polished.plus_passes(result.passes), assigner)


def _fit_sparse(source: SparsePoints, problem: Problem, k: int, params: Params, lloyd_params: LloydParams) -> Fit:
    """Return the best of `params.restarts` fits by Hartigan's moves.

    Lloyd then only labels the points, unless it is cheap, must take in locked centers, or was asked for.
    """
    random_state = RandomState(params.seed)
    assigner = source.assigner(k, 1)
    is_cheap = k * source.n_features <= len(source.rows.values) // 2  # the centers are smaller than the points
    is_asked_for = params.tol is not None or params.max_iter is not None
    runs_lloyd = is_cheap or problem.n_locked > 0 or is_asked_for

    def run_once() -> LloydResult:
        """Find the free centers from new seeds, and hand all the centers to Lloyd."""
        if k > problem.n_locked:
            centers, passes = find_centers(
                source,
                k - problem.n_locked,
                effort=params.effort,
                spherical=problem.spherical,
                random_state=random_state,
            )
        else:
            centers = np.empty((0, source.n_features))
            passes = 0
        centers = starting_centers(problem, centers)
        centers = pad_with_copies(centers, k)
        if runs_lloyd:
            return lloyd(assigner, centers, lloyd_params).plus_passes(passes)
        labeled = lloyd(assigner, centers, lloyd_params._replace(max_iter=0))
        return labeled._replace(stop="tol").plus_passes(passes)

    runs = (run_once() for _ in range(params.restarts))
    best = min(runs, key=lambda run: run.error)
    assigner.assign(best.centers)
    return Fit(best, assigner)


def _fit_to_error(problem: Problem, max_rms_error: float, max_k: int, params: Params) -> Fit:
    """Return the fit with the fewest clusters, up to `max_k`, whose RMS error is at most `max_rms_error`."""
    source = problem.source
    # The best effort is slow, so it is spent only on a k that narrowly misses the goal without it, and on the last one.
    tries_by_default = params.effort == "best" and _needs_search(problem, params)
    trial_params = params._replace(effort="default") if tries_by_default else params
    had_best_effort = set()

    def rms_error(result: LloydResult) -> float:
        return problem.unit * math.sqrt(max(result.error, 0) / result.tally.weights.sum())

    def with_best_effort(result: LloydResult, k: int) -> LloydResult:
        had_best_effort.add(k)
        return min(_fit_k(problem, k, params).result, result, key=rms_error)

    def attempt(k: int) -> tuple[LloydResult, float]:
        result = _fit_k(problem, k, trial_params).result
        if tries_by_default and max_rms_error < rms_error(result) < max_rms_error * (1 + BEST_EFFORT_GAIN):
            result = with_best_effort(result, k)
        return result, rms_error(result)

    may_prune = _needs_search(problem, params) and not params.merge
    min_pruned_k = MIN_PRUNED_K if may_prune else math.inf
    result = smallest_k(
        attempt,
        least=max(problem.n_locked, 1),
        most=max_k,
        goal=max_rms_error,
        n_samples=source.n_samples,
        rough_from=min_pruned_k,
    )

    k = len(result.centers)
    if tries_by_default and k not in had_best_effort:
        result = with_best_effort(result, k)
    if k < min_pruned_k:
        assigner = source.assigner(k, 1)
    else:
        assigner = source.assigner(k, PRUNING_PASSES)
        max_sse = (max_rms_error / problem.unit) ** 2 * result.tally.weights.sum()
        result = _prune(problem, result, assigner, max_sse, choose_schedule(source, k, params))
    assigner.assign(result.centers)
    return Fit(result, assigner)


def _prune(
    problem: Problem, result: LloydResult, assigner: Assigner, max_sse: float, schedule: Schedule
) -> LloydResult:
    """Merge the cheapest clusters for as long as the error stays within `max_sse`.

    It goes in rounds, because after each one Lloyd wins back some error, which pays for more merges.
    """
    lloyd_params = _lloyd_params(problem, schedule)
    while True:
        budget = max_sse - result.error
        fewer = merge_within_budget(result.centers, result.tally.weights, budget, problem.n_locked)
        n_removed = len(result.centers) - len(fewer)
        if n_removed < len(fewer) * MIN_PRUNED_SHARE:
            return result
        trial = lloyd(assigner, normalized(problem, fewer), lloyd_params)
        if trial.error > max_sse:
            return result
        result = trial.plus_passes(result.passes)


def _lloyd_params(problem: Problem, schedule: Schedule) -> LloydParams:
    return LloydParams(
        tol=schedule.tol,
        max_iter=schedule.max_iter,
        momentum=MOMENTUM if problem.init is None else 0,
        n_locked=problem.n_locked,
        spherical=problem.spherical,
        observer=problem.observer,
    )


def starting_centers(problem: Problem, free_centers: Floats) -> Floats:
    """Return the locked centers followed by the free ones, as Lloyd takes them."""
    free_centers = normalized(problem, free_centers)
    if problem.lock is None:
        return free_centers
    return np.concatenate([problem.lock, free_centers])


def normalized(problem: Problem, centers: Floats) -> Floats:
    """Return the centers at unit length if the problem is spherical, and otherwise as they are."""
    if not problem.spherical or not len(centers):
        return centers
    lengths = np.sqrt(np.einsum("ij,ij->i", centers, centers))
    needs_scaling = (np.abs(lengths - 1) > UNIT_TOLERANCE) & (lengths > 0)
    divisors = np.where(needs_scaling, lengths, 1)
    return np.asarray(centers / divisors[:, None])
