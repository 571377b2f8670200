"""Giving out the labels that a fit has found already.

To write them beside the rows, the sources are read once more, but no number is parsed and no center is looked for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain
from typing import NamedTuple

from quantize import parallel, progress
from quantize.arrays import Labels
from quantize.errors import QuantizeError, reading
from quantize.table.columns import Selection
from quantize.table.label.batches import LabeledBatch
from quantize.table.read.batch import ArrowTable, TextRecords
from quantize.table.read.source import Piece, TableSource
from quantize.table.write.rows import RowWriter


class KnownLabeler:
    """The `Labeler` for rows whose labels are known. It reads on this process's threads."""

    def __init__(self, sources: Sequence[TableSource], labels_by_source: Sequence[Labels]) -> None:
        self._sources = sources
        self._labels_by_source = labels_by_source

    def batches(self, source_indices: range, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        if writer is None:
            return (LabeledBatch(self._labels_by_source[index]) for index in source_indices)
        by_source = (
            _written_batches(self._sources[index], self._labels_by_source[index], writer._replace(source_index=index))
            for index in source_indices
        )
        depth = self._sources[source_indices[0]].pieces_at_once(parallel.thread_count())
        return parallel.ahead(chain.from_iterable(by_source), depth)


class _PreparedBatch(NamedTuple):
    """A batch that waits for its labels."""

    records: TextRecords | ArrowTable  # as `RowWriter.prepared` gives them
    n_rows: int


def _written_batches(source: TableSource, labels: Labels, writer: RowWriter) -> Iterator[LabeledBatch]:
    """Yield a source's rows with their labels. Raises QuantizeError if it does not have one row for each label."""
    without_numbers = replace(source.layout, selection=Selection(()))

    def prepare(piece: Piece) -> list[_PreparedBatch]:
        batches = piece.batches(without_numbers, writer.format)
        return [_PreparedBatch(writer.prepared(batch.records), len(batch.values)) for batch in batches]

    def write(batch_and_start: tuple[_PreparedBatch, int]) -> LabeledBatch:
        batch, start = batch_and_start
        own_labels = labels[start : start + batch.n_rows]
        return LabeledBatch(own_labels, written=writer.labeled(batch.records, own_labels))

    n_read = 0
    with reading(source.input.name):
        all_pieces = source.pieces(None, writer.format)
        for pieces in batched(all_pieces, source.pieces_at_once(parallel.thread_count())):
            # Which labels a batch gets is known only once the earlier batches are counted, so there are two steps.
            n_before = n_read
            tasks = []
            for batch in chain.from_iterable(parallel.run(prepare, pieces)):
                tasks.append((batch, n_read))
                n_read += batch.n_rows
            if n_read > len(labels):
                break
            yield from parallel.run(write, tasks)
            progress.advance("rows", n_read - n_before)
        if n_read != len(labels):
            raise QuantizeError("changed while it was being read")
