"""Labeling a table's rows while they are read, in bounded memory.

A total gets no label, but it may take later rows to show that a row is one. So a piece in which a row claims to be a
total is held back. If one does prove to be, the piece is read again with that row left out.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.tally import Tally
from quantize.errors import reading
from quantize.executor import Executor
from quantize.formats import Emit
from quantize.table.centroids import Centroids
from quantize.table.clean.complete_rows import expand, keep_complete_rows, within
from quantize.table.clean.dropped import DroppedRows
from quantize.table.clean.totals import NO_ROWS
from quantize.table.label.batches import LabeledBatch
from quantize.table.label.members import Members
from quantize.table.label.nearest import label_rows, measure_distances
from quantize.table.read.batch import Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout
from quantize.table.scan import Scan, ScanJob, ScannedPiece
from quantize.table.write.rows import RowWriter
lazy from quantize.table.features.cells import encode_batch

MAX_HELD_PIECES = 16  # a claim that so many later pieces have not borne out is taken to be false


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
        """If a fit has read the rows before, `dropped_by_fit` says for each source which rows are totals."""
        self._group = group
        self._table = table
        self._emit = emit
        self._executor = executor
        self._dropped_by_fit = dropped_by_fit
        self.dropped: list[DroppedRows] = []  # for each source that has been labeled
        self.n_unknown: Counter[str] = Counter()  # by category, the cells whose value the table does not have

    def batches(self, source_indices: range, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        for index in source_indices:
            own_writer = None if writer is None else writer._replace(source_index=index)
            yield from self._source_batches(index, _PieceLabeler(self._table, self._emit, own_writer))

    def _source_batches(self, index: int, labeler: _PieceLabeler) -> Iterator[LabeledBatch]:
        source = self._group.sources[index]
        scan = Scan(self._group, [index], self._executor, labeler.as_job())
        n_complete = 0
        n_labeled = 0
        all_totals = [NO_ROWS]
        for scanned, totals in self._pieces_with_totals(scan, index):
            own_totals = within(totals, start=scanned.first_row, n_rows=scanned.stats.n_rows)
            if len(own_totals):
                all_totals.append(own_totals + scanned.first_row)
                scanned = scan.read_again(scanned, labeler._replace(totals=own_totals).as_job())
            (piece,) = self._executor.gather([scanned.result])
            n_complete += piece.n_complete
            self.n_unknown += piece.n_unknown
            for batch in piece.batches:
                n_labeled += int(np.count_nonzero(batch.labels >= 0))
                yield batch

        dropped = DroppedRows(scan.stats[index], source.layout.parsed_names, totals=np.concatenate(all_totals))
        dropped.n_complete = n_complete
        dropped.n_zero = n_complete - n_labeled
        self.dropped.append(dropped)

    def _pieces_with_totals(self, scan: Scan, index: int) -> Iterator[tuple[ScannedPiece, Labels]]:
        """Yield a source's pieces, each with the indices of the source's totals as far as those are known by then."""
        held: list[ScannedPiece] = []
        for scanned in scan:
            if held and not held[0].stats.claims:
                yield held.pop(), NO_ROWS
            elif len(held) == MAX_HELD_PIECES:
                yield from zip(held, repeat(self._totals(scan, index)))
                held = []
            held.append(scanned)  # even one with no claims waits for the next, so that an early fault writes nothing

        if scan.misread:  # the earlier rows may have been written, so the pass cannot be repeated
            with reading(self._group.sources[index].input.name):
                raise scan.misread[index]
        yield from zip(held, repeat(self._totals(scan, index)))

    def _totals(self, scan: Scan, index: int) -> Labels:
        if self._dropped_by_fit:  # it saw every row, and judged by all the columns before it dropped any
            return self._dropped_by_fit[index].totals
        return scan.stats[index].find_totals()


class _LabeledPiece(NamedTuple):
    """What labeling a piece gives."""

    batches: list[LabeledBatch]
    n_complete: int  # rows that have every value in use, without any total
    n_unknown: Counter[str]


class _PieceLabeler(NamedTuple):
    """Labels one piece, and writes its rows, on any thread or worker."""

    table: Centroids
    emit: Emit
    writer: RowWriter | None
    totals: Labels = NO_ROWS  # the indices in the piece of rows that are left out

    def as_job(self) -> ScanJob:
        row_format = None if self.writer is None else self.writer.format
        return ScanJob(self.label_piece, row_format=row_format, needs_types=self.table.distance.encoding is not None)

    def label_piece(self, batches: list[Batch], layout: Layout) -> _LabeledPiece:
        """Return the batches with their labels. A row that lacks a value gets -1."""
        labeled = []
        tallies = []
        n_complete = 0
        first_row = 0
        n_unknown: Counter[str] = Counter()
        encoding = self.table.distance.encoding
        for batch in batches:
            totals = within(self.totals, start=first_row, n_rows=len(batch.values))
            if encoding is None:
                complete = keep_complete_rows(
                    batch.values,
                    columns=range(batch.values.shape[1]),
                    has_weight=layout.selection.weight is not None,
                    totals=totals,
                    overwrite=False,
                )
            else:
                encoded = encode_batch(batch, layout, encoding, totals)
                complete = encoded.usable
                n_unknown += encoded.n_unknown
            first_row += len(batch.values)
            points = complete.points
            n_complete += len(points)
            labels, tally = label_rows(self.table, points.rows, points.weights)
            tallies.append(tally)
            distances = None
            if self.emit in ("distances", "members"):
                distances = measure_distances(self.table, points.rows, labels)
                if encoding is not None and self.emit == "members":  # or the emptiest rows would be the nearest
                    distances = np.sqrt(distances**2 + encoding.gap_costs(points.rows))
                distances = expand(distances, complete.is_kept, fill=np.nan)
            labels = expand(labels, complete.is_kept, fill=-1)
            labeled.append(self._for_output(batch, layout, labels, distances))

        if labeled:  # one tally for the whole piece is less for a worker to send
            labeled[0] = labeled[0]._replace(tally=Tally.total(tallies))
        return _LabeledPiece(labeled, n_complete, n_unknown)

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
