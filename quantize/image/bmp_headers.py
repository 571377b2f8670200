"""The layout of a BMP file's headers, for reading and for writing.

A file header comes first, and then an info header that begins with its own size. Later versions of the info header
add fields at its end.
"""

import struct
from typing import NamedTuple

FILE_HEADER_BYTES = 14

# The sizes of the info header's versions.
PLAIN_INFO_BYTES = 40
ALPHA_INFO_BYTES = 56  # the first with an alpha mask
V5_INFO_BYTES = 124  # the first with a color profile

# The kinds of compression.
UNCOMPRESSED = 0
BITFIELDS = 3  # also uncompressed, but masks say which bits each channel has

HEADERS = struct.Struct("<2sI4xIIiiHHIIiiII")
_V5_FIELDS = struct.Struct("<IIII4s52xII4x")


class Headers(NamedTuple):
    """The file header, and the plain info header (BITMAPINFOHEADER)."""

    signature: bytes
    file_bytes: int
    pixels_offset: int
    info_bytes: int
    width: int
    height: int
    n_planes: int
    bits_per_pixel: int
    compression: int
    pixel_bytes: int  # in all rows
    pixels_per_meter_across: int
    pixels_per_meter_down: int
    n_colors: int
    n_important_colors: int = 0

    @staticmethod
    def unpack(head: bytes) -> Headers:
        """Return the headers in a file's first bytes."""
        return Headers(*HEADERS.unpack_from(head))

    def pack(self) -> bytes:
        return HEADERS.pack(*self)


class V5Fields(NamedTuple):
    """What a BITMAPV5HEADER adds to the plain header, less the fields of calibrated color and of intent."""

    red_mask: int
    green_mask: int
    blue_mask: int
    alpha_mask: int
    color_space: bytes
    profile_offset: int  # from the start of the info header
    profile_bytes: int

    @staticmethod
    def unpack(head: bytes) -> V5Fields:
        """Return the fields in a file's first bytes. Those beyond the size of its info header mean nothing."""
        return V5Fields(*_V5_FIELDS.unpack_from(head, HEADERS.size))
