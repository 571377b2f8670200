"""What reducing a table gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.compare import Record
from quantize.table.analysis.deferred import DeferredSegments
from quantize.table.centroids import Centroids
from quantize.table.columns import default_names


class TableResult(NamedTuple):
    """A centroid table, with what the run that made it found."""

    table: Centroids
    n_rows: int  # how many rows were clustered or labeled
    labels: Labels  # (input rows,) each row's cluster, or -1 if it was left out; empty unless they were asked for
    distances: Floats | None  # (input rows,) if distances are emitted and labels are kept; NaN for a row left out
    members: NDArray[np.int_] | None  # (k,) each cluster's nearest input row, or -1, if members are emitted
    traits: list[str]  # what sets each cluster apart, in words; empty if there are many clusters
    segments: DeferredSegments  # the same in all the input's columns, with figures
    report: list[Record]  # a record for each method or k that was run
    notices: list[str]
    plot: bytes | None

    @property
    def has_default_names(self) -> bool:
        """Whether the columns are only called x1, x2 and so on."""
        names = self.table.input_names
        return list(names) == default_names(len(names))
