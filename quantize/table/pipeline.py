"""The one path from a table's sources to its model: rows, points, centers, labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.compare import Record, run_methods
from quantize.executor import Executor
from quantize.inputs import Input
from quantize.table import account, geo, profile
from quantize.table.account import Account
from quantize.table.centroids import Centroids, Distance
from quantize.table.dataset import Dataset
from quantize.table.emit import Emitter, RowSink
from quantize.table.fit import FittedTable, fit_table, supplied_distance
from quantize.table.group import SourceGroup
from quantize.table.labeling import Labeling
from quantize.table.model import Model
from quantize.table.options import TableOptions
from quantize.text import plural

__all__ = ["RowSink", "group_name", "reduce"]

NAMED_INPUTS = 3  # a group of more is called by its first


@dataclass
class Outcome:
    table: Centroids
    accounts: Sequence[Account]
    records: list[Record]
    notices: list[str]
    labeling: Labeling | None = None
    labels: list[Labels] = field(default_factory=list)
    deviations: Floats | None = None
    plot: bytes | None = None


def group_name(inputs: Sequence[Input]) -> str:
    names = [entry.name for entry in inputs]
    return ", ".join(names) if len(names) <= NAMED_INPUTS else f"{names[0]} and {len(names) - 1:,} more"


def reduce(
    inputs: Sequence[Input], options: TableOptions, executor: Executor, sink: RowSink, keep_labels: bool
) -> Model:
    """Fit or apply one table to these inputs. Unless `keep_labels`, the model has no labels or distances."""
    sources = SourceGroup(inputs, options)
    run = _apply if options.map is not None else _fit
    done = run(group_name(inputs), sources, executor, Emitter(sources, executor, sink), keep_labels)
    table, labeling, distances, members = done.table, done.labeling, None, None
    if labeling and labeling.members:
        members = np.full(len(table.centers), -1)
        members[labeling.members.labels] = labeling.members.places
    if labeling and keep_labels and options.emit == "distances":
        distances = np.concatenate(labeling.distances)
    return Model(
        table.names, table.centers, table.clusters, table.distance, table.counts, table.errors,
        n_rows=sum(entry.n_used for entry in done.accounts),
        labels=np.concatenate([np.empty(0, np.int32), *(done.labels if keep_labels else ())]),
        distances=distances,
        members=members,
        traits=profile.traits(table, done.deviations) if len(table.centers) <= profile.MAX_CLUSTERS else [],
        report=done.records,
        notices=account.notices(sources, done.accounts) + done.notices,
        options=options,
        plot=done.plot,
    )  # fmt: skip


def _fit(name: str, sources: SourceGroup, executor: Executor, emitter: Emitter, keep_labels: bool) -> Outcome:
    options, dataset = sources.options, Dataset(sources, executor)
    distance, notices = _distance(sources, dataset)
    points = dataset.points(distance)
    only_labels = emitter.takes_known_labels(dataset.accounts)

    def fit(choice: TableOptions) -> tuple[FittedTable, list[Record], list[str]]:
        def attempt(trial: TableOptions) -> FittedTable:
            labeled = (keep_labels or only_labels) and trial.method == options.method and not options.k_range
            return fit_table(points, sources.names, distance, trial, labeled)

        results, records, uncompared = run_methods(name, choice, attempt, _fit_figures)
        return results[options.method], records, uncompared

    if options.k_range:
        from quantize.table.sweep import best_of_range

        fitted, records, more = best_of_range(points, options, lambda k: fit(replace(options, k=k))[:2])
    else:
        fitted, records, more = fit(options)
    table = fitted.table
    done = Outcome(table, dataset.accounts, records, notices + more + _too_few(table, options))
    done.deviations = _deviations(table, points, options)
    if options.plot:
        from quantize.table.plot import Run, draw

        done.plot = draw(options.plot, name, points, table, Run(fitted.trace, done.deviations, records))
    if keep_labels or only_labels:
        done.labels = dataset.labels(table, fitted.labels)
    if only_labels:
        emitter.write_labels(done.labels, table.clusters)
    elif options.emit != "table":
        keep = options.emit == "distances" and (keep_labels or not emitter.writes_rows)
        done.labeling = Labeling(sources, table, executor, dataset.accounts, keep)
        emitter.run(done.labeling)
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
        from quantize.table.plot import Run, draw

        plot = draw(options.plot, name, Dataset(sources, executor).points(table.distance), table, Run())
    elif not keep_labels:
        for source in sources.sources:
            if not emitter.needs_schema(source):
                source.read_once()
    as_array = options.emit in ("labels", "distances") and not emitter.writes_rows
    labeling = Labeling(sources, table, executor, None, keep_labels or as_array)

    def attempt(_options: TableOptions) -> Centroids:
        emitter.run(labeling)
        return table.tallied(labeling.tally)

    results, records, _ = run_methods(name, options, attempt, _figures)
    applied = results[options.method]
    notices = profile.drift_notices(table, applied, sum(entry.n_used for entry in labeling.accounts))
    return Outcome(applied, labeling.accounts, records, notices, labeling, labeling.labels, plot=plot)


def _figures(table: Centroids) -> Record:
    sse = float(table.errors.sum())
    return {"k": len(table.centers), "mse": sse / (float(table.counts.sum()) or 1), "sse": sse, "rms": table.rms}


def _fit_figures(fitted: FittedTable) -> Record:
    return _figures(fitted.table) | {"passes": fitted.passes, "stop": fitted.stop}
