"""Color histograms that coarsen as they fill up.

A histogram is a hash table with a limited number of bins. At first each color has its own bin. Whenever there are too
many, the table goes up one level: its keys lose one more low bit, and the bins whose keys become equal are added up.
"""

import cython
import numpy as np
from cython.cimports.quantize.kernels.arrays import I32, U32, F64x2, InF32x2, InF64x2, InU32, InU32x2, Pixel, Size
from cython.cimports.quantize.kernels.image.entries import hashed
from cython.cimports.quantize.kernels.image.pixel_blocks import (
    ALPHA,
    BLOCK_SHIFT,
    BLUE,
    GREEN,
    RED,
    is_opaque,
    is_visible,
    level_of,
    made_opaque,
)

# The sums of one bin. Python holds them as rows of six floats; see quantize.image.palette.histogram.BIN.
Bin = cython.struct(
    weight=cython.double,
    coverage=cython.double,  # weight * alpha
    red=cython.double,  # coverage * red, and so on
    green=cython.double,
    blue=cython.double,
    pixels=cython.double,
)

# A `BinTable`, as the loops see it.
Table = cython.struct(
    slots=cython.p_int,
    slot_bits=cython.int,  # there are 2**slot_bits slots
    keys=cython.p_uint,
    bins=cython.pointer[Bin],
    n_bins=Size,
    capacity=Size,
    level=cython.int,
    key_mask=Pixel,  # the bits of a color that a key keeps at this level
)

# A row of pixels that is to be counted.
Row = cython.struct(
    pixels=cython.p_const_uint,
    width=Size,
    block_weights=cython.p_const_float,  # NULL if every pixel weighs 1
    first=Size,  # the first pixel that is looked at
    step=Size,  # each pixel that is looked at stands for this many
)

LONGEST_RUN = cython.declare(Size, 64)  # of equal pixels that are counted at once, under one block's weight
SUBSAMPLING_LEVEL = cython.declare(cython.int, 2)  # a histogram this coarse is of a photograph
OFFSET_BITS = cython.declare(cython.int, 16)  # of the hash that gives a subsampled row its first pixel
SMALL_TABLE_BINS = 1 << 16  # a hash table up to here stays in cache, so it can afford to be a quarter full


