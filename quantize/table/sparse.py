"""A sparse matrix as points to fit or to label, and its rows' results as output."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pyarrow

from quantize.arrays import Floats, Labels
from quantize.cluster.points import EMPTY
from quantize.cluster.sparse import SparsePoints, SparseRows
from quantize.errors import OptionError, QuantizeError
from quantize.parallel import physical_memory
from quantize.table import columns
from quantize.table.centroids import Centroids
from quantize.table.write.emit import ADDED_COLUMNS
from quantize.table.members import nearest_by_label
from quantize.table.options import TableOptions
from quantize.table.write.rows import RowWriter, whole_if_possible
from quantize.table.saved.writers import check_width, npy_file

FIT_COPIES = 6  # of the centers, that a fit holds at its peak
_DENSE_ONLY = (
    "columns",
    "exclude",
    "weight",
    "scale",
    "missing",
    "sheet",
    "skip",
    "method",
    "compare",
    "plot",
    "scheduler",
)


class SparseTable:
    """The matrix less its empty columns, which are most of them where words were hashed."""

    def __init__(self, rows: SparseRows, options: TableOptions, weights: Floats = EMPTY) -> None:
        if (
            unfit := options.in_use(*_DENSE_ONLY)
            or ["metric"] * (options.metric == "geo")
            or ["map"] * (options.scale != "none")
        ):
            raise OptionError(
                unfit[0], "is not for a sparse matrix" + ", as it is given" * (unfit[0] in ("metric", "map"))
            )
        self.n_columns = rows.n_features
        tables = {name: getattr(options, name) for name in ("map", "lock", "init") if getattr(options, name)}
        filled = np.zeros(self.n_columns, bool)
        filled[rows.columns] = filled[0] = True
        for table in tables.values():
            if table.centers.shape[1] != self.n_columns:
                raise QuantizeError(f"has {self.n_columns:,} columns, but the table has {table.centers.shape[1]:,}")
            filled |= table.centers.any(axis=0)
        self._used = np.flatnonzero(filled)
        self._check_room(min(options.k_range[-1] if options.k_range else options.k or 0, rows.shape[0]))
        self.names = tuple(columns.default_names(len(self._used)))
        narrowed = {
            name: replace(one, names=self.names, centers=one.centers.take(self._used, 1))
            for name, one in tables.items()
        }
        self.options = replace(options, **narrowed)
        places = (np.cumsum(filled, dtype=np.int32) - 1)[rows.columns]
        self._given = self._every = rows._replace(columns=places, n_features=len(self._used))
        self.nonzero = np.ones(rows.shape[0], bool)
        if options.metric == "cosine":
            self._every, self.nonzero = self._every.at_unit_length()
        kept = np.flatnonzero(self.nonzero & (weights > 0 if weights.size else True))
        every = len(kept) == rows.shape[0]
        self.points = SparsePoints(
            self._every if every else self._every.take(kept), weights[kept] if weights.size else EMPTY
        )

    def _check_room(self, k: int) -> None:
        if (size := 8 * k * (self.n_columns + FIT_COPIES * len(self._used))) > physical_memory():
            raise QuantizeError(
                f"has {self.n_columns:,} columns, so {k:,} centers would take {size / 1e9:,.1f} GB to fit, "
                "more than this machine has; use fewer clusters or fewer columns"
            )

    def widened(self, centers: Floats) -> Floats:
        """Centers with the empty columns back in their places."""
        if len(self._used) == self.n_columns:
            return centers
        wide = np.zeros((len(centers), self.n_columns))
        for row, center in zip(wide, centers, strict=True):
            filled = np.flatnonzero(center)
            row[self._used[filled]] = center[filled]
        return wide

    def label(self, centers: Floats, assigner: Any = None) -> tuple[Labels, Floats]:
        """Each row's nearest center and its distance, or -1 and NaN. An assigner's last pass may have been on these."""
        if assigner is not None and assigner.n_samples == len(self.nonzero):
            labels, errors = assigner.last_labels, assigner.last_errors
        else:
            labels, errors = SparsePoints(self._every).nearest(centers)
        return np.where(self.nonzero, labels, np.int32(-1)), np.where(self.nonzero, np.sqrt(errors), np.nan)

    def emitted(self, table: Centroids, labels: Labels, distances: Floats) -> Iterator[bytes]:
        """What `emit` asks for. A row is written as its number from 0, in a column `row`."""
        emit, form = str(self.options.emit), self.options.output_format().name
        rows = nearest_by_label(labels, distances) if emit == "members" else np.arange(len(labels))
        if form == "npy":
            if emit == "members":
                return npy_file([self.widened(self._given.take(rows).dense())])
            return npy_file([labels if emit == "labels" else distances])
        records = pyarrow.table({"row": rows})
        numbers = {"distances": distances, "members": whole_if_possible(table.counts[labels[rows]])}.get(emit)
        writer = RowWriter(form, table.clusters, tuple(ADDED_COLUMNS[emit]), records.schema)
        return iter([writer.header(), *writer.file([writer.labeled(writer.prepared(records), labels[rows], numbers)])])


def check_formats(options: TableOptions, n_columns: int) -> None:
    """Refuse, before the fit, a format that cannot hold so wide a table."""
    if options.emit == "table":
        check_width(options.output_format().name, n_columns)
    if options.save_table:
        check_width(options.save_format, n_columns)
