"""Fitting many clusters: seed region by region, refine among neighboring centers, and then check exactly."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster import sampling, seeding
from quantize.cluster.assign import assigners
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.assign.regional import MAX_CANDIDATES, TILE, Choices, Frame, Regional, choose
from quantize.cluster.lloyd import LloydParams, LloydResult, lloyd
from quantize.cluster.params import Effort, Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy import tails
from quantize.cluster.strategy.swaps import swap
from quantize.cluster.tally import Assigner, members_of


class Plan(NamedTuple):
    """How hard an effort tries. A round is Lloyd among neighbors, swaps with more of that, and an exact pass."""

    samples_per_cluster: float  # that it refines on
    n_neighbors: int
    tol: float
    max_iter: int  # of each run of Lloyd
    swaps: int  # in a round, each of many clusters
    rounds: int


_PLANS: dict[Effort, Plan] = {
    "fast": Plan(200, TILE, tol=1e-3, max_iter=1, swaps=0, rounds=1),
    "default": Plan(math.inf, TILE, tol=2e-4, max_iter=8, swaps=3, rounds=1),
    "best": Plan(math.inf, 2 * TILE, tol=2e-5, max_iter=20, swaps=6, rounds=3),
}
# Regions measure faster from this k up, or from half of it with this many features. A kd-tree is better on very few.
MIN_K, MANY_FEATURES, MIN_FEATURES = 256, 256, 5
MIN_CENTER_CELLS, MIN_POINTS_PER_CLUSTER, MIN_CELLS = 4096, 2, 1 << 17
# Narrow points gain little from Hartigan's rule, so they take more passes, which are cheap, momentum and a swap.
NARROW_FEATURES, NARROW_PASSES, NARROW_MOMENTUM = 48, 2, 0.9
# Clusters are tight if they leave under this share of the regions' error. Then one that is misplaced costs much, so
# swaps and rounds go on, whatever the plan, for as long as each makes a large gain.
TIGHT, LARGE_GAIN = 0.5, 0.01
SWAP_TOLS = 5  # such a swap must be estimated to gain so many times the plan's `tol`, to be worth the passes after it
REGIONS_PER_ROOT_K = 1.4  # a few more than √k, since those of wide points come out uneven
MAX_REACH = 300  # RMS errors from the middle to a center; farther out, float32 cannot tell its neighbors
REGION_SAMPLES, REGION_PASSES = 48, 3  # for each region, and over them, to find the regions
SEEDING_SAMPLES, MIN_SEEDING_SAMPLE, SEEDING_TRIALS = 6, 64, 3  # for each seed, and in a region
MAX_SEEDS_AT_ONCE = 128  # k-means++ grows as their square, so a larger region is seeded in interleaved parts
# Seeds that are pure noise leave twice the error of the middle alone. They are drawn in by this much of that ratio.
SHRINKAGE, MAX_SHRINKAGE, PROBES = 0.625, 0.75, 32


def suits(n_samples: int, n_features: int, k: int) -> bool:
    many = (k >= MIN_K and k * n_features >= MIN_CENTER_CELLS) or (2 * k >= MIN_K and n_features >= MANY_FEATURES)
    enough = n_samples >= MIN_POINTS_PER_CLUSTER * k and n_samples * n_features >= MIN_CELLS
    return many and enough and n_features >= MIN_FEATURES


def fit(
    every: Points, k: int, fit_params: Params, params: LloydParams, random_state: RandomState
) -> tuple[LloydResult, Assigner] | None:
    """A fit and its exact assigner, or None if regions do not suit these points, as with a tail or far groups."""
    if not suits(len(every), every.n_features, k):
        return None
    is_exact = fit_params.effort == "best" or fit_params.tol is not None or fit_params.max_iter is not None
    found = _by_neighbors(every, k, _PLANS[fit_params.effort], params, is_exact, random_state)
    if found is None:
        return None
    exact, passes = found
    final = lloyd(exact, exact.centers, params if is_exact else params._replace(max_iter=0))
    return final._replace(passes=passes + final.passes, stop=final.stop if is_exact else "tol"), exact


def _by_neighbors(
    every: Points, k: int, plan: Plan, params: LloydParams, keeps_bounds: bool, random_state: RandomState
) -> tuple[assigners.BruteForce, int] | None:
    """An exact assigner whose last pass was on the best centers, and the passes. For more, it `keeps_bounds`."""
    points = every
    if len(every) > 2 * plan.samples_per_cluster * k:
        points = sampling.sample(every, int(plan.samples_per_cluster * k), random_state)
    if (regional := _start(points, k, plan, params, random_state)) is None:
        return None
    passes = _settle(regional, plan, params)
    if points is not every:
        exact = (assigners.ActiveSet if keeps_bounds else assigners.BruteForce)(every)
        return None if tails.has_tail(exact, regional.means(params)) else (exact, passes)
    turn = 1
    while True:
        error, is_tight = regional.error, _is_tight(regional)
        exact = regional.exact_pass(regional.means(params))
        if turn >= plan.rounds and not (is_tight and regional.error < (1 - LARGE_GAIN) * error):
            return exact, passes
        del exact  # which holds a copy of the centers
        turn, passes = turn + 1, passes + _settle(regional, plan, params)


def _start(points: Points, k: int, plan: Plan, params: LloydParams, random_state: RandomState) -> Regional | None:
    """The regional assigner, with each point at its nearest seed; or None if regions do not suit the points."""
    with assigners.ONE_BLAS_THREAD:
        if (seeded := _seed(points, k, random_state)) is None:
            return None
    frame, centers, labels = seeded
    regional = Regional(points, frame, plan.n_neighbors, params.spherical)
    tally, reach = regional.start(labels, centers), nearest(centers, frame.origin[None])[1].max()
    return regional if reach <= MAX_REACH**2 * tally.errors.sum() / tally.weights.sum() else None


def _settle(regional: Regional, plan: Plan, params: LloydParams) -> int:
    """Run Lloyd among neighbors, and again after each set of swaps. Returns the passes."""
    is_narrow = regional.points.n_features < NARROW_FEATURES
    max_iter = min(plan.max_iter + NARROW_PASSES * is_narrow, params.max_iter)
    local = params._replace(tol=plan.tol, max_iter=max_iter, momentum=NARROW_MOMENTUM * is_narrow)
    passes, before = 0, math.inf
    for n_swaps in count():
        more, stop = lloyd(regional, regional.means(params), local)[2:]  # keeping the centers would hold a copy
        passes += more
        is_gaining, before = regional.error < (1 - LARGE_GAIN) * before, regional.error
        if n_swaps < max(plan.swaps, is_narrow):
            goes_on = swap(regional) or stop == "max-iter"
        else:
            goes_on = is_gaining and _is_tight(regional) and swap(regional, SWAP_TOLS * plan.tol)
        if not goes_on:
            break
    return passes


def _is_tight(regional: Regional) -> bool:
    return bool(0 < regional.error * regional.frame.scale**2 < TIGHT * regional.tally.weights.sum())


def _seed(points: Points, k: int, random_state: RandomState) -> tuple[Frame, Floats, Labels] | None:
    """Split the points into about √k regions, and seed each alone. Returns the seeds, and each point's among them."""
    n_regions = round(math.sqrt(k) * (1 if points.n_features < NARROW_FEATURES else REGIONS_PER_ROOT_K))
    rough, origin = _regions(points, n_regions, random_state)
    if not rough.error > 0:
        return None
    frame = Frame(origin, 1 / math.sqrt(rough.error / rough.tally.weights.sum()))
    middles, rows = frame.of(rough.centers), np.arange(len(points), dtype=np.int32)
    everywhere = _choices(frame, middles, np.zeros_like(middles[:1]), [len(middles)])
    _, regions, costs = choose(points, rows, np.zeros_like(rows), everywhere)
    errors = costs[:, 0].astype(np.float64) ** 2
    by_region = np.bincount(regions, errors * points.sample_weight, len(middles)).astype(np.float64)
    if not 0 < by_region.sum() < math.inf or tails.are_tailed(errors, points.weights, by_region.sum(), k):
        return None
    sizes = np.bincount(regions, minlength=len(middles))
    shares = _shares(by_region, sizes, k)
    members = members_of(regions, len(middles))
    states = [RandomState(random_state.next_seed()) for _ in middles]
    seeds, ends = np.empty((shares.sum(), points.n_features)), np.cumsum(shares)

    def seed(at: int) -> bool:
        """Whether the region has distinct points enough for its share."""
        found = _seed_region(points, members[at], rough.centers[at], shares[at], states[at])
        seeds[ends[at] - len(found) : ends[at]] = found
        return bool(len(found) == shares[at])

    if len(seeds) < k or not all(parallel.run(seed, range(len(middles)))):
        return None
    rows, found, _ = choose(points, rows, regions, _choices(frame, frame.of(seeds), middles, shares.tolist()))
    regions[rows] = found
    return frame, seeds, regions


