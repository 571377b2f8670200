"""Giving a table's rows their clusters as they stream by, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Labels
from quantize.cluster.tally import Tally
from quantize.errors import reading
from quantize.executor import Executor, Handle
from quantize.table import writers
from quantize.table.account import Account
from quantize.table.blocks import complete_rows
from quantize.table.centroids import Centroids
from quantize.table.columns import distinct_names
from quantize.table.dataset import read_blocks
from quantize.table.group import SourceGroup
from quantize.table.scan import Job, Scan, Scanned
from quantize.table.sources import Batch, Layout, last_row_with_a_value

MAX_HELD_PIECES = 64  # without a value, after a row that may yet prove to be the last, and a total


class Labeled(NamedTuple):
    """A piece of a source."""

    labels: Labels  # (rows,); -1 for one that was left out
    text: bytes  # its records, each row with its cluster, if they were asked for
    tally: Tally
    n_complete: int


class Labeling:
    """A pass that labels a table's sources, one after another."""

    def __init__(
        self, table: SourceGroup, model: Centroids, executor: Executor, accounts: Sequence[Account] | None, keep: bool
    ) -> None:
        """`accounts` are those of a fit that read the rows before. With `keep`, the labels are gathered too."""
        self._table, self._model, self._executor, self._keep = table, model, executor, keep
        if accounts is None and executor.remote:  # only reading shows whether the pieces were cut rightly
            accounts = read_blocks(table, executor)[1]
        self._known = accounts
        self.accounts: list[Account] = []
        self.tally = Tally.empty(model.centers)
        self.labels: list[Labels] = []

    def texts(self, place: int, text_format: str | None, with_head: bool = True) -> Iterator[bytes]:
        """Label one source. With a `text_format`, these are its lines, each row with its cluster."""
        source, n_complete, n_labeled = self._table.sources[place], 0, 0
        added = distinct_names([*(column.name for column in source.layout.columns), "cluster"])[-1]
        head = source.head(added, text_format) if text_format and with_head else b""
        for piece in self._pieces(place, text_format):
            self.tally += piece.tally
            self.labels += [piece.labels] * self._keep
            n_complete, n_labeled = n_complete + piece.n_complete, n_labeled + int(np.count_nonzero(piece.labels >= 0))
            yield head + piece.text  # the head waits for the first rows, so that an early fault writes nothing
            head = b""
        self.accounts[-1].n_complete, self.accounts[-1].n_zero = n_complete, n_complete - n_labeled

    def _pieces(self, place: int, text_format: str | None) -> Iterator[Labeled]:
        scan = Scan(self._table, [place], self._executor, Job(_Labeler(self._model), text_format))
        held: list[Scanned] = []  # the last piece that has a value, whose last row may be a total, and any after it
        for scanned in scan:
            if scanned.census.last is not None or len(held) > MAX_HELD_PIECES:
                yield from self._executor.gather([earlier.result for earlier in held])
                held = []
            held.append(scanned)
        source, census = self._table.sources[place], scan.censuses[place]
        with reading(source.input.name):
            if scan.misread:
                raise scan.misread[place]
        ends_in_total = self._known[place].ends_in_total if self._known else census.ends_in_total()
        results: list[Handle] = [scanned.result for scanned in held]
        if ends_in_total and held[0].census.last is not None:
            results[0] = scan.read_again(held[0], Job(_Labeler(self._model, ends_in_total), text_format))
        self.accounts.append(Account(census, source.layout.parsed_names, ends_in_total))
        yield from self._executor.gather(results)


class _Labeler:
    def __init__(self, model: Centroids, ends_in_total: bool = False) -> None:
        self._model, self._ends_in_total = model, ends_in_total

    def __call__(self, batches: list[Batch], layout: Layout) -> Labeled:
        last = max((at for at, batch in enumerate(batches) if last_row_with_a_value(batch.values) >= 0), default=-1)
        parts = [self._label(batch, layout, self._ends_in_total and at == last) for at, batch in enumerate(batches)]
        return Labeled(
            np.concatenate([np.empty(0, np.int32), *(part.labels for part in parts)]),
            b"".join(part.text for part in parts),
            Tally.total([Tally.empty(self._model.centers), *(part.tally for part in parts)]),
            sum(part.n_complete for part in parts),
        )

    def _label(self, batch: Batch, layout: Layout, ends_in_total: bool) -> Labeled:
        weighted = layout.selection.weight is not None
        rows = complete_rows(batch.values, ends_in_total, range(batch.values.shape[1]), weighted, overwrite=False)
        labels, tally = self._model.label(rows.points.rows, rows.points.weights)
        labels = rows.spread_out(labels)
        text = writers.labeled_records(batch.records, labels, self._model.clusters) if batch.records else b""
        return Labeled(labels, text, tally, len(rows.points))
