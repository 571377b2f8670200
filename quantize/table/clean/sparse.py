"""Checking a sparse matrix, and dropping its empty columns.

Where words were hashed, most columns are empty. The centers are dense, so each column that goes saves k numbers.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Mask
from quantize.cluster.sparse import SparseRows
from quantize.errors import OptionError, QuantizeError
from quantize.parallel import physical_memory
from quantize.table.centroids import Centroids
from quantize.table.columns import default_names
from quantize.table.fit import FitSettings

CENTER_COPIES = 6  # that a fit holds at its peak
BYTES_PER_COORDINATE = 8


class NarrowMatrix(NamedTuple):
    """A sparse matrix without its empty columns."""

    rows: SparseRows
    names: tuple[str, ...]  # of the columns that are left, which are numbered afresh
    settings: FitSettings  # whose supplied tables have just those columns
    input_columns: NDArray[np.intp]  # each one's index in the input
    n_input_columns: int

    def widen(self, dense: Floats) -> Floats:
        """Return dense rows, such as centers, with the empty columns back in their places."""
        if len(self.input_columns) == self.n_input_columns:
            return dense
        wide = np.zeros((len(dense), self.n_input_columns))
        for wide_row, row in zip(wide, dense, strict=True):
            filled = np.flatnonzero(row)
            wide_row[self.input_columns[filled]] = row[filled]
        return wide


def clean_matrix(matrix: SparseRows, settings: FitSettings) -> NarrowMatrix:
    """Return a matrix without the columns that neither it nor a supplied table fills.

    Raises QuantizeError if the settings do not suit it, or if its centers would not fit in memory.
    """
    _check_settings(matrix, settings)
    is_filled = _filled_columns(matrix, settings)
    input_columns = np.flatnonzero(is_filled)
    _check_memory(matrix, settings, n_filled=len(input_columns))
    names = tuple(default_names(len(input_columns)))

    def narrow(table: Centroids | None) -> Centroids | None:
        if table is None:
            return None
        return replace(table, names=names, centers=table.centers.take(input_columns, axis=1))

    new_indices = np.cumsum(is_filled, dtype=np.int32) - 1
    return NarrowMatrix(
        rows=matrix._replace(columns=new_indices[matrix.columns], n_features=len(input_columns)),
        names=names,
        settings=settings._replace(map=narrow(settings.map), lock=narrow(settings.lock), init=narrow(settings.init)),
        input_columns=input_columns,
        n_input_columns=matrix.n_features,
    )


def _check_settings(matrix: SparseRows, settings: FitSettings) -> None:
    problem = "has a value that is not for a sparse matrix"
    if settings.metric == "geo":
        raise OptionError("metric", problem)
    if settings.scale != "none":  # the option itself was refused earlier, so this came with a supplied table
        raise OptionError("map", problem)
    for table in settings.supplied_tables:
        n_columns = table.centers.shape[1]
        if n_columns != matrix.n_features:
            raise QuantizeError(f"has {matrix.n_features:,} columns, but the table has {n_columns:,}")


def _filled_columns(matrix: SparseRows, settings: FitSettings) -> Mask:
    is_filled = np.zeros(matrix.n_features, bool)
    is_filled[0] = True  # so that a matrix of zeros keeps a column
    is_filled[matrix.columns] = True
    for table in settings.supplied_tables:
        is_filled |= table.centers.any(axis=0)
    return is_filled


def _check_memory(matrix: SparseRows, settings: FitSettings, *, n_filled: int) -> None:
    """Raise QuantizeError if there is no room for a fit's copies of the centers, and for the widened result."""
    n_rows, n_columns = matrix.shape
    if settings.k_range:
        max_k = settings.k_range[-1]
    else:
        max_k = settings.params.k or 0
    k = min(max_k, n_rows)
    n_bytes = BYTES_PER_COORDINATE * k * (n_columns + CENTER_COPIES * n_filled)
    if n_bytes > physical_memory():
        raise QuantizeError(
            f"has {n_columns:,} columns, so {k:,} centers would take {n_bytes / 1e9:,.1f} GB to fit, "
            "more than this machine has; use fewer clusters or fewer columns"
        )
