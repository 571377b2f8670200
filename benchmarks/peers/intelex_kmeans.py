"""Cluster points with Intel's build of scikit-learn, for benchmarks.points.

Usage: python intelex_kmeans.py SOURCE.npy K N_SEEDS

It prints the median seconds that a fit took, and saves each seed's centers in centers.npy.
"""

import statistics
import sys
import time

import numpy as np
from sklearnex.cluster import KMeans


def main(source: str, k: str, n_seeds: str) -> None:
    points = np.load(source)
    KMeans(2).fit(points[:100])  # the first fit loads libraries
    times = []
    centers = []
    for seed in range(int(n_seeds)):
        started = time.perf_counter()
        centers.append(KMeans(int(k), random_state=seed).fit(points).cluster_centers_)
        times.append(time.perf_counter() - started)
    print(statistics.median(times))
    np.save("centers.npy", centers)


if __name__ == "__main__":
    main(*sys.argv[1:])
