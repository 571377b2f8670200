"""Labeling the rows of a sparse matrix, as one batch. A row is written as its number from 0, in a column `row`."""

from collections.abc import Iterator

import numpy as np
lazy import pyarrow

from quantize.arrays import Floats, Labels
from quantize.cluster.tally import Tally
from quantize.formats import Emit
from quantize.table.centroids import Centroids
from quantize.table.clean.sparse import NarrowMatrix
from quantize.table.features.sparse import SparseFeatures
from quantize.table.label.batches import LabeledBatch
from quantize.table.label.members import Indices, Members, RowData, nearest_of_each_cluster
from quantize.table.label.nearest import label_sparse_rows
from quantize.table.read.batch import ArrowTable
from quantize.table.write.rows import RowWriter


class SparseLabeler:
    """The `Labeler` for a sparse matrix. The centroid table has the columns of the narrowed matrix."""

    def __init__(self, matrix: NarrowMatrix, features: SparseFeatures, table: Centroids, emit: Emit) -> None:
        self._matrix = matrix
        self._features = features
        self._table = table
        self._emit = emit

    def batches(self, source_indices: range, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        """Yield all the rows at once, with their tally."""
        centers = self._table.working_centers
        tally = Tally.without_offsets(len(centers))
        if self._matrix.settings.map is None:  # the fit has counted the rows
            assigner = None
            tally.weights[:] = self._table.counts
            tally.errors[:] = self._table.errors
        else:
            assigner = self._features.points
            counted = assigner.assign(centers)
            tally.weights[:] = counted.weights
            tally.errors[:] = counted.errors
        labels, distances = label_sparse_rows(self._features, centers, assigner)
        yield self._for_output(labels, distances, writer)._replace(tally=tally)

    def _for_output(self, labels: Labels, distances: Floats, writer: RowWriter | None) -> LabeledBatch:
        if self._emit == "members":
            return LabeledBatch(labels, members=self._members(labels, distances, writer))
        emitted_distances = distances if self._emit == "distances" else None
        if writer is None:
            return LabeledBatch(labels, emitted_distances)
        records = writer.prepared(numbered_rows(np.arange(len(labels))))
        return LabeledBatch(labels, emitted_distances, written=writer.labeled(records, labels, emitted_distances))

    def _members(self, labels: Labels, distances: Floats, writer: RowWriter | None) -> Members:
        indices = nearest_of_each_cluster(labels, distances)
        rows: RowData
        if writer is None:
            rows = self._matrix.widen(self._matrix.rows.take(indices).dense())
        else:
            rows = writer.prepared(numbered_rows(indices))
        return Members(labels=labels[indices], distances=distances[indices], indices=indices, rows=rows)


def numbered_rows(indices: Indices) -> ArrowTable:
    """Return the records that stand for the rows at these indices."""
    return pyarrow.table({"row": indices})
