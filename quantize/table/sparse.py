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
from quantize.output_settings import OutputSettings
from quantize.parallel import physical_memory
from quantize.table import columns
from quantize.table.centroids import Centroids
from quantize.table.fit import FitSettings
from quantize.table.members import nearest_by_label
from quantize.table.saved.writers import check_width, npy_file
from quantize.table.write.emit import ADDED_COLUMNS
from quantize.table.write.rows import RowWriter, whole_if_possible

FIT_COPIES = 6  # of the centers, that a fit holds at its peak


class SparseTable:
    """The matrix less its empty columns, which are most of them where words were hashed."""

    def __init__(self, rows: SparseRows, settings: FitSettings, weights: Floats = EMPTY) -> None:
        if settings.metric == "geo" or settings.scale != "none":
            name = "metric" if settings.metric == "geo" else "map"
            raise OptionError(name, "is not for a sparse matrix, as it is given")
        self.n_columns = rows.n_features
        tables = {name: getattr(settings, name) for name in ("map", "lock", "init") if getattr(settings, name)}
        filled = np.zeros(self.n_columns, bool)
        filled[rows.columns] = filled[0] = True
        for table in tables.values():
            if table.centers.shape[1] != self.n_columns:
                raise QuantizeError(f"has {self.n_columns:,} columns, but the table has {table.centers.shape[1]:,}")
            filled |= table.centers.any(axis=0)
        self._used = np.flatnonzero(filled)
        self._check_room(min(settings.k_range[-1] if settings.k_range else settings.params.k or 0, rows.shape[0]))
        self.names = tuple(columns.default_names(len(self._used)))
        narrowed = {
            name: replace(one, names=self.names, centers=one.centers.take(self._used, 1))
            for name, one in tables.items()
        }
        self.settings = settings._replace(**narrowed)
        places = (np.cumsum(filled, dtype=np.int32) - 1)[rows.columns]
        self._given = self._every = rows._replace(columns=places, n_features=len(self._used))
        self.nonzero = np.ones(rows.shape[0], bool)
        if settings.metric == "cosine":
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

    def emitted(self, output: OutputSettings, table: Centroids, labels: Labels, distances: Floats) -> Iterator[bytes]:
        """What `emit` asks for. A row is written as its number from 0, in a column `row`."""
        emit, form = output.emit, output.format_for().name
        rows = nearest_by_label(labels, distances) if emit == "members" else np.arange(len(labels))
        if form == "npy":
            if emit == "members":
                return npy_file([self.widened(self._given.take(rows).dense())])
            return npy_file([labels if emit == "labels" else distances])
        records = pyarrow.table({"row": rows})
        numbers = {"distances": distances, "members": whole_if_possible(table.counts[labels[rows]])}.get(emit)
        writer = RowWriter(form, table.clusters, tuple(ADDED_COLUMNS[emit]), records.schema)
        return iter([writer.header(), *writer.file([writer.labeled(writer.prepared(records), labels[rows], numbers)])])


def check_formats(output: OutputSettings, n_columns: int) -> None:
    """Refuse, before the fit, a format that cannot hold so wide a table."""
    if output.emit == "table":
        check_width(output.format_for().name, n_columns)
    if output.save_format:
        check_width(output.save_format, n_columns)
