"""Writing indexed PNG and APNG."""

from __future__ import annotations

import struct

import deflate
import numpy as np

from quantize import parallel
from quantize.image.chunks import Chunk, write_chunks
from quantize.image.picture import Bytes, Indexed, Timing, changed_area


def bit_depth(entries: int) -> int:
    return next(depth for depth in (1, 2, 4, 8) if entries <= 1 << depth)


def encode(image: Indexed, level: int, timing: Timing | None = None, described: tuple[Chunk, ...] = ()) -> bytes:
    """At the smallest bit depth. `level` is libdeflate's; `described` holds color and resolution chunks."""
    frames, depth = image.frames, bit_depth(len(image.palette))
    height, width = frames[0].shape
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 3, 0, 0, 0)), *described]
    chunks.append((b"PLTE", image.palette[:, :3].tobytes()))
    if alphas := image.palette[:, 3].tobytes().rstrip(b"\xff"):
        chunks.append((b"tRNS", alphas))
    if timing is None:
        return write_chunks([*chunks, (b"IDAT", _compress(frames[0], depth, level))])

    from fractions import Fraction  # slow to import, and stills have no use for it

    def patch(index: int) -> tuple[tuple[slice, slice], bytes]:
        area = changed_area(frames[index - 1], frames[index]) if index else np.s_[0:height, 0:width]
        return area, _compress(frames[index][area], depth, level)

    chunks.append((b"acTL", struct.pack(">II", len(frames), timing.plays)))
    for index, ((rows, columns), data) in enumerate(parallel.run(patch, range(len(frames)))):
        seconds = min(timing.milliseconds[index] / 1000, 65535)
        delay = Fraction(seconds).limit_denominator(int(65535 / max(seconds, 1)))
        box = (columns.stop - columns.start, rows.stop - rows.start, columns.start, rows.start)
        control = struct.pack(">IIIIIHHBB", max(2 * index - 1, 0), *box, delay.numerator, delay.denominator, 0, 0)
        chunks += [(b"fcTL", control), (b"fdAT", struct.pack(">I", 2 * index) + data) if index else (b"IDAT", data)]
    return write_chunks(chunks)


def _compress(indices: Bytes, depth: int, level: int) -> bytes:
    """Unfiltered scanlines, deflated. Filters hide the repeats that the remap arranged."""
    height, width = indices.shape
    per_byte = 8 // depth
    lines = np.zeros((height, 1 + -(-width // per_byte)), np.uint8)
    if depth == 8:
        lines[:, 1:] = indices
    else:
        for place in range(per_byte):
            some = indices[:, place::per_byte]
            lines[:, 1 : 1 + some.shape[1]] |= some * np.uint8(1 << (8 - depth * (place + 1)))
    return bytes(deflate.zlib_compress(lines.data, level))
