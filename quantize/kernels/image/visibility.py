"""The loops of Butteraugli, which quantize/image/measure/butteraugli.py puts together and explains.

Planes are (height, width). A function that treats each pixel alone takes them flattened.
"""

import cython
from cython.cimports.libc.math import fabsf, sqrtf
from cython.cimports.quantize.kernels.arrays import F32, F32x2, InF32, InF32x2, Size

TILE = cython.declare(cython.const[Size], 256)  # columns at a time
BLUR_TILE = cython.declare(cython.const[Size], 32)  # so few columns' sums stay in registers
LINE_RADIUS = cython.declare(cython.const[Size], 4)  # no line reaches further from its middle
EROSION_STEP = cython.declare(cython.const[Size], 3)  # how far off a calm neighbor may be

ADAPTATION_SCALE = cython.declare(cython.const[cython.float], 19.245013)
ADAPTATION_BIAS = cython.declare(cython.const[cython.float], 9.9710636)
ADAPTATION_OFFSET = cython.declare(cython.const[cython.float], 23.160462)
LOG_32 = cython.declare(cython.const[cython.float], 3.4657359)

# The rows that a blur sums and their weights, by their distance from its middle. A weight of 0 ends them. Given their
# number instead, GCC would merge the loops over two rows into one that it cannot vectorize.
Window = cython.struct(before=cython.p_const_float[17], after=cython.p_const_float[17], taps=cython.float[18])


