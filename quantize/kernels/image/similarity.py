"""The loops of SSIMULACRA2: linear light, halving, XYB, and the comparison of two planes.

The comparison needs local means and variances, which are Gaussian blurs. It takes the planes in tiles of 128 columns,
blurs each row across, and keeps the last 11 such rows to blur them down. So nothing leaves the fastest cache.
"""

import cython
from cython.cimports.libc.math import exp, fabsf
from cython.cimports.quantize.kernels.arrays import F64, F32x2, F32x3, InF32, InF32x2, InU32x2, Pixel, Size
from cython.cimports.quantize.kernels.image.entries import cube_root

SIGMA = cython.declare(cython.double, 1.5)  # of the Gaussian window, in pixels
RADIUS = cython.declare(Size, 5)  # the window is cut off this far from its middle
WINDOW = cython.declare(Size, 11)  # so it is this wide
STABILIZER = cython.declare(cython.float, 0.0009)  # SSIM's C2
NEGLIGIBLE = cython.declare(cython.float, 1e-8)  # the fourth power of less would be a subnormal, and slow
TILE = cython.declare(Size, 128)  # columns at a time

# One row of a tile, with room for the window's radius on each side.
Line = cython.struct(at=cython.float[144])
# The four lines that are blurred: the planes' sum, its square, their difference, and its square. Blurring these, and
# not the planes themselves, makes a small difference come out exactly in single precision.
Moments = cython.struct(of=Line[4])
# For each column of a tile, the sums of the three maps and then of their fourth powers.
Totals = cython.struct(of=Line[6])
# The Gaussian's weights, by the distance from its middle.
Taps = cython.struct(at=cython.float[6])


