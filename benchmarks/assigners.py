"""Which assigner is the fastest for each shape of job. The thresholds in `assigners.choose` come from this."""

from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.common.point_data import mixture
from benchmarks.common.report import print_row, start_table
from benchmarks.common.timing import time_call
from quantize.cluster.assign.active_set import ActiveSet
from quantize.cluster.assign.assigners import choose
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.assign.kd_tree import KdTree
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points

COUNTS = (3000, 200_000)
WIDTHS = (2, 3, 4, 8)
KS = (4, 64, 512)
PASSES = (1, 6, 26)


def run(_folder: Path) -> None:
    pass_headings = [f"{passes} passes" for passes in PASSES]
    start_table("The fastest assigner, and the chosen one's time against it", "n", "d", "k", *pass_headings)
    for count, width in product(COUNTS, WIDTHS):
        points = Points(mixture(count, width))
        for k in KS:
            cells = [_race(points, k, passes) for passes in PASSES]
            print_row(f"{count:,}", width, k, *cells)


def _race(points: Points, k: int, passes: int) -> str:
    """Return the name of the fastest assigner, and how many times as long the chosen one takes."""

    def fit(kind: type) -> None:
        # Lloyd makes one more pass than it takes steps.
        lloyd(kind(points), points.rows[:k].copy(), LloydParams(tol=0, max_iter=passes - 1))

    seconds = {kind: time_call(partial(fit, kind), repeats=2).seconds for kind in (BruteForce, ActiveSet, KdTree)}
    fastest = min(seconds, key=seconds.get)
    chosen = type(choose(points, k, passes))
    return f"{fastest.__name__}, {seconds[chosen] / seconds[fastest]:.1f}x"
