"""Text as blocks of whole records. Blocks stay bytes, in an encoding that keeps ASCII as it is."""

import codecs
import re
from functools import cache
from typing import IO, NamedTuple

import numpy as np

from quantize.arrays import Labels, Uint8s
from quantize.inputs import read_some
from quantize.kernels.text import records as kernel
from quantize.table.read import LineError
from quantize.text import encoding_of

MAX_LINE = 16 * 1024 * 1024
ENCODING_SAMPLE = 1 << 16
LINE_ENDING_SAMPLE = 4096
SKIP_BYTES = 1 << 16

OPENS_CELL, PADDING, FILLER, AFTER_HASH = 1, 2, 4, 8  # the bits of a byte's class; see kernels.records
ROW, BLANK, COMMENT = 0, 1, 2  # the kinds of record

# Beginnings that give a record another kind: a spreadsheet's error such as #N/A, and Markdown's fence around a table.
_EXCEPTIONS = ((b"#", rb"#(?:N/A|[A-Z/0]+[!?])", ROW), (b"`", rb"```", COMMENT))
_KEEPS_ASCII = ("ascii", "utf-8", "cp125", "iso8859", "mac-", "cp437", "cp850")


class UnclosedQuoteError(LineError):
    pass


class Syntax(NamedTuple):
    """What it takes to find records."""

    delimiters: str  # a quote counts after any of these
    hash_is_data: bool = False  # rows begin with #, so only `# ` begins a comment


class FoundRecords(NamedTuple):
    ends: Labels  # (records,) where each ends, line break included
    kinds: Uint8s  # (records,) ROW, BLANK or COMMENT
    unclosed: int  # where a quote opens that is not closed, or -1

    def span(self, record: int) -> slice:
        return slice(int(self.ends[record - 1]) if record else 0, int(self.ends[record]))


@cache
def _classes(syntax: Syntax) -> Uint8s:
    classes = np.zeros(256, np.uint8)
    classes[list(f"{syntax.delimiters}\r\n".encode())] |= OPENS_CELL
    classes[[ord(" ")]] |= PADDING
    classes[list(f"{syntax.delimiters} \t\x1a".encode())] |= FILLER  # DOS ends a file with Ctrl-Z
    classes[list(b" \t\r\n") if syntax.hash_is_data else slice(None)] |= AFTER_HASH
    return classes


def find_records(text: bytes, syntax: Syntax) -> FoundRecords:
    """The whole records of a text."""
    ends, kinds = np.empty(len(text) + 1, np.int32), np.empty(len(text) + 1, np.uint8)
    count, unclosed = kernel.find_ends(np.frombuffer(text, np.uint8), _classes(syntax), ends, kinds)
    found = FoundRecords(ends[:count].copy(), kinds[:count].copy(), unclosed)
    for sign, pattern, kind in _EXCEPTIONS:
        starts = [match.start() for match in re.finditer(pattern, text)] if sign in text else []
        for record, start in zip(np.searchsorted(found.ends, starts, "right").tolist(), starts, strict=True):
            if record < count and found.span(record).start == start:
                found.kinds[record] = kind
    return found


def only_rows(text: bytes, found: FoundRecords) -> bytes:
    out = np.empty(len(text), np.uint8)
    return out[: kernel.keep_rows(np.frombuffer(text, np.uint8), found.ends, found.kinds, out)].tobytes()


def count_lines(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)
    return int(np.count_nonzero(codes == ord("\n")) or np.count_nonzero(codes == ord("\r")))


def unclosed_quote(text: bytes, at: int) -> LineError:
    return UnclosedQuoteError(count_lines(text[:at]), ": a quote opens here and is not closed")


def detect_encoding(file: IO[bytes]) -> str:
    return codecs.lookup(encoding_of(read_some(file, ENCODING_SAMPLE))).name


class BlockReader:
    """Reads a stream block by block. Errors count lines from the start of the block that was asked for."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file = file
        self.recoded = not encoding.startswith(_KEEPS_ASCII)
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self.encoding = "utf-8" if self.recoded or encoding in ("ascii", "utf-8-sig") else encoding  # of the blocks
        self._ended = False
        self._rest = self._more(LINE_ENDING_SAMPLE)
        self.bom = codecs.BOM_UTF8 if self._rest.startswith(codecs.BOM_UTF8) else b""
        self._rest = self._rest[len(self.bom) :]

    def _more(self, size: int) -> bytes:
        data = read_some(self._file, size)
        self._ended = not data
        return self._decoder.decode(data, self._ended).encode("utf-8", "replace") if self.recoded else data

    def take(self, length: int) -> bytes:
        """Exactly so many bytes, or all that are left."""
        parts = [self._rest]
        while (held := sum(map(len, parts))) < length and not self._ended:
            parts.append(self._more(length - held))
        text = b"".join(parts)
        self._rest = text[length:]
        return text[:length]

    def skip_lines(self, count: int) -> int:
        """Pass over so many lines, whatever quotes they hold. Returns their length."""
        length = 0
        while count and (text := self.read(SKIP_BYTES, None)):
            found = count_lines(text)
            cut = len(text) if found <= count else sum(map(len, text.splitlines(keepends=True)[:count]))
            count, length, self._rest = max(count - found, 0), length + cut, text[cut:] + self._rest
        return length

    def read(self, size: int, syntax: Syntax | None) -> bytes:
        """About `size` bytes of whole records, each with its line break, or of lines for no syntax; b"" at the end."""
        text, self._rest = self._rest, b""
        while True:
            if not self._ended and len(text) < size:
                text += self._more(size - len(text))
                continue
            if self._ended and text and not text.endswith((b"\n", b"\r")):
                text += b"\r\n" if b"\r\n" in text[:LINE_ENDING_SAMPLE] else b"\n"
            whole = len(text) - (not self._ended and text.endswith(b"\r"))  # its line feed may be next
            unclosed = -1
            if syntax and b'"' in text:
                ends, _, unclosed = find_records(text[:whole], syntax)
                cut = int(ends[-1]) if len(ends) else 0
            else:
                cut = text.rfind(b"\n", 0, whole) + 1 or text.rfind(b"\r", 0, whole) + 1
            if cut or not text:
                self._rest = text[cut:]
                return _check_line_lengths(text[:cut])
            if unclosed >= 0 and (self._ended or (len(text) > MAX_LINE and b"\n" in text)):
                raise unclosed_quote(text, unclosed)
            if len(text) > MAX_LINE + 2:
                raise _too_long(0)
            size = min(2 * max(size, len(text)), MAX_LINE + 3)


def _check_line_lengths(text: bytes) -> bytes:
    if len(text) > MAX_LINE:
        lengths = np.diff(find_records(text, Syntax("")).ends, prepend=0)
        if lengths.max(initial=0) > MAX_LINE + 2:
            raise _too_long(int(lengths.argmax()))
    return text


def _too_long(line: int) -> LineError:
    return LineError(line, f" is longer than {MAX_LINE:,} bytes, over the limit of 16 MB a line")