def _regions(points: Points, n_regions: int, random_state: RandomState) -> tuple[LloydResult, Floats]:
    """A rough fit to a sample, and a (d,) point amid that sample."""
    sample = sampling.sample(points, REGION_SAMPLES * n_regions, random_state).finite()
    mean = sample.rows[:].mean(axis=0, dtype=np.float64)
    first = _seed_region(sample, np.arange(len(sample)), mean, n_regions, random_state)
    return lloyd(assigners.BruteForce(sample), first, LloydParams(0, REGION_PASSES)), sample.rough_median()


def _choices(frame: Frame, centers: np.ndarray, anchors: np.ndarray, counts: list[int]) -> Choices:
    """Each group chooses among the next so many centers, by plain distance."""
    slots = np.arange(-(-max(counts) // TILE) * TILE, dtype=np.int32)
    candidates = np.where(slots < np.c_[counts], np.c_[np.cumsum(counts) - counts] + slots, -1).astype(np.int32)
    return Choices(centers, anchors, candidates, np.zeros(len(centers), np.float32), frame)


def _shares(errors: Floats, sizes: np.ndarray, k: int) -> np.ndarray:
    """How many of k centers each region gets: by its error (D'Hondt's rule), and from one up to its points."""
    places = np.arange(min(k, MAX_CANDIDATES))
    claims = np.where(places < np.c_[sizes], np.where(places, np.c_[errors] / np.maximum(places, 1), np.inf), -1)
    chosen = np.argsort(-claims, axis=None, kind="stable")[:k]
    return np.bincount(chosen[claims.flat[chosen] >= 0] // len(places), minlength=len(sizes))


def _seed_region(points: Points, rows: np.ndarray, middle: Floats, k: int, random_state: RandomState) -> Floats:
    """Seeds by k-means++, drawn towards the region's middle by as much as they seem to be noise.

    A point in many dimensions is mostly noise, so as a seed it would draw no point but itself.
    """
    if not k:
        return np.empty((0, points.n_features))
    parts, n_parts = [], math.ceil(k / MAX_SEEDS_AT_ONCE)
    for part in range(n_parts):
        some, n_seeds = rows[part::n_parts], len(range(part, k, n_parts))
        sample = points[some[:: max(1, len(some) // max(SEEDING_SAMPLES * n_seeds, MIN_SEEDING_SAMPLE))]]
        parts.append(seeding.kmeans_plusplus(sample, n_seeds, SEEDING_TRIALS, random_state))
    offsets = np.concatenate(parts)
    offsets -= middle
    others = points.rows[rows[min(1, len(rows) - 1) :: -(-len(rows) // PROBES)]] - middle
    whole = np.einsum("ij,ij", others, others)
    left = whole + (np.einsum("ij,ij->i", offsets, offsets) - 2 * others @ offsets.T).min(axis=1).sum()
    offsets *= 1 - min(max(left, 0) / (whole or 1) * SHRINKAGE, MAX_SHRINKAGE)
    return np.add(offsets, middle, out=offsets)
