"""`kmeans`: the fit of `reduce_table`, for numbers that need no reading.

It goes through the same stages for features, fit and labels, but it does not clean. So it copies nothing that it need
not, and a missing value is an error.
"""

from dataclasses import dataclass, field, replace
from typing import Any

lazy from numpy.typing import ArrayLike

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.lloyd import LloydResult, Stop
from quantize.cluster.params import Effort
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.source import LocalPoints
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.validation import as_points, as_weights, check_finite, naming_bad_rows
from quantize.errors import OptionError, QuantizeError
from quantize.inputs import is_sparse_matrix
from quantize.table import geo
from quantize.table.centroids import Centroids
from quantize.table.clean.complete_rows import CompleteRows
from quantize.table.columns import default_names
from quantize.table.distance import Distance
from quantize.table.features.dense import make_points
from quantize.table.fit import Features, FitSettings, run_engine
from quantize.table.label.nearest import label_fitted_rows, label_rows, label_sparse_rows
from quantize.table.metrics import Metric
from quantize.table.options import TableOptions
from quantize.table.read.memory import column_names
from quantize.table.settings import resolve
lazy from quantize.api.tables import reduce_table
lazy from quantize.table.clean.sparse import clean_matrix
lazy from quantize.table.features.sparse import make_sparse_points
lazy from quantize.table.read.npz import from_scipy

_OTHER_OPTIONS = ("method", "metric", "restarts", "merge", "max_error", "sizes", "radius", "lock", "threads")


@dataclass(frozen=True)
class Clustering:
    """What `kmeans` found. Labels, weights and errors are those of exactly these centers.

    A fast fit of many clusters to wide points may give up to 1% of them a center that is not their nearest.
    """

    centers: Floats  # (k, d)
    weights: Floats  # (k,) each cluster's summed weight
    errors: Floats  # (k,) each cluster's weighted squared error
    labels: Labels = field(repr=False)  # (n,); -1 for a zero row under the cosine metric
    passes: int
    stop: Stop
    metric: Metric = "euclidean"
    names: tuple[str, ...] | None = None  # of the columns, if the points were a DataFrame

    @property
    def sse(self) -> float:
        """The weighted squared error of all the points."""
        return float(self.errors.sum())

    @property
    def table(self) -> Centroids:
        """The centers as a centroid table, which can be saved or applied."""
        table = Centroids.of(self.names, self.centers, Distance(self.metric))
        return replace(table, counts=self.weights, errors=self.errors)

    def predict(self, points: ArrayLike) -> Labels:
        """Return the index of the nearest center for each of (n, d) points. Named columns are matched by name."""
        if is_sparse_matrix(points) or (self.names is not None and column_names(points) is not None):
            return reduce_table(points, map=self.table).labels
        rows = as_points(points)
        if rows.shape[1] != self.centers.shape[1]:
            raise QuantizeError(f"points have {rows.shape[1]} columns, but the centers have {self.centers.shape[1]}")
        with naming_bad_rows(rows):
            labels, _ = label_rows(self.table, rows)
        return labels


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

    The other options are `method`, `metric`, `restarts`, `merge`, `max_error`, `sizes`, `radius`, `lock` and
    `threads`. All mean what the command's do; `init` and `lock` are (k, d) centers, and `sizes` is (low, high) or
    "equal". Raises `QuantizeError` on input that cannot be used.
    """
    for name in options:
        if name not in _OTHER_OPTIONS:
            raise OptionError(name, "is not an option of kmeans")
    if k is None and init is None and options.get("max_error") is None and options.get("radius") is None:
        raise OptionError("k", "is missing; give", "k", "init", "max_error", "radius")
    parsed = TableOptions.parse(
        {"k": k, "seed": seed, "init": init, "tol": tol, "max_iter": max_iter, "effort": effort, **options}
    )
    settings = resolve(parsed).fit
    if settings.k_range:
        raise OptionError("k", "is one number here; reduce_table takes a range")
    if settings.metric == "mixed":
        raise OptionError("metric", "mixed is for a table; reduce_table takes it")
    if settings.scale != "none":
        raise QuantizeError("kmeans does not scale; give a scaled table to reduce_table")

    with parallel.thread_limit(parsed.threads):
        if is_sparse_matrix(points):
            parsed.check_sparse()
            return _sparse_kmeans(points, weights, settings)
        return _dense_kmeans(points, weights, settings)


def _dense_kmeans(values: ArrayLike, weights: ArrayLike | None, settings: FitSettings) -> Clustering:
    rows = as_points(values)
    names = column_names(values)
    sample_weight = _checked_weights(weights, len(rows))
    distance = Distance(settings.metric)
    if distance.metric == "geo":
        indices = list(geo.require_columns(names or default_names(rows.shape[1])))
        rows = rows[:][:, indices]
        if names is not None:
            names = [names[index] for index in indices]

    with naming_bad_rows(rows):
        # The usual search meets every number in its own passes, and stops at a bad one. The other ways would not.
        is_usual_search = settings.params.method == "kmeans" and settings.init is None and rows.shape[1] > 1
        if not is_usual_search or distance.must_be_saved or not sample_weight.all():
            check_finite(rows)
        block = CompleteRows(Points(rows, sample_weight))
        keeps_weightless = settings.params.radius is not None
        points, placement = make_points(block, distance, overwrite=False, keeps_weightless=keeps_weightless)
        features = Features(LocalPoints(points), names or default_names(rows.shape[1]), distance)
        result, assigner = run_engine(features, settings)
        assert isinstance(assigner, LocalAssigner)
        labels = label_fitted_rows(points, placement, assigner.labels(), result.centers)
    return _make_clustering(
        result,
        distance,
        centers=distance.in_input_units(result.centers),
        labels=labels,
        names=None if names is None else tuple(names),
    )


def _sparse_kmeans(values: Any, weights: ArrayLike | None, settings: FitSettings) -> Clustering:
    rows = from_scipy(values)
    sample_weight = _checked_weights(weights, rows.shape[0])
    distance = Distance(settings.metric)
    matrix = clean_matrix(rows, settings)
    sparse_features = make_sparse_points(matrix.rows, settings.metric, sample_weight)
    result, assigner = run_engine(Features(sparse_features.points, matrix.names, distance), matrix.settings)
    assert isinstance(assigner, SparsePoints)
    labels, _ = label_sparse_rows(sparse_features, result.centers, assigner)
    return _make_clustering(result, distance, centers=matrix.widen(result.centers), labels=labels, names=None)


def _make_clustering(
    result: LloydResult, distance: Distance, *, centers: Floats, labels: Labels, names: tuple[str, ...] | None
) -> Clustering:
    return Clustering(
        centers=centers,
        weights=result.tally.weights.copy(),
        errors=distance.errors(result.tally),
        labels=labels,
        passes=result.passes,
        stop=result.stop,
        metric=distance.metric,
        names=names,
    )


def _checked_weights(weights: ArrayLike | None, n_rows: int) -> Floats:
    """Return (n_rows,) weights, or an empty array if every weight is 1."""
    return EMPTY if weights is None else as_weights(weights, n_rows)
