"""How hard each effort tries."""

from typing import NamedTuple

from quantize.cluster.assign.assigners import pass_cost
from quantize.cluster.params import Effort, Params
from quantize.cluster.source import PointSource

# In units of `pass_cost`: a fifth of a millisecond. Such a job can afford to run until nothing moves.
SMALL_JOB = 15_000_000


class Schedule(NamedTuple):
    """A larger number, or a smaller tolerance, buys a lower error with more time."""

    cells_per_cluster: int  # the size of a grid summary
    samples_per_cluster: int  # the size of a sampled summary; 0 for no summary of either kind
    seeding_samples_per_cluster: int  # how many points k-means++ looks at, in many dimensions
    breathing_passes: int  # breathing may take as long as this many passes over all the points
    patience: int  # failed breaths at the least depth before breathing stops
    search_tol: float  # of Lloyd on the summary
    tol: float  # of Lloyd on all the points
    max_iter: int
    refines_on_all: bool = True  # if not, points beyond the largest sample are only labeled
    polishing: int = 0  # how hard `polishing.polish` tries


_SCHEDULES: dict[Effort, Schedule] = {
    "fast": Schedule(24, 24, 6, 0, 0, search_tol=1.5e-3, tol=1.5e-3, max_iter=300, refines_on_all=False),
    "default": Schedule(32, 48, 12, 6, 3, search_tol=6e-4, tol=3.5e-5, max_iter=300),
    "best": Schedule(256, 1024, 32, 400, 12, search_tol=5e-5, tol=1e-6, max_iter=1000),
}
_SMALL_SCHEDULE = Schedule(0, 0, 12, 400, 6, search_tol=2e-4, tol=0, max_iter=300)
_POLISHING = {"default": 1, "best": 16}
ROUGH_TOL = 0.01  # of a first fit that polishing will take over
FEW_CLUSTERS = 12  # up to here, polishing's random swaps find all that breathing would, and sooner


def choose_schedule(source: PointSource, k: int, fit_params: Params, polishes: bool = False) -> Schedule:
    """The effort's schedule, with the user's `tol` and `max_iter`. Either of those asks for a fit on all points."""
    small = source.local is not None and pass_cost(source.n_samples, source.n_features, k) < SMALL_JOB
    schedule = _SMALL_SCHEDULE if small and fit_params.effort == "default" else _SCHEDULES[fit_params.effort]
    if (
        small
        and polishes
        and fit_params.effort != "fast"
        and fit_params.max_iter is None
        and fit_params.tol in (None, 0)
    ):
        schedule = schedule._replace(polishing=_POLISHING[fit_params.effort])
        if fit_params.effort == "default" and k <= FEW_CLUSTERS:
            schedule = schedule._replace(breathing_passes=0, search_tol=ROUGH_TOL)
    if fit_params.tol is not None:
        search_tol = max(schedule.search_tol, fit_params.tol)
        schedule = schedule._replace(search_tol=search_tol, tol=fit_params.tol, refines_on_all=True)
    if fit_params.max_iter is not None:
        schedule = schedule._replace(max_iter=fit_params.max_iter, refines_on_all=True)
    return schedule
