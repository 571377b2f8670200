"""Indexed BMP, uncompressed and with the plain header that firmware reads."""

import struct
from collections.abc import Iterable

import numpy as np

from quantize.errors import QuantizeError
from quantize.image.codecs import Codec, Encoded, Hints
from quantize.image.codecs.png import packed_rows
from quantize.image.frames import IndexedFrame, Metadata, Resolution

HEADERS = struct.Struct("<2sI4xIIiiHH4xIiiI4x")  # the file's, and a BITMAPINFOHEADER
INFO_HEADER_BYTES, ROW_ALIGNMENT, MAX_FILE_BYTES, MAX_RESOLUTION = 40, 4, (1 << 32) - 1, (1 << 31) - 1


def _depth(n_entries: int) -> int:
    return next(depth for depth in (1, 4, 8) if n_entries <= 1 << depth)


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, _hints: Hints) -> Encoded:
    (frame,) = frames
    (height, width), depth = frame.indices.shape, _depth(len(frame.palette))
    rows = packed_rows(frame.indices[::-1], depth)
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % ROW_ALIGNMENT)))
    table = np.pad(frame.palette[:, 2::-1], ((0, 0), (0, 1))).tobytes()
    start = HEADERS.size + len(table)
    if start + rows.size > MAX_FILE_BYTES:
        raise QuantizeError("is too large for a BMP, which ends at 4 GB")
    resolution = metadata.resolution if metadata.resolution and metadata.resolution.metric else Resolution(0, 0)
    per_meter = (min(pixels, MAX_RESOLUTION) for pixels in (resolution.across, resolution.down))
    fields = INFO_HEADER_BYTES, width, height, 1, depth, rows.size, *per_meter, len(frame.palette)
    return Encoded(b"".join([HEADERS.pack(b"BM", start + rows.size, start, *fields), table, rows.data]))


CODEC = Codec(
    "a BMP",
    partial_alpha=False,
    animation=False,
    color_spaces=False,
    costs=None,
    slots=lambda n_entries: 1 << _depth(n_entries),
    encode=encode,
    transparency=False,
)
