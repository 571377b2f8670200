"""Delimited text as a source. Its dialect is detected from the first lines, and again if later rows belie that."""

from contextlib import suppress
from itertools import pairwise

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.columns import Selection
from quantize.table.read.batch import LineSummary
from quantize.table.read.errors import LineError
from quantize.table.read.layout import Layout
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text.dialect import detect_dialect
from quantize.table.read.text.parse import BlockParser, TextLayout, WrongDialectError
from quantize.table.read.text.pieces import LinesSource
from quantize.table.read.text.quotes import lines_if_stray
from quantize.table.read.text.records import UnclosedQuoteError, count_lines, find_records
from quantize.table.read.text.sample import TextSample, read_head

# A block grows with the columns, so wider tables are parsed one block at a time.
MAX_PARALLEL_COLUMNS = 5000
MAX_HELD_BLOCKS = 16  # in memory at once, of about a megabyte each


class Source(LinesSource):
    """A file of delimited text. It is the lines that the user skips, then a preamble, then the rows."""

    layout: TextLayout
    text_formats = ("csv", "tsv")

    def __init__(self, source: Input, settings: ReadSettings, *, hash_is_data: bool = False) -> None:
        """With `hash_is_data`, a line that begins with # and a word is a row, however few there are."""
        super().__init__(source, settings)
        with source.open() as file:
            reader = self.start_reading(file)
            self.skipped_bytes = reader.skip_lines(settings.skip)
            head = read_head(reader, settings)
        self._hash_is_data = hash_is_data
        self._late_rows: list[str] = []
        sample = self._detect_from_head(head, reader.encoding)

        preamble = self.layout.dialect.preamble
        ends = sample.index.ends[: preamble.n_records].tolist()
        self.preamble_records = [head[start:stop] for start, stop in pairwise([0, *ends])]  # with line breaks
        self.has_names = bool(preamble.header)
        self.notices = preamble.notices
        self.rows_start = self.skipped_bytes + max(ends, default=0)

    def _detect_from_head(self, head: bytes, encoding: str) -> TextSample:
        """Set the layout, and return the sample that it is detected from, in which no stray quote has hidden rows."""

        def detect(*, spans_lines: bool) -> TextSample:
            sample = TextSample(head, encoding, self.settings, spans_lines=spans_lines)
            self._lines = sample.lines
            self._hash_lines = sample.hash_lines
            self._detect_layout(encoding)
            return sample

        def has_stray_quote() -> bool:
            dialect = self.layout.dialect
            return lines_if_stray(head, find_records(head, dialect.syntax), dialect, encoding) is not None

        try:
            sample = detect(spans_lines=True)
        except QuantizeError:
            with suppress(QuantizeError):
                sample = detect(spans_lines=False)
                if has_stray_quote():
                    return sample
            raise
        return detect(spans_lines=False) if has_stray_quote() else sample

    def _detect_layout(self, encoding: str) -> None:
        try:
            dialect = detect_dialect(
                self._lines,
                self._hash_lines,
                self.settings,
                late_rows=self._late_rows,
                hash_is_data=self._hash_is_data,
            )
        except LineError as error:
            raise error.moved(self.settings.skip) from None
        self.layout = TextLayout(
            columns=dialect.columns_and_items(),
            selection=Selection(()),
            missing=self.settings.missing,
            dialect=dialect,
            encoding=encoding,
        )

    def pieces_at_once(self, slots: int) -> int:
        if self.layout.dialect.n_cells > MAX_PARALLEL_COLUMNS:
            return 1
        return min(super().pieces_at_once(slots), MAX_HELD_BLOCKS)

    def lines_above_rows(self) -> LineSummary:
        header_end = max(self.layout.dialect.preamble.header, default=-1) + 1
        below_header = BlockParser(b"".join(self.preamble_records[header_end:]), self.layout)
        return LineSummary(
            lines=self.settings.skip + count_lines(b"".join(self.preamble_records)),
            commented_rows=below_header.count_commented_rows(),
        )

    def redetect_layout(self, fault: QuantizeError) -> bool:
        if isinstance(fault, UnclosedQuoteError) and self.settings.on_workers and not self.records_span_lines:
            self.records_span_lines = True  # a worker's range may have been cut inside a quoted cell
            return True
        if not isinstance(fault, WrongDialectError):
            return False
        old_dialect = self.layout.dialect
        self._late_rows += fault.late_rows
        self._detect_layout(self.layout.encoding)
        return self.layout.dialect != old_dialect

    def earlier_rows_are_valid(self, before: Layout, earlier: LineSummary) -> bool:
        assert isinstance(before, TextLayout)
        if self.layout == before:  # then it is the pieces that were cut wrongly
            return False
        misread_marks = earlier.has_decimal_mark and self.layout.dialect.decimal != before.dialect.decimal
        return self.layout.selection == before.selection and not misread_marks
