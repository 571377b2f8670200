"""Delimited text, gzipped or not."""

import re
from collections.abc import Sequence

import numpy as np

from quantize.errors import QuantizeError
from quantize.inputs import Input, unzipped
from quantize.table.columns import Selection, inert, quoted
from quantize.table.read import Layout, LineError, Schema, Surroundings
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text import cells, dialect
from quantize.table.read.text.parse import Block, MisledError, TextLayout, output_delimiter, with_tabs
from quantize.table.read.text.pieces import LinesSource
from quantize.table.read.text.records import (
    COMMENT,
    ROW,
    BlockReader,
    FoundRecords,
    Syntax,
    UnclosedQuoteError,
    count_lines,
    find_records,
)
from quantize.text import plain, plural

# The dialect is judged by the lines in the first 8 kB; by 100 if they are long, or by 4 if they fill 128 kB.
SAMPLE_BYTES, SAMPLE_LINES, LONG_SAMPLE_BYTES, FEWEST_LINES = 1 << 13, 100, 1 << 17, 4
READ_BYTES, MAX_HEAD_BYTES = 1 << 16, 1 << 22  # blank lines and comments are passed over up to the second
BYTES_PER_NUL = 400  # text has fewer NUL bytes than one in so many
# Arrow takes 10 kB a column for each block that it is parsing, so wide tables are parsed one block at a time.
MAX_PARALLEL_COLUMNS, MAX_HELD_BYTES = 5000, 1 << 24


