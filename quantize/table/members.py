"""The real row that is nearest each center."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels, Rows
from quantize.table.read import ArrowTable, Records
from quantize.table.write.rows import taken


class Members(NamedTuple):
    """At most one row for each cluster, in the clusters' order."""

    labels: Labels
    distances: Floats
    places: NDArray[np.intp]  # among the rows that were read
    values: Rows  # of the columns in use
    records: Records | ArrowTable | None

    @staticmethod
    def among(labels: Labels, distances: Floats, values: Rows, records: Records | ArrowTable | None) -> Members:
        """Those of one batch. A row whose distance is NaN cannot be one."""
        best = nearest_by_label(labels, distances)
        return Members(
            labels[best], distances[best], best, values[best], None if records is None else taken([records], best)
        )

    @staticmethod
    def best(parts: Sequence[Members]) -> Members:
        """The nearest of several batches' members, whose records are of one kind. The earliest wins a tie."""
        labels = np.concatenate([part.labels for part in parts])
        distances = np.concatenate([part.distances for part in parts])
        places = np.concatenate([part.places for part in parts])
        values = np.concatenate([part.values for part in parts])
        best = nearest_by_label(labels, distances)
        records = None if parts[0].records is None else taken([part.records for part in parts], best)
        return Members(labels[best], distances[best], places[best], values[best], records)

    def after(self, n_rows: int) -> Members:
        return self._replace(places=self.places + n_rows)


def nearest_by_label(labels: Labels, distances: Floats) -> NDArray[Any]:
    """For each label that occurs, ascending, the first place with its least distance."""
    least = np.full(labels.max(initial=0) + 2, np.inf)  # the last one is for the label -1
    np.fmin.at(least, labels, distances)
    places = np.flatnonzero(distances == least[labels])
    return places[np.unique(labels[places], return_index=True)[1]]
