"""Fitting many clusters, where comparing every point with every center in every pass would be too slow.

`region_seeding` splits the points into about √k regions and seeds each alone. The fit then goes in rounds:

1. Lloyd runs on the neighbor assigner, in which a point meets only the neighbors of its center.
2. `swaps` moves centers to where they are needed more, and Lloyd runs again after each batch.
3. One exact pass gives every point its nearest center.
"""

import math
from itertools import count
from typing import NamedTuple

from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.lloyd import Fit, LloydParams, lloyd
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import REGION_SCHEDULES, RegionSchedule
lazy from quantize.cluster import sampling
lazy from quantize.cluster.assign.active_set import ActiveSet
lazy from quantize.cluster.assign.labeling import nearest
lazy from quantize.cluster.assign.neighboring_centers import NeighborAssigner
lazy from quantize.cluster.strategy import tails
lazy from quantize.cluster.strategy.region_seeding import seed_by_region
lazy from quantize.cluster.strategy.swaps import swap

# Where regions measure faster than a summary.
MIN_K = 256
MIN_CENTER_CELLS = 4096  # k x d
MANY_FEATURES = 256  # from here up, half of MIN_K is enough
MIN_FEATURES = 5  # on fewer, a kd-tree is better
MIN_POINTS_PER_CLUSTER = 2
MIN_POINT_CELLS = 1 << 17  # n x d

WORTH_SAMPLING = 2  # a sample must be this many times smaller than what it stands for
MAX_REACH = 300  # RMS errors from the frame's origin to a center; farther out, float32 cannot tell its neighbors apart
WIDE_REGIONS_PER_ROOT_K = 1.4  # a few more than √k, since the regions of wide points come out uneven

# Narrow points gain little from Hartigan's rule, so they take more passes, which are cheap, momentum and a swap.
NARROW_FEATURES = 48  # points with fewer are narrow
NARROW_EXTRA_PASSES = 2
NARROW_MOMENTUM = 0.9
NARROW_MIN_SWAP_BATCHES = 1

# A misplaced center costs much where clusters are tight. There swaps and rounds go on beyond the schedule, for as long
# as each makes a large gain.
TIGHT_ERROR_SHARE = 0.5  # clusters are tight if they leave under this share of the regions' error
LARGE_GAIN = 0.01  # of the error
EXTRA_SWAP_TOLS = 5  # an extra batch must promise so many times the schedule's `tol`, to be worth the passes after it


class _Refined(NamedTuple):
    """What the rounds leave for the last run of Lloyd."""

    exact: BruteForce  # is over all the points, and its last pass was on the best centers
    passes: int


def fit(points: Points, k: int, params: Params, lloyd_params: LloydParams, random_state: RandomState) -> Fit | None:
    """Return a fit by regions, or None if they do not suit the points, such as those with a tail or far groups."""
    if not is_large(points, k):
        return None
    ends_with_lloyd = params.effort == "best" or params.tol is not None or params.max_iter is not None
    schedule = REGION_SCHEDULES[params.effort]
    if len(points) > WORTH_SAMPLING * schedule.samples_per_cluster * k:
        refined = _refine_on_sample(points, k, schedule, lloyd_params, random_state, keep_bounds=ends_with_lloyd)
    else:
        refined = _refine_on_all(points, k, schedule, lloyd_params, random_state)
    if refined is None:
        return None

    exact, passes = refined
    if ends_with_lloyd:
        result = lloyd(exact, exact.centers, lloyd_params)
    else:
        result = lloyd(exact, exact.centers, lloyd_params._replace(max_iter=0))
        result = result._replace(stop="tol")
    return Fit(result.plus_passes(passes), exact)


def is_large(points: Points, k: int) -> bool:
    """Return whether a job of this shape is faster by regions."""
    n_samples, n_features = points.rows.shape
    if n_features < MIN_FEATURES:
        return False
    if n_samples < MIN_POINTS_PER_CLUSTER * k or n_samples * n_features < MIN_POINT_CELLS:
        return False
    if n_features >= MANY_FEATURES:
        return 2 * k >= MIN_K
    return k >= MIN_K and k * n_features >= MIN_CENTER_CELLS


