# The constants and structs of mixing.py.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport MAX_ENTRIES, Color, SortedEntries


cdef enum:
    BATCH = 16  # colors that are dithered in turn, so that no search waits for the result of the last
    MAX_STEPS = 16  # entries in one color's mix
    WARM_UP_STEPS = 1  # that are left out of a mix, since the error has not settled yet


# How an area of one color is dithered.
cdef struct Dithering:
    const Color* colors  # by entry
    SortedEntries ranked
    Color strengths  # the share of the error that is passed on, on each axis but alpha
    Size n_steps


# The entries that dithering picked for one color, in order.
cdef struct Mix:
    unsigned char entries[MAX_STEPS]


# The normal equations of the least-squares fit; see `tally_mixes`.
cdef struct Tally:
    float* overlaps  # (n_entries, n_entries)
    float* sums  # (n_entries, 4)
    Size n_entries
    unsigned char counts[MAX_ENTRIES]  # scratch, by entry, which is all 0 between mixes
