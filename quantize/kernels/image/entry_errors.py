"""The error of a remap, summed for each entry of its palette."""

import cython
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F64x2, InU8, InU32, Pixel, Size
from cython.cimports.quantize.kernels.image.pixel_blocks import (
    ALPHA,
    BLUE,
    CHUNK,
    GREEN,
    RED,
    level_difference,
    level_of,
)

# The sums of one entry. Python holds them as rows of two floats.
Sums = cython.struct(pixels=cython.double, error=cython.double)
PaletteSums = cython.struct(entries=Sums[256])


def add_errors(pixels: InU32, indices: InU8, palette: InU32, written: InU32, totals: F64x2) -> None:
    """Add each entry's number of pixels and their squared error, in 8-bit levels, to `totals` (entries, 2).

    The (n,) source `pixels` took these `indices`. Their new colors are `written` or, if that is empty, are looked up in
    the `palette`. The errors of a chunk of pixels are found first, in a loop that vectorizes, and are then summed.
    """
    looked_up = cython.declare(cython.uint[CHUNK])
    errors = cython.declare(cython.float[CHUNK])
    # Pixels take turns among four sets of sums, so that a run of one index does not wait on itself.
    sets = cython.declare(PaletteSums[4])
    chunk: Size
    at: Size
    entry: Size
    with cython.nogil:
        memset(sets, 0, cython.sizeof(sets))
        for chunk in range((pixels.shape[0] + CHUNK - 1) // CHUNK):
            start: Size = chunk * CHUNK
            size: Size = min(pixels.shape[0] - start, CHUNK)
            new_colors: cython.p_const_uint = looked_up
            if written.shape[0]:
                new_colors = cython.address(written[start])
            else:
                for at in range(size):
                    looked_up[at] = palette[indices[start + at]]
            for at in range(size):
                errors[at] = _squared_error(pixels[start + at], new_colors[at])
            for at in range(size):
                sums: cython.pointer[Sums] = cython.address(sets[at & 3].entries[indices[start + at]])
                sums.pixels += 1
                sums.error += errors[at]

        entry_totals: cython.pointer[Sums] = cython.cast(cython.pointer[Sums], cython.address(totals[0, 0]))
        for entry in range(totals.shape[0]):
            first_half: Sums = _plus(sets[0].entries[entry], sets[1].entries[entry])
            second_half: Sums = _plus(sets[2].entries[entry], sets[3].entries[entry])
            entry_totals[entry] = _plus(entry_totals[entry], _plus(first_half, second_half))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _plus(one: Sums, other: Sums) -> Sums:
    return Sums(pixels=one.pixels + other.pixels, error=one.error + other.error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_error(one: Pixel, other: Pixel) -> cython.float:
    """Return the squared distance of two pixels, with their colors premultiplied by alpha."""
    alpha: cython.float = level_difference(one, other, ALPHA)
    red: cython.float = _premultiplied_difference(one, other, RED)
    green: cython.float = _premultiplied_difference(one, other, GREEN)
    blue: cython.float = _premultiplied_difference(one, other, BLUE)
    return alpha * alpha + red * red + green * green + blue * blue


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _premultiplied_difference(one: Pixel, other: Pixel, channel: cython.int) -> cython.float:
    one_product: cython.int = level_of(one, channel) * level_of(one, ALPHA)
    other_product: cython.int = level_of(other, channel) * level_of(other, ALPHA)
    difference: cython.float = one_product - other_product
    difference /= 255
    return difference
