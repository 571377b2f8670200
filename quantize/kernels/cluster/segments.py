"""Cutting sorted values into the runs that have the least error plus a fixed price for each run.

It is dynamic programming. The least cost of the values before a position, the stop, is the least, over all starts, of
the cost before that start plus the error and the price of one run from the start to the stop.

That cost is Monge: once a later start beats an earlier one, it does so at every later stop too. So a queue holds the
starts that can still win, each with the first stop at which it does, and the whole takes O(n log n).
"""

from typing import Any

import cython
from cython.cimports.quantize.kernels.arrays import I32, F64x2, InF64, Size

# What is known of the values before a position. The sum of their squares is left out of the cost, because it is the
# same however they are cut.
Prefix = cython.struct(
    weight=cython.double,
    offset=cython.double,  # the sum of their weighted offsets from one value in their midst
    cost=cython.double,  # the least
)

Solver = cython.struct(
    values=cython.p_const_double,
    weights=cython.p_const_double,
    price=cython.double,
    prefixes=cython.pointer[Prefix],  # by position
    last_starts=cython.p_int,  # by stop: the start of the last run in the cheapest way to get there
    queued_starts=cython.p_int,  # ascending
    queued_stops=cython.p_int,  # the first stop at which each of those is the best
)


def cheapest_runs(values: InF64, weights: InF64, price: cython.double, buffers: Any) -> int:
    """Cut ascending, distinct values into the cheapest runs, and return how many they are.

    `buffers` is a `SegmentBuffers`. The runs' starts are left, ascending, at the end of its `queued_starts`.
    """
    prefixes: F64x2 = buffers.prefixes
    last_starts: I32 = buffers.last_starts
    queued_starts: I32 = buffers.queued_starts
    queued_stops: I32 = buffers.queued_stops
    solver: Solver = Solver(
        values=cython.address(values[0]),
        weights=cython.address(weights[0]),
        price=price,
        prefixes=cython.cast(cython.pointer[Prefix], cython.address(prefixes[0, 0])),
        last_starts=cython.address(last_starts[0]),
        queued_starts=cython.address(queued_starts[0]),
        queued_stops=cython.address(queued_stops[0]),
    )
    n_values: Size = values.shape[0]
    n_runs: Size = 0
    with cython.nogil:
        # No run spans a wide gap, so each stretch between two is solved alone. That also keeps its sums precise.
        first: Size = 0
        while first < n_values:
            end: Size = _next_wide_gap(solver, first, n_values)
            _sum_prefixes(solver, first, end)
            _solve_stretch(solver, first, end)
            first = end

        position: Size = n_values
        while position > 0:
            position = last_starts[position]
            queued_starts[n_values - n_runs] = position
            n_runs += 1
    return n_runs


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_wide_gap(solver: Solver, first: Size, n_values: Size) -> Size:
    """Return the next position whose two neighboring values alone, in one run, would cost more than the price."""
    position: Size
    for position in range(first + 1, n_values):
        gap: cython.double = solver.values[position] - solver.values[position - 1]
        weight_before: cython.double = solver.weights[position - 1]
        weight_after: cython.double = solver.weights[position]
        if gap * gap * weight_after * weight_before > solver.price * (weight_after + weight_before):
            return position
    return n_values


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_prefixes(solver: Solver, first: Size, end: Size) -> cython.void:
    """Fill in the running weights and offsets of a stretch."""
    prefixes: cython.pointer[Prefix] = solver.prefixes
    middle: cython.double = solver.values[(first + end) // 2]
    position: Size
    prefixes[first] = Prefix(weight=0, offset=0, cost=0)
    for position in range(first, end):
        weight: cython.double = solver.weights[position]
        prefixes[position + 1].weight = prefixes[position].weight + weight
        prefixes[position + 1].offset = prefixes[position].offset + weight * (solver.values[position] - middle)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _solve_stretch(solver: Solver, first: Size, end: Size) -> cython.void:
    """Fill in the least cost, and the start of the last run, for each stop in a stretch."""
    prefixes: cython.pointer[Prefix] = solver.prefixes
    starts: cython.p_int = solver.queued_starts
    wins_from: cython.p_int = solver.queued_stops
    head: Size = 0
    tail: Size = 0  # the queue is from `head` to `tail`, inclusive
    starts[0] = first
    wins_from[0] = first + 1

    stop: Size
    for stop in range(first + 1, end + 1):
        while head < tail and wins_from[head + 1] <= stop:
            head += 1
        solver.last_starts[stop] = starts[head]
        prefixes[stop].cost = _cost_via(prefixes, starts[head], stop) + solver.price
        if stop == end:
            break

        # A run may now start here. Drop the queued starts that it beats from the moment that they would have won.
        new_start: Size = stop
        wins_from[head] = stop + 1
        while tail >= head and _beats(prefixes, new_start, starts[tail], wins_from[tail]):
            tail -= 1

        first_win: Size = stop + 1
        if tail >= head:
            if not _beats(prefixes, new_start, starts[tail], end):
                continue  # it never wins
            first_win = _first_win(prefixes, new_start, starts[tail], wins_from[tail], end)
        tail += 1
        starts[tail] = new_start
        wins_from[tail] = first_win


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_win(prefixes: cython.pointer[Prefix], start: Size, rival: Size, low: Size, high: Size) -> Size:
    """Return the first stop at which `start` beats `rival`, given that it loses at `low` and wins at `high`.

    It gallops up from `low` before it bisects, since the answer is seldom far.
    """
    step: Size = 1
    while low + step <= high and not _beats(prefixes, start, rival, low + step):
        low += step
        step *= 2
    high = min(low + step, high + 1)
    while high - low > 1:
        middle: Size = (low + high) // 2
        if _beats(prefixes, start, rival, middle):
            high = middle
        else:
            low = middle
    return high


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _beats(prefixes: cython.pointer[Prefix], start: Size, rival: Size, stop: Size) -> cython.bint:
    """Return whether a run that ends at `stop` is cheaper from `start` than from the start `rival`."""
    return _cost_via(prefixes, start, stop) < _cost_via(prefixes, rival, stop)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost_via(prefixes: cython.pointer[Prefix], start: Size, stop: Size) -> cython.double:
    """Return the cost of the values before `stop` if their last run begins at `start`, without that run's price."""
    offset: cython.double = prefixes[stop].offset - prefixes[start].offset
    weight: cython.double = prefixes[stop].weight - prefixes[start].weight
    return prefixes[start].cost - offset * offset / weight
