"""Undoing PNG's filters, straight into RGBA pixels. That is most of what decoding a photograph takes.

A filter predicts each sample from the same channel of the pixels to its left and above. The file holds the differences
from those predictions, modulo 256, and each row chooses its own filter.
"""

import cython
from cython.cimports.quantize.kernels.arrays import InU8x2, Size, U8x2
from cython.cimports.quantize.kernels.image.scanlines import RGB_CHANNELS, RGBA_CHANNELS

# PNG's filters, by what each predicts a sample to be. Filter 3 predicts the mean of the samples left and above.
# They are not in the .pxd's enum, since GCC's code for Paeth's filter on RGBA measured slower with constants.
FILTER_NONE = cython.declare(cython.uchar, 0)  # zero
FILTER_SUB = cython.declare(cython.uchar, 1)  # the sample on its left
FILTER_UP = cython.declare(cython.uchar, 2)  # the sample above it
FILTER_PAETH = cython.declare(cython.uchar, 4)  # one of those two, or the sample above and to the left

Row = cython.struct(
    filter_type=cython.uchar,
    start=Size,  # the pixels to decode; those on their left are done
    stop=Size,
    differences=cython.p_const_uchar,  # RGB or RGBA
    above=cython.p_const_uchar,  # the RGBA pixels of the row before
    pixels=cython.p_uchar,  # gets RGBA
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth(left: cython.int, above: cython.int, corner: cython.int) -> cython.int:
    """Return whichever of the three is nearest to left + above - corner, with ties in that order.

    It is the higher or the lower of the first two unless the corner lies well between them, which takes no branch.
    That form of the rule is known from stb_image.
    """
    low: cython.int = min(left, above)
    high: cython.int = max(left, above)
    pivot: cython.int = 3 * corner - above - left
    low_or_corner: cython.int = low if high <= pivot else corner
    return high if pivot <= low else low_or_corner


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _predict(filter_type: cython.uchar, left: cython.int, above: cython.int, corner: cython.int) -> cython.int:
    """Return what a filter predicts from a sample's neighbors. The corner is the one above and to the left."""
    if filter_type == FILTER_PAETH:
        return _paeth(left, above, corner)
    if filter_type == FILTER_NONE:
        return 0
    if filter_type == FILTER_SUB:
        return left
    if filter_type == FILTER_UP:
        return above
    return (left + above) >> 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unfilter_row(row: Row, n_channels: Size) -> cython.void:
    """Write a row's pixels. Whatever lies to the left of the picture counts as zero."""
    latest = cython.declare(cython.int[RGBA_CHANNELS])  # the pixel that was decoded last
    corner = cython.declare(cython.int[RGBA_CHANNELS])  # and the one above it
    x: Size
    channel: Size
    for channel in range(n_channels):
        latest[channel] = row.pixels[RGBA_CHANNELS * (row.start - 1) + channel] if row.start else 0
        corner[channel] = row.above[RGBA_CHANNELS * (row.start - 1) + channel] if row.start else 0

    for x in range(row.start, row.stop):
        for channel in range(n_channels):
            above: cython.int = row.above[RGBA_CHANNELS * x + channel]
            prediction: cython.int = _predict(row.filter_type, latest[channel], above, corner[channel])
            latest[channel] = (row.differences[n_channels * x + channel] + prediction) & 255
            corner[channel] = above
            row.pixels[RGBA_CHANNELS * x + channel] = latest[channel]
        if n_channels == RGB_CHANNELS:
            row.pixels[RGBA_CHANNELS * x + RGB_CHANNELS] = 255  # alpha


def unfilter(lines: InU8x2, out: U8x2, columns: slice) -> None:
    """Decode some columns of the filtered scanlines of an 8-bit RGB or RGBA picture.

    `lines` is (height, 1 + width * channels), and each begins with its filter, from 0 to 4. `out` is
    (1 + height, width * 4). Its first row is what lies above those lines, and the others get RGBA. The columns further
    left must be decoded already.
    """
    row = cython.declare(Row)
    row.start = columns.start
    row.stop = columns.stop
    has_alpha: cython.bint = lines.shape[1] > out.shape[1]
    y: Size
    with cython.nogil:
        for y in range(lines.shape[0]):
            row.filter_type = lines[y, 0]
            row.differences = cython.address(lines[y, 1])
            row.above = cython.address(out[y, 0])
            row.pixels = cython.address(out[y + 1, 0])
            # A constant number of channels lets the compiler unroll.
            if has_alpha:
                _unfilter_row(row, RGBA_CHANNELS)
            else:
                _unfilter_row(row, RGB_CHANNELS)
