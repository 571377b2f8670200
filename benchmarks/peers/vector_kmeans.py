"""Cluster and label vectors with faiss or SuperKMeans, for benchmarks.vectors.

Usage: python vector_kmeans.py faiss|superkmeans SOURCE.npy K

It prints the seconds that the fit took, and saves the centers as centers.npy.
"""

import sys
import time
from importlib import import_module
from types import ModuleType

import numpy as np


def fit_faiss(faiss: ModuleType, points: np.ndarray, k: int) -> np.ndarray:
    model = faiss.Kmeans(points.shape[1], k, min_points_per_centroid=1)
    model.train(points)
    model.index.search(points, 1)
    return model.centroids


def fit_superkmeans(superkmeans: ModuleType, points: np.ndarray, k: int) -> np.ndarray:
    model = superkmeans.SuperKMeans(k, points.shape[1])
    centers = model.train(points)
    model.assign(points, centers)
    return centers


def main(peer: str, source: str, k: str) -> None:
    library = import_module(peer)
    fit = {"faiss": fit_faiss, "superkmeans": fit_superkmeans}[peer]
    points = np.load(source).astype(np.float32)
    started = time.perf_counter()
    centers = fit(library, points, int(k))
    print(time.perf_counter() - started)
    np.save("centers.npy", centers)


if __name__ == "__main__":
    main(*sys.argv[1:])
