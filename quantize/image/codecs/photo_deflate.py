"""A deflate encoder for the scanlines of dithered photographs.

On those it comes within about 1.5% of libdeflate's optimal parsing, in about a fifth of the time, and threads can share
the work. kernels/image/deflate_parse.py explains the method.
"""

import math
from functools import cache
from typing import NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.kernels.image import deflate_blocks, deflate_parse

# The numbers of bytes by which matches are looked up. Each key costs a pass, and saves about 0.5% of the file.
KEY_LENGTHS = (3, 4, 7)
QUICK_KEY_LENGTHS = (3, 6)
MAX_THOROUGH_BYTES = 1_100_000  # a megapixel; beyond it the quick keys are used, since the wait begins to show

STRIP_BYTES = 1 << 18  # that one thread compresses at a time
SECTION_BYTES = 1 << 14  # that are parsed at the same prices. Fewer tell too little about the next section.

# These follow from deflate_format.pxd and deflate_parse.pxd.
WINDOW_BYTES = 1 << 15
LITERAL_HEAD = 259
N_COUNTS = 317
HASH_SLOTS = 1 << 16
PADDING_BYTES = 16  # the kernel reads this far before the data

MAX_BLOCK_HEADER_BYTES = 400
ZLIB_HEADER = b"\x78\xda"  # deflate with the whole window, and no dictionary


class Alphabet(NamedTuple):
    """Deflate's symbols, as deflate_format.pxd numbers them."""

    symbols: NDArray[np.int32]  # (N_COUNTS, 2): the first head or distance of each, and how many extra bits follow it
    by_head: NDArray[np.uint16]  # the symbol of each head
    by_distance: NDArray[np.uint16]  # and of each distance


class Strip(NamedTuple):
    """How the parse is to read the bytes that it is given. Those to be compressed come last."""

    n_padding: int  # zeros
    n_history: int  # bytes of the strips before, which matches may copy
    key_lengths: NDArray[np.int32]  # ascending


class ParseBuffers:
    """The parse's working memory. `Section` in deflate_parse.pxd says what the arrays hold."""

    def __init__(self, n_keys: int) -> None:
        self.latest_places = np.zeros((n_keys, HASH_SLOTS), np.uint16)
        self.matches = np.empty((n_keys, SECTION_BYTES), np.uint32)
        self.costs = np.zeros(1 + SECTION_BYTES, np.uint32)
        self.last_tokens = np.empty(SECTION_BYTES, np.uint32)


def zlib_compress(data: Uint8s) -> bytes:
    """Return (n,) bytes as a zlib stream. There must be at least one."""
    key_lengths = KEY_LENGTHS if len(data) <= MAX_THOROUGH_BYTES else QUICK_KEY_LENGTHS
    strips = parallel.run(lambda span: _compress(data, span, key_lengths), parallel.spans(len(data), STRIP_BYTES))
    checksum: int = deflate.adler32(data.data)
    return b"".join([ZLIB_HEADER, *strips, checksum.to_bytes(4)])


def _compress(data: Uint8s, span: slice, key_lengths: tuple[int, ...]) -> bytes:
    """Return the deflate blocks of one strip of the data."""
    n_bytes = span.stop - span.start
    n_sections = math.ceil(n_bytes / SECTION_BYTES)
    n_history = min(span.start, WINDOW_BYTES)
    padded = np.concatenate([np.zeros(PADDING_BYTES, np.uint8), data[span.start - n_history : span.stop]])
    strip = Strip(PADDING_BYTES, n_history, np.array(key_lengths, np.int32))
    tokens = np.empty(n_bytes, np.uint32)
    counts = np.empty((n_sections, N_COUNTS), np.int32)
    deflate_parse.parse(padded, strip, _alphabet(), ParseBuffers(len(key_lengths)), tokens, counts)

    # No token takes more than two bytes for each that it stands for.
    blocks = np.empty(2 * n_bytes + n_sections * MAX_BLOCK_HEADER_BYTES, np.uint8)
    n_written = deflate_blocks.write(tokens, counts, _alphabet(), blocks, is_last=span.stop == len(data))
    return blocks[:n_written].tobytes()


@cache
def _alphabet() -> Alphabet:
    """Return the tables of RFC 1951, section 3.2.5."""
    literals = [(LITERAL_HEAD + byte, 0) for byte in range(256)]
    end_of_block = (0, 0)
    lengths = [*_ranges(first=3, n_symbols=28, per_doubling=4), (258, 0)]
    distances = _ranges(first=1, n_symbols=30, per_doubling=2)
    no_distance = (0, 0)
    head_symbols = [*literals, end_of_block, *lengths]
    symbols = [*head_symbols, *distances, no_distance]

    by_head = np.zeros(LITERAL_HEAD + 256, np.uint16)
    by_distance = np.zeros(WINDOW_BYTES + 1, np.uint16)
    for symbol, (first, n_extra_bits) in enumerate(symbols):
        table = by_head if symbol < len(head_symbols) else by_distance
        table[first : first + (1 << n_extra_bits)] = symbol
    return Alphabet(np.array(symbols, np.int32), by_head, by_distance)


def _ranges(*, first: int, n_symbols: int, per_doubling: int) -> list[tuple[int, int]]:
    """Return the first number and the extra bits of each symbol, where ranges double after every few symbols."""
    ranges = []
    for symbol in range(n_symbols):
        n_extra_bits = max(symbol // per_doubling - 1, 0)
        ranges.append((first, n_extra_bits))
        first += 1 << n_extra_bits
    return ranges
