"""Indexed PNG and APNG, which have one palette for all frames."""

import io
import math
import struct
from collections.abc import Iterable, Iterator
from itertools import chain
lazy from fractions import Fraction  # slow to import, and stills have no use for it

import deflate
import numpy as np

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.codecs import BitCosts, Codec, Encoded, Hints, smaller_with_keep, with_head
from quantize.image.frames import IndexedFrame, Metadata
from quantize.image.png_chunks import END, FRAME_CONTROL, Chunk, chunk_parts, metadata_chunks, write_chunks

INDEXED = 3  # the color type
MAX_DELAY_PART = 65535  # of the fraction that is a frame's delay in seconds

# What deflate spends, as measured on photographs. A literal byte saves about half a bit by its Huffman code.
HUFFMAN_SAVING, MATCH_BITS, DISTANCE_BITS, WINDOW_BYTES = 0.5, 6, 0.85, 32_000
LONGEST_MATCH, ENTRY_BITS = 258, 28

# From level 10, libdeflate parses optimally: 5% fewer bytes in five times the time. By default only small pictures
# get that, and graphics, which have fewer tokens, up to a larger size. Level 11 saves 2% more in twice the time.
LEVELS = {"fast": 3, "best": 12, "thorough": 11, "small": 10, "graphic": 7, "photo": 6}
SMALL_PHOTO_PIXELS, SMALL_GRAPHIC_PIXELS = 1 << 16, 1 << 20
THOROUGH_PIXELS = 1 << 24


def bit_depth(n_entries: int) -> int:
    return next(depth for depth in (1, 2, 4, 8) if n_entries <= 1 << depth)


def deflate_costs(n_entries: int, pixels_per_byte: int) -> BitCosts:
    literal_bits = min((8 - HUFFMAN_SAVING) / pixels_per_byte, max(1, math.log2(n_entries) - HUFFMAN_SAVING))
    window = WINDOW_BYTES * pixels_per_byte
    return BitCosts(literal_bits, MATCH_BITS, DISTANCE_BITS, window, pixels_per_byte, LONGEST_MATCH, ENTRY_BITS)


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, hints: Hints) -> Encoded:
    frame = next(rest := iter(frames))
    first, palette = frame.indices, frame.palette
    depth, level = bit_depth(len(palette)), deflate_level(hints)
    chunks = [(b"IHDR", struct.pack(">IIBB3x", *first.shape[::-1], depth, INDEXED)), *metadata_chunks(metadata)]
    chunks.append((b"PLTE", palette[:, :3].tobytes()))
    if alphas := palette[:, 3].tobytes().rstrip(b"\xff"):
        chunks.append((b"tRNS", alphas))
    if metadata.plays is None:
        return Encoded(write_chunks([*chunks, (b"IDAT", _compress(first, depth, level))]))
    body, n_chunks = io.BytesIO(), 0
    for chunk in _animation(chain([frame], rest), depth, level):
        body.writelines(chunk_parts(*chunk))
        n_chunks += 1
    body.write(END)
    head = write_chunks([*chunks, (b"acTL", struct.pack(">II", n_chunks // 2, metadata.plays))])
    return Encoded(with_head(head.removesuffix(END), body))


def deflate_level(hints: Hints) -> int:
    n_pixels = hints.n_pixels
    if hints.effort != "default":
        return LEVELS[hints.effort]
    if hints.thorough:
        return LEVELS["thorough" if n_pixels <= THOROUGH_PIXELS else "graphic"]
    if n_pixels <= (SMALL_GRAPHIC_PIXELS if hints.graphic else SMALL_PHOTO_PIXELS):
        return LEVELS["small"]
    return LEVELS["graphic" if hints.graphic else "photo"]


def _animation(frames: Iterable[IndexedFrame], depth: int, level: int) -> Iterator[Chunk]:
    """Two chunks for each frame."""

    def compress(frame: IndexedFrame) -> tuple[IndexedFrame, bytes]:
        return frame, smaller_with_keep(frame, lambda indices: _compress(indices, depth, level))

    for index, (frame, data) in enumerate(parallel.stream(compress, frames)):
        seconds = min(frame.duration / 1000, MAX_DELAY_PART)
        delay = Fraction(seconds).limit_denominator(int(MAX_DELAY_PART / max(seconds, 1)))
        box, blends = (*frame.indices.shape[::-1], *frame.corner[::-1]), frame.keep is not None
        yield b"fcTL", FRAME_CONTROL.pack(max(2 * index - 1, 0), *box, delay.numerator, delay.denominator, 0, blends)
        yield (b"fdAT", struct.pack(">I", 2 * index) + data) if index else (b"IDAT", data)


def _compress(indices: Uint8s, depth: int, level: int) -> bytes:
    """(height, width) indices as unfiltered scanlines, deflated. Filters hide the repeats that the remap arranged."""
    return bytes(deflate.zlib_compress(packed_rows(indices, depth, margin=1).data, level))


def packed_rows(indices: Uint8s, depth: int, margin: int = 0) -> Uint8s:
    """(height, width) indices as rows of whole bytes, the first pixel in the high bits, after a `margin` of zeros."""
    height, width = indices.shape
    per_byte = 8 // depth
    lines = np.zeros((height, margin + -(-width // per_byte)), np.uint8)
    if depth == 8:
        lines[:, margin:] = indices
    else:
        for place in range(per_byte):
            some = indices[:, place::per_byte]
            lines[:, margin : margin + some.shape[1]] |= some * np.uint8(1 << (8 - depth * (place + 1)))
    return lines


CODEC = Codec(
    "a PNG",
    partial_alpha=True,
    animation=True,
    color_spaces=True,
    costs=lambda n_entries: deflate_costs(n_entries, 8 // bit_depth(n_entries)),
    slots=lambda n_entries: 1 << bit_depth(n_entries),
    encode=encode,
)
