"""Weighted points, and the checks that stand between users' arrays and the kernels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Mask, Rows
from quantize.errors import QuantizeError
from quantize.parallel import SHARD_CELLS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

EMPTY = np.empty(0)  # what the kernels take for an array that is absent, such as weights that are all 1
MAX_MAGNITUDE = 1e140  # squares, and sums of them, must stay finite
MEDIAN_ROWS = 63  # enough for a median that outliers cannot move


class NotFiniteError(ArithmeticError):
    """A pass met NaN or an infinity. `naming_bad_rows` then finds the point, which spares good input a pass."""


class Points:
    def __init__(self, rows: Rows, weights: Floats = EMPTY) -> None:
        self.rows = rows  # (n_samples, n_features), C-contiguous, float32 or float64
        self.weights = weights  # (n_samples,) and positive, or empty when every weight is 1

    def __len__(self) -> int:
        return len(self.rows)

    def __sizeof__(self) -> int:
        """Dask spills to disk by this."""
        return self.rows.nbytes + self.weights.nbytes

    @property
    def n_features(self) -> int:
        return int(self.rows.shape[1])

    @property
    def sample_weight(self) -> Floats:
        """(n_samples,) weights, even where they are all 1."""
        return self.weights if self.weights.size else np.ones(len(self))

    def __getitem__(self, which: slice | NDArray[Any]) -> Points:
        weights = self.weights[which] if self.weights.size else EMPTY
        if isinstance(which, slice) or which.dtype == bool:
            return Points(self.rows[which], weights)
        rows = np.empty((len(which), self.n_features), self.rows.dtype)
        parallel.run(
            lambda span: self.rows.take(which[span], axis=0, out=rows[span], mode="clip"),
            parallel.spans(len(which), SHARD_CELLS, self.n_features),
        )
        return Points(rows, weights)

    def with_weight(self, nonzero: Mask | None = None) -> Points:
        """The points whose weight is above zero, and which `nonzero` marks if it is given."""
        keep = self.weights > 0 if self.weights.size else None
        keep = keep if nonzero is None else nonzero if keep is None else keep & nonzero
        return self if keep is None or keep.all() else self[keep]

    def finite(self) -> Points:
        """These points, or NotFiniteError."""
        if not -MAX_MAGNITUDE <= float(self.rows.min()) <= float(self.rows.max()) <= MAX_MAGNITUDE:
            raise NotFiniteError
        return self

    def rough_median(self) -> Floats:
        """The median of a few evenly spaced rows, (n_features,): a point amid the bulk, whatever the outliers."""
        few = np.sort(self.rows[:: max(1, len(self) // MEDIAN_ROWS)], axis=0)
        return np.array(few[len(few) // 2], np.float64)

    @staticmethod
    def join(parts: Sequence[Points]) -> Points:
        if len(parts) == 1:
            return parts[0]
        weights = (
            np.concatenate([part.sample_weight for part in parts])
            if any(part.weights.size for part in parts)
            else EMPTY
        )
        return Points(np.concatenate([part.rows for part in parts]), weights)


def as_rows(values: ArrayLike, name: str = "points") -> Rows:
    """An (n, d) array for the kernels. A flat array is n points on a line."""
    try:
        rows = np.asarray(values)
        if np.iscomplexobj(rows) or (isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False))):
            raise TypeError("they are complex or masked")
        rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise QuantizeError(f"{name} must be an array of real numbers: {error}") from None
    if rows.ndim > 2 or not rows.size:
        raise QuantizeError(f"{name} must have the shape (n, d) or (n,) and not be empty, not {rows.shape}")
    return rows.reshape(len(rows), -1)


def check_finite(rows: Rows, name: str = "points") -> None:
    """Refuse NaN, infinities and numbers too large to square, naming the first."""
    limit = min(MAX_MAGNITUDE, float(np.finfo(rows.dtype).max))

    def check(span: slice) -> None:
        if not -limit <= rows[span].min() <= rows[span].max() <= limit:
            row, column = np.argwhere(~(np.abs(rows[span]) <= limit))[0]
            raise QuantizeError(
                f"{name} must be finite and within ±{MAX_MAGNITUDE:g}, "
                f"but row {span.start + row}, column {column} is {rows[span][row, column]}"
            )

    parallel.run(check, parallel.spans(len(rows), SHARD_CELLS, rows.shape[1]))


@contextmanager
def naming_bad_rows(rows: Rows) -> Iterator[None]:
    """Turn a NotFiniteError inside the block into a QuantizeError that names the first bad number in `rows`."""
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            yield
    except NotFiniteError:
        check_finite(rows)
        raise QuantizeError("the weighted squared error is too large for a float; scale the points down") from None


def as_weights(values: ArrayLike, count: int) -> Floats:
    weights = as_rows(values, "weights").astype(np.float64, copy=False)
    if weights.shape != (count, 1):
        raise QuantizeError(f"weights must hold one number for each of the {count:,} points, not {np.shape(values)}")
    check_finite(weights, "weights")
    if weights.min() < 0 or weights.max() == 0:
        raise QuantizeError("weights must not be negative, nor all zero")
    return weights[:, 0]


def unit_rows(rows: Rows, overwrite: bool = False) -> tuple[Rows, Mask]:
    """The (n, d) rows scaled to length 1, and which of them are not zero. Zero rows stay zero."""
    units = rows if overwrite else np.empty(rows.shape, rows.dtype)

    def scale(span: slice) -> Mask:
        lengths = np.sqrt(np.einsum("ij,ij->i", rows[span], rows[span], dtype=np.float64))
        np.divide(rows[span], np.where(lengths > 0, lengths, 1).astype(rows.dtype)[:, None], out=units[span])
        return np.asarray(lengths > 0)

    return units, np.concatenate(parallel.run(scale, parallel.spans(len(rows), SHARD_CELLS, rows.shape[1])))
