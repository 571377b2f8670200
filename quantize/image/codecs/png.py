"""Writing PNG and APNG, with one palette for all frames or in true color."""

import io
from collections.abc import Iterable
from functools import partial
lazy from fractions import Fraction  # slow to import, and stills have no use for it

import deflate
import numpy as np

from quantize.arrays import Uint8s
from quantize.image import png_chunks
from quantize.image.codecs.animated import Placement, compress_each, peek, smaller_with_keep, with_head
from quantize.image.codecs.base import Codec, Encoded, Hints
from quantize.image.codecs.bit_packing import bit_depth, n_slots, packed_rows, pixels_per_byte
from quantize.image.codecs.costs import BitCosts, deflate_costs
from quantize.image.frames import IndexedFrame, Metadata, TrueColorFrame
from quantize.image.png_chunks import Chunk
lazy from quantize.image.codecs import photo_deflate, png_filters

MAX_DELAY_TERM = 65535  # a frame's delay is a fraction of a second, whose terms have 16 bits each

# libdeflate's levels.
FAST_LEVEL = 3
PHOTO_LEVEL = 6  # for a still, `photo_deflate` takes its place
GRAPHIC_LEVEL = 7
OPTIMAL_LEVEL = 10  # from here it parses optimally: 5% fewer bytes in five times the time
THOROUGH_LEVEL = 11  # 2% fewer again, in twice the time
BEST_LEVEL = 12

# By default only small pictures are parsed optimally. Graphics have fewer tokens, so they may be larger.
MAX_OPTIMAL_PHOTO_PIXELS = 1 << 16
MAX_OPTIMAL_GRAPHIC_PIXELS = 1 << 20
MAX_THOROUGH_PIXELS = 1 << 24


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, hints: Hints) -> Encoded:
    """Return a still as a PNG file, or an animation as an APNG file."""
    first, frames = peek(frames)
    depth = bit_depth(len(first.palette))
    chunks = _leading_chunks(first, depth, metadata)
    if metadata.plays is None:
        chunks.append((b"IDAT", _compress_still(first.indices, depth, hints)))
        return Encoded(b"".join([*png_chunks.file_parts(chunks), png_chunks.END_CHUNK]))
    compress = partial(_compress_frame, depth=depth, level=_deflate_level(hints))
    compressed = compress_each(frames, partial(smaller_with_keep, compress=compress))
    return Encoded(_animation_file(chunks, compressed, metadata.plays))


def encode_true_color(samples: Uint8s, metadata: Metadata, hints: Hints) -> bytes:
    """Return (height, width, 3 or 4) samples as a PNG file."""
    chunks = [*_true_color_chunks(samples, metadata), (b"IDAT", _compress_samples(samples, hints))]
    return b"".join([*png_chunks.file_parts(chunks), png_chunks.END_CHUNK])


def encode_true_color_frames(frames: Iterable[TrueColorFrame], metadata: Metadata, hints: Hints) -> bytes:
    """Return an animation without a palette as an APNG file."""
    assert metadata.plays is not None
    first, frames = peek(frames)
    compressed = compress_each(frames, lambda frame: _compress_samples(frame.samples, hints))
    return _animation_file(_true_color_chunks(first.samples, metadata), compressed, metadata.plays)


def deflate_scanlines(scanlines: bytes, hints: Hints) -> bytes:
    """Return a stream of scanlines that may have several bytes for a pixel."""
    # The levels are chosen for indexed pictures, in which a pixel is one byte.
    level = _deflate_level(hints._replace(n_pixels=max(len(scanlines), hints.n_pixels)))
    return bytes(deflate.zlib_compress(scanlines, level))


def _deflate_level(hints: Hints) -> int:
    """Return the level of libdeflate that a picture is worth."""
    if hints.effort == "fast":
        return FAST_LEVEL
    if hints.effort == "best":
        return BEST_LEVEL
    if hints.thorough:
        return THOROUGH_LEVEL if hints.n_pixels <= MAX_THOROUGH_PIXELS else GRAPHIC_LEVEL
    if hints.graphic:
        return OPTIMAL_LEVEL if hints.n_pixels <= MAX_OPTIMAL_GRAPHIC_PIXELS else GRAPHIC_LEVEL
    return OPTIMAL_LEVEL if hints.n_pixels <= MAX_OPTIMAL_PHOTO_PIXELS else PHOTO_LEVEL


def _leading_chunks(first: IndexedFrame, depth: int, metadata: Metadata) -> list[Chunk]:
    """Return the chunks of the header, the metadata and the palette."""
    height, width = first.indices.shape
    header = png_chunks.Header(width, height, depth, png_chunks.INDEXED)
    chunks = [
        (b"IHDR", header.pack()),
        *png_chunks.metadata_chunks(metadata),
        (b"PLTE", first.palette[:, :3].tobytes()),
    ]
    alphas = first.palette[:, 3].tobytes().rstrip(b"\xff")  # the entries that tRNS leaves out are opaque
    if alphas:
        chunks.append((b"tRNS", alphas))
    return chunks


