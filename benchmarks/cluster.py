"""On Dask: a table larger than the workers' memory, and dask-ml's KMeans on the same cluster."""

import io
import logging
from pathlib import Path

import dask.dataframe
import numpy as np
import pyarrow.csv
from dask_ml.cluster import KMeans
from distributed import Client, LocalCluster

from benchmarks.common import QUANTIZE, call, duration, mixture, peak, row, table, timed, write_csv
from benchmarks.points import sse

WORKER_MEGABYTES = 400
WIDTH = 16


def workers(megabytes: int) -> LocalCluster:
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=f"{megabytes}MB",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )


def centers_of(text: str) -> np.ndarray:
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)[
        :, 1:-2
    ]  # less the cluster, its count and its error


def run(_folder: Path) -> None:
    table("On two Dask workers of one thread", "job", "result")
    block = (mixture(500_000, WIDTH) * 100).round()
    repeats = int(np.ceil(4 * 2 * WORKER_MEGABYTES * 1e6 / block.nbytes))
    chance = np.random.default_rng(0)
    with Path("huge.csv").open("wb") as file:
        for _ in range(repeats):
            columns = {
                str(place): column
                for place, column in enumerate((block + chance.integers(-9, 10, block.shape)).astype(int).T)
            }
            pyarrow.csv.write_csv(pyarrow.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))
    with workers(WORKER_MEGABYTES) as cluster:
        elapsed, memory = peak(
            QUANTIZE, "huge.csv", "-k", 40, "--scheduler", cluster.scheduler_address, "-o", "out.csv"
        )
    counted = np.loadtxt("out.csv", delimiter=",", skiprows=1)[:, 1 + WIDTH].sum()
    job = f"{repeats * len(block):,} x {WIDTH}, k = 40: {repeats * block.nbytes / 1e9:.1f} GB of numbers"
    job += f" on 2 x {WORKER_MEGABYTES} MB"
    row(job, f"{duration(elapsed)}, client {memory:.0f} MB, {counted:,.0f} rows counted")

    values = mixture(2_000_000, 8)
    write_csv("in.csv", values)
    with workers(6000) as cluster, Client(cluster):

        def theirs(seed: int) -> np.ndarray:
            points = dask.dataframe.read_csv("in.csv", blocksize="32MB").to_dask_array(lengths=True).persist()
            return KMeans(40, random_state=seed).fit(points).cluster_centers_

        mine, (ours, *_) = timed(
            lambda _: centers_of(call(QUANTIZE, "in.csv", "-k", 40, "--scheduler", cluster.scheduler_address))
        )
        other, (peer, *_) = timed(theirs)
    ratio = sse(values, ours) / sse(values, peer)
    row(
        "2,000,000 x 8, k = 40, from the CSV, against dask-ml",
        f"{duration(mine)} against {duration(other)}: {other / mine:.1f}x, SSE {ratio:.4f}",
    )
