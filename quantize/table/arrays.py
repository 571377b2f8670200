"""NumPy's `.npy` files, as tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.cluster.points import LARGEST
from quantize.errors import QuantizeError
from quantize.table.columns import Column, inert, plain_name, quoted
from quantize.table.dialect import MAX_COLUMNS, Dialect, too_wide
from quantize.table.parse import Layout, Part

MAGIC = b"\x93NUMPY"


def load(file: IO[bytes]) -> NDArray[Any]:
    """(n, d) numbers, or n records with named fields. A file on disk is mapped, not read."""
    try:
        path = getattr(getattr(file, "raw", None), "name", None)
        array = np.load(path, mmap_mode="r") if isinstance(path, str) else np.lib.format.read_array(file)
    except (ValueError, EOFError, SyntaxError, TypeError) as error:
        raise QuantizeError(f"is a damaged .npy file, or holds Python objects ({str(error).splitlines()[0]})") from None
    if not array.size or not 1 <= array.ndim <= (1 if array.dtype.names else 2):
        raise QuantizeError(
            f"holds an array of shape {array.shape}, and a table is (rows, columns) with a row at least"
        )
    if array.dtype.names:
        return np.asarray(array)
    if array.dtype.kind not in "biuf":
        raise QuantizeError(f"holds {array.dtype}, not real numbers")
    if array[0].size > MAX_COLUMNS:
        raise QuantizeError(too_wide(array.shape[1]))
    return np.asarray(array).reshape(len(array), -1)


def dialect(array: NDArray[Any]) -> Dialect:
    if array.dtype.names:
        columns = [
            Column(plain_name(name), "number" if array.dtype[name].kind in "biuf" else "text")
            for name in array.dtype.names
        ]
    else:
        columns = [Column(f"x{place + 1}") for place in range(array.shape[1])]
    return Dialect(",", ".", True, tuple(columns), len(columns), header=0, body=1)


def header(array: NDArray[Any]) -> str:
    return ",".join(quoted(inert(column.name)) for column in dialect(array).columns) + "\n"


def parts(array: NDArray[Any], layout: Layout, with_text: bool, first_row: int = 0) -> Iterator[Part]:
    parsed, columns = list(layout.selection.parsed), layout.dialect.columns
    if text := [columns[place].name for place in parsed if columns[place].kind != "number"]:
        raise QuantizeError(f"column {text[0]} does not hold numbers")
    for span in parallel.spans(len(array), 1 << 18, len(columns)):
        some = array[span]
        if array.dtype.names:
            values = np.column_stack([some[array.dtype.names[place]] for place in parsed])
        else:
            values = some if parsed == list(range(len(columns))) else some[:, parsed]
        values = np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)
        bad = np.abs(values) > min(LARGEST, float(np.finfo(values.dtype).max))
        if layout.selection.weight is not None:
            bad[:, -1] |= values[:, -1] < 0
        if bad.any():
            row, place = np.argwhere(bad)[0]
            raise QuantizeError(
                f"row {first_row + span.start + row + 1}, column {columns[parsed[place]].name}: "
                f"{values[row, place]} is infinite, too large or a negative weight"
            )
        lines = (
            [",".join(quoted(str(cell).replace("\n", " ")) for cell in row) + "\n" for row in some.tolist()]
            if with_text
            else []
        )
        gaps = np.isnan(values)
        yield Part("".join(lines).encode(), values, ~gaps.any(axis=1) if gaps.any() else None)