def _true_color_chunks(samples: Uint8s, metadata: Metadata) -> list[Chunk]:
    """Return the chunks of the header and the metadata, for (height, width, 3 or 4) samples."""
    height, width, n_channels = samples.shape
    header = png_chunks.Header(width, height, 8, png_chunks.RGBA if n_channels == 4 else png_chunks.RGB)
    return [(b"IHDR", header.pack()), *png_chunks.metadata_chunks(metadata)]


def _animation_file(
    leading_chunks: list[Chunk], compressed: Iterable[tuple[IndexedFrame | TrueColorFrame, bytes]], plays: int
) -> bytes:
    """Return an APNG file, given each frame with its deflated stream."""
    body = io.BytesIO()
    n_frames = 0
    for frame, stream in compressed:
        for kind, data in _frame_chunks(Placement.of(frame), stream, index=n_frames):
            body.writelines(png_chunks.chunk_parts(kind, data))
        n_frames += 1
    body.write(png_chunks.END_CHUNK)
    control_chunk = (b"acTL", png_chunks.ANIMATION_CONTROL.pack(n_frames, plays))
    head = b"".join(png_chunks.file_parts([*leading_chunks, control_chunk]))
    return with_head(head, body)


def _frame_chunks(frame: Placement, stream: bytes, *, index: int) -> list[Chunk]:
    """Return a frame's control chunk, and the chunk that holds its deflated `stream`."""
    # The first frame's pixels are the default image, which has no sequence number. Each later frame takes two.
    if index == 0:
        control_number = 0
        pixel_chunk = (b"IDAT", stream)
    else:
        control_number = 2 * index - 1
        pixel_chunk = (b"fdAT", png_chunks.SEQUENCE_NUMBER.pack(control_number + 1) + stream)

    delay = _delay(frame.duration)
    control = png_chunks.FrameControl(
        sequence_number=control_number,
        width=frame.width,
        height=frame.height,
        left=frame.left,
        top=frame.top,
        delay_numerator=delay.numerator,
        delay_denominator=delay.denominator,
        disposal=png_chunks.DISPOSE_KEEP,
        blends=frame.blends,
    )
    return [(b"fcTL", control.pack()), pixel_chunk]


def _delay(milliseconds: float) -> Fraction:
    """Return a duration in seconds, as the nearest fraction whose terms both fit."""
    seconds = min(milliseconds / 1000, MAX_DELAY_TERM)
    max_denominator = int(MAX_DELAY_TERM / max(seconds, 1))
    return Fraction(seconds).limit_denominator(max_denominator)


def _compress_still(indices: Uint8s, depth: int, hints: Hints) -> bytes:
    """Return a still's (height, width) indices as deflated scanlines, which are filtered if that pays."""
    level = _deflate_level(hints)
    samples = indices[..., None]
    kind = png_filters.NONE if depth < 8 or hints.graphic else png_filters.filter_for_indices(samples)
    if kind == png_filters.NONE:
        return _deflate_still(_scanlines(indices, depth), level)
    versions = [png_filters.filtered(samples, np.full(len(samples), kind, np.uint8))]
    if level > PHOTO_LEVEL:  # there is time to make sure
        versions.append(_scanlines(indices, depth))
    return min((_deflate_still(scanlines, level) for scanlines in versions), key=len)


def _deflate_still(scanlines: Uint8s, level: int) -> bytes:
    """Return a still's scanlines as a zlib stream, from our own encoder at the level for photographs."""
    if level == PHOTO_LEVEL:
        return photo_deflate.zlib_compress(scanlines.ravel())
    return bytes(deflate.zlib_compress(scanlines.data, level))


def _compress_frame(indices: Uint8s, *, depth: int, level: int) -> bytes:
    """Return an animation frame's (height, width) indices as deflated scanlines."""
    return bytes(deflate.zlib_compress(_scanlines(indices, depth).data, level))


def _scanlines(indices: Uint8s, depth: int) -> Uint8s:
    """Return (height, width) indices as scanlines.

    Each begins with the filter 0, which is none. A filter would mostly hide the repeats that the remap has arranged.
    """
    return packed_rows(indices, depth, margin=1)


def _compress_samples(samples: Uint8s, hints: Hints) -> bytes:
    """Return (height, width, 3 or 4) samples as filtered and deflated scanlines."""
    if hints.has_rounded_residuals:
        filters = png_filters.for_rounded_residuals(len(samples))
    else:
        filters = png_filters.best_filters(samples)
    return deflate_scanlines(png_filters.filtered(samples, filters).tobytes(), hints)


def _costs(n_entries: int) -> BitCosts:
    return deflate_costs(n_entries, pixels_per_byte=pixels_per_byte(n_entries))


CODEC = Codec(
    name="a PNG",
    encode=encode,
    costs=_costs,
    slots=n_slots,
    partial_alpha=True,
    animation=True,
    color_spaces=True,
    encode_true_color=encode_true_color,
    encode_true_color_frames=encode_true_color_frames,
)
