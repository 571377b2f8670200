"""The layout of a PNG file, for reading and for writing.

A file is a signature and then chunks. A chunk is its data's length, a type of four letters, the data and a checksum.
"""

import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import deflate

from quantize.image.frames import ColorTags, Metadata, Resolution

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHUNK_HEADER = struct.Struct(">I4s")  # the data's length, and the type
CHECKSUM = struct.Struct(">I")
END_CHUNK = b"\0\0\0\0IEND\xae\x42\x60\x82"

# The color types.
GRAY = 0
RGB = 2
INDEXED = 3
GRAY_ALPHA = 4
RGBA = 6

# What becomes of an APNG frame's rectangle when its time is up.
DISPOSE_KEEP = 0
DISPOSE_CLEAR = 1
DISPOSE_RESTORE = 2

ANIMATION_CONTROL = struct.Struct(">II")  # acTL: the number of frames, and of plays
SEQUENCE_NUMBER = struct.Struct(">I")  # begins each fdAT. The fcTL and fdAT chunks share one count
_HEADER = struct.Struct(">IIBBBBB")
_FRAME_CONTROL = struct.Struct(">IIIIIHHBB")
_RESOLUTION = struct.Struct(">II?")  # pHYs: the fields of a Resolution
_GAMMA = struct.Struct(">I")
_CHROMATICITY = struct.Struct(">8I")  # x and y of white, red, green and blue

CICP_BYTES = 4
FIXED_POINT_SCALE = 100_000  # gAMA and cHRM hold their values times this
MAX_PROFILE_BYTES = 1 << 26  # inflating a profile stops here

Chunk = tuple[bytes, bytes]  # its type and its data


class Header(NamedTuple):
    """The data of the IHDR chunk."""

    width: int
    height: int
    depth: int  # bits in a sample
    color_type: int
    compression_method: int = 0
    filter_method: int = 0
    interlace_method: int = 0

    @staticmethod
    def unpack(data: bytes) -> Header:
        return Header(*_HEADER.unpack(data))

    def pack(self) -> bytes:
        return _HEADER.pack(*self)


class FrameControl(NamedTuple):
    """The data of an fcTL chunk, which places and times one frame of an APNG."""

    sequence_number: int
    width: int
    height: int
    left: int
    top: int
    delay_numerator: int  # the delay is a fraction, in seconds
    delay_denominator: int
    disposal: int
    blends: bool  # the frame is drawn over the canvas by its alpha, and does not replace it

    @staticmethod
    def unpack(data: bytes) -> FrameControl:
        return FrameControl(*_FRAME_CONTROL.unpack(data))

    def pack(self) -> bytes:
        return _FRAME_CONTROL.pack(*self)


def checksum(kind: bytes, data: bytes) -> bytes:
    """Return the four bytes that end a chunk of this type and data."""
    return CHECKSUM.pack(deflate.crc32(data, deflate.crc32(kind)))


def chunk_parts(kind: bytes, data: bytes) -> list[bytes]:
    """Return a chunk's header, data and checksum. They are left apart so that large data is copied only once."""
    return [CHUNK_HEADER.pack(len(data), kind), data, checksum(kind, data)]


def file_parts(chunks: Iterable[Chunk]) -> list[bytes]:
    """Return the pieces of a file that begins with these chunks. It lacks its `END_CHUNK`."""
    parts = [SIGNATURE]
    for kind, data in chunks:
        parts += chunk_parts(kind, data)
    return parts


def color_tags(chunks: Mapping[bytes, bytes]) -> ColorTags:
    """Return what the chunks, by type, say about color. One of the wrong length is ignored, as it is by viewers."""
    cicp = chunks.get(b"cICP", b"")
    gamma = _unpack_fixed_point(_GAMMA, chunks.get(b"gAMA", b""))
    return ColorTags(
        cicp=cicp if len(cicp) == CICP_BYTES else None,
        icc_profile=_unpack_profile(chunks[b"iCCP"]) if b"iCCP" in chunks else None,
        srgb=b"sRGB" in chunks,
        gamma=gamma[0] if gamma else None,
        chromaticity=_unpack_fixed_point(_CHROMATICITY, chunks.get(b"cHRM", b"")),
    )


def resolution(chunks: Mapping[bytes, bytes]) -> Resolution | None:
    """Return the resolution that the chunks, by type, give."""
    data = chunks.get(b"pHYs", b"")
    if len(data) != _RESOLUTION.size:
        return None
    return Resolution(*_RESOLUTION.unpack(data))


def metadata_chunks(metadata: Metadata) -> list[Chunk]:
    """Return the chunks that state a picture's color space and resolution."""
    color = metadata.color
    chunks = []
    if color.cicp:
        chunks.append((b"cICP", color.cicp))
    if color.icc_profile:
        chunks.append((b"iCCP", _pack_profile(color.icc_profile)))
    if color.gamma:
        chunks.append((b"gAMA", _pack_fixed_point(_GAMMA, [color.gamma])))
    if color.chromaticity:
        chunks.append((b"cHRM", _pack_fixed_point(_CHROMATICITY, color.chromaticity)))
    if metadata.resolution:
        chunks.append((b"pHYs", _RESOLUTION.pack(*metadata.resolution)))
    return chunks


def _unpack_fixed_point(layout: struct.Struct, data: bytes) -> tuple[float, ...] | None:
    if len(data) != layout.size:
        return None
    return tuple(value / FIXED_POINT_SCALE for value in layout.unpack(data))


def _pack_fixed_point(layout: struct.Struct, values: Iterable[float]) -> bytes:
    return layout.pack(*(round(value * FIXED_POINT_SCALE) for value in values))


def _unpack_profile(data: bytes) -> bytes:
    """Return the ICC profile in an iCCP chunk, which is a name, a zero, a compression method and a zlib stream."""
    _name, _, method_and_stream = data.partition(b"\0")
    try:
        return zlib.decompressobj().decompress(method_and_stream[1:], MAX_PROFILE_BYTES)
    except zlib.error:
        return b"unreadable"  # as color management will find it, and tell the user


def _pack_profile(profile: bytes) -> bytes:
    name_and_method = b"ICC\0\0"
    return name_and_method + zlib.compress(profile, zlib.Z_BEST_COMPRESSION)
