"""Sparse rows against dense centers, which are laid out (n_features, k) so that an entry meets them all at once.

Each `matrix` is a `SparseRows` from quantize.cluster.sparse.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F64, I32, F64x2, InF64, InF64x2, InI32, InI64, Size
from cython.cimports.quantize.kernels.cluster.hartigan import saved_error, saving_to_beat

# Compressed sparse rows: row i has the entries from starts[i] up to starts[i + 1].
Entries = cython.struct(starts=cython.p_const_longlong, columns=cython.p_const_int, values=cython.p_const_double)

# The fields of a `ClusterSums`.
Clusters = cython.struct(
    k=Size,
    spherical=cython.bint,
    sums=cython.p_double,
    squares=cython.p_double,
    totals=cython.p_double,
    counts=cython.p_int,
)

# A row that may move. If it joins a cluster, the squared length of that one's sum grows by 2 * weight * dot + square.
Mover = cython.struct(
    row=Size,
    own=Size,  # its present cluster, or -1
    weight=cython.double,
    square=cython.double,  # the squared length of the row times its weight
    dots=cython.p_double,  # (k,): its dot product with each cluster's sum
)

Offer = cython.struct(cluster=Size, saving=cython.double)  # a cluster, and the error that a row saves by being in it


@cython.cfunc
def _entries_of(matrix: Any) -> Entries:
    starts: InI64 = matrix.starts
    columns: InI32 = matrix.columns
    values: InF64 = matrix.values
    return Entries(
        starts=cython.address(starts[0]), columns=cython.address(columns[0]), values=cython.address(values[0])
    )


def multiply(matrix: Any, rows: InI32, dense: InF64x2, out: F64x2) -> None:
    """Write `matrix[rows] @ dense` to `out`."""
    entries: Entries = _entries_of(matrix)
    k: Size = dense.shape[1]
    index: Size
    with cython.nogil:
        for index in range(rows.shape[0]):
            _multiply_row(entries, rows[index], cython.address(dense[0, 0]), k, cython.address(out[index, 0]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _multiply_row(
    entries: Entries, row: Size, dense: cython.p_const_double, k: Size, out: cython.p_double
) -> cython.void:
    """Write the k products of one row with an (n_features, k) array."""
    entry: Size
    lane: Size
    for lane in range(k):
        out[lane] = 0
    for entry in range(entries.starts[row], entries.starts[row + 1]):
        value: cython.double = entries.values[entry]
        factors: cython.p_const_double = dense + entries.columns[entry] * k
        for lane in range(k):
            out[lane] += value * factors[lane]


def add_rows(matrix: Any, labels: InI32, weights: InF64, out: F64x2) -> None:
    """Add each row, times its weight, to the row of `out` that its label gives, unless that is -1."""
    entries: Entries = _entries_of(matrix)
    row: Size
    entry: Size
    with cython.nogil:
        for row in range(labels.shape[0]):
            if labels[row] >= 0:
                for entry in range(entries.starts[row], entries.starts[row + 1]):
                    out[labels[row], entries.columns[entry]] += weights[row] * entries.values[entry]


def move_rows(matrix: Any, order: InI32, weights: InF64, labels: I32, sums: Any, *, spherical: cython.bint) -> float:
    """Give each row in turn to the cluster where it saves the most error, by Hartigan's rule, and return the gain.

    `sums` is a `ClusterSums` from quantize.cluster.strategy.sparse_fit, and is kept up to date. A row with the label -1
    is in no cluster yet, and its joining one is no gain. A cluster's last row stays.
    """
    entries: Entries = _entries_of(matrix)
    row_squares: InF64 = matrix.squares
    clusters: Clusters = _clusters_of(sums, spherical)
    dots: F64 = np.empty(clusters.k)
    gain: cython.double = 0
    index: Size
    with cython.nogil:
        for index in range(order.shape[0]):
            row: Size = order[index]
            own: Size = labels[row]
            if own >= 0 and clusters.counts[own] == 1:
                continue
            weight: cython.double = weights[row]
            square: cython.double = weight * weight * row_squares[row]
            mover: Mover = Mover(row=row, own=own, weight=weight, square=square, dots=cython.address(dots[0]))
            _multiply_row(entries, row, clusters.sums, clusters.k, mover.dots)

            own_saving: cython.double = _saving_by_staying(clusters, mover) if own >= 0 else -INFINITY
            best: Offer = _best_offer(clusters, mover, own_saving)
            if best.cluster != own:
                _move(clusters, entries, mover, best.cluster)
                labels[row] = best.cluster
                if own >= 0:
                    gain = gain + best.saving - own_saving
    return gain


@cython.cfunc
def _clusters_of(cluster_sums: Any, spherical: cython.bint) -> Clusters:
    sums: F64x2 = cluster_sums.sums
    squares: F64 = cluster_sums.squares
    totals: F64 = cluster_sums.totals
    counts: I32 = cluster_sums.counts
    return Clusters(
        k=sums.shape[1],
        spherical=spherical,
        sums=cython.address(sums[0, 0]),
        squares=cython.address(squares[0]),
        totals=cython.address(totals[0]),
        counts=cython.address(counts[0]),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _saving_by_staying(clusters: Clusters, mover: Mover) -> cython.double:
    """Return how much more error a row's cluster saves with the row than without it."""
    square: cython.double = clusters.squares[mover.own]
    total: cython.double = clusters.totals[mover.own]
    square_without: cython.double = square - 2 * mover.weight * mover.dots[mover.own] + mover.square
    saved_without: cython.double = saved_error(square_without, total - mover.weight, clusters.spherical)
    return saved_error(square, total, clusters.spherical) - saved_without


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_offer(clusters: Clusters, mover: Mover, own_saving: cython.double) -> Offer:
    """Return the cluster in which a row saves the most, which may be its own."""
    best: Offer = Offer(cluster=mover.own, saving=saving_to_beat(own_saving))
    cluster: Size
    for cluster in range(clusters.k):
        square: cython.double = clusters.squares[cluster]
        total: cython.double = clusters.totals[cluster]
        square_with: cython.double = square + 2 * mover.weight * mover.dots[cluster] + mover.square
        saved_with: cython.double = saved_error(square_with, total + mover.weight, clusters.spherical)
        saving: cython.double = saved_with - saved_error(square, total, clusters.spherical)
        if cluster != mover.own and (saving > best.saving or best.cluster < 0):
            best = Offer(cluster=cluster, saving=saving)
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _move(clusters: Clusters, entries: Entries, mover: Mover, target: Size) -> cython.void:
    """Add a row to the sums of the cluster `target`, and take it out of its own, if it has one."""
    own: Size = mover.own
    entry: Size
    for entry in range(entries.starts[mover.row], entries.starts[mover.row + 1]):
        value: cython.double = entries.values[entry] * mover.weight
        sums: cython.p_double = clusters.sums + entries.columns[entry] * clusters.k
        sums[target] += value
        if own >= 0:
            sums[own] -= value

    clusters.squares[target] += 2 * mover.weight * mover.dots[target] + mover.square
    clusters.totals[target] += mover.weight
    clusters.counts[target] += 1
    if own >= 0:
        clusters.squares[own] += mover.square - 2 * mover.weight * mover.dots[own]
        clusters.totals[own] -= mover.weight
        clusters.counts[own] -= 1
