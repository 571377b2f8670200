"""What every labeler gives, and what its batches add up to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster.tally import Tally

if TYPE_CHECKING:  # a NamedTuple would load a lazy import at once, to read its fields' types
    from quantize.table.label.members import Members
    from quantize.table.write.rows import RowWriter, WrittenRows


class LabeledBatch(NamedTuple):
    """Some consecutive rows of a source, with their labels. What the output does not need is None."""

    labels: Labels  # (rows,); -1 for a row that was left out
    distances: Floats | None = None  # (rows,); NaN for a row that was left out
    written: WrittenRows | None = None  # the rows with their added columns, if every row is written
    members: Members | None = None  # whose indices count from this batch's first row
    tally: Tally | None = None  # to add to the totals; one batch may bring that of several


class Labeler(Protocol):
    """Gives a table's rows with their labels, so that they can be written as they come."""

    def batches(self, source_indices: range, writer: RowWriter | None) -> Iterator[LabeledBatch]:
        """Yield the rows of the sources at these indices, in order. Without a `writer`, only numbers are wanted."""
        ...


class LabelTotals:
    """What all the batches so far add up to."""

    def __init__(self, k: int, *, holds_labels: bool) -> None:
        """Unless it `holds_labels`, it keeps nothing for each row, so its size is bounded."""
        self._k = k
        self._holds_labels = holds_labels
        self._n_rows = 0
        self.tally = Tally.without_offsets(k)
        self.members: Members | None = None
        self.labels: list[Labels] = []  # by batch
        self.distances: list[Floats] = []  # by batch

    def add(self, batch: LabeledBatch) -> None:
        """Add the batch that comes next."""
        if batch.tally is not None:
            self.tally += batch.tally
        if self._holds_labels:
            self.labels.append(batch.labels)
            if batch.distances is not None:
                self.distances.append(batch.distances)
        if batch.members is not None:
            found = batch.members._replace(indices=batch.members.indices + self._n_rows)
            self.members = found if self.members is None else self.members.merged(found)
        self._n_rows += len(batch.labels)

    def member_indices(self) -> NDArray[np.int_] | None:
        """Return each cluster's member as its index among all the rows, or -1; or None if members were not sought."""
        if self.members is None:
            return None
        indices = np.full(self._k, -1)
        indices[self.members.labels] = self.members.indices
        return indices
