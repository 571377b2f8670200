# The constants and the state of deflate_parse.py. A price is in eighths of a bit.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.deflate_format cimport MAX_DISTANCE, MAX_LENGTH, N_COUNTS, Token


cdef enum:
    HASH_BITS = 16
    WORD_BYTES = 8  # that are compared at once
    BATCH = 512  # places that go through each step of the search together
    PRICE_PER_BIT = 8
    IMPOSSIBLE = 1 << 28  # the price of a match that is too short or too long


ctypedef unsigned long long Word  # eight bytes, of which the last is the highest


# Some bytes that are parsed with the same prices. A place is a byte's number in the section.
cdef struct Section:
    const unsigned char* data
    Size offset  # how many bytes lie before it that a match may copy
    Size size
    Size n_keys
    Size capacity  # the most bytes in a section
    Token* matches  # (n_keys, capacity): the match that each key finds to end at each place
    unsigned int* costs  # of the cheapest path up to and with each place; -1 is the start
    Token* last_tokens  # of those paths


cdef struct Prices:
    float usage[N_COUNTS]  # how often each symbol has been used of late
    unsigned int literals[256]
    unsigned int lengths[MAX_LENGTH + 2]
    unsigned char distances[MAX_DISTANCE + 1]
