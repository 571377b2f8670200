"""Reading the start of a text file, and taking from it the lines that its dialect is detected from."""

import re

import numpy as np

from quantize.errors import QuantizeError
from quantize.table.read.errors import LineError
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text.block_reader import BlockReader
from quantize.table.read.text.delimiters import CANDIDATES, Lines
from quantize.table.read.text.dialect import SKIP_HINT
from quantize.table.read.text.records import COMMENT, ROW, Syntax, UnclosedQuoteError, count_lines, find_records
from quantize.text import plural

SAMPLE_BYTES = 1 << 13  # the sample is the lines in this much of the file,
SAMPLE_LINES = 100  # or this many lines if they are long,
FEWEST_LINES = 4  # or down to this many,
LONG_SAMPLE_BYTES = 1 << 17  # once they fill this much

READ_BYTES = 1 << 16  # at a time, at least
MAX_PASSED_MB = 4  # of blank lines and comments, which are passed over in search of rows
MAX_PASSED_BYTES = MAX_PASSED_MB << 20
COMMENTS_ABOVE_ROWS = 2  # so many are always sampled, since one may hold the names, with a rule under it
BYTES_PER_NUL = 400  # text has fewer NUL bytes than one in so many


class TextSample:
    """The first records of a file, past any lines that the user skips. Raises QuantizeError if they are no table."""

    def __init__(self, text: bytes, encoding: str, settings: ReadSettings, *, spans_lines: bool) -> None:
        """`text` is from `read_head`. Unless a quoted cell `spans_lines`, each line is a record."""
        self._encoding = encoding
        self.text = text
        self.index = find_records(text, Syntax(settings.delimiter or CANDIDATES, spans_lines=spans_lines))
        if self.index.unclosed_quote is not None:
            raise UnclosedQuoteError.at(text, self.index.unclosed_quote).moved(settings.skip)
        self.lines = self._first_lines(ROW)
        self.hash_lines = self._first_lines(COMMENT)  # which begin with #, and may yet turn out to be rows
        self._check_is_table(settings.skip)

        if self.lines:
            comments_above = np.flatnonzero(self.index.kinds[: min(self.lines)] == COMMENT).tolist()
            for record in comments_above[-COMMENTS_ABOVE_ROWS:]:
                self.hash_lines[record] = self._decode(record)

    def _decode(self, record: int) -> str:
        return self.text[self.index.span(record)].decode(self._encoding, "surrogateescape")

    def _first_lines(self, kind: int) -> Lines:
        """Return enough of the records of one kind."""
        lines: Lines = {}
        length = 0
        for record in np.flatnonzero(self.index.kinds == kind)[:SAMPLE_BYTES].tolist():
            if length > SAMPLE_BYTES and _are_enough(len(lines), length):
                break
            lines[record] = self._decode(record)
            length += len(lines[record])
        return lines

    def _check_is_table(self, n_skipped: int) -> None:
        all_lines = [*self.lines.values(), *self.hash_lines.values()]
        if len(self.text) >= MAX_PASSED_BYTES and not any(re.search(r"\d", line) for line in all_lines):
            raise QuantizeError(f"has no rows in its first {MAX_PASSED_MB} MB{SKIP_HINT}")
        if not all_lines:
            raise nothing_after(n_skipped) if n_skipped else QuantizeError("is empty")

        n_nuls = sum(line.count("\0") for line in self.lines.values())
        length = sum(map(len, self.lines.values()))
        if n_nuls > length / BYTES_PER_NUL + 1:
            raise QuantizeError("is neither an image nor a table of text")


def nothing_after(n_skipped: int) -> QuantizeError:
    """Return the error for a --skip that leaves no lines."""
    return QuantizeError(f"has nothing after its first {plural(n_skipped, 'line')}")


def _are_enough(n_lines: int, length: int) -> bool:
    return n_lines >= (SAMPLE_LINES if length < LONG_SAMPLE_BYTES else FEWEST_LINES)


def read_head(reader: BlockReader, settings: ReadSettings) -> bytes:
    """Return enough whole records to take the sample from."""
    syntax = Syntax(delimiters=settings.delimiter or CANDIDATES)
    text = b""
    while True:
        index = find_records(text, syntax)
        row_lengths = np.diff(index.ends, prepend=0)[index.kinds == ROW]
        row_bytes = int(row_lengths.sum())
        passed_bytes = len(text) - row_bytes
        if _are_enough(len(row_lengths), row_bytes) or passed_bytes >= MAX_PASSED_BYTES:
            return text
        try:
            more = reader.read(max(READ_BYTES, passed_bytes), syntax)
        except LineError as error:
            raise error.moved(settings.skip + count_lines(text)) from None
        if not more:
            return text
        text += more
