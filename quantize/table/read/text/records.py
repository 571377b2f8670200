"""Finding the records in a block of text, and their kinds. The text is bytes, in an encoding that keeps ASCII as is."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from quantize.arrays import Labels, Uint8s
from quantize.kernels.text import records as kernel
from quantize.table.read.errors import LineError

# The kinds of record. The kernel has the first three too.
ROW = 0
BLANK = 1
COMMENT = 2
FOOTER = 3  # text below the table, which only reading its cells can tell from a row

# The bits of a byte's class, which the kernel's `find_ends` explains.
OPENS_CELL = 1
PADDING = 2
FILLER = 4
AFTER_HASH = 8

_SPREADSHEET_ERROR = rb"#(?:N/A|[A-Z/0]+[!?])"
_MARKDOWN_FENCE = rb"```"


class UnclosedQuoteError(LineError):
    """A quoted cell does not end, or not within the block."""

    @staticmethod
    def at(text: bytes, offset: int) -> UnclosedQuoteError:
        """Return the error for the quote at this offset in a text."""
        return UnclosedQuoteError(count_lines(text[:offset]), ": a quote opens here and is not closed")


class Syntax(NamedTuple):
    """What it takes to find records."""

    delimiters: str  # a quote counts after any of these
    hash_is_data: bool = False  # rows begin with #, so only `# ` begins a comment
    spans_lines: bool = True  # a quoted cell may hold line breaks


class RecordIndex(NamedTuple):
    """The whole records of a text. They stop before any record whose quote is not closed."""

    ends: Labels  # (records,) where each ends, line break included
    kinds: Uint8s  # (records,) ROW, BLANK or COMMENT
    unclosed_quote: int | None = None  # the offset of that quote

    def span(self, record: int) -> slice:
        """Return where a record lies in the text."""
        start = int(self.ends[record - 1]) if record else 0
        return slice(start, int(self.ends[record]))


def find_records(text: bytes, syntax: Syntax) -> RecordIndex:
    """Return the whole records of a text."""
    if not syntax.spans_lines:
        text = text.replace(b'"', b"'")
    ends = np.empty(len(text) + 1, np.int32)
    kinds = np.empty(len(text) + 1, np.uint8)
    count, unclosed = kernel.find_ends(np.frombuffer(text, np.uint8), _byte_classes(syntax), ends, kinds)
    index = RecordIndex(ends[:count].copy(), kinds[:count].copy(), unclosed if unclosed >= 0 else None)

    # The tests for one byte spare most texts a search.
    if b"#" in text:
        _set_kind(index, text, beginning=_SPREADSHEET_ERROR, kind=ROW)
    if b"`" in text:
        _set_kind(index, text, beginning=_MARKDOWN_FENCE, kind=COMMENT)
    return index


def count_lines(text: bytes) -> int:
    """Return how many line feeds a text has or, if it has none, how many carriage returns."""
    codes = np.frombuffer(text, np.uint8)
    return int(np.count_nonzero(codes == ord("\n")) or np.count_nonzero(codes == ord("\r")))


def line_ends(lines: Sequence[bytes]) -> Labels:
    """Return where each of some lines ends, once they are joined."""
    return np.cumsum(list(map(len, lines)), dtype=np.int32)


def _set_kind(index: RecordIndex, text: bytes, *, beginning: bytes, kind: int) -> None:
    """Give another kind to the records that begin with a pattern."""
    offsets = [match.start() for match in re.finditer(beginning, text)]
    records = np.searchsorted(index.ends, offsets, side="right").tolist()
    for record, offset in zip(records, offsets, strict=True):
        if record < len(index.ends) and index.span(record).start == offset:
            index.kinds[record] = kind


@cache
def _byte_classes(syntax: Syntax) -> Uint8s:
    """Return the (256,) bits that tell the kernel what each byte means."""
    delimiters = list(syntax.delimiters.encode())
    classes = np.zeros(256, np.uint8)
    classes[[*delimiters, *b"\r\n"]] |= OPENS_CELL
    classes[ord(" ")] |= PADDING
    classes[[*delimiters, *b" \t\x1a"]] |= FILLER  # DOS ends a file with Ctrl-Z
    if syntax.hash_is_data:
        classes[list(b" \t\r\n")] |= AFTER_HASH
    else:
        classes |= AFTER_HASH
    return classes
