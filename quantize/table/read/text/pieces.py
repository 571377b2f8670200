"""Files of lines, and their pieces: a block that has been read, or a range that a worker reads for itself."""

import io
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import numpy as np

from quantize.errors import QuantizeError
from quantize.inputs import unzipped
from quantize.table.read import Batch, LineError, Piece, TableSource
from quantize.table.read.text.records import MAX_LINE, BlockReader, Syntax, detect_encoding

BLOCK_BYTES = 1 << 20  # which stay in cache
USUAL_LINE = 1 << 12
MAX_UNSPLIT_BYTES = 1 << 26  # of a file that one worker must read whole


class LinesLayout(Protocol):
    """The layout of a source of lines, which also knows how to read them."""

    @property
    def encoding(self) -> str: ...

    @property
    def block_bytes(self) -> int: ...

    @property
    def syntax(self) -> Syntax | None:
        """How to find where records end; None if each is a line."""
        ...

    def read(self, text: bytes, row_format: str | None) -> Batch: ...


class LinesSource(TableSource):
    layout: Any  # a Layout and a LinesLayout
    file_encoding: str
    bom: bytes
    rows_start = 0  # the length of the text above the rows
    splittable: bool  # a worker can begin in the middle of the file
    records_span_lines = False

    def reader(self, file: IO[bytes]) -> BlockReader:
        """A reader at the start of the file. This also notes how the file is encoded."""
        encoding = self.settings.encoding or detect_encoding(unzipped(file))
        reader = BlockReader(stream := unzipped(file), encoding)
        self.file_encoding, self.bom, self.splittable = encoding, reader.bom, stream is file and not reader.recoded
        return reader

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        path = self.input.path
        if remote_bytes is None or path is None:
            yield from self._blocks(self.layout.block_bytes)
            return
        size, start = path.stat().st_size, len(self.bom) + self.rows_start
        if not self.splittable:
            if size > MAX_UNSPLIT_BYTES:
                raise QuantizeError("is gzipped or not UTF-8, so workers cannot share it out; convert or split it")
            yield WholeFile(path, self.file_encoding, self.rows_start)
            return
        cuts = list(range(start, size, remote_bytes))
        if self.records_span_lines:  # then only a pass through the file finds where they begin
            lengths = (len(block.text) for block in self._blocks(remote_bytes) if isinstance(block.text, bytes))
            cuts = [cut for cut in accumulate(lengths, initial=start) if cut < size]
        yield from (ByteRange(path, first, last) for first, last in pairwise([*cuts, size]))

    def _blocks(self, size: int) -> Iterator[TextBlock]:
        with self.input.open() as file:
            reader = BlockReader(unzipped(file), self.file_encoding)
            reader.take(self.rows_start)
            yield from _blocks(reader, self.layout, size)

    def read_once(self) -> None:
        self.input.read_once()


class TextBlock(NamedTuple):
    text: bytes | QuantizeError  # a fault in reading on waits its turn, so that it gets its line number

    def batches(self, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
        if isinstance(self.text, QuantizeError):
            raise self.text
        yield layout.read(self.text, row_format)


class ByteRange(NamedTuple):
    """The lines that begin from `start` up to `stop`."""

    path: Path
    start: int
    stop: int

    def batches(self, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            start, stop = _line_start(file, self.start), _line_start(file, self.stop)
            file.seek(start)
            reader = BlockReader(io.BytesIO(file.read(stop - start)), layout.encoding)
        return _batches(reader, layout, row_format)


class WholeFile(NamedTuple):
    """A file that cannot be entered in the middle, past its first `skipped` bytes of text."""

    path: Path
    encoding: str
    skipped: int

    def batches(self, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            reader = BlockReader(unzipped(file), self.encoding)
            reader.take(self.skipped)
            yield from _batches(reader, layout, row_format)


def _blocks(reader: BlockReader, layout: LinesLayout, size: int) -> Iterator[TextBlock]:
    try:
        while text := reader.read(size, layout.syntax):
            yield TextBlock(text)
    except LineError as error:
        yield TextBlock(error)


def _batches(reader: BlockReader, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
    for block in _blocks(reader, layout, layout.block_bytes):
        yield from block.batches(layout, row_format)


def _line_start(file: IO[bytes], at: int) -> int:
    """The first offset from `at` on that follows a line break, or a byte order mark."""
    file.seek(0)
    if not at or file.read(min(at, 4)) == b"\xef\xbb\xbf":
        return at
    for size in (USUAL_LINE, MAX_LINE + 3):
        file.seek(at - 1)
        codes = np.frombuffer(file.read(size), np.uint8)
        breaks = (codes[:-1] == ord("\n")) | ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n")))
        if breaks.any():
            return at + int(breaks.argmax())
    return at - 1 + len(codes)
