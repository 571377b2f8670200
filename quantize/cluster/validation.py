"""The checks that stand between users' arrays and the kernels."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
lazy from numpy.typing import ArrayLike

from quantize import parallel
from quantize.arrays import Floats, Rows
from quantize.cluster import stored
from quantize.cluster.stored import StoredRows
from quantize.errors import QuantizeError

MAX_MAGNITUDE = 1e140  # squares, and sums of them, must stay finite


class NotFiniteError(QuantizeError):
    """A pass met NaN or an infinity. `naming_bad_rows` then finds any bad point, which spares good input a check."""

    def __str__(self) -> str:
        return "the weighted squared error is too large for a float; scale the points or their weights down"


def as_points(values: ArrayLike) -> Rows | StoredRows:
    """Return the values as `as_rows` does, but without copying a large array of float16 or 8-bit vectors."""
    if type(values) in (np.ndarray, np.memmap):
        array = np.asarray(values)
        if stored.can_stay(array):
            return stored.subset(array, None)
    return as_rows(values)


def as_rows(values: ArrayLike, name: str = "points") -> Rows:
    """Return the values as an (n, d) array for the kernels, or raise a QuantizeError that calls them `name`.

    A flat array is n points on a line.
    """
    try:
        rows = np.asarray(values)
        has_masked_values = isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False))
        if np.iscomplexobj(rows) or has_masked_values:
            raise TypeError("they are complex or masked")
        rows = np.ascontiguousarray(rows, stored.working_type(rows.dtype))
    except (TypeError, ValueError, OverflowError) as error:
        raise QuantizeError(f"{name} must be an array of real numbers: {error}") from None
    if rows.ndim > 2 or not rows.size:
        raise QuantizeError(f"{name} must have the shape (n, d) or (n,) and not be empty, not {rows.shape}")
    return rows.reshape(len(rows), -1)


def as_weights(values: ArrayLike, count: int) -> Floats:
    """Return the values as the weights of `count` points, or raise QuantizeError."""
    weights = as_rows(values, "weights").astype(np.float64, copy=False)
    if weights.shape != (count, 1):
        raise QuantizeError(f"weights must hold one number for each of the {count:,} points, not {np.shape(values)}")
    check_finite(weights, "weights")
    if weights.min() < 0 or weights.max() == 0:
        raise QuantizeError("weights must not be negative, nor all zero")
    return weights[:, 0]


def is_within(block: Rows, limit: float) -> bool:
    """Return whether every number lies from `-limit` to `limit`, which NaN does not."""
    return -limit <= float(block.min()) <= float(block.max()) <= limit


def check_finite(rows: Rows | StoredRows, name: str = "points") -> None:
    """Raise a QuantizeError that names the first NaN, infinity or number too large to square, if there is one."""
    limit = min(MAX_MAGNITUDE, float(np.finfo(rows.dtype).max))

    def check(span: slice) -> None:
        block = rows[span]
        if not is_within(block, limit):
            is_good = np.abs(block) <= limit
            row, column = np.argwhere(~is_good)[0]
            raise QuantizeError(
                f"{name} must be finite and within ±{MAX_MAGNITUDE:g}, "
                f"but row {span.start + row}, column {column} is {block[row, column]}"
            )

    parallel.run(check, parallel.spans(len(rows), width=rows.shape[1]))


@contextmanager
def naming_bad_rows(rows: Rows | StoredRows) -> Iterator[None]:
    """Turn a NotFiniteError inside the block into a QuantizeError that names the first bad number in `rows`."""
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            yield
    except NotFiniteError:
        check_finite(rows)
        raise
