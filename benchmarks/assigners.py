"""The crossovers behind `assigners.choose`."""

from pathlib import Path

from benchmarks.common import mixture, row, table, timed
from quantize.cluster.assign.assigners import ActiveSet, BruteForce, KdTree, choose
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points

PASSES = (1, 6, 26)


def run(_folder: Path) -> None:
    table(
        "The fastest assigner, and the chosen one's time against it",
        "n",
        "d",
        "k",
        *(f"{passes} passes" for passes in PASSES),
    )
    for count in (3000, 200_000):
        for width in (2, 3, 4, 8):
            points = Points(mixture(count, width))
            for k in (4, 64, 512):
                row(f"{count:,}", width, k, *(_race(points, k, passes) for passes in PASSES))


def _race(points: Points, k: int, passes: int) -> str:
    times = {
        kind: timed(
            lambda _, kind=kind: lloyd(kind(points), points.rows[:k].copy(), LloydParams(0, passes - 1)), repeats=2
        )[0]
        for kind in (BruteForce, ActiveSet, KdTree)
    }
    fastest = min(times, key=times.get)
    return f"{fastest.__name__}, {times[type(choose(points, k, passes))] / times[fastest]:.1f}x"
