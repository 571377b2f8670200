# The parse of one row. The arrays are those of `ParseBuffers`, and the numbers come from `ParseParams`; both are in
# quantize.image.remap.parse.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport PADDED, Color, Palette


cdef enum:
    MAX_MATCHES = 32  # that are followed at once


cdef struct Token:
    int source  # from 1 up, the distance of a copy; or ~entry, for a literal or a run of that entry
    int start


cdef struct Match:  # a token that has not ended
    int source, start
    float cost  # of the path so far
    float price  # of beginning it
    Color carried  # the error that it hands to the next pixel


cdef struct Row:
    Size width
    Size place  # of the first pixel in the strip
    Color* targets  # the colors, plus the error from the row above
    float* weights
    float* taps  # the share of a pixel's error that goes to the right
    int* bounds  # the lowest entry that a pixel may take, or, if it is held to one, ~that
    int* held_ends  # for a held pixel: where those of its color end
    unsigned char* out  # the earlier rows lie before it

    float* costs  # of the cheapest path to each place in the row
    Token* last_tokens  # of those paths
    Color carried  # from the left, on the cheapest path
    Token* path  # the one that `out` holds
    Size n_tokens
    Size written  # where that path ends

    Match matches[MAX_MATCHES]
    Size n_matches
    unsigned char* followed  # by source: whether it is among the matches
    int* latest  # by hash: its latest place
    int* earlier  # by place, in a ring: the one before with the same hash
    Size ring, depth, window, packing

    Color* colors
    const float* literal_prices  # by entry
    const float* length_prices
    float search_prices[2 * PADDED]  # the literal prices, in the order of the palette's two searches
    float rate, match_price, distance_price


cdef void parse_row(Row* row, Palette* palette, const unsigned int* pixels) noexcept nogil
