"""`kmeans`, for arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from quantize import parallel
from quantize.cluster import assigners, engine
from quantize.cluster.lloyd import NotFiniteError, Stop
from quantize.cluster.options import Effort, Floats, Labels, Method, Metric, Options, check_range
from quantize.cluster.points import NOTHING, Points, Rows, as_rows, as_weights, check_finite, unit_rows
from quantize.cluster.source import InMemory
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Clustering:
    """What `kmeans` found. Labels, weights and errors are those of exactly these centers."""

    centers: Floats  # (k, d)
    weights: Floats  # (k,): each cluster's summed weight
    errors: Floats  # (k,): each cluster's weighted squared error
    labels: Labels = field(repr=False)  # (n,); -1 for a zero row under the cosine metric
    passes: int
    stop: Stop
    metric: Metric = "euclidean"

    @property
    def sse(self) -> float:
        return float(self.errors.sum())

    def predict(self, points: ArrayLike) -> Labels:
        """The nearest center of each point. The lowest index wins a tie."""
        return label(checked_rows(points, self.centers.shape[1]), NOTHING, self.centers, self.metric)[0]


def checked_rows(points: ArrayLike, width: int) -> Rows:
    rows = as_rows(points)
    if rows.shape[1] != width:
        raise QuantizeError(f"points have {rows.shape[1]} columns, but the centers have {width}")
    return rows


def label(rows: Rows, weights: Floats, centers: Floats, metric: Metric) -> tuple[Labels, Tally]:
    """Each row's nearest center, and the tally. Under the cosine metric a zero row gets -1, and is not tallied."""
    if not len(rows):
        return np.empty(0, np.int32), Tally.empty(centers)
    rows, directed = unit_rows(rows) if metric == "cosine" else (np.ascontiguousarray(rows), None)
    if directed is not None:
        weights = np.where(directed, weights if weights.size else 1.0, 0.0)
    assigner = assigners.choose(Points(rows, weights), len(centers), 1)
    with _naming_bad_points(rows):
        tally = assigner.assign(centers)
        if not np.isfinite(tally.errors.sum()):
            raise NotFiniteError
    return assigner.labels() if directed is None else np.where(directed, assigner.labels(), np.int32(-1)), tally


def kmeans(
    points: ArrayLike,
    k: int | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    effort: Effort = "default",
    *,
    method: Method = "kmeans",
    metric: Metric = "euclidean",
    restarts: int = 1,
    merge: float = 0.0,
    max_error: float | None = None,
    lock: ArrayLike | None = None,
    threads: int | None = None,
) -> Clustering:
    """Cluster (n, d) points, or (n,) values, into at most k clusters.

    `init` runs plain Lloyd from those centers. `lock` gives centers that come first and never move. `merge` joins
    centers closer than that distance. `max_error` asks for the fewest clusters, up to k, with at most that RMS
    error. `tol` and `max_iter` default to the effort's own. The result does not depend on `threads`.
    Raises `QuantizeError`, a `ValueError`, on input that cannot be used.
    """
    check_range("threads", threads, 1, 1024, whole=True)
    options = Options(
        k, method, metric, effort, seed, restarts, tol, max_iter, merge, max_error,
        _centers(init, "init", metric), _centers(lock, "lock", metric),
    )  # fmt: skip
    rows = as_rows(points)
    masses = NOTHING if weights is None else as_weights(weights, len(rows))
    with parallel.thread_limit(threads), _naming_bad_points(rows):
        if method != "kmeans" or metric == "cosine" or rows.shape[1] == 1 or init is not None:
            check_finite(rows)
        units, directed = unit_rows(rows) if metric == "cosine" else (rows, None)
        used = Points(units, masses).counting(directed)
        if not len(used):
            raise QuantizeError("every point is zero, so none has a direction to compare")
        state, assigner = engine.fit(InMemory(used), options)
        assert isinstance(assigner, assigners.LocalAssigner)
        labels = assigner.labels() if len(used) == len(rows) else label(rows, NOTHING, state.centers, metric)[0]
    errors = np.maximum(state.tally.errors, 0)
    return Clustering(state.centers, state.tally.weights.copy(), errors, labels, state.passes, state.stop, metric)


def _centers(values: ArrayLike | None, name: str, metric: Metric) -> Floats | None:
    if values is None:
        return None
    rows: Rows = as_rows(values, name).astype(np.float64)
    check_finite(rows, name)
    return (unit_rows(rows)[0] if metric == "cosine" else rows).astype(np.float64)


@contextmanager
def _naming_bad_points(rows: Rows) -> Iterator[None]:
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            yield
    except NotFiniteError:
        check_finite(rows)
        raise QuantizeError("the weighted squared error is too large for a float; scale the points down") from None
