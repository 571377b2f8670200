# One row of error diffusion, as diffusion.py prepares it and diffusion_row.py chooses its entries.
# A price is bits times the rate, and a cost is weighted squared error plus prices.

from quantize.kernels.arrays cimport Pixel, Size
from quantize.kernels.image.entries cimport Color, Palette


cdef enum:
    LONGEST_MATCH = 64  # in pixels; longer ones gain few bits for the time that they take
    COSTS_AT_ONCE = 16  # a match writes at least so many `costs`, whatever its length


# Whether alpha counts. Each answer is a type, so Cython compiles a function that takes an AlphaMode once for each.
cdef enum WithAlpha:
    WITH_ALPHA

cdef enum WithoutAlpha:
    WITHOUT_ALPHA

ctypedef fused AlphaMode:
    WithAlpha
    WithoutAlpha


cdef struct Position:
    int y, x


# The arrays are those of `RowBuffers` in quantize.image.remap.diffusion, and are by pixel unless they say otherwise.
cdef struct Row:
    Size y
    Size width
    const Pixel* pixels
    const Color* colors  # by entry
    bint has_alpha  # some entry is not opaque; if none is, alpha has no say

    # What each pixel should be
    Color* targets  # its color, plus the error from the row above
    int* constraints  # see entries.pxd
    float* weights  # how much its error shows
    float* usual_costs  # a moving average of the costs around it in the rows above
    Color* right_shares  # the share of its error that goes to the right, on each axis
    float* match_error_factors  # how many times its error a match that begins there is charged

    # In an animation, what is on the screen already
    int keep  # the entry that leaves a pixel as it is shown, or NO_ENTRY
    const Pixel* shown_pixels
    Color* shown_colors

    # The results
    unsigned char* out  # the entries; those of the earlier rows lie before it
    Color* errors
    float* costs

    # Where each entry began its latest runs, which is where copies are sought
    Size search_depth  # 0, or a power of two
    int* run_counts  # by entry: how many runs it has begun
    Position* run_starts  # (entries, search_depth), each row a ring

    # What the codec charges; see `BitCosts`
    Size pixels_per_byte
    Size window
    float rate  # the weighted squared error that one bit is worth
    float match_bits
    float distance_bits
    float literal_price
    float run_price  # of a match that repeats the entry on the left
    float length_prices[LONGEST_MATCH + 1]  # by a match's length


# One entry that is spelled out.
cdef struct Literal:
    int entry
    Color error
    float cost


# A stretch of pixels that takes the entries source[0], source[stride], and so on.
cdef struct Match:
    const unsigned char* source
    Size stride  # 1 for a copy, and 0 for a run of one entry
    Size length
    float price  # apart from that of its length


# The best way so far to go on from one pixel. Until a match wins, that is the literal, with a length of 1.
cdef struct Choice:
    Size x
    Color left_error  # of the pixel before
    Match match
    float gain  # over the usual cost of the same pixels


cdef void choose_entries(Row* row, Palette* palette) noexcept nogil
