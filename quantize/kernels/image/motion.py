"""How frames differ from one another, in blocks of 4 x 4 pixels."""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.quantize.kernels.arrays import F32x2, InF32, InF32x2, InU8x2, InU32x2, Pixel, Size, U8x2, U32x2

MAX_FRAMES = cython.declare(Size, 16)
FORGOTTEN = cython.declare(cython.float, 0.1)  # a block that is less likely than this to be kept is not followed


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load(pixels: cython.p_const_uint, width: Size, rows: Size, columns: Size, block: cython.p_uint) -> cython.void:
    """Copy the block that begins at `pixels`. Where the frame ends within it, the last row or column repeats."""
    y: Size
    x: Size
    for y in range(4):
        row: cython.p_const_uint = pixels + min(y, rows - 1) * width
        if columns >= 4:
            memcpy(block + 4 * y, row, 16)
        else:
            for x in range(4):
                block[4 * y + x] = row[min(x, columns - 1)]


def look_ahead(
    frames: list[Any],
    spans: InF32,
    wanted: InU8x2,
    weights: InF32x2,
    flats: InU32x2,
    tolerance: cython.float,
    lifetimes: F32x2,
    out: U32x2,
) -> None:
    """Write how long each `wanted` block of the first frame will stay about as it is, and its mean over that time.

    Each frame is shown for one of the `spans`. A block is as likely to be kept as not where its weighted mean squared
    difference is `tolerance`, in 8-bit levels. `out` holds the first frame; its alpha and its flat blocks stay.
    """
    starts = cython.declare(cython.p_const_uint[16])
    own = cython.declare(cython.uint[16])
    other = cython.declare(cython.uint[16])
    drifts = cython.declare(cython.float[64])
    levels: cython.p_uchar = cython.cast(cython.p_uchar, own)
    other_levels: cython.p_uchar = cython.cast(cython.p_uchar, other)
    height: Size = out.shape[0]
    width: Size = out.shape[1]
    count: Size = min(len(frames), MAX_FRAMES)
    half: cython.float = 0.5
    frame: InU32x2
    number: Size
    y: Size
    x: Size
    at: Size
    for number in range(count):
        frame = frames[number]
        starts[number] = cython.address(frame[0, 0])
    with cython.nogil:
        for y in range(wanted.shape[0]):
            for x in range(wanted.shape[1]):
                lifetimes[y, x] = spans[0]
                if not wanted[y, x]:
                    continue
                corner: Size = 4 * (y * width + x)
                _load(starts[0] + corner, width, height - 4 * y, width - 4 * x, own)
                memset(drifts, 0, 256)
                chance: cython.float = 1
                drifted: cython.bint = False
                for number in range(1, count):
                    _load(starts[number] + corner, width, height - 4 * y, width - 4 * x, other)
                    total: cython.int = 0
                    for at in range(64):
                        step: cython.short = other_levels[at] - levels[at]
                        total += step * step
                    excess: cython.float = total * weights[y, x] / (16 * tolerance)
                    chance = min(chance, 1 / (1 + excess * excess))
                    if chance < FORGOTTEN:
                        break
                    share: cython.float = chance * spans[number]
                    lifetimes[y, x] += share
                    drifted |= total > 0
                    for at in range(64 if total else 0):
                        drifts[at] += share * (other_levels[at] - levels[at])
                if drifted and not flats[y, x]:
                    share = 1 / lifetimes[y, x]
                    for at in range(64):
                        other_levels[at] = cython.cast(cython.int, levels[at] + drifts[at] * share + half)
                    for at in range(16):
                        if own[at] >> 24 == 255 and 4 * y + (at >> 2) < height and 4 * x + (at & 3) < width:
                            out[4 * y + (at >> 2), 4 * x + (at & 3)] = other[at] | cython.cast(Pixel, 255) << 24


def mark_errors(
    pixels: InU32x2, shown: InU32x2, weights: InF32x2, flats: InU32x2, tolerance: cython.float, marked: U8x2
) -> None:
    """Unmark the pixels whose weighted squared difference from those `shown` is within `tolerance`, in 8-bit levels.

    Red, green and blue weigh 3, 6 and 1 tenths. Any difference counts in a flat block, and in alpha.
    """
    allowed = cython.declare(cython.float[256])
    y: Size
    x: Size
    start: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            for start in range(0, pixels.shape[1], 256):
                size: Size = min(pixels.shape[1] - start, 256)
                for x in range((size + 3) >> 2):
                    block: Size = (start >> 2) + x
                    limit: cython.float = 0 if flats[y >> 2, block] else 10 * tolerance / weights[y >> 2, block]
                    allowed[4 * x] = allowed[4 * x + 1] = allowed[4 * x + 2] = allowed[4 * x + 3] = limit
                one: cython.p_const_uint = cython.address(pixels[y, start])
                other: cython.p_const_uint = cython.address(shown[y, start])
                marks: cython.p_uchar = cython.address(marked[y, start])
                for x in range(size):
                    red: cython.int = (one[x] & 255) - (other[x] & 255)
                    green: cython.int = (one[x] >> 8 & 255) - (other[x] >> 8 & 255)
                    blue: cython.int = (one[x] >> 16 & 255) - (other[x] >> 16 & 255)
                    error: cython.float = 3 * red * red + 6 * green * green + blue * blue
                    marks[x] &= (error > allowed[x]) | ((one[x] ^ other[x]) >> 24 != 0)
