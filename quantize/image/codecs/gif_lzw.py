"""Compressing one frame's indices into a GIF's image data. The loop itself is quantize.kernels.image.lzw."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Uint8s
from quantize.image.gif_blocks import LAST_SUB_BLOCK, MAX_SUB_BLOCK_BYTES, sub_block
from quantize.kernels.image import lzw

MAX_CODES = 4096  # a code has 12 bits at most
N_COMMAND_CODES = 2  # one clears the dictionary, and one ends the data
MIN_CODE_DEPTH = 2  # the format's LZW takes indices of no fewer bits

# The most that the kernel writes.
MAX_BYTES_PER_PIXEL = 3  # a string's code, and a code that clears the dictionary
MAX_EXTRA_BYTES = 16

_EMPTY = np.empty(0, np.uint8)


class LzwInput(NamedTuple):
    """A frame's pixels, row after row, as the kernel takes them. `breaks` and `kept` may be empty."""

    indices: Uint8s  # (n,)
    breaks: Uint8s = _EMPTY  # (n,): 1 where a string must begin, and 2 where a new dictionary must too
    kept: Uint8s = _EMPTY  # (n,): 1 where a pixel may have the index `keep` in place of its own
    keep: int = 0


def index_depth(n_entries: int) -> int:
    """Return the bits in an index into a GIF palette that holds so many entries."""
    return max(1, (n_entries - 1).bit_length())


def dictionary_size(n_entries: int) -> int:
    """Return how many strings the dictionary takes before it is full, beside single indices and the two commands."""
    return MAX_CODES - (1 << _code_depth(n_entries)) - N_COMMAND_CODES


def image_data(pixels: LzwInput, n_entries: int) -> bytes:
    """Return a frame's image data, for a palette of this size: a byte for the code depth, and then sub-blocks."""
    depth = _code_depth(n_entries)
    codes = np.empty(pixels.indices.size * MAX_BYTES_PER_PIXEL + MAX_EXTRA_BYTES, np.uint8)
    children = np.zeros(MAX_CODES << depth, np.uint16)
    length = lzw.compress(pixels, depth, children, codes)
    return bytes([depth]) + _as_sub_blocks(codes[:length])


def _code_depth(n_entries: int) -> int:
    return max(index_depth(n_entries), MIN_CODE_DEPTH)


def _as_sub_blocks(data: Uint8s) -> bytes:
    n_full_blocks = len(data) // MAX_SUB_BLOCK_BYTES
    n_full_bytes = n_full_blocks * MAX_SUB_BLOCK_BYTES
    full_blocks = np.empty((n_full_blocks, 1 + MAX_SUB_BLOCK_BYTES), np.uint8)
    full_blocks[:, 0] = MAX_SUB_BLOCK_BYTES
    full_blocks[:, 1:] = data[:n_full_bytes].reshape(n_full_blocks, MAX_SUB_BLOCK_BYTES)
    rest = data[n_full_bytes:].tobytes()
    short_block = sub_block(rest) if rest else b""
    return b"".join([full_blocks.data, short_block, LAST_SUB_BLOCK])
