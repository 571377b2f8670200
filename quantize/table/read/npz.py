"""Sparse matrices: SciPy's objects, and the files that its `save_npz` writes. Neither takes SciPy to read.

Every form is first made a list of entries. Those are checked, since the kernels trust their indices, and then put in
the order of compressed rows.
"""

import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.cluster.sparse import SparseRows
from quantize.cluster.validation import MAX_MAGNITUDE
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.parallel import physical_memory
from quantize.table.read.errors import reporting_damage

MAX_SPARSE_COLUMNS = 1 << 24
ROW_LIMIT = 2**31  # rows are numbered in 32 bits
BYTES_PER_ROW = 64  # of memory that a row must have, even if it is empty
BYTES_PER_STORED_BYTE = 4  # that reading, checking and fitting take at their peak

# A message quotes only this many characters of what came from the file.
SHOWN_FORM_LENGTH = 8

# What NumPy, the zip module and this one raise on a damaged file.
_DAMAGE_ERRORS = (ValueError, KeyError, TypeError, EOFError, RuntimeError, SyntaxError, zipfile.BadZipFile, zlib.error)

Arrays = Mapping[str, NDArray[Any]]  # a matrix's arrays, under SciPy's names
Shape = tuple[int, ...]


class _Entries(NamedTuple):
    """The stored entries of a matrix, in any order. Those in the same place add up."""

    rows: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]


def read_matrix(source: Input) -> SparseRows:
    """Return the sparse matrix of an input, which is a file or a SciPy object."""
    if source.format is None:
        return from_scipy(source.value)
    with source.open() as file, reporting_damage("is a damaged .npz file", *_DAMAGE_ERRORS), np.load(file) as archive:
        return _from_archive(archive)


def from_scipy(matrix: Any) -> SparseRows:
    """Return the rows of a SciPy sparse matrix or array, in any of its forms."""
    _check_shape(matrix.shape)
    csr = matrix.tocsr()
    return _from_arrays("csr", csr.shape, {"indptr": csr.indptr, "indices": csr.indices, "data": csr.data})


def _from_archive(archive: Any) -> SparseRows:
    stored_bytes = sum(member.file_size for member in archive.zip.infolist())
    if stored_bytes * BYTES_PER_STORED_BYTE > physical_memory():
        raise QuantizeError("has too many entries for this machine's memory")
    if "format" not in archive:
        raise QuantizeError("holds arrays, and no sparse matrix; save the one that is wanted as .npy")
    form = archive["format"].astype(str).item()
    shape = tuple(archive["shape"].tolist())
    _check_shape(shape)
    return _from_arrays(form, shape, archive)


def _check_shape(shape: Shape) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise QuantizeError(f"holds a sparse array of shape {shape}, and a table is (rows, columns)")
    n_rows, n_columns = shape
    if n_columns > MAX_SPARSE_COLUMNS:
        raise QuantizeError(f"has {n_columns:,} columns, over the limit of {MAX_SPARSE_COLUMNS:,} for a sparse matrix")
    if n_rows >= min(ROW_LIMIT, physical_memory() / BYTES_PER_ROW):
        raise QuantizeError(f"has {n_rows:,} rows, too many for this machine's memory")


def _from_arrays(form: str, shape: Shape, arrays: Arrays) -> SparseRows:
    """Return the matrix that SciPy's arrays describe, in the form "csr", "csc" or "coo"."""
    n_rows, n_columns = shape
    entries = _list_entries(form, arrays)
    _check_indices(entries.rows, entries.values, limit=n_rows)
    _check_indices(entries.columns, entries.values, limit=n_columns)
    entries = entries._replace(values=entries.values.astype(np.float64, copy=False))
    _check_values(entries)

    rows, columns, values = _sorted_and_summed(entries, n_columns)
    row_lengths = np.bincount(rows.astype(np.intp), minlength=n_rows)
    return SparseRows.of(
        starts=np.append(0, np.cumsum(row_lengths)),
        columns=np.ascontiguousarray(columns, np.int32),
        values=np.ascontiguousarray(values),
        n_features=n_columns,
    )


def _list_entries(form: str, arrays: Arrays) -> _Entries:
    if form not in ("csr", "csc", "coo"):
        raise QuantizeError(f"is a sparse matrix in {form[:SHOWN_FORM_LENGTH]!r} form; save it after .tocsr()")
    values = arrays["data"]
    if values.dtype.kind not in "biuf":
        raise QuantizeError(f"holds {values.dtype}, not real numbers")

    if form == "coo":
        if "coords" in arrays:
            rows, columns = arrays["coords"]
            return _Entries(rows, columns, values)
        return _Entries(arrays["row"], arrays["col"], values)

    # The major axis is the one that is compressed: the rows of CSR, and the columns of CSC.
    major = _expand_starts(arrays["indptr"], n_values=len(values))
    minor = arrays["indices"][: len(major)]
    values = values[: len(major)]
    if form == "csr":
        return _Entries(rows=major, columns=minor, values=values)
    return _Entries(rows=minor, columns=major, values=values)


def _expand_starts(starts: NDArray[Any], *, n_values: int) -> NDArray[np.int32]:
    """Return each entry's row, given the (rows + 1,) indices at which the rows start and the last one ends."""
    begins_at_zero = starts[:1].tolist() == [0]
    if not begins_at_zero or not 0 <= starts[-1] <= n_values or (np.diff(starts) < 0).any():
        raise ValueError("its rows' starts are out of order")
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def _check_indices(indices: NDArray[Any], values: NDArray[Any], *, limit: int) -> None:
    """Raise QuantizeError unless there is one integer for each value, from 0 up to but not including `limit`."""
    is_valid = indices.shape == values.shape and indices.ndim == 1 and indices.dtype.kind in "iu"
    if is_valid and len(indices):
        is_valid = indices.min() >= 0 and indices.max() < limit
    if not is_valid:
        raise QuantizeError("is a damaged sparse matrix, whose entries lie outside its shape")


def _check_values(entries: _Entries) -> None:
    is_usable = np.abs(entries.values) <= MAX_MAGNITUDE  # which NaN is not
    if is_usable.all():
        return
    first = is_usable.argmin()
    place = f"row {entries.rows[first] + 1}, column {entries.columns[first] + 1}"
    raise QuantizeError(f"{place}: {entries.values[first]} is no finite number, or too large")


def _sorted_and_summed(entries: _Entries, n_columns: int) -> _Entries:
    """Return the entries by row and then by column, with those in the same place added up."""
    flat_indices = entries.rows.astype(np.int64) * n_columns + entries.columns.astype(np.int64)
    if (flat_indices[1:] > flat_indices[:-1]).all():
        return entries
    order = np.argsort(flat_indices, kind="stable")
    run_starts = np.flatnonzero(np.diff(flat_indices[order], prepend=-1))
    firsts = order[run_starts]
    return _Entries(
        rows=entries.rows[firsts],
        columns=entries.columns[firsts],
        values=np.add.reduceat(entries.values[order], run_starts),
    )
