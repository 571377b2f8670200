"""Reading a table, of text or `.npy`, whole or part by part."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, pairwise
from typing import IO

import numpy as np

from quantize import parallel
from quantize.cluster.points import Points, Rows
from quantize.errors import QuantizeError
from quantize.table import arrays, columns
from quantize.table.blocks import DELIMITERS, Blocks, LineError, count_lines, read_some, record_ends, unzipped
from quantize.table.dialect import Dialect, Overrides, settle
from quantize.table.parse import Layout, Part, SurpriseError, parse
from quantize.table.totals import Sums, drop_row
from quantize.text import plural


class Reader:
    """One file. `names`, if given, are the columns of a saved table, which the file's must match."""

    def __init__(self, file: IO[bytes], overrides: Overrides, names: Sequence[str] | None = None) -> None:
        self._file, self._overrides, self._names = file, overrides, names
        self._later: list[str] = []
        self._blocks: Blocks | None = None
        self.rows = self.missing = 0
        self.dropped_total = False
        self.array = arrays.load(unzipped(file)) if read_some(unzipped(file), 6) == arrays.MAGIC else None
        if self.array is not None:
            self.preamble, self.mark, self.recoded = [arrays.header(self.array).encode()], b"", False
            self.layout = self._select(arrays.dialect(self.array), "utf-8")
        else:
            self._open()

    def _open(self) -> Blocks:
        """Settle the layout from the start of the file, and stand at the first row."""
        blocks = self._blocks = Blocks(unzipped(self._file), self._overrides.encoding)
        openers = self._overrides.delimiter or DELIMITERS
        head = b""
        while len(ends := record_ends(head, openers)[0]) < (100 if len(head) < 1 << 18 else 3):
            with numbered_from(count_lines(head)):
                more = blocks.read(1 << 16, openers)
            if not more:
                break
            head += more
        starts = [0, *ends[:3000].tolist()]
        pieces = [head[start:end] for start, end in pairwise(starts)]
        self._head = [piece.decode(blocks.encoding, "surrogateescape") for piece in pieces]
        self.layout = self._select(settle(self._head, self._overrides, self._later), blocks.encoding)
        self.preamble, self.mark, self.recoded = (pieces[: self.layout.dialect.body], blocks.mark, blocks.recoded)
        blocks.push_back(head[starts[self.layout.dialect.body] :])
        return blocks

    def _select(self, dialect: Dialect, encoding: str) -> Layout:
        wanted, weight = self._overrides.columns, self._overrides.weight
        if self._names is None:
            selection = columns.select(dialect.columns, wanted, weight)
        else:
            named = dialect.header is not None and (self.array is None or self.array.dtype.names is not None)
            selection = columns.match(dialect.columns, self._names, wanted, weight, named)
        return Layout(dialect, selection, encoding)

    def learn(self, surprise: SurpriseError) -> None:
        """Settle the layout again, with rows that the start did not foretell."""
        before = self.layout
        self._later += surprise.records
        self.layout = self._select(settle(self._head, self._overrides, self._later), before.encoding)
        if self.layout == before:
            raise QuantizeError("mixes ways of writing numbers; say which with --decimal and --columns")

    def parts(self, with_text: bool = True, totals: bool = True) -> Iterator[Part]:
        """The rows, in order and in bounded memory. Raises SurpriseError if earlier parts lack a column."""
        self.rows = self.missing = 0
        self.dropped_total = False
        held: list[Part] = []  # from a part that ends in what may be the total, until more rows come
        sums = Sums()
        for part, part_sums in self._array_parts(with_text) if self.array is not None else self._text_parts():
            self.missing += part.missing
            self.rows += len(part.values) if part.complete is None else int(part.complete.sum())
            if part_sums.rows:
                yield from held
                held = []
            sums.add(part_sums)
            if totals and sums.ends_in_total() and len(held) < 64:
                held.append(part)
            else:
                yield from held
                yield part
                held = []
        if held and held[0].rows.size:
            drop_row(held[0], sums.last_place)
            self.rows, self.dropped_total = self.rows - 1, True
        yield from held

    def _array_parts(self, with_text: bool) -> Iterator[tuple[Part, Sums]]:
        assert self.array is not None
        return ((part, Sums()) for part in arrays.parts(self.array, self.layout, with_text))

    def _text_parts(self) -> Iterator[tuple[Part, Sums]]:
        blocks, self._blocks = self._blocks or self._open(), None
        line = count_lines(b"".join(self.preamble))
        seen = False

        def attempt(text: bytes | QuantizeError) -> tuple[Part, Sums] | QuantizeError:
            try:
                return (
                    text
                    if isinstance(text, QuantizeError)
                    else (part := parse(text, self.layout), Sums(part, self.layout))
                )
            except QuantizeError as error:
                return error

        texts = self._texts(blocks)
        while wave := list(islice(texts, self.wave)):
            layout = self.layout
            for text, outcome in zip(wave, parallel.run(attempt, wave), strict=True):
                outcome = outcome if layout is self.layout else attempt(text)
                while isinstance(outcome, SurpriseError):
                    self.learn(outcome)
                    # Earlier rows stand unless they lack a column, or were read with the other decimal mark.
                    if line > len(self.preamble) and (
                        self.layout.names != layout.names
                        or (seen and self.layout.dialect.decimal != layout.dialect.decimal)
                    ):
                        raise outcome
                    outcome = attempt(text)
                if isinstance(outcome, QuantizeError):
                    with numbered_from(line):
                        raise outcome
                seen = seen or layout.dialect.decimal.encode() in outcome[0].text
                line += outcome[0].lines
                yield outcome

    def _texts(self, blocks: Blocks) -> Iterator[bytes | QuantizeError]:
        """The blocks, then any fault in reading on, which must wait its turn for its line number."""
        try:
            while text := blocks.read(self.layout.block_size, self.layout.dialect.cell_openers):
                yield text
        except QuantizeError as error:
            yield error

    @property
    def wave(self) -> int:
        """How many blocks to work on at once."""
        if self.layout.dialect.cells > 5000:  # Arrow takes 10 kB a column for each block that it is parsing
            return 1
        return max(1, min(4 * parallel.thread_count(), (1 << 24) // self.layout.block_size))

    def read(self) -> Points:
        """All the complete rows."""
        while True:
            with suppress(SurpriseError):
                return stacked((part.rows for part in self.parts(with_text=False)), self.layout)

    def check_rows(self) -> None:
        if not self.rows:
            raise QuantizeError("has no rows without a missing value; leave out a column with --columns")

    def notices(self) -> list[str]:
        """What was left out, once the rows have been read."""
        dialect, parsed = self.layout.dialect, set(self.layout.selection.parsed)
        notices = []
        top = dialect.body if dialect.header is None else dialect.header
        if titles := [line for line in self.preamble[:top] if line.strip(b" \t\r\n,;") and b"sep=" not in line[:5]]:
            notices.append(f"skipped {plural(len(titles), 'title line')}")
        unused = [column.name for place, column in enumerate(dialect.columns) if place not in parsed]
        if unused and self._overrides.columns is None and self._names is None:
            notices.append(f"left out {'column' if len(unused) == 1 else 'columns'} {columns.listed(unused)}")
        if dialect.columns[0].name == "cluster" and "count" in self.layout.names and self._overrides.weight is None:
            notices.append("count is used as a coordinate; --weight count makes it the weight")
        if self.missing:
            notices.append(f"left out {plural(self.missing, 'row')} with a missing value")
        if self.dropped_total:
            notices.append("left out the last row, which is the sum of the others")
        return notices


def stacked(blocks: Iterable[Rows], layout: Layout) -> Points:
    """Blocks of parsed columns as points. The arrays grow in place, so the numbers are never held twice."""
    width, count, weighted = len(layout.names), 0, layout.selection.weight is not None
    rows, weights = np.empty((0, width)), np.empty(0)

    def resize(length: int) -> None:
        rows.resize((length, width), refcheck=False)
        weights.resize(length * weighted, refcheck=False)

    for block in blocks:
        if not len(rows):
            rows = np.empty((0, block.shape[1] - weighted), block.dtype)
            width = rows.shape[1]  # the first block may have shown a blank column to hold numbers
        if count + len(block) > len(rows):
            resize(max(count + len(block), len(rows) * 9 // 8))
        rows[count : count + len(block)] = block[:, :width]
        if weighted:
            weights[count : count + len(block)] = block[:, -1]
        count += len(block)
    resize(count)
    return Points(rows, weights)


@contextmanager
def numbered_from(line: int) -> Iterator[None]:
    try:
        yield
    except LineError as error:
        raise type(error)(line + error.line, error.detail) from None
