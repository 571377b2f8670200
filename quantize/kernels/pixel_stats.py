"""Measurements over pixels: local texture, and the error of a remap."""

import cython
from cython.cimports.quantize.kernels.arrays import I32, F32x2, F64x2, InU8, InU32, InU32x2, Pixel, Size, U32x2

# The summed contrast of a 4 x 4 block at which its smoothness is one half: 5 levels between neighbors.
HALF_SMOOTH_CONTRAST = cython.declare(cython.int, 640)

EntryError = cython.struct(pixels=cython.double, error=cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _contrast(one: Pixel, other: Pixel) -> cython.int:
    """The difference of two pixels, mostly in lightness, in quarter levels."""
    red: cython.int = cython.cast(cython.int, one & 255) - cython.cast(cython.int, other & 255)
    green: cython.int = cython.cast(cython.int, one >> 8 & 255) - cython.cast(cython.int, other >> 8 & 255)
    alpha: cython.int = cython.cast(cython.int, one >> 24) - cython.cast(cython.int, other >> 24)
    light: cython.int = red + 3 * green
    return max(light, -light) + 2 * max(alpha, -alpha)


def texture(pixels: InU32x2, start: Size, stop: Size, scratch: I32, smoothness: F32x2, flats: U32x2) -> None:
    """Measure rows start..stop of the 4 x 4 blocks.

    `smoothness` gets 1 for a block with no contrast, and falls towards 0. `flats` gets the block's color if it is
    all one visible color, or else 0. `scratch` holds two rows of pixels, each rounded up to whole blocks.
    """
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    block: Size
    x: Size
    y: Size
    busy: cython.p_int = cython.address(scratch[0])
    differs: cython.p_int = busy + 4 * smoothness.shape[1]
    with cython.nogil:
        for block in range(start, stop):
            for x in range(8 * smoothness.shape[1]):
                busy[x] = 0
            top: cython.p_const_uint = cython.address(pixels[4 * block, 0])
            for y in range(4 * block, min(4 * block + 4, height)):
                row: cython.p_const_uint = cython.address(pixels[y, 0])
                below: cython.p_const_uint = row + (width if y + 1 < height else 0)
                for x in range(width - 1):
                    here: Pixel = _visible(row[x])
                    busy[x] += _contrast(here, _visible(row[x + 1])) + _contrast(here, _visible(below[x]))
                for x in range(width):
                    differs[x] |= row[x] ^ top[x]
            for x in range(smoothness.shape[1]):
                total: cython.int = busy[4 * x] + busy[4 * x + 1] + busy[4 * x + 2] + busy[4 * x + 3]
                smoothness[block, x] = cython.cast(cython.float, HALF_SMOOTH_CONTRAST) / (HALF_SMOOTH_CONTRAST + total)
            for x in range(smoothness.shape[1]):
                color: Pixel = top[4 * x]
                mixed: Pixel = differs[4 * x] | differs[4 * x + 1] | differs[4 * x + 2] | differs[4 * x + 3]
                for y in range(4 * x + 1, min(4 * x + 4, width)):
                    mixed |= top[y] ^ color
                flats[block, x] = 0 if mixed else _visible(color)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _visible(pixel: Pixel) -> Pixel:
    """A pixel with any hidden color cleared."""
    return pixel & -cython.cast(Pixel, pixel >> 24 != 0)


def add_errors(pixels: InU32, indices: InU8, palette: InU32, totals: F64x2) -> None:
    """Add each entry's pixel count and squared 8-bit error to `totals` (entries, 2). Colors are premultiplied."""
    errors = cython.declare(cython.float[256])
    sums = cython.declare(EntryError[1024])  # four sets, so that a run of one index does not wait on itself
    start: Size
    at: Size
    shift: cython.int
    with cython.nogil:
        for at in range(1024):
            sums[at] = EntryError(0, 0)
        for start in range(0, pixels.shape[0], 256):
            size: Size = min(pixels.shape[0] - start, 256)
            for at in range(size):
                one: Pixel = pixels[start + at]
                other: Pixel = palette[indices[start + at]]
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
                entry: cython.pointer[EntryError] = sums + (at & 3) * 256 + indices[start + at]
                entry.pixels += 1
                entry.error += errors[at]
        for at in range(totals.shape[0]):
            totals[at, 0] += (sums[at].pixels + sums[256 + at].pixels) + (sums[512 + at].pixels + sums[768 + at].pixels)
            totals[at, 1] += (sums[at].error + sums[256 + at].error) + (sums[512 + at].error + sums[768 + at].error)
