"""An input, whether it is a file, a pipe, bytes or an object in memory, and how its format is told."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from quantize import formats, signatures
from quantize.compressed import compression_of, unzipped
from quantize.errors import QuantizeError, reading
from quantize.formats import InputFormat, Kind
lazy from quantize.containers import is_video
lazy from quantize.pipes import RewindablePipe, rewindable


class Input(NamedTuple):
    """Something to be reduced. Exactly one of `path`, `stream` and `value` is set. `Input.of` makes one."""

    name: str  # as the user knows it
    path: Path | None = None  # of a regular file, absolute
    stream: IO[bytes] | None = None  # seekable
    value: Any = None  # an image, an array, a DataFrame or the like
    format: InputFormat | None = None  # of a path or a stream; or FRAMES or PARTS, where `value` is a list
    descriptor: int | None = None  # behind a stream; it shows which file was redirected to it
    partition: tuple[tuple[str, str], ...] = ()  # the columns and values that a part's folders are named for

    @staticmethod
    def of(source: Any, name: str | None = None) -> Input:
        """Wrap a path, bytes, a binary file or any other object. A file's format is told from its first bytes."""
        if isinstance(source, str | os.PathLike):
            wrapped = _from_path(os.fsdecode(source), name)
        elif isinstance(source, bytes | bytearray | memoryview):
            wrapped = Input(name or "bytes", stream=io.BytesIO(source))
        elif isinstance(source, io.IOBase):
            wrapped = Input(name or "file", stream=rewindable(source))
            with suppress(OSError):  # one in memory has no descriptor
                wrapped = wrapped._replace(descriptor=source.fileno())
        else:
            return Input(name or type(source).__name__, value=source)
        with wrapped.open() as file:
            return wrapped._replace(format=_identify(file, wrapped.name))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the file at its start. A failure to read it, inside the block too, becomes a QuantizeError."""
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
        """Return the file's length in bytes. A pipe is read to its end."""
        with self.open() as file:
            return file.seek(0, io.SEEK_END)

    @property
    def files(self) -> list[Input]:
        """The inputs that are read for this one: itself, or the files of its frames or parts."""
        if self.format not in (formats.FRAMES, formats.PARTS):
            return [self]
        # A still may be an input, a part of one (which has it as its `file`), or an object in memory.
        owners = [getattr(still, "file", still) for still in self.value]
        return [owner for owner in owners if isinstance(owner, Input)]

    @property
    def parts(self) -> list[Input]:
        """The parts of a folder that is one table. Any other input is its own only part."""
        return self.files if self.format == formats.PARTS else [self]

    @property
    def is_sparse(self) -> bool:
        """Whether this is a sparse matrix: SciPy's object, or its file."""
        if self.format is None:
            return is_sparse_matrix(self.value)
        return self.format.name == "npz"

    @property
    def replaceable(self) -> bool:
        """Whether this is a file that can be shrunk in place."""
        return self.path is not None and self.format is not None and self.format.name in formats.IN_PLACE_FORMATS

    def require(self, kind: Kind) -> Input:
        """Return this input, or raise QuantizeError if it is a file of the other kind."""
        if self.format is not None and self.format.kind != kind:
            raise QuantizeError("is not an image" if kind == "image" else "is an image, not a table")
        return self

    def read_once(self) -> None:
        """Promise that only one more pass follows, so that an endless pipe can take constant space."""
        raw = getattr(self.stream, "raw", None)
        if raw is not None and isinstance(raw, RewindablePipe):
            raw.stop_copying()


def is_sparse_matrix(value: Any) -> bool:
    """Return whether an object is one of SciPy's sparse matrices, without importing SciPy."""
    return hasattr(value, "tocsr")


def read_file(path: str | os.PathLike[str]) -> bytes:
    """Return the content of a file that an option names, or raise QuantizeError."""
    with reading(os.fsdecode(path)):
        return Path(path).read_bytes()


def _from_path(text: str, name: str | None) -> Input:
    """Return the input for a regular file, or for a named pipe or a device, which is opened now."""
    if "\0" in text:
        raise QuantizeError("is not a path")
    name = name or text
    path = Path(text).absolute()
    with reading(name):
        if path.is_file():
            return Input(name, path)
        return Input(name, stream=rewindable(path.open("rb", buffering=0)))


def _identify(file: IO[bytes], name: str) -> InputFormat:
    """Return a file's format, or raise QuantizeError with the best guess at why it cannot be read."""
    head = file.read(formats.HEAD_BYTES)
    compression = compression_of(head)
    if compression:
        head = unzipped(file).read(formats.HEAD_BYTES)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # the signatures of text are in ASCII
        head = head.decode("utf-16", "ignore").encode()

    found = formats.input_format(head)
    if found is not None:
        if compression and found.name not in formats.COMPRESSED_FORMATS:
            what = "image" if found.kind == "image" else found.name
            raise QuantizeError(f"is a {compression.name}-compressed {what}; unzip it first")
        return found

    if not head.strip() and len(head) < formats.HEAD_BYTES:
        raise QuantizeError("is empty")
    foreign = signatures.foreign_format(head)
    if foreign is not None:
        raise QuantizeError(f"is not an image or a table that quantize reads: it is {foreign}")
    suffix = Path(name).suffix.lower()
    if suffix in formats.IMAGE_SUFFIXES:
        raise QuantizeError("is not an image")
    if not compression and is_video(file, head, name):
        return formats.VIDEO
    if suffix in formats.VIDEO_SUFFIXES:
        raise QuantizeError("is not a video, or its start is damaged")
    return formats.TEXT
