"""The mixed metric beside a careful scikit-learn pipeline and k-prototypes, and the choice of k beside known criteria.

Agreement with the true labels is the adjusted Rand index. Times are CPU seconds on one thread.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from kmodes.kprototypes import KPrototypes
from sklearn import datasets, metrics, preprocessing
from threadpoolctl import threadpool_limits

import quantize
from benchmarks.common import report
from benchmarks.common.segment_data import (
    Planted,
    careful_pipeline,
    categories,
    planted_table,
    prepared_numbers,
    prepared_points,
)

SEEDS = range(200, 224)
TIMED_ROWS = (3000, 10_000)
CLEAR = 2.5  # how much farther apart the segments of a clear table lie
KS = range(2, 11)


class LabeledSet(NamedTuple):
    """Points with their true labels."""

    kind: str
    points: np.ndarray
    labels: np.ndarray


def run(folder: Path) -> None:
    with threadpool_limits(1):
        recovery()
        speed()
        choice_of_k()


def mixed(table: Planted) -> np.ndarray:
    return quantize.reduce_table(table.frame, table.k, metric="mixed", threads=1).labels


def pipeline(table: Planted) -> np.ndarray:
    return careful_pipeline(table.frame, table.k)


def k_prototypes(table: Planted) -> np.ndarray:
    """Return the labels of one start of kmodes, which gets the same prepared amounts as the pipeline."""
    numbers = prepared_numbers(table.frame)
    frame = numbers.join(categories(table.frame).astype(object).fillna("").astype(str))
    categorical = list(range(numbers.shape[1], frame.shape[1]))
    return KPrototypes(table.k, n_init=1, random_state=0).fit_predict(frame.to_numpy(), categorical=categorical)


def recovery() -> None:
    report.start_table("Planted segments", "tables", "quantize", "pipeline", "ahead by 0.01", "behind by 0.01")
    for name, clarity in (("overlapping", 1), ("clear", CLEAR)):
        tables = [planted_table(seed, clarity=clarity) for seed in SEEDS]
        ours = np.array([metrics.adjusted_rand_score(table.segments, mixed(table)) for table in tables])
        theirs = np.array([metrics.adjusted_rand_score(table.segments, pipeline(table)) for table in tables])
        counts = np.sum(ours > theirs + 0.01), np.sum(ours < theirs - 0.01)
        report.print_row(f"{len(tables)} {name}", f"{ours.mean():.3f}", f"{theirs.mean():.3f}", *counts)


def speed() -> None:
    report.start_table("Time for planted segments", "rows", "tool", "time", "against quantize", "agreement")
    for n_rows in TIMED_ROWS:
        table = planted_table(SEEDS[0], n_rows)
        seconds = {}
        for tool in (mixed, pipeline, k_prototypes):
            started = time.process_time()
            labels = tool(table)
            seconds[tool] = time.process_time() - started
            agreement = metrics.adjusted_rand_score(table.segments, labels)
            ratio = report.speedup(seconds[mixed], seconds[tool])
            report.print_row(f"{n_rows:,}", tool.__name__, report.duration(seconds[tool]), ratio, f"{agreement:.3f}")


def labeled_sets() -> Iterator[LabeledSet]:
    for load in (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer):
        yield LabeledSet("real", preprocessing.scale(load().data), load().target)
    digits = datasets.load_digits()
    for n_digits in range(3, 11):
        is_kept = np.isin(digits.target, np.random.default_rng(SEEDS[0] + n_digits).permutation(10)[:n_digits])
        yield LabeledSet("real", digits.data[is_kept], digits.target[is_kept])

    for seed in SEEDS:
        table = planted_table(seed, 1000, clarity=CLEAR if seed % 2 else 1)
        yield LabeledSet("planted", prepared_points(table.frame), table.segments)

        rng = np.random.default_rng(seed)
        k = rng.integers(2, 10)
        width = rng.choice([2, 3, 5, 10, 30])
        labels = rng.choice(k, 800, p=rng.dirichlet(np.full(k, 4)))
        centers = rng.normal(size=(k, width)) * rng.uniform(6, 12) / np.sqrt(width)
        spreads = rng.uniform(0.6, 1.3, (k, 1))
        yield LabeledSet("blobs", centers[labels] + spreads[labels] * rng.normal(size=(800, width)), labels)


def choices(points: np.ndarray, fits: dict[int, Any]) -> dict[str, int]:
    """Return the k that each criterion chooses, given the fits from 1 to one more than the last k."""
    sse = {k: fit.sse for k, fit in fits.items()}
    box = np.random.default_rng(0).uniform(points.min(axis=0), points.max(axis=0), points.shape)
    gaps = {k: np.log(quantize.kmeans(box, k, effort="fast", threads=1).sse / sse[k]) for k in KS}
    criteria: dict[str, Callable[[int], float]] = {
        "silhouette": lambda k: metrics.silhouette_score(points, fits[k].labels),
        "Calinski-Harabasz": lambda k: metrics.calinski_harabasz_score(points, fits[k].labels),
        "Davies-Bouldin": lambda k: -metrics.davies_bouldin_score(points, fits[k].labels),
        "WB index": lambda k: (sse[1] - sse[k]) / (k * sse[k]),
        "largest gap statistic": gaps.__getitem__,
        "ratio of gains": lambda k: (sse[k - 1] - sse[k]) / (sse[k] - sse[k + 1]),
        "elbow": lambda k: np.log(sse[1] / sse[k]) - np.log(sse[1] / sse[KS[-1]]) * (k - 1) / (KS[-1] - 1),
    }
    chosen = {name: max(KS, key=criterion) for name, criterion in criteria.items()}
    return {"quantize": len(quantize.reduce_table(points, KS, threads=1).centers), **chosen}


def choice_of_k() -> None:
    outcomes: defaultdict[str, defaultdict[str, list[tuple[bool, float]]]] = defaultdict(lambda: defaultdict(list))
    for kind, points, labels in labeled_sets():
        fits = {k: quantize.kmeans(points, k, threads=1) for k in range(1, KS[-1] + 2)}
        for name, k in choices(points, fits).items():
            outcomes[name][kind].append((k == len(set(labels)), metrics.adjusted_rand_score(labels, fits[k].labels)))

    kinds = [f"{len(results)} {kind}" for kind, results in outcomes["quantize"].items()]
    report.start_table("Choosing k: how often it is right, and the mean agreement", "criterion", *kinds)
    for name, by_kind in outcomes.items():
        tables = [np.array(results) for results in by_kind.values()]
        report.print_row(name, *(f"{table[:, 0].sum():.0f}, {table[:, 1].mean():.3f}" for table in tables))
