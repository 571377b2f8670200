"""The loops behind quantize.cluster.merging: each center's cheapest partner, and merging centers that are too close."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F64, I32, U8, F64x2, InF64, InF64x2, Size
from cython.cimports.quantize.kernels.cluster.exact import distance

UNKNOWN = cython.declare(cython.const[cython.int], -1)  # stands for a partner that has moved or is gone

# The state of `merge_close`. Each array has a row for each center.
Merger = cython.struct(
    k=Size,
    n_features=Size,
    n_locked=Size,
    centers=cython.p_double,
    weights=cython.p_double,
    alive=cython.p_uchar,
    partners=cython.p_int,  # the nearest other center, or UNKNOWN
    squares=cython.p_double,  # the squared distance to that; if it is unknown, a lower bound
)


def cheapest_partners(by_axis: InF64x2, inverse_weights: InF64, span: slice, out: Any, squares: F64) -> None:
    """For each center a in `span`, find the other center b with the least |a - b|² / (1 / w[a] + 1 / w[b]).

    That is the error that merging clusters of weights w would add (Ward's cost). `by_axis` is the centers as (d, k),
    `out` is a `Partners`, and `squares` is (k,) scratch. A center with no partner at a finite cost gets itself.
    """
    partners: I32 = out.labels
    costs: F64 = out.costs
    start: Size = span.start
    stop: Size = span.stop
    k: Size = by_axis.shape[1]
    center: Size
    other: Size
    axis: Size
    with cython.nogil:
        for center in range(start, stop):
            for other in range(k):
                squares[other] = 0
            for axis in range(by_axis.shape[0]):
                coordinate: cython.double = by_axis[axis, center]
                for other in range(k):
                    step: cython.double = by_axis[axis, other] - coordinate
                    squares[other] += step * step
            squares[center] = INFINITY

            own_inverse: cython.double = inverse_weights[center]
            least_cost: cython.double = INFINITY
            partners[center] = center
            for other in range(k):
                divisor: cython.double = own_inverse + inverse_weights[other]
                if squares[other] < least_cost * divisor:
                    least_cost = squares[other] / divisor
                    partners[center] = other
            costs[center] = least_cost


def merge_close(
    centers: F64x2, weights: F64, alive: U8, nearest: Any, *, n_locked: Size, max_square: cython.double
) -> None:
    """Merge the closest two of (k, d) centers, in place, for as long as their squared distance is under `max_square`.

    The earlier of a pair moves to their weighted mean, and the later one ceases to be `alive`. The first `n_locked`
    centers do not move, nor merge with one another. `nearest` is a `Partners`, with each center's nearest other one
    and their squared distance, and is overwritten.

    A merge takes O(k). A center whose partner has moved keeps its old distance as a lower bound, and looks for a
    partner again only when that bound is the least of all.
    """
    partners: I32 = nearest.labels
    squares: F64 = nearest.costs
    merger: Merger = Merger(
        k=centers.shape[0],
        n_features=centers.shape[1],
        n_locked=n_locked,
        centers=cython.address(centers[0, 0]),
        weights=cython.address(weights[0]),
        alive=cython.address(alive[0]),
        partners=cython.address(partners[0]),
        squares=cython.address(squares[0]),
    )
    with cython.nogil:
        while True:
            center: Size = _closest_to_its_partner(merger, max_square)
            if center < 0:
                break
            partner: Size = partners[center]
            if partner == UNKNOWN:
                _find_partner(merger, center)
            else:
                kept: Size = min(center, partner)
                _merge(merger, kept, removed=max(center, partner))
                _find_partner(merger, kept)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _closest_to_its_partner(merger: Merger, max_square: cython.double) -> Size:
    """Return the center that is closest to its partner, among those not locked, or -1 if none is close enough."""
    center: Size
    closest: Size = -1
    least_square: cython.double = max_square
    for center in range(merger.n_locked, merger.k):
        if merger.squares[center] < least_square:
            least_square = merger.squares[center]
            closest = center
    return closest


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _merge(merger: Merger, kept: Size, removed: Size) -> cython.void:
    """Merge one center into another, and mark every center that had either of them for a partner."""
    axis: Size
    other: Size
    merger.weights[kept] += merger.weights[removed]
    if kept >= merger.n_locked:
        share: cython.double = merger.weights[removed] / merger.weights[kept]
        kept_center: cython.p_double = merger.centers + kept * merger.n_features
        removed_center: cython.p_const_double = merger.centers + removed * merger.n_features
        for axis in range(merger.n_features):
            kept_center[axis] += share * (removed_center[axis] - kept_center[axis])
    merger.alive[removed] = False
    merger.squares[removed] = INFINITY
    for other in range(merger.k):
        partner: cython.int = merger.partners[other]
        merger.partners[other] = UNKNOWN if partner == removed or partner == kept else partner


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_partner(merger: Merger, center: Size) -> cython.void:
    """Find a center's nearest other one, and make it the partner of those to which it is now the nearest."""
    centers: cython.p_const_double = merger.centers
    n_features: Size = merger.n_features
    other: Size
    merger.squares[center] = INFINITY
    for other in range(merger.k):
        if not merger.alive[other] or other == center:
            continue
        square: cython.double = distance(centers + center * n_features, centers + other * n_features, n_features)
        if square < merger.squares[center]:
            merger.squares[center] = square
            merger.partners[center] = other
        if square < merger.squares[other]:
            merger.squares[other] = square
            merger.partners[other] = center
