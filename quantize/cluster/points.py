"""Weighted points in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster import stored, validation
from quantize.cluster.stored import StoredRows

EMPTY = np.empty(0)  # what the kernels take for an array that is absent, such as weights that are all 1
MEDIAN_ROWS = 63  # enough for a median that outliers cannot move
STRIP_COLUMNS = 16  # that are reordered at a time: few enough for a small copy, and enough to use whole cache lines


class Points:
    """Rows of coordinates, each with a weight. Indexing by a slice, by row numbers or by a mask gives some of them."""

    def __init__(self, rows: Rows | StoredRows, weights: Floats = EMPTY) -> None:
        # (n_samples, n_features), C-contiguous, float32 or float64. Only many wide rows are ever `StoredRows`.
        self.rows: Any = rows
        self.weights = weights  # (n_samples,) and positive, or empty when every weight is 1

    def __len__(self) -> int:
        return len(self.rows)

    def __sizeof__(self) -> int:
        """Return the arrays' bytes, by which Dask decides when to spill to disk."""
        return int(self.rows.nbytes) + self.weights.nbytes

    def __getitem__(self, which: slice | NDArray[Any]) -> Points:
        weights = self.weights[which] if self.weights.size else EMPTY
        if isinstance(which, slice):
            if isinstance(self.rows, np.ndarray):
                return Points(self.rows[which], weights)
            places = np.arange(*which.indices(len(self)))
        elif which.dtype == bool:
            places = np.flatnonzero(which)
        else:
            places = which
        return Points(stored.subset(self.rows, places), weights)

    @staticmethod
    def join(parts: Sequence[Points]) -> Points:
        """Return the points of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        weights = EMPTY
        if any(part.weights.size for part in parts):
            weights = np.concatenate([part.sample_weight for part in parts])
        return Points(np.concatenate([part.rows[:] for part in parts]), weights)

    @property
    def n_features(self) -> int:
        return int(self.rows.shape[1])

    @property
    def sample_weight(self) -> Floats:
        """The (n_samples,) weights, even where they are all 1."""
        return self.weights if self.weights.size else np.ones(len(self))

    def weights_at(self, rows: NDArray[Any]) -> Floats:
        """Return the weights of the points with these row numbers, even where they are all 1."""
        return self.weights[rows] if self.weights.size else np.ones(len(rows))

    def block(self, rows: Labels) -> tuple[Rows, Labels]:
        """Return an array for the kernels that holds these few rows, and their places in it.

        Rows that are in such an array already are not copied.
        """
        if isinstance(self.rows, np.ndarray):
            return self.rows, rows
        return self.rows[rows], np.arange(len(rows), dtype=np.int32)

    def finite(self) -> Points:
        """Return these same points, or raise NotFiniteError if they hold NaN or a number too large to square."""
        for span in parallel.spans(len(self), width=self.n_features):
            if not validation.is_within(self.rows[span], validation.MAX_MAGNITUDE):
                raise validation.NotFiniteError
        return self

    def rough_median(self) -> Floats:
        """Return the (n_features,) median of a few evenly spaced rows: a place amid the bulk, whatever the outliers."""
        step = max(1, len(self) // MEDIAN_ROWS)
        ranked = np.sort(self.rows[::step], axis=0)
        return np.array(ranked[len(ranked) // 2], np.float64)


def unit_rows(rows: Rows, *, overwrite: bool = False) -> tuple[Rows, Mask]:
    """Return the (n, d) rows scaled to length 1, and which of them are not zero. Zero rows stay zero."""
    units = rows if overwrite else np.empty(rows.shape, rows.dtype)

    def scale(span: slice) -> Mask:
        divisors, nonzero = stored.unit_divisors(rows[span])
        np.divide(rows[span], divisors[:, None], out=units[span])
        return nonzero

    nonzero_by_span = parallel.run(scale, parallel.spans(len(rows), width=rows.shape[1]))
    return units, np.concatenate(nonzero_by_span)


def reorder_rows(rows: Floats, order: Labels) -> Floats:
    """Put the rows of an (n, d) array in this order without making a whole copy, and return the same array."""
    for columns in parallel.spans(rows.shape[1], max(STRIP_COLUMNS, parallel.SHARD_CELLS // len(rows))):
        rows[:, columns] = rows[order, columns]
    return rows
