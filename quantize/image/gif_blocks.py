"""The layout of a GIF file, for reading and for writing.

A file is a header with the global palette, and then blocks up to a trailer. A block is an extension or a frame. The
data of either is a run of sub-blocks, each with its length in its first byte, that ends with an empty one.
"""

import struct
from typing import NamedTuple

# The first byte of each kind of block.
EXTENSION = b"!"
FRAME = b","
TRAILER = b";"

# The second byte of an extension.
PLAIN_TEXT_LABEL = 0x01
CONTROL_LABEL = 0xF9
APPLICATION_LABEL = 0xFF

MAX_SUB_BLOCK_BYTES = 255
LAST_SUB_BLOCK = b"\0"
TICK_MS = 10  # the unit of a frame's delay

# The application extension that makes an animation loop has two sub-blocks: a name, and then LOOP_FIELDS.
LOOP_NAME = b"NETSCAPE2.0"
OTHER_LOOP_NAME = b"ANIMEXTS1.0"
LOOP_ID = 1
LOOP_FIELDS = struct.Struct("<BH")  # LOOP_ID, and the repeats after the first play, or 0 for ever

# The flags of the header and of a frame's descriptor.
HAS_PALETTE = 0x80
EIGHT_BIT_COLORS = 0x70  # only in the header
INTERLACED = 0x40  # only in a descriptor
PALETTE_DEPTH_MASK = 0x07  # holds one less than the bits in an index

# The flags of a control extension.
_HAS_TRANSPARENCY = 0x01
_DISPOSAL_SHIFT = 2
_DISPOSAL_MASK = 0x07

HEADER = struct.Struct("<6sHHBBB")
DESCRIPTOR = struct.Struct("<HHHHB")
_CONTROL = struct.Struct("<BHB")  # the flags, the delay and the transparent index
CONTROL_START = EXTENSION + bytes([CONTROL_LABEL, _CONTROL.size])


class Header(NamedTuple):
    """The start of a file: its signature and its logical screen descriptor."""

    signature: bytes
    width: int
    height: int
    flags: int
    background_index: int = 0
    pixel_aspect: int = 0

    @staticmethod
    def unpack(data: bytes) -> Header:
        """Return the header that `data` begins with."""
        return Header(*HEADER.unpack_from(data))

    def pack(self) -> bytes:
        return HEADER.pack(*self)


class Descriptor(NamedTuple):
    """The rectangle that a frame covers. It follows the byte FRAME, and any local palette follows it."""

    left: int
    top: int
    width: int
    height: int
    flags: int

    @staticmethod
    def unpack(data: bytes) -> Descriptor:
        return Descriptor(*DESCRIPTOR.unpack(data))

    def pack(self) -> bytes:
        return DESCRIPTOR.pack(*self)


class Control(NamedTuple):
    """A graphic control extension, which says how the next frame is shown."""

    disposal: int = 0  # a value of `frames.Disposal`, or 0 if it is not given
    ticks: int = 0  # the delay
    transparent_index: int | None = None  # it leaves the canvas as it is

    @staticmethod
    def unpack(sub_block: bytes) -> Control:
        flags, ticks, index = _CONTROL.unpack_from(sub_block)
        return Control(
            disposal=(flags >> _DISPOSAL_SHIFT) & _DISPOSAL_MASK,
            ticks=ticks,
            transparent_index=index if flags & _HAS_TRANSPARENCY else None,
        )

    def as_block(self) -> bytes:
        """Return the whole extension."""
        flags = self.disposal << _DISPOSAL_SHIFT
        if self.transparent_index is not None:
            flags |= _HAS_TRANSPARENCY
        return CONTROL_START + _CONTROL.pack(flags, self.ticks, self.transparent_index or 0) + LAST_SUB_BLOCK


def sub_block(data: bytes) -> bytes:
    """Return up to 255 bytes with their length before them."""
    return bytes([len(data)]) + data


def loop_block(n_repeats: int) -> bytes:
    """Return the extension that repeats an animation so many times after its first play, or for ever if that is 0."""
    start = EXTENSION + bytes([APPLICATION_LABEL])
    return start + sub_block(LOOP_NAME) + sub_block(LOOP_FIELDS.pack(LOOP_ID, n_repeats)) + LAST_SUB_BLOCK
