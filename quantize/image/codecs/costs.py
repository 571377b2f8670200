"""Estimates of the bits that a codec spends on indices. The remap weighs them against error."""

import math
from typing import NamedTuple

# What deflate spends, as measured on photographs.
HUFFMAN_SAVING_BITS = 0.5  # what its Huffman code saves a literal byte
MATCH_BITS = 6
DISTANCE_BITS = 0.85
ENTRY_BITS = 28

# How far its copies go.
WINDOW_BYTES = 32_000
LONGEST_MATCH_BYTES = 258


class BitCosts(NamedTuple):
    """A model of a compressor that writes either an index (a literal), or a copy of earlier indices (a match)."""

    literal_bits: float  # an index that repeats nothing
    match_bits: float  # a copy from close by
    distance_bits: float  # more for each doubling of the copy's distance
    window: int  # how far back a copy can reach, in pixels
    pixels_per_byte: int  # copies must begin and end on whole bytes
    longest_match: int  # in bytes
    entry_bits: float  # a color in the palette, and its Huffman code


# For a format that does not compress, and so takes the same room for any indices.
NO_COSTS = BitCosts(
    literal_bits=0,
    match_bits=0,
    distance_bits=0,
    window=0,
    pixels_per_byte=1,
    longest_match=0,
    entry_bits=0,
)


def deflate_costs(n_entries: int, *, pixels_per_byte: int) -> BitCosts:
    """Return what deflate spends on indices into a palette of this size, packed so many to a byte."""
    share_of_byte = (8 - HUFFMAN_SAVING_BITS) / pixels_per_byte
    entropy = max(1, math.log2(n_entries) - HUFFMAN_SAVING_BITS)
    return BitCosts(
        literal_bits=min(share_of_byte, entropy),
        match_bits=MATCH_BITS,
        distance_bits=DISTANCE_BITS,
        window=WINDOW_BYTES * pixels_per_byte,
        pixels_per_byte=pixels_per_byte,
        longest_match=LONGEST_MATCH_BYTES,
        entry_bits=ENTRY_BITS,
    )
