"""Packing several indices into each byte, when a palette is small enough."""

import math

import numpy as np

from quantize.arrays import Uint8s

DEPTHS = (1, 2, 4, 8)  # the numbers of bits that divide a byte


def bit_depth(n_entries: int, depths: tuple[int, ...] = DEPTHS) -> int:
    """Return the least of the depths at which an index can tell so many entries apart."""
    return next(depth for depth in depths if n_entries <= 1 << depth)


def n_slots(n_entries: int, depths: tuple[int, ...] = DEPTHS) -> int:
    """Return the most entries that a palette can have at the bit depth that this many take."""
    return 1 << bit_depth(n_entries, depths)


def pixels_per_byte(n_entries: int) -> int:
    """Return how many indices into a palette of this size fit in a byte."""
    return 8 // bit_depth(n_entries)


def packed_rows(indices: Uint8s, depth: int, *, margin: int = 0) -> Uint8s:
    """Return (height, width) indices of `depth` bits as rows of whole bytes, with the first pixel in the high bits.

    Each row begins with `margin` bytes of zero.
    """
    height, width = indices.shape
    per_byte = 8 // depth
    rows = np.zeros((height, margin + math.ceil(width / per_byte)), np.uint8)
    packed = rows[:, margin:]
    if depth == 8:
        packed[:] = indices
        return rows
    for place in range(per_byte):
        columns = indices[:, place::per_byte]
        shift = 8 - depth * (place + 1)
        packed[:, : columns.shape[1]] |= columns * np.uint8(1 << shift)
    return rows
