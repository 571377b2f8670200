"""The one path from a table's sources to its model: rows, points, centers, labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.compare import Record, run_methods
from quantize.errors import QuantizeError
from quantize.executor import Executor
from quantize.inputs import Input
from quantize.table import account
from quantize.table.account import Account
from quantize.table.centroids import Centroids, Distance
from quantize.table.dataset import Dataset
from quantize.table.fit import FittedTable, fit_table, supplied_distance
from quantize.table.group import SourceGroup
from quantize.table.labeling import Labeling
from quantize.table.model import Model
from quantize.table.options import TableOptions
from quantize.text import plural

NAMED_INPUTS = 3  # a group of more is called by its first


class LabelSink(NamedTuple):
    """Where labeled rows go as they stream by. `write` gets an input's place, and must use up its lines."""

    write: Callable[[int, Iterator[bytes]], None]
    joined: bool  # all the inputs go to place 0, under one header


class Outcome(NamedTuple):
    table: Centroids
    accounts: Sequence[Account]
    records: list[Record]
    notices: list[str]
    plot: bytes | None
    labels: Labels


def group_name(inputs: Sequence[Input]) -> str:
    names = [entry.name for entry in inputs]
    return ", ".join(names) if len(names) <= NAMED_INPUTS else f"{names[0]} and {len(names) - 1:,} more"


def reduce(
    inputs: Sequence[Input], options: TableOptions, executor: Executor, sink: LabelSink, keep_labels: bool
) -> Model:
    """Fit or apply one table to these inputs. Unless `keep_labels`, the model's labels are empty."""
    sources = SourceGroup(inputs, options)
    if sink.joined and options.emit == "labels":
        _check_joinable(sources)
    run = _apply if options.map is not None else _fit
    table, accounts, records, notices, plot, labels = run(group_name(inputs), sources, executor, sink, keep_labels)
    notices = account.notices(sources, accounts) + notices
    n_rows = sum(entry.n_used for entry in accounts)
    return Model(
        table.names, table.centers, table.clusters, table.distance, table.counts, table.errors,
        n_rows, labels, records, notices, options, plot,
    )  # fmt: skip


def _fit(name: str, sources: SourceGroup, executor: Executor, sink: LabelSink, keep_labels: bool) -> Outcome:
    options, dataset, notices = sources.options, Dataset(sources, executor), []
    distance = supplied_distance(sources.names, options)
    if distance is None:
        distance = Distance(options.metric, dataset.spread().scales() if options.scale == "standard" else ())
        if not distance.is_recorded and "scale" not in options.given and len(sources.names) > 1:
            notices += dataset.spread().notices(sources.names)
    points = dataset.points(distance, keep_rows=keep_labels)
    trace: list[tuple[Floats, float]] = []

    def attempt(trial: TableOptions) -> FittedTable:
        traced = options.plot and trial.method == options.method
        return fit_table(points, sources.names, distance, trial, (lambda *step: trace.append(step)) if traced else None)

    def measure(fitted: FittedTable) -> Record:
        return _figures(fitted.table) | {"passes": fitted.result.passes, "stop": fitted.result.stop}

    results, records, uncompared = run_methods(name, options, attempt, measure)
    table, plot = results[options.method].table, None
    too_few = options.k and len(table.centers) < options.k and not options.in_use("merge", "max_error")
    if too_few and not table.errors.any():
        notices.append(f"has only {plural(len(table.centers), 'distinct point')}, too few for {options.k:,} clusters")
    if options.plot:
        from quantize.table.plot import draw

        plot = draw(options.plot, name, points, table, trace)
    labels = dataset.labels(table) if keep_labels else np.empty(0, np.int32)
    if options.emit == "labels":
        _label_all(Labeling(sources, table, executor, dataset.accounts, keep=False), sources, sink)
    return Outcome(table, dataset.accounts, records, notices + uncompared, plot, labels)


def _apply(name: str, sources: SourceGroup, executor: Executor, sink: LabelSink, keep_labels: bool) -> Outcome:
    options, table, plot = sources.options, sources.options.map, None
    assert table is not None
    if options.plot:
        from quantize.table.plot import draw

        plot = draw(options.plot, name, Dataset(sources, executor).points(table.distance, keep_rows=False), table, [])
    elif not keep_labels:  # then nothing reads a pipe twice, and an endless one takes constant space
        for source in sources.sources:
            source.input.read_once()
    labeling = Labeling(sources, table, executor, None, keep_labels)

    def attempt(_options: TableOptions) -> Centroids:
        _label_all(labeling, sources, sink)
        return table.tallied(labeling.tally)

    results, records, _ = run_methods(name, options, attempt, _figures)
    labels = np.concatenate([np.empty(0, np.int32), *labeling.labels])
    return Outcome(results[options.method], labeling.accounts, records, [], plot, labels)


def _label_all(labeling: Labeling, sources: SourceGroup, sink: LabelSink) -> None:
    """Label every source, and send its lines to the sink if the options ask for labels."""
    options, places = sources.options, range(len(sources.sources))
    text_format = options.output_format().name if options.emit == "labels" else None
    if text_format and not sink.joined:
        for place in places:
            sink.write(place, labeling.texts(place, text_format))
        return
    texts = (text for place in places for text in labeling.texts(place, text_format, with_head=not place))
    if text_format:
        sink.write(0, texts)
    for _ in texts:
        pass


def _check_joinable(sources: SourceGroup) -> None:
    if len({source.record_shape() for source in sources.sources}) > 1:
        raise QuantizeError("their columns or delimiters differ, so their rows cannot form one table; use -o DIR/")


def _figures(table: Centroids) -> Record:
    sse = float(table.errors.sum())
    mse = sse / (float(table.counts.sum()) or 1)
    return {"k": len(table.centers), "mse": mse, "sse": sse, "rms": float(np.sqrt(mse))}
