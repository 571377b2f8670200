"""Giving a table's rows their clusters as they stream by, in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, chain
from typing import Any, NamedTuple

import numpy as np

from quantize import parallel, progress
from quantize.arrays import Floats, Labels
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError, reading
from quantize.executor import Executor, Handle
from quantize.formats import Emit
from quantize.table.centroids import Centroids
from quantize.table.clean.account import Account
from quantize.table.columns import Selection
from quantize.table.features.blocks import complete_rows
from quantize.table.features.dataset import read_blocks
from quantize.table.members import Members
from quantize.table.read import Batch, Layout, Piece, TableSource, last_row_with_a_value
from quantize.table.read.group import SourceGroup
from quantize.table.scan import Job, Scan, Scanned
from quantize.table.write.rows import RowWriter

MAX_HELD_PIECES = 64  # without a value, after a row that may yet prove to be the last, and a total


class Labeled(NamedTuple):
    """A batch of a source. What `emit` does not ask for is None."""

    labels: Labels  # (rows,); -1 for one that was left out
    distances: Floats | None  # (rows,); NaN for one that was left out
    rows: Any  # from `RowWriter.labeled`
    members: Members | None
    tally: Tally | None  # the first batch of a piece has the whole piece's
    n_complete: int


class Labeling:
    """A pass that labels a table's sources, one after another, and gathers what it finds."""

    def __init__(
        self,
        table: SourceGroup,
        model: Centroids,
        emit: Emit,
        executor: Executor,
        accounts: Sequence[Account] | None,
        keep: bool,
    ) -> None:
        """`accounts` are those of a fit that read the rows before. With `keep`, it gathers labels and distances too."""
        self._table, self.model, self._executor, self._keep = table, model, executor, keep
        if accounts is None and executor.remote:  # only reading shows whether the pieces were cut rightly
            accounts = read_blocks(table, executor)[1]
        self._emit = emit
        self._known, self._n_read = accounts, 0
        self.accounts: list[Account] = []
        self.tally = Tally.without_offsets(len(model.centers))
        self.labels: list[Labels] = []  # by batch, as is the next
        self.distances: list[Floats] = []
        self.members: Members | None = None

    def run(self, place: int, writer: RowWriter | None) -> Iterator[Any]:
        """Label one source. Gives each batch's rows as the writer wrote them, unless members are all that is wanted."""
        n_complete = n_labeled = 0
        for batch in self._batches(place, writer):
            if batch.tally:
                self.tally += batch.tally
            if self._keep:
                self.labels.append(batch.labels)
                self.distances += [] if batch.distances is None else [batch.distances]
            if batch.members:
                found = batch.members.after(self._n_read)
                self.members = Members.best([self.members, found]) if self.members else found
            self._n_read += len(batch.labels)
            n_complete, n_labeled = n_complete + batch.n_complete, n_labeled + int(np.count_nonzero(batch.labels >= 0))
            if batch.rows is not None:
                yield batch.rows
        self.accounts[-1].n_complete, self.accounts[-1].n_zero = n_complete, n_complete - n_labeled

    def _batches(self, place: int, writer: RowWriter | None) -> Iterator[Labeled]:
        labeler, row_format = _Labeler(self.model, self._emit, writer), writer.format if writer else None
        scan = Scan(self._table, [place], self._executor, Job(labeler, row_format))
        held: list[Scanned] = []  # the last piece that has a value, whose last row may be a total, and any after it
        for scanned in scan:
            if scanned.census.last is not None or len(held) > MAX_HELD_PIECES:
                yield from self._gathered([earlier.result for earlier in held])
                held = []
            held.append(scanned)
        source, census = self._table.sources[place], scan.censuses[place]
        with reading(source.input.name):
            if scan.misread:
                raise scan.misread[place]
        ends_in_total = self._known[place].ends_in_total if self._known else census.ends_in_total()
        results: list[Handle] = [scanned.result for scanned in held]
        if ends_in_total and held[0].census.last is not None:
            results[0] = scan.read_again(held[0], Job(replace(labeler, ends_in_total=True), row_format))
        self.accounts.append(Account(census, source.layout.parsed_names, ends_in_total))
        yield from self._gathered(results)

    def _gathered(self, pieces: list[Handle]) -> list[Labeled]:
        return [batch for piece in self._executor.gather(pieces) for batch in piece]


def with_known_labels(source: TableSource, labels: Labels, writer: RowWriter) -> Iterator[Any]:
    """A source's rows as `Labeling.run` gives them, but with no number parsed and no center looked for."""
    layout, start = replace(source.layout, selection=Selection(())), 0

    def prepare(piece: Piece) -> list[tuple[int, Any]]:
        return [(len(batch.values), writer.prepared(batch.records)) for batch in piece.batches(layout, writer.format)]

    with reading(source.input.name):
        pieces = source.pieces(None, writer.format)
        for wave in batched(pieces, source.pieces_at_once(parallel.thread_count())):
            tasks = []
            for count, records in chain.from_iterable(parallel.run(prepare, wave)):
                tasks.append((records, labels[start : start + count]))
                start += count
            if start > len(labels):
                break
            yield from parallel.run(lambda task: writer.labeled(*task, None), tasks)
            progress.advance("rows", sum(len(some) for _, some in tasks))
        if start != len(labels):
            raise QuantizeError("changed while it was being read")


@dataclass(frozen=True)
class _Labeler:
    model: Centroids
    emit: str | None
    writer: RowWriter | None
    ends_in_total: bool = False

    def __call__(self, batches: list[Batch], layout: Layout) -> list[Labeled]:
        last = max((at for at, batch in enumerate(batches) if last_row_with_a_value(batch.values) >= 0), default=-1)
        parts = [self._label(batch, layout, self.ends_in_total and at == last) for at, batch in enumerate(batches)]
        tallies = [part.tally for part in parts if part.tally]
        return [part._replace(tally=None if at else Tally.total(tallies)) for at, part in enumerate(parts)]

    def _label(self, batch: Batch, layout: Layout, ends_in_total: bool) -> Labeled:
        weighted, writer = layout.selection.weight is not None, self.writer
        rows = complete_rows(batch.values, ends_in_total, range(batch.values.shape[1]), weighted, overwrite=False)
        labels, tally = self.model.label(rows.points.rows, rows.points.weights)
        distances = members = None
        if self.emit in ("distances", "members"):
            distances = rows.spread_out(self.model.distances_of(rows.points.rows, labels), np.nan)
        labels = rows.spread_out(labels, -1)
        if self.emit == "members" and distances is not None:
            counted = np.where(batch.values[:, -1] > 0, distances, np.nan) if weighted else distances
            members = Members.among(labels, counted, batch.values[:, : len(layout.selection.used)], batch.records)
            members = members._replace(records=writer.prepared(members.records)) if writer else members
            return Labeled(labels, None, None, members, tally, len(rows.points))
        written = writer.labeled(writer.prepared(batch.records), labels, distances) if writer else None
        return Labeled(labels, distances, written, None, tally, len(rows.points))
