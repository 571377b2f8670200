"""Reading a file through whichever of the standard library's decompressors its first bytes call for."""

import io
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple, override

from quantize import signatures
from quantize.errors import QuantizeError

SIGNATURE_BYTES = 8  # enough for each of the signatures


class Compression(NamedTuple):
    """A way in which a whole file is compressed."""

    name: str  # as messages call it
    module: str  # in the standard library's `compression` package
    signature: bytes
    suffix: str


# Zstandard may begin with a frame that is to be skipped, as it does from pzstd.
COMPRESSIONS = (
    Compression("gzip", "gzip", rb"\x1f\x8b", ".gz"),
    Compression("Zstandard", "zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", ".zst"),
    Compression("bzip2", "bz2", rb"BZh\d1AY", ".bz2"),
    Compression("xz", "lzma", rb"\xfd7zXZ", ".xz"),
)


def without_suffix(path: Path) -> Path:
    """Return a path without any last extension that says how it is compressed."""
    is_compressed = any(path.suffix.lower() == compression.suffix for compression in COMPRESSIONS)
    return path.with_suffix("") if is_compressed else path


def compression_of(head: bytes) -> Compression | None:
    """Return how a file that begins with `head` is compressed, or None if it is not."""
    return next((entry for entry in COMPRESSIONS if signatures.matches(entry.signature, head)), None)


def unzipped(file: IO[bytes]) -> IO[bytes]:
    """Return a seekable file itself at its start or, if it is compressed, a stream of what it holds."""
    file.seek(0)
    compression = compression_of(file.read(SIGNATURE_BYTES))
    file.seek(0)
    if compression is None:
        return file
    return io.BufferedReader(_Decompressed(file, compression))


class _Decompressed(io.RawIOBase):
    """What a compressed file holds. Damage to it raises QuantizeError."""

    def __init__(self, file: IO[bytes], compression: Compression) -> None:
        self._name = compression.name
        self._stream = import_module(f"compression.{compression.module}").open(file)

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except MemoryError, QuantizeError:
            raise
        except Exception as error:  # each module has errors of its own, with no other base in common
            raise QuantizeError(f"is a damaged {self._name} file ({error})") from None
