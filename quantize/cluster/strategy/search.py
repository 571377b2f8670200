"""One seeded run of k-means: find good centers on a summary of the points, then refine them on all."""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster import sampling, seeding
from quantize.cluster.assign import assigners
from quantize.cluster.assign.assigners import LocalAssigner, pass_cost
from quantize.cluster.lloyd import LloydParams, LloydResult, lloyd
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.schedule import Schedule
from quantize.cluster.source import PointSource
from quantize.cluster.strategy import grid, regions, tails
from quantize.cluster.strategy.breathing import breathe
from quantize.cluster.tally import Assigner

Fit = tuple[LloydResult, Assigner]  # the result, and the assigner over all points whose last pass was on its centers

GRID_FEATURES = 4  # up to here a grid summarizes better than a sample
MANY_CENTERS = 16_384  # beyond it, breathing and greedy seeding, which grow as k², would take most of the time
FEW_TRIALS = 3  # candidates for each k-means++ center when time matters most

# The smallest summaries and samples, however small k is. Smaller ones save no time that can be measured.
MIN_SAMPLE, MIN_SEEDING_SAMPLE, MIN_LARGE_SAMPLE = 2048, 1024, 8192
WORTH_SAMPLING = 2  # a sample must be this many times smaller than what it stands for
SAMPLE_GROWTH = 4  # from one sample to the next, on the way to all the points
FAST_SAMPLES_PER_CLUSTER = 512  # the most that a fast fit refines on
FAST_GRID_LIMIT = 8 * FAST_SAMPLES_PER_CLUSTER  # points a cluster, past which gridding them all is too slow for it

# About how many passes each stage takes, which is what `assigners.choose` goes by.
SUMMARY_PASSES, SAMPLE_PASSES, FINAL_PASSES, FAST_FINAL_PASSES = 10, 6, 12, 4

# Breathing gets at least enough passes for a breath or two, and at most this many times the schedule's number.
MIN_BREATHING_PASSES, MAX_BREATHING_FACTOR = 12, 60
GRID_BREATHING_FACTOR = 4  # in few dimensions a kd-tree makes passes this much cheaper than `pass_cost` says
MAX_TOL_FACTOR = 3  # how far well-separated clusters may loosen the tolerance


