"""Choosing k of many candidates as centers, by the eager swaps of Schubert and Rousseeuw's FasterPAM.

Each point knows its two nearest centers. With those, one pass over the points tells what a candidate would gain, and
what each center's removal would then cost.
"""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F32, F64, I32, InF32x2, InF64, Size
from cython.cimports.quantize.kernels.image.entries import Color, minus, squared_norm

MIN_GAIN = cython.declare(cython.double, 1e-6)  # of a swap, as a share of the first error; less may be only rounding

# A search. A slot is a place among the centers, and an error is a squared distance.
Search = cython.struct(
    n_points=Size,
    points=cython.pointer[Color],
    weights=cython.p_const_double,
    candidates=cython.pointer[Color],
    k=Size,
    chosen=cython.p_int,  # by slot: the candidate
    # These are by point, for its nearest center and its second nearest.
    first_slots=cython.p_int,
    first_errors=cython.p_float,
    second_errors=cython.p_float,
    candidate_errors=cython.p_float,  # by point, to the candidate that is being tried
    removal_costs=cython.p_double,  # by slot: the weighted error that is added if its points take their second nearest
    candidate_costs=cython.p_double,  # the same, once the candidate that is being tried is a center too
)


def swap_centers(points: InF32x2, weights: InF64, candidates: InF32x2, chosen: I32) -> None:
    """Swap entries of `chosen` for other candidates, until no swap lowers the weighted squared error.

    `points` are (n, 4) and `candidates` (m, 4). `chosen` has at least two numbers of candidates, which may repeat.
    """
    n_points: Size = points.shape[0]
    first_slots: I32 = np.empty(n_points, np.int32)
    first_errors: F32 = np.empty(n_points, np.float32)
    second_errors: F32 = np.empty(n_points, np.float32)
    candidate_errors: F32 = np.empty(n_points, np.float32)
    removal_costs: F64 = np.empty(chosen.shape[0])
    candidate_costs: F64 = np.empty(chosen.shape[0])
    search: Search = Search(
        n_points=n_points,
        points=cython.cast(cython.pointer[Color], cython.address(points[0, 0])),
        weights=cython.address(weights[0]),
        candidates=cython.cast(cython.pointer[Color], cython.address(candidates[0, 0])),
        k=chosen.shape[0],
        chosen=cython.address(chosen[0]),
        first_slots=cython.address(first_slots[0]),
        first_errors=cython.address(first_errors[0]),
        second_errors=cython.address(second_errors[0]),
        candidate_errors=cython.address(candidate_errors[0]),
        removal_costs=cython.address(removal_costs[0]),
        candidate_costs=cython.address(candidate_costs[0]),
    )
    error: cython.double = 0
    candidate: Size = 0
    n_failures: Size = 0
    point: Size
    with cython.nogil:
        for point in range(n_points):
            _rank_centers(cython.address(search), point)
            error += weights[point] * first_errors[point]
        _sum_removal_costs(cython.address(search))

        while n_failures < candidates.shape[0] and error > 0:
            n_failures += 1
            if _try_candidate(cython.address(search), candidate, MIN_GAIN * error):
                n_failures = 0
            candidate = (candidate + 1) % candidates.shape[0]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _try_candidate(search: cython.pointer[Search], candidate: Size, min_gain: cython.double) -> cython.bint:
    """Put a candidate in the slot where it gains most, if that is over `min_gain`. Return whether it was."""
    costs: cython.p_double = search.candidate_costs
    color: Color = search.candidates[candidate]
    errors: cython.p_float = search.candidate_errors
    point: Size
    slot: Size
    for slot in range(search.k):
        costs[slot] = search.removal_costs[slot]
    for point in range(search.n_points):
        errors[point] = squared_norm(minus(search.points[point], color))

    gain: cython.double = 0  # from the points that are nearer to the candidate than to any center
    for point in range(search.n_points):
        if errors[point] < search.second_errors[point]:
            first: cython.double = search.first_errors[point]
            fallback: cython.double = max(errors[point], first)
            gain += search.weights[point] * (fallback - errors[point])
            costs[search.first_slots[point]] -= search.weights[point] * (search.second_errors[point] - fallback)

    best: Size = 0
    for slot in range(search.k):
        if costs[slot] < costs[best]:
            best = slot
    if gain - costs[best] <= min_gain:
        return False
    _swap(search, best, candidate)
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _swap(search: cython.pointer[Search], slot: Size, candidate: Size) -> cython.void:
    """Put the candidate that was just tried in a slot, and rank the centers again for the points that it concerns."""
    removed: Color = search.candidates[search.chosen[slot]]
    search.chosen[slot] = candidate
    point: Size
    for point in range(search.n_points):
        removed_error: cython.float = squared_norm(minus(search.points[point], removed))
        if min(removed_error, search.candidate_errors[point]) <= search.second_errors[point]:
            _rank_centers(search, point)
    _sum_removal_costs(search)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rank_centers(search: cython.pointer[Search], point: Size) -> cython.void:
    """Find a point's nearest center, and its errors with that one and with the second nearest."""
    first: cython.float = INFINITY
    second: cython.float = INFINITY
    slot: Size
    for slot in range(search.k):
        error: cython.float = squared_norm(minus(search.points[point], search.candidates[search.chosen[slot]]))
        second = min(second, max(first, error))
        if error < first:
            first = error
            search.first_slots[point] = slot
    search.first_errors[point] = first
    search.second_errors[point] = second


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sum_removal_costs(search: cython.pointer[Search]) -> cython.void:
    slot: Size
    point: Size
    for slot in range(search.k):
        search.removal_costs[slot] = 0
    for point in range(search.n_points):
        first: cython.double = search.first_errors[point]
        search.removal_costs[search.first_slots[point]] += search.weights[point] * (search.second_errors[point] - first)
