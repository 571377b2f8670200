# The sizes and structs of neighbors.py.

from quantize.kernels.arrays cimport Size


cdef enum:
    TILE_SLOTS = 32  # candidates in a tile; Python knows it as CANDIDATES_PER_TILE
    TRIO = 3  # points that meet a tile at once, so that all their sums fit in the registers
    TRIO_PRODUCTS = TRIO * TILE_SLOTS
    STRIP_AXES = 64  # a tile is filled so many axes at a time, which stay in cache

    # Points are fetched in runs, since each misses the cache. A run has about RUN_TRIO_FEATURES / n_features trios.
    RUN_TRIO_FEATURES = 1024
    MAX_RUN_TRIOS = 16
    MAX_RUN_POINTS = MAX_RUN_TRIOS * TRIO

    LAST_KEY = 0x7FFFFFFF  # sorts after every other key


cdef struct Tiles:  # one group's candidates, each in a slot
    Size n_features
    int n_slots  # that are filled so far: a multiple of TILE_SLOTS
    int slot_mask  # the low bits that it takes to number the slots
    float* offsets  # (n_tiles, n_features, TILE_SLOTS): from the group's anchor
    float* squares  # (n_slots,): those offsets' squared lengths, or infinity for padding
    float* pulls  # (n_slots,); negative for the first candidate, which has the points now


# A key is the bits of a float32 cost, with a slot in place of the lowest few. Keys sort as their costs do, so the least
# of some integers gives both the lowest cost and its candidate.
cdef union Key:
    int bits
    float cost


cdef struct LowestTwo:  # of one point's keys
    Key best
    Key second
