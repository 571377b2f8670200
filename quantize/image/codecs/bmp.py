"""Writing indexed BMP, uncompressed and with the plain header that firmware reads."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image import bmp_headers
from quantize.image.codecs.base import Codec, Encoded, Hints
from quantize.image.codecs.bit_packing import bit_depth, n_slots, packed_rows
from quantize.image.frames import IndexedFrame, Metadata, Resolution

DEPTHS = (1, 4, 8)
ROW_ALIGNMENT = 4  # in bytes

# The most that the header's fields hold.
MAX_FILE_BYTES = (1 << 32) - 1
MAX_PIXELS_PER_METER = (1 << 31) - 1


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, _hints: Hints) -> Encoded:
    """Return a still as a BMP file."""
    (frame,) = frames
    height, width = frame.indices.shape
    depth = bit_depth(len(frame.palette), DEPTHS)
    rows = _stored_rows(frame.indices, depth)
    color_table = _color_table(frame.palette)
    pixels_offset = bmp_headers.HEADERS.size + len(color_table)
    if pixels_offset + rows.size > MAX_FILE_BYTES:
        raise QuantizeError("is too large for a BMP, which ends at 4 GB")

    resolution = metadata.resolution
    if resolution is None or not resolution.metric:
        resolution = Resolution(across=0, down=0)
    headers = bmp_headers.Headers(
        signature=b"BM",
        file_bytes=pixels_offset + rows.size,
        pixels_offset=pixels_offset,
        info_bytes=bmp_headers.PLAIN_INFO_BYTES,
        width=width,
        height=height,
        n_planes=1,
        bits_per_pixel=depth,
        compression=bmp_headers.UNCOMPRESSED,
        pixel_bytes=rows.size,
        pixels_per_meter_across=min(resolution.across, MAX_PIXELS_PER_METER),
        pixels_per_meter_down=min(resolution.down, MAX_PIXELS_PER_METER),
        n_colors=len(frame.palette),
    )
    return Encoded(b"".join([headers.pack(), color_table, rows.data]))


def _stored_rows(indices: Uint8s, depth: int) -> Uint8s:
    """Return (height, width) indices as a BMP stores them: packed, padded, and with the bottom row first."""
    rows = packed_rows(indices[::-1], depth)
    n_padding_bytes = -rows.shape[1] % ROW_ALIGNMENT
    return np.pad(rows, ((0, 0), (0, n_padding_bytes)))


def _color_table(palette: Uint8s) -> bytes:
    """Return an (entries, 4) RGBA palette as blue, green, red and a zero for each entry."""
    return b"".join(bytes([blue, green, red, 0]) for red, green, blue, _alpha in palette.tolist())


CODEC = Codec(
    name="a BMP",
    encode=encode,
    costs=None,
    slots=partial(n_slots, depths=DEPTHS),
    partial_alpha=False,
    animation=False,
    color_spaces=False,
    transparency=False,
)
