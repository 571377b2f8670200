"""One cut of Wu's quantizer: the plane across one axis that leaves the least error in the two halves of a box.

For each axis, the box is divided into equal slices, and the points' weighted offsets and weights are summed by slice.
Running totals of those give the gain of the plane after each slice, with no further look at the points.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F64, F64x2, Size

Sums = cython.typedef(cython.double[17])  # the weighted offsets on up to 16 axes, followed by the weight

# Rows that each hold one number for every feature, followed by a weight. Both points and the slices' sums are such.
WeightedRows = cython.struct(values=cython.p_double, count=Size, n_features=Size)

# A point lies in the slice (point[axis] - low) * slices_per_unit, rounded down.
Cut = cython.struct(
    axis=Size,
    low=cython.double,
    slices_per_unit=cython.double,
    last_slice=Size,  # that lies below the plane
    gain=cython.double,  # the error that it removes, plus an amount that is the same for every cut; -1 for no cut
)


def cut_box(rows: F64x2, slices: F64x2, means: F64x2, errors: F64) -> int:
    """Cut a box in two. Return how many points lie below the plane, or 0 if the points are all the same.

    `rows` is (n, d + 1): the box's points, each followed by its weight. Those below the plane are moved to the front.
    `slices` is (slices, d + 1) scratch. The two halves' means go to `means` (2, d), and their errors to `errors` (2,).
    """
    n_features: Size = rows.shape[1] - 1
    box: WeightedRows = WeightedRows(values=cython.address(rows[0, 0]), count=rows.shape[0], n_features=n_features)
    sums: WeightedRows = WeightedRows(values=cython.address(slices[0, 0]), count=slices.shape[0], n_features=n_features)
    best: Cut = Cut(axis=0, low=0, slices_per_unit=0, last_slice=0, gain=-1)
    axis: Size
    n_below: Size = 0
    with cython.nogil:
        for axis in range(n_features):
            cut: Cut = _slice_axis(box, axis, sums.count)
            if cut.slices_per_unit == INFINITY:  # the box has no width on this axis
                continue
            _sum_by_slice(box, cut, sums)
            _place_plane(sums, cython.address(cut))
            if cut.gain > best.gain:
                best = cut

        if best.gain >= 0:
            n_below = _partition(box, best)
            errors[0] = _mean_and_error(box, 0, n_below, cython.address(means[0, 0]))
            errors[1] = _mean_and_error(box, n_below, box.count, cython.address(means[1, 0]))
    return n_below


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row(rows: WeightedRows, at: Size) -> cython.p_double:
    return rows.values + at * (rows.n_features + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slice_axis(box: WeightedRows, axis: Size, n_slices: Size) -> Cut:
    """Return a cut whose slices span the box on this axis, and whose plane is still to be placed."""
    at: Size
    low: cython.double = INFINITY
    high: cython.double = -INFINITY
    for at in range(box.count):
        value: cython.double = _row(box, at)[axis]
        low = min(low, value)
        high = max(high, value)
    # The highest value lands in the middle of the last slice, safely short of its end.
    slices_per_unit: cython.double = (n_slices - 0.5) / (high - low)
    return Cut(axis=axis, low=low, slices_per_unit=slices_per_unit, last_slice=0, gain=-1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_by_slice(box: WeightedRows, cut: Cut, slices: WeightedRows) -> cython.void:
    """Sum the weights, and the weighted offsets from the box's first point, in each of the cut's slices."""
    n_features: Size = box.n_features
    first_point: cython.p_const_double = _row(box, 0)
    at: Size
    axis: Size
    memset(slices.values, 0, slices.count * (n_features + 1) * cython.sizeof(cython.double))
    for at in range(box.count):
        point: cython.p_const_double = _row(box, at)
        weight: cython.double = point[n_features]
        sums: cython.p_double = _row(slices, cython.cast(Size, (point[cut.axis] - cut.low) * cut.slices_per_unit))
        for axis in range(n_features):
            sums[axis] += weight * (point[axis] - first_point[axis])
        sums[n_features] += weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place_plane(slices: WeightedRows, cut: cython.pointer[Cut]) -> cython.void:
    """Put the cut's plane after the slice where it gains most. A half gains |its summed offsets|² / its weight."""
    n_features: Size = slices.n_features
    whole = cython.declare(Sums)
    below = cython.declare(Sums)
    at: Size
    axis: Size
    for axis in range(n_features + 1):
        below[axis] = 0
        whole[axis] = 0
        for at in range(slices.count):
            whole[axis] += _row(slices, at)[axis]

    for at in range(slices.count - 1):
        sums: cython.p_const_double = _row(slices, at)
        below[n_features] += sums[n_features]
        weight_below: cython.double = below[n_features]
        weight_above: cython.double = whole[n_features] - weight_below
        gain: cython.double = 0
        for axis in range(n_features):
            below[axis] += sums[axis]
            above: cython.double = whole[axis] - below[axis]
            gain += below[axis] * below[axis] / weight_below + above * above / weight_above
        if cut.gain < gain < INFINITY:  # a half without weight gives infinity or NaN
            cut.gain = gain
            cut.last_slice = at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _partition(box: WeightedRows, cut: Cut) -> Size:
    """Move the points below the plane to the front, and return how many they are."""
    at: Size
    column: Size
    n_below: Size = 0
    for at in range(box.count):
        point: cython.p_double = _row(box, at)
        first_above: cython.p_double = _row(box, n_below)
        is_below: cython.bint = (point[cut.axis] - cut.low) * cut.slices_per_unit < cut.last_slice + 1
        # Every point is swapped, which is harmless for one above the plane, so the loop needs no branch.
        for column in range(box.n_features + 1):
            point[column], first_above[column] = first_above[column], point[column]
        n_below += 1 if is_below else 0
    return n_below


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mean_and_error(box: WeightedRows, start: Size, stop: Size, mean: cython.p_double) -> cython.double:
    """Write the mean of the points from `start` to `stop`, and return their error about it."""
    first_point: cython.p_const_double = _row(box, start)
    at: Size
    axis: Size
    error: cython.double = 0
    for axis in range(box.n_features):
        total_weight: cython.double = 0
        total_offset: cython.double = 0
        total_square: cython.double = 0
        for at in range(start, stop):
            point: cython.p_const_double = _row(box, at)
            weight: cython.double = point[box.n_features]
            offset: cython.double = point[axis] - first_point[axis]
            total_weight += weight
            total_offset += weight * offset
            total_square += weight * offset * offset
        mean[axis] = first_point[axis] + total_offset / total_weight
        error += total_square - total_offset * total_offset / total_weight
    return error
