# The state of the parse of one row, which parse.py, parse_row.py and parse_search.py share.
#
# To parse, as compressors use the word, is to cut data into tokens. Here a token is a literal (one entry, spelled out),
# a run of one entry, or a copy of earlier entries. Runs and copies are both called matches.
#
# One integer, the source, says where a token's entries come from. From 1 up, it is the distance of a copy in pixels.
# For a literal or a run it is ~entry, which is negative.
#
# A price is bits times the rate, and a cost is weighted squared error plus prices.

from libc.math cimport INFINITY, log2f

from quantize.kernels.arrays cimport Pixel, Size
from quantize.kernels.image.entries cimport (
    PADDED_ENTRIES, Color, Palette, held_entry, is_free_to_take, minus, squared_norm
)


cdef enum:
    MAX_MATCHES = 32  # that are followed at once


cdef struct Token:
    int source
    int start  # its first pixel in the row; it ends where the next token starts


# A token that has not ended yet.
cdef struct Match:
    int source
    int start
    float cost  # of the path up to its start, and of itself so far
    float price  # of beginning it
    Color carried_error  # that it hands to the next pixel


# The best entries for one pixel.
cdef struct Candidates:
    int literal
    float literal_cost
    int run  # to begin a run with


# The arrays are those of `ParseBuffers` in quantize.image.remap.parse, and are by pixel unless they say otherwise.
cdef struct Row:
    Size width
    Size offset  # how many pixels of the strip lie before this row
    const Pixel* pixels
    Palette* palette
    const Color* colors  # by entry
    unsigned char* out  # the entries; those of the earlier rows lie before it

    # What each pixel should be
    Color* targets  # its color, plus the error from the row above
    float* weights  # how much its error shows
    float* right_shares  # the share of its error that goes to the right
    int* constraints  # see entries.pxd
    int* held_stops  # for a held pixel: where the stretch of its color ends

    # The cheapest path over the first x pixels, for each x up to the width
    float* path_costs
    Token* last_tokens
    Color carried_error  # that the latest of those paths hands to the next pixel

    # The path that `out` holds
    Token* written_tokens
    Size n_written_tokens
    Size written_stop  # where it ends
    Token* traced_tokens  # scratch, for a path that is traced backwards

    # The matches that are being followed
    Match matches[MAX_MATCHES]
    Size n_matches
    unsigned char* is_followed  # by source

    # Two hash chains over the edges so far; see parse_search.py. A place is a pixel's number in the strip.
    int* latest_places  # (2, hashes): the latest place with that hash, or 0
    int* earlier_places  # (2, ring_size), by place: the one before it with the same hash
    Size ring_size  # a power of two above the window
    Size search_depth  # how many places of each chain are tried

    # What the codec charges; see `BitCosts`
    Size window
    Size pixels_per_byte
    float rate  # the weighted squared error that one bit is worth
    float match_price
    float distance_price  # for each doubling of a copy's distance
    const float* length_prices  # by a match's length
    const float* literal_prices  # by entry
    float literal_prices_by_rank[2][PADDED_ENTRIES]  # in the orders of `Palette.by_lightness`
    float least_literal_price


cdef inline int run_of(int entry) noexcept nogil:
    """Return the source of a literal or a run of an entry."""
    return ~entry


cdef inline bint is_run(int source) noexcept nogil:
    """Return whether a source is that of a literal or a run, and not of a copy."""
    return source < 0


cdef inline int run_entry(int source) noexcept nogil:
    return ~source


cdef inline int entry_from(Row* row, int source, Size x) noexcept nogil:
    """Return the entry that a source gives a pixel."""
    cdef int copied = row.out[x - max(source, 0)]  # it is read for a run too, so that there is no branch
    return run_entry(source) if is_run(source) else copied


cdef inline float error_cost(Row* row, Size x, int entry) noexcept nogil:
    """Return the weighted squared error of an entry at a pixel, which is infinite if the pixel may not take it.

    It leaves out the error that is carried from the left.
    """
    cdef int constraint = row.constraints[x]
    if not is_free_to_take(constraint, entry):
        return 0 if entry == held_entry(constraint) else INFINITY
    return row.weights[x] * squared_norm(minus(row.targets[x], row.colors[entry]))


cdef inline float copy_price(Row* row, Size distance) noexcept nogil:
    """Return the price of beginning a copy from so many pixels back."""
    return row.match_price + row.distance_price * log2f(<float>distance / row.pixels_per_byte)


cdef inline void follow(Row* row, int source, Size start, float cost, float price) noexcept nogil:
    """Begin to follow a match, unless it is followed already or there is no room. `cost` is without its `price`."""
    if row.is_followed[source] or row.n_matches >= MAX_MATCHES:
        return
    row.matches[row.n_matches] = Match(
        source=source, start=start, cost=cost + price, price=price, carried_error=row.carried_error
    )
    row.is_followed[source] = True
    row.n_matches += 1
