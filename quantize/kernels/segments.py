"""The exact 1-D clustering at a fixed price per cluster."""

import cython
from cython.cimports.quantize.kernels.arrays import I32, F64x2, InF64, Size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _through(sums: cython.p_double, start: Size, stop: Size) -> cython.double:
    """The best cost up to `start` plus the error of one cluster over start..stop, less the squares up to `stop`."""
    offset: cython.double = sums[3 * stop + 1] - sums[3 * start + 1]
    return sums[3 * start + 2] - offset * offset / (sums[3 * stop] - sums[3 * start])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _takeover(sums: cython.p_double, old: Size, new: Size, low: Size, high: Size) -> Size:
    """The first stop in low..high at which starting at `new` beats starting at `old`, or high + 1.

    `old` wins at `low`. It gallops up from there, since the answer is seldom far.
    """
    step: Size = 1
    while low + step <= high and not _through(sums, new, low + step) < _through(sums, old, low + step):
        low += step
        step *= 2
    high = min(low + step, high + 1)
    while high - low > 1:
        middle: Size = (low + high) // 2
        if _through(sums, new, middle) < _through(sums, old, middle):
            high = middle
        else:
            low = middle
    return high


def cheapest_cuts(
    values: InF64, weights: InF64, price: cython.double, scratch: F64x2, previous: I32, starts: I32, froms: I32
) -> int:
    """Cut ascending, distinct values into the runs that minimize their error plus `price` a run.

    Returns the number of runs, and leaves where they begin at the end of `starts`. Every array is n + 1 long;
    `scratch` has 3 columns. The cost is Monge, so a queue of the starts that can still win gives O(n log n).
    """
    size: Size = values.shape[0]
    sums: cython.p_double = cython.address(scratch[0, 0])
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
            sums[3 * first] = sums[3 * first + 1] = sums[3 * first + 2] = 0
            for stop in range(first, last):
                sums[3 * stop + 3] = sums[3 * stop] + weights[stop]
                sums[3 * stop + 4] = sums[3 * stop + 1] + weights[stop] * (values[stop] - middle)
            head: Size = 0
            tail: Size = 0
            starts[0], froms[0] = first, first + 1
            for stop in range(first + 1, last + 1):
                while head < tail and froms[head + 1] <= stop:
                    head += 1
                previous[stop] = starts[head]
                sums[3 * stop + 2] = _through(sums, starts[head], stop) + price
                if stop == last:
                    break
                froms[head] = stop + 1
                while tail >= head and _through(sums, stop, froms[tail]) < _through(sums, starts[tail], froms[tail]):
                    tail -= 1
                since: Size = stop + 1
                if tail >= head:
                    if not _through(sums, stop, last) < _through(sums, starts[tail], last):
                        continue
                    since = _takeover(sums, starts[tail], stop, froms[tail], last)
                tail += 1
                starts[tail], froms[tail] = stop, since
            first = last
        stop = size
        while stop:
            stop = previous[stop]
            starts[size - count] = stop
            count += 1
    return count
