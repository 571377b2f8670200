"""dask-ml's KMeans on a cluster of its own. Give it a CSV, k, and how many workers of one thread to start.

It writes centers.npy, and prints the seconds that reading and fitting take.
"""

import sys
import time

import dask.dataframe
import numpy as np
from dask_ml.cluster import KMeans
from distributed import Client


def main(source: str, k: str, n_workers: str) -> None:
    with Client(n_workers=int(n_workers), threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        started = time.perf_counter()
        points = dask.dataframe.read_csv(source, blocksize="20MB").to_dask_array(lengths=True).persist()
        model = KMeans(int(k), random_state=0).fit(points)
        print(time.perf_counter() - started)
    np.save("centers.npy", model.cluster_centers_)


if __name__ == "__main__":
    main(*sys.argv[1:])