class Source(LinesSource):
    layout: TextLayout
    text_formats = ("csv", "tsv")

    def __init__(self, source: Input, settings: ReadSettings, hash_is_data: bool = False) -> None:
        """With `hash_is_data`, a line that begins with # is a row, however few there are."""
        super().__init__(source, settings)
        self._hash_is_data = hash_is_data
        self._later: list[str] = []  # rows that the first ones did not foretell
        with source.open() as file:
            reader = self.reader(file)
            self._skipped_bytes = reader.skip_lines(settings.skip)
            head, found = self._read_head(reader)

        def sample(kind: int) -> dict[int, str]:
            lines: dict[int, str] = {}
            size = 0
            for place in np.flatnonzero(found.kinds == kind)[:SAMPLE_BYTES].tolist():
                if size > SAMPLE_BYTES and len(lines) >= (SAMPLE_LINES if size < LONG_SAMPLE_BYTES else FEWEST_LINES):
                    break
                lines[place] = head[found.span(place)].decode(reader.encoding, "surrogateescape")
                size += len(lines[place])
            return lines

        self._lines, self._hashed = sample(ROW), sample(COMMENT)
        if len(head) >= MAX_HEAD_BYTES and not any(
            re.search(r"\d", line) for line in (self._lines | self._hashed).values()
        ):
            raise QuantizeError(f"has no rows in its first {MAX_HEAD_BYTES >> 20} MB{dialect.SKIP_HINT}")
        if not self._lines and not self._hashed:
            raise QuantizeError(
                f"has nothing after its first {plural(settings.skip, 'line')}" if settings.skip else "is empty"
            )
        if (
            sum(line.count("\0") for line in self._lines.values())
            > sum(map(len, self._lines.values())) / BYTES_PER_NUL + 1
        ):
            raise QuantizeError("is neither an image nor a table of text")
        if self._lines and (above := np.flatnonzero(found.kinds[: min(self._lines)] == COMMENT)[-2:].tolist()):
            self._hashed |= {
                place: head[found.span(place)].decode(reader.encoding, "surrogateescape") for place in above
            }
        self._detect(reader.encoding)
        header, body = self.layout.dialect.header, min(self.layout.dialect.body, len(found.ends))
        self._preamble = head[: found.span(body - 1).stop] if body else b""
        self.rows_start = self._skipped_bytes + len(self._preamble)
        self._header_span = None if header is None else found.span(header)
        self.named = header is not None

    def _read_head(self, reader: BlockReader) -> tuple[bytes, FoundRecords]:
        """Enough whole records to judge the dialect by."""
        head, syntax = b"", Syntax(self.settings.delimiter or ",;\t|")
        while True:
            found = find_records(head, syntax)
            lengths = np.diff(found.ends, prepend=0)[found.kinds == ROW]
            enough = SAMPLE_LINES if lengths.sum() < LONG_SAMPLE_BYTES else FEWEST_LINES
            if len(lengths) >= enough or len(head) - lengths.sum() >= MAX_HEAD_BYTES:
                return head, found
            try:
                more = reader.read(max(READ_BYTES, len(head) - int(lengths.sum())), syntax)
            except LineError as error:
                raise error.moved(self.settings.skip + count_lines(head)) from None
            if not more:
                return head, found
            head += more

    def _detect(self, encoding: str) -> None:
        try:
            found = dialect.detect(self._lines, self._hashed, self._hash_is_data, self.settings, self._later)
        except LineError as error:
            raise error.moved(self.settings.skip) from None
        self.layout = TextLayout(found.columns, Selection(()), self.settings.missing, found, encoding)

    def pieces_at_once(self, slots: int) -> int:
        if self.layout.dialect.n_cells > MAX_PARALLEL_COLUMNS:
            return 1
        return max(1, min(super().pieces_at_once(slots), MAX_HELD_BYTES // self.layout.block_bytes))

    def record_shape(self) -> tuple[str, ...]:
        return (self.layout.dialect.delimiter, *super().record_shape()[1:])

    def revise(self, fault: QuantizeError) -> bool:
        if isinstance(fault, UnclosedQuoteError) and self.settings.on_workers and not self.records_span_lines:
            self.records_span_lines = True
            return True
        if not isinstance(fault, MisledError):
            return False
        before, self._later = self.layout.dialect, self._later + fault.records
        self._detect(self.layout.encoding)
        return self.layout.dialect != before

    def rows_stand(self, before: Layout, earlier: Surroundings) -> bool:
        assert isinstance(before, TextLayout)
        same_mark = self.layout.dialect.decimal == before.dialect.decimal or not earlier.has_decimal_mark
        return self.layout != before and self.layout.selection == before.selection and same_mark

    def is_widest(self, schema: Schema) -> bool:
        parsed = set(self.layout.selection.parsed)
        return all(kind == ("double" if at in parsed else "string") for at, kind in enumerate(schema.types))

    def head(self, added: Sequence[str], row_format: str) -> bytes:
        """The header is rewritten only for tsv, or if a name is repeated or could act as a formula."""
        with self.input.open() as file:
            start = self.bom + BlockReader(unzipped(file), self.file_encoding).take(self._skipped_bytes)
        span = self._header_span
        if span is None:
            return start + self._preamble
        found, encoding = self.layout.dialect, self.layout.encoding
        line, delimiter = self._preamble[span].decode(encoding, "surrogateescape"), output_delimiter(found, row_format)
        text = line.rstrip("\r\n")
        ending = line[len(text) :]
        written = cells.split(text, found.delimiter)
        safe = [inert(column.name) for column in found.columns]
        as_written = all(
            plain(cell) == cell and name in (cell, inert(cell[1:]))
            for cell, name in zip(found.header_cells, safe, strict=True)
        )
        if not as_written and not any("\ud800" <= letter <= "\udfff" for letter in text):
            written, text = safe, delimiter.join(quoted(name, delimiter) for name in safe)
        elif delimiter == "\t" != found.delimiter:
            text = with_tabs(text, found)
        if len(written) == len(found.columns) and found.delimiter.strip(" "):
            text += delimiter * (found.n_cells - len(written))
        header = delimiter.join([text, *added]) + ending
        return (
            start
            + self._preamble[: span.start]
            + header.encode(encoding, "surrogateescape")
            + self._preamble[span.stop :]
        )

    def notices(self) -> list[str]:
        return list(self.layout.dialect.notices)

    def above_rows(self) -> Surroundings:
        above = self._preamble if self._header_span is None else self._preamble[self._header_span.stop :]
        return Surroundings(
            self.settings.skip + count_lines(self._preamble), Block(above, self.layout).commented_rows()
        )
