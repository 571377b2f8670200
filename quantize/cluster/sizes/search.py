"""Fitting centers whose clusters have bounded sizes, and sharing points among given centers.

Lloyd with a `BoundedAssigner` finds a local minimum, and those differ much. So several starts race through samples of
growing size. Each keeps its centers and its prices from one sample to the next, and the worse ones drop out.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster import engine, seeding
from quantize.cluster.assign.given_labels import GivenLabels, tally_points
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.engine import Problem
from quantize.cluster.lloyd import Fit, LloydParams, LloydResult, lloyd, next_centers, pad_with_copies
from quantize.cluster.params import Effort, Params, Sizes
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.sizes import bounds, rounding
from quantize.cluster.sizes.assigner import BoundedAssigner, check_memory
from quantize.cluster.sizes.bounds import Bounds
from quantize.cluster.sizes.samples import draw_by_weight, draw_samples
from quantize.cluster.source import LocalPoints

MOMENTUM = 0.7
MAX_PASSES = 300  # of each run of Lloyd
SURVIVING_SHARE = 1 / 3  # of the starts, from one sample to the next
# A start drops out once its error is over the best by this share, divided by the root of the sample's size.
CHANCE = 0.7
SAME_CENTERS = 0.01  # two starts have met if their centers' mean squared distance is under this share of the points'
SIZE_DOUBT = 0.3  # the share of a standard error by which a cluster's size in a stratified sample is off
# The number of starts is multiplied by this, by k. A few clusters have few local minima. Very many have minima that
# differ little, and a start then costs much.
STARTS_BY_K = {1: 0.2, 6: 1, 16: 1, 24: 1.4, 64: 1, 128: 0.25, 256: 0.05}


class Schedule(NamedTuple):
    """How hard an effort tries."""

    n_starts: int
    first_tol: float  # of Lloyd on the first sample
    sample_tol: float  # on the other samples
    tol: float  # on all the points


SCHEDULES: dict[Effort, Schedule] = {
    "fast": Schedule(n_starts=3, first_tol=2e-2, sample_tol=3e-3, tol=2e-3),
    "default": Schedule(n_starts=16, first_tol=1e-2, sample_tol=1e-3, tol=4e-4),
    "best": Schedule(n_starts=128, first_tol=1e-3, sample_tol=1e-4, tol=1e-6),
}


class _Start(NamedTuple):
    """One of the clusterings in the race."""

    centers: Floats
    prices: Floats | None = None
    error: float = math.inf  # on the last sample
    passes: int = 0


def fit(problem: Problem, points: Points, sizes: Sizes, params: Params) -> Fit:
    """Return a clustering whose sizes are within the bounds. Raises QuantizeError if none is found."""
    if problem.init is None:
        assert params.k is not None
        k = params.k
    else:
        k = problem.n_locked + len(problem.init)
    bounds.check(sizes, points.finite(), k)
    k = min(k, problem.n_locked + len(points))
    check_memory(len(points), k)
    limits = bounds.resolve(sizes, points, k, n_fixed=problem.n_locked)

    schedule = SCHEDULES[params.effort]
    lloyd_params = LloydParams(
        tol=schedule.tol if params.tol is None else params.tol,
        max_iter=params.max_iter or MAX_PASSES,
        momentum=MOMENTUM if problem.init is None else 0,
        n_locked=problem.n_locked,
        spherical=problem.spherical,
    )
    random_state = RandomState(params.seed)
    samples = draw_samples(points, k, random_state)

    with ONE_BLAS_THREAD:
        if problem.init is None:
            rough_points = (samples or [points])[0]
            rough_problem = problem._replace(source=LocalPoints(rough_points), observer=None, polishes=False)
            rough = engine.fit(rough_problem, params).result
            if _may_be_within(limits, rough, rough_points, points):
                free = engine.fit(problem, params)
                if len(free.result.centers) == k and bounds.are_met(sizes, free.result.tally.weights, points):
                    return free
            starts = [_Start(pad_with_copies(rough.centers, k))]
            starts += _random_starts(problem, rough_points, k, params, random_state)
            starts = _race(starts, samples, points, limits, schedule, lloyd_params)
        else:
            centers = engine.starting_centers(problem, problem.init)[:k]
            starts = [_Start(centers, _find_prices(centers, samples, points, limits))]
        return _finish(starts, points, sizes, limits, lloyd_params._replace(observer=problem.observer))


def share(points: Points, centers: Floats, sizes: Sizes, seed: int) -> Labels:
    """Return the labels that share the points among (k, d) fixed centers within the bounds, at the least error.

    Raises QuantizeError if none are found.
    """
    k = len(centers)
    bounds.check(sizes, points.finite(), k)
    check_memory(len(points), k)
    limits = bounds.resolve(sizes, points, k, n_fixed=k)
    with ONE_BLAS_THREAD:
        prices = _find_prices(centers, draw_samples(points, k, RandomState(seed)), points, limits)
        assigner = BoundedAssigner(points, limits, prices)
        assigner.settle(centers)
        return rounding.whole_labels(assigner, centers, sizes, LloydParams(tol=0, max_iter=1, n_locked=k))


def _may_be_within(limits: Bounds, rough: LloydResult, sample: Points, points: Points) -> bool:
    """Return whether a fit that knows no bounds is so near them on a sample that it may meet them on all the points."""
    if len(rough.centers) < len(limits.low):
        return False
    sizes = rough.tally.weights * (points.sample_weight.sum() / sample.sample_weight.sum())
    doubt = SIZE_DOUBT * math.sqrt(len(sizes) / len(sample))
    return bool((sizes * (1 + doubt) >= limits.low).all() and (sizes * (1 - doubt) <= limits.high).all())


def _random_starts(problem: Problem, points: Points, k: int, params: Params, random_state: RandomState) -> list[_Start]:
    """Return starts that are seeded by k-means++, which suits loose bounds, and by weight, which suits tight ones."""
    factor = np.interp(k, list(STARTS_BY_K), list(STARTS_BY_K.values()))
    n_starts = SCHEDULES[params.effort].n_starts * params.restarts * factor
    starts = []
    for number in range(math.ceil(n_starts) if k > problem.n_locked else 0):
        if number % 2:
            seeds = seeding.kmeans_plusplus(points, k, seeding.usual_trials(k), random_state, given=problem.lock)
            seeds = pad_with_copies(seeds, k)[problem.n_locked :]
        else:
            seeds = points.rows[draw_by_weight(points.sample_weight, k - problem.n_locked, random_state)]
        starts.append(_Start(engine.starting_centers(problem, seeds.astype(np.float64))))
    return starts


def _race(
    starts: list[_Start],
    samples: list[Points],
    points: Points,
    limits: Bounds,
    schedule: Schedule,
    lloyd_params: LloydParams,
) -> list[_Start]:
    """Refine the starts on each sample in turn, and return those that may be the best on all the points."""
    tol = schedule.first_tol
    for sample in samples or [points]:
        sample_limits = limits if sample is points else bounds.for_sample(limits, sample, points)
        refine = partial(_refine, sample=sample, limits=sample_limits, lloyd_params=lloyd_params._replace(tol=tol))
        starts = _survivors(parallel.run(refine, starts), sample)
        tol = schedule.sample_tol
    return starts


def _refine(start: _Start, *, sample: Points, limits: Bounds, lloyd_params: LloydParams) -> _Start:
    assigner = BoundedAssigner(sample, limits, start.prices)
    result = lloyd(assigner, start.centers, lloyd_params)
    return _Start(result.centers, assigner.prices, result.error, start.passes + result.passes)


def _survivors(starts: list[_Start], sample: Points) -> list[_Start]:
    """Return the best few of some starts that differ from one another, and that only chance may have ranked."""
    best, *others = sorted(starts, key=lambda start: start.error)
    max_error = best.error * (1 + CHANCE / math.sqrt(len(sample)))
    max_square = SAME_CENTERS * best.error / sample.sample_weight.sum()
    survivors = [best]
    for start in others:
        if len(survivors) >= SURVIVING_SHARE * len(starts) or start.error > max_error:
            break
        if all(nearest(start.centers, other.centers)[1].mean() > max_square for other in survivors):
            survivors.append(start)
    return survivors


def _find_prices(centers: Floats, samples: list[Points], points: Points, limits: Bounds) -> Floats | None:
    """Return the prices of fixed centers on the last of some samples, if there are any."""
    prices = None
    for sample in samples:
        assigner = BoundedAssigner(sample, bounds.for_sample(limits, sample, points), prices)
        assigner.settle(centers)
        prices = assigner.prices
    return prices


def _finish(starts: list[_Start], points: Points, sizes: Sizes, limits: Bounds, lloyd_params: LloydParams) -> Fit:
    """Refine the starts on all the points, and return the best, with every point whole and each center at its mean."""

    def run(start: _Start) -> tuple[LloydResult, BoundedAssigner]:
        assigner = BoundedAssigner(points, limits, start.prices)
        return lloyd(assigner, start.centers, lloyd_params).plus_passes(start.passes), assigner

    result, assigner = min(map(run, starts), key=lambda finished: finished[0].error)
    labels = rounding.whole_labels(assigner, result.centers, sizes, lloyd_params)
    centers = next_centers(result.centers, tally_points(points, labels, result.centers), lloyd_params)
    return GivenLabels(points, labels).as_fit(centers, passes=result.passes, stop=result.stop)
