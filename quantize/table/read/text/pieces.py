"""The base for sources that are lines of text, and their pieces.

For threads, the file is read here, and each block is a piece. A worker is told a range of bytes, and reads it itself.
"""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from quantize.compressed import unzipped
from quantize.errors import QuantizeError
from quantize.table.read.batch import Batch
from quantize.table.read.errors import LineError
from quantize.table.read.source import Piece, TableSource
from quantize.table.read.text.block_reader import MAX_LINE_WITH_BREAK, BlockReader, detect_encoding
from quantize.table.read.text.records import Syntax, count_lines

BLOCK_BYTES = 1 << 20  # which stay in cache
USUAL_LINE_BYTES = 1 << 12  # a line break is first looked for within so many
MAX_UNSPLIT_BYTES = 1 << 26  # of a file that one worker must read whole
MIN_ESTIMATED_BLOCKS = 16  # in a smaller file, making room for the rows as they come costs little
SPARE_ROWS = 1.25  # times as many as the first block suggests; room that stays unused takes no memory


class LinesLayout(Protocol):
    """What the layout of a source of lines has, besides the fields of every `Layout`."""

    encoding: str  # of the blocks
    block_bytes: int  # about how long one should be
    syntax: Syntax | None  # how to find where records end; None if each is a line

    def read_block(self, text: bytes, row_format: str | None) -> Batch:
        """Return whole records as a batch."""
        ...


class LinesSource(TableSource):
    """A source of lines. A format's `__init__` calls `start_reading`, then sets `layout` and `rows_start`."""

    layout: Any  # both a Layout and a LinesLayout
    rows_start = 0  # the length in bytes of the text above the rows, as a BlockReader gives it
    records_span_lines = False  # a quoted cell is known to hold a line break

    def start_reading(self, file: IO[bytes]) -> BlockReader:
        """Note how the input's file is encoded, and return a reader at its start."""
        self._file_encoding = self.settings.encoding or detect_encoding(unzipped(file))
        stream = unzipped(file)
        reader = BlockReader(stream, self._file_encoding)
        self._bom = reader.bom
        self._is_splittable = stream is file and not reader.recodes  # so a worker can begin in the middle
        return reader

    def read_start(self, length: int) -> bytes:
        """Return the file's byte order mark, if it has UTF-8's, and the next `length` bytes of its text."""
        with self.input.open() as file:
            return self._bom + BlockReader(unzipped(file), self._file_encoding).read_bytes(length)

    def expected_rows(self) -> int:
        if self.input.path is None or not self._is_splittable:
            return 0
        n_blocks = self.input.size() // BLOCK_BYTES
        if n_blocks < MIN_ESTIMATED_BLOCKS:
            return 0
        return int(n_blocks * count_lines(self.read_start(BLOCK_BYTES)) * SPARE_ROWS)

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        path = self.input.path
        if remote_bytes is None or path is None:
            yield from self._blocks(self.layout.block_bytes)
        elif self._is_splittable:
            yield from self._byte_ranges(path, remote_bytes)
        elif path.stat().st_size <= MAX_UNSPLIT_BYTES:
            yield WholeFile(self)
        else:
            raise QuantizeError("is compressed or not UTF-8, so workers cannot share it out; convert or split it")

    def _blocks(self, size: int) -> Iterator[TextBlock]:
        with self.input.open() as file:
            reader = BlockReader(unzipped(file), self._file_encoding)
            reader.read_bytes(self.rows_start)
            yield from _read_blocks(reader, self.layout, size)

    def _byte_ranges(self, path: Path, range_bytes: int) -> list[ByteRange]:
        file_bytes = path.stat().st_size
        first = len(self._bom) + self.rows_start
        if self.records_span_lines:  # then only a pass through the file finds where they begin
            lengths = (len(block.text) for block in self._blocks(range_bytes) if block.fault is None)
            starts = [start for start in accumulate(lengths, initial=first) if start < file_bytes]
        else:
            starts = list(range(first, file_bytes, range_bytes))
        return [ByteRange(path, start, stop) for start, stop in pairwise([*starts, file_bytes])]


class TextBlock(NamedTuple):
    """A piece for a thread: whole records that have been read, or else the fault that stopped the reading."""

    text: bytes
    fault: LineError | None = None  # which waits for its turn as a piece, so that it gets its line number

    def batches(self, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
        if self.fault is not None:
            raise self.fault
        yield layout.read_block(self.text, row_format)


class ByteRange(NamedTuple):
    """A piece for a worker: the lines of a file that begin from `start` up to `stop`."""

    path: Path
    start: int
    stop: int

    def batches(self, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            start = _next_line_start(file, self.start)
            stop = _next_line_start(file, self.stop)
            file.seek(start)
            reader = BlockReader(io.BytesIO(file.read(stop - start)), layout.encoding)
        for block in _read_blocks(reader, layout, layout.block_bytes):
            yield from block.batches(layout, row_format)


class WholeFile(NamedTuple):
    """A piece for a worker: all the rows of a file that cannot be entered in the middle."""

    source: LinesSource  # which travels to the worker, and opens its file there

    def batches(self, layout: LinesLayout, row_format: str | None) -> Iterator[Batch]:
        for block in self.source.pieces(None, row_format):
            yield from block.batches(layout, row_format)


def _read_blocks(reader: BlockReader, layout: LinesLayout, size: int) -> Iterator[TextBlock]:
    try:
        while text := reader.read(size, layout.syntax):
            yield TextBlock(text)
    except LineError as error:
        yield TextBlock(b"", fault=error)


def _next_line_start(file: IO[bytes], offset: int) -> int:
    """Return the first offset from this one on at which a line begins, or else where the search gave up."""
    file.seek(0)
    if offset == 0 or (offset == len(codecs.BOM_UTF8) and file.read(offset) == codecs.BOM_UTF8):
        return offset
    for search_bytes in (USUAL_LINE_BYTES, MAX_LINE_WITH_BREAK + 1):
        file.seek(offset - 1)
        text = file.read(search_bytes)
        line_break = re.search(rb"\n|\r(?=[^\n])", text)
        if line_break:
            return offset - 1 + line_break.end()
    return offset - 1 + len(text)
