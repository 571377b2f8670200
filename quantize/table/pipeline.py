"""The one path from a table's sources to its model: rows, points, centers, labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster.params import Method
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.cluster.tally import Tally
from quantize.compare import Record, run_methods
from quantize.errors import reading
from quantize.executor import Executor
from quantize.inputs import Input
from quantize.table import columns, geo
from quantize.table.analysis import profile
from quantize.table.centroids import Centroids, Distance
from quantize.table.clean import account
from quantize.table.clean.account import Account
from quantize.table.features.dataset import Dataset
from quantize.table.fit import FitSettings, FittedTable, fit_table, supplied_distance
from quantize.table.labeling import Labeling
from quantize.table.members import nearest_by_label
from quantize.table.read.group import SourceGroup
from quantize.table.result import TableResult
from quantize.table.settings import TableSettings
from quantize.table.write.emit import Emitter, RowSink
from quantize.text import plural
lazy from quantize.table.analysis.plot import Run, draw
lazy from quantize.table.analysis.sweep import best_of_range
lazy from quantize.table.read import npz
lazy from quantize.table.sparse import SparseTable, check_formats

__all__ = ["RowSink", "group_name", "reduce"]

NAMED_INPUTS = 3  # a group of more is called by its first


@dataclass
class Outcome:
    table: Centroids
    records: list[Record]
    notices: list[str]
    n_rows: int = 0
    labels: list[Labels] = field(default_factory=list)  # in parts, as are the distances
    distances: list[Floats] = field(default_factory=list)
    members: tuple[Labels, NDArray[np.intp]] | None = None  # clusters, and their rows
    deviations: Floats | None = None
    plot: bytes | None = None

    def take_rows(self, labeling: Labeling) -> None:
        self.distances = labeling.distances
        self.members = (labeling.members.labels, labeling.members.places) if labeling.members else None

    def take_accounts(self, sources: SourceGroup, accounts: Sequence[Account]) -> None:
        self.n_rows = sum(entry.n_used for entry in accounts)
        self.notices[:0] = account.notices(sources, accounts)


def group_name(inputs: Sequence[Input]) -> str:
    names = [entry.name for entry in inputs]
    return ", ".join(names) if len(names) <= NAMED_INPUTS else f"{names[0]} and {len(names) - 1:,} more"


def reduce(
    inputs: Sequence[Input], settings: TableSettings, executor: Executor, sink: RowSink, *, keep_labels: bool
) -> TableResult:
    """Fit or apply one table to these inputs. Unless `keep_labels`, the result has no labels or distances."""
    if len(inputs) == 1 and inputs[0].is_sparse:
        done = _sparse(inputs[0], settings, sink)
    else:
        sources = SourceGroup(inputs, settings.read)
        run = _apply if settings.fit.map is not None else _fit
        emitter = Emitter(sources, settings.output, executor, sink)
        done = run(group_name(inputs), sources, settings, executor, emitter, keep_labels)
    table, members = done.table, None
    if done.members:
        members = np.full(len(table.centers), -1)
        members[done.members[0]] = done.members[1]
    return TableResult(
        table=table,
        n_rows=done.n_rows,
        labels=np.concatenate([np.empty(0, np.int32), *(done.labels if keep_labels else ())]),
        distances=np.concatenate(done.distances) if keep_labels and settings.output.emit == "distances" else None,
        members=members,
        traits=profile.traits(table, done.deviations) if len(table.centers) <= profile.MAX_CLUSTERS else [],
        report=done.records,
        notices=done.notices,
        plot=done.plot,
    )


def _search(
    name: str, points: PointSource, names: Sequence[str], distance: Distance, settings: TableSettings, labeled: bool
) -> tuple[FittedTable, Outcome]:
    """Fit by each method or each k that the settings ask for. With `labeled`, a lone fit keeps its labels."""

    def fit(k: int | None) -> tuple[FittedTable, list[Record], list[str]]:
        def attempt(method: Method) -> FittedTable:
            keeps_labels = labeled and method == settings.methods.chosen and not settings.fit.k_range
            trial = settings.fit._replace(params=settings.fit.params._replace(k=k, method=method))
            return fit_table(points, names, distance, trial, keeps_labels, settings.output.plot_format is not None)

        comparison = run_methods(name, settings.methods, attempt, _fit_figures)
        return comparison.chosen, comparison.records, comparison.notices

    if settings.fit.k_range:
        fitted, records, notices = best_of_range(points, settings.fit, lambda k: fit(k)[:2])
    else:
        fitted, records, notices = fit(settings.fit.params.k)
    return fitted, Outcome(fitted.table, records, notices + _too_few(fitted.table, settings))


def _fit(
    name: str, sources: SourceGroup, settings: TableSettings, executor: Executor, emitter: Emitter, keep_labels: bool
) -> Outcome:
    finds_types = all(emitter.needs_schema(source) and source.text_formats for source in sources.sources)
    dataset = Dataset(sources, executor, finds_types)
    distance, advice = _distance(sources, dataset, settings.fit)
    points, only_labels = dataset.points(distance), emitter.takes_known_labels(dataset.accounts)
    fitted, done = _search(name, points, sources.names, distance, settings, keep_labels or only_labels)
    table = done.table
    done.notices[:0] = advice
    done.deviations = _deviations(table, points, settings)
    if settings.output.plot_format:
        done.plot = draw(
            settings.output.plot_format, name, points, table, Run(fitted.trace, done.deviations, done.records)
        )
    if keep_labels or only_labels:
        done.labels = dataset.labels(table, fitted.labels)
    if only_labels:
        emitter.write_labels(done.labels, table.clusters)
    elif settings.output.emit != "table":
        keep = settings.output.emit == "distances" and (keep_labels or not emitter.writes_rows)
        emitter.run(labeling := Labeling(sources, table, settings.output.emit, executor, dataset.accounts, keep))
        done.take_rows(labeling)
    done.take_accounts(sources, dataset.accounts)
    return done


def _sparse(source: Input, settings: TableSettings, sink: RowSink) -> Outcome:
    with reading(source.name):
        sparse = SparseTable(npz.read(source), settings.fit)
    check_formats(settings.output, sparse.n_columns)
    points, given = sparse.points, sparse.settings.map
    if given is None:
        done = _search(
            source.name,
            points,
            sparse.names,
            Distance(settings.fit.metric),
            settings._replace(fit=sparse.settings),
            labeled=False,
        )[1]
    else:
        done = _applied(
            source.name, settings, given, lambda: points.assign(given.working_centers), lambda: points.n_samples
        )
    labels, distances = sparse.label(done.table.working_centers, None if given is None else points)
    if settings.output.emit != "table":
        sink.write(0, sparse.emitted(settings.output, done.table, labels, distances))
    if settings.output.emit == "members":
        done.members = labels[rows := nearest_by_label(labels, distances)], rows
    names = settings.fit.map.names if settings.fit.map else tuple(columns.default_names(sparse.n_columns))
    done.table = replace(done.table, names=names, centers=sparse.widened(done.table.centers))
    done.n_rows, done.labels, done.distances = points.n_samples, [labels], [distances]
    done.notices[:0] = account.zero_row_notices(len(labels) - points.n_samples)
    return done


def _distance(sources: SourceGroup, dataset: Dataset, settings: FitSettings) -> tuple[Distance, list[str]]:
    """How the rows are compared, and a notice if the user seems to need another way."""
    names = sources.names
    if supplied := supplied_distance(names, settings):
        return supplied, []
    distance = Distance(settings.metric, dataset.spread().scales() if settings.scale == "standard" else ())
    if distance.is_recorded or len(names) < 2:
        return distance, []
    if settings.advises_metric and (found := geo.find(names)):
        return distance, [
            f"columns {names[found[0]]} and {names[found[1]]} look like places; "
            "--metric geo clusters them on the globe, in km"
        ]
    return distance, dataset.spread().notices(names) if settings.advises_scale else []


def _too_few(table: Centroids, settings: TableSettings) -> list[str]:
    params = settings.fit.params
    k = params.k
    if not k or len(table.centers) >= k or params.merge or params.max_error is not None or table.errors.any():
        return []
    return [f"has only {plural(len(table.centers), 'distinct point')}, too few for {k:,} clusters"]


def _deviations(table: Centroids, points: PointSource, settings: TableSettings) -> Floats | None:
    if not 1 < len(table.centers) <= profile.MAX_CLUSTERS or settings.fit.metric == "geo":
        return None
    return profile.profile(
        table, points.sample(profile.sample_size(points.n_features), RandomState(settings.fit.params.seed))
    )


def _apply(
    name: str, sources: SourceGroup, settings: TableSettings, executor: Executor, emitter: Emitter, keep_labels: bool
) -> Outcome:
    table, plot = settings.fit.map, None
    assert table is not None
    if settings.output.plot_format:
        plot = draw(settings.output.plot_format, name, Dataset(sources, executor).points(table.distance), table, Run())
    elif not keep_labels:
        for source in sources.sources:
            if not emitter.needs_schema(source):
                source.read_once()
    as_array = settings.output.emit in ("labels", "distances") and not emitter.writes_rows
    labeling = Labeling(sources, table, settings.output.emit, executor, None, keep_labels or as_array)

    def label_all() -> Tally:
        emitter.run(labeling)
        return labeling.tally

    done = _applied(name, settings, table, label_all, lambda: sum(entry.n_used for entry in labeling.accounts))
    done.labels, done.plot = labeling.labels, plot
    done.take_rows(labeling)
    done.take_accounts(sources, labeling.accounts)
    return done


def _applied(
    name: str, settings: TableSettings, table: Centroids, label_all: Callable[[], Tally], n_rows: Callable[[], int]
) -> Outcome:
    counted, _, records, _ = run_methods(name, settings.methods, lambda _: table.tallied(label_all()), _figures)
    return Outcome(counted, records, profile.drift_notices(table, counted, n_rows()))


def _figures(table: Centroids) -> Record:
    sse = float(table.errors.sum())
    return {"k": len(table.centers), "mse": sse / (float(table.counts.sum()) or 1), "sse": sse, "rms": table.rms}


def _fit_figures(fitted: FittedTable) -> Record:
    return _figures(fitted.table) | {"passes": fitted.passes, "stop": fitted.stop}
