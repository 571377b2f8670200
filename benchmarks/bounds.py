"""Bounded sizes against k-means-constrained, and a radius against greedy set cover and against all pairs.

Times here are CPU seconds on one thread. k-means-constrained has no build for Python 3.15, so PEER_PYTHON names an
interpreter that has it. Near-duplicates are planted among the largest `.npy` file in the folder's `vectors`, if any.
"""

import heapq
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

import quantize
from benchmarks.common.point_data import embeddings, mixture, read_tables, shape_of
from benchmarks.common.report import duration, print_row, speedup, start_table
from benchmarks.common.timing import PEER_PYTHON, peer_script, run_command

SIZED_ROWS = 20_000
SIZE_CASES = [(5, 0.2), (12, 0.0), (30, 0.1)]  # k, and the share by which a size may differ from the mean
N_COVERED_SETS = 3
COVERED_ROWS = 10_000  # the most that greedy set cover is given
RADIUS_SHARES = (0.015, 0.08)  # of the points' extent
N_VECTORS = 250_000
N_COPIES = 10_000
DUPLICATE_RADIUS = 0.3
TIMED_ROWS = 1000  # all pairs are timed on so many rows, and scaled up


def run(folder: Path) -> None:
    planes = {name: points for name, points in read_tables(folder).items() if points.shape[1] == 2}
    with threadpool_limits(1):
        _sizes(planes)
        _covers(planes)
        _near_duplicates(max(folder.glob("vectors/*.npy"), key=lambda path: path.stat().st_size, default=None))
        _large_jobs()


def _cpu_time[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def _some_rows(points: np.ndarray, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(points)[:count]


def _sse_of_labels(points: np.ndarray, labels: np.ndarray) -> float:
    clusters = (points[labels == label] for label in np.unique(labels))
    return sum(float(((cluster - cluster.mean(axis=0)) ** 2).sum()) for cluster in clusters)


def _sizes(planes: dict[str, np.ndarray]) -> None:
    start_table("Bounded sizes: speed and SSE", "data", "n x d", "k", "sizes", "time", "against k-means-constrained")
    sets = {name: _some_rows(points, SIZED_ROWS) for name, points in planes.items() if len(points) >= SIZED_ROWS}
    sets |= {f"mixture {width}": mixture(SIZED_ROWS, width) for width in (3, 50)}
    peer = ["env", "OMP_NUM_THREADS=1", *peer_script("constrained_kmeans", PEER_PYTHON)]
    for name, points in sets.items():
        points = 10 * points / points.std()  # the peer rounds distances to thousandths, in 32 bits
        np.save("points.npy", points)
        for k, leeway in SIZE_CASES:
            low = math.floor(len(points) / k * (1 - leeway))
            high = math.ceil(len(points) / k * (1 + leeway))
            their_seconds = float(run_command(*peer, "points.npy", k, low, high))
            seconds, ours = _cpu_time(partial(quantize.kmeans, points, k, sizes=(low, high), threads=1))
            sse_ratio = _sse_of_labels(points, ours.labels) / _sse_of_labels(points, np.load("labels.npy"))
            against_peer = f"{speedup(seconds, their_seconds)}, {sse_ratio:.3f}"
            print_row(name, shape_of(points), k, f"{low:,}-{high:,}", duration(seconds), against_peer)


def _greedy_cover_size(points: np.ndarray, radius: float) -> int:
    """Return how many centers greedy set cover takes, among the points themselves."""
    neighbors = [np.array(rows) for rows in KDTree(points).query_ball_point(points, radius)]
    best_first = sorted((-len(rows), row) for row, rows in enumerate(neighbors))
    is_uncovered = np.ones(len(points), bool)
    count = 0
    while is_uncovered.any():
        claimed, row = heapq.heappop(best_first)
        gain = int(is_uncovered[neighbors[row]].sum())
        if gain == -claimed:
            is_uncovered[neighbors[row]] = False
            count += 1
        elif gain:
            heapq.heappush(best_first, (-gain, row))
    return count


def _covers(planes: dict[str, np.ndarray]) -> None:
    start_table("A radius: centers", "data", "n x d", "greedy set cover", "time", "ours against it", "as members")
    largest_first = sorted(planes, key=lambda name: len(planes[name]), reverse=True)
    for name in largest_first[:N_COVERED_SETS]:
        points = _some_rows(planes[name], COVERED_ROWS)
        for share in RADIUS_SHARES:
            radius = share * np.ptp(points, axis=0).max()
            greedy = _greedy_cover_size(points, radius)
            seconds, free = _cpu_time(partial(quantize.kmeans, points, radius=radius, threads=1))
            members = quantize.reduce_table(points, radius=radius, emit="members", threads=1).members
            ratios = [f"{len(centers) / greedy:.2f}" for centers in (free.centers, members)]
            print_row(name, shape_of(points), greedy, duration(seconds), *ratios)


def _unit(rows: np.ndarray) -> np.ndarray:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def _near_duplicates(path: Path | None) -> None:
    start_table("Near-duplicates", "data", "n x d", "time", "against all pairs", "planted copies that go")
    originals = np.load(path) if path else embeddings(N_VECTORS, 384)
    originals = _unit(originals[: N_VECTORS - N_COPIES])
    generator = np.random.default_rng(0)
    copied = generator.choice(len(originals), N_COPIES, replace=False)
    noise = _unit(generator.normal(size=(N_COPIES, originals.shape[1])))
    vectors = np.vstack([originals, _unit(originals[copied] + 0.9 * DUPLICATE_RADIUS * noise)])

    min_cosine = 1 - DUPLICATE_RADIUS**2 / 2
    block_seconds, _ = _cpu_time(lambda: np.count_nonzero(vectors[:TIMED_ROWS] @ vectors.T >= min_cosine))
    their_seconds = block_seconds * len(vectors) / TIMED_ROWS / 2  # each pair once
    options = {"metric": "cosine", "radius": DUPLICATE_RADIUS, "emit": "members", "format": "npy", "threads": 1}
    seconds, model = _cpu_time(lambda: quantize.reduce_table(vectors, **options))
    is_kept = np.isin(np.arange(len(vectors)), model.members)
    share_gone = 1 - (is_kept[copied] & is_kept[len(originals) :]).mean()
    name = path.stem.rpartition("-")[0] if path else "generated"
    print_row(name, shape_of(vectors), duration(seconds), speedup(seconds, their_seconds), f"{share_gone:.2%}")


def _large_jobs() -> None:
    start_table("A million rows", "job", "clusters", "time")
    plane = mixture(1_000_000, 2)
    seconds, fit = _cpu_time(lambda: quantize.kmeans(plane, 100, sizes="equal", threads=1))
    print_row("equal sizes, in the plane", len(fit.centers), duration(seconds))
    cloud = np.random.default_rng(0).random((1_000_000, 3))
    options = {"radius": 0.015, "emit": "members", "format": "npy", "threads": 1}
    seconds, model = _cpu_time(lambda: quantize.reduce_table(cloud, **options))
    print_row("thinning a cube of points", f"{len(model.members):,}", duration(seconds))
