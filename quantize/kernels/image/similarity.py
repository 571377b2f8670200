"""The loops of SSIMULACRA2: linear light, halving, XYB, and the comparison of two planes."""

import cython
from cython.cimports.libc.math import exp, fabsf
from cython.cimports.quantize.kernels.arrays import F64, F32x2, F32x3, InF32, InF32x2, InU32x2, Pixel, Size
from cython.cimports.quantize.kernels.image.entries import cube_root

SIGMA = cython.declare(cython.double, 1.5)  # of the Gaussian window, which is cut off 5 pixels from its middle
STABILIZER = cython.declare(cython.float, 0.0009)  # SSIM's C2
NEGLIGIBLE = cython.declare(cython.float, 1e-8)  # the fourth power of less would be a subnormal, and slow
TILE = cython.declare(Size, 128)  # columns at a time, so that the window's rows stay in the fastest cache

Line = cython.struct(at=cython.float[144])  # a tile's width, and room for 5 columns more on each side
Moments = cython.struct(of=Line[4])


def to_linear(pixels: InU32x2, ground: cython.int, curve: InF32, out: F32x3) -> None:
    """Lay (height, width) pixels over a gray level, and write their linear light to (3, height, width)."""
    x: Size
    y: Size
    channel: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            source: cython.p_const_uint = cython.address(pixels[y, 0])
            common: Pixel = source[0]
            for x in range(pixels.shape[1]):
                common &= source[x]
            for channel in range(3):
                row: cython.p_float = cython.address(out[channel, y, 0])
                if common >> 24 == 255:
                    levels: cython.p_const_uchar = cython.cast(cython.p_const_uchar, source) + channel
                    for x in range(pixels.shape[1]):
                        row[x] = curve[levels[4 * x]]
                    continue
                for x in range(pixels.shape[1]):
                    alpha: Pixel = source[x] >> 24
                    level: Pixel = source[x] >> 8 * channel & 255
                    row[x] = curve[(level * alpha + ground * (255 - alpha) + 127) // 255]


def halve(planes: F32x3, out: F32x3) -> None:
    """Average 2 x 2 pixels. An odd last row or column is averaged alone."""
    height: Size = planes.shape[1]
    width: Size = planes.shape[2]
    quarter: cython.float = 0.25
    x: Size
    y: Size
    channel: Size
    with cython.nogil:
        for channel in range(3):
            for y in range(out.shape[1]):
                upper: cython.p_float = cython.address(planes[channel, 2 * y, 0])
                lower: cython.p_float = cython.address(planes[channel, min(2 * y + 1, height - 1), 0])
                row: cython.p_float = cython.address(out[channel, y, 0])
                for x in range(width // 2):
                    row[x] = ((upper[2 * x] + upper[2 * x + 1]) + (lower[2 * x] + lower[2 * x + 1])) * quarter
                if width & 1:
                    row[width // 2] = (upper[width - 1] + lower[width - 1]) / 2


def to_axis(linear: F32x3, cones: InF32, bias: cython.float, mix: InF32, out: F32x2) -> None:
    """Write one axis of XYB: `mix[:3]` of the cube roots of the cone responses, plus `mix[3]`."""
    size: Size = out.shape[0] * out.shape[1]
    red: cython.p_float = cython.address(linear[0, 0, 0])
    green: cython.p_float = cython.address(linear[1, 0, 0])
    blue: cython.p_float = cython.address(linear[2, 0, 0])
    plane: cython.p_float = cython.address(out[0, 0])
    offset: cython.float = mix[3]
    at: Size
    cone: Size
    with cython.nogil:
        for at in range(size):
            plane[at] = offset
        for cone in range(3):
            share: cython.float = mix[cone]
            r: cython.float = cones[3 * cone]
            g: cython.float = cones[3 * cone + 1]
            b: cython.float = cones[3 * cone + 2]
            for at in range(size if share else 0):
                plane[at] += share * cube_root(r * red[at] + g * green[at] + b * blue[at] + bias)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _significant(value: cython.float) -> cython.float:
    zero: cython.float = 0
    return value if value > NEGLIGIBLE else zero


def compare(one: InF32x2, other: InF32x2, start: Size, stop: Size, sums: F64) -> None:
    """Add up rows start..stop of three maps: 1 - SSIM, edges gained and edges lost; then their fourth powers.

    The window sees zeros to the left and right, and a mirror image above and below. It blurs the planes' sum, their
    difference and the squares of those, from which a small difference comes out exactly in single precision.
    """
    taps = cython.declare(cython.float[6])
    moments = cython.declare(Line[4])  # of one row
    window = cython.declare(Moments[11])  # the latest rows, blurred across
    blurred = cython.declare(Line[4])
    totals = cython.declare(Line[6])
    rows = cython.declare(Size[11])
    height: Size = one.shape[0]
    width: Size = one.shape[1]
    half: cython.float = 0.5
    unit: cython.float = 1
    total: cython.double = 0
    left: Size
    x: Size
    y: Size
    at: Size
    for at in range(-5, 6):
        total += exp(-0.5 * at * at / (SIGMA * SIGMA))
    for at in range(6):
        taps[at] = exp(-0.5 * at * at / (SIGMA * SIGMA)) / total
    with cython.nogil:
        for left in range(0, width, 128):
            size: Size = min(TILE, width - left)
            first: Size = 0 if left else 5
            last: Size = min(size + 10, width - left + 5)
            for at in range(6):
                for x in range(TILE):
                    totals[at].at[x] = 0
            for at in range(4):
                for x in range(TILE + 10):
                    moments[at].at[x] = 0
            for y in range(start - 5, stop + 5):
                mirrored: Size = -1 - y if y < 0 else 2 * height - 1 - y if y >= height else y
                a: cython.p_const_float = cython.address(one[mirrored, 0]) + left - 5
                b: cython.p_const_float = cython.address(other[mirrored, 0]) + left - 5
                for x in range(first, last):
                    moments[0].at[x], moments[1].at[x] = a[x] + b[x], (a[x] + b[x]) * (a[x] + b[x])
                    moments[2].at[x], moments[3].at[x] = b[x] - a[x], (b[x] - a[x]) * (b[x] - a[x])
                for at in range(11):
                    rows[at] = (y + 11 + 1 + at) % 11
                for at in range(4):
                    for x in range(size):
                        window[rows[10]].of[at].at[x] = (
                            taps[0] * moments[at].at[x + 5]
                            + taps[1] * (moments[at].at[x + 4] + moments[at].at[x + 6])
                            + taps[2] * (moments[at].at[x + 3] + moments[at].at[x + 7])
                            + taps[3] * (moments[at].at[x + 2] + moments[at].at[x + 8])
                            + taps[4] * (moments[at].at[x + 1] + moments[at].at[x + 9])
                            + taps[5] * (moments[at].at[x] + moments[at].at[x + 10])
                        )
                if y < start + 5:
                    continue
                for at in range(4):
                    for x in range(size):
                        blurred[at].at[x] = (
                            taps[0] * window[rows[5]].of[at].at[x]
                            + taps[1] * (window[rows[4]].of[at].at[x] + window[rows[6]].of[at].at[x])
                            + taps[2] * (window[rows[3]].of[at].at[x] + window[rows[7]].of[at].at[x])
                            + taps[3] * (window[rows[2]].of[at].at[x] + window[rows[8]].of[at].at[x])
                            + taps[4] * (window[rows[1]].of[at].at[x] + window[rows[9]].of[at].at[x])
                            + taps[5] * (window[rows[0]].of[at].at[x] + window[rows[10]].of[at].at[x])
                        )
                a, b = cython.address(one[y - 5, left]), cython.address(other[y - 5, left])
                for x in range(size):
                    both: cython.float = blurred[0].at[x]
                    shift: cython.float = blurred[2].at[x]
                    noise: cython.float = blurred[3].at[x] - shift * shift
                    structure: cython.float = noise / ((blurred[1].at[x] - both * both + noise) * half + STABILIZER)
                    unlike: cython.float = _significant(structure + shift * shift * (unit - structure))
                    before: cython.float = fabsf(a[x] - (both - shift) * half)
                    edge: cython.float = (fabsf(b[x] - (both + shift) * half) - before) / (unit + before)
                    gained: cython.float = _significant(edge)
                    lost: cython.float = _significant(-edge)
                    totals[0].at[x] += unlike
                    totals[1].at[x] += gained
                    totals[2].at[x] += lost
                    totals[3].at[x] += (unlike * unlike) * (unlike * unlike)
                    totals[4].at[x] += (gained * gained) * (gained * gained)
                    totals[5].at[x] += (lost * lost) * (lost * lost)
            for at in range(6):
                for x in range(size):
                    sums[at] += totals[at].at[x]
