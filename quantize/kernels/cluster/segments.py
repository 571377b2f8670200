"""The exact 1-D clustering at a fixed price per cluster."""

import cython
from cython.cimports.quantize.kernels.arrays import I32, F64x2, InF64, Size

# Running sums up to a value, and the least cost of clustering everything before it.
Prefix = cython.struct(weight=cython.double, offset=cython.double, cost=cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost_via(sums: cython.pointer[Prefix], start: Size, stop: Size) -> cython.double:
    """The least cost up to `start`, plus the error of a cluster over start..stop, less the squares up to `stop`."""
    offset: cython.double = sums[stop].offset - sums[start].offset
    return sums[start].cost - offset * offset / (sums[stop].weight - sums[start].weight)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _crossover(sums: cython.pointer[Prefix], old: Size, new: Size, low: Size, high: Size) -> Size:
    """The first stop in low..high at which starting at `new` beats starting at `old`, or high + 1.

    `old` wins at `low`. It gallops up from there, since the answer is seldom far.
    """
    step: Size = 1
    while low + step <= high and not _cost_via(sums, new, low + step) < _cost_via(sums, old, low + step):
        low += step
        step *= 2
    high = min(low + step, high + 1)
    while high - low > 1:
        middle: Size = (low + high) // 2
        if _cost_via(sums, new, middle) < _cost_via(sums, old, middle):
            high = middle
        else:
            low = middle
    return high


def cheapest_cuts(
    values: InF64, weights: InF64, price: cython.double, scratch: F64x2, previous: I32, starts: I32, froms: I32
) -> int:
    """Cut ascending, distinct values into the runs that minimize their error plus `price` a run.

    Returns the number of runs, and leaves where they begin at the end of `starts`. Every array is n + 1 long;
    `scratch` holds `Prefix` rows. The cost is Monge, so a queue of the starts that can still win gives O(n log n).
    """
    size: Size = values.shape[0]
    sums = cython.cast(cython.pointer[Prefix], cython.address(scratch[0, 0]))
    first: Size = 0
    last: Size
    stop: Size
    count: Size = 0
    with cython.nogil:
        while first < size:
            # No run spans a gap that costs more than the price. Sums restart there, which keeps them precise.
            last = first + 1
            while last < size:
                gap: cython.double = values[last] - values[last - 1]
                if gap * gap * weights[last] * weights[last - 1] > price * (weights[last] + weights[last - 1]):
                    break
                last += 1
            middle: cython.double = values[(first + last) // 2]
            sums[first] = Prefix(0, 0, 0)
            for stop in range(first, last):
                sums[stop + 1].weight = sums[stop].weight + weights[stop]
                sums[stop + 1].offset = sums[stop].offset + weights[stop] * (values[stop] - middle)
            head: Size = 0
            tail: Size = 0
            starts[0], froms[0] = first, first + 1
            for stop in range(first + 1, last + 1):
                while head < tail and froms[head + 1] <= stop:
                    head += 1
                previous[stop] = starts[head]
                sums[stop].cost = _cost_via(sums, starts[head], stop) + price
                if stop == last:
                    break
                froms[head] = stop + 1
                while tail >= head and _cost_via(sums, stop, froms[tail]) < _cost_via(sums, starts[tail], froms[tail]):
                    tail -= 1
                since: Size = stop + 1
                if tail >= head:
                    if not _cost_via(sums, stop, last) < _cost_via(sums, starts[tail], last):
                        continue
                    since = _crossover(sums, starts[tail], stop, froms[tail], last)
                tail += 1
                starts[tail], froms[tail] = stop, since
            first = last
        stop = size
        while stop:
            stop = previous[stop]
            starts[size - count] = stop
            count += 1
    return count
