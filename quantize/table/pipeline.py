"""The one sequence from a table's inputs to its result: read, clean, features, fit, label, write.

A fit and `--map` both go through it, and so do dense and sparse input. How the rows are held is up to the `Dataset`.
"""

import time
from collections.abc import Sequence

import numpy as np

from quantize.compare import chosen_record
from quantize.executor import Executor
from quantize.inputs import Input
from quantize.table.analysis import profile
from quantize.table.dataset.base import Dataset
from quantize.table.dataset.local import LocalDataset
from quantize.table.label.batches import Labeler, LabelTotals
from quantize.table.model import ChosenModel, fit_model, recount_model
from quantize.table.read.group import SourceGroup
from quantize.table.result import TableResult
from quantize.table.settings import TableSettings
from quantize.table.write.output import RowOutput
from quantize.text import some_names
lazy from quantize.table.analysis.plot import Run, draw
lazy from quantize.table.constrained import constrained_model
lazy from quantize.table.dataset import mixed
lazy from quantize.table.dataset.distributed import DistributedDataset
lazy from quantize.table.dataset.sparse import SparseDataset
lazy from quantize.table.emit import RowSink, emit_rows
lazy from quantize.table.write import xlsx

__all__ = ["RowSink", "reduce"]


def reduce(
    inputs: Sequence[Input], settings: TableSettings, executor: Executor, sink: RowSink, *, keep_labels: bool
) -> TableResult:
    """Fit one centroid table to these inputs, or apply the supplied one, and send any labeled rows to the sink.

    Unless `keep_labels`, the result has no labels or distances.
    """
    name = some_names([source.name for source in inputs])
    only_labels = settings.fit.map is not None and not settings.fit.is_constrained
    plot_format = settings.output.plot_format
    output = RowOutput(
        emit=settings.output.emit,
        format=settings.output.format_for().name,
        is_joined=sink.joined,
        keep_labels=keep_labels,
        is_for_terminal=settings.output.is_for_terminal,
    )

    # Read, clean and make features. With `--map` and no plot, a dense table is instead read as it is labeled.
    dataset = _open_dataset(inputs, settings, output, executor)
    if output.format == "xlsx" and output.emit in ("labels", "distances"):
        xlsx.check_rows(dataset.count_output_rows(up_to=xlsx.MAX_ROWS))
    if not only_labels or plot_format or not dataset.can_stream:
        dataset.load()
        dataset.clean()
        dataset.make_features()

    # Fit. The dataset's own settings are used, since it may have dropped empty columns from the supplied centers.
    supplied = dataset.settings.fit.map
    if settings.fit.is_constrained:
        model = constrained_model(name, dataset.features, dataset.settings)
    elif supplied is None:
        model = fit_model(
            name,
            dataset.features,
            dataset.settings,
            keep_labels=dataset.reuses_fit_labels(),
            labels_rows=output.needs_labels,
        )
        model = model._replace(notices=[*dataset.advise(model.table), *model.notices])
    else:
        model = ChosenModel(supplied)
    plot = None
    if plot_format:
        labels = None if model.assignment is None else model.assignment.labels
        run = Run(trace=model.trace, deviations=model.deviations, records=model.records, labels=labels)
        plot = draw(plot_format, name, dataset.features.points, model.table, run)

    if dataset.must_describe(model.table):
        dataset.describe(model.table, _labeler(dataset, model))

    # Label and write. These take turns, a batch at a time.
    totals = LabelTotals(len(model.table.centers), holds_labels=False)
    if only_labels or output.needs_labels:
        labeler = _labeler(dataset, model)
        started = time.perf_counter()
        totals = emit_rows(dataset, labeler, model.table, sink)
        if only_labels:
            model = recount_model(
                name,
                model.table,
                totals.tally,
                methods=settings.methods,
                n_rows=dataset.count_rows(),
                seconds=time.perf_counter() - started,
            )

    return _make_result(dataset, model, totals, plot)


def _open_dataset(inputs: Sequence[Input], settings: TableSettings, output: RowOutput, executor: Executor) -> Dataset:
    """Return the dataset that suits the inputs and the executor. At most the first rows of each input are read."""
    if len(inputs) == 1 and inputs[0].is_sparse:
        return SparseDataset(inputs[0], settings, output)
    group = SourceGroup(inputs, settings.read)
    if settings.fit.metric == "mixed":
        dataset_class = mixed.LocalMixedDataset if executor.shares_memory else mixed.DistributedMixedDataset
        return dataset_class(group, settings, output, executor)
    if executor.shares_memory:
        return LocalDataset(group, settings, output, executor)
    return DistributedDataset(group, settings, output, executor)


def _labeler(dataset: Dataset, model: ChosenModel) -> Labeler:
    """Return what gives each row its cluster: the one that it was assigned, or else that of its nearest center."""
    if model.assignment is None:
        return dataset.labeler(model.table, model.point_labels)
    return dataset.assigned_labeler(model.table, model.assignment)


def _make_result(dataset: Dataset, model: ChosenModel, totals: LabelTotals, plot: bytes | None) -> TableResult:
    table = dataset.with_input_columns(model.table)
    labels = np.empty(0, np.int32)
    distances = None
    if dataset.output.keep_labels:
        labels = np.concatenate([labels, *totals.labels])
        if dataset.output.emit == "distances":
            distances = np.concatenate(totals.distances)
    traits = []
    if len(table.centers) <= profile.MAX_CLUSTERS:
        traits = profile.traits(table, model.deviations)
    segments = dataset.segments(table, labels)
    if dataset.reports_segments:
        segments.record_index = model.records.index(chosen_record(model.records, dataset.settings.methods))
    return TableResult(
        table=table,
        n_rows=dataset.count_rows(),
        labels=labels,
        distances=distances,
        members=totals.member_indices(),
        traits=traits,
        segments=segments,
        report=list(model.records),
        notices=[*dataset.notices(), *model.notices],
        plot=plot,
    )
