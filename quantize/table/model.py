"""What reducing a table gives."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from quantize import formats, outputs
from quantize.arrays import Floats, Labels
from quantize.compare import Record
from quantize.options import choose_format
from quantize.table.centroids import Centroids
from quantize.table.options import TableOptions
from quantize.table.saved.writers import TABLE_WRITERS


@dataclass(frozen=True, eq=False)
class Model(Centroids):
    """A centroid table, with what the run that made it found."""

    n_rows: int  # that were clustered or labeled
    labels: Labels = field(repr=False)  # (input rows,): each one's row of the table, or -1 if it was left out
    distances: Floats | None = field(repr=False)  # (input rows,), for `emit="distances"`; NaN for one left out
    members: NDArray[np.int_] | None = field(repr=False)  # (k,) input rows, for `emit="members"`; -1 for none
    traits: list[str] = field(repr=False)  # in words, what sets each cluster apart; empty if there are many
    report: list[Record] = field(repr=False)  # a record for each method or k that was run
    notices: list[str]
    options: TableOptions = field(repr=False)
    plot: bytes | None = field(repr=False)
    labeled_rows: bytes | None = field(default=None, repr=False)  # unless the table is what is emitted
    # Runs on the same source again, for labeled rows in the format of another path.
    reduce_for: Callable[[str], Model] | None = field(default=None, repr=False)

    def table_bytes(self, format: str) -> bytes:
        return TABLE_WRITERS[format](self)

    @property
    def data(self) -> bytes:
        """What the command would write: the table, or the rows that `emit` asks for."""
        return self.table_bytes(self.options.output_format().name) if self.labeled_rows is None else self.labeled_rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the command would write to this path, replacing any file there atomically."""
        target, options = outputs.checked_path(path), self.options
        if formats.claimed_suffix(target) in (None, *options.output_format().suffixes):
            data = self.data
        elif self.reduce_for is not None:
            data = self.reduce_for(target).data
        else:
            chosen = options.format if "format" in options.given else None
            data = self.table_bytes(choose_format("table", "table", chosen, target, "path").name)
        outputs.write(target, [data], force=True)
