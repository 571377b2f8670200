"""Whole jobs on files of each format against Polars with scikit-learn, a range of k, and small tables."""

import sys
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars
import sklearn.datasets
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

import quantize
from benchmarks.common.point_data import mixture, read_tables
from benchmarks.common.report import duration, geometric_mean, print_row, speedup, start_table
from benchmarks.common.timing import QUANTIZE, peer_script, time_call, time_command


class Job(NamedTuple):
    """A file's format, the value of `--emit`, and the result's format."""

    reads: str
    emits: str
    writes: str


JOBS = (
    Job(reads="csv", emits="table", writes="csv"),
    Job(reads="parquet", emits="table", writes="csv"),
    Job(reads="jsonl", emits="table", writes="csv"),
    Job(reads="xlsx", emits="table", writes="csv"),
    Job(reads="parquet", emits="labels", writes="parquet"),
    Job(reads="parquet", emits="labels", writes="tsv"),
    Job(reads="parquet", emits="labels", writes="jsonl"),
    Job(reads="csv", emits="labels", writes="parquet"),
    Job(reads="jsonl", emits="labels", writes="jsonl"),
    Job(reads="parquet", emits="members", writes="csv"),
)
SMALL_ROW_COUNTS = (150, 10_000)
LARGE_ROW_COUNT = 10_000_000
MAX_SHEET_ROWS = 500_000
START_REPEATS = 9  # of a run that is so short that its time varies much
ONLY_CALAMINE = (
    "import sys, python_calamine;"
    "python_calamine.load_workbook(sys.argv[1]).get_sheet_by_index(0, load_merged_cells=False)"
)

RANGE_OF_K_SETS = {"s4", "a1"}
SMALL_TABLES = ("iris", "wine", "breast_cancer", "digits", "diabetes")  # which come with scikit-learn
WORSE_SSE_RATIO = 1.001


def run(folder: Path) -> None:
    _small_jobs()
    _large_jobs()
    _range_of_k(read_tables(folder))
    _small_tables()


def _small_jobs() -> None:
    headings = ["table", "time", "against Polars with scikit-learn", "times that of importing NumPy"]
    start_table("Small jobs, k = 10", *headings)
    for count in SMALL_ROW_COUNTS:
        _write_in_every_format(count)
        numpy = time_command(sys.executable, "-c", "import numpy", repeats=START_REPEATS)
        ours = time_command(QUANTIZE, f"{count}.csv", "-k10", "-fo", "out.csv", repeats=START_REPEATS)
        theirs = time_command(*peer_script("polars_kmeans"), f"{count}.csv", "table", "out.csv")
        print_row(f"CSV, {count:,} rows", duration(ours), speedup(ours, theirs), f"{ours / numpy:.1f}")


def _large_jobs() -> None:
    _write_in_every_format(LARGE_ROW_COUNT)
    start_table(f"{LARGE_ROW_COUNT:,} rows, k = 10", "reads", "writes", "time", "speed")
    for job in JOBS:
        source = f"{LARGE_ROW_COUNT}.{job.reads}"
        target = Path(f"out.{job.writes}")
        # Each tool writes a new file, since it takes time to free an old one.
        target.unlink(missing_ok=True)
        ours = time_command(QUANTIZE, source, "-k10", "--emit", job.emits, "-o", target, repeats=1)
        target.unlink()
        theirs = time_command(*peer_script("polars_kmeans"), source, job.emits, target, repeats=1)
        print_row(job.reads, f"{job.emits} as {job.writes}", duration(ours), speedup(ours, theirs))

    reading = time_command(sys.executable, "-c", ONLY_CALAMINE, f"{LARGE_ROW_COUNT}.xlsx", repeats=1)
    print_row("xlsx", "nothing: calamine alone, which both use", duration(reading), "")


def _write_in_every_format(count: int) -> None:
    """Write COUNT.csv and the like, with four columns of numbers, an id and a name."""
    ids = np.arange(count)
    names = "shop " + polars.Series(ids % 1000).cast(str)
    frame = polars.DataFrame(mixture(count, 4).round(6), schema=["a", "b", "c", "d"])
    frame = frame.with_columns(id=ids, name=names)
    frame.write_csv(f"{count}.csv")
    frame.write_ndjson(f"{count}.jsonl")
    frame.write_parquet(f"{count}.parquet")
    frame.head(MAX_SHEET_ROWS).write_excel(f"{count}.xlsx")


def _range_of_k(tables: dict[str, np.ndarray]) -> None:
    start_table("`-k 2-20`, against a scikit-learn loop", "set", "our k", "its k", "time", "speed")
    for name in sorted(tables.keys() & RANGE_OF_K_SETS):
        ours = time_call(partial(quantize.reduce_table, tables[name], "2-20"))
        theirs = time_call(partial(_best_k_by_scikit_learn, tables[name]))
        our_k = len(ours.results[0].centers)
        their_k = theirs.results[0]
        print_row(name, our_k, their_k, duration(ours.seconds), speedup(ours.seconds, theirs.seconds))


def _best_k_by_scikit_learn(points: np.ndarray) -> int:
    fits = (KMeans(k, random_state=0).fit(points) for k in range(2, 21))
    best = max(fits, key=lambda fit: silhouette_score(points, fit.labels_))
    return best.n_clusters


def _small_tables() -> None:
    headings = ["table", "fits over 0.1% above", "worst", "mean", "speed"]
    start_table("Even k from 2 to 10, against `KMeans(n_init=10)`", *headings)
    for name in SMALL_TABLES:
        raw = getattr(sklearn.datasets, f"load_{name}")().data
        sse_ratios = []
        speedups = []
        for points, k in product((raw, scale(raw)), range(2, 11, 2)):
            peer = KMeans(k, n_init=10, random_state=9)
            theirs = time_call(partial(peer.fit, points), repeats=1)
            ours = time_call(partial(quantize.kmeans, points, k), repeats=1)
            sse_ratios.append(ours.results[0].sse / peer.inertia_)
            speedups.append(theirs.seconds / ours.seconds)
        n_worse = len([ratio for ratio in sse_ratios if ratio > WORSE_SSE_RATIO])
        print_row(
            name,
            f"{n_worse} of {len(sse_ratios)}",
            f"{max(sse_ratios):.4f}",
            f"{geometric_mean(sse_ratios):.4f}",
            f"{geometric_mean(speedups):.1f}x",
        )
