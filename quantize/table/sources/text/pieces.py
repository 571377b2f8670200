"""Pieces of a text file: a block that has been read, or a range that a worker reads for itself."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from quantize.errors import QuantizeError
from quantize.inputs import unzipped
from quantize.table.sources import Batch, LineError
from quantize.table.sources.text.parse import Block, TextLayout
from quantize.table.sources.text.records import MAX_LINE, BlockReader

# A block is a megabyte, which stays in cache, or 400 bytes for each column, since Arrow's cost goes by the column.
MIN_BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN = 1 << 20, 400
USUAL_LINE = 1 << 12


class TextBlock(NamedTuple):
    text: bytes | QuantizeError  # a fault in reading on waits its turn, so that it gets its line number

    def batches(self, layout: TextLayout, text_format: str | None) -> Iterator[Batch]:
        if isinstance(self.text, QuantizeError):
            raise self.text
        yield Block(self.text, layout).batch(text_format)


class ByteRange(NamedTuple):
    """The lines that begin from `start` up to `stop`."""

    path: Path
    start: int
    stop: int

    def batches(self, layout: TextLayout, text_format: str | None) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            start, stop = _line_start(file, self.start), _line_start(file, self.stop)
            file.seek(start)
            reader = BlockReader(io.BytesIO(file.read(stop - start)), layout.encoding)
        return _batches(reader, layout, text_format)


class WholeFile(NamedTuple):
    """A file that cannot be entered in the middle, past its first `skipped` bytes of text."""

    path: Path
    encoding: str
    skipped: int

    def batches(self, layout: TextLayout, text_format: str | None) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            reader = BlockReader(unzipped(file), self.encoding)
            reader.take(self.skipped)
            yield from _batches(reader, layout, text_format)


def block_size(layout: TextLayout) -> int:
    return max(MIN_BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * layout.dialect.n_cells)


def blocks(reader: BlockReader, layout: TextLayout, size: int) -> Iterator[TextBlock]:
    try:
        while text := reader.read(size, layout.dialect.syntax):
            yield TextBlock(text)
    except LineError as error:
        yield TextBlock(error)


def _batches(reader: BlockReader, layout: TextLayout, text_format: str | None) -> Iterator[Batch]:
    for block in blocks(reader, layout, block_size(layout)):
        yield from block.batches(layout, text_format)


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
