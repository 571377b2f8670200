"""Lossless WebP, through Pillow. Its encoder finds the palette in the pixels, and orders it in its own way."""

import io
import struct
from collections.abc import Iterable
from itertools import chain

from PIL import Image, features

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.codecs import BitCosts, Codec, Encoded, Hints, smaller_with_keep, with_head
from quantize.image.codecs.png import bit_depth, deflate_costs
from quantize.image.frames import IndexedFrame, Metadata

MAX_SIDE, MAX_PLAYS, MAX_DURATION_MS = 16383, 65535, (1 << 24) - 1
HAS_ALPHA, HAS_ANIMATION, NO_BLENDING = 0x10, 0x02, 0x02  # flags of the file, and of a frame
FILE_HEADER = 12  # bytes before the first chunk

# libwebp's method, and its quality, which for a lossless picture is effort too.
EFFORTS = {"fast": (1, 25), "default": (4, 75), "best": (6, 100)}
BEST_PIXELS = 1 << 20  # the best effort takes 5 s a megapixel, so a larger picture gets the default
# Copies reach a million pixels back. Beyond this many they cost too many bits to be worth the search.
WINDOW_BYTES, LONGEST_MATCH = 250_000, 4096


def encode(frames: Iterable[IndexedFrame], metadata: Metadata, hints: Hints) -> Encoded:
    first = next(rest := iter(frames))
    height, width = first.indices.shape
    if not features.check_module("webp"):
        raise QuantizeError("cannot be written as a WebP, since this Pillow was built without libwebp")
    if max(height, width) > MAX_SIDE:
        raise QuantizeError(f"is {width} x {height}, and a WebP's sides end at {MAX_SIDE:,}")
    effort = "default" if hints.effort == "best" and hints.n_pixels > BEST_PIXELS else hints.effort
    if metadata.plays is None:
        return Encoded(_still(first.indices, first.palette, effort))

    def compress(frame: IndexedFrame) -> tuple[IndexedFrame, bytes]:
        return frame, smaller_with_keep(frame, lambda indices: _still(indices, frame.palette, effort))[FILE_HEADER:]

    # Pillow would take whole frames, all at once. So each rectangle is made a still, and those are put together here.
    body, elapsed, flags = io.BytesIO(), 0.0, HAS_ANIMATION
    for frame, data in parallel.stream(compress, chain([first], rest)):
        # Rounding the running time, and not each duration, keeps the animation from drifting.
        duration, elapsed = round(elapsed + frame.duration) - round(elapsed), elapsed + frame.duration
        (top, left), (rows, columns) = frame.corner, frame.indices.shape
        box = _three_bytes_each(left // 2, top // 2, columns - 1, rows - 1, min(duration, MAX_DURATION_MS))
        body.write(_chunk(b"ANMF", box + bytes([NO_BLENDING * (frame.keep is None)]) + data))
        flags |= HAS_ALPHA if (frame.palette[:, 3] < 255).any() else 0
    canvas = _chunk(b"VP8X", struct.pack("<I", flags) + _three_bytes_each(width - 1, height - 1))
    loop = _chunk(b"ANIM", struct.pack("<4xH", min(metadata.plays, MAX_PLAYS)))
    head = b"WEBP" + canvas + loop
    return Encoded(with_head(struct.pack("<4sI", b"RIFF", len(head) + body.tell()) + head, body))


def _still(indices: Uint8s, palette: Uint8s, effort: str) -> bytes:
    """A whole file, whose one chunk holds (height, width) indices."""
    image, file = Image.fromarray(indices), io.BytesIO()
    mode = "RGB" if (palette[:, 3] == 255).all() else "RGBA"
    image.putpalette(palette[:, : len(mode)].tobytes(), mode)
    image.save(file, "WEBP", lossless=True, method=EFFORTS[effort][0], quality=EFFORTS[effort][1])
    return file.getvalue()


def _chunk(kind: bytes, data: bytes) -> bytes:
    """`data` is of an even length."""
    return struct.pack("<4sI", kind, len(data)) + data


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _costs(n_entries: int) -> BitCosts:
    """WebP packs few colors into bytes as PNG does, and its literals and copies cost about what deflate's do."""
    per_byte = 8 // bit_depth(n_entries)
    return deflate_costs(n_entries, per_byte)._replace(window=WINDOW_BYTES, longest_match=LONGEST_MATCH)


CODEC = Codec(
    "a WebP",
    partial_alpha=True,
    animation=True,
    color_spaces=False,
    costs=_costs,
    slots=lambda n_entries: 1 << bit_depth(n_entries),
    encode=encode,
    alignment=2,
)
