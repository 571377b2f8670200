"""Visual masking: how much an error shows at each pixel. Contrast nearby hides it.

The result is one masking byte for each pixel. Its low 7 bits are the visibility, from 0 to 127, which falls as the
variance of luma in the 5 x 5 pixels around grows. Its top bit is set where the pixel is in a flat stretch.
"""

import cython
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F32x2, InU32x2, Pixel, Size, U8x2
from cython.cimports.quantize.kernels.image.masking import FLAT_SHIFT, RADIUS, SIDE, WHITE_LUMA

MAX_VISIBILITY = cython.declare(cython.double, 127)

# For each column, the weighted means of luma and of its square over the SIDE rows around one row.
# Both arrays go on for RADIUS columns past each end.
ColumnMeans = cython.struct(lumas=cython.p_float, squares=cython.p_float, width=Size)


def measure(
    pixels: InU32x2, start: Size, stop: Size, masking_variance: cython.float, scratch: F32x2, out: U8x2
) -> None:
    """Write the masking bytes of the rows from `start` up to `stop`. `pixels` and `out` are (height, width).

    Visibility falls once the variance passes `masking_variance`. `scratch` is (2, width + 2 * RADIUS).
    """
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    taps = cython.declare(cython.float[SIDE], [0.125, 0.25, 0.25, 0.25, 0.125])  # the weights, across and down alike
    means: ColumnMeans = ColumnMeans(
        lumas=cython.address(scratch[0, RADIUS]), squares=cython.address(scratch[1, RADIUS]), width=width
    )
    y: Size
    at: Size
    with cython.nogil:
        for y in range(start, stop):
            memset(means.lumas, 0, width * cython.sizeof(cython.float))
            memset(means.squares, 0, width * cython.sizeof(cython.float))
            for at in range(SIDE):
                near_y: Size = min(max(y + at - RADIUS, 0), height - 1)
                _add_row(means, cython.address(pixels[near_y, 0]), taps[at])
            _repeat_ends(means)

            result: cython.p_uchar = cython.address(out[y, 0])
            above: cython.p_const_uint = cython.address(pixels[max(y - 1, 0), 0])
            below: cython.p_const_uint = cython.address(pixels[min(y + 1, height - 1), 0])
            _write_visibility(means, taps, masking_variance, result)
            _mark_flat_pixels(above, cython.address(pixels[y, 0]), below, width, result)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _luma(pixel: Pixel) -> cython.float:
    """Return a pixel's luma over a ground of mid-gray, from -0.5 for black to 0.5 for white."""
    red: cython.int = pixel & 255
    green: cython.int = pixel >> 8 & 255
    blue: cython.int = pixel >> 16 & 255
    alpha: cython.int = pixel >> 24
    from_mid_gray: cython.int = 5 * red + 9 * green + 2 * blue - WHITE_LUMA // 2
    return cython.cast(cython.float, from_mid_gray * alpha) / cython.cast(cython.float, WHITE_LUMA * 255)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_row(means: ColumnMeans, row: cython.p_const_uint, tap: cython.float) -> cython.void:
    """Add a row of pixels to the means, with this weight."""
    x: Size
    for x in range(means.width):
        luma: cython.float = _luma(row[x])
        means.lumas[x] += tap * luma
        means.squares[x] += tap * luma * luma


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _repeat_ends(means: ColumnMeans) -> cython.void:
    """Fill the columns past each end with the end's values."""
    last: Size = means.width - 1
    step: Size
    for step in range(1, RADIUS + 1):
        means.lumas[-step] = means.lumas[0]
        means.squares[-step] = means.squares[0]
        means.lumas[last + step] = means.lumas[last]
        means.squares[last + step] = means.squares[last]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_visibility(
    means: ColumnMeans, taps: cython.p_float, masking_variance: cython.float, out: cython.p_uchar
) -> cython.void:
    """Average the columns around each pixel, and write the visibility that follows from their variance."""
    zero: cython.float = 0  # a literal would be a double
    x: Size
    at: Size
    for x in range(means.width):
        mean: cython.float = 0
        mean_square: cython.float = 0
        for at in range(SIDE):
            mean += taps[at] * means.lumas[x + at - RADIUS]
            mean_square += taps[at] * means.squares[x + at - RADIUS]
        variance: cython.float = max(mean_square - mean * mean, zero)
        out[x] = cython.cast(cython.int, MAX_VISIBILITY * sqrtf(masking_variance / (variance + masking_variance)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mark_flat_pixels(
    above: cython.p_const_uint, row: cython.p_const_uint, below: cython.p_const_uint, width: Size, out: cython.p_uchar
) -> cython.void:
    """Set the top bit where a pixel equals both of its vertical neighbors, or both of its horizontal ones."""
    x: Size
    for x in range(width):
        is_flat: cython.bint = (row[x] == above[x]) & (row[x] == below[x])  # `and` would branch, and not vectorize
        out[x] |= is_flat << FLAT_SHIFT
    for x in range(1, width - 1):
        is_flat = (row[x] == row[x - 1]) & (row[x] == row[x + 1])
        out[x] |= is_flat << FLAT_SHIFT
