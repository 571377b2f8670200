"""Pieces of a table's file, which a worker reads on its own by the client's layout."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from quantize.cluster.points import Points
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError
from quantize.table import arrays
from quantize.table.blocks import MAX_LINE, Blocks, unzipped
from quantize.table.centroids import Centroids
from quantize.table.labels import Labeled, Labeler
from quantize.table.parse import Layout, Part, parse
from quantize.table.read import numbered_from, stacked
from quantize.table.totals import Sums, drop_row


@dataclass(frozen=True)
class Piece:
    path: Path
    layout: Layout
    form: str  # "rows" of an array; "lines" or "records" of text; or "whole", for a file that cannot be entered
    start: int  # in rows, or in bytes. A piece of lines takes those that begin within it
    stop: int
    encoding: str | None = None  # as the user gave it
    drop_last: bool = False  # its last complete row is the file's total


@dataclass
class Census:
    """What a piece holds, less the numbers."""

    rows: int = 0
    missing: int = 0
    lines: int = 0
    sums: Sums = field(default_factory=Sums)
    fault: QuantizeError | None = None


def load(piece: Piece) -> tuple[Points, Census]:
    census, blocks = Census(), []
    try:
        for part in _parts(piece, with_text=False):
            blocks.append(part.rows)
            census.rows, census.missing, census.lines = (
                census.rows + len(blocks[-1]),
                census.missing + part.missing,
                census.lines + part.lines,
            )
            if piece.form != "rows":
                census.sums.add(Sums(part, piece.layout))
    except QuantizeError as fault:
        census.fault, blocks = fault, []
    return stacked(blocks, piece.layout), census


def label(piece: Piece, model: Centroids, with_text: bool) -> Labeled:
    labeler = Labeler(model, piece.layout)
    done = [labeler.label(part, with_text) for part in _parts(piece, with_text)]
    tally = Tally.total([Tally.empty(model.centers), *(part.tally for part in done)])
    return Labeled(b"".join(part.text for part in done), tally, sum(part.zero_rows for part in done))


def record_cuts(piece: Piece, size: int) -> list[int]:
    """Offsets at which whole records begin. It takes a scan, since a line break may be inside a quoted cell."""
    cuts = [piece.start]
    with piece.path.open("rb") as file:
        file.seek(piece.start)
        blocks = Blocks(file, "latin-1")
        try:
            while text := blocks.read(size, piece.layout.dialect.cell_openers):
                cuts.append(min(cuts[-1] + len(text), piece.stop))
        except QuantizeError:  # which loading will meet again, and number
            cuts.append(min(cuts[-1] + 2 * MAX_LINE, piece.stop))
    return cuts


def _parts(piece: Piece, with_text: bool) -> Iterator[Part]:
    if not piece.drop_last:
        yield from _read(piece, with_text)
        return
    parts = list(_read(piece, with_text))
    last = next(part for part in reversed(parts) if len(part.rows))
    drop_row(last, Sums(last, piece.layout).last_place)
    yield from parts


def _read(piece: Piece, with_text: bool) -> Iterator[Part]:
    layout = piece.layout
    with piece.path.open("rb") as file:
        if piece.form == "rows":
            yield from arrays.parts(
                arrays.load(unzipped(file))[piece.start : piece.stop], layout, with_text, piece.start
            )
            return
        if piece.form == "whole":
            blocks = Blocks(unzipped(file), piece.encoding)
            blocks.skip(piece.start)
        else:
            start, stop = (_line_start(file, at) if piece.form == "lines" else at for at in (piece.start, piece.stop))
            file.seek(start)
            blocks = Blocks(io.BytesIO(file.read(stop - start)), layout.encoding)
        line = 0
        while True:
            with numbered_from(line):
                if not (text := blocks.read(layout.block_size, layout.dialect.cell_openers)):
                    return
                part = parse(text, layout)
            line += part.lines
            yield part


def _line_start(file: io.BufferedReader, at: int) -> int:
    """The first offset from `at` on that follows a line break."""
    if not at:
        return 0
    for size in (1 << 12, MAX_LINE + 3):
        file.seek(at - 1)
        codes = np.frombuffer(file.read(size), np.uint8)
        breaks = (codes[:-1] == 10) | ((codes[:-1] == 13) & (codes[1:] != 10))
        if breaks.any():
            return at + int(breaks.argmax())
    return at - 1 + len(codes)
