"""Real vectors against faiss and SuperKMeans, and documents against scikit-learn.

They are the `.npy` and `.npz` files in the folder's `vectors`. The digits that end a name are its k: `words-1024.npy`.
"""

import os
import sys
from pathlib import Path

import numpy as np
import scipy.sparse
import sklearn.cluster

import quantize
from benchmarks.common import QUANTIZE, call, duration, geometric_mean, peak, row, table, timed
from benchmarks.points import sse

# Each peer has a process of its own, since faiss's OpenBLAS must be told the CPU, and SuperKMeans' must not.
PEER = """
import sys, time, numpy, {module}
points, k = numpy.load(sys.argv[1]).astype("float32"), int(sys.argv[2])
started = time.perf_counter()
{fit}
print(time.perf_counter() - started)
numpy.save("centers.npy", centers)
"""
FAISS = """model = faiss.Kmeans(points.shape[1], k, min_points_per_centroid=1)
model.train(points), model.index.search(points, 1)
centers = model.centroids"""
SUPERKMEANS = """model = superkmeans.SuperKMeans(k, points.shape[1])
centers = model.train(points)
model.assign(points, centers)"""


def run(folder: Path) -> None:
    _dense(sorted(folder.glob("vectors/*.npy")))
    _sparse(sorted(folder.glob("vectors/*.npz")))


def _peer(module: str, fit: str, path: Path, k: int, points: np.ndarray) -> tuple[float, float]:
    setting = ["OPENBLAS_CORETYPE=Haswell"] * (module == "faiss" and os.uname().machine == "x86_64")
    output = call("env", *setting, sys.executable, "-c", PEER.format(module=module, fit=fit), path, k)
    return float(output.split()[-1]), sse(points, np.load("centers.npy"))


def _dense(paths: list[Path]) -> None:
    headings = "default", "against faiss", "`fast`", "against SuperKMeans", "memory beyond the file"
    table("Real vectors: speed and SSE", "data", "n x d", "k", *headings)
    ratios = []
    for path in paths:
        name, _, digits = path.stem.rpartition("-")
        points, k, cells = np.load(path).astype(np.float32), int(digits), []
        for effort, module, fit in (("default", "faiss", FAISS), ("fast", "superkmeans", SUPERKMEANS)):
            theirs, error = _peer(module, fit, path, k, points)
            ours, results = timed(
                lambda seed, points=points, k=k, effort=effort: quantize.kmeans(points, k, seed=seed, effort=effort)
            )
            ratios.append((theirs / ours, sse(points, results[0].centers) / error))
            cells += [duration(ours), "{:.1f}x, {:.3f}".format(*ratios[-1])]
        megabytes = peak(QUANTIZE, path, f"-k{k}", "--emit=labels", "-fo", "labels.npy")[1] - path.stat().st_size / 1e6
        row(name, f"{len(points):,} x {points.shape[1]}", f"{k:,}", *cells, f"{megabytes:.0f} MB")
    means = [
        "{:.1f}x, {:.3f}".format(*map(geometric_mean, zip(*ratios[at::2], strict=True))) for at in (0, 1) if ratios
    ]
    row("**mean**", "", "", *(cell for mean in means for cell in ("", mean)), "")


def _sparse(paths: list[Path]) -> None:
    table("Sparse documents: speed and SSE", "data", "n x d", "k", "time", "against scikit-learn")
    for path in paths:
        name, _, digits = path.stem.rpartition("-")
        matrix, k = scipy.sparse.load_npz(path), int(digits)
        theirs, fits = timed(lambda seed, matrix=matrix, k=k: sklearn.cluster.KMeans(k, random_state=seed).fit(matrix))
        ours, results = timed(lambda seed, matrix=matrix, k=k: quantize.kmeans(matrix, k, seed=seed))
        error = sklearn.metrics.pairwise_distances(matrix, results[0].centers).min(axis=1) ** 2
        ratio = f"{theirs / ours:.1f}x, {error.sum() / fits[0].inertia_:.3f}"
        row(name, "{:,} x {:,}".format(*matrix.shape), k, duration(ours), ratio)
