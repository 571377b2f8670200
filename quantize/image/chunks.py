"""PNG's container."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

SIGNATURE = b"\x89PNG\r\n\x1a\n"

Chunk = tuple[bytes, bytes]  # type, data


def read_chunks(file: IO[bytes], until: bytes = b"IEND") -> Iterator[Chunk]:
    """The chunks before the first of type `until`."""
    file.seek(len(SIGNATURE))
    while True:
        length, kind = struct.unpack(">I4s", file.read(8))
        if kind == until:
            return
        data = file.read(length)
        if struct.unpack(">I", file.read(4))[0] != zlib.crc32(data, zlib.crc32(kind)):
            raise OSError(f"bad checksum in {kind.decode('latin-1')}")
        yield kind, data


def write_chunks(chunks: list[Chunk]) -> bytes:
    parts = [SIGNATURE]
    for kind, data in [*chunks, (b"IEND", b"")]:
        parts += [struct.pack(">I4s", len(data), kind), data, struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))]
    return b"".join(parts)
