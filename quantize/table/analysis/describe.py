"""Describing the clusters in all of a table's columns, clustered or not. That takes one more pass over the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pyarrow import types

from quantize.arrays import Floats, Labels
from quantize.cluster.validation import MAX_MAGNITUDE
from quantize.errors import QuantizeError
from quantize.executor import Executor
from quantize.table import identifiers, mixed_columns
from quantize.table.analysis import traits
from quantize.table.analysis.column_sums import CategorySums, Membership, NumberSums
from quantize.table.analysis.segments import ColumnSummary, Segments
from quantize.table.centroids import Centroids
from quantize.table.encoding import Amount
from quantize.table.features.texts import Texts, column_array
from quantize.table.read.batch import ArrowArray, Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout
from quantize.table.read.text import cells
from quantize.table.scan import Scan, ScanJob
from quantize.table.write.values import whole_if_possible

PIECES_AT_ONCE = 64  # whose sums are fetched together, so that workers are not waited for one by one

_Sums = Any  # NumberSums or CategorySums, and the same for one column in every piece


class _Subject(NamedTuple):
    """A column to describe."""

    name: str
    is_clustered: bool
    is_category: bool
    amount: Amount | None  # its scale under the mixed metric


class _PieceSums(NamedTuple):
    """What some rows add up to in each cluster."""

    counts: Floats  # (k,)
    columns: list[_Sums]  # by subject


def describe(group: SourceGroup, table: Centroids, labels: Labels, executor: Executor) -> Segments:
    """Return what sets a table's clusters apart, given the label of every row of a group of sources."""
    subjects = _subjects(group.sources[0].layout, table)
    k = len(table.centers)
    parts: list[_PieceSums] = []
    waiting = []
    n_rows = 0
    job = ScanJob(_as_read, results_stay=True, needs_types=True)
    for piece in Scan(group, range(len(group.sources)), executor, job):
        own_labels = labels[n_rows : n_rows + piece.stats.n_rows]
        n_rows += piece.stats.n_rows
        if n_rows <= len(labels) and len(own_labels):
            waiting += executor.submit(_sum_piece, [piece.result], [own_labels], subjects=subjects, k=k)
        if len(waiting) == PIECES_AT_ONCE:
            parts = [_total(parts + executor.gather(waiting))]
            waiting = []
    if n_rows != len(labels):
        raise QuantizeError("changed while it was being read")
    return _segments(table, subjects, _total(parts + executor.gather(waiting)))


def _subjects(layout: Layout, table: Centroids) -> list[_Subject]:
    """Return the columns that were clustered, and the others but for identifiers, dates, vectors and the weight."""
    encoding = table.distance.encoding
    encoded = {} if encoding is None else dict(zip(encoding.names, encoding.columns, strict=True))
    subjects = []
    for index, column in enumerate(layout.columns):
        is_parsed = index in layout.selection.used
        is_clustered = is_parsed if encoding is None else column.name in encoded
        if is_clustered and table.distance.metric == "geo":  # a mean of longitudes is wrong at the date line
            continue
        is_identifier = column.is_identifier or identifiers.is_sure_name(column.name)
        is_beside_the_point = (
            is_identifier or column.kind == "date" or column.vector or index == layout.selection.weight
        )
        if is_clustered or not is_beside_the_point:
            transform = encoded.get(column.name)
            is_category = not is_parsed and (is_clustered or mixed_columns.is_category(column))
            amount = transform if isinstance(transform, Amount) else None
            subjects.append(_Subject(column.name, is_clustered, is_category, amount))
    return subjects


def _as_read(batches: list[Batch], layout: Layout) -> tuple[list[Batch], Layout]:
    return batches, layout


def _sum_piece(
    piece: tuple[list[Batch], Layout], labels: Labels, *, subjects: Sequence[_Subject], k: int
) -> _PieceSums:
    batches, layout = piece
    ends = np.cumsum([len(batch.values) for batch in batches])
    parts = []
    for batch, own_labels in zip(batches, np.split(labels, ends[:-1]), strict=True):
        weights = 1.0 if layout.selection.weight is None else batch.values[:, -1]
        rows = Membership(own_labels.clip(0), np.where(own_labels < 0, 0, weights).astype(np.float64), k)
        parts.append(_PieceSums(rows.sums(1), [_sum_column(subject, batch, layout, rows) for subject in subjects]))
    return _total(parts)


def _sum_column(subject: _Subject, batch: Batch, layout: Layout, rows: Membership) -> _Sums:
    if subject.is_category:
        return CategorySums.of(Texts.of(column_array(batch, layout, subject.name), layout.missing), rows)
    if subject.name in layout.names:
        values = batch.values[:, layout.names.index(subject.name)].astype(np.float64)
    else:
        values = _as_numbers(column_array(batch, layout, subject.name), layout)
    scaled = values if subject.amount is None else subject.amount.to_axes(values)[:, 0]
    return NumberSums.of(values, scaled, rows)


def _as_numbers(array: ArrowArray, layout: Layout) -> Floats:
    """Return (rows,) the cells of a column that was not parsed. Nobody asked for it, so a bad cell is only a gap."""
    if types.is_integer(array.type) or types.is_floating(array.type):
        values = np.asarray(array.to_numpy(zero_copy_only=False), np.float64)
    else:
        texts = Texts.of(array, layout.missing)
        decimal = getattr(getattr(layout, "dialect", layout), "decimal", ".")
        parsed = (cells.parse(text, decimal) for text in texts.values.to_pylist())
        numbers = [np.nan if number is None else number[0] for number in parsed]
        values = np.array([*numbers, np.nan])[texts.indices]
    return np.where(np.abs(values) <= MAX_MAGNITUDE, layout.mark_missing(values), np.nan)


def _total(parts: Sequence[_PieceSums]) -> _PieceSums:
    counts, columns = parts[0]
    for part in parts[1:]:
        counts = counts + part.counts
        columns = [ours.merged(theirs) for ours, theirs in zip(columns, part.columns, strict=True)]
    return _PieceSums(counts, columns)


def _segments(table: Centroids, subjects: Sequence[_Subject], sums: _PieceSums) -> Segments:
    clusters = range(len(table.centers))
    columns = []
    candidates: list[list[traits.Trait]] = [[] for _ in clusters]
    for subject, column in zip(subjects, sums.columns, strict=True):
        if subject.is_clustered or column.is_telling():
            described = [column.cell(subject.name, cluster) for cluster in clusters]
            columns.append(ColumnSummary(subject.name, subject.is_clustered, [cell for cell, _ in described]))
            for own, (_, trait) in zip(candidates, described, strict=True):
                if trait is not None:
                    own.append(trait)

    phrases = [traits.strongest(own) if count else "" for own, count in zip(candidates, sums.counts, strict=True)]
    if table.distance.metric == "geo":
        places = [traits.place(*center) for center in table.centers.tolist()]
        phrases = [f"{place}: {phrase}" if columns else place for place, phrase in zip(places, phrases, strict=True)]
    return Segments(table.clusters, whole_if_possible(sums.counts).tolist(), phrases, columns)
