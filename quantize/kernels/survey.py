"""Passes over pixels that count and measure. A pixel is a word: red in the low byte, alpha in the high one."""

import cython
from cython.cimports.quantize.kernels.arrays import (
    I32,
    U32,
    F32x2,
    F64x2,
    InF32x2,
    InF64x2,
    InU8,
    InU32,
    InU32x2,
    Size,
    U32x2,
    Word,
)
from cython.cimports.quantize.kernels.entries import hashed

Cells = cython.struct(
    slots=cython.p_int,  # a hash table of row numbers, from 1
    bits=cython.int,  # it has 2**bits slots
    keys=cython.p_uint,
    sums=cython.p_double,  # rows of 7: weight; weight * alpha; that * red, green and blue; pixels; first place
    count=Size,
    capacity=Size,
    level=cython.int,  # how many low bits the three colors have lost between them
    mask=Word,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _contrast(one: Word, other: Word) -> cython.int:
    """The difference of two pixels, mostly in lightness, in quarter levels."""
    red: cython.int = cython.cast(cython.int, one & 255) - cython.cast(cython.int, other & 255)
    green: cython.int = cython.cast(cython.int, one >> 8 & 255) - cython.cast(cython.int, other >> 8 & 255)
    alpha: cython.int = cython.cast(cython.int, one >> 24) - cython.cast(cython.int, other >> 24)
    light: cython.int = red + 3 * green
    return max(light, -light) + 2 * max(alpha, -alpha)


def texture(pixels: InU32x2, start: Size, stop: Size, scratch: I32, calm: F32x2, flats: U32x2) -> None:
    """For rows start..stop of 4 x 4 blocks: how calm each block is, from 1 down towards 0, and its color if it is
    all one visible color, or else 0. `scratch` holds two rows, each rounded up to whole blocks."""
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    block: Size
    x: Size
    y: Size
    busy: cython.p_int = cython.address(scratch[0])
    differs: cython.p_int = busy + 4 * calm.shape[1]
    with cython.nogil:
        for block in range(start, stop):
            for x in range(8 * calm.shape[1]):
                busy[x] = 0
            top: cython.p_const_uint = cython.address(pixels[4 * block, 0])
            for y in range(4 * block, min(4 * block + 4, height)):
                row: cython.p_const_uint = cython.address(pixels[y, 0])
                below: cython.p_const_uint = row + (width if y + 1 < height else 0)
                for x in range(width - 1):
                    here: Word = _shown(row[x])
                    busy[x] += _contrast(here, _shown(row[x + 1])) + _contrast(here, _shown(below[x]))
                for x in range(width):
                    differs[x] |= row[x] ^ top[x]
            for x in range(calm.shape[1]):
                total: cython.int = busy[4 * x] + busy[4 * x + 1] + busy[4 * x + 2] + busy[4 * x + 3]
                calm[block, x] = cython.cast(cython.float, 640) / (640 + total)
            for x in range(calm.shape[1]):
                color: Word = top[4 * x]
                mixed: Word = differs[4 * x] | differs[4 * x + 1] | differs[4 * x + 2] | differs[4 * x + 3]
                for y in range(4 * x + 1, min(4 * x + 4, width)):
                    mixed |= top[y] ^ color
                flats[block, x] = 0 if mixed else _shown(color)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _shown(pixel: Word) -> Word:
    """A pixel with any hidden color cleared."""
    return pixel & -cython.cast(Word, pixel >> 24 != 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cell(cells: cython.pointer[Cells], color: Word, place: cython.double) -> cython.p_double:
    """The sums of the cell that holds a color, begun at `place` if it is new. Opaque colors keep cells of their own."""
    column: Size
    key: Word = color & (cells.mask | (cython.cast(Word, 0xFF) << 24 if color >> 24 == 255 else 0))
    slot: Size = hashed(key, cells.bits)
    while cells.slots[slot]:
        if cells.keys[cells.slots[slot] - 1] == key:
            return cells.sums + 7 * (cells.slots[slot] - 1)
        slot = (slot + 1) & ((1 << cells.bits) - 1)
    sums: cython.p_double = cells.sums + 7 * cells.count
    for column in range(6):
        sums[column] = 0
    sums[6] = place
    cells.keys[cells.count] = key
    cells.count += 1
    cells.slots[slot] = cells.count
    return sums


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _merge(cells: cython.pointer[Cells], key: Word, source: cython.p_const_double) -> cython.void:
    copy = cython.declare(cython.double[7])  # the source may be the row that is about to be reused
    column: Size
    for column in range(7):
        copy[column] = source[column]
    sums: cython.p_double = _cell(cells, key, copy[6])
    for column in range(6):
        sums[column] += copy[column]
    sums[6] = min(sums[6], copy[6])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _coarsen(cells: cython.pointer[Cells], level: cython.int) -> cython.void:
    """Go to a coarser level. Blue loses a bit first, then red, then green and alpha."""
    row: Size
    cells.level = level
    lost: Word = (1 << (level + 1) // 3) - 1 | ((1 << level // 3) - 1) * 0x1000100 | ((1 << (level + 2) // 3) - 1) << 16
    cells.mask = ~lost
    for row in range(1 << cells.bits):
        cells.slots[row] = 0
    count: Size = cells.count
    cells.count = 0
    for row in range(count):
        _merge(cells, cells.keys[row], cells.sums + 7 * row)


@cython.cfunc
def _open(cells: cython.pointer[Cells], slots: I32, keys: U32, sums: F64x2, level: cython.int) -> cython.void:
    cells.slots, cells.keys, cells.sums = (
        cython.address(slots[0]),
        cython.address(keys[0]),
        cython.address(sums[0, 0]),
    )
    cells.bits, cells.count, cells.capacity = int(slots.shape[0]).bit_length() - 1, 0, keys.shape[0] - 1
    _coarsen(cells, level)


def count_colors(
    pixels: InU32x2,
    start: Size,
    stop: Size,
    weights: InF32x2,
    thinning: Size,
    first_place: cython.double,
    slots: I32,
    keys: U32,
    sums: F64x2,
) -> tuple[int, int, int]:
    """Gather rows start..stop into the finest cells of color of which there are fewer than len(keys).

    Once the colors prove to be many, as in a photograph, one pixel in `thinning` of an opaque row stands for all.
    `weights` are by 4 x 4 block, or empty. `slots` is scratch, a power of two above len(keys) long. Returns the
    number of cells, their level, and the number of transparent pixels, which no cell holds.
    """
    cells = cython.declare(Cells)
    _open(cython.address(cells), slots, keys, sums, 0)
    width: Size = pixels.shape[1]
    hidden: Size = 0
    x: Size
    y: Size
    with cython.nogil:
        for y in range(start, stop):
            row: cython.p_const_uint = cython.address(pixels[y, 0])
            blocks: cython.p_const_float = cython.address(weights[y >> 2, 0]) if weights.shape[0] else cython.NULL
            common: Word = ~cython.cast(Word, 0)
            for x in range(width):
                common &= row[x]
            step: Size = thinning if cells.level >= 2 and common >> 24 == 255 else 1
            x = hashed(y * y, 16) % step - step  # no lattice to alias with
            while (x := x + step) < width:
                color: Word = row[x]
                if not color >> 24:
                    hidden += 1
                    continue
                first: Size = x
                while x + step < width and row[x + step] == color and x - first < 64:  # flat areas, by the run
                    x += step
                cell: cython.p_double = _cell(cython.address(cells), color, first_place + (y * width + first))
                count: cython.double = x - first + step
                weight: cython.double = count * blocks[(first + x) >> 3] if blocks else count
                cover: cython.double = weight * cython.cast(cython.int, color >> 24)
                cell[0] += weight
                cell[1] += cover
                cell[2] += cover * cython.cast(cython.int, color & 255)
                cell[3] += cover * cython.cast(cython.int, color >> 8 & 255)
                cell[4] += cover * cython.cast(cython.int, color >> 16 & 255)
                cell[5] += count
                while cells.count > cells.capacity:
                    _coarsen(cython.address(cells), cells.level + 1)
    return cells.count, cells.level, hidden


def merge_cells(
    more_keys: InU32, more_sums: InF64x2, level: cython.int, slots: I32, keys: U32, sums: F64x2
) -> tuple[int, int]:
    """Gather cells of up to this level as `count_colors` gathers pixels. Returns their number and level."""
    cells = cython.declare(Cells)
    _open(cython.address(cells), slots, keys, sums, level)
    row: Size
    with cython.nogil:
        for row in range(more_keys.shape[0]):
            _merge(cython.address(cells), more_keys[row], cython.address(more_sums[row, 0]))
            while cells.count > cells.capacity:
                _coarsen(cython.address(cells), cells.level + 1)
    return cells.count, cells.level


def score(pixels: InU32, indices: InU8, palette: InU32, totals: F64x2) -> None:
    """Add each entry's pixel count and squared 8-bit error to `totals`. Colors are weighted by their alpha."""
    errors = cython.declare(cython.float[256])
    sums = cython.declare(cython.double[2048])  # four sets, so that a run of one index does not wait on itself
    start: Size
    at: Size
    shift: cython.int
    with cython.nogil:
        for at in range(2048):
            sums[at] = 0
        for start in range(0, pixels.shape[0], 256):
            size: Size = min(pixels.shape[0] - start, 256)
            for at in range(size):
                one: Word = pixels[start + at]
                other: Word = palette[indices[start + at]]
                alpha: cython.int = one >> 24
                other_alpha: cython.int = other >> 24
                step: cython.float = alpha - other_alpha
                error: cython.float = step * step
                for shift in range(0, 24, 8):
                    step = (
                        cython.cast(cython.int, one >> shift & 255) * alpha
                        - cython.cast(cython.int, other >> shift & 255) * other_alpha
                    )
                    step /= 255
                    error += step * step
                errors[at] = error
            for at in range(size):
                sums[(at & 3) * 512 + 2 * indices[start + at]] += 1
                sums[(at & 3) * 512 + 2 * indices[start + at] + 1] += errors[at]
        for at in range(2 * totals.shape[0]):
            totals[at >> 1, at & 1] += (sums[at] + sums[512 + at]) + (sums[1024 + at] + sums[1536 + at])
