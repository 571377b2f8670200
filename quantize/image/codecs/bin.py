"""Writing bare indices for a device, with no header and no palette.

They have the smallest bit depth, the first pixel is in the high bits, and each row is padded to a whole byte.
"""

from collections.abc import Iterable

from quantize.image.codecs.base import Codec, Encoded, Hints
from quantize.image.codecs.bit_packing import bit_depth, n_slots, packed_rows
from quantize.image.frames import IndexedFrame, Metadata


def encode(frames: Iterable[IndexedFrame], _metadata: Metadata, _hints: Hints) -> Encoded:
    """Return the packed indices of a still."""
    (frame,) = frames
    rows = packed_rows(frame.indices, bit_depth(len(frame.palette)))
    return Encoded(rows.tobytes())


CODEC = Codec(
    name="a bin file",
    encode=encode,
    costs=None,
    slots=n_slots,
    partial_alpha=True,
    animation=False,
    color_spaces=False,
)
