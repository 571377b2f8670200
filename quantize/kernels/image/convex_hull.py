"""The nearest point of a convex hull in three dimensions, by the method of Mitchell, Demyanov and Malozemov.

A point of the hull is a mix of its corners. The mix begins as the first corner alone. Each step shifts a share from
the corner that pulls hardest away from the goal to the one that pulls hardest towards it.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F32, F32x2, InF32x2, Size

MAX_STEPS = cython.declare(cython.int, 200)
# A smaller gain in squared distance ends the search; black to white is 100.
TOLERANCE = cython.declare(cython.float, 0.5)

Point = cython.struct(x=cython.float, y=cython.float, z=cython.float)


def project(points: F32x2, corners: InF32x2, shares: F32) -> None:
    """Move each of (n, 3) points to the nearest one in the convex hull of (m, 3) corners. `shares` is (m,) scratch."""
    moved: cython.pointer[Point] = cython.cast(cython.pointer[Point], cython.address(points[0, 0]))
    corner_points: cython.pointer[Point] = cython.cast(cython.pointer[Point], cython.address(corners[0, 0]))
    at: Size
    with cython.nogil:
        for at in range(points.shape[0]):
            shares[:] = 0
            moved[at] = _nearest_mix(moved[at], corner_points, corners.shape[0], cython.address(shares[0]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest_mix(goal: Point, corners: cython.pointer[Point], n_corners: Size, shares: cython.p_float) -> Point:
    """Return the mix of the corners that is nearest to a goal. `shares`, which is zeroed, gets each corner's part."""
    mix: Point = corners[0]
    shares[0] = 1
    corner: Size
    for _ in range(MAX_STEPS):
        to_goal: Point = _minus(goal, mix)
        gainer: Size = 0
        loser: Size = 0
        most_pull: cython.float = -INFINITY
        least_pull: cython.float = INFINITY
        for corner in range(n_corners):
            pull: cython.float = _dot(to_goal, corners[corner])
            if pull > most_pull:
                most_pull = pull
                gainer = corner
            if pull < least_pull and shares[corner] > 0:
                least_pull = pull
                loser = corner
        if most_pull - least_pull < TOLERANCE:
            break

        direction: Point = _minus(corners[gainer], corners[loser])
        best_shift: cython.float = (most_pull - least_pull) / _dot(direction, direction)
        shift: cython.float = min(best_shift, shares[loser])
        shares[gainer] += shift
        shares[loser] -= shift
        mix.x += shift * direction.x
        mix.y += shift * direction.y
        mix.z += shift * direction.z
    return mix


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _minus(one: Point, other: Point) -> Point:
    return Point(one.x - other.x, one.y - other.y, one.z - other.z)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(one: Point, other: Point) -> cython.float:
    return one.x * other.x + one.y * other.y + one.z * other.z
