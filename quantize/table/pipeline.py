"""The one path from a table's sources to its model: rows, points, centers, labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.cluster.tally import Tally
from quantize.compare import Record, run_methods
from quantize.errors import reading
from quantize.executor import Executor
from quantize.inputs import Input
from quantize.table.clean import account
from quantize.table import columns, geo
from quantize.table.analysis import profile
from quantize.table.clean.account import Account
from quantize.table.centroids import Centroids, Distance
from quantize.table.features.dataset import Dataset
from quantize.table.write.emit import Emitter, RowSink
from quantize.table.fit import FittedTable, fit_table, supplied_distance
from quantize.table.read.group import SourceGroup
from quantize.table.labeling import Labeling
from quantize.table.members import nearest_by_label
from quantize.table.model import Model
from quantize.table.options import TableOptions
from quantize.text import plural
lazy from quantize.table.analysis.plot import Run, draw
lazy from quantize.table.read import npz
lazy from quantize.table.sparse import SparseTable, check_formats
lazy from quantize.table.analysis.sweep import best_of_range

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
    inputs: Sequence[Input], options: TableOptions, executor: Executor, sink: RowSink, keep_labels: bool
) -> Model:
    """Fit or apply one table to these inputs. Unless `keep_labels`, the model has no labels or distances."""
    if len(inputs) == 1 and inputs[0].is_sparse:
        done = _sparse(inputs[0], options, sink)
    else:
        sources = SourceGroup(inputs, options)
        run = _apply if options.map is not None else _fit
        done = run(group_name(inputs), sources, executor, Emitter(sources, executor, sink), keep_labels)
    table, members = done.table, None
    if done.members:
        members = np.full(len(table.centers), -1)
        members[done.members[0]] = done.members[1]
    return Model(
        table.names, table.centers, table.clusters, table.distance, table.counts, table.errors,
        n_rows=done.n_rows,
        labels=np.concatenate([np.empty(0, np.int32), *(done.labels if keep_labels else ())]),
        distances=np.concatenate(done.distances) if keep_labels and options.emit == "distances" else None,
        members=members,
        traits=profile.traits(table, done.deviations) if len(table.centers) <= profile.MAX_CLUSTERS else [],
        report=done.records,
        notices=done.notices,
        options=options,
        plot=done.plot,
    )  # fmt: skip


def _search(
    name: str, points: PointSource, names: Sequence[str], distance: Distance, options: TableOptions, labeled: bool
) -> tuple[FittedTable, Outcome]:
    """Fit by each method or each k that the options ask for. With `labeled`, a lone fit keeps its labels."""

    def fit(choice: TableOptions) -> tuple[FittedTable, list[Record], list[str]]:
        def attempt(trial: TableOptions) -> FittedTable:
            keeps_labels = labeled and trial.method == options.method and not options.k_range
            return fit_table(points, names, distance, trial, keeps_labels)

        results, records, uncompared = run_methods(name, choice, attempt, _fit_figures)
        return results[options.method], records, uncompared

    if options.k_range:
        fitted, records, notices = best_of_range(points, options, lambda k: fit(replace(options, k=k))[:2])
    else:
        fitted, records, notices = fit(options)
    return fitted, Outcome(fitted.table, records, notices + _too_few(fitted.table, options))


def _fit(name: str, sources: SourceGroup, executor: Executor, emitter: Emitter, keep_labels: bool) -> Outcome:
    finds_types = all(emitter.needs_schema(source) and source.text_formats for source in sources.sources)
    options, dataset = sources.options, Dataset(sources, executor, finds_types)
    distance, advice = _distance(sources, dataset)
    points, only_labels = dataset.points(distance), emitter.takes_known_labels(dataset.accounts)
    fitted, done = _search(name, points, sources.names, distance, options, keep_labels or only_labels)
    table = done.table
    done.notices[:0] = advice
    done.deviations = _deviations(table, points, options)
    if options.plot:
        done.plot = draw(options.plot, name, points, table, Run(fitted.trace, done.deviations, done.records))
    if keep_labels or only_labels:
        done.labels = dataset.labels(table, fitted.labels)
    if only_labels:
        emitter.write_labels(done.labels, table.clusters)
    elif options.emit != "table":
        keep = options.emit == "distances" and (keep_labels or not emitter.writes_rows)
        emitter.run(labeling := Labeling(sources, table, executor, dataset.accounts, keep))
        done.take_rows(labeling)
    done.take_accounts(sources, dataset.accounts)
    return done


def _sparse(source: Input, options: TableOptions, sink: RowSink) -> Outcome:
    with reading(source.name):
        sparse = SparseTable(npz.read(source), options)
    check_formats(options, sparse.n_columns)
    points, given = sparse.points, sparse.options.map
    if given is None:
        done = _search(source.name, points, sparse.names, Distance(options.metric), sparse.options, labeled=False)[1]
    else:
        done = _applied(
            source.name, options, given, lambda: points.assign(given.working_centers), lambda: points.n_samples
        )
    labels, distances = sparse.label(done.table.working_centers, None if given is None else points)
    if options.emit != "table":
        sink.write(0, sparse.emitted(done.table, labels, distances))
    if options.emit == "members":
        done.members = labels[rows := nearest_by_label(labels, distances)], rows
    names = options.map.names if options.map else tuple(columns.default_names(sparse.n_columns))
    done.table = replace(done.table, names=names, centers=sparse.widened(done.table.centers))
    done.n_rows, done.labels, done.distances = points.n_samples, [labels], [distances]
    done.notices[:0] = account.zero_row_notices(len(labels) - points.n_samples)
    return done


def _distance(sources: SourceGroup, dataset: Dataset) -> tuple[Distance, list[str]]:
    """How the rows are compared, and a notice if the user seems to need another way."""
    options, names = sources.options, sources.names
    if supplied := supplied_distance(names, options):
        return supplied, []
    distance = Distance(options.metric, dataset.spread().scales() if options.scale == "standard" else ())
    if distance.is_recorded or len(names) < 2:
        return distance, []
    if "metric" not in options.given and (found := geo.find(names)):
        return distance, [
            f"columns {names[found[0]]} and {names[found[1]]} look like places; "
            "--metric geo clusters them on the globe, in km"
        ]
    return distance, [] if "scale" in options.given else dataset.spread().notices(names)


def _too_few(table: Centroids, options: TableOptions) -> list[str]:
    k = options.k_range[0] if options.k_range else options.k
    if not k or len(table.centers) >= k or options.in_use("merge", "max_error") or table.errors.any():
        return []
    return [f"has only {plural(len(table.centers), 'distinct point')}, too few for {k:,} clusters"]


def _deviations(table: Centroids, points: PointSource, options: TableOptions) -> Floats | None:
    if not 1 < len(table.centers) <= profile.MAX_CLUSTERS or options.metric == "geo":
        return None
    return profile.profile(table, points.sample(profile.sample_size(points.n_features), RandomState(options.seed)))


def _apply(name: str, sources: SourceGroup, executor: Executor, emitter: Emitter, keep_labels: bool) -> Outcome:
    options, table, plot = sources.options, sources.options.map, None
    assert table is not None
    if options.plot:
        plot = draw(options.plot, name, Dataset(sources, executor).points(table.distance), table, Run())
    elif not keep_labels:
        for source in sources.sources:
            if not emitter.needs_schema(source):
                source.read_once()
    as_array = options.emit in ("labels", "distances") and not emitter.writes_rows
    labeling = Labeling(sources, table, executor, None, keep_labels or as_array)

    def label_all() -> Tally:
        emitter.run(labeling)
        return labeling.tally

    done = _applied(name, options, table, label_all, lambda: sum(entry.n_used for entry in labeling.accounts))
    done.labels, done.plot = labeling.labels, plot
    done.take_rows(labeling)
    done.take_accounts(sources, labeling.accounts)
    return done


def _applied(
    name: str, options: TableOptions, table: Centroids, label_all: Callable[[], Tally], n_rows: Callable[[], int]
) -> Outcome:
    results, records, _ = run_methods(name, options, lambda _: table.tallied(label_all()), _figures)
    return Outcome(results[options.method], records, profile.drift_notices(table, results[options.method], n_rows()))


def _figures(table: Centroids) -> Record:
    sse = float(table.errors.sum())
    return {"k": len(table.centers), "mse": sse / (float(table.counts.sum()) or 1), "sse": sse, "rms": table.rms}


def _fit_figures(fitted: FittedTable) -> Record:
    return _figures(fitted.table) | {"passes": fitted.passes, "stop": fitted.stop}
