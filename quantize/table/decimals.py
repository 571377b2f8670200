"""Reading and printing many decimals at once. A kernel does the usual ones, and Python or Arrow the rest."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
lazy import pyarrow
lazy import pyarrow.compute

from quantize.arrays import Floats, Labels
from quantize.kernels.text import decimals as kernel
from quantize.table.arrow_strings import PackedStrings, Strings, pack_bytes, unpack

MAX_POWER = 64  # of ten, that the kernel is given; a number that needs a farther one is rare
CELL_BYTES = 32  # the room that the kernel needs to print a number
# The magnitudes that the kernel prints. Arrow too prints them without an exponent.
LEAST_PRINTED = 1e-5
PRINTED_LIMIT = 1e10


def parse_cells(
    text: bytes,
    spans: Labels,
    columns: Sequence[int],
    *,
    words: frozenset[bytes],
    decimal: str = ".",
    is_json: bool = False,
) -> Floats | None:
    """Return the (rows, columns) values of some columns, or None if a cell is neither a plain number nor a word.

    `spans` is (rows, cells, 2), and says where in the text each cell starts and stops. Each of the `words` gives NaN.
    """
    indices = np.array(columns, np.int32)
    values = np.empty((len(spans), len(indices)))
    codes = np.frombuffer(text, np.uint8)
    if not kernel.parse_cells(codes, spans, indices, ord(decimal), is_json, *_packed(words), _powers(), values):
        return None
    is_left = np.isinf(values)
    if is_left.any():
        left_spans = spans[:, indices][is_left].tolist()
        values[is_left] = [float(text[start:stop].replace(b",", b".")) for start, stop in left_spans]
    return values


def print_floats(array: Any) -> Strings:
    """Return singles or doubles as Arrow spells them, which takes it several times as long. NaN is null."""
    values = array.to_numpy(zero_copy_only=False)  # with NaN for null
    precision = np.finfo(values.dtype)
    magnitudes = np.abs(values)
    is_usual = (magnitudes >= LEAST_PRINTED) & (magnitudes < min(PRINTED_LIMIT, 1 / precision.eps))
    is_usual |= (values == 0) & ~np.signbit(values)
    usual = np.where(is_usual, values, 0).astype(np.float64, copy=False)

    out = np.empty(CELL_BYTES * len(values), np.uint8)
    starts = np.empty(len(values) + 1, np.int32)
    kernel.print_floats(usual, precision.eps, _powers(), out, starts)
    texts = unpack(out[: starts[-1]], starts)
    if is_usual.all():
        return texts
    others = pyarrow.array(values[~is_usual], from_pandas=True)  # which makes NaN null
    return pyarrow.compute.replace_with_mask(texts, ~is_usual, others.cast(pyarrow.string()))


@lru_cache
def _packed(words: frozenset[bytes]) -> PackedStrings:
    return pack_bytes(sorted(words, key=len))  # the short ones are the common ones, and are found sooner


@cache
def _powers() -> Floats:
    """Return the powers of ten as the kernel takes them."""
    pairs = []
    for exponent in range(-MAX_POWER, MAX_POWER + 1):
        top = 10 ** max(exponent, 0)
        bottom = 10 ** max(-exponent, 0)
        nearest = top / bottom
        nearest_top, nearest_bottom = nearest.as_integer_ratio()
        pairs.append((nearest, (top * nearest_bottom - nearest_top * bottom) / (bottom * nearest_bottom)))
    return np.array(pairs)
