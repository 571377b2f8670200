"""`kmeans`: the fit of `reduce_table`, for numbers that need no reading. It copies nothing and leaves nothing out."""

from dataclasses import dataclass, field
from typing import Any

lazy from numpy.typing import ArrayLike

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.assigners import LocalAssigner
from quantize.cluster.assign.labeling import label
from quantize.cluster.lloyd import Stop
from quantize.cluster.params import Effort
from quantize.cluster.points import EMPTY, Points, as_points, as_weights, check_finite, naming_bad_rows
from quantize.cluster.source import LocalPoints
from quantize.errors import OptionError, QuantizeError
from quantize.table import columns, fit, geo
from quantize.table.centroids import Centroids, Distance
from quantize.table.metrics import Metric
from quantize.table.options import TableOptions
from quantize.table.read.memory import column_names
from quantize.table.settings import resolve
lazy from quantize.api.tables import reduce_table
lazy from quantize.table.read.npz import from_scipy
lazy from quantize.table.sparse import SparseTable

_KEYWORDS = ("method", "metric", "restarts", "merge", "max_error", "lock", "threads")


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
    names: tuple[str, ...] | None = None  # of the columns, if the points were a DataFrame

    @property
    def sse(self) -> float:
        return float(self.errors.sum())

    @property
    def table(self) -> Centroids:
        table = Centroids.of(self.names, self.centers, Distance(self.metric))
        return Centroids(table.names, table.centers, table.clusters, table.distance, self.weights, self.errors)

    def predict(self, points: ArrayLike) -> Labels:
        """The nearest center of each of (n, d) points. Named columns are matched by name."""
        if hasattr(points, "tocsr") or (self.names is not None and column_names(points) is not None):
            return reduce_table(points, map=self.table).labels
        rows = as_points(points)
        if rows.shape[1] != self.centers.shape[1]:
            raise QuantizeError(f"points have {rows.shape[1]} columns, but the centers have {self.centers.shape[1]}")
        with naming_bad_rows(rows):
            return self.table.label(rows)[0]


def kmeans(
    points: ArrayLike,
    k: int | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    effort: Effort = "default",
    **options: Any,
) -> Clustering:
    """Cluster (n, d) points, or (n,) values, into at most k clusters.

    The other options are `method`, `metric`, `restarts`, `merge`, `max_error`, `lock` and `threads`. All mean what
    the command's do; `init` and `lock` are (k, d) centers. Raises `QuantizeError` on input that cannot be used.
    """
    if unknown := [name for name in options if name not in _KEYWORDS]:
        raise OptionError(unknown[0], "is not an option of kmeans")
    if k is None and init is None and options.get("max_error") is None:
        raise OptionError("k", "is missing; give", "k", "init", "max_error")
    parsed = TableOptions.parse(
        {"k": k, "seed": seed, "init": init, "tol": tol, "max_iter": max_iter, "effort": effort, **options}
    )
    settings = resolve(parsed).fit
    if settings.k_range:
        raise OptionError("k", "is one number here; reduce_table takes a range")
    if settings.scale != "none":
        raise QuantizeError("kmeans does not scale; give a scaled table to reduce_table")
    if hasattr(points, "tocsr"):
        with parallel.thread_limit(parsed.threads):
            parsed.check_sparse()
            return _sparse_kmeans(points, weights, settings)
    rows, names, distance = as_points(points), column_names(points), Distance(settings.metric)
    sample_weight = EMPTY if weights is None else as_weights(weights, len(rows))
    if distance.metric == "geo":
        places = list(geo.pair(names or columns.default_names(rows.shape[1])))
        rows, names = rows[:][:, places], names and [names[at] for at in places]
    with parallel.thread_limit(parsed.threads), naming_bad_rows(rows):
        # A search meets a bad number in its own passes. The other ways would not.
        if parsed.changed("method", "init") or distance.is_recorded or rows.shape[1] == 1:
            check_finite(rows)
        working, nonzero = distance.working(rows)
        used = Points(working, sample_weight).with_weight(nonzero)
        result, assigner = fit.cluster(
            LocalPoints(used), names or columns.default_names(rows.shape[1]), distance, settings
        )
        assert isinstance(assigner, LocalAssigner)
        labels = assigner.labels() if len(used) == len(rows) else label(working, result.centers, nonzero=nonzero)[0]
    return Clustering(
        distance.in_input_units(result.centers),
        result.tally.weights.copy(),
        distance.errors(result.tally),
        labels,
        result.passes,
        result.stop,
        settings.metric,
        None if names is None else tuple(names),
    )


def _sparse_kmeans(matrix: Any, weights: ArrayLike | None, settings: fit.FitSettings) -> Clustering:
    rows, distance = from_scipy(matrix), Distance(settings.metric)
    table = SparseTable(rows, settings, EMPTY if weights is None else as_weights(weights, rows.shape[0]))
    (centers, tally, passes, stop), assigner = fit.cluster(table.points, table.names, distance, table.settings)
    labels = table.label(centers, assigner)[0]
    return Clustering(
        table.widened(centers), tally.weights.copy(), distance.errors(tally), labels, passes, stop, settings.metric
    )
