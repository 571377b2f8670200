"""Whole jobs on files of each format against Polars with scikit-learn, a range of k, and small tables."""

import itertools
import sys
from pathlib import Path

import numpy as np
import polars
import sklearn.cluster
import sklearn.datasets
import sklearn.metrics
import sklearn.preprocessing

import quantize
from benchmarks.common import QUANTIZE, duration, geometric_mean, mixture, row, seconds, table, timed
from benchmarks.points import tables

SCRIPT = """
import sys, numpy, polars
from sklearn.cluster import KMeans
source, emit, target = sys.argv[1:]
read = {"csv": polars.read_csv, "jsonl": polars.read_ndjson, "parquet": polars.read_parquet, "arrow": polars.read_ipc,
        "xlsx": polars.read_excel}[source.split(".")[1]]
frame = read(source)
points = frame.drop("id", "name").to_numpy()
model = KMeans(10, random_state=0).fit(points)
rows = frame.with_columns(cluster=model.labels_)
if emit == "table":
    rows = polars.DataFrame(model.cluster_centers_)
elif emit != "labels":
    rows = rows.with_columns(distance=numpy.linalg.norm(points - model.cluster_centers_[model.labels_], axis=1))
if emit == "members":
    rows = rows.filter(polars.col("distance") == polars.col("distance").min().over("cluster"))
{"csv": rows.write_csv, "tsv": lambda path: rows.write_csv(path, separator="\\t"), "jsonl": rows.write_ndjson,
 "parquet": rows.write_parquet, "npy": lambda path: numpy.save(path, model.labels_)}[target.split(".")[1]](target)
"""
JOBS = (
    *((source, "table", "csv") for source in ("csv", "parquet", "arrow", "jsonl", "xlsx")),
    *(("parquet", "labels", target) for target in ("parquet", "npy", "tsv", "jsonl")),
    ("csv", "labels", "parquet"),
    ("jsonl", "labels", "jsonl"),
    ("parquet", "members", "csv"),
    ("parquet", "distances", "parquet"),
)
SIZES, SHEET_ROWS = (10_000, 10_000_000), 500_000


def run(folder: Path) -> None:
    _formats()
    _range_of_k(dict(tables(folder)))
    _small_tables()


def _formats() -> None:
    for count in SIZES:
        ids = np.arange(count)
        frame = polars.DataFrame(mixture(count, 4).round(6), schema=list("abcd"))
        frame = frame.with_columns(id=ids, name="shop " + polars.Series(ids % 1000).cast(str))
        frame.write_csv(f"{count}.csv")
        frame.write_ndjson(f"{count}.jsonl")
        frame.write_parquet(f"{count}.parquet")
        frame.write_ipc(f"{count}.arrow")
        frame.head(SHEET_ROWS).write_excel(f"{count}.xlsx")
    table("Whole jobs, k = 10", "reads", "writes", *(f"{count:,} rows" for count in SIZES))
    for source, emit, target in JOBS:
        cells = []
        for name in (f"{count}.{source}" for count in SIZES):
            ours = seconds(QUANTIZE, name, "-k10", "--emit", emit, "-fo", f"out.{target}")
            theirs = seconds(sys.executable, "-c", SCRIPT, name, emit, f"out.{target}")
            cells.append(f"{duration(ours)}, {theirs / ours:.1f}x")
        row(source, f"{emit} as {target}", *cells)


def _range_of_k(found: dict[str, np.ndarray]) -> None:
    def loop(points: np.ndarray) -> int:
        fits = (sklearn.cluster.KMeans(k, random_state=0).fit(points) for k in range(2, 21))
        return max(fits, key=lambda fit: sklearn.metrics.silhouette_score(points, fit.labels_)).n_clusters

    table("`-k 2-20`, against a scikit-learn loop", "set", "our k", "its k", "time", "speed")
    for name in sorted(found.keys() & {"s1", "s4", "a1"}):
        ours, models = timed(lambda _, points=found[name]: quantize.reduce_table(points, "2-20"))
        theirs, chosen = timed(lambda _, points=found[name]: loop(points))
        row(name, len(models[0].centers), chosen[0], duration(ours), f"{theirs / ours:.1f}x")


def _small_tables() -> None:
    table("k from 2 to 10, against `KMeans(n_init=10)`", "table", "fits over 0.1% above", "worst", "mean", "speed")
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        raw, errors, speeds = getattr(sklearn.datasets, f"load_{name}")().data, [], []
        for points, k in itertools.product((raw, sklearn.preprocessing.scale(raw)), range(2, 11)):
            peer = sklearn.cluster.KMeans(k, n_init=10, random_state=9)
            theirs, (fit,) = timed(lambda _, points=points, peer=peer: peer.fit(points), 1)
            ours, (result,) = timed(lambda _, points=points, k=k: quantize.kmeans(points, k), 1)
            errors.append(result.sse / fit.inertia_)
            speeds.append(theirs / ours)
        above = f"{sum(error > 1.001 for error in errors)} of {len(errors)}"
        row(name, above, f"{max(errors):.4f}", f"{geometric_mean(errors):.4f}", f"{geometric_mean(speeds):.1f}x")
