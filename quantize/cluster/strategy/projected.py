"""A fast fit of many clusters to wide points, such as embeddings, which does most of its work in a subspace.

1. The points are projected onto their main axes, and clustered there by regions.
2. Each center is the mean of its points in the whole space.
3. A pruned search gives at least 99% of the points their nearest center. Where it cannot, an exact pass does.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.lloyd import Fit, LloydParams, LloydResult, Pass, lloyd, next_centers
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import SUBSPACE_SCHEDULE, choose_subspace_schedule
from quantize.cluster.strategy import regions
from quantize.cluster.tally import Tally
lazy from quantize.cluster import sampling
lazy from quantize.cluster.assign.given_labels import GivenLabels, tally_errors
lazy from quantize.cluster.assign.pruned_search import HeadStart, PrunedSearch
lazy from quantize.cluster.assign.subspace import Subspace, find_subspace
lazy from quantize.cluster.strategy import tails
lazy from quantize.cluster.strategy.region_seeding import fit_roughly

# With fewer of either, finding the subspace and checking the search take the time that they would save.
MIN_FEATURES = 192
MIN_POINTS = 6000

# The search takes the centers in groups. Smaller ones would be chosen more finely, and scored less quickly.
CENTERS_PER_GROUP = 64
MAX_GROUPS = 128


class _Found(NamedTuple):
    """What the fit in the subspace leaves for the search."""

    centers: Floats  # (k, d), in the whole space
    subspace: Subspace
    head_start: HeadStart | None  # None if the fit was on a sample
    passes: int


def fit(points: Points, k: int, params: Params, lloyd_params: LloydParams, random_state: RandomState) -> Fit | None:
    """Return a fit by way of a subspace, or None if that does not suit the job, or the points have a tail."""
    if not _suits(points, k, params):
        return None
    found = _find_centers(points, k, lloyd_params, random_state)
    if found is None:
        return None

    labeled = None
    if not params.needs_nearest:
        labeled = _label_by_search(points, found, lloyd_params, random_state)
    if labeled is None:
        labeled = _label_exactly(points, found.centers, lloyd_params)
    if labeled is None:
        return None
    return Fit(labeled.result.plus_passes(found.passes), labeled.assigner)


def _suits(points: Points, k: int, params: Params) -> bool:
    """Return whether the job is fast, wide and large, and has no option that takes more passes of Lloyd afterwards."""
    goes_on = params.merge > 0 or (params.tol, params.max_iter, params.max_error) != (None, None, None)
    if params.effort != "fast" or goes_on:
        return False
    return points.n_features >= MIN_FEATURES and len(points) >= MIN_POINTS and regions.is_large(points, k)


def _find_centers(points: Points, k: int, lloyd_params: LloydParams, random_state: RandomState) -> _Found | None:
    """Return k centers, or None if the subspace cannot hold the points or tell enough of them apart."""
    sample = points
    sample_size = int(SUBSPACE_SCHEDULE.samples_per_cluster * k)
    if len(points) > regions.WORTH_SAMPLING * sample_size:
        sample = sampling.sample(points, sample_size, random_state)
    subspace = find_subspace(sample, random_state)
    if subspace is None:
        return None
    projected = subspace.project(sample)
    if not np.isfinite(projected).all():
        return None

    schedule = choose_subspace_schedule(len(sample), k, is_sampled=sample is not points)
    # Projected points are not on the sphere, and their centers would mean nothing to an observer.
    subspace_params = lloyd_params._replace(spherical=False, observer=None)
    assigner = regions.start(Points(projected, sample.weights), k, schedule, subspace_params, random_state)
    if assigner is None:
        return None
    passes = regions.settle(assigner, schedule, subspace_params)
    if len(assigner.centers) < k:
        return None

    labels = assigner.labels()
    centers = _means(sample, labels, np.tile(subspace.frame.origin, (k, 1)), lloyd_params)
    head_start = HeadStart(projected, labels) if sample is points else None
    return _Found(centers, subspace, head_start, passes)


def _means(points: Points, labels: Labels, origins: Floats, lloyd_params: LloydParams) -> Floats:
    """Return the (k, d) mean of each cluster, by adding up its points' offsets from its row of `origins`."""
    tally = Tally.empty(origins)
    tally.add_points(points, origins, rows=np.arange(len(points)), labels=labels)
    return next_centers(origins, tally, lloyd_params)


def _label_by_search(points: Points, found: _Found, lloyd_params: LloydParams, random_state: RandomState) -> Fit | None:
    """Return the fit with the labels of a pruned search, or None if it takes an exact pass."""
    k = len(found.centers)
    projected_centers = found.subspace.project(Points(found.centers))
    n_groups = min(math.ceil(k / CENTERS_PER_GROUP), MAX_GROUPS)
    with ONE_BLAS_THREAD:
        middles = fit_roughly(Points(projected_centers), n_groups, random_state).centers
    search = PrunedSearch(points, found.centers, found.subspace, middles=middles, head_start=found.head_start)
    nearly_nearest = search.run(random_state)
    if nearly_nearest is None:
        return None
    labels, errors = nearly_nearest
    tally = tally_errors(points, labels, errors, k)
    result = LloydResult(found.centers, tally, passes=1, stop="tol")
    if not tally.weights.all() or not math.isfinite(result.error):
        return None
    if tails.errors_show_tail(errors, points.weights, result.error, k):
        return None
    if lloyd_params.observer:
        lloyd_params.observer(Pass(result.centers, result.error, is_trial=False))
    return Fit(result, GivenLabels(points, labels))


def _label_exactly(points: Points, centers: Floats, lloyd_params: LloydParams) -> Fit | None:
    """Return the fit with exact labels and no empty cluster, or None if the points have a tail."""
    exact = BruteForce(points)
    if tails.has_tail(exact, centers):
        return None
    result = lloyd(exact, centers, lloyd_params._replace(max_iter=0))
    return Fit(result._replace(stop="tol"), exact)
