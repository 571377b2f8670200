"""Giving out the labels that a fit has found already.

To write them beside the rows, the sources are read once more, but no center is looked for. Numbers are parsed
again only where text is written with types.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain
from typing import NamedTuple

from quantize import parallel, progress
from quantize.arrays import Labels
from quantize.errors import QuantizeError, reading
from quantize.table.columns import Selection
from quantize.table.label.batches import LabeledBatch
from quantize.table.read.batch import Batch
from quantize.table.read.layout import Layout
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


def _written_batches(source: TableSource, labels: Labels, writer: RowWriter) -> Iterator[LabeledBatch]:
    """Yield a source's rows with their labels."""

    def write(numbered: NumberedBatch) -> LabeledBatch:
        batch, span = numbered
        return LabeledBatch(labels[span], written=writer.labeled(writer.prepared(batch.records), labels[span]))

    layout = source.layout
    is_converted_text = bool(source.text_formats) and writer.format not in source.text_formats
    if not is_converted_text:
        layout = replace(layout, selection=Selection(()))
    return reread(source, layout, writer.format, write, n_rows=len(labels))


class NumberedBatch(NamedTuple):
    """A batch, and which of its source's rows it has."""

    batch: Batch
    span: slice


def reread[Result](
    source: TableSource,
    layout: Layout,
    row_format: str | None,
    process: Callable[[NumberedBatch], Result],
    *,
    n_rows: int,
) -> Iterator[Result]:
    """Yield what `process` makes of each batch of a source. Raises QuantizeError unless that still has `n_rows`."""

    def read(piece: Piece) -> list[Batch]:
        return list(piece.batches(layout, row_format))

    n_read = 0
    with reading(source.input.name):
        all_pieces = source.pieces_ahead(None, row_format)
        for pieces in batched(all_pieces, source.pieces_at_once(parallel.thread_count())):
            # Which rows a batch has is known only once the earlier batches are counted, so there are two steps.
            n_before = n_read
            tasks = []
            for batch in chain.from_iterable(parallel.run(read, pieces)):
                tasks.append(NumberedBatch(batch, slice(n_read, n_read + len(batch.values))))
                n_read += len(batch.values)
            if n_read > n_rows:
                break
            yield from parallel.run(process, tasks)
            progress.advance("rows", n_read - n_before)
        if n_read != n_rows:
            raise QuantizeError("changed while it was being read")
