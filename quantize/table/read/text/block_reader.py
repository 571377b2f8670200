"""Reading a stream of text in blocks that end where a record ends."""

import codecs
from typing import IO

import numpy as np

from quantize.table.read.errors import LineError
from quantize.table.read.text.records import Syntax, count_lines, find_records
from quantize.text import encoding_of

MAX_LINE = 16 * 1024 * 1024  # bytes, without the line break
MAX_LINE_WITH_BREAK = MAX_LINE + len(b"\r\n")
ENCODING_SAMPLE = 1 << 16  # bytes that show the encoding
LINE_BREAK_SAMPLE = 4096  # bytes that show how lines end
SKIP_BLOCK_BYTES = 1 << 16  # that are read at a time where lines are skipped

# How the names begin of the encodings that keep ASCII as it is, so that their bytes can be parsed undecoded.
_ASCII_COMPATIBLE = ("ascii", "utf-8", "cp125", "iso8859", "mac-", "cp437", "cp850")


def detect_encoding(file: IO[bytes]) -> str:
    """Return Python's own name for the encoding that a file's first bytes show."""
    return codecs.lookup(encoding_of(file.read(ENCODING_SAMPLE))).name


class BlockReader:
    """Reads a stream block by block, past any byte order mark. An encoding such as UTF-16 is recoded as UTF-8.

    Its errors count lines from the start of the block that was asked for.
    """

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self.recodes = not encoding.startswith(_ASCII_COMPATIBLE)
        self.encoding = "utf-8" if self.recodes or encoding in ("ascii", "utf-8-sig") else encoding  # of the blocks
        self._file = file
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._at_end = False
        start = self._read_file(LINE_BREAK_SAMPLE)
        self.bom = codecs.BOM_UTF8 if start.startswith(codecs.BOM_UTF8) else b""
        self._buffer = start.removeprefix(self.bom)  # what has been read from the file, and not yet given out

    def read_bytes(self, length: int) -> bytes:
        """Return exactly so many bytes, or all that are left."""
        self._fill_buffer(length)
        text = self._buffer
        self._buffer = text[length:]
        return text[:length]

    def skip_lines(self, count: int) -> int:
        """Pass over so many lines, whatever quotes they hold. Return their length in bytes."""
        n_bytes = 0
        while count > 0 and (text := self.read(SKIP_BLOCK_BYTES, syntax=None)):
            n_lines = count_lines(text)
            if n_lines > count:
                cut = sum(map(len, text.splitlines(keepends=True)[:count]))
                self._buffer = text[cut:] + self._buffer
                return n_bytes + cut
            n_bytes += len(text)
            count -= n_lines
        return n_bytes

    def read(self, size: int, syntax: Syntax | None) -> bytes:
        """Return about `size` bytes of whole records, each with its line break; or b"" at the end.

        Without a `syntax`, each line is a record. Raises LineError.
        """
        while True:
            self._fill_buffer(size)
            # A file's last line gets a line break if it has none.
            if self._at_end and self._buffer and not self._buffer.endswith((b"\n", b"\r")):
                self._buffer += b"\r\n" if b"\r\n" in self._buffer[:LINE_BREAK_SAMPLE] else b"\n"
            text = self._buffer
            cut, unclosed_quote = self._end_of_last_record(text, syntax)
            if cut or not text:
                self._buffer = text[cut:]
                block = text[:cut]
                _check_line_lengths(block)
                return block

            # Not even one record is whole, so read on, unless that is of no use.
            is_too_many_lines = len(text) > MAX_LINE and b"\n" in text
            if unclosed_quote is not None and (self._at_end or is_too_many_lines):
                syntax = None  # whoever parses these lines tells whether the quote is a stray one, or a fault
                continue
            if len(text) > MAX_LINE_WITH_BREAK:
                raise _line_too_long(0)
            size = min(2 * max(size, len(text)), MAX_LINE_WITH_BREAK + 1)

    def _fill_buffer(self, size: int) -> None:
        """Read until the buffer has `size` bytes, or the file ends."""
        while len(self._buffer) < size and not self._at_end:
            self._buffer += self._read_file(size - len(self._buffer))

    def _end_of_last_record(self, text: bytes, syntax: Syntax | None) -> tuple[int, int | None]:
        """Return where the last whole record ends, or 0; and the offset of a quote that is not closed, or None."""
        stop = len(text)
        if text.endswith(b"\r") and not self._at_end:
            stop -= 1  # its line feed may be next
        if syntax is not None and b'"' in text:
            index = find_records(text[:stop], syntax)
            end = int(index.ends[-1]) if len(index.ends) else 0
            return end, index.unclosed_quote
        last_break = text.rfind(b"\n", 0, stop)
        if last_break < 0:
            last_break = text.rfind(b"\r", 0, stop)
        return last_break + 1, None

    def _read_file(self, size: int) -> bytes:
        data = self._file.read(size)
        self._at_end = not data
        if self.recodes:
            return self._decoder.decode(data, final=self._at_end).encode("utf-8", "replace")
        return data


def _check_line_lengths(text: bytes) -> None:
    if len(text) > MAX_LINE:
        lengths = np.diff(find_records(text, Syntax(delimiters="")).ends, prepend=0)
        if lengths.max(initial=0) > MAX_LINE_WITH_BREAK:
            raise _line_too_long(int(lengths.argmax()))


def _line_too_long(line: int) -> LineError:
    return LineError(line, f" is longer than {MAX_LINE:,} bytes, over the limit of 16 MB a line")
