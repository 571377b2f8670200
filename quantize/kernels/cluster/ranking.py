"""Finding the lowest of many scores: for each row, or for each cluster."""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F64, I32, F64x2, I32x2, InF64, InI32, Rows, Size

from quantize.arrays import Labels


def rank_lowest(scores: Rows, out: I32x2) -> None:
    """Write, for each row of scores, the columns of the lowest ones, in order. A row of NaN gets the first columns."""
    count: Size = out.shape[1]
    lowest: F64 = np.empty(count)
    row: Size
    column: Size
    place: Size
    with cython.nogil:
        for row in range(scores.shape[0]):
            for place in range(count):
                lowest[place] = INFINITY
                out[row, place] = place
            limit: cython.double = INFINITY
            for column in range(scores.shape[1]):
                score: cython.double = scores[row, column]
                if not score < limit:
                    continue
                place = count - 1
                while place and score < lowest[place - 1]:
                    lowest[place] = lowest[place - 1]
                    out[row, place] = out[row, place - 1]
                    place -= 1
                lowest[place] = score
                out[row, place] = column
                limit = lowest[count - 1]


def measure_margins(costs: F64x2, labels: InI32, out: F64) -> None:
    """Write how much more each row costs in its cheapest other cluster, given (k, n_rows) costs, which are spoiled."""
    n_rows: Size = costs.shape[1]
    own_costs: F64 = np.empty(n_rows)
    row: Size
    cluster: Size
    with cython.nogil:
        for row in range(n_rows):
            own_costs[row] = costs[labels[row], row]
            costs[labels[row], row] = INFINITY
            out[row] = INFINITY
        for cluster in range(costs.shape[0]):
            for row in range(n_rows):
                out[row] = min(out[row], costs[cluster, row])
        for row in range(n_rows):
            out[row] -= own_costs[row]


def lowest_of_each_cluster(values: InF64, labels: InI32, counts: InI32) -> Labels:
    """Return the rows with the lowest `values` in each cluster, as many as `counts` says, but no infinite one."""
    ends_array = np.cumsum(counts, dtype=np.int32)
    ends: I32 = ends_array
    # Each cluster has a heap in its part of these arrays, with its highest value first.
    chosen = np.full(ends_array[len(ends_array) - 1], -1, np.int32)
    heap_rows: I32 = chosen
    heap_values: F64 = np.full(len(chosen), np.inf)
    row: Size
    with cython.nogil:
        for row in range(values.shape[0]):
            size: Size = counts[labels[row]]
            root: Size = ends[labels[row]] - size
            if not values[row] < heap_values[root]:
                continue
            place: Size = 0
            while 2 * place + 1 < size:
                child: Size = 2 * place + 1
                if child + 1 < size:
                    child += heap_values[root + child + 1] > heap_values[root + child]
                if heap_values[root + child] <= values[row]:
                    break
                heap_values[root + place] = heap_values[root + child]
                heap_rows[root + place] = heap_rows[root + child]
                place = child
            heap_values[root + place] = values[row]
            heap_rows[root + place] = row
    return chosen[chosen >= 0]
