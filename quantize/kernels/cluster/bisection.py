"""Cutting one cluster in two by a plane.

The power method finds the cluster's longest axis, and the first plane lies across that, through the center. Passes of
2-means then move the plane to halfway between the means of its two sides.

The work is in float32. Offsets from the center and weights are scaled to at most 1, so that their products fit.
"""

from typing import Any

import cython
from cython.cimports.libc.math import sqrt
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.quantize.kernels.arrays import F32, F32x2, InF64, InI32, Rows, Size
from cython.cimports.quantize.kernels.cluster.exact import distance
from cython.cimports.quantize.kernels.cluster.tiles import dot

Cluster = cython.struct(
    n_points=Size,
    n_features=Size,
    offsets=cython.p_const_float,  # (n_points, n_features), scaled
    weights=cython.p_const_double,  # not scaled
    max_weight=cython.double,
    sums=cython.p_float,  # (2, n_features) scratch
)

# A point is beyond the plane if offset · normal > bound.
Plane = cython.struct(
    normal=cython.p_float,
    bound=cython.double,
    gain=cython.double,  # how much less error the means of its two sides leave than the mean of both
)


def bisect(
    points: Rows, places: InI32, weights: InF64, center: InF64, buffers: Any, *, n_passes: Size
) -> tuple[float, float]:
    """Cut the points at `places` in two. Return how much error the cut removes, and its bound.

    `weights` has one weight for each place, and `buffers` is a `BisectionBuffers`, which gets the cut's normal. A point
    is beyond the cut if (point - center) · normal > bound. Each of the two stages makes `n_passes` passes.
    """
    offsets: F32x2 = buffers.offsets
    sums: F32x2 = buffers.sums
    normal: F32 = buffers.normal
    n_features: Size = points.shape[1]
    cluster: Cluster = Cluster(
        n_points=places.shape[0],
        n_features=n_features,
        offsets=cython.address(offsets[0, 0]),
        weights=cython.address(weights[0]),
        max_weight=0,
        sums=cython.address(sums[0, 0]),
    )
    plane: Plane = Plane(normal=cython.address(normal[0]), bound=0, gain=0)
    at: Size
    axis: Size
    farthest: Size = 0
    max_square: cython.double = 0
    with cython.nogil:
        for at in range(cluster.n_points):
            cluster.max_weight = max(cluster.max_weight, weights[at])
            point = cython.address(points[places[at], 0])
            square: cython.double = distance(point, cython.address(center[0]), n_features)
            if square >= max_square:
                max_square = square
                farthest = at

        radius: cython.double = sqrt(max_square) if max_square > 0 else 1
        for at in range(cluster.n_points):
            point = cython.address(points[places[at], 0])
            for axis in range(n_features):
                offsets[at, axis] = (point[axis] - center[axis]) * (1 / radius)

        memcpy(plane.normal, cython.address(offsets[farthest, 0]), n_features * cython.sizeof(cython.float))
        for _ in range(n_passes):
            _turn_to_longest_axis(cluster, plane.normal)
        for _ in range(n_passes):
            if not _move_between_means(cluster, cython.address(plane)):
                break
    return plane.gain * radius * radius * cluster.max_weight, plane.bound * radius


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _turn_to_longest_axis(cluster: Cluster, direction: cython.p_float) -> cython.void:
    """Take one step of the power method: multiply the direction by the points' covariance, and scale it to length 1."""
    n_features: Size = cluster.n_features
    product: cython.p_float = cluster.sums
    at: Size
    axis: Size
    memset(product, 0, n_features * cython.sizeof(cython.float))
    for at in range(cluster.n_points):
        offset: cython.p_const_float = cluster.offsets + at * n_features
        weight: cython.float = cluster.weights[at] / cluster.max_weight
        _add_scaled(product, offset, weight * dot(offset, direction, n_features), n_features)

    length: cython.float = sqrt(dot(product, product, n_features))
    if length > 0:
        for axis in range(n_features):
            direction[axis] = product[axis] / length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _move_between_means(cluster: Cluster, plane: cython.pointer[Plane]) -> cython.bint:
    """Make one pass of 2-means. Return False, with a gain of 0, if all the points lie on one side of the plane."""
    n_features: Size = cluster.n_features
    side_weights = cython.declare(cython.double[2])  # side 0 is beyond the plane
    side_weights[0] = 0
    side_weights[1] = 0
    at: Size
    axis: Size
    memset(cluster.sums, 0, 2 * n_features * cython.sizeof(cython.float))
    for at in range(cluster.n_points):
        offset: cython.p_const_float = cluster.offsets + at * n_features
        weight: cython.float = cluster.weights[at] / cluster.max_weight
        side: Size = 0 if dot(offset, plane.normal, n_features) > plane.bound else 1
        side_weights[side] += weight
        _add_scaled(cluster.sums + side * n_features, offset, weight, n_features)

    plane.bound = 0
    plane.gain = 0
    if not (side_weights[0] > 0 and side_weights[1] > 0):
        return False
    inverse_weights: cython.double = 1 / side_weights[0] + 1 / side_weights[1]
    for axis in range(n_features):
        far_mean: cython.double = cluster.sums[axis] / side_weights[0]
        near_mean: cython.double = cluster.sums[n_features + axis] / side_weights[1]
        step: cython.double = far_mean - near_mean
        plane.normal[axis] = step
        plane.bound += step * (far_mean + near_mean) / 2
        plane.gain += step * step / inverse_weights
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_scaled(total: cython.p_float, row: cython.p_const_float, factor: cython.float, length: Size) -> cython.void:
    axis: Size
    for axis in range(length):
        total[axis] += factor * row[axis]
