"""Real vectors against faiss and SuperKMeans, and documents against scikit-learn.

They are the `.npy` and `.npz` files in the folder's `vectors`. The digits that end a name are its k: `words-1024.npy`.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

import quantize
from benchmarks.common.point_data import shape_of, sse
from benchmarks.common.report import duration, geometric_mean, print_row, speedup, start_table
from benchmarks.common.timing import QUANTIZE, measure_command, peer_script, run_command, time_seeded

PEER_BY_EFFORT = {"default": "faiss", "fast": "superkmeans"}


class Race(NamedTuple):
    """One of our fits beside a peer's."""

    our_seconds: float
    speedup: float
    sse_ratio: float


def run(folder: Path) -> None:
    _dense(sorted(folder.glob("vectors/*.npy")))
    start_table("Sparse documents: speed and SSE", "data", "n x d", "k", "time", "against scikit-learn")
    for path in sorted(folder.glob("vectors/*.npz")):
        _sparse(path)


def _name_and_k(path: Path) -> tuple[str, int]:
    name, _, digits = path.stem.rpartition("-")
    return name, int(digits)


def _dense(paths: list[Path]) -> None:
    headings = ["default", "against faiss", "`fast`", "against SuperKMeans", "memory beyond the file"]
    start_table("Real vectors: speed and SSE", "data", "n x d", "k", *headings)
    races_by_effort: dict[str, list[Race]] = {}
    for path in paths:
        name, k = _name_and_k(path)
        points = np.load(path).astype(np.float32)
        cells = []
        for effort in PEER_BY_EFFORT:
            race = _race(path, points, k, effort)
            races_by_effort.setdefault(effort, []).append(race)
            cells += [duration(race.our_seconds), f"{race.speedup:.1f}x, {race.sse_ratio:.3f}"]
        usage = measure_command(QUANTIZE, path, f"-k{k}", "--emit=labels", "-fo", "labels.npy")
        extra_megabytes = usage.megabytes - path.stat().st_size / 1e6
        print_row(name, shape_of(points), f"{k:,}", *cells, f"{extra_megabytes:.0f} MB")

    cells = []
    for races in races_by_effort.values():
        mean_speedup = geometric_mean([race.speedup for race in races])
        mean_sse_ratio = geometric_mean([race.sse_ratio for race in races])
        cells += ["", f"{mean_speedup:.1f}x, {mean_sse_ratio:.3f}"]
    print_row("**mean**", "", "", *cells, "")


def _race(path: Path, points: np.ndarray, k: int, effort: str) -> Race:
    """Fit the points, which are those in the file, with this effort and with its peer."""
    # Each peer has a process of its own, since faiss's OpenBLAS must be told the CPU, and SuperKMeans' must not.
    peer = PEER_BY_EFFORT[effort]
    environment = ["env"]
    if peer == "faiss" and os.uname().machine == "x86_64":
        environment.append("OPENBLAS_CORETYPE=Haswell")
    output = run_command(*environment, *peer_script("vector_kmeans"), peer, path, k)
    their_seconds = float(output.split()[-1])
    their_sse = sse(points, np.load("centers.npy"))

    ours = time_seeded(lambda seed: quantize.kmeans(points, k, seed=seed, effort=effort))
    our_sse = sse(points, ours.results[0].centers)
    return Race(our_seconds=ours.seconds, speedup=their_seconds / ours.seconds, sse_ratio=our_sse / their_sse)


def _sparse(path: Path) -> None:
    name, k = _name_and_k(path)
    matrix = scipy.sparse.load_npz(path)
    theirs = time_seeded(lambda seed: KMeans(k, random_state=seed).fit(matrix))
    ours = time_seeded(lambda seed: quantize.kmeans(matrix, k, seed=seed))

    distances = pairwise_distances(matrix, ours.results[0].centers).min(axis=1)
    sse_ratio = (distances**2).sum() / theirs.results[0].inertia_
    count, width = matrix.shape
    against_peer = f"{speedup(ours.seconds, theirs.seconds)}, {sse_ratio:.3f}"
    print_row(name, f"{count:,} x {width:,}", k, duration(ours.seconds), against_peer)
