"""Arrow's arrays of strings as a way to cut, join and pick many pieces of text without a loop in Python."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow

from quantize.arrays import Labels, Mask, Uint8s
from quantize.errors import QuantizeError
from quantize.kernels.text.records import join_cells

MAX_BYTES = 2**31 - 1  # in an array, whose offsets have 32 bits
SPARE_BYTES = 32  # that the kernel may read and write past a text's end

Strings = Any  # a pyarrow.StringArray


class PackedStrings(NamedTuple):
    """The bytes of n strings, one after another."""

    data: Uint8s
    offsets: Labels  # (n + 1,) where each string starts, and where the last one ends


def pack_bytes(texts: Sequence[bytes]) -> PackedStrings:
    """Return some texts one after another. This needs no Arrow."""
    return PackedStrings(np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)], dtype=np.int32))


def pack(strings: Strings) -> PackedStrings:
    """Return the bytes of an array's strings, without a copy."""
    _validity, offset_buffer, data_buffer = strings.buffers()
    offset_type = np.dtype(np.int64 if strings.type == pyarrow.large_string() else np.int32)
    first_offset_byte = offset_type.itemsize * strings.offset  # the array may be a slice of a longer one
    offsets = np.frombuffer(offset_buffer, offset_type, count=len(strings) + 1, offset=first_offset_byte)
    data = np.frombuffer(data_buffer or b"", np.uint8)
    return PackedStrings(data[offsets[0] : offsets[-1]], (offsets - offsets[0]).astype(np.int32, copy=False))


def unpack(data: bytes | Uint8s, offsets: Labels, *, is_null: Mask | None = None) -> Strings:
    """Return bytes that are cut at (n + 1,) offsets as n strings. They need not be UTF-8, as nothing decodes them."""
    validity = None if is_null is None else pyarrow.py_buffer(np.packbits(~is_null, bitorder="little"))
    buffers = [validity, pyarrow.py_buffer(offsets), pyarrow.py_buffer(data)]
    return pyarrow.Array.from_buffers(pyarrow.string(), len(offsets) - 1, buffers)


def cut_out(text: bytes, spans: Labels) -> Strings:
    """Return parts of a text as n strings. `spans` is (n, 2), and says where each starts and stops, in rising order."""
    with_gaps = unpack(text, np.append(spans, np.int32(len(text))))
    return with_gaps.take(np.arange(0, spans.size, 2))


def join(parts: Sequence[Strings | str]) -> Strings:
    """Join arrays of strings row by row. A plain string stands in every row, and null counts as an empty string."""
    frame = [b""]
    columns = []
    for part in parts:
        if isinstance(part, str):
            frame[-1] += part.encode()
        else:
            columns.append(pack(part.fill_null("") if part.null_count else part))
            frame.append(b"")

    n_rows = len(columns[0].offsets) - 1
    column_starts = np.cumsum([0, *(len(column.data) for column in columns)])
    n_bytes = int(column_starts[-1]) + n_rows * sum(map(len, frame))
    if n_bytes > MAX_BYTES:
        raise QuantizeError("has rows that are too long to write as text")
    spare = np.zeros(SPARE_BYTES, np.uint8)
    cells = np.concatenate([*(column.data for column in columns), spare])
    starts = np.array([column.offsets for column in columns])
    starts += column_starts[:-1, None].astype(np.int32)
    frame_data, frame_starts = pack_bytes(frame)
    out = np.empty(n_bytes + SPARE_BYTES, np.uint8)
    offsets = np.zeros(n_rows + 1, np.int32)
    join_cells(cells, starts, np.append(frame_data, spare), frame_starts, out, offsets[1:])
    return unpack(out[:n_bytes], offsets)
