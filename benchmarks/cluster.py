"""On Dask: a table larger than the workers' memory, and dask-ml's KMeans on a cluster of the same size.

dask-ml needs an older NumPy than we do, so it runs under PEER_PYTHON.
"""

import io
import logging
import math
from pathlib import Path

import numpy as np
import pyarrow.csv
from distributed import LocalCluster

from benchmarks.common.point_data import mixture, shape_of, sse, write_csv
from benchmarks.common.report import duration, print_row, speedup, start_table
from benchmarks.common.timing import PEER_PYTHON, QUANTIZE, measure_command, peer_script, run_command, time_call

K = 40
N_WORKERS = 2
SMALL_WORKER_MEGABYTES = 400
LARGE_WORKER_MEGABYTES = 6000
COMPARED_SHAPE = (500_000, 8)

# The huge table is one block of rows, written again and again with a little noise.
BLOCK_SHAPE = (500_000, 16)
TIMES_THE_MEMORY = 1.5  # its numbers take this many times the memory of all the workers


def run(_folder: Path) -> None:
    start_table("On two Dask workers of one thread", "job", "result")
    _larger_than_memory()
    _against_dask_ml()


def _larger_than_memory() -> None:
    block = (mixture(*BLOCK_SHAPE) * 100).round()
    n_blocks = math.ceil(TIMES_THE_MEMORY * N_WORKERS * SMALL_WORKER_MEGABYTES * 1e6 / block.nbytes)
    _write_noisy_copies("huge.csv", block, n_blocks)
    with _start_cluster(SMALL_WORKER_MEGABYTES) as cluster:
        address = cluster.scheduler_address
        usage = measure_command(QUANTIZE, "huge.csv", "-k", K, "--scheduler", address, "-o", "out.csv")
    _, counts = _read_centroids(Path("out.csv").read_text())

    block_rows, width = block.shape
    shape = f"{n_blocks * block_rows:,} x {width}"
    gigabytes = n_blocks * block.nbytes / 1e9
    print_row(
        f"{shape}, k = {K}: {gigabytes:.1f} GB of numbers on {N_WORKERS} x {SMALL_WORKER_MEGABYTES} MB",
        f"{duration(usage.seconds)}, client {usage.megabytes:.0f} MB, {counts.sum():,.0f} rows counted",
    )


def _against_dask_ml() -> None:
    points = mixture(*COMPARED_SHAPE)
    write_csv("in.csv", points)
    with _start_cluster(LARGE_WORKER_MEGABYTES) as cluster:
        ours = time_call(lambda: _our_centers("in.csv", cluster))
    their_seconds = float(run_command(*peer_script("dask_kmeans", PEER_PYTHON), "in.csv", K, N_WORKERS))

    times = f"{duration(ours.seconds)} against {duration(their_seconds)}"
    sse_ratio = sse(points, ours.results[0]) / sse(points, np.load("centers.npy"))
    print_row(
        f"{shape_of(points)}, k = {K}, from the CSV, against dask-ml",
        f"{times}: {speedup(ours.seconds, their_seconds)}, SSE {sse_ratio:.4f}",
    )


def _our_centers(path: str, cluster: LocalCluster) -> np.ndarray:
    output = run_command(QUANTIZE, path, "-k", K, "--scheduler", cluster.scheduler_address)
    centers, _ = _read_centroids(output)
    return centers


def _start_cluster(worker_megabytes: int) -> LocalCluster:
    return LocalCluster(
        n_workers=N_WORKERS,
        threads_per_worker=1,
        memory_limit=f"{worker_megabytes}MB",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )


def _write_noisy_copies(path: str, block: np.ndarray, n_copies: int) -> None:
    generator = np.random.default_rng(0)
    no_header = pyarrow.csv.WriteOptions(include_header=False)
    with Path(path).open("wb") as file:
        for _ in range(n_copies):
            rows = (block + generator.integers(-9, 10, block.shape)).astype(int)
            columns = {str(place): column for place, column in enumerate(rows.T)}
            pyarrow.csv.write_csv(pyarrow.table(columns), file, no_header)


def _read_centroids(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the centers and the counts in one of our centroid tables."""
    columns = np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1).T
    _cluster, *coordinates, counts, _error = columns
    return np.column_stack(coordinates), counts