def to_linear(pixels: InU32x2, ground: cython.int, curve: InF32, out: F32x3) -> None:
    """Lay (height, width) pixels over a gray level, and write their linear light to (3, height, width) `out`.

    `curve` has the linear light of each 8-bit level.
    """
    width: Size = pixels.shape[1]
    x: Size
    y: Size
    channel: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            source: cython.p_const_uint = cython.address(pixels[y, 0])
            common_bits: Pixel = source[0]
            for x in range(width):
                common_bits &= source[x]
            is_opaque: cython.bint = common_bits >> 24 == 255

            for channel in range(3):
                row: cython.p_float = cython.address(out[channel, y, 0])
                if is_opaque:
                    levels: cython.p_const_uchar = cython.cast(cython.p_const_uchar, source) + channel
                    for x in range(width):
                        row[x] = curve[levels[4 * x]]
                else:
                    for x in range(width):
                        alpha: Pixel = source[x] >> 24
                        level: Pixel = (source[x] >> (8 * channel)) & 255
                        row[x] = curve[(level * alpha + ground * (255 - alpha) + 127) // 255]


def halve(planes: F32x3, out: F32x3) -> None:
    """Average each 2 x 2 pixels of (3, height, width) planes into `out`. An odd last row or column stands alone."""
    height: Size = planes.shape[1]
    width: Size = planes.shape[2]
    quarter: cython.float = 0.25  # a literal would be a double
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
                if width % 2 == 1:
                    row[width // 2] = (upper[width - 1] + lower[width - 1]) / 2


def to_axis(linear: F32x3, cones: InF32, bias: cython.float, mix: InF32, out: F32x2) -> None:
    """Write one axis of XYB for (3, height, width) linear light to (height, width) `out`.

    `cones` is a flat 3 x 3 matrix that gives the cones' responses, to which `bias` is added. The axis is the sum of
    their cube roots, each times its entry in `mix[:3]`, plus `mix[3]`.
    """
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
            if share == 0:
                continue
            of_red: cython.float = cones[3 * cone]
            of_green: cython.float = cones[3 * cone + 1]
            of_blue: cython.float = cones[3 * cone + 2]
            for at in range(size):
                response: cython.float = of_red * red[at] + of_green * green[at] + of_blue * blue[at] + bias
                plane[at] += share * cube_root(response)


def compare(original: InF32x2, changed: InF32x2, start: Size, stop: Size, sums: F64) -> None:
    """Compare rows `start` to `stop` of two (height, width) planes, and add six sums to `sums`.

    They are those of 1 - SSIM, of edges gained and of edges lost, and then those of the fourth powers of the three.
    The window sees zeros to the left and right of a plane, and a mirror image above and below it.
    """
    taps: Taps = _gaussian()
    latest = cython.declare(Moments)  # of the row that has just been read
    window = cython.declare(Moments[11])  # the last rows, blurred across; a row's place is its number modulo 11
    blurred = cython.declare(Moments)  # across and down, for the row in the window's middle
    totals = cython.declare(Totals)
    height: Size = original.shape[0]
    width: Size = original.shape[1]
    left: Size
    x: Size
    y: Size
    line: Size
    with cython.nogil:
        for left in range(0, width, 128):  # Cython makes a C loop only of a literal step
            n_columns: Size = min(TILE, width - left)
            # The part of a line, margins included, that lies inside the plane. The rest stays 0.
            first: Size = RADIUS if left == 0 else 0
            last: Size = min(n_columns + 2 * RADIUS, width - left + RADIUS)
            _clear(totals.of, 6)
            _clear(latest.of, 4)

            for y in range(start - RADIUS, stop + RADIUS):
                row: Size = _mirrored(y, height)
                _take_moments(
                    cython.address(original[row, 0]) + left - RADIUS,
                    cython.address(changed[row, 0]) + left - RADIUS,
                    first,
                    last,
                    cython.address(latest),
                )
                _blur_across(cython.address(latest), taps, n_columns, cython.address(window[(y + WINDOW) % WINDOW]))
                middle: Size = y - RADIUS
                if middle >= start:
                    _blur_down(window, middle, taps, n_columns, cython.address(blurred))
                    _add_maps(
                        cython.address(original[middle, left]),
                        cython.address(changed[middle, left]),
                        cython.address(blurred),
                        n_columns,
                        cython.address(totals),
                    )

            for line in range(6):
                for x in range(n_columns):
                    sums[line] += totals.of[line].at[x]


@cython.cfunc
def _gaussian() -> Taps:
    """Return the window's weights, which add up to 1 over both of its sides."""
    taps = cython.declare(Taps)
    total: cython.double = 0
    distance: Size
    for distance in range(-RADIUS, RADIUS + 1):
        total += exp(-0.5 * distance * distance / (SIGMA * SIGMA))
    for distance in range(RADIUS + 1):
        taps.at[distance] = exp(-0.5 * distance * distance / (SIGMA * SIGMA)) / total
    return taps


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clear(lines: cython.pointer[Line], n_lines: Size) -> cython.void:
    line: Size
    x: Size
    for line in range(n_lines):
        for x in range(TILE + 2 * RADIUS):
            lines[line].at[x] = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mirrored(y: Size, height: Size) -> Size:
    """Return the row of a plane that stands for one above or below it."""
    if y < 0:
        return -1 - y
    if y >= height:
        return 2 * height - 1 - y
    return y


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take_moments(
    original: cython.p_const_float,
    changed: cython.p_const_float,
    first: Size,
    last: Size,
    out: cython.pointer[Moments],
) -> cython.void:
    x: Size
    for x in range(first, last):
        both: cython.float = original[x] + changed[x]
        difference: cython.float = changed[x] - original[x]
        out.of[0].at[x] = both
        out.of[1].at[x] = both * both
        out.of[2].at[x] = difference
        out.of[3].at[x] = difference * difference


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blur_across(
    row: cython.pointer[Moments],
    taps: Taps,
    n_columns: Size,
    out: cython.pointer[Moments],
) -> cython.void:
    """Blur a row that has margins into one that has none."""
    line: Size
    x: Size
    for line in range(4):
        values: cython.p_float = row.of[line].at
        for x in range(n_columns):
            out.of[line].at[x] = (
                taps.at[0] * values[x + 5]
                + taps.at[1] * (values[x + 4] + values[x + 6])
                + taps.at[2] * (values[x + 3] + values[x + 7])
                + taps.at[3] * (values[x + 2] + values[x + 8])
                + taps.at[4] * (values[x + 1] + values[x + 9])
                + taps.at[5] * (values[x] + values[x + 10])
            )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blur_down(
    window: cython.pointer[Moments],
    middle: Size,
    taps: Taps,
    n_columns: Size,
    out: cython.pointer[Moments],
) -> cython.void:
    """Blur the window's 11 rows into the one that is numbered `middle`."""
    # These are places in the window, from the top row down. With pointers here, the loop would not vectorize.
    rows = cython.declare(Size[11])
    line: Size
    row: Size
    x: Size
    for row in range(WINDOW):
        rows[row] = (middle - RADIUS + row + WINDOW) % WINDOW
    for line in range(4):
        for x in range(n_columns):
            out.of[line].at[x] = (
                taps.at[0] * window[rows[5]].of[line].at[x]
                + taps.at[1] * (window[rows[4]].of[line].at[x] + window[rows[6]].of[line].at[x])
                + taps.at[2] * (window[rows[3]].of[line].at[x] + window[rows[7]].of[line].at[x])
                + taps.at[3] * (window[rows[2]].of[line].at[x] + window[rows[8]].of[line].at[x])
                + taps.at[4] * (window[rows[1]].of[line].at[x] + window[rows[9]].of[line].at[x])
                + taps.at[5] * (window[rows[0]].of[line].at[x] + window[rows[10]].of[line].at[x])
            )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_maps(
    original: cython.p_const_float,
    changed: cython.p_const_float,
    blurred: cython.pointer[Moments],
    n_columns: Size,
    totals: cython.pointer[Totals],
) -> cython.void:
    """Add one row of the three maps, and of their fourth powers, to the totals."""
    half: cython.float = 0.5  # literals would be doubles
    one: cython.float = 1
    x: Size
    for x in range(n_columns):
        mean_sum: cython.float = blurred.of[0].at[x]
        mean_shift: cython.float = blurred.of[2].at[x]
        sum_variance: cython.float = blurred.of[1].at[x] - mean_sum * mean_sum
        shift_variance: cython.float = blurred.of[3].at[x] - mean_shift * mean_shift
        # Half of those two variances is the original's plus the changed plane's, which SSIM divides by.
        structure_loss: cython.float = shift_variance / ((sum_variance + shift_variance) * half + STABILIZER)
        dissimilarity: cython.float = _unless_negligible(
            structure_loss + mean_shift * mean_shift * (one - structure_loss)
        )

        # An edge is a pixel's distance from its local mean.
        edge_before: cython.float = fabsf(original[x] - (mean_sum - mean_shift) * half)
        edge_after: cython.float = fabsf(changed[x] - (mean_sum + mean_shift) * half)
        edge_change: cython.float = (edge_after - edge_before) / (one + edge_before)
        gained: cython.float = _unless_negligible(edge_change)
        lost: cython.float = _unless_negligible(-edge_change)

        totals.of[0].at[x] += dissimilarity
        totals.of[1].at[x] += gained
        totals.of[2].at[x] += lost
        totals.of[3].at[x] += (dissimilarity * dissimilarity) * (dissimilarity * dissimilarity)
        totals.of[4].at[x] += (gained * gained) * (gained * gained)
        totals.of[5].at[x] += (lost * lost) * (lost * lost)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unless_negligible(value: cython.float) -> cython.float:
    """Return a value, or 0 if it is negative or tiny."""
    zero: cython.float = 0
    return value if value > NEGLIGIBLE else zero
