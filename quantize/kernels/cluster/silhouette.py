"""The silhouette, which says how well points fit their clusters.

A point's silhouette is (between - within) / max(between, within). `within` is its mean distance to the other points of
its cluster, and `between` its least mean distance to the points of any other cluster.

That takes the distances between all n points, so they come a block at a time, as (n, block): a row for every point,
and a column for each of the points from `start` on.
"""

import cython
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.quantize.kernels.arrays import F64x2, InF64, InF64x2, InI32, Size


def to_distances(products: F64x2, squares: InF64, start: Size, weights: InF64) -> None:
    """Turn a block of dot products, in place, into distances that are each multiplied by their row's weight.

    `squares` and `weights` are (n,): the points' squared lengths and their weights.
    """
    row: Size
    column: Size
    with cython.nogil:
        for row in range(products.shape[0]):
            own_square: cython.double = squares[row]
            weight: cython.double = weights[row]
            for column in range(products.shape[1]):
                square: cython.double = own_square + squares[start + column] - 2 * products[row, column]
                products[row, column] = weight * sqrt(max(square, 0.0))
        for column in range(products.shape[1]):
            products[start + column, column] = 0  # rounding may have put a point at some distance from itself


def score(distances: InF64x2, labels: InI32, totals: InF64, start: Size, weights: InF64, sums: F64x2) -> float:
    """Return the weighted sum of the silhouettes of a block's points, given the result of `to_distances`.

    `labels` and `weights` are (n,), and a weight of 1 is one point. `totals` (k,) are the clusters' weights, and `sums`
    is (k, block) zeros to work in. A point that is alone in its cluster scores 0.
    """
    row: Size
    column: Size
    cluster: Size
    total_score: cython.double = 0
    with cython.nogil:
        for row in range(distances.shape[0]):
            cluster = labels[row]
            for column in range(distances.shape[1]):
                sums[cluster, column] += distances[row, column]

        for column in range(distances.shape[1]):
            point: Size = start + column
            own_cluster: Size = labels[point]
            between: cython.double = INFINITY
            for cluster in range(totals.shape[0]):
                if cluster != own_cluster and totals[cluster] > 0:
                    between = min(between, sums[cluster, column] / totals[cluster])
            if totals[own_cluster] > 1 and 0 < between < INFINITY:
                within: cython.double = sums[own_cluster, column] / (totals[own_cluster] - 1)
                total_score += weights[point] * (between - within) / max(between, within)
    return total_score