class Search:
    def __init__(
        self,
        source: PointSource,
        k: int,
        fit_params: Params,
        schedule: Schedule,
        params: LloydParams,
        lock: Floats | None,
        random_state: RandomState,
    ) -> None:
        self._source, self._k, self._fit_params, self._schedule = source, k, fit_params, schedule
        self._params, self._lock, self._random_state = params, lock, random_state
        self._sample_size = max(schedule.samples_per_cluster * k, MIN_SAMPLE)
        self._passes = 0

    def run(self) -> Fit:
        """Fit by way of the summary that suits the points: none, a grid, a uniform sample or a stratified one."""
        source, points, schedule = self._source, self._source.local, self._schedule
        if points is None:
            return self._on_stratified_sample(self._sample(self._sample_size).rough_median()[None])
        if self._lock is None and (
            fit := regions.fit(points, self._k, self._fit_params, self._params, self._random_state)
        ):
            return fit
        low_dimensional = source.n_features <= GRID_FEATURES
        summary_size = schedule.cells_per_cluster * self._k if low_dimensional else self._sample_size
        if not schedule.samples_per_cluster or source.n_samples <= WORTH_SAMPLING * summary_size:
            return self._on_all_points(points)
        if low_dimensional and (schedule.refines_on_all or source.n_samples <= FAST_GRID_LIMIT * self._k):
            return self._on_grid(points)
        return self._on_uniform_sample(points)

    def _on_all_points(self, points: Points) -> Fit:
        result, assigner = self._find_centers(points.finite())
        will_polish = self._schedule.polishing and len(result.centers) > 1 and result.error > 0
        return self._finish(assigner, result, refine=not will_polish)

    def _on_grid(self, points: Points) -> Fit:
        cells = self._schedule.cells_per_cluster * self._k
        result, _ = self._find_centers(grid.summarize(points, self._k, cells, self._random_state))
        passes = FINAL_PASSES if self._schedule.refines_on_all else FAST_FINAL_PASSES
        return self._finish(self._source.assigner(self._k, passes), result, refine=True)

    def _on_uniform_sample(self, points: Points) -> Fit:
        """Start again on a stratified sample if the sample, or a pass over all points, shows a tail."""
        sample = self._sample(self._sample_size)
        if tails.needs_stratifying(sample):
            return self._on_stratified_sample(sample.rough_median()[None])
        result = self._refine_on_larger_samples(self._find_centers(sample)[0])
        refine = self._schedule.refines_on_all or len(points) <= WORTH_SAMPLING * FAST_SAMPLES_PER_CLUSTER * self._k
        assigner = assigners.choose(points, self._k, FINAL_PASSES if refine else 1)
        if tails.has_tail(assigner, result.centers):
            return self._on_stratified_sample(result.centers)
        return self._finish(assigner, result, refine)

    def _on_stratified_sample(self, rough_centers: Floats) -> Fit:
        """Sample by distance from the rough centers to get seeds, then by distance from the seeds."""
        size, refine = max(SAMPLE_GROWTH * self._sample_size, MIN_LARGE_SAMPLE), self._schedule.refines_on_all
        seeds = self._seed(assigners.choose(self._sample(size, rough_centers), self._k, 1))
        result, _ = self._find_centers(self._sample(size, seeds))
        return self._finish(self._source.assigner(self._k, FINAL_PASSES if refine else 1), result, refine)

    def _sample(self, size: int, rough_centers: Floats | None = None) -> Points:
        return self._source.sample(size, self._random_state, rough_centers).finite()

    def _lloyd(self, assigner: Assigner, centers: Floats, params: LloydParams) -> LloydResult:
        result = lloyd(assigner, centers, params)
        self._passes += result.passes
        return result

    def _seed(self, assigner: LocalAssigner) -> Floats:
        """Up to k centers by greedy k-means++ on the assigner's points, the locked ones first."""
        points, k = assigner.points, self._k
        size = max(MIN_SEEDING_SAMPLE, self._schedule.seeding_samples_per_cluster * k)
        if isinstance(assigner, assigners.KdTree):
            points = points[assigner.order]  # neighbors in space share a tile, so most tiles can be skipped
        elif (
            points.n_features > GRID_FEATURES
            and self._schedule.samples_per_cluster
            and len(points) > size
            and not tails.needs_stratifying(points)
        ):
            points = sampling.sample(points, size, self._random_state)  # here each seed costs a whole pass
        trials = FEW_TRIALS if self._fit_params.effort == "fast" or k > MANY_CENTERS else seeding.usual_trials(k)
        return seeding.kmeans_plusplus(points, k, trials, self._random_state, self._lock)

    def _find_centers(self, points: Points) -> tuple[LloydResult, LocalAssigner]:
        """Seed with k-means++, run Lloyd, then try swaps by breathing. Also sets the tolerance of later stages."""
        schedule, budget = self._schedule, self._breathing_budget(points)
        assigner = assigners.choose(points, self._k, SUMMARY_PASSES + budget)
        result = self._lloyd(assigner, self._seed(assigner), self._params._replace(tol=schedule.search_tol))
        # On noise in many dimensions, most error is beyond any center's reach, so a real gain is a smaller share of it.
        tol_factor = 1.0
        if result.error > 0 and self._fit_params.tol is None:
            tol_factor = min(_between_cluster_error(result) / result.error, MAX_TOL_FACTOR)
        self._params = self._params._replace(tol=schedule.tol * tol_factor)
        params = self._params._replace(tol=schedule.search_tol * min(tol_factor, 1))
        patience = min(schedule.patience, self._k - 1) if schedule.samples_per_cluster else schedule.patience
        result, passes = breathe(assigner, result, params, self._random_state, budget, patience)
        self._passes += passes
        return result, assigner

    def _breathing_budget(self, summary: Points) -> int:
        """How many passes over the summary take as long as the schedule's passes over all the points."""
        source, k, allowed = self._source, self._k, self._schedule.breathing_passes
        share = pass_cost(len(summary), summary.n_features, k) / pass_cost(source.n_samples, source.n_features, k)
        passes = round(allowed / share * (GRID_BREATHING_FACTOR if summary.n_features <= GRID_FEATURES else 1))
        if not passes or k > MANY_CENTERS:
            return 0
        return max(min(passes, MAX_BREATHING_FACTOR * allowed), MIN_BREATHING_PASSES)

    def _refine_on_larger_samples(self, result: LloydResult) -> LloydResult:
        """Run Lloyd on growing samples, since most of the moving can be done for less than a full pass."""
        n_samples, thorough = self._source.n_samples, self._schedule.refines_on_all
        fast_limit = max(FAST_SAMPLES_PER_CLUSTER * self._k, MIN_LARGE_SAMPLE)
        capped = not thorough and n_samples > WORTH_SAMPLING * fast_limit
        sizes = [fast_limit if capped else n_samples // SAMPLE_GROWTH]
        while sizes[0] >= SAMPLE_GROWTH * (SAMPLE_GROWTH - 1) * self._sample_size:
            sizes.insert(0, sizes[0] // SAMPLE_GROWTH)
        # Where all the points follow, a sample need not settle as closely as they will.
        params = self._params._replace(tol=self._params.tol * (SAMPLE_GROWTH if thorough else 1))
        for size in sizes:
            if size >= WORTH_SAMPLING * self._sample_size:
                assigner = assigners.choose(self._sample(size), self._k, SAMPLE_PASSES)
                result = self._lloyd(assigner, result.centers, params)
                if result.passes <= 2 and thorough:  # it had settled already, so go straight to all the points
                    break
        return result

    def _finish(self, assigner: Assigner, result: LloydResult, refine: bool) -> Fit:
        """Label all the points and, if `refine`, run Lloyd on them."""
        # A summary may have had fewer than k distinct points. Copies of a center are empty, so Lloyd relocates them.
        copies = result.centers[-1:].repeat(self._k - len(result.centers), axis=0)
        params = self._params if refine else self._params._replace(max_iter=0)
        final = self._lloyd(assigner, np.concatenate([result.centers, copies]), params)
        return final._replace(passes=self._passes, stop=final.stop if refine else result.stop), assigner


def _between_cluster_error(result: LloydResult) -> float:
    """How much less squared error these centers leave than a single one would."""
    offsets = result.centers - np.average(result.centers, axis=0, weights=result.tally.weights)
    return float(np.einsum("i,ij,ij", result.tally.weights, offsets, offsets))
