"""Many wide rows that stay as they are stored, and are made fit for the kernels a block at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Mask, Rows
from quantize.kernels.cluster import nearest

MAX_COPY_BYTES = 80_000_000  # a copy is quicker to go through many times, so one of up to this size is made
MIN_FEATURES = 32  # narrower rows go to kernels that take a whole array
NARROW_TYPES = (np.float16, np.int8, np.uint8)


def working_type(stored: np.dtype[Any]) -> Any:
    """The float type that holds such numbers exactly, or float64."""
    return np.float32 if stored == np.float32 or stored in NARROW_TYPES else np.float64


def is_large(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    return shape[1] >= MIN_FEATURES and shape[0] * shape[1] * np.dtype(working_type(dtype)).itemsize > MAX_COPY_BYTES


def can_stay(array: NDArray[Any]) -> bool:
    """Whether an array is large, and can be clustered where it lies."""
    usable = array.ndim == 2 and array.dtype in (*NARROW_TYPES, np.float32, np.float64) and array.flags.c_contiguous
    return usable and is_large(array.shape, array.dtype)


def widened(rows: NDArray[Any]) -> Rows:
    """(n, d) numbers, C-contiguous and in their working type."""
    if rows.dtype != np.float16:
        return np.ascontiguousarray(rows, working_type(rows.dtype))
    out = np.empty(rows.size, np.float32)
    nearest.widen_halves(np.ascontiguousarray(rows).reshape(-1).view(np.uint16), out.view(np.uint32), out)
    return out.reshape(rows.shape)


def lengths(rows: Rows) -> tuple[Rows, Mask]:
    """What brings each row to length 1, or 1 for a zero row; and which rows are not zero."""
    found = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return np.where(found > 0, found, 1).astype(rows.dtype), np.asarray(found > 0)


class StoredRows:
    """Some rows of an array, perhaps divided by their columns' scales, and then each by its length.

    Indexing by rows gives a new array of floats.
    """

    def __init__(
        self,
        array: NDArray[Any],
        places: NDArray[Any] | None = None,
        scales: Floats | None = None,
        divisors: Rows | None = None,
    ) -> None:
        self._array, self._places, self._scales, self._divisors = array, places, scales, divisors
        self.shape = (len(array if places is None else places), array.shape[1])
        self.dtype = np.dtype(working_type(array.dtype) if scales is None else np.float64)
        self.size = self.shape[0] * self.shape[1]
        self.nbytes = self.size * array.itemsize

    @staticmethod
    def of(rows: Rows | StoredRows) -> StoredRows:
        return rows if isinstance(rows, StoredRows) else StoredRows(rows)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: slice | NDArray[Any]) -> Rows:
        places = which if self._places is None else self._places[which]
        rows = widened(self._array[places] if isinstance(places, slice) else self._array.take(places, axis=0))
        rows = rows if self._scales is None else rows / self._scales
        if self._divisors is None:
            return rows
        return np.divide(
            rows, self._divisors[which, None], out=None if np.may_share_memory(rows, self._array) else rows
        )

    def view(self, which: NDArray[Any]) -> StoredRows:
        places = which if self._places is None else self._places[which]
        return StoredRows(self._array, places, self._scales, None if self._divisors is None else self._divisors[which])

    def scaled(self, scales: Floats) -> StoredRows:
        """These plain rows, with each column divided by its scale."""
        return StoredRows(self._array, self._places, scales)

    def at_unit_length(self) -> tuple[StoredRows, Mask]:
        """These rows as `unit_rows` would give them."""
        parts = parallel.run(lambda span: lengths(self[span]), parallel.spans(len(self), width=self.shape[1]))
        divisors, nonzero = map(np.concatenate, zip(*parts, strict=True))
        return StoredRows(self._array, self._places, self._scales, divisors), nonzero


def subset(rows: NDArray[Any] | StoredRows, places: NDArray[Any] | None) -> Rows | StoredRows:
    """The rows at these places, or all: as an array for the kernels, unless that would take a large copy."""
    if places is None:
        return StoredRows(rows) if rows.dtype in NARROW_TYPES else rows  # type: ignore[arg-type]
    if is_large((len(places), rows.shape[1]), rows.dtype):
        return StoredRows.of(rows).view(places)
    out = np.empty((len(places), rows.shape[1]), working_type(rows.dtype))

    def copy(span: slice) -> None:
        if isinstance(rows, np.ndarray) and rows.dtype == out.dtype:
            rows.take(places[span], axis=0, out=out[span], mode="clip")
        else:
            out[span] = StoredRows.of(rows)[places[span]]

    parallel.run(copy, parallel.spans(len(places), width=rows.shape[1]))
    return out
