"""Joining and splitting clusters: the cheapest partner of each, pairs that are too close, and a cut in two."""

import cython
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.quantize.kernels.arrays import F64, I32, U8, F32x2, F64x2, InF64, InF64x2, InI32, Rows, Size
from cython.cimports.quantize.kernels.cluster.exact import distance
from cython.cimports.quantize.kernels.cluster.tiles import dot


def cheapest_partners(
    axes: InF64x2, inverse_weights: InF64, start: Size, stop: Size, scratch: F64, partners: I32, costs: F64
) -> None:
    """For each center a in start..stop, find the other center b that minimizes |a - b|² / (1 / w[a] + 1 / w[b]).

    That is the error that merging clusters of weights w would add (Ward's cost). `axes` is (d, k).
    """
    count: Size = axes.shape[1]
    one: Size
    other: Size
    axis: Size
    with cython.nogil:
        for one in range(start, stop):
            for other in range(count):
                scratch[other] = 0
            for axis in range(axes.shape[0]):
                here: cython.double = axes[axis, one]
                for other in range(count):
                    step: cython.double = axes[axis, other] - here
                    scratch[other] += step * step
            scratch[one] = INFINITY
            best: cython.double = INFINITY
            own: cython.double = inverse_weights[one]
            partners[one] = one
            for other in range(count):
                if scratch[other] < best * (own + inverse_weights[other]):
                    best = scratch[other] / (own + inverse_weights[other])
                    partners[one] = other
            costs[one] = best


def merge_close(
    centers: F64x2, weights: F64, locked: Size, limit: cython.double, partners: I32, squares: F64, alive: U8
) -> None:
    """Join the closest two of (k, d) centers at their weighted mean, for as long as their squared distance is under
    `limit`. The first `locked` centers do not move, nor join one another. The later of a pair ceases to be `alive`.

    `partners` and `squares` start as each center's nearest other one and their squared distance. A join takes O(k):
    a center whose partner has moved keeps its old distance as a lower bound, and looks again only when that is least.
    """
    count: Size = centers.shape[0]
    n_features: Size = centers.shape[1]
    rows: cython.p_const_double = cython.address(centers[0, 0])
    one: Size
    other: Size
    axis: Size
    with cython.nogil:
        while True:
            least: cython.double = limit
            one = -1
            for other in range(locked, count):
                if squares[other] < least:
                    least, one = squares[other], other
            if one < 0:
                break
            other = partners[one]
            if other >= 0:
                gone: Size = max(one, other)
                one = min(one, other)
                weights[one] += weights[gone]
                for axis in range(n_features if one >= locked else 0):
                    centers[one, axis] += weights[gone] / weights[one] * (centers[gone, axis] - centers[one, axis])
                alive[gone], squares[gone] = 0, INFINITY
                for other in range(count):
                    partners[other] = -1 if partners[other] == gone or partners[other] == one else partners[other]
            squares[one] = INFINITY
            for other in range(count):
                if alive[other] and other != one:
                    square: cython.double = distance(rows + one * n_features, rows + other * n_features, n_features)
                    if square < squares[one]:
                        squares[one], partners[one] = square, other
                    if square < squares[other]:
                        squares[other], partners[other] = square, one


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_scaled(total: cython.p_float, row: cython.p_const_float, factor: cython.float, width: Size) -> cython.void:
    axis: Size
    for axis in range(width):
        total[axis] += factor * row[axis]


def bisect(
    points: Rows, places: InI32, weights: InF64, center: InF64, n_passes: Size, scratch: F32x2, plane: F64
) -> float:
    """Cut the points at `places` in two, and return how much less error the halves' means leave than the whole's.

    The power method finds their longest axis about `center`, and then 2-means the cut. `plane` (d + 1,) gets a normal
    and a bound: a point is on one side if (point - center) · normal is above it. `scratch` is (points + 3, d).
    """
    count: Size = places.shape[0]
    width: Size = points.shape[1]
    normal: cython.p_float = cython.address(scratch[count, 0])
    sums: cython.p_float = normal + width  # of the two sides' offsets
    totals = cython.declare(cython.double[2])
    unit: cython.double = 0
    heaviest: cython.double = 0
    gain: cython.double = 0
    cut: cython.double = 0
    at: Size
    axis: Size
    turn: Size
    farthest: Size = 0  # the point that the power method starts from
    with cython.nogil:
        for at in range(count):
            square: cython.double = distance(cython.address(points[places[at], 0]), cython.address(center[0]), width)
            heaviest = max(heaviest, weights[at])
            if square >= unit:
                unit, farthest = square, at
        unit = sqrt(unit) if unit > 0 else 1  # offsets and weights are scaled, so that float32 holds their products
        for at in range(count):
            row = cython.address(points[places[at], 0])
            for axis in range(width):
                scratch[at, axis] = (row[axis] - center[axis]) * (1 / unit)
        memcpy(normal, cython.address(scratch[farthest, 0]), 4 * width)
        for turn in range(2 * n_passes):
            memset(sums, 0, 8 * width)
            totals[0] = totals[1] = 0
            for at in range(count):
                offset: cython.p_const_float = cython.address(scratch[at, 0])
                along: cython.float = dot(offset, normal, width)
                weight: cython.float = weights[at] / heaviest
                side: Size = turn >= n_passes and not along > cut
                totals[side] += weight
                _add_scaled(sums + side * width, offset, weight if turn >= n_passes else weight * along, width)
            if turn < n_passes:
                length: cython.float = sqrt(dot(sums, sums, width))
                for axis in range(width if length > 0 else 0):
                    normal[axis] = sums[axis] / length
                continue
            gain = cut = 0
            if not (totals[0] > 0 and totals[1] > 0):
                break
            for axis in range(width):
                one: cython.double = sums[axis] / totals[0]
                other: cython.double = sums[width + axis] / totals[1]
                normal[axis] = one - other
                cut += (one - other) * (one + other) / 2
                gain += (one - other) * (one - other) / (1 / totals[0] + 1 / totals[1])
        for axis in range(width):
            plane[axis] = normal[axis]
        plane[width] = cut * unit
    return gain * unit * unit * heaviest
