"""Weighted points, and the checks that stand between users' arrays and the kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.cluster.options import Floats
from quantize.errors import QuantizeError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Rows = NDArray[np.floating[Any]]

NOTHING = np.empty(0)
LARGEST = 1e140  # squares, and sums of them, must stay finite


class Points:
    def __init__(self, rows: Rows, weights: Floats = NOTHING) -> None:
        self.rows = rows  # (n, d), C-contiguous, float32 or float64
        self.weights = weights  # (n,) and positive, or empty when every weight is 1

    def __len__(self) -> int:
        return len(self.rows)

    def __sizeof__(self) -> int:
        """Dask spills to disk by this."""
        return self.rows.nbytes + self.weights.nbytes

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    @property
    def masses(self) -> Floats:
        """Every point's weight, spelled out."""
        return self.weights if self.weights.size else np.ones(len(self))

    def __getitem__(self, which: slice | NDArray[Any]) -> Points:
        weights = self.weights[which] if self.weights.size else NOTHING
        if isinstance(which, slice) or which.dtype == bool:
            return Points(self.rows[which], weights)
        rows = np.empty((len(which), self.width), self.rows.dtype)
        parallel.run(
            lambda span: self.rows.take(which[span], axis=0, out=rows[span], mode="clip"),
            parallel.spans(len(which), 1 << 18, self.width),
        )
        return Points(rows, weights)

    def counting(self, directed: NDArray[np.bool_] | None = None) -> Points:
        """Without the points that have no weight, or that `directed` does not mark."""
        keep = self.weights > 0 if self.weights.size else None
        keep = keep if directed is None else directed if keep is None else keep & directed
        return self if keep is None or keep.all() else self[keep]

    def typical(self) -> Floats:
        """A point amid the bulk, whatever the outliers: the median of a few evenly spaced rows."""
        few = np.sort(self.rows[:: max(1, len(self) // 63)], axis=0)
        return np.array(few[len(few) // 2], np.float64)

    @staticmethod
    def join(parts: Sequence[Points]) -> Points:
        if len(parts) == 1:
            return parts[0]
        weights = (
            np.concatenate([part.masses for part in parts]) if any(part.weights.size for part in parts) else NOTHING
        )
        return Points(np.concatenate([part.rows for part in parts]), weights)


def as_rows(values: ArrayLike, name: str = "points") -> Rows:
    """An (n, d) array for the kernels. A flat array is n points on a line."""
    try:
        rows = np.asarray(values)
        if np.iscomplexobj(rows) or (isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False))):
            raise TypeError("they are complex or masked")
        rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    except (TypeError, ValueError) as error:
        raise QuantizeError(f"{name} must be an array of real numbers: {error}") from None
    if rows.ndim > 2 or not rows.size:
        raise QuantizeError(f"{name} must have the shape (n, d) or (n,) and not be empty, not {rows.shape}")
    return rows.reshape(len(rows), -1)


def check_finite(rows: Rows, name: str = "points") -> None:
    """Refuse NaN, infinities and numbers too large to square, naming the first."""
    limit = min(LARGEST, float(np.finfo(rows.dtype).max))

    def check(span: slice) -> None:
        if not -limit <= rows[span].min() <= rows[span].max() <= limit:
            row, column = np.argwhere(~(np.abs(rows[span]) <= limit))[0]
            raise QuantizeError(
                f"{name} must be finite and within ±{LARGEST:g}, "
                f"but row {span.start + row}, column {column} is {rows[span][row, column]}"
            )

    parallel.run(check, parallel.spans(len(rows), 1 << 18, rows.shape[1]))


def as_weights(values: ArrayLike, count: int) -> Floats:
    weights = as_rows(values, "weights").astype(np.float64, copy=False)
    if weights.shape != (count, 1):
        raise QuantizeError(f"weights must hold one number for each of the {count:,} points, not {np.shape(values)}")
    check_finite(weights, "weights")
    if weights.min() < 0 or weights.max() == 0:
        raise QuantizeError("weights must not be negative, nor all zero")
    return weights[:, 0]


def unit_rows(rows: Rows, overwrite: bool = False) -> tuple[Rows, NDArray[np.bool_]]:
    """Rows scaled to length 1, and which of them have a direction. Zero rows stay zero."""
    units = rows if overwrite else np.empty(rows.shape, rows.dtype)

    def scale(span: slice) -> NDArray[np.bool_]:
        lengths = np.sqrt(np.einsum("ij,ij->i", rows[span], rows[span], dtype=np.float64))
        np.divide(rows[span], np.where(lengths > 0, lengths, 1).astype(rows.dtype)[:, None], out=units[span])
        return np.asarray(lengths > 0)

    return units, np.concatenate(parallel.run(scale, parallel.spans(len(rows), 1 << 18, rows.shape[1])))
