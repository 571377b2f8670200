"""How hard each effort tries. A larger count, or a smaller tolerance, buys a lower error with more time."""

import math
from typing import NamedTuple

from quantize.cluster.assign.brute_force import pass_cost
from quantize.cluster.lloyd import LloydResult
from quantize.cluster.params import Effort, Params
from quantize.cluster.source import PointSource

# In units of `pass_cost`: a fifth of a millisecond. Such a job can afford to run until nothing moves.
SMALL_JOB = 15_000_000
FEW_CLUSTERS = 12  # up to here, polishing's random swaps find all that breathing would, and sooner
ROUGH_TOL = 0.01  # of a first fit that polishing will take over


class Schedule(NamedTuple):
    """How hard a fit tries that finds its centers on a summary of the points, as `strategy.search` does."""

    cells_per_cluster: int  # the size of a grid summary
    samples_per_cluster: int  # the size of a sampled summary; 0 for no summary of either kind
    seeding_samples_per_cluster: int  # how many points k-means++ looks at, in many dimensions
    breathing_passes: int  # breathing may take as long as this many passes over all the points
    patience: int  # failed breaths at the least depth before breathing stops
    summary_tol: float  # of Lloyd on the summary
    tol: float  # of Lloyd on all the points
    max_iter: int  # of each run of Lloyd
    refines_on_all: bool = True  # if not, the points beyond the largest sample are only labeled
    polishing: int = 0  # the effort of `strategy.polishing`; 0 for none

    @property
    def summarizes(self) -> bool:
        return self.samples_per_cluster > 0

    def will_polish(self, result: LloydResult) -> bool:
        """Return whether polishing follows this result. One without error, or with one center, has nothing to gain."""
        return self.polishing > 0 and result.error > 0 and len(result.centers) > 1


class RegionSchedule(NamedTuple):
    """How hard a fit of many clusters tries, as `strategy.regions` makes it."""

    samples_per_cluster: float  # how many points it refines on
    n_neighbors: int  # how many centers a cluster's points may choose from
    tol: float  # of each run of Lloyd
    max_iter: int  # likewise
    swap_batches: int  # in a round; a batch swaps many clusters at once
    rounds: int  # each ends with an exact pass
    momentum: float = 0.0  # of each run of Lloyd
    allows_tail: bool = False  # if not, points with a tail are left to another strategy


SCHEDULES: dict[Effort, Schedule] = {
    "fast": Schedule(
        cells_per_cluster=24,
        samples_per_cluster=24,
        seeding_samples_per_cluster=6,
        breathing_passes=0,
        patience=0,
        summary_tol=1.5e-3,
        tol=1.5e-3,
        max_iter=300,
        refines_on_all=False,
    ),
    "default": Schedule(
        cells_per_cluster=32,
        samples_per_cluster=48,
        seeding_samples_per_cluster=12,
        breathing_passes=6,
        patience=3,
        summary_tol=6e-4,
        tol=3.5e-5,
        max_iter=300,
    ),
    "best": Schedule(
        cells_per_cluster=256,
        samples_per_cluster=1024,
        seeding_samples_per_cluster=32,
        breathing_passes=400,
        patience=12,
        summary_tol=5e-5,
        tol=1e-6,
        max_iter=1000,
    ),
}

# A small job takes this in place of the default one.
SMALL_JOB_SCHEDULE = Schedule(
    cells_per_cluster=0,
    samples_per_cluster=0,
    seeding_samples_per_cluster=12,
    breathing_passes=400,
    patience=6,
    summary_tol=2e-4,
    tol=0,
    max_iter=300,
)
SMALL_JOB_POLISHING: dict[Effort, int] = {"fast": 0, "default": 1, "best": 16}

# The neighbor assigner scores 32 candidates at a time, so `n_neighbors` is a multiple of that.
REGION_SCHEDULES: dict[Effort, RegionSchedule] = {
    "fast": RegionSchedule(
        samples_per_cluster=200,
        n_neighbors=32,
        tol=1e-3,
        max_iter=1,
        swap_batches=0,
        rounds=1,
    ),
    "default": RegionSchedule(
        samples_per_cluster=math.inf,
        n_neighbors=32,
        tol=2e-4,
        max_iter=8,
        swap_batches=3,
        rounds=1,
    ),
    "best": RegionSchedule(
        samples_per_cluster=math.inf,
        n_neighbors=64,
        tol=2e-5,
        max_iter=20,
        swap_batches=6,
        rounds=3,
    ),
}

# For a fast fit in a subspace, where passes are cheap, and a tail need not be one in the whole space.
SUBSPACE_SCHEDULE = REGION_SCHEDULES["fast"]._replace(samples_per_cluster=300, max_iter=4, allows_tail=True)
MIN_MOMENTUM_POINTS = 16  # to a cluster; with fewer, a mean jumps about too much for momentum
SUBSPACE_MOMENTUM = 0.9  # does the work of one more pass
SAMPLED_MAX_ITER = 8  # passes over a sample are a smaller part of the job, so there are more of them


def choose_subspace_schedule(n_samples: int, k: int, *, is_sampled: bool) -> RegionSchedule:
    """Return the schedule for a fit in a subspace to so many points, which may be a sample of more."""
    if is_sampled:
        return SUBSPACE_SCHEDULE._replace(momentum=SUBSPACE_MOMENTUM, max_iter=SAMPLED_MAX_ITER)
    if n_samples >= MIN_MOMENTUM_POINTS * k:
        return SUBSPACE_SCHEDULE._replace(momentum=SUBSPACE_MOMENTUM, max_iter=SUBSPACE_SCHEDULE.max_iter - 1)
    return SUBSPACE_SCHEDULE


def choose_schedule(source: PointSource, k: int, params: Params, *, may_polish: bool = False) -> Schedule:
    """Return the effort's schedule for a job of this size, with the user's `tol` and `max_iter` put in.

    Either of those also asks for Lloyd to run on all the points.
    """
    schedule = SCHEDULES[params.effort]
    is_small = source.local is not None and pass_cost(source.n_samples, source.n_features, k) < SMALL_JOB
    if is_small and params.effort == "default":
        schedule = SMALL_JOB_SCHEDULE

    asks_to_stop_early = params.max_iter is not None or params.tol not in (None, 0)
    if is_small and may_polish and not asks_to_stop_early:
        schedule = schedule._replace(polishing=SMALL_JOB_POLISHING[params.effort])
        if params.effort == "default" and k <= FEW_CLUSTERS:
            schedule = schedule._replace(breathing_passes=0, summary_tol=ROUGH_TOL)

    if params.tol is not None:
        summary_tol = max(schedule.summary_tol, params.tol)
        schedule = schedule._replace(summary_tol=summary_tol, tol=params.tol, refines_on_all=True)
    if params.max_iter is not None:
        schedule = schedule._replace(max_iter=params.max_iter, refines_on_all=True)
    return schedule
