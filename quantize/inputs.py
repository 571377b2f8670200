"""An input, whether it is a file, a pipe, bytes or an object in memory, and what kind it is."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple
lazy import gzip
lazy import zlib
lazy from tempfile import SpooledTemporaryFile

from quantize import formats
from quantize.errors import QuantizeError, reading
from quantize.formats import InputFormat, Kind

GZIP_MAGIC = b"\x1f\x8b"
SPOOL_BYTES = 1 << 25  # of a pipe that are kept in memory; more go to a temporary file
COPY_BYTES = 1 << 20


class RewindablePipe(io.RawIOBase):
    """A pipe that can be read again, because what has come through is kept."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._kept = pipe, SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        self._position = self._length = 0
        self.keeping = True

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position, wanted = self._length, offset + self._position * (whence == io.SEEK_CUR)
        while (whence == io.SEEK_END or self._length < wanted) and self.read(COPY_BYTES):
            pass
        self._position = self._length + offset if whence == io.SEEK_END else wanted
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position < self._length:
            self._kept.seek(self._position)
            data = self._kept.read(len(buffer))
        else:
            data = self._pipe.read(len(buffer))
            if not isinstance(data, bytes):
                raise QuantizeError("is open as text; open it in binary mode")
            if self.keeping:
                self._kept.seek(self._length)
                self._length += self._kept.write(data)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._kept.close()
        super().close()


class Input(NamedTuple):
    """One of `path`, `stream` and `value` is set."""

    name: str  # as the user knows it
    path: Path | None = None  # of a regular file, absolute
    stream: IO[bytes] | None = None  # seekable
    value: Any = None  # an image, an array, a DataFrame or the like
    format: InputFormat | None = None  # of a path or a stream; or FRAMES, where `value` lists stills
    descriptor: int | None = None  # behind a stream, by which a redirected file is known

    @staticmethod
    def of(source: Any, name: str | None = None) -> Input:
        """Wrap a path, bytes, a binary file or any other object. A file's format is told from its first bytes."""
        if isinstance(source, str | os.PathLike):
            name, path = name or os.fsdecode(source), Path(os.fsdecode(source)).absolute()
            if "\0" in str(path):
                raise QuantizeError("is not a path")
            with reading(name):
                entry = Input(name, path) if path.is_file() else Input(name, stream=_rewindable(path.open("rb", 0)))
        elif isinstance(source, bytes | bytearray | memoryview):
            entry = Input(name or "bytes", stream=io.BytesIO(source))
        elif isinstance(source, io.IOBase):
            entry = Input(name or "file", stream=_rewindable(source))
            with suppress(OSError):
                entry = entry._replace(descriptor=source.fileno())
        else:
            return Input(name or type(source).__name__, value=source)
        return entry._replace(format=entry._identify())

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file at its start. A failure to read it, inside the block too, becomes a QuantizeError."""
        with reading(self.name):
            if self.path is not None:
                with self.path.open("rb") as file:
                    yield file
            else:
                assert self.stream is not None
                self.stream.seek(0)
                yield self.stream

    def read(self) -> bytes:
        """Return the whole file."""
        with self.open() as file:
            return file.read()

    def size(self) -> int:
        """The file's length in bytes. A pipe is read to its end."""
        with self.open() as file:
            return file.seek(0, io.SEEK_END)

    @property
    def files(self) -> list[Input]:
        """The inputs that are read for this one: itself, or those of its frames."""
        if self.format != formats.FRAMES:
            return [self]
        return [still for still in (getattr(one, "file", one) for one in self.value) if isinstance(still, Input)]

    @property
    def is_sparse(self) -> bool:
        return self.format.name == "npz" if self.format else hasattr(self.value, "tocsr")

    @property
    def replaceable(self) -> bool:
        """Whether this is a file that can be shrunk in place."""
        return self.path is not None and self.format is not None and self.format.name in formats.IN_PLACE_FORMATS

    def require(self, kind: Kind) -> Input:
        if self.format is not None and self.format.kind != kind:
            raise QuantizeError("is not an image" if kind == "image" else "is an image, not a table")
        return self

    def read_once(self) -> None:
        """Stop keeping what comes through a pipe, so that an endless one takes constant space."""
        if isinstance(pipe := getattr(self.stream, "raw", None), RewindablePipe):
            pipe.keeping = False

    def _identify(self) -> InputFormat:
        with self.open() as file:
            head = file.read(formats.HEAD_BYTES)
            if zipped := head.startswith(GZIP_MAGIC):
                head = read_some(unzipped(file), formats.HEAD_BYTES)
            if head[:2] in (b"\xff\xfe", b"\xfe\xff"):  # the signatures of text are ASCII
                head = head.decode("utf-16", "ignore").encode()
            if found := formats.input_format(head):
                if zipped and found.name not in ("npy", "jsonl"):
                    raise QuantizeError(
                        f"is a gzipped {'image' if found.kind == 'image' else found.name}; unzip it first"
                    )
                return found
            if not head.strip() and len(head) < formats.HEAD_BYTES:
                raise QuantizeError("is empty")
            if foreign := formats.foreign_format(head):
                raise QuantizeError(f"is not an image or a table that quantize reads: it is {foreign}")
            if Path(self.name).suffix.lower() in formats.IMAGE_SUFFIXES:
                raise QuantizeError("is not an image")
            if Path(self.name).suffix.lower() in formats.VIDEO_SUFFIXES:
                raise QuantizeError("is not a video, or its start is damaged")
        return formats.TEXT


def _rewindable(pipe: Any) -> IO[bytes]:
    return io.BufferedReader(RewindablePipe(pipe))


def read_file(path: str | os.PathLike[str]) -> bytes:
    with reading(os.fsdecode(path)):
        return Path(path).read_bytes()


def unzipped(file: IO[bytes]) -> IO[bytes]:
    """A seekable file from its start, through gzip if it is gzipped."""
    file.seek(0)
    zipped = file.read(2) == GZIP_MAGIC
    file.seek(0)
    if not zipped:
        return file
    return gzip.GzipFile(fileobj=file, mode="rb")  # type: ignore[return-value]


def read_some(file: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes of a file from `unzipped`."""
    try:
        return file.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise QuantizeError(f"is a damaged gzip file ({error})") from None
