"""Color histograms that coarsen as they fill up."""

import cython
from cython.cimports.quantize.kernels.arrays import I32, U32, F64x2, InF32x2, InF64x2, InU32, InU32x2, Pixel, Size
from cython.cimports.quantize.kernels.image.entries import hashed

# The sums of one bin. Python holds them as rows of six floats; see quantize.image.palette.histogram.BIN.
Bin = cython.struct(
    weight=cython.double,
    coverage=cython.double,  # weight * alpha
    red=cython.double,  # coverage * red, and so on
    green=cython.double,
    blue=cython.double,
    pixels=cython.double,
)

Table = cython.struct(
    slots=cython.p_int,  # a hash table of bin numbers, from 1
    bits=cython.int,  # it has 2**bits slots
    keys=cython.p_uint,
    bins=cython.pointer[Bin],
    count=Size,
    capacity=Size,
    level=cython.int,  # how many low bits the three colors have lost between them
    mask=Pixel,
)

LONGEST_RUN = cython.declare(Size, 64)  # of equal pixels that are counted at once, under one block's weight
SUBSAMPLING_LEVEL = cython.declare(cython.int, 2)  # a histogram this coarse is of a photograph


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(table: cython.pointer[Table], color: Pixel) -> cython.pointer[Bin]:
    """The bin that holds a color, which is added if it is new. Opaque colors share no bin with translucent ones."""
    key: Pixel = color & (table.mask | (cython.cast(Pixel, 0xFF) << 24 if color >> 24 == 255 else 0))
    slot: Size = hashed(key, table.bits)
    while table.slots[slot]:
        if table.keys[table.slots[slot] - 1] == key:
            return table.bins + (table.slots[slot] - 1)
        slot = (slot + 1) & ((1 << table.bits) - 1)
    table.keys[table.count], table.bins[table.count] = key, Bin(0, 0, 0, 0, 0, 0)
    table.count += 1
    table.slots[slot] = table.count
    return table.bins + (table.count - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(table: cython.pointer[Table], color: Pixel, more: Bin) -> cython.void:
    sums: cython.pointer[Bin] = _find(table, color)
    sums.weight += more.weight
    sums.coverage += more.coverage
    sums.red += more.red
    sums.green += more.green
    sums.blue += more.blue
    sums.pixels += more.pixels


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _coarsen(table: cython.pointer[Table], level: cython.int) -> cython.void:
    """Go to a coarser level. Blue loses a bit first, then red, then green and alpha."""
    at: Size
    table.level = level
    red: Pixel = (1 << (level + 1) // 3) - 1
    green: Pixel = (1 << level // 3) - 1
    blue: Pixel = (1 << (level + 2) // 3) - 1
    table.mask = ~(red | green << 8 | blue << 16 | green << 24)
    for at in range(1 << table.bits):
        table.slots[at] = 0
    count: Size = table.count
    table.count = 0
    for at in range(count):
        _add(table, table.keys[at], table.bins[at])


@cython.cfunc
def _open(table: cython.pointer[Table], slots: I32, keys: U32, bins: F64x2, level: cython.int) -> cython.void:
    table.slots, table.keys = cython.address(slots[0]), cython.address(keys[0])
    table.bins = cython.cast(cython.pointer[Bin], cython.address(bins[0, 0]))
    table.bits, table.count, table.capacity = int(slots.shape[0]).bit_length() - 1, 0, keys.shape[0] - 1
    _coarsen(table, level)


def count_colors(
    pixels: InU32x2, start: Size, stop: Size, weights: InF32x2, subsampling: Size, slots: I32, keys: U32, bins: F64x2
) -> tuple[int, int, int]:
    """Count rows start..stop into the finest bins of which there are fewer than len(keys).

    Once the colors prove to be many, one pixel in `subsampling` of an opaque row stands for the others. `weights`
    are by 4 x 4 block, or empty. `slots` is scratch, a power of two above len(keys) long. Returns the number of
    bins, their level, and the number of transparent pixels, which no bin holds.
    """
    table = cython.declare(Table)
    _open(cython.address(table), slots, keys, bins, 0)
    width: Size = pixels.shape[1]
    transparent: Size = 0
    x: Size
    y: Size
    with cython.nogil:
        for y in range(start, stop):
            row: cython.p_const_uint = cython.address(pixels[y, 0])
            blocks: cython.p_const_float = cython.address(weights[y >> 2, 0]) if weights.shape[0] else cython.NULL
            common: Pixel = ~cython.cast(Pixel, 0)
            for x in range(width):
                common &= row[x]
            step: Size = subsampling if table.level >= SUBSAMPLING_LEVEL and common >> 24 == 255 else 1
            x = hashed(y * y, 16) % step - step  # each row has its own offset, so no lattice aliases with the picture
            while (x := x + step) < width:
                color: Pixel = row[x]
                if not color >> 24:
                    transparent += 1
                    continue
                first: Size = x
                while x + step < width and row[x + step] == color and x - first < LONGEST_RUN:
                    x += step
                count: cython.double = x - first + step
                weight: cython.double = count * blocks[(first + x) >> 3] if blocks else count
                coverage: cython.double = weight * cython.cast(cython.int, color >> 24)
                red: cython.double = coverage * cython.cast(cython.int, color & 255)
                green: cython.double = coverage * cython.cast(cython.int, color >> 8 & 255)
                blue: cython.double = coverage * cython.cast(cython.int, color >> 16 & 255)
                _add(cython.address(table), color, Bin(weight, coverage, red, green, blue, count))
                while table.count > table.capacity:
                    _coarsen(cython.address(table), table.level + 1)
    return table.count, table.level, transparent


def merge_bins(
    more_keys: InU32, more_bins: InF64x2, level: cython.int, slots: I32, keys: U32, bins: F64x2
) -> tuple[int, int]:
    """Count bins of up to this level as `count_colors` counts pixels. Returns their number and level."""
    table = cython.declare(Table)
    _open(cython.address(table), slots, keys, bins, level)
    at: Size
    with cython.nogil:
        for at in range(more_keys.shape[0]):
            _add(
                cython.address(table),
                more_keys[at],
                cython.cast(cython.pointer[Bin], cython.address(more_bins[at, 0]))[0],
            )
            while table.count > table.capacity:
                _coarsen(cython.address(table), table.level + 1)
    return table.count, table.level
