"""What becomes of the centers, and of their tally, between two passes of Lloyd.

Centers are (k, d). A tally is (k, d + 2): for each cluster, the sum of its points' weighted offsets from the center,
then their weight, and then their error.

These are kernels because a small fit makes hundreds of passes, and would spend more time on calling NumPy for them than
on its points.
"""

import cython
from cython.cimports.libc.math import fabs, sqrt
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F64x2, InF64x2, Size

# What float64 leaves behind, as a share of the numbers that went in.
ROUNDING = cython.declare(cython.const[cython.double], 1e-15)


def to_means(
    centers: InF64x2, tally: InF64x2, means: F64x2, n_locked: Size, *, spherical: cython.bint
) -> tuple[float, bool]:
    """Write each cluster's mean to `means`. Return how much less error they leave, and whether any has moved.

    The first `n_locked` centers stay where they are, and so do those without points. With `spherical`, the means
    are taken to unit length.
    """
    n_features: Size = centers.shape[1]
    weight_column: Size = n_features
    cluster: Size
    axis: Size
    gain: cython.double = 0
    any_moved: cython.bint = False
    with cython.nogil:
        for cluster in range(centers.shape[0]):
            center: cython.p_const_double = cython.address(centers[cluster, 0])
            offsets: cython.p_const_double = cython.address(tally[cluster, 0])
            weight: cython.double = tally[cluster, weight_column]
            mean: cython.p_double = cython.address(means[cluster, 0])
            if cluster < n_locked or not weight > 0:
                _copy(mean, center, n_features)
                continue

            for axis in range(n_features):
                step: cython.double = offsets[axis] / weight
                value: cython.double = center[axis] + step
                # Where the step cancels the center, what is left is rounding, and the mean is 0.
                mean[axis] = 0 if fabs(value) < ROUNDING * fabs(step) else value
            if spherical:
                _to_unit_length(mean, center, n_features)

            for axis in range(n_features):
                step = mean[axis] - center[axis]
                gain += step * (2 * offsets[axis] - weight * step)
                any_moved |= step != 0
    return gain, bool(any_moved)


def overshoot(
    means: InF64x2, last_means: InF64x2, out: F64x2, momentum: cython.double, n_locked: Size, *, spherical: cython.bint
) -> None:
    """Write the means to `out`, each carried on by the share `momentum` of its last step.

    The first `n_locked` are not carried on. With `spherical`, the others are taken to unit length.
    """
    n_features: Size = means.shape[1]
    cluster: Size
    axis: Size
    with cython.nogil:
        for cluster in range(means.shape[0]):
            mean: cython.p_const_double = cython.address(means[cluster, 0])
            center: cython.p_double = cython.address(out[cluster, 0])
            if cluster < n_locked:
                _copy(center, mean, n_features)
                continue
            for axis in range(n_features):
                center[axis] = mean[axis] + momentum * (mean[axis] - last_means[cluster, axis])
            if spherical:
                _to_unit_length(center, mean, n_features)


def shift(tally: InF64x2, old: InF64x2, new: InF64x2, out: F64x2) -> None:
    """Write to `out` the tally that the same points would have about the `new` centers, in place of the `old` ones.

    `out` may be `tally` itself.
    """
    n_features: Size = old.shape[1]
    weight_column: Size = n_features
    error_column: Size = n_features + 1
    cluster: Size
    axis: Size
    with cython.nogil:
        for cluster in range(old.shape[0]):
            weight: cython.double = tally[cluster, weight_column]
            gain: cython.double = 0
            for axis in range(n_features):
                step: cython.double = new[cluster, axis] - old[cluster, axis]
                old_offset: cython.double = tally[cluster, axis]
                new_offset: cython.double = old_offset - weight * step
                gain += step * (old_offset + new_offset)
                out[cluster, axis] = new_offset
            out[cluster, weight_column] = weight
            out[cluster, error_column] = tally[cluster, error_column] - gain


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _to_unit_length(center: cython.p_double, previous: cython.p_const_double, n_features: Size) -> cython.void:
    """Scale a center to unit length. It goes back to `previous` if it is zero, or differs only by rounding."""
    axis: Size
    square: cython.double = 0
    for axis in range(n_features):
        square += center[axis] * center[axis]
    length: cython.double = sqrt(square)

    has_moved: cython.bint = False
    if length > 0:
        for axis in range(n_features):
            center[axis] /= length
            has_moved |= fabs(center[axis] - previous[axis]) > ROUNDING
    if not has_moved:
        _copy(center, previous, n_features)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy(target: cython.p_double, source: cython.p_const_double, n_features: Size) -> cython.void:
    memcpy(target, source, n_features * cython.sizeof(cython.double))
