"""What becomes of the centers between two passes. All are (k, d), and a tally is (k, d + 2).

A small fit makes hundreds of passes, and would spend more time on calling NumPy for these than on its points.
"""

import cython
from cython.cimports.libc.math import fabs, sqrt
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F64x2, InF64x2, Size

ROUNDING = cython.declare(cython.double, 1e-15)  # what float64 leaves behind, as a share of the numbers that went in


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _constrain(
    wanted: cython.p_double, present: cython.p_const_double, width: Size, locked: cython.bint, spherical: cython.bint
) -> cython.void:
    """Take a center back to its present place if it is locked, or else to unit length if it is spherical."""
    axis: Size
    moves: cython.bint = not locked
    if moves and spherical:
        square: cython.double = 0
        for axis in range(width):
            square += wanted[axis] * wanted[axis]
        length: cython.double = sqrt(square)
        moves = False
        for axis in range(width if length > 0 else 0):
            wanted[axis] /= length
            moves |= fabs(wanted[axis] - present[axis]) > ROUNDING
    if not moves:
        memcpy(wanted, present, width * cython.sizeof(cython.double))


def to_means(
    centers: InF64x2, tally: InF64x2, n_locked: Size, spherical: cython.bint, means: F64x2
) -> tuple[float, bool]:
    """Write the clusters' means. Returns how much less error they leave, and whether any differs from its center."""
    row: Size
    axis: Size
    width: Size = centers.shape[1]
    gain: cython.double = 0
    moved: cython.bint = False
    with cython.nogil:
        for row in range(centers.shape[0]):
            weight: cython.double = tally[row, width]
            center: cython.p_const_double = cython.address(centers[row, 0])
            offsets: cython.p_const_double = cython.address(tally[row, 0])
            mean: cython.p_double = cython.address(means[row, 0])
            for axis in range(width):
                step: cython.double = offsets[axis] / weight
                value: cython.double = center[axis] + step
                mean[axis] = 0 if fabs(value) < ROUNDING * fabs(step) else value  # all that is left of a cancellation
            _constrain(mean, center, width, row < n_locked or not weight > 0, spherical)
            for axis in range(width):
                step = mean[axis] - center[axis]
                gain += step * (2 * offsets[axis] - weight * step)
                moved |= step != 0
    return gain, bool(moved)


def overshoot(
    means: InF64x2, last_means: InF64x2, momentum: cython.double, n_locked: Size, spherical: cython.bint, out: F64x2
) -> None:
    """Write the means, each carried on by a share of its last step."""
    row: Size
    axis: Size
    width: Size = means.shape[1]
    with cython.nogil:
        for row in range(means.shape[0]):
            for axis in range(width):
                out[row, axis] = means[row, axis] + momentum * (means[row, axis] - last_means[row, axis])
            _constrain(cython.address(out[row, 0]), cython.address(means[row, 0]), width, row < n_locked, spherical)


def shift(tally: InF64x2, old: InF64x2, new: InF64x2, out: F64x2) -> None:
    """The same clusters' tally about new centers. `out` may be `tally` itself."""
    row: Size
    axis: Size
    width: Size = old.shape[1]
    with cython.nogil:
        for row in range(old.shape[0]):
            weight: cython.double = tally[row, width]
            change: cython.double = 0
            for axis in range(width):
                step: cython.double = new[row, axis] - old[row, axis]
                offset: cython.double = tally[row, axis] - weight * step
                change += step * (tally[row, axis] + offset)
                out[row, axis] = offset
            out[row, width], out[row, width + 1] = weight, tally[row, width + 1] - change
