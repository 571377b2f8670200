"""Cluster and label vectors with faiss, SuperKMeans or its RaBitQ mode, for benchmarks.vectors.

Usage: python vector_kmeans.py faiss|superkmeans|rabitq SOURCE.npy K

It prints the median seconds that a fit took, and saves its results as centers.npy and labels.npy.
"""

import statistics
import sys
import time
from importlib import import_module
from types import ModuleType

import numpy as np

# As in benchmarks.common.timing, which the peer's interpreter may be too old to import.
REPEATS = 3
SLOW_SECONDS = 2


def fit_faiss(faiss: ModuleType, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    model = faiss.Kmeans(points.shape[1], k, min_points_per_centroid=1)
    model.train(points)
    _, labels = model.index.search(points, 1)
    return model.centroids, labels[:, 0]


def fit_superkmeans(superkmeans: ModuleType, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    model = superkmeans.SuperKMeans(k, points.shape[1])
    centers = model.train(points)
    return centers, model.assign(points, centers)


def fit_rabitq(superkmeans: ModuleType, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    model = superkmeans.SuperKMeans(k, points.shape[1], quantizer="rabitq", hierarchical=True)
    centers = model.train(points)
    return centers, model.assign_training_points(points, centers)


def main(peer: str, source: str, k: str) -> None:
    library = import_module("faiss" if peer == "faiss" else "superkmeans")
    fit = {"faiss": fit_faiss, "superkmeans": fit_superkmeans, "rabitq": fit_rabitq}[peer]
    points = np.load(source).astype(np.float32)
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        centers, labels = fit(library, points, int(k))
        times.append(time.perf_counter() - started)
        if times[-1] >= SLOW_SECONDS:
            break
    print(statistics.median(times))
    np.save("centers.npy", centers)
    np.save("labels.npy", labels)


if __name__ == "__main__":
    main(*sys.argv[1:])
