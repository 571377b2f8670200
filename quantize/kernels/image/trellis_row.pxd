# One row of each of several strips, as trellis.py prepares them and trellis_row.py chooses their entries.
# Every array in these structs has one item for each lane, and each strip has a lane.
# A price is bits times the rate, and a cost is weighted squared error plus prices.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport Color, Palette


cdef enum:
    N_LANES = 8  # as many floats as AVX2 takes at once
    BATCH_COLUMNS = 8  # CONVERSION_BATCH / N_LANES: the columns whose pixels are converted together


cdef enum:  # the ways in which a pixel gets its entry
    LITERAL = 0
    RUN = 1
    COPY = 2


cdef enum:  # the bits of a step, which is what the search notes at one pixel
    ENTRY_MASK = 255  # the literal's entry
    RUN_ENTRY_SHIFT = 8  # the entry of the cheapest run that covers the pixel
    RUN_BEGINS = 1 << 16  # that run begins with this pixel
    COPY_BEGINS = 1 << 17  # the cheapest copy does
    WAY_SHIFT = 18  # the way in which the cheapest path that ends with this pixel does so


cdef struct Colors:
    float light[N_LANES]
    float a[N_LANES]
    float b[N_LANES]


# One pixel of each lane's row. quantize.image.remap.trellis counts the arrays here and in a `Block`.
cdef struct Column:
    Colors targets  # its color, plus the error from the row above
    int held_entries[N_LANES]  # the entry that it must take, or NO_ENTRY
    int steps[N_LANES]
    # Until the search has ended, these are still those of the row above.
    int entries[N_LANES]
    Colors colors  # of those entries
    Colors errors


# What follows from the texture of one block in each lane.
cdef struct Block:
    float weights[N_LANES]  # how much error shows
    float match_weights[N_LANES]  # how much it is charged in a run or a copy
    Colors right_shares  # the share of a pixel's error that goes to the right


cdef struct Rows:
    Size width
    Column* columns  # with one more at each end
    Block* blocks
    Palette* palette
    float literal_price
    float run_price  # of beginning a run. It then goes on for nothing, and so does a copy.
    float copy_price


# A way to cover a row up to some pixel.
cdef struct Path:
    float cost  # beyond that of the cheapest path up to there
    int entry  # of that pixel,
    Color color  # with the entry's color
    Color error  # and the error that it leaves


# A `Path` in each lane.
cdef struct Paths:
    float costs[N_LANES]
    int entries[N_LANES]
    Colors colors
    Colors errors


# What the search needs to know of the pixel that it has come to, in one lane.
cdef struct Spot:
    Color target
    Color right_share
    int held_entry


cdef inline Color color_in(Colors* colors, Size lane) noexcept nogil:
    return Color(colors.light[lane], colors.a[lane], colors.b[lane], 0)


cdef inline void set_color(Colors* colors, Size lane, Color color) noexcept nogil:
    colors.light[lane] = color.light
    colors.a[lane] = color.a
    colors.b[lane] = color.b


cdef inline Color with_left_error(Color target, Color left_error, Color right_share) noexcept nogil:
    """Return what a pixel should be, given the error of the one on its left."""
    target.light += left_error.light * right_share.light
    target.a += left_error.a * right_share.a
    target.b += left_error.b * right_share.b
    return target


cdef inline Color either(bint condition, Color if_true, Color if_false) noexcept nogil:
    """Return one of two colors, axis by axis, which the compiler can do without a branch."""
    return Color(
        if_true.light if condition else if_false.light,
        if_true.a if condition else if_false.a,
        if_true.b if condition else if_false.b,
        0,
    )


cdef void choose_entries(Rows* rows) noexcept nogil
