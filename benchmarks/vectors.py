"""Real vectors against SuperKMeans and faiss, and documents against scikit-learn.

They are the `.npy` and `.npz` files in the folder's `vectors`. The digits that end a name are its k: `words-1024.npy`.
SuperKMeans has no build for Python 3.15, so PEER_PYTHON names an interpreter that has it.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

import quantize
from benchmarks.common.point_data import shape_of
from benchmarks.common.report import duration, geometric_mean, print_row, speedup, start_table
from benchmarks.common.timing import PEER_PYTHON, QUANTIZE, measure_command, peer_script, run_command, time_seeded

MAX_FAISS_WORK = 4.5e10  # n x d x k; beyond it, faiss takes over half a minute on one core
BLOCK_ROWS = 2048  # that are scored at a time


class Outcome(NamedTuple):
    """How one tool did on one set of points."""

    seconds: float
    sse: float  # with every point at its nearest center
    nearest_share: float  # of the tool's own labels, those that name the nearest center


class Race(NamedTuple):
    """One of our fits beside a peer's."""

    speedup: float
    sse_ratio: float

    @staticmethod
    def of(ours: Outcome, theirs: Outcome) -> Race:
        return Race(theirs.seconds / ours.seconds, ours.sse / theirs.sse)

    @staticmethod
    def mean(races: list[Race]) -> Race:
        return Race(*(geometric_mean(list(figures)) for figures in zip(*races, strict=True)))

    def __str__(self) -> str:
        return f"{self.speedup:.1f}x, {self.sse_ratio:.3f}"


def run(folder: Path) -> None:
    paths = sorted(folder.glob("vectors/*.npy"), key=_name_and_k)
    if paths:
        _fast_effort(paths)
        _default_effort(paths)
    start_table("Sparse documents: speed and SSE", "data", "n x d", "k", "time", "against scikit-learn")
    for path in sorted(folder.glob("vectors/*.npz")):
        _sparse(path)


def _name_and_k(path: Path) -> tuple[str, int]:
    name, _, digits = path.stem.rpartition("-")
    return name, int(digits)


def _fast_effort(paths: list[Path]) -> None:
    headings = ["time", "against SuperKMeans", "against its RaBitQ mode", "labels that are nearest", "RaBitQ's"]
    start_table("Real vectors at `fast`: speed and SSE", "data", "n x d", "k", *headings)
    plain_races = []
    rabitq_races = []
    for path in paths:
        name, k = _name_and_k(path)
        points = np.load(path).astype(np.float32)
        ours = _our_outcome(points, k, "fast")
        plain = _peer_outcome("superkmeans", path, points, k)
        rabitq = _peer_outcome("rabitq", path, points, k)
        plain_races.append(Race.of(ours, plain))
        rabitq_races.append(Race.of(ours, rabitq))
        shares = [f"{outcome.nearest_share:.1%}" for outcome in (ours, rabitq)]
        print_row(name, shape_of(points), f"{k:,}", duration(ours.seconds), plain_races[-1], rabitq_races[-1], *shares)
    print_row("**mean**", "", "", "", Race.mean(plain_races), Race.mean(rabitq_races), "", "")


def _default_effort(paths: list[Path]) -> None:
    headings = ["time", "against faiss", "memory beyond the file"]
    start_table("Real vectors at the default effort: speed and SSE", "data", "n x d", "k", *headings)
    races = []
    for path in paths:
        name, k = _name_and_k(path)
        points = np.load(path).astype(np.float32)
        if points.size * k > MAX_FAISS_WORK:
            continue
        ours = _our_outcome(points, k, "default")
        races.append(Race.of(ours, _peer_outcome("faiss", path, points, k)))
        usage = measure_command(QUANTIZE, path, f"-k{k}", "--emit=labels", "-fo", "labels.npy")
        extra_megabytes = usage.megabytes - path.stat().st_size / 1e6
        print_row(name, shape_of(points), f"{k:,}", duration(ours.seconds), races[-1], f"{extra_megabytes:.0f} MB")
    if races:
        print_row("**mean**", "", "", "", Race.mean(races), "")


def _our_outcome(points: np.ndarray, k: int, effort: str) -> Outcome:
    timing = time_seeded(lambda seed: quantize.kmeans(points, k, seed=seed, effort=effort))
    fit = timing.results[0]
    return _score(points, fit.centers, fit.labels, timing.seconds)


def _peer_outcome(peer: str, path: Path, points: np.ndarray, k: int) -> Outcome:
    """Run a peer on the points, which are those in the file."""
    # Each has a process of its own, since faiss's OpenBLAS must be told the CPU, and SuperKMeans' must not.
    command = peer_script("vector_kmeans", PEER_PYTHON)
    if peer == "faiss":
        settings = ["OPENBLAS_CORETYPE=Haswell"] if os.uname().machine == "x86_64" else []
        command = ["env", *settings, *peer_script("vector_kmeans")]
    seconds = float(run_command(*command, peer, path, k).split()[-1])
    return _score(points, np.load("centers.npy"), np.load("labels.npy"), seconds)


def _score(points: np.ndarray, centers: np.ndarray, labels: np.ndarray, seconds: float) -> Outcome:
    """Compare every point with every center, in NumPy, so that the figures owe nothing to any of the tools."""
    middle = centers.mean(axis=0).astype(np.float32)
    centers = (centers - middle).astype(np.float32)
    half_squares = (centers**2).sum(axis=1) / 2
    sse = 0.0
    n_nearest = 0
    for start in range(0, len(points), BLOCK_ROWS):
        block = points[start : start + BLOCK_ROWS] - middle
        nearest = (half_squares - block @ centers.T).argmin(axis=1)
        sse += float(((block - centers[nearest]) ** 2).sum(dtype=float))
        n_nearest += np.count_nonzero(nearest == labels[start : start + BLOCK_ROWS])
    return Outcome(seconds, sse, n_nearest / len(points))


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
