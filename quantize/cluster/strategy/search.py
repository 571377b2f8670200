"""One seeded run of k-means: find good centers on a summary of the points, then refine them on all.

The summary is whichever of these suits the points:

- none, if they are few;
- a grid, in few dimensions;
- a uniform sample, in more;
- a stratified sample, if a uniform one would miss a tail, or if the points are on other machines.
"""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster import seeding
from quantize.cluster.assign import assigners
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.assign.brute_force import pass_cost
from quantize.cluster.assign.kd_tree import KdTree
from quantize.cluster.lloyd import Fit, LloydParams, LloydResult, lloyd, pad_with_copies
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import Schedule
from quantize.cluster.source import PointSource
from quantize.cluster.tally import Assigner
lazy from quantize.cluster import sampling
lazy from quantize.cluster.strategy import grid, projected, regions, tails
lazy from quantize.cluster.strategy.breathing import breathe

MAX_GRID_FEATURES = 4  # up to here a grid summarizes better than a sample
MANY_CENTERS = 16_384  # beyond it, breathing and greedy seeding, which grow as k², would take most of the time
FEW_TRIALS = 3  # candidates for each k-means++ seed when time matters most

# The smallest samples, however small k is. Smaller ones save no time that can be measured.
MIN_SAMPLE = 2048
MIN_SEEDING_SAMPLE = 1024
MIN_LARGE_SAMPLE = 8192  # for a stratified sample, and for the last one that a fast fit refines on

WORTH_SAMPLING = 2  # a sample must be this many times smaller than what it stands for
SAMPLE_GROWTH = 4  # from one sample to the next, on the way to all the points
SETTLED_PASSES = 2  # a run of Lloyd that ends within so many passes began with centers that had settled
FAST_SAMPLES_PER_CLUSTER = 512  # the most that a fast fit refines on
FAST_GRID_LIMIT = 8 * FAST_SAMPLES_PER_CLUSTER  # points a cluster, past which gridding them all is too slow for it

# About how many passes each stage takes. The choice of an assigner goes by that.
SUMMARY_PASSES = 10
SAMPLE_PASSES = 6
FINAL_PASSES = 12
FAST_FINAL_PASSES = 4

MIN_BREATHING_PASSES = 12  # enough for a breath or two
MAX_BREATHING_FACTOR = 60  # breathing gets at most this many times the schedule's number of passes
GRID_BREATHING_FACTOR = 4  # in few dimensions a kd-tree makes passes this much cheaper than `pass_cost` says
MAX_TOL_FACTOR = 3  # how far well-separated clusters may loosen the tolerance


