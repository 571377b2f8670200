"""Weighted points, and the checks that stand between users' arrays and the kernels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from numpy.typing import ArrayLike

from quantize import parallel
from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster import stored
from quantize.cluster.stored import StoredRows
from quantize.errors import QuantizeError
from quantize.parallel import SHARD_CELLS

EMPTY = np.empty(0)  # what the kernels take for an array that is absent, such as weights that are all 1
MAX_MAGNITUDE = 1e140  # squares, and sums of them, must stay finite
MEDIAN_ROWS = 63  # enough for a median that outliers cannot move


class NotFiniteError(ArithmeticError):
    """A pass met NaN or an infinity. `naming_bad_rows` then finds the point, which spares good input a pass."""


class Points:
    def __init__(self, rows: Rows | StoredRows, weights: Floats = EMPTY) -> None:
        # (n_samples, n_features), C-contiguous, float32 or float64. Only many wide rows are ever `StoredRows`.
        self.rows: Any = rows
        self.weights = weights  # (n_samples,) and positive, or empty when every weight is 1

    def __len__(self) -> int:
        return len(self.rows)

    def __sizeof__(self) -> int:
        """Dask spills to disk by this."""
        return int(self.rows.nbytes) + self.weights.nbytes

    @property
    def n_features(self) -> int:
        return int(self.rows.shape[1])

    @property
    def sample_weight(self) -> Floats:
        """(n_samples,) weights, even where they are all 1."""
        return self.weights if self.weights.size else np.ones(len(self))

    def __getitem__(self, which: slice | NDArray[Any]) -> Points:
        weights = self.weights[which] if self.weights.size else EMPTY
        if isinstance(which, slice) and isinstance(self.rows, np.ndarray):
            return Points(self.rows[which], weights)
        places = np.arange(*which.indices(len(self))) if isinstance(which, slice) else which
        return Points(stored.subset(self.rows, np.flatnonzero(places) if places.dtype == bool else places), weights)

    def block(self, rows: Labels) -> tuple[Rows, Labels]:
        """An array for the kernels that has these few rows, and their places in it."""
        if isinstance(self.rows, np.ndarray):
            return self.rows, rows
        return self.rows[rows], np.arange(len(rows), dtype=np.int32)

    def with_weight(self, nonzero: Mask | None = None) -> Points:
        """The points whose weight is above zero, and which `nonzero` marks if it is given."""
        keep = self.weights > 0 if self.weights.size else None
        keep = keep if nonzero is None else nonzero if keep is None else keep & nonzero
        return self if keep is None or keep.all() else self[keep]

    def finite(self) -> Points:
        """These points, or NotFiniteError."""
        for span in parallel.spans(len(self), width=self.n_features):
            if not -MAX_MAGNITUDE <= float((rows := self.rows[span]).min()) <= float(rows.max()) <= MAX_MAGNITUDE:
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
        return Points(np.concatenate([part.rows[:] for part in parts]), weights)


def as_points(values: ArrayLike) -> Rows | StoredRows:
    """Like `as_rows`, but a large array of float16 or 8-bit vectors is left as it is."""
    if type(values) in (np.ndarray, np.memmap) and stored.can_stay(array := np.asarray(values)):
        return stored.subset(array, None)
    return as_rows(values)


def as_rows(values: ArrayLike, name: str = "points") -> Rows:
    """An (n, d) array for the kernels. A flat array is n points on a line."""
    try:
        rows = np.asarray(values)
        if np.iscomplexobj(rows) or (isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False))):
            raise TypeError("they are complex or masked")
        rows = np.ascontiguousarray(rows, stored.working_type(rows.dtype))
    except (TypeError, ValueError, OverflowError) as error:
        raise QuantizeError(f"{name} must be an array of real numbers: {error}") from None
    if rows.ndim > 2 or not rows.size:
        raise QuantizeError(f"{name} must have the shape (n, d) or (n,) and not be empty, not {rows.shape}")
    return rows.reshape(len(rows), -1)


def check_finite(rows: Rows | StoredRows, name: str = "points") -> None:
    """Refuse NaN, infinities and numbers too large to square, naming the first."""
    limit = min(MAX_MAGNITUDE, float(np.finfo(rows.dtype).max))

    def check(span: slice) -> None:
        if not -limit <= (some := rows[span]).min() <= some.max() <= limit:
            row, column = np.argwhere(~(np.abs(some) <= limit))[0]
            raise QuantizeError(
                f"{name} must be finite and within ±{MAX_MAGNITUDE:g}, "
                f"but row {span.start + row}, column {column} is {some[row, column]}"
            )

    parallel.run(check, parallel.spans(len(rows), SHARD_CELLS, rows.shape[1]))


@contextmanager
def naming_bad_rows(rows: Rows | StoredRows) -> Iterator[None]:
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
        divisors, nonzero = stored.lengths(rows[span])
        np.divide(rows[span], divisors[:, None], out=units[span])
        return nonzero

    return units, np.concatenate(parallel.run(scale, parallel.spans(len(rows), SHARD_CELLS, rows.shape[1])))
