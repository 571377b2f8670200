"""From points and options to a clustering, by any method."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quantize.arrays import Floats
from quantize.cluster import baselines, exact_1d
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.merging import merge_close
from quantize.cluster.points import unit_rows
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import choose_schedule
from quantize.cluster.search import Fit, Search
from quantize.cluster.smallest_k import smallest_k
from quantize.cluster.source import PointSource
from quantize.errors import QuantizeError
from quantize.options import MAX_K, Options

MOMENTUM = 0.8  # about halves the passes that Lloyd takes; more overshoots too often
UNIT_TOLERANCE = 1e-12  # a center this close to unit length keeps its exact value


@dataclass(frozen=True)
class Problem:
    """What to cluster. Centers are (k, n_features), in the points' own space."""

    source: PointSource
    init: Floats | None = None  # run plain Lloyd over all points from these centers
    lock: Floats | None = None  # centers that come first and never move
    spherical: bool = False  # the points have unit length, and so must the centers
    observer: Callable[[Floats, float], None] | None = None  # told the centers and the error of every pass

    @property
    def n_locked(self) -> int:
        return 0 if self.lock is None else len(self.lock)


def fit(problem: Problem, options: Options) -> Fit:
    """Cluster by `options.method`, into at most `options.k` clusters or as few as `options.max_error` allows."""
    source = problem.source
    baselines.check_features(options.method, source.n_features)
    if problem.init is not None:
        return _fit_k(problem, options.k or problem.n_locked + len(problem.init), options)
    most = min(options.k or MAX_K, source.n_samples + problem.n_locked)
    if options.max_error is None:
        return _fit_k(problem, most, options)

    def attempt(k: int) -> tuple[Fit, float]:
        result, assigner = _fit_k(problem, k, options)
        return (result, assigner), math.sqrt(max(result.error, 0) / result.tally.weights.sum())

    result, _ = smallest_k(attempt, max(problem.n_locked, 1), most, options.max_error)
    assigner = source.assigner(len(result.centers), 1)
    assigner.assign(result.centers)
    return result, assigner


def _fit_k(problem: Problem, k: int, options: Options) -> Fit:
    source, schedule = problem.source, choose_schedule(problem.source, k, options)
    momentum = MOMENTUM if problem.init is None else 0
    params = LloydParams(
        schedule.tol, schedule.max_iter, momentum, problem.n_locked, problem.spherical, problem.observer
    )
    solvable = source.local is not None and source.n_features == 1 and problem.lock is None and not problem.spherical
    if problem.init is not None:
        assigner = source.assigner(k, params.max_iter)
        result = lloyd(assigner, _after_locked(problem.init, problem), params)
    elif options.method == "kmeans" and not solvable:
        random_state = RandomState(options.seed)
        searches = (
            Search(source, k, options, schedule, params, problem.lock, random_state) for _ in range(options.restarts)
        )
        result, assigner = min((search.run() for search in searches), key=lambda run: run[0].error)
    else:
        if source.local is None:
            raise QuantizeError(f"{options.method} needs all the points in one place, so it cannot run on a cluster")
        solve = {"kmeans": exact_1d.solve, "wu": baselines.wu, "octree": baselines.octree}[options.method]
        centers = solve(source.local, k - params.locked) if k > params.locked else np.empty((0, source.n_features))
        assigner, params = source.assigner(k, 1), params._replace(max_iter=0)
        result = lloyd(assigner, _after_locked(centers, problem), params)._replace(stop="exact")

    while options.merge:
        centers = merge_close(result.centers, result.tally.weights, options.merge, params.locked)
        if len(centers) == len(result.centers):
            break
        merged = lloyd(assigner, _on_sphere(centers, problem), params)
        stop = merged.stop if params.max_iter else result.stop
        result = merged._replace(passes=result.passes + merged.passes, stop=stop)
    return result, assigner


def _on_sphere(centers: Floats, problem: Problem) -> Floats:
    """The centers at unit length, if the problem is spherical."""
    if not problem.spherical or not len(centers):
        return centers
    units = unit_rows(centers)[0].astype(np.float64)
    return np.where(np.abs(units - centers).max(axis=1, keepdims=True) > UNIT_TOLERANCE, units, centers)


def _after_locked(centers: Floats, problem: Problem) -> Floats:
    centers = _on_sphere(centers, problem)
    return centers if problem.lock is None else np.concatenate([problem.lock, centers])
