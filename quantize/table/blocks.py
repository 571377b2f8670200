"""Text as blocks of whole records. Blocks stay bytes, in an encoding that keeps ASCII as it is."""

from __future__ import annotations

import codecs
import gzip
import zlib
from typing import IO, Any

import numpy as np

from quantize.cluster.options import Labels
from quantize.errors import QuantizeError
from quantize.kernels import records
from quantize.text import encoding_of

MAX_LINE = 16 * 1024 * 1024
GZIP = b"\x1f\x8b"
DELIMITERS = ",;\t|"


class LineError(QuantizeError):
    """A fault at a line of a block. Whoever knows where the block begins makes the number the file's."""

    def __init__(self, line: int, detail: str) -> None:
        super().__init__(line, detail)
        self.line, self.detail = line, detail

    def __str__(self) -> str:
        return f"line {self.line + 1}{self.detail}"


class UnclosedQuoteError(LineError):
    pass


def count_lines(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)
    return int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))


def record_ends(text: bytes, delimiters: str) -> tuple[Labels, int]:
    """Where each whole record ends, and where a quote opens that is not closed, or -1."""
    opens_cell = np.zeros(256, np.uint8)
    opens_cell[list(f"{delimiters}\r\n".encode())] = 1
    ends = np.empty(len(text) + 1, np.int32)
    count, unclosed = records.find_ends(np.frombuffer(text, np.uint8), opens_cell, ends)
    return ends[:count].copy(), unclosed


def unclosed_quote(text: bytes, at: int) -> LineError:
    return UnclosedQuoteError(count_lines(text[:at]), ": a quote opens here and is not closed")


def unzipped(file: IO[bytes]) -> IO[bytes]:
    """A seekable file from its start, through gzip if it is gzipped."""
    file.seek(0)
    zipped = file.read(2) == GZIP
    file.seek(0)
    if not zipped:
        return file
    return gzip.GzipFile(fileobj=file, mode="rb")  # type: ignore[return-value]


def read_some(file: IO[bytes], size: int) -> bytes:
    try:
        return file.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise QuantizeError(f"is a damaged gzip file ({error})") from None


class Blocks:
    """Reads a stream block by block. Errors count lines from the start of the block that was asked for."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        head = read_some(file, 1 << 16)
        try:
            name = codecs.lookup(encoding or encoding_of(head)).name
            self.recoded = not name.startswith(("ascii", "utf-8", "cp125", "iso8859", "mac-", "cp437", "cp850"))
            self._decoder: Any = codecs.getincrementaldecoder(name)("replace")
            b"a".decode(name, "ignore")
        except LookupError:
            raise QuantizeError(f"{encoding!r} is not a known text encoding") from None
        self.encoding = "utf-8" if self.recoded or name in ("ascii", "utf-8-sig") else name
        self._ended = not head
        self._rest = self._recode(head)
        self.mark = codecs.BOM_UTF8 if self._rest.startswith(codecs.BOM_UTF8) else b""
        self._rest = self._rest[len(self.mark) :]

    def _recode(self, data: bytes) -> bytes:
        return self._decoder.decode(data, not data).encode("utf-8", "replace") if self.recoded else data

    def push_back(self, text: bytes) -> None:
        self._rest = text + self._rest

    def skip(self, length: int) -> None:
        text = b""
        while len(text) < length and (more := self.read(length, "")):
            text += more
        self.push_back(text[length:])

    def read(self, size: int, delimiters: str) -> bytes:
        """About `size` bytes of whole records, each with its line break; nothing at the end."""
        text, self._rest = self._rest, b""
        while True:
            if not self._ended and len(text) < size:
                more = read_some(self._file, size - len(text))
                self._ended = not more
                text += self._recode(more)
                continue
            if self._ended and text and not text.endswith((b"\n", b"\r")):
                text += b"\r\n" if b"\r\n" in text[:4096] else b"\n"
            whole = len(text) - (not self._ended and text.endswith(b"\r"))  # its line feed may be next
            unclosed = -1
            if b'"' in text:
                ends, unclosed = record_ends(text[:whole], delimiters)
                cut = int(ends[-1]) if len(ends) else 0
            else:
                cut = text.rfind(b"\n", 0, whole) + 1 or text.rfind(b"\r", 0, whole) + 1
            if cut or not text:
                self._rest = text[cut:]
                return check_line_lengths(text[:cut])
            if unclosed >= 0 and (self._ended or (len(text) > MAX_LINE and b"\n" in text)):
                raise unclosed_quote(text, unclosed)
            if len(text) > MAX_LINE + 2:
                raise _too_long(0)
            size = min(2 * max(size, len(text)), MAX_LINE + 3)


def check_line_lengths(text: bytes) -> bytes:
    if len(text) > MAX_LINE:
        lengths = np.diff(record_ends(text, "")[0], prepend=0)
        if lengths.max(initial=0) > MAX_LINE + 2:
            raise _too_long(int(lengths.argmax()))
    return text


def _too_long(line: int) -> LineError:
    return LineError(line, f" is longer than {MAX_LINE:,} bytes, over the limit of 16 MB a line")
