"""PNG's container, and the chunks that describe color and resolution."""

import struct
import zlib
from collections.abc import Iterable, Mapping

from quantize.image.frames import ColorTags, Metadata, Resolution

SIGNATURE = b"\x89PNG\r\n\x1a\n"
FRAME_CONTROL = struct.Struct(">IIIIIHHBB")  # sequence, width, height, left, top, delay as a fraction, dispose, blend
FIXED_POINT = 100_000  # gAMA and cHRM hold multiples of its inverse
MAX_PROFILE_BYTES = 1 << 26

Chunk = tuple[bytes, bytes]  # type, data


def checksum(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))


def chunk_parts(kind: bytes, data: bytes) -> list[bytes]:
    return [struct.pack(">I4s", len(data), kind), data, checksum(kind, data)]


END = b"".join(chunk_parts(b"IEND", b""))


def write_chunks(chunks: Iterable[Chunk]) -> bytes:
    """A whole file: the signature, these chunks and IEND."""
    return b"".join([SIGNATURE, *(part for chunk in chunks for part in chunk_parts(*chunk)), END])


def color_tags(chunks: Mapping[bytes, bytes]) -> ColorTags:
    """The color chunks' values. One of the wrong length is ignored, as viewers do."""

    def numbers(kind: bytes, count: int) -> tuple[float, ...] | None:
        data = chunks.get(kind, b"")
        return (
            tuple(value / FIXED_POINT for value in struct.unpack(f">{count}I", data))
            if len(data) == 4 * count
            else None
        )

    profile = None
    if b"iCCP" in chunks:
        try:
            profile = zlib.decompressobj().decompress(chunks[b"iCCP"].partition(b"\0")[2][1:], MAX_PROFILE_BYTES)
        except zlib.error:
            profile = b"unreadable"
    cicp, gamma = chunks.get(b"cICP", b""), numbers(b"gAMA", 1)
    return ColorTags(
        cicp if len(cicp) == 4 else None, profile, b"sRGB" in chunks, gamma[0] if gamma else None, numbers(b"cHRM", 8)
    )


def resolution(chunks: Mapping[bytes, bytes]) -> Resolution | None:
    data = chunks.get(b"pHYs", b"")
    return Resolution(*struct.unpack(">II?", data)) if len(data) == 9 else None


def metadata_chunks(metadata: Metadata) -> list[Chunk]:
    color, chunks = metadata.color, []
    if color.cicp:
        chunks.append((b"cICP", color.cicp))
    if color.icc_profile:
        chunks.append((b"iCCP", b"ICC\0\0" + zlib.compress(color.icc_profile, 9)))
    for kind, values in ((b"gAMA", (color.gamma,) if color.gamma else None), (b"cHRM", color.chromaticity)):
        if values:
            chunks.append((kind, b"".join(struct.pack(">I", round(value * FIXED_POINT)) for value in values)))
    if metadata.resolution:
        chunks.append((b"pHYs", struct.pack(">II?", *metadata.resolution)))
    return chunks
