"""Sparse matrices: SciPy's objects, and the files that its `save_npz` writes. Neither takes SciPy to read."""

import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.cluster.points import MAX_MAGNITUDE
from quantize.cluster.sparse import SparseRows
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.parallel import physical_memory

MAX_SPARSE_COLUMNS = 1 << 24
BYTES_PER_STORED_BYTE = 4  # that reading, checking and fitting take at their peak


def read(source: Input) -> SparseRows:
    if source.format is None:
        return from_scipy(source.value)
    with source.open() as file:
        try:
            with np.load(file) as parts:
                if sum(part.file_size for part in parts.zip.infolist()) * BYTES_PER_STORED_BYTE > physical_memory():
                    raise QuantizeError("has too many entries for this machine's memory")
                if "format" not in parts:
                    raise QuantizeError("holds arrays, and no sparse matrix; save the one that is wanted as .npy")
                return _from_parts(parts["format"].astype(str).item(), tuple(parts["shape"].tolist()), parts)
        except QuantizeError:
            raise
        except (
            ValueError,
            KeyError,
            TypeError,
            EOFError,
            RuntimeError,
            SyntaxError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise QuantizeError(f"is a damaged .npz file ({' '.join(str(error).split())[:120]})") from None


def from_scipy(matrix: Any) -> SparseRows:
    _check_shape(matrix.shape)
    matrix = matrix.tocsr()
    return _from_parts("csr", matrix.shape, {name: getattr(matrix, name) for name in ("indptr", "indices", "data")})


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise QuantizeError(f"holds a sparse array of shape {shape}, and a table is (rows, columns)")
    if shape[1] > MAX_SPARSE_COLUMNS:
        raise QuantizeError(f"has {shape[1]:,} columns, over the limit of {MAX_SPARSE_COLUMNS:,} for a sparse matrix")
    if shape[0] >= min(2**31, physical_memory() / 64):
        raise QuantizeError(f"has {shape[0]:,} rows, too many for this machine's memory")


def _from_parts(form: str, shape: tuple[int, ...], parts: Mapping[str, NDArray[Any]]) -> SparseRows:
    _check_shape(shape)
    if form not in ("csr", "csc", "coo"):
        raise QuantizeError(f"is a sparse matrix in {form[:8]!r} form; save it after .tocsr()")
    if (values := parts["data"]).dtype.kind not in "biuf":
        raise QuantizeError(f"holds {values.dtype}, not real numbers")
    if form == "coo":
        rows, columns = parts["coords"] if "coords" in parts else (parts["row"], parts["col"])
    else:
        starts = parts["indptr"]
        if starts[:1].tolist() != [0] or not 0 <= starts[-1] <= len(values) or (np.diff(starts) < 0).any():
            raise ValueError("its rows' starts are out of order")
        outer, inner = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts)), parts["indices"]
        rows, columns = (outer, inner[: len(outer)]) if form == "csr" else (inner[: len(outer)], outer)
        values = values[: len(outer)]
    for places, size in zip((rows, columns), shape, strict=True):
        if (
            places.shape != values.shape
            or places.dtype.kind not in "iu"
            or places.ndim != 1
            or (len(places) and not 0 <= places.min() <= places.max() < size)
        ):
            raise QuantizeError("is a damaged sparse matrix, whose entries lie outside its shape")
    return _from_entries(rows, columns, values.astype(np.float64, copy=False), shape)


def _from_entries(
    rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], shape: tuple[int, ...]
) -> SparseRows:
    """Entries in any order, of which those in one place add up."""
    for at in np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))[:1]:
        raise QuantizeError(
            f"row {rows[at] + 1}, column {columns[at] + 1}: {values[at]} is no finite number, or too large"
        )
    places = rows.astype(np.int64) * shape[1] + columns.astype(np.int64)
    if not (places[1:] > places[:-1]).all():
        order = np.argsort(places, kind="stable")
        firsts = np.flatnonzero(np.diff(places[order], prepend=-1))
        rows, columns, values = rows[order[firsts]], columns[order[firsts]], np.add.reduceat(values[order], firsts)
    starts = np.append(0, np.cumsum(np.bincount(rows.astype(np.intp), minlength=shape[0])))
    return SparseRows.of(starts, np.ascontiguousarray(columns, np.int32), np.ascontiguousarray(values), shape[1])
