"""Giving out the clusters that a fit under `sizes` or `radius` has assigned, which no search for centers would find."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.tally import Tally
from quantize.formats import Emit
from quantize.table.centroids import Centroids
from quantize.table.clean.complete_rows import expand
from quantize.table.features.dense import RowPlacement
from quantize.table.label.batches import LabeledBatch
from quantize.table.label.known import NumberedBatch, reread
from quantize.table.label.members import Indices, Members, RowData, take_rows
from quantize.table.read.source import TableSource
lazy from quantize.table.write.rows import RowWriter


class Assignment(NamedTuple):
    """The cluster of each of a fit's points."""

    labels: Labels  # (points,)
    squares: Floats  # (points,) the squared distance to the center, in the working space
    members: Labels  # (k,) the point that stands for each cluster, or -1


class AssignedRows(NamedTuple):
    """The same for consecutive rows of a source, of which some may be no points. Each array is (rows,)."""

    labels: Labels  # -1 for a row that was left out
    distances: Floats  # as users get them, or NaN
    is_member: Mask


def place_rows(assignment: Assignment, placements: Sequence[RowPlacement], table: Centroids) -> list[AssignedRows]:
    """Return the rows of each block, given where its points came from. A row without weight gets its nearest center."""
    is_member = np.zeros(len(assignment.labels), bool)
    is_member[assignment.members[assignment.members >= 0]] = True
    blocks = []
    end = 0
    for placement in placements:
        own = slice(end, end + placement.n_points)
        end = own.stop
        labels = expand(assignment.labels[own], placement.is_point, fill=-1)
        squares = expand(assignment.squares[own], placement.is_point, fill=np.nan)
        if placement.weightless is not None:
            rows = placement.is_weightless
            labels[rows], squares[rows] = nearest(placement.weightless.rows, table.working_centers)
        distances = table.distance.reported(np.sqrt(squares))
        blocks.append(AssignedRows(labels, distances, expand(is_member[own], placement.is_point, fill=False)))
    return blocks


def join_rows(blocks: Sequence[AssignedRows]) -> AssignedRows:
    """Return consecutive blocks of rows as one. There may be none."""
    return AssignedRows(
        labels=np.concatenate([np.empty(0, np.int32), *(block.labels for block in blocks)]),
        distances=np.concatenate([np.empty(0), *(block.distances for block in blocks)]),
        is_member=np.concatenate([np.empty(0, bool), *(block.is_member for block in blocks)]),
    )


def _join_in_order(parts: Iterator[RowData], order: Indices) -> RowData:
    """Return all the rows of one or more parts in this order. Numbers are copied as they come, to be held only once."""
    first = next(parts)
    if not isinstance(first, np.ndarray):
        return take_rows([first, *parts], order)
    joined = np.empty((len(order), first.shape[1]), first.dtype)
    new_places = np.argsort(order)
    start = 0
    for part in chain([first], parts):
        joined = joined.astype(np.result_type(joined, part), copy=False)
        joined[new_places[start : start + len(part)]] = part
        start += len(part)
    return joined


class AssignedLabeler:
    """The `Labeler` for assigned rows. It reads the sources again only if their rows are written."""

    def __init__(
        self, sources: Sequence[TableSource], rows_by_source: Sequence[AssignedRows], table: Centroids, emit: Emit
    ) -> None:
        self._sources = sources
        self._rows_by_source = rows_by_source
        self._table = table
        self._emit = emit

    def batches(self, source_indices: range, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        if self._emit == "members":
            yield self._members(source_indices, writer)
            return
        for index in source_indices:
            yield from self._source_batches(index, writer and writer._replace(source_index=index))

    def _source_batches(self, index: int, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        rows = self._rows_by_source[index]
        distances = rows.distances if self._emit == "distances" else None
        if writer is None:
            yield LabeledBatch(rows.labels, distances)
            return

        def write(numbered: NumberedBatch) -> LabeledBatch:
            batch, span = numbered
            own_distances = None if distances is None else distances[span]
            written = writer.labeled(writer.prepared(batch.records), rows.labels[span], own_distances)
            return LabeledBatch(rows.labels[span], own_distances, written=written)

        source = self._sources[index]
        yield from reread(source, source.layout, writer.format, write, n_rows=len(rows.labels))

    def _members(self, source_indices: range, writer: RowWriter | None) -> LabeledBatch:
        """Return all the rows of some sources as one batch, with their members."""
        parts = (
            part
            for index in source_indices
            for part in self._member_rows(index, writer and writer._replace(source_index=index))
        )
        rows = join_rows([self._rows_by_source[index] for index in source_indices])
        indices = np.flatnonzero(rows.is_member)
        order = np.argsort(rows.labels[indices])
        indices = indices[order]
        members = Members(rows.labels[indices], rows.distances[indices], indices, _join_in_order(parts, order))
        tally = Tally.without_offsets(len(self._table.centers))
        tally.weights[:] = self._table.counts
        return LabeledBatch(rows.labels, members=members, tally=tally)

    def _member_rows(self, index: int, writer: RowWriter | None) -> Iterator[RowData]:
        """Yield, for each batch of a source, those of its rows that are members."""
        source = self._sources[index]
        is_member = self._rows_by_source[index].is_member
        n_features = len(source.layout.selection.used)

        def pick(numbered: NumberedBatch) -> RowData:
            batch, span = numbered
            places = np.flatnonzero(is_member[span])
            if writer is None:
                return batch.values[places, :n_features]
            return writer.prepared(take_rows([batch.records], places))

        return reread(source, source.layout, writer and writer.format, pick, n_rows=len(is_member))
