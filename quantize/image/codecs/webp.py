"""Writing WebP, through Pillow. Its lossless encoder finds any palette in the pixels, and orders it in its own way.

For an animation, Pillow would take whole frames, and all at once. So each frame's rectangle is encoded as a still, and
the stills are put together here.
"""

import io
import struct
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from PIL import Image, features

from quantize.arrays import Uint8s
from quantize.cluster.params import Effort
from quantize.errors import QuantizeError
from quantize.image.codecs.animated import Placement, compress_each, peek, smaller_with_keep, with_head
from quantize.image.codecs.base import Codec, Encoded, Hints
from quantize.image.codecs.bit_packing import n_slots, pixels_per_byte
from quantize.image.codecs.costs import BitCosts, deflate_costs
from quantize.image.frames import IndexedFrame, Metadata, TrueColorFrame

# The most that the format's fields hold.
MAX_SIDE = 16383
MAX_PLAYS = 65535
MAX_DURATION_MS = (1 << 24) - 1

CHUNK_HEADER = struct.Struct("<4sI")  # the type, and the data's length. A whole file is a chunk of the type RIFF
FORM_TYPE = b"WEBP"  # with which that chunk's data begins
FILE_HEADER_BYTES = CHUNK_HEADER.size + len(FORM_TYPE)
FILE_FLAGS = struct.Struct("<I")  # begin the VP8X chunk
LOOP_FIELDS = struct.Struct("<4xH")  # the ANIM chunk: a transparent background, and the number of plays
CORNER_UNIT = 2  # a frame's left and top are stored in units of so many pixels

HAS_ALPHA = 0x10  # a flag of the file
HAS_ANIMATION = 0x02  # a flag of the file
NO_BLENDING = 0x02  # a flag of a frame

WINDOW_PIXELS = 250_000  # copies reach a million pixels back, but beyond this they cost too much to be worth the search
LONGEST_MATCH = 4096


class _EncoderEffort(NamedTuple):
    """libwebp's two settings. For a lossless picture, the quality is a measure of effort too."""

    method: int
    quality: int


EFFORTS = {
    "fast": _EncoderEffort(method=1, quality=25),
    "default": _EncoderEffort(method=4, quality=75),
    "best": _EncoderEffort(method=6, quality=100),
}
MAX_BEST_PIXELS = 1 << 20  # the best effort takes 5 s a megapixel, so a larger picture gets the default


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, hints: Hints) -> Encoded:
    """Return a still or an animation as a WebP file."""
    first, frames = peek(frames)
    effort = _effort_for(hints)
    if metadata.plays is None:
        return Encoded(_still_file(first.indices, first.palette, effort))

    def still_file(frame: IndexedFrame) -> bytes:
        return smaller_with_keep(frame, partial(_still_file, palette=frame.palette, effort=effort))

    return Encoded(_animation_file(Placement.of(first), compress_each(frames, still_file), metadata.plays))


def encode_true_color(samples: Uint8s, _metadata: Metadata, hints: Hints) -> bytes:
    """Return (height, width, 3 or 4) samples as a lossless WebP file."""
    effort = EFFORTS[_effort_for(hints)]
    return _saved(Image.fromarray(samples), lossless=True, exact=True, method=effort.method, quality=effort.quality)


def encode_true_color_frames(frames: Iterable[TrueColorFrame], metadata: Metadata, hints: Hints) -> bytes:
    """Return an animation without a palette as a lossless WebP file."""
    assert metadata.plays is not None
    first, frames = peek(frames)
    stills = compress_each(frames, lambda frame: encode_true_color(frame.samples, metadata, hints))
    return _animation_file(Placement.of(first), stills, metadata.plays)


def encode_lossy(samples: Uint8s, quality: float, hints: Hints) -> bytes:
    """Return (height, width, 3 or 4) samples as a lossy WebP file, whose alpha is exact."""
    return _saved(Image.fromarray(samples), method=EFFORTS[hints.effort].method, quality=quality)


def _check_fits(width: int, height: int) -> None:
    if not features.check_module("webp"):
        raise QuantizeError("cannot be written as a WebP, since this Pillow was built without libwebp")
    if max(height, width) > MAX_SIDE:
        raise QuantizeError(f"is {width} x {height}, and a WebP's sides end at {MAX_SIDE:,}")


