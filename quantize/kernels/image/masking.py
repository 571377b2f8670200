"""How much an error shows at each pixel."""

import cython
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F32, InU32x2, Pixel, Size, U8x2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _luma(pixel: Pixel) -> cython.float:
    """From -0.5 for black to 0.5 for white, over mid-gray. Red, green and blue weigh 5, 9 and 2 sixteenths."""
    level: cython.int = 5 * (pixel & 255) + 9 * (pixel >> 8 & 255) + 2 * (pixel >> 16 & 255)
    return cython.cast(cython.float, (level - 2040) * cython.cast(cython.int, pixel >> 24)) / (16 * 255 * 255)


def weigh(pixels: InU32x2, start: Size, stop: Size, masking: cython.float, scratch: F32, out: U8x2) -> None:
    """Write how much error shows in rows start..stop, from 0 to 127, plus 128 where a pixel is in a flat stretch.

    It falls as the variance of the 5 x 5 pixels around grows past `masking`. `scratch` holds 2 * (width + 4).
    """
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    means: cython.p_float = cython.address(scratch[2])
    squares: cython.p_float = means + width + 4
    taps = cython.declare(cython.float[5], [0.125, 0.25, 0.25, 0.25, 0.125])
    zero: cython.float = 0
    x: Size
    y: Size
    at: Size
    with cython.nogil:
        for y in range(start, stop):
            memset(means - 2, 0, 8 * (width + 4))
            for at in range(5):
                row: cython.p_const_uint = cython.address(pixels[min(max(y + at - 2, 0), height - 1), 0])
                tap: cython.float = taps[at]
                for x in range(width):
                    means[x] += tap * _luma(row[x])
                    squares[x] += tap * _luma(row[x]) * _luma(row[x])
            for at in range(1, 3):
                means[-at], means[width - 1 + at] = means[0], means[width - 1]
                squares[-at], squares[width - 1 + at] = squares[0], squares[width - 1]
            result: cython.p_uchar = cython.address(out[y, 0])
            for x in range(width):
                mean: cython.float = 0
                square: cython.float = 0
                for at in range(5):
                    mean += taps[at] * means[x + at - 2]
                    square += taps[at] * squares[x + at - 2]
                result[x] = cython.cast(cython.int, 127 * sqrtf(masking / (max(square - mean * mean, zero) + masking)))
            row = cython.address(pixels[y, 0])
            above: cython.p_const_uint = row - (width if y else 0)
            below: cython.p_const_uint = row + (width if y + 1 < height else 0)
            for x in range(width):
                result[x] |= ((row[x] == above[x]) & (row[x] == below[x])) << 7
            for x in range(1, width - 1):
                result[x] |= ((row[x] == row[x - 1]) & (row[x] == row[x + 1])) << 7