def blur(plane: InF32x2, taps: InF32, scratch: F32x2, out: F32x2, *, mirrors: cython.bint) -> None:
    """Blur a plane down and across. `taps` are by the distance from the middle, up to 16.

    Near a border it is the mean of the pixels that there are or, if it `mirrors`, sees their mirror image beyond.
    `scratch` is (3, width + 2 * radius) zeros.
    """
    height: Size = plane.shape[0]
    width: Size = plane.shape[1]
    radius: Size = taps.shape[0] - 1
    zeros: cython.p_const_float = cython.address(scratch[0, 0])
    line: cython.p_float = cython.address(scratch[1, radius])
    coverage: cython.p_float = cython.address(scratch[2, 0])  # the sum of the taps that fall within the columns
    down = cython.declare(Window)
    across = cython.declare(Window)
    x: Size
    y: Size
    step: Size
    with cython.nogil:
        for step in range(radius + 1):
            across.before[step] = line - step
            across.after[step] = line + step
            across.taps[step] = taps[step]
        across.taps[radius + 1] = 0
        down.taps[radius + 1] = 0
        for x in range(width):
            line[x] = 1
        _convolve(cython.address(across), width, coverage)

        for y in range(height):
            row_coverage: cython.float = -taps[0]  # which the loop counts twice
            for step in range(radius + 1):
                has_above: cython.bint = mirrors or y >= step
                has_below: cython.bint = mirrors or y + step < height
                down.before[step] = cython.address(plane[_mirrored(y - step, height), 0]) if has_above else zeros
                down.after[step] = cython.address(plane[_mirrored(y + step, height), 0]) if has_below else zeros
                row_coverage += taps[step] * (has_above + has_below)
            for step in range(radius + 1):
                down.taps[step] = taps[step] / row_coverage
            _convolve(cython.address(down), width, line)

            if mirrors:
                for step in range(radius):
                    line[-1 - step] = line[_mirrored(-1 - step, width)]
                    line[width + step] = line[_mirrored(width + step, width)]
            row: cython.p_float = cython.address(out[y, 0])
            _convolve(cython.address(across), width, row)
            if not mirrors:
                for x in range(min(radius, width)):
                    row[x] /= coverage[x]
                for x in range(max(width - radius, radius), width):
                    row[x] /= coverage[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mirrored(at: Size, length: Size) -> Size:
    """Return the place within a length that shows at any place, if there is a mirror at each end."""
    reflected: Size = max(at, -1 - at)
    return max(min(reflected, 2 * length - 1 - reflected), 0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _convolve(window: cython.pointer[Window], width: Size, out: cython.p_float) -> cython.void:
    """Write the weighted sum of a window's rows."""
    left: Size
    if width < BLUR_TILE:
        _convolve_tile(window, 0, width, out)
        return
    for left in range(0, width, 32):  # Cython makes a C loop only of a literal step
        _convolve_tile(window, min(left, width - BLUR_TILE), BLUR_TILE, out)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _convolve_tile(window: cython.pointer[Window], left: Size, n_columns: Size, out: cython.p_float) -> cython.void:
    sums = cython.declare(cython.float[32])
    x: Size
    middle: cython.p_const_float = window.before[0] + left
    for x in range(n_columns):
        sums[x] = window.taps[0] * middle[x]
    step: Size = 1
    while window.taps[step] > 0:
        before: cython.p_const_float = window.before[step] + left
        after: cython.p_const_float = window.after[step] + left
        for x in range(n_columns):
            sums[x] += window.taps[step] * (before[x] + after[x])
        step += 1
    for x in range(n_columns):
        out[left + x] = sums[x]


def absorb(light: InF32x2, shares: InF32, in_the_dark: cython.float, out: F32) -> None:
    """Write how much of (3, n) linear light one kind of cone takes in, given its (3,) shares of red, green and blue."""
    at: Size
    with cython.nogil:
        for at in range(out.shape[0]):
            out[at] = shares[0] * light[0, at] + shares[1] * light[1, at] + shares[2] * light[2, at] + in_the_dark


def adapt(absorbed: F32, nearby: InF32, in_the_dark: cython.float) -> None:
    """Turn what cones take in into their responses. Their gain follows the logarithm of what is absorbed `nearby`."""
    at: Size
    with cython.nogil:
        for at in range(absorbed.shape[0]):
            adapted: cython.float = ADAPTATION_SCALE * _log(nearby[at] + ADAPTATION_BIAS) - ADAPTATION_OFFSET
            absorbed[at] = max(absorbed[at] * adapted / nearby[at], in_the_dark)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _log(value: cython.float) -> cython.float:
    """Return the natural logarithm of a value from 10 to 100. Unlike the C library's, this vectorizes.

    It is a series for the square root of the value over 32, which is near 1.
    """
    root: cython.float = sqrtf(value / 32)
    ratio: cython.float = (root - 1) / (root + 1)
    square: cython.float = ratio * ratio
    terms = cython.declare(cython.float[5], [4, 4.0 / 3, 4.0 / 5, 4.0 / 7, 4.0 / 9])
    series: cython.float = terms[0] + square * (
        terms[1] + square * (terms[2] + square * (terms[3] + square * terms[4]))
    )
    return LOG_32 + ratio * series


def oppose(first: F32, second: F32) -> None:
    """Replace the responses of the long and the medium cones by their difference and their sum."""
    at: Size
    with cython.nogil:
        for at in range(first.shape[0]):
            difference: cython.float = first[at] - second[at]
            second[at] += first[at]
            first[at] = difference


def hide_behind_edges(x: F32, y: InF32) -> None:
    """Weaken the fine contrast of red and green in `x`, where `y` has an edge in brightness."""
    least: cython.float = 0.65302056  # literals would be doubles
    gain: cython.float = 15.961054
    knee: cython.float = 46
    at: Size
    with cython.nogil:
        for at in range(x.shape[0]):
            x[at] *= least + gain / (knee + y[at] * y[at])


def measure_contrast(high_x: InF32, finest_x: InF32, high_y: InF32, finest_y: InF32, out: F32) -> None:
    """Write about the square root of how much fine contrast each pixel has, in both channels together."""
    x_weight: cython.float = 2.5  # literals would be doubles
    y_weight: cython.float = 0.4
    scale: cython.float = 6.1942408
    bias: cython.float = 78.11251  # it makes the root almost linear for faint contrast
    at: Size
    with cython.nogil:
        for at in range(out.shape[0]):
            x: cython.float = x_weight * (high_x[at] + finest_x[at])
            y: cython.float = y_weight * (high_y[at] + finest_y[at])
            out[at] = sqrtf(scale * sqrtf(x * x + y * y) + bias) - sqrtf(bias)


def bend(values: F32, knee: cython.float, inner_slope: cython.float, outer_slope: cython.float) -> None:
    """Replace each value by a function of it that has one slope within `knee` of zero, and another outside."""
    at: Size
    with cython.nogil:
        for at in range(values.shape[0]):
            inner: cython.float = min(max(values[at], -knee), knee)
            values[at] = inner_slope * inner + outer_slope * (values[at] - inner)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _overshoot(before: cython.float, after: cython.float, least: cython.float, most: cython.float) -> cython.float:
    """Return what must be added to `after` to bring it between `least` and `most` times `before`."""
    one_end: cython.float = least * before
    other_end: cython.float = most * before
    return min(max(after, min(one_end, other_end)), max(one_end, other_end)) - after


def add_squares(before: InF32, after: InF32, weight: cython.float, overshoot_weight: cython.float, total: F32) -> None:
    """Add the weighted squares of the differences to `total`, and those of how far contrast has grown or faded."""
    at: Size
    with cython.nogil:
        for at in range(total.shape[0]):
            difference: cython.float = before[at] - after[at]
            overshoot: cython.float = _overshoot(before[at], after[at], 0.4, 1)
            total[at] += weight * difference * difference + overshoot_weight * overshoot * overshoot


def weigh_differences(
    before: InF32x2,
    after: InF32x2,
    weight: cython.float,
    overshoot_weight: cython.float,
    half_contrast: cython.float,
    out: F32x2,
) -> None:
    """Write the weighted differences of two planes into the middle of `out`, which has a margin of LINE_RADIUS.

    A difference counts for half where the planes' own values reach `half_contrast`.
    """
    half: cython.float = 0.5  # a literal would be a double
    x: Size
    y: Size
    with cython.nogil:
        for y in range(before.shape[0]):
            old: cython.p_const_float = cython.address(before[y, 0])
            new: cython.p_const_float = cython.address(after[y, 0])
            row: cython.p_float = cython.address(out[y + LINE_RADIUS, LINE_RADIUS])
            for x in range(before.shape[1]):
                share: cython.float = half_contrast / (half_contrast + half * (fabsf(old[x]) + fabsf(new[x])))
                overshoot: cython.float = _overshoot(old[x], new[x], 0.55, 1.05)
                row[x] = share * (weight * (old[x] - new[x]) + overshoot_weight * overshoot)


def add_line_squares(differences: InF32x2, total: F32x2, *, is_dense: cython.bint) -> None:
    """Add to each pixel of `total` the squares of the sums of the differences along 16 short lines through it.

    `differences` has a margin of LINE_RADIUS. Dense lines have no gaps.
    """
    squares = cython.declare(cython.float[256])
    width: Size = total.shape[1]
    down: Size = differences.shape[1]
    left: Size
    x: Size
    y: Size
    with cython.nogil:
        for y in range(total.shape[0]):
            for left in range(0, width, 256):  # Cython makes a C loop only of a literal step
                n_columns: Size = min(TILE, width - left)
                middles: cython.p_const_float = cython.address(differences[y + LINE_RADIUS, left + LINE_RADIUS])
                if is_dense:
                    for x in range(n_columns):
                        squares[x] = _dense_lines(middles + x, 1, down) + _dense_lines(middles + x, down, -1)
                else:
                    for x in range(n_columns):
                        squares[x] = _sparse_lines(middles + x, 1, down) + _sparse_lines(middles + x, down, -1)
                for x in range(n_columns):
                    total[y, left + x] += squares[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sparse_lines(middle: cython.p_const_float, ahead: Size, aside: Size) -> cython.float:
    """Return the summed squares of eight lines with gaps. A quarter turn of the two steps gives the other eight."""
    straight: cython.float = middle[0] + _pair(middle, 2 * ahead) + _pair(middle, 4 * ahead)
    diagonal: cython.float = middle[0] + _pair(middle, 2 * (ahead + aside)) + _pair(middle, 3 * (ahead + aside))
    slants: cython.float = _sparse_slants(middle, ahead, aside) + _sparse_slants(middle, ahead, -aside)
    return straight * straight + diagonal * diagonal + slants


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sparse_slants(middle: cython.p_const_float, ahead: Size, aside: Size) -> cython.float:
    inner: cython.float = middle[0] + _pair(middle, 2 * ahead + aside)
    shallow: cython.float = inner + _pair(middle, 4 * ahead + aside)
    between: cython.float = inner + _pair(middle, 4 * ahead + 2 * aside)
    steep: cython.float = inner + _pair(middle, 3 * ahead + 2 * aside)
    return shallow * shallow + between * between + steep * steep


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dense_lines(middle: cython.p_const_float, ahead: Size, aside: Size) -> cython.float:
    """Return the summed squares of eight lines without gaps. A quarter turn of the two steps gives the other eight."""
    straight: cython.float = middle[0] + _pair(middle, ahead) + _pair(middle, 2 * ahead)
    straight += _pair(middle, 3 * ahead) + _pair(middle, 4 * ahead)
    diagonal: cython.float = middle[0] + _pair(middle, ahead + aside)
    diagonal += _pair(middle, 2 * (ahead + aside)) + _pair(middle, 3 * (ahead + aside))
    slants: cython.float = _dense_slants(middle, ahead, aside) + _dense_slants(middle, ahead, -aside)
    return straight * straight + diagonal * diagonal + slants


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dense_slants(middle: cython.p_const_float, ahead: Size, aside: Size) -> cython.float:
    inner: cython.float = middle[0] + _pair(middle, 2 * ahead + aside)
    shallow: cython.float = inner + _pair(middle, ahead)
    shallow += _pair(middle, 3 * ahead + aside) + _pair(middle, 4 * ahead + aside)
    steep: cython.float = inner + _pair(middle, ahead + aside) + _pair(middle, 3 * ahead + 2 * aside)
    return (shallow + shallow) * shallow + steep * steep  # the metric has the shallow line twice


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pair(middle: cython.p_const_float, step: Size) -> cython.float:
    """Return the sum of the values that are a step forwards and a step backwards through a flat array."""
    return middle[step] + middle[-step]


def combine(total: F32, visibility: InF32, low_total: InF32, low_visibility: InF32, share: cython.float) -> None:
    """Replace the summed squares in `total` by a share of the distances, which count the low bands' squares too."""
    at: Size
    with cython.nogil:
        for at in range(total.shape[0]):
            total[at] = share * sqrtf(total[at] * visibility[at] + low_total[at] * low_visibility[at])


def erode(padded: InF32x2, out: F32x2) -> None:
    """Write a mean of the three lowest of each pixel and its eight neighbors, which is at most about twice its own.

    `padded` has an infinite margin of EROSION_STEP.
    """
    shares = cython.declare(cython.float[3], [0.45, 0.3, 0.25])  # from the lowest up
    down: Size = EROSION_STEP * padded.shape[1]
    across: Size = EROSION_STEP
    steps = cython.declare(
        Size[8], [-down - across, -down, -down + across, -across, across, down - across, down, down + across]
    )
    at: Size
    x: Size
    y: Size
    with cython.nogil:
        for y in range(out.shape[0]):
            middles: cython.p_const_float = cython.address(padded[y + EROSION_STEP, EROSION_STEP])
            row: cython.p_float = cython.address(out[y, 0])
            for x in range(out.shape[1]):
                lowest: cython.float = middles[x]
                second: cython.float = lowest + lowest
                third: cython.float = second
                for at in range(8):
                    neighbor: cython.float = middles[x + steps[at]]
                    third = min(third, max(second, neighbor))
                    second = min(second, max(lowest, neighbor))
                    lowest = min(lowest, neighbor)
                row[x] = shares[0] * lowest + shares[1] * second + shares[2] * third