def _effort_for(hints: Hints) -> Effort:
    if hints.effort == "best" and hints.n_pixels > MAX_BEST_PIXELS:
        return "default"
    return hints.effort


def _saved(image: Image.Image, **options: float) -> bytes:
    _check_fits(*image.size)
    file = io.BytesIO()
    image.save(file, "WEBP", **options)
    return file.getvalue()


def _still_file(indices: Uint8s, palette: Uint8s, effort: Effort) -> bytes:
    """Return a whole file, whose one chunk holds (height, width) indices into an (entries, 4) palette."""
    image = Image.fromarray(indices)
    if _has_alpha(palette):
        image.putpalette(palette.tobytes(), "RGBA")
    else:
        image.putpalette(palette[:, :3].tobytes(), "RGB")
    return _saved(image, lossless=True, method=EFFORTS[effort].method, quality=EFFORTS[effort].quality)


def _animation_file(
    canvas: Placement, stills: Iterable[tuple[IndexedFrame | TrueColorFrame, bytes]], plays: int
) -> bytes:
    """Return an animated file, given each frame with the file that holds it as a still."""
    body = io.BytesIO()
    flags = HAS_ANIMATION
    start_ms = 0.0
    for frame, still in stills:
        # Rounding the running time, and not each duration, keeps the animation from drifting.
        end_ms = start_ms + frame.duration
        picture = still[FILE_HEADER_BYTES:]
        body.write(_frame_chunk(Placement.of(frame), picture, duration=round(end_ms) - round(start_ms)))
        start_ms = end_ms
        if _may_have_alpha(frame):
            flags |= HAS_ALPHA

    canvas_chunk = _chunk(b"VP8X", FILE_FLAGS.pack(flags) + _size_fields(canvas.width, canvas.height))
    loop_chunk = _chunk(b"ANIM", LOOP_FIELDS.pack(min(plays, MAX_PLAYS)))
    before_frames = FORM_TYPE + canvas_chunk + loop_chunk
    riff_header = CHUNK_HEADER.pack(b"RIFF", len(before_frames) + body.tell())
    return with_head(riff_header + before_frames, body)


def _frame_chunk(frame: Placement, picture: bytes, *, duration: int) -> bytes:
    """Return the chunk that shows a still's chunk, `picture`, as a frame for so many milliseconds."""
    flags = 0 if frame.blends else NO_BLENDING
    fields = [
        _uint24(frame.left // CORNER_UNIT),
        _uint24(frame.top // CORNER_UNIT),
        _size_fields(frame.width, frame.height),
        _uint24(min(duration, MAX_DURATION_MS)),
        bytes([flags]),
    ]
    return _chunk(b"ANMF", b"".join([*fields, picture]))


def _chunk(kind: bytes, data: bytes) -> bytes:
    """Return a chunk of this type. The data must be of an even length, since no padding is added."""
    return CHUNK_HEADER.pack(kind, len(data)) + data


def _size_fields(width: int, height: int) -> bytes:
    return _uint24(width - 1) + _uint24(height - 1)


def _uint24(number: int) -> bytes:
    return number.to_bytes(3, "little")


def _has_alpha(palette: Uint8s) -> bool:
    return bool((palette[:, 3] < 255).any())


def _may_have_alpha(frame: IndexedFrame | TrueColorFrame) -> bool:
    return _has_alpha(frame.palette) if isinstance(frame, IndexedFrame) else frame.samples.shape[2] == 4


def _costs(n_entries: int) -> BitCosts:
    """WebP packs few colors into bytes as PNG does, and its literals and copies cost about what deflate's do."""
    costs = deflate_costs(n_entries, pixels_per_byte=pixels_per_byte(n_entries))
    return costs._replace(window=WINDOW_PIXELS, longest_match=LONGEST_MATCH)


CODEC = Codec(
    name="a WebP",
    encode=encode,
    costs=_costs,
    slots=n_slots,
    partial_alpha=True,
    animation=True,
    color_spaces=False,
    alignment=CORNER_UNIT,
    encode_true_color=encode_true_color,
    encode_lossy=encode_lossy,
    encode_true_color_frames=encode_true_color_frames,
)