class Search:
    """One run of k-means for k clusters, of which the centers in `lock` are the first. Call `run` once."""

    def __init__(
        self,
        source: PointSource,
        k: int,
        *,
        lock: Floats | None,
        params: Params,
        schedule: Schedule,
        lloyd_params: LloydParams,
        random_state: RandomState,
    ) -> None:
        self._source = source
        self._k = k
        self._lock = lock
        self._params = params
        self._schedule = schedule
        self._lloyd_params = lloyd_params  # `_find_centers` adapts their `tol` to the points
        self._random_state = random_state
        self._sample_size = max(schedule.samples_per_cluster * k, MIN_SAMPLE)
        self._passes = 0  # of all the stages so far

    def run(self) -> Fit:
        """Return the fit, by way of the summary that suits the points."""
        points = self._source.local
        if points is None:
            median = self._sample(self._sample_size).rough_median()
            return self._fit_by_stratified_sample(rough_centers=median[None])

        if self._lock is None:
            for strategy in (projected.fit, regions.fit):
                fit = strategy(points, self._k, self._params, self._lloyd_params, self._random_state)
                if fit is not None:
                    return fit

        schedule = self._schedule
        suits_grid = points.n_features <= MAX_GRID_FEATURES
        n_cells = schedule.cells_per_cluster * self._k
        summary_size = n_cells if suits_grid else self._sample_size
        if not schedule.summarizes or len(points) <= WORTH_SAMPLING * summary_size:
            return self._fit_without_summary(points)
        if suits_grid and (schedule.refines_on_all or len(points) <= FAST_GRID_LIMIT * self._k):
            return self._fit_by_grid(points, n_cells)
        return self._fit_by_uniform_sample(points)

    def _fit_without_summary(self, points: Points) -> Fit:
        result, assigner = self._find_centers(points.finite())
        return self._finish(assigner, result, refine=not self._schedule.will_polish(result))

    def _fit_by_grid(self, points: Points, n_cells: int) -> Fit:
        result, _ = self._find_centers(grid.summarize(points, self._k, n_cells, self._random_state))
        passes = FINAL_PASSES if self._schedule.refines_on_all else FAST_FINAL_PASSES
        return self._finish(self._source.assigner(self._k, passes), result, refine=True)

    def _fit_by_uniform_sample(self, points: Points) -> Fit:
        """Start again on a stratified sample if the uniform one, or a pass over all the points, shows a tail."""
        sample = self._sample(self._sample_size)
        if tails.needs_stratifying(sample):
            return self._fit_by_stratified_sample(rough_centers=sample.rough_median()[None])
        result = self._find_centers(sample).result
        result = self._refine_on_larger_samples(result)

        are_few = len(points) <= WORTH_SAMPLING * FAST_SAMPLES_PER_CLUSTER * self._k
        refine = self._schedule.refines_on_all or are_few
        assigner = assigners.choose(points, self._k, FINAL_PASSES if refine else 1)
        if tails.has_tail(assigner, result.centers):
            return self._fit_by_stratified_sample(rough_centers=result.centers)
        return self._finish(assigner, result, refine=refine)

    def _fit_by_stratified_sample(self, rough_centers: Floats) -> Fit:
        """Stratify one sample by the rough centers to get seeds, and then the summary by those seeds."""
        size = max(SAMPLE_GROWTH * self._sample_size, MIN_LARGE_SAMPLE)
        seeds = self._seed(assigners.choose(self._sample(size, rough_centers), self._k, 1))
        result, _ = self._find_centers(self._sample(size, seeds))

        refine = self._schedule.refines_on_all
        assigner = self._source.assigner(self._k, FINAL_PASSES if refine else 1)
        return self._finish(assigner, result, refine=refine)

    def _find_centers(self, summary: Points) -> Fit:
        """Return a fit to the summary: seed by k-means++, run Lloyd, and then improve on that by breathing."""
        schedule = self._schedule
        breathing_passes = self._breathing_passes(summary)
        assigner = assigners.choose(summary, self._k, SUMMARY_PASSES + breathing_passes)
        result = self._lloyd(assigner, self._seed(assigner), self._lloyd_params._replace(tol=schedule.summary_tol))

        tol_factor = self._tol_factor(result)
        self._lloyd_params = self._lloyd_params._replace(tol=schedule.tol * tol_factor)

        patience = schedule.patience
        if schedule.summarizes:
            patience = min(patience, self._k - 1)
        result = breathe(
            assigner,
            result,
            self._lloyd_params._replace(tol=schedule.summary_tol * min(tol_factor, 1)),
            self._random_state,
            max_passes=breathing_passes,
            patience=patience,
        )
        self._passes += result.passes
        return Fit(result, assigner)

    def _seed(self, assigner: LocalAssigner) -> Floats:
        """Return up to k seeds by greedy k-means++ on the assigner's points, the locked centers first."""
        points = assigner.points
        if isinstance(assigner, KdTree):
            points = points[assigner.order]  # neighbors in space share a tile, so most tiles can be skipped
        elif points.n_features > MAX_GRID_FEATURES and self._schedule.summarizes:
            # In many dimensions each seed costs a whole pass, so a smaller sample must do.
            size = max(MIN_SEEDING_SAMPLE, self._schedule.seeding_samples_per_cluster * self._k)
            if len(points) > size and not tails.needs_stratifying(points):
                points = sampling.sample(points, size, self._random_state)

        if self._params.effort == "fast" or self._k > MANY_CENTERS:
            trials = FEW_TRIALS
        else:
            trials = seeding.usual_trials(self._k)
        return seeding.kmeans_plusplus(points, self._k, trials, self._random_state, given=self._lock)

    def _tol_factor(self, result: LloydResult) -> float:
        """Return what to multiply the schedule's tolerances by, given a first result. The user's `tol` stays as it is.

        On noise in many dimensions, most error is beyond any center's reach, so a real gain is a smaller share of it.
        """
        if result.error > 0 and self._params.tol is None:
            return min(_between_cluster_error(result) / result.error, MAX_TOL_FACTOR)
        return 1.0

    def _breathing_passes(self, summary: Points) -> int:
        """Return how many passes over the summary take as long as the schedule's passes over all the points."""
        full_passes = self._schedule.breathing_passes
        summary_cost = pass_cost(len(summary), summary.n_features, self._k)
        full_cost = pass_cost(self._source.n_samples, self._source.n_features, self._k)
        affordable = full_passes / (summary_cost / full_cost)
        if summary.n_features <= MAX_GRID_FEATURES:
            affordable *= GRID_BREATHING_FACTOR
        passes = round(affordable)
        if not passes or self._k > MANY_CENTERS:
            return 0
        passes = min(passes, MAX_BREATHING_FACTOR * full_passes)
        return max(passes, MIN_BREATHING_PASSES)

    def _refine_on_larger_samples(self, result: LloydResult) -> LloydResult:
        """Run Lloyd on growing samples, since most of the moving can be done for less than a full pass."""
        refines_on_all = self._schedule.refines_on_all
        lloyd_params = self._lloyd_params
        if refines_on_all:  # then a sample need not settle as closely as all the points will
            lloyd_params = lloyd_params._replace(tol=lloyd_params.tol * SAMPLE_GROWTH)

        for size in self._larger_sample_sizes():
            assigner = assigners.choose(self._sample(size), self._k, SAMPLE_PASSES)
            result = self._lloyd(assigner, result.centers, lloyd_params)
            if refines_on_all and result.passes <= SETTLED_PASSES:
                break  # and go straight to all the points
        return result

    def _larger_sample_sizes(self) -> list[int]:
        """Return the sizes of the samples that lie between the summary and all the points, ascending."""
        n_samples = self._source.n_samples
        fast_limit = max(FAST_SAMPLES_PER_CLUSTER * self._k, MIN_LARGE_SAMPLE)
        if not self._schedule.refines_on_all and n_samples > WORTH_SAMPLING * fast_limit:
            largest = fast_limit
        else:
            largest = n_samples // SAMPLE_GROWTH
        if largest < WORTH_SAMPLING * self._sample_size:
            return []

        # The first step up from the summary may fall a little short of the usual growth.
        least_size = (SAMPLE_GROWTH - 1) * self._sample_size
        sizes = [largest]
        while sizes[0] // SAMPLE_GROWTH >= least_size:
            sizes.insert(0, sizes[0] // SAMPLE_GROWTH)
        return sizes

    def _finish(self, assigner: Assigner, result: LloydResult, *, refine: bool) -> Fit:
        """Label all the points by the result's centers and, with `refine`, run Lloyd on them."""
        centers = pad_with_copies(result.centers, self._k)
        if refine:
            final = self._lloyd(assigner, centers, self._lloyd_params)
        else:
            final = self._lloyd(assigner, centers, self._lloyd_params._replace(max_iter=0))
            final = final._replace(stop=result.stop)
        return Fit(final._replace(passes=self._passes), assigner)

    def _sample(self, size: int, rough_centers: Floats | None = None) -> Points:
        """Return about `size` of all the points, stratified by the `rough_centers` if there are any."""
        return self._source.sample(size, self._random_state, rough_centers).finite()

    def _lloyd(self, assigner: Assigner, centers: Floats, lloyd_params: LloydParams) -> LloydResult:
        """Run Lloyd, and count its passes."""
        result = lloyd(assigner, centers, lloyd_params)
        self._passes += result.passes
        return result


def _between_cluster_error(result: LloydResult) -> float:
    """Return how much less error the result's centers leave than a single center would."""
    weights = result.tally.weights
    offsets = result.centers - np.average(result.centers, axis=0, weights=weights)
    return float(np.einsum("i,ij,ij", weights, offsets, offsets))
