"""Writing NumPy's .npy format."""

import io
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize import parallel


def npy_file(parts: Sequence[NDArray[Any]]) -> Iterator[bytes]:
    """Yield the bytes of one array, given one or more parts that follow one another along its first axis."""
    first = parts[0]
    n_rows = sum(len(part) for part in parts)
    fields = np.lib.format.header_data_from_array_1_0(first)
    fields.update(shape=(n_rows, *first.shape[1:]), fortran_order=False)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, fields)
    yield header.getvalue()
    for part in parts:
        for span in parallel.spans(len(part), width=math.prod(part.shape[1:])):  # to make no whole copy
            yield part[span].tobytes()
