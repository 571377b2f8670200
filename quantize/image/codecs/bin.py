"""Bare indices for a device: at the smallest bit depth, the first pixel in the high bits, each row padded to a byte."""

from collections.abc import Iterable

from quantize.image.codecs import Codec, Encoded, Hints
from quantize.image.codecs.png import bit_depth, packed_rows
from quantize.image.frames import IndexedFrame, Metadata


def encode(frames: Iterable[IndexedFrame], _metadata: Metadata, _hints: Hints) -> Encoded:
    (frame,) = frames
    return Encoded(packed_rows(frame.indices, bit_depth(len(frame.palette))).tobytes())


CODEC = Codec(
    "a bin file",
    partial_alpha=True,
    animation=False,
    color_spaces=False,
    costs=None,
    slots=lambda n_entries: 1 << bit_depth(n_entries),
    encode=encode,
)
