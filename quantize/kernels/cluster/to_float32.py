"""Turning points and centers into the float32 arrays that are scored.

Coordinates are first shifted by an origin and multiplied by a scale, so that float32 holds them well.
"""

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.quantize.kernels.arrays import F32, U32, F32x2, InF64, InF64x2, InI32, InU16, Rows, Size
from cython.cimports.quantize.kernels.cluster.exact import distance


def gather(points: Rows, rows: InI32, origin: InF64, scale: cython.double, out: F32x2) -> None:
    """Write `(points[rows] - origin) * scale` to the first rows of `out`."""
    n_features: Size = points.shape[1]
    is_plain_copy: cython.bint = scale == 1
    index: Size
    axis: Size
    with cython.nogil:
        for axis in range(n_features):
            is_plain_copy &= origin[axis] == 0
        for index in range(rows.shape[0]):
            row: Size = rows[index]
            if is_plain_copy:
                for axis in range(n_features):
                    out[index, axis] = points[row, axis]
            else:
                for axis in range(n_features):
                    out[index, axis] = (points[row, axis] - origin[axis]) * scale


def extent(centers: InF64x2, origin: InF64) -> tuple[float, bool]:
    """Return how far the centers reach from the origin along any axis, and whether the origin is near zero.

    It is near zero if zero is less than twice as far from it as the first center is, summed over the axes.
    """
    reach: cython.double = 0
    excess: cython.double = 0
    row: Size
    axis: Size
    with cython.nogil:
        for row in range(centers.shape[0]):
            for axis in range(centers.shape[1]):
                reach = max(reach, fabs(centers[row, axis] - origin[axis]))
        for axis in range(centers.shape[1]):
            excess += fabs(origin[axis]) - 2 * fabs(centers[0, axis] - origin[axis])
    return reach, excess < 0


def score_terms(
    centers: InF64x2, labels: InI32, origin: InF64, scale: cython.double, factors: F32x2, norms: F32
) -> None:
    """For each center c that `labels` lists, shifted and scaled, write -2c to `factors` and |c|² to `norms`."""
    n_features: Size = centers.shape[1]
    slot: Size
    axis: Size
    with cython.nogil:
        for slot in range(labels.shape[0]):
            center: cython.p_const_double = cython.address(centers[labels[slot], 0])
            for axis in range(n_features):
                factors[slot, axis] = (center[axis] - origin[axis]) * (-2 * scale)
            norms[slot] = distance(center, cython.address(origin[0]), n_features) * scale * scale


def widen_float16(halves: InU16, out_bits: U32, out: F32) -> None:
    """Convert float16 to float32, many times faster than NumPy does. `out_bits` and `out` view the same memory.

    The sign, exponent and fraction are shifted to their places, and a multiplication then corrects the exponent's bias.
    """
    # These are locals, so that the compiler knows their values.
    half_sign: cython.uint = 0x8000
    half_exponent: cython.uint = 0x7C00  # all of it is set in an infinity or NaN
    single_exponent: cython.uint = 0x7F800000
    sign_shift: cython.uint = 32 - 16
    fraction_shift: cython.uint = 23 - 10
    bias_ratio: cython.float = 2.0 ** (127 - 15)
    index: Size
    with cython.nogil:
        for index in range(halves.shape[0]):
            half: cython.uint = halves[index]
            sign: cython.uint = (half & half_sign) << sign_shift
            magnitude: cython.uint = (half & ~half_sign) << fraction_shift
            is_finite: cython.bint = (half & half_exponent) != half_exponent
            out_bits[index] = sign | magnitude | (0 if is_finite else single_exponent)
        for index in range(halves.shape[0]):
            out[index] *= bias_ratio
