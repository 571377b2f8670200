"""Finding the inputs, and telling images from tables."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from quantize.errors import QuantizeError
from quantize.image.formats import HEAD, SUFFIXES, foreign_format, image_format

STDIN = "-"
MARK = "-q"  # ends the name of an output that is put beside its input


class Replay(io.RawIOBase):
    """A pipe that can be read again, by keeping what has come through, on disk once that is large."""

    def __init__(self, pipe: IO[bytes]) -> None:
        from tempfile import SpooledTemporaryFile

        self._pipe, self._kept = pipe, SpooledTemporaryFile(1 << 25)  # noqa: SIM115
        self._position = self._length = 0
        self.keeping = True

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position, wanted = self._length, offset + self._position * (whence == io.SEEK_CUR)
        while (whence == io.SEEK_END or self._length < wanted) and self.read(1 << 20):
            pass
        self._position = self._length + offset if whence == io.SEEK_END else wanted
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position < self._length:
            self._kept.seek(self._position)
            data = self._kept.read(len(buffer))
        else:
            data = self._pipe.read(len(buffer))
            if self.keeping:
                self._kept.seek(self._length)
                self._length += self._kept.write(data)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Input(NamedTuple):
    name: str  # as the user would type it
    path: Path  # absolute
    relative: Path  # its place under an output folder
    format: str | None = None  # of an image; None for a table
    pipe: io.BufferedReader[Replay] | None = None
    fault: str | None = None  # why it cannot be used

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.pipe is not None:
            self.pipe.seek(0)
            yield self.pipe
        else:
            with self.path.open("rb") as file:
                yield file


def find(arguments: Sequence[str], output_folder: Path | None) -> list[Input]:
    """Each file once, and each folder's images. Hidden files, and what an earlier run wrote, are passed over."""
    found: dict[Path, Input] = {}
    for argument in arguments:
        path = Path(argument)
        if argument != STDIN and os.path.isdir(argument):  # noqa: PTH112 (which, unlike Path's, never raises)
            inside = [Input(str(file), file.absolute(), file.relative_to(path)) for file in _walk(path, output_folder)]
            entries = inside or [Input(argument, path.absolute(), path, fault="holds no images")]
        else:
            entries = [
                Input(
                    "stdin" if argument == STDIN else argument,
                    path if argument == STDIN else path.absolute(),
                    Path(path.name),
                )
            ]
        for entry in entries:
            if entry.path not in found:
                found[entry.path] = entry if entry.fault else _identified(entry)
    return list(found.values())


def _walk(folder: Path, output_folder: Path | None) -> Iterator[Path]:
    """A folder that cannot be listed is yielded itself, and then fails as an input."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry for entry in listing if not entry.name.startswith(".")), key=lambda entry: entry.name
            )
    except OSError:
        yield folder
        return
    images = [path for entry in entries if (path := Path(entry.path)).suffix.lower() in SUFFIXES and not entry.is_dir()]
    stems = {path.stem for path in images}
    yield from (path for path in images if not (path.stem.endswith(MARK) and path.stem.removesuffix(MARK) in stems))
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and Path(entry.path).resolve() != output_folder:
            yield from _walk(Path(entry.path), output_folder)


def _identified(entry: Input) -> Input:
    try:
        if str(entry.path) == STDIN or not entry.path.is_file():
            pipe = open(0 if str(entry.path) == STDIN else entry.path, "rb", buffering=0)  # noqa: SIM115, PTH123
            entry = entry._replace(pipe=io.BufferedReader(Replay(pipe)))
        with entry.open() as file:
            head = file.read(HEAD)
    except OSError as error:
        return entry._replace(fault=describe(error))
    if kind := image_format(head):
        return entry._replace(format=kind)
    if not head.strip():
        return entry._replace(fault="is empty")
    if other := foreign_format(head):
        return entry._replace(fault=f"is not an image or a table that quantize reads: it is {other}")
    return entry._replace(fault="is not an image") if entry.path.suffix.lower() in SUFFIXES else entry


def read_table_option(option: str, path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise QuantizeError(f"{option} {path}: {describe(error)}") from None


def describe(error: BaseException) -> str:
    """Any failure as one line."""
    if isinstance(error, QuantizeError):
        return str(error)
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror or error}"
    if isinstance(error, MemoryError):
        return "needs more memory than there is"
    return f"failed unexpectedly, which is a fault in quantize ({type(error).__name__}: {error})"
