"""Sending a table's labeled rows to their outputs: as rows with columns added, or as a bare array."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from quantize.inputs import Input
from quantize.table.centroids import Centroids
from quantize.table.dataset.base import Dataset
from quantize.table.label.batches import LabeledBatch, Labeler, LabelTotals
from quantize.table.write.values import whole_if_possible
lazy from quantize.table.write.npy import npy_file
lazy from quantize.table.write.rows import RowWriter, WrittenRows


class RowSink(NamedTuple):
    """Where rows go as they stream by."""

    write: Callable[[Input, Iterator[bytes]], None]  # takes an input or a part, and must use up its output's bytes
    joined: bool  # all the inputs go to the first one's output, under one header


def emit_rows(dataset: Dataset, labeler: Labeler, table: Centroids, sink: RowSink) -> LabelTotals:
    """Take every batch from a labeler, write what the dataset's output asks for, and return the batches' totals."""
    output = dataset.output
    totals = LabelTotals(len(table.centers), holds_labels=output.holds_labels)
    for source_indices in output.sources_by_output(len(dataset.inputs)):
        first_input = dataset.inputs[source_indices[0]]
        if output.writes_rows:
            writer, head = dataset.row_file(source_indices, table.clusters)
            rows = _written_rows(labeler.batches(source_indices, writer), writer, totals)
            sink.write(first_input, _after_head(head, writer.file(rows)))
            continue

        n_earlier = len(totals.labels)  # batches, which went to other outputs
        for batch in labeler.batches(source_indices, None):
            totals.add(batch)
        if output.emit == "labels":
            sink.write(first_input, npy_file(totals.labels[n_earlier:]))
        elif output.emit == "distances":
            sink.write(first_input, npy_file(totals.distances[n_earlier:]))
        elif output.emit == "members":
            assert totals.members is not None
            sink.write(first_input, npy_file([totals.members.rows]))
    return totals


def _written_rows(batches: Iterable[LabeledBatch], writer: RowWriter, totals: LabelTotals) -> Iterator[WrittenRows]:
    """Add each batch to the totals, and yield its rows. Members are known only at the end, and are yielded then."""
    for batch in batches:
        totals.add(batch)
        if batch.written is not None:
            yield batch.written
    members = totals.members
    if members is not None:
        counts = whole_if_possible(totals.tally.weights[members.labels])
        yield writer.labeled(members.rows, members.labels, counts)


def _after_head(head: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the chunks with a head before them. It waits for the first one, so that an early error writes nothing."""
    for chunk in chunks:
        yield head + chunk
        head = b""
