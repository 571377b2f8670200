"""PNG's filters undone, straight into packed pixels. That is most of what decoding a photograph takes."""

import cython
from cython.cimports.quantize.kernels.arrays import InU8x2, Size, U8x2

NONE = cython.declare(cython.uchar, 0)
SUB = cython.declare(cython.uchar, 1)
UP = cython.declare(cython.uchar, 2)
PAETH = cython.declare(cython.uchar, 4)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth(left: cython.int, above: cython.int, corner: cython.int) -> cython.int:
    """Whichever of the three is nearest to left + above - corner, with ties in that order.

    It is the higher or the lower of the first two unless the corner lies well between them, which takes no branch.
    That form of the rule is known from stb_image.
    """
    low: cython.int = min(left, above)
    high: cython.int = max(left, above)
    pivot: cython.int = 3 * corner - above - left
    inner: cython.int = low if high <= pivot else corner
    return high if pivot <= low else inner


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unfilter_row(
    kind: cython.uchar,
    line: cython.p_const_uchar,
    above: cython.p_const_uchar,
    width: Size,
    channels: Size,
    out: cython.p_uchar,
) -> cython.void:
    left = cython.declare(cython.int[4])
    corner = cython.declare(cython.int[4])
    at: Size
    lane: Size
    for lane in range(4):
        left[lane], corner[lane] = 0 if lane < channels else 255, 0
    for at in range(width):
        for lane in range(channels):
            up: cython.int = above[4 * at + lane]
            guess: cython.int = 0
            if kind == PAETH:
                guess = _paeth(left[lane], up, corner[lane])
            elif kind != NONE:
                guess = left[lane] if kind == SUB else up if kind == UP else (left[lane] + up) >> 1  # 3, the average
            left[lane], corner[lane] = (line[channels * at + lane] + guess) & 255, up
        for lane in range(4):
            out[4 * at + lane] = left[lane]


def unfilter(lines: InU8x2, out: U8x2) -> None:
    """`lines` are (height, 1 + width * 3 or 4): a filter from 0 to 4, and then 8-bit RGB or RGBA.

    `out` is (1 + height, width * 4). Its first row is zeros, and the others get RGBA.
    """
    row: Size
    width: Size = out.shape[1] // 4
    with cython.nogil:
        for row in range(lines.shape[0]):
            kind, line = lines[row, 0], cython.address(lines[row, 1])
            above, pixels = cython.address(out[row, 0]), cython.address(out[row + 1, 0])
            # A constant number of channels lets the compiler unroll.
            if lines.shape[1] > out.shape[1]:
                _unfilter_row(kind, line, above, width, 4, pixels)
            else:
                _unfilter_row(kind, line, above, width, 3, pixels)
