"""Members: for each cluster, the real row that is nearest its center. They are found batch by batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from quantize.arrays import Floats, Labels
from quantize.table.read.batch import ArrowTable, SheetRecords, TextRecords
lazy from quantize.table import arrow_strings

Indices = NDArray[np.intp]
RowData = Any  # rows as they will be written: an array of their numbers, lines as `TextRecords`, or an Arrow table


class Members(NamedTuple):
    """At most one row for each cluster, in the clusters' order."""

    labels: Labels
    distances: Floats
    indices: Indices  # among the rows that were read
    rows: RowData

    @staticmethod
    def among(labels: Labels, distances: Floats, rows: RowData) -> Members:
        """Return the members of one batch. A row whose distance is NaN cannot be one."""
        best = nearest_of_each_cluster(labels, distances)
        return Members(labels=labels[best], distances=distances[best], indices=best, rows=take_rows([rows], best))

    def merged(self, later: Members) -> Members:
        """Return the nearer of each cluster's two members. The earlier one wins a tie."""
        labels = np.concatenate([self.labels, later.labels])
        distances = np.concatenate([self.distances, later.distances])
        indices = np.concatenate([self.indices, later.indices])
        best = nearest_of_each_cluster(labels, distances)
        rows = take_rows([self.rows, later.rows], best)
        return Members(labels=labels[best], distances=distances[best], indices=indices[best], rows=rows)


def nearest_of_each_cluster(labels: Labels, distances: Floats) -> Indices:
    """Return, for each label that occurs, in ascending order, the index of its first row with the least distance."""
    n_clusters = labels.max(initial=0) + 1
    least = np.full(n_clusters + 1, np.inf)  # the last one is for the label -1
    np.fmin.at(least, labels, distances)
    candidates = np.flatnonzero(distances == least[labels])
    _, firsts = np.unique(labels[candidates], return_index=True)
    return candidates[firsts]


def take_rows(parts: Sequence[RowData], indices: Indices) -> RowData:
    """Return the rows at these indices among all the rows of some parts, which are of one kind."""
    first = parts[0]
    if isinstance(first, np.ndarray):
        numbers = first if len(parts) == 1 else np.concatenate(parts)
        return numbers[indices]
    if isinstance(first, TextRecords):
        return _take_lines(parts, indices)
    if isinstance(first, SheetRecords):  # which are printed before any are merged
        return first.take(indices.tolist())
    return _take_from_tables(parts, indices)


def _take_lines(parts: Sequence[TextRecords], indices: Indices) -> TextRecords:
    rows_by_part = []
    for part in parts:
        lines = arrow_strings.unpack(part.text, np.insert(part.ends, 0, 0))
        if part.is_row is not None:
            lines = lines.filter(part.is_row)
        rows_by_part.append(lines)
    taken = pyarrow.concat_arrays(rows_by_part).take(indices)
    data, offsets = arrow_strings.pack(taken)
    return parts[0]._replace(text=data.tobytes(), ends=offsets[1:], is_row=None)


def _take_from_tables(parts: Sequence[ArrowTable], indices: Indices) -> ArrowTable:
    table = pyarrow.concat_tables(parts)
    try:
        return table.take(indices)
    except pyarrow.ArrowNotImplementedError:  # Arrow cannot take from every type, but it can slice any
        no_rows = table[:0]
        rows = [table.slice(index, 1) for index in indices.tolist()]
        return pyarrow.concat_tables([no_rows, *rows]).combine_chunks()
