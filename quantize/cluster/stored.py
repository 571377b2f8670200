"""Large arrays that are clustered as they are stored, without a whole copy.

The kernels take float32 or float64. A large array of narrower numbers, or one whose rows must be scaled, is converted a
block at a time, whenever that block is needed.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Mask, Rows
from quantize.kernels.cluster import to_float32

MAX_COPY_BYTES = 80_000_000  # a copy is quicker to go through many times, so one of up to this size is made
MIN_FEATURES = 32  # narrower rows go to kernels that take a whole array
NARROW_TYPES = (np.float16, np.int8, np.uint8)


class StoredRows:
    """Some rows of an array, which stand in for an (n, d) array of floats. Indexing by rows gives such an array."""

    def __init__(
        self,
        array: NDArray[Any],
        *,
        places: NDArray[Any] | None = None,
        scales: Floats | None = None,
        divisors: Rows | None = None,
    ) -> None:
        """`places` picks the rows. Each column is divided by its `scales`, and then each row by its `divisors`."""
        self._array = array
        self._places = places
        self._scales = scales
        self._divisors = divisors
        n_rows = len(array) if places is None else len(places)
        self.shape = (n_rows, array.shape[1])
        self.dtype = np.dtype(working_type(array.dtype) if scales is None else np.float64)
        self.size = n_rows * array.shape[1]
        self.nbytes = self.size * array.itemsize

    @staticmethod
    def of(rows: Rows | StoredRows) -> StoredRows:
        return rows if isinstance(rows, StoredRows) else StoredRows(rows)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: slice | NDArray[Any]) -> Rows:
        places = which if self._places is None else self._places[which]
        if isinstance(places, slice):
            rows = widened(self._array[places])
        else:
            rows = widened(self._array.take(places, axis=0))
        if self._scales is not None:
            rows = rows / self._scales
        if self._divisors is not None:
            is_copy = not np.may_share_memory(rows, self._array)
            rows = np.divide(rows, self._divisors[which, None], out=rows if is_copy else None)
        return rows

    def view(self, which: NDArray[Any]) -> StoredRows:
        """Return some of these rows, without converting them."""
        places = which if self._places is None else self._places[which]
        divisors = None if self._divisors is None else self._divisors[which]
        return StoredRows(self._array, places=places, scales=self._scales, divisors=divisors)

    def scaled(self, scales: Floats) -> StoredRows:
        """Return these rows with each column divided by its scale. They must not be scaled in any way yet."""
        return StoredRows(self._array, places=self._places, scales=scales)

    def at_unit_length(self) -> tuple[StoredRows, Mask]:
        """Return these rows scaled to length 1, and which of them are not zero. Zero rows stay zero."""
        spans = parallel.spans(len(self), width=self.shape[1])
        parts = parallel.run(lambda span: unit_divisors(self[span]), spans)
        divisors = np.concatenate([divisors for divisors, _ in parts])
        nonzero = np.concatenate([nonzero for _, nonzero in parts])
        return StoredRows(self._array, places=self._places, scales=self._scales, divisors=divisors), nonzero


def subset(rows: NDArray[Any] | StoredRows, places: NDArray[Any] | None) -> Rows | StoredRows:
    """Return the rows at these places, or all for None: as an array for the kernels, unless that takes a large copy."""
    if places is None:
        if isinstance(rows, np.ndarray) and rows.dtype in NARROW_TYPES:
            return StoredRows(rows)
        return rows
    shape = (len(places), rows.shape[1])
    if is_large(shape, rows.dtype):
        return StoredRows.of(rows).view(places)
    out = np.empty(shape, working_type(rows.dtype))

    def copy(span: slice) -> None:
        if isinstance(rows, np.ndarray) and rows.dtype == out.dtype:
            rows.take(places[span], axis=0, out=out[span], mode="clip")  # the default mode would buffer `out`
        else:
            out[span] = StoredRows.of(rows)[places[span]]

    parallel.run(copy, parallel.spans(len(places), width=rows.shape[1]))
    return out


def working_type(stored: np.dtype[Any]) -> type[np.floating[Any]]:
    """Return the type that numbers are clustered in: float32 if they are stored so or more narrowly, else float64."""
    if stored == np.float32 or stored in NARROW_TYPES:
        return np.float32
    return np.float64


def is_large(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    """Return whether such an (n, d) array has rows wide enough to stay as stored, and too many to be worth a copy."""
    n_rows, n_features = shape
    copy_bytes = n_rows * n_features * np.dtype(working_type(dtype)).itemsize
    return n_features >= MIN_FEATURES and copy_bytes > MAX_COPY_BYTES


def can_stay(array: NDArray[Any]) -> bool:
    """Return whether an array is large, and can be clustered where it lies."""
    has_usable_type = array.dtype in (*NARROW_TYPES, np.float32, np.float64)
    return array.ndim == 2 and has_usable_type and array.flags.c_contiguous and is_large(array.shape, array.dtype)


def widened(rows: NDArray[Any]) -> Rows:
    """Return (n, d) numbers in their working type, and C-contiguous."""
    if rows.dtype != np.float16:
        return np.ascontiguousarray(rows, working_type(rows.dtype))
    halves = np.ascontiguousarray(rows).reshape(-1)
    out = np.empty(rows.size, np.float32)
    to_float32.widen_float16(halves.view(np.uint16), out.view(np.uint32), out)
    return out.reshape(rows.shape)


def unit_divisors(rows: Rows) -> tuple[Rows, Mask]:
    """Return each row's length, or 1 for a zero row, and which rows are not zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    nonzero: Mask = lengths > 0
    return np.where(nonzero, lengths, 1).astype(rows.dtype), nonzero
