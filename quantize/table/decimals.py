"""Reading and printing many decimals at once. A kernel does the usual ones, and Python or Arrow the rest."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
lazy import pyarrow

from quantize.arrays import Floats, Labels, Uint8s
from quantize.kernels.text import decimals as kernel
from quantize.table.arrow_strings import PackedStrings, Strings, pack, pack_bytes, unpack

MAX_POWER = 64  # of ten, that the kernel is given; a number that needs a farther one is rare
PADDED_DIGITS = 24  # no number that the kernel prints is longer: it has a sign, 0.0000 and 17 digits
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
    """Return singles or doubles as Arrow spells them, which takes it about three times as long. NaN is null."""
    values = array.to_numpy(zero_copy_only=False)  # with NaN for null
    precision = np.finfo(values.dtype)
    magnitudes = np.abs(values)
    is_usual = (magnitudes >= LEAST_PRINTED) & (magnitudes < min(PRINTED_LIMIT, 1 / precision.eps))
    is_usual |= (values == 0) & ~np.signbit(values)
    usual = np.where(is_usual, values, np.nan).astype(np.float64, copy=False)
    others = pack(pyarrow.array(values[~is_usual], from_pandas=True).cast(pyarrow.string()))

    out = np.empty(PADDED_DIGITS * (len(values) + 2) + len(others.data), np.uint8)
    starts = np.empty(len(values) + 1, np.int32)
    kernel.print_floats(usual, precision.nmant, _powers(), _fours(), *others, out, starts)
    return unpack(out[: starts[-1]], starts, is_null=np.isnan(values))


@lru_cache
def _packed(words: frozenset[bytes]) -> PackedStrings:
    return pack_bytes(sorted(words, key=len))  # the short ones are the common ones, and are found sooner


@cache
def _fours() -> Uint8s:
    """Return the digits of the numbers from 0000 to 9999, as the kernel takes them."""
    digits = np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10
    n_last_zeros = np.cumprod(digits[:, ::-1] == 0, axis=1).sum(axis=1)
    return np.column_stack([digits + ord("0"), n_last_zeros]).astype(np.uint8)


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
