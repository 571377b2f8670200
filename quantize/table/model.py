"""The centroid table that a run ends up with, and its records for the report.

A fit tries each method or each k that the settings ask for, and chooses one. A table that is applied is only counted.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from quantize.arrays import Floats, Labels
from quantize.cluster.lloyd import Pass
from quantize.cluster.params import Method, Params
from quantize.cluster.random_state import RandomState
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.tally import Tally
from quantize.compare import Comparison, Methods, Record, run_methods
from quantize.table.analysis import profile
from quantize.table.centroids import Centroids
from quantize.table.features.settling import fit_with_gaps
from quantize.table.fit import Features, FittedTable
from quantize.table.settings import TableSettings
from quantize.text import plural
lazy from quantize.table.analysis.sweep import best_of_range

if TYPE_CHECKING:  # a NamedTuple would load a lazy import at once, to read its fields' types
    from quantize.table.label.assigned import Assignment


class ChosenModel(NamedTuple):
    """A centroid table, with what was learned in choosing it."""

    table: Centroids
    records: Sequence[Record] = ()  # one for each method or k that was run
    notices: Sequence[str] = ()
    deviations: Floats | None = None  # (k, d) what sets each cluster apart: see `profile.profile`
    trace: Sequence[Pass] = ()  # the passes of its fit, if there is to be a plot
    point_labels: Labels | None = None  # (points,) if they were asked for, and its fit had them at hand
    assignment: Assignment | None = None  # under sizes or a radius, where it decides the rows' labels


def fit_model(
    name: str, features: Features, settings: TableSettings, *, keep_labels: bool, labels_rows: bool
) -> ChosenModel:
    """Return the fit by the chosen method or, of a range, by the best k. The records call the input `name`.

    `labels_rows` says that the run goes on to label the rows, and `keep_labels` that it can use the fit's labels.
    """

    def fit_each_method(k: int | None) -> Comparison[FittedTable]:
        def fit_one(method: Method) -> FittedTable:
            is_sure_to_be_chosen = method == settings.methods.chosen and not settings.fit.k_range
            keeps_labels = keep_labels and is_sure_to_be_chosen
            # Rows that are labeled afresh get their nearest centers, and the table's counts must agree with that.
            params = settings.fit.params._replace(k=k, method=method, needs_nearest=labels_rows and not keeps_labels)
            return fit_with_gaps(
                features,
                settings.fit._replace(params=params),
                keep_labels=keeps_labels,
                keep_trace=settings.output.plot_format is not None,
            )

        return run_methods(name, settings.methods, fit_one, partial(_fit_figures, methods=settings.methods))

    if settings.fit.k_range:
        comparison = best_of_range(features.points, settings.fit.k_range, settings.fit.params, fit_each_method)
    else:
        comparison = fit_each_method(settings.fit.params.k)
    fitted = comparison.chosen
    return ChosenModel(
        table=fitted.table,
        records=comparison.records,
        notices=comparison.notices + _too_few_points_notices(fitted.table, settings.fit.params),
        deviations=cluster_deviations(fitted.table, features, settings.fit.params),
        trace=fitted.trace,
        point_labels=fitted.labels,
    )


def recount_model(
    name: str, saved: Centroids, tally: Tally, *, methods: Methods, n_rows: int, seconds: float
) -> ChosenModel:
    """Return a table that was applied to `n_rows` new rows, with their counts and errors in place of the saved ones."""
    table = saved.tallied(tally)
    record = {"input": name, "method": methods.label(methods.chosen), "seconds": seconds, **table_figures(table)}
    return ChosenModel(table, records=[record], notices=profile.drift_notices(saved, table, n_rows))


def cluster_deviations(table: Centroids, features: Features, params: Params) -> Floats | None:
    """Return the clusters' profile, if there are a few clusters and the points' axes are the table's own columns."""
    points = features.points
    is_sketched = isinstance(points, SparsePoints)  # a sample of these mixes their columns
    if is_sketched or features.distance.metric == "geo" or not 1 < len(table.centers) <= profile.MAX_CLUSTERS:
        return None
    sample = points.sample(profile.sample_size(points.n_features), RandomState(params.seed))
    return profile.profile(table, sample)


def _too_few_points_notices(table: Centroids, params: Params) -> list[str]:
    """Return a notice if there are fewer clusters than k only because every distinct point has its own."""
    n_clusters = len(table.centers)
    if not params.k or n_clusters >= params.k:
        return []
    fewer_were_allowed = params.merge > 0 or params.max_error is not None
    if fewer_were_allowed or table.errors.any():
        return []
    return [f"has only {plural(n_clusters, 'distinct point')}, too few for {params.k:,} clusters"]


def table_figures(table: Centroids) -> Record:
    """Return what a report says of any table."""
    return {"k": len(table.centers), "mse": table.mse, "sse": table.sse, "rms": table.rms}


def _fit_figures(fitted: FittedTable, methods: Methods) -> Record:
    record = table_figures(fitted.table) | {"passes": fitted.passes, "stop": fitted.stop}
    if methods.are_compared:
        record["fit_error"] = fitted.table.mse
    return record
