"""Labeling a table's rows while they are read, in bounded memory.

A total at the end of a source gets no label, but only the whole source shows whether its last row is one. So the last
piece that has a value is held back. If it does end in a total, it is read again with that row left out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.tally import Tally
from quantize.errors import reading
from quantize.executor import Executor
from quantize.formats import Emit
from quantize.table.centroids import Centroids
from quantize.table.clean.complete_rows import expand, keep_complete_rows
from quantize.table.clean.dropped import DroppedRows
from quantize.table.label.batches import LabeledBatch
from quantize.table.label.members import Members
from quantize.table.label.nearest import label_rows, measure_distances
from quantize.table.read.batch import Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout
from quantize.table.read.totals import last_row_with_a_value
from quantize.table.scan import Scan, ScanJob, ScannedPiece
from quantize.table.write.rows import RowWriter

MAX_HELD_PIECES = 64  # without a value, after a row that may yet prove to be the last, and a total


class StreamLabeler:
    """The `Labeler` that reads each source, and finds each row's nearest center."""

    def __init__(
        self,
        group: SourceGroup,
        table: Centroids,
        emit: Emit,
        executor: Executor,
        *,
        dropped_by_fit: Sequence[DroppedRows] = (),
    ) -> None:
        """If a fit has read the rows before, `dropped_by_fit` says for each source whether it ends in a total."""
        self._group = group
        self._table = table
        self._emit = emit
        self._executor = executor
        self._dropped_by_fit = dropped_by_fit
        self.dropped: list[DroppedRows] = []  # for each source that has been labeled

    def batches(self, source_indices: range, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        for index in source_indices:
            yield from self._source_batches(index, _PieceLabeler(self._table, self._emit, writer))

    def _source_batches(self, index: int, labeler: _PieceLabeler) -> Iterator[LabeledBatch]:
        source = self._group.sources[index]
        scan = Scan(self._group, [index], self._executor, labeler.as_job())
        n_complete = 0
        n_labeled = 0
        for scanned in self._pieces_without_total(scan, index, labeler):
            (piece,) = self._executor.gather([scanned.result])
            n_complete += piece.n_complete
            for batch in piece.batches:
                n_labeled += int(np.count_nonzero(batch.labels >= 0))
                yield batch

        stats = scan.stats[index]
        dropped = DroppedRows(stats, source.layout.parsed_names, ends_in_total=self._ends_in_total(scan, index))
        dropped.n_complete = n_complete
        dropped.n_zero = n_complete - n_labeled
        self.dropped.append(dropped)

    def _pieces_without_total(self, scan: Scan, index: int, labeler: _PieceLabeler) -> Iterator[ScannedPiece]:
        """Yield a source's pieces, each once it is sure that no total in it has a label."""
        held: list[ScannedPiece] = []  # the last piece that has a value, and any after it
        for scanned in scan:
            if scanned.stats.has_values or len(held) > MAX_HELD_PIECES:
                yield from held
                held = []
            held.append(scanned)

        if scan.misread:  # the earlier rows may have been written, so the pass cannot be repeated
            with reading(self._group.sources[index].input.name):
                raise scan.misread[index]
        if self._ends_in_total(scan, index) and held[0].stats.has_values:
            held[0] = scan.read_again(held[0], labeler._replace(ends_in_total=True).as_job())
        yield from held

    def _ends_in_total(self, finished_scan: Scan, index: int) -> bool:
        if self._dropped_by_fit:  # it judged by all the columns, before it dropped any
            return self._dropped_by_fit[index].ends_in_total
        return finished_scan.stats[index].ends_in_total()


class _LabeledPiece(NamedTuple):
    """What labeling a piece gives."""

    batches: list[LabeledBatch]
    n_complete: int  # rows that have every value in use, without any total


class _PieceLabeler(NamedTuple):
    """Labels one piece, and writes its rows, on any thread or worker."""

    table: Centroids
    emit: Emit
    writer: RowWriter | None
    ends_in_total: bool = False  # the piece's last row that has a value is left out

    def as_job(self) -> ScanJob:
        row_format = None if self.writer is None else self.writer.format
        return ScanJob(self.label_piece, row_format=row_format)

    def label_piece(self, batches: list[Batch], layout: Layout) -> _LabeledPiece:
        """Return the batches with their labels. A row that lacks a value gets -1."""
        total_index = _last_batch_with_a_value(batches) if self.ends_in_total else None
        labeled = []
        tallies = []
        n_complete = 0
        for index, batch in enumerate(batches):
            complete = keep_complete_rows(
                batch.values,
                columns=range(batch.values.shape[1]),
                has_weight=layout.selection.weight is not None,
                ends_in_total=index == total_index,
                overwrite=False,
            )
            points = complete.points
            n_complete += len(points)
            labels, tally = label_rows(self.table, points.rows, points.weights)
            tallies.append(tally)
            distances = None
            if self.emit in ("distances", "members"):
                distances = expand(measure_distances(self.table, points.rows, labels), complete.is_kept, fill=np.nan)
            labels = expand(labels, complete.is_kept, fill=-1)
            labeled.append(self._for_output(batch, layout, labels, distances))

        if labeled:  # one tally for the whole piece is less for a worker to send
            labeled[0] = labeled[0]._replace(tally=Tally.total(tallies))
        return _LabeledPiece(labeled, n_complete)

    def _for_output(self, batch: Batch, layout: Layout, labels: Labels, distances: Floats | None) -> LabeledBatch:
        """Return a batch with what the output needs besides its labels."""
        if self.emit == "members":
            assert distances is not None
            return LabeledBatch(labels, members=self._members(batch, layout, labels, distances))
        if self.writer is None:
            return LabeledBatch(labels, distances)
        records = self.writer.prepared(batch.records)
        return LabeledBatch(labels, distances, written=self.writer.labeled(records, labels, distances))

    def _members(self, batch: Batch, layout: Layout, labels: Labels, distances: Floats) -> Members:
        if layout.selection.weight is not None:  # a row without weight is no member
            weights = batch.values[:, -1]
            distances = np.where(weights > 0, distances, np.nan)
        if self.writer is None:
            n_features = len(layout.selection.used)
            return Members.among(labels, distances, batch.values[:, :n_features])
        members = Members.among(labels, distances, batch.records)
        return members._replace(rows=self.writer.prepared(members.rows))


def _last_batch_with_a_value(batches: Sequence[Batch]) -> int | None:
    with_values = [index for index, batch in enumerate(batches) if last_row_with_a_value(batch.values) >= 0]
    return max(with_values, default=None)
