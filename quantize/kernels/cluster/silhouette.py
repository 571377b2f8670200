"""The silhouette of a block of points, from their distances to all n points, as (n, block)."""

import cython
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.quantize.kernels.arrays import F64x2, InF64, InF64x2, InI32, Size


def to_distances(products: F64x2, squares: InF64, start: Size, weights: InF64) -> None:
    """Turn dot products into distances, each times its row's weight. The block's points begin at `start`."""
    row: Size
    lane: Size
    with cython.nogil:
        for row in range(products.shape[0]):
            square: cython.double = squares[row]
            weight: cython.double = weights[row]
            for lane in range(products.shape[1]):
                products[row, lane] = weight * sqrt(max(square + squares[start + lane] - 2 * products[row, lane], 0.0))
        for lane in range(products.shape[1]):
            products[start + lane, lane] = 0


def score(distances: InF64x2, labels: InI32, totals: InF64, start: Size, weights: InF64, sums: F64x2) -> float:
    """The weighted sum of the block's silhouettes. `totals` are the clusters' weights, and `sums` zeros, (k, block).

    A weight of 1 is one point. A point that is alone in its cluster scores 0.
    """
    row: Size
    lane: Size
    cluster: Size
    total: cython.double = 0
    with cython.nogil:
        for row in range(distances.shape[0]):
            cluster = labels[row]
            for lane in range(distances.shape[1]):
                sums[cluster, lane] += distances[row, lane]
        for lane in range(distances.shape[1]):
            own: Size = labels[start + lane]
            between: cython.double = INFINITY
            for cluster in range(totals.shape[0]):
                if cluster != own and totals[cluster] > 0:
                    between = min(between, sums[cluster, lane] / totals[cluster])
            if totals[own] > 1 and 0 < between < INFINITY:
                within: cython.double = sums[own, lane] / (totals[own] - 1)
                total += weights[start + lane] * (between - within) / max(between, within)
    return total