class BinTable:
    """An empty histogram of at most `capacity` bins, for one call of `count_colors` or `merge_bins` to fill."""

    def __init__(self, capacity: int) -> None:
        slots_per_bin = 4 if capacity < SMALL_TABLE_BINS else 2
        self.slots = np.empty(slots_per_bin << capacity.bit_length(), np.int32)  # 1 + a bin's number, or 0 if free
        # There is room for one bin too many, which is what makes the table coarsen.
        self.keys = np.empty(capacity + 1, np.uint32)
        self.sums = np.empty((capacity + 1, cython.sizeof(Bin) // cython.sizeof(cython.double)))
        self.n_bins = 0  # that are in use
        self.level = 0  # how many low bits red, green and blue have lost between them


def count_colors(pixels: InU32x2, rows: slice, block_weights: InF32x2, subsampling: Size, out: BinTable) -> int:
    """Count some rows of (height, width) pixels into `out`. Return the number of transparent ones, which no bin holds.

    `block_weights` has a weight for each 4 x 4 block, or is empty if every pixel weighs 1. Once the colors prove to be
    many, one pixel in `subsampling` of an opaque row stands for the others.
    """
    table: Table = _opened(out, level=0)
    row = cython.declare(Row)
    row.width = pixels.shape[1]
    row.block_weights = cython.NULL
    start: Size = rows.start
    stop: Size = rows.stop
    n_transparent: Size = 0
    y: Size
    with cython.nogil:
        for y in range(start, stop):
            row.pixels = cython.address(pixels[y, 0])
            if block_weights.shape[0]:
                row.block_weights = cython.address(block_weights[y >> BLOCK_SHIFT, 0])
            row.step = subsampling if table.level >= SUBSAMPLING_LEVEL and _is_all_opaque(row) else 1
            # Each row has its own offset, so that no lattice aliases with the picture.
            row.first = hashed(y * y, OFFSET_BITS) % row.step
            n_transparent += _count_row(cython.address(table), row)
    out.n_bins = table.n_bins
    out.level = table.level
    return n_transparent


def merge_bins(keys: InU32, sums: InF64x2, level: cython.int, out: BinTable) -> None:
    """Add up the bins of other histograms in `out`. `level` is that of the coarsest of them."""
    table: Table = _opened(out, level)
    at: Size
    with cython.nogil:
        for at in range(keys.shape[0]):
            more: cython.pointer[Bin] = cython.cast(cython.pointer[Bin], cython.address(sums[at, 0]))
            _add(cython.address(table), keys[at], more[0])
            _keep_within_capacity(cython.address(table))
    out.n_bins = table.n_bins
    out.level = table.level


@cython.cfunc
def _opened(arrays: BinTable, level: cython.int) -> Table:
    """Return an empty table at a level, whose memory is that of `arrays`."""
    slots: I32 = arrays.slots
    keys: U32 = arrays.keys
    sums: F64x2 = arrays.sums
    table = cython.declare(Table)
    table.slots = cython.address(slots[0])
    table.slot_bits = int(slots.shape[0]).bit_length() - 1
    table.keys = cython.address(keys[0])
    table.bins = cython.cast(cython.pointer[Bin], cython.address(sums[0, 0]))
    table.n_bins = 0
    table.capacity = keys.shape[0] - 1
    _rehash(cython.address(table), level)
    return table


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_all_opaque(row: Row) -> cython.bint:
    x: Size
    common_bits: Pixel = ~cython.cast(Pixel, 0)
    for x in range(row.width):
        common_bits &= row.pixels[x]
    return is_opaque(common_bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_row(table: cython.pointer[Table], row: Row) -> Size:
    """Add a row to the table, a run of equal pixels at a time. Return how many of its pixels are transparent."""
    n_transparent: Size = 0
    x: Size = row.first
    while x < row.width:
        color: Pixel = row.pixels[x]
        run_start: Size = x
        x += row.step
        if not is_visible(color):
            n_transparent += 1
            continue

        run_last: Size = run_start
        while x < row.width and row.pixels[x] == color and run_last - run_start < LONGEST_RUN:
            run_last = x
            x += row.step
        n_pixels: cython.double = x - run_start
        weight: cython.double = n_pixels
        if row.block_weights:
            middle: Size = (run_start + run_last) >> 1
            weight *= row.block_weights[middle >> BLOCK_SHIFT]
        _add(table, color, _sums_of(color, weight, n_pixels))
        _keep_within_capacity(table)
    return n_transparent


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sums_of(color: Pixel, weight: cython.double, n_pixels: cython.double) -> Bin:
    """Return what some pixels of one color add to its bin."""
    coverage: cython.double = weight * level_of(color, ALPHA)
    return Bin(
        weight=weight,
        coverage=coverage,
        red=coverage * level_of(color, RED),
        green=coverage * level_of(color, GREEN),
        blue=coverage * level_of(color, BLUE),
        pixels=n_pixels,
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(table: cython.pointer[Table], color: Pixel, more: Bin) -> cython.void:
    sums: cython.pointer[Bin] = _bin_for(table, color)
    sums.weight += more.weight
    sums.coverage += more.coverage
    sums.red += more.red
    sums.green += more.green
    sums.blue += more.blue
    sums.pixels += more.pixels


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bin_for(table: cython.pointer[Table], color: Pixel) -> cython.pointer[Bin]:
    """Return the bin that holds a color, by linear probing. If there is none, an empty one is added."""
    # An opaque color keeps all of its alpha, so that it shares no bin with translucent ones.
    key_mask: Pixel = made_opaque(table.key_mask) if is_opaque(color) else table.key_mask
    key: Pixel = color & key_mask
    slot: Size = hashed(key, table.slot_bits)
    while table.slots[slot]:
        number: Size = table.slots[slot] - 1
        if table.keys[number] == key:
            return table.bins + number
        slot = (slot + 1) & ((1 << table.slot_bits) - 1)

    number = table.n_bins
    table.keys[number] = key
    table.bins[number] = Bin(weight=0, coverage=0, red=0, green=0, blue=0, pixels=0)
    table.slots[slot] = number + 1
    table.n_bins += 1
    return table.bins + number


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _keep_within_capacity(table: cython.pointer[Table]) -> cython.void:
    while table.n_bins > table.capacity:
        _rehash(table, table.level + 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rehash(table: cython.pointer[Table], level: cython.int) -> cython.void:
    """Put the table's bins into it anew, at a level. Blue loses a bit first, then red, then green and alpha."""
    lost_blue: Pixel = (1 << (level + 2) // 3) - 1
    lost_red: Pixel = (1 << (level + 1) // 3) - 1
    lost_green: Pixel = (1 << level // 3) - 1
    table.key_mask = ~(lost_red << RED | lost_green << GREEN | lost_blue << BLUE | lost_green << ALPHA)
    table.level = level

    at: Size
    for at in range(1 << table.slot_bits):
        table.slots[at] = 0
    n_old_bins: Size = table.n_bins
    table.n_bins = 0
    for at in range(n_old_bins):  # no bin moves to a later place, so none is overwritten before it is read
        _add(table, table.keys[at], table.bins[at])