def _refine_on_all(
    points: Points, k: int, schedule: RegionSchedule, lloyd_params: LloydParams, random_state: RandomState
) -> _Refined | None:
    """Make the schedule's rounds on all the points, and more while tight clusters gain much from the exact pass."""
    assigner = start(points, k, schedule, lloyd_params, random_state)
    if assigner is None:
        return None
    passes = 0
    n_rounds = 0
    last_round_error = math.inf
    while True:
        passes += settle(assigner, schedule, lloyd_params)
        error_before = assigner.error
        is_tight = _is_tight(assigner)
        exact = assigner.exact_pass(assigner.means(lloyd_params))
        n_rounds += 1
        # A round may only win back what its own swaps lost, and such rounds could go on for ever.
        made_progress = assigner.error < last_round_error
        last_round_error = assigner.error
        is_worth_more = is_tight and made_progress and _is_large_gain(error_before, assigner.error)
        if n_rounds >= schedule.rounds and not is_worth_more:
            return _Refined(exact, passes)
        del exact  # which holds a copy of the centers


def _refine_on_sample(
    points: Points,
    k: int,
    schedule: RegionSchedule,
    lloyd_params: LloydParams,
    random_state: RandomState,
    *,
    keep_bounds: bool,
) -> _Refined | None:
    """Make one round on a sample, with its exact pass over all the points. Return None if that pass shows a tail.

    With `keep_bounds`, the exact assigner is one that makes further passes cheap.
    """
    sample = sampling.sample(points, int(schedule.samples_per_cluster * k), random_state)
    assigner = start(sample, k, schedule, lloyd_params, random_state)
    if assigner is None:
        return None
    passes = settle(assigner, schedule, lloyd_params)
    exact = ActiveSet(points) if keep_bounds else BruteForce(points)
    if tails.has_tail(exact, assigner.means(lloyd_params)):
        return None
    return _Refined(exact, passes)


def start(
    points: Points, k: int, schedule: RegionSchedule, lloyd_params: LloydParams, random_state: RandomState
) -> NeighborAssigner | None:
    """Return the neighbor assigner with each point at its seed, or None if regions do not suit the points."""
    regions_per_root_k = 1 if _is_narrow(points) else WIDE_REGIONS_PER_ROOT_K
    n_regions = round(math.sqrt(k) * regions_per_root_k)
    with ONE_BLAS_THREAD:
        seeds = seed_by_region(points, k, n_regions, random_state, allows_tail=schedule.allows_tail)
    if seeds is None:
        return None

    assigner = NeighborAssigner(points, seeds.frame, n_neighbors=schedule.n_neighbors, spherical=lloyd_params.spherical)
    tally = assigner.start(seeds.labels, seeds.centers)
    _, squares_from_origin = nearest(seeds.centers, seeds.frame.origin[None])
    max_square = MAX_REACH**2 * tally.errors.sum() / tally.weights.sum()
    return assigner if squares_from_origin.max() <= max_square else None


def settle(assigner: NeighborAssigner, schedule: RegionSchedule, lloyd_params: LloydParams) -> int:
    """Run Lloyd among neighbors, and again after each batch of swaps. Return how many passes that took."""
    max_iter = schedule.max_iter
    momentum = schedule.momentum
    planned_batches = schedule.swap_batches
    if _is_narrow(assigner.points):
        max_iter += NARROW_EXTRA_PASSES
        momentum = NARROW_MOMENTUM
        planned_batches = max(planned_batches, NARROW_MIN_SWAP_BATCHES)
    run_params = lloyd_params._replace(
        tol=schedule.tol, max_iter=min(max_iter, lloyd_params.max_iter), momentum=momentum
    )

    passes = 0
    last_error = math.inf
    for n_batches in count():
        result = lloyd(assigner, assigner.means(lloyd_params), run_params)
        passes += result.passes
        was_cut_short = result.stop == "max-iter"
        del result  # which holds a copy of the centers
        gained_much = _is_large_gain(last_error, assigner.error)
        last_error = assigner.error

        if n_batches < planned_batches:
            swapped = swap(assigner)
            if not swapped and not was_cut_short:
                break
        elif gained_much and _is_tight(assigner):
            swapped = swap(assigner, least_gain=EXTRA_SWAP_TOLS * schedule.tol)
            if not swapped:
                break
        else:
            break
    return passes


def _is_narrow(points: Points) -> bool:
    return points.n_features < NARROW_FEATURES


def _is_tight(assigner: NeighborAssigner) -> bool:
    """Return whether the clusters leave much less error than the regions did."""
    # In the frame's scale, the regions left an error of 1 for each unit of weight.
    scaled_error = assigner.error * assigner.frame.scale**2
    return bool(0 < scaled_error < TIGHT_ERROR_SHARE * assigner.tally.weights.sum())


def _is_large_gain(error_before: float, error_after: float) -> bool:
    return error_after < (1 - LARGE_GAIN) * error_before
