"""Sparse rows, in compressed row form, against dense centers that are laid out (features, k)."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.quantize.kernels.arrays import F64, I32, F64x2, InF64, InF64x2, InI32, InI64, Size


def products(matrix: Any, rows: InI32, dense: InF64x2, out: F64x2) -> None:
    """out (rows, k) = matrix[rows] @ dense."""
    starts: InI64 = matrix.starts
    columns: InI32 = matrix.columns
    values: InF64 = matrix.values
    k: Size = dense.shape[1]
    at: Size
    entry: Size
    lane: Size
    with cython.nogil:
        for at in range(rows.shape[0]):
            sums: cython.p_double = cython.address(out[at, 0])
            for lane in range(k):
                sums[lane] = 0
            for entry in range(starts[rows[at]], starts[rows[at] + 1]):
                value: cython.double = values[entry]
                column: cython.p_const_double = cython.address(dense[columns[entry], 0])
                for lane in range(k):
                    sums[lane] += value * column[lane]


def add_rows(matrix: Any, labels: InI32, weights: InF64, out: F64x2) -> None:
    """Add each row, times its weight, to the row of `out` that its label gives, unless that is -1."""
    starts: InI64 = matrix.starts
    columns: InI32 = matrix.columns
    values: InF64 = matrix.values
    row: Size
    entry: Size
    with cython.nogil:
        for row in range(labels.shape[0]):
            if labels[row] >= 0:
                for entry in range(starts[row], starts[row + 1]):
                    out[labels[row], columns[entry]] += weights[row] * values[entry]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _worth(square: cython.double, total: cython.double, spherical: cython.bint) -> cython.double:
    """How much error a cluster's center saves, from the squared length of its sum and its weight."""
    return 2 * sqrt(max(square, 0.0)) if spherical else square / total if total > 0 else 0


def move(matrix: Any, rows: InI32, weights: InF64, state: Any, spherical: cython.bint, labels: I32) -> float:
    """Give each of `rows` in turn to the cluster where it adds the least error, by Hartigan's rule. Returns the gain.

    `state` is a `Sums` from quantize.cluster.strategy.sparse_fit. A row with the label -1 is in no cluster yet.
    """
    starts: InI64 = matrix.starts
    columns: InI32 = matrix.columns
    values: InF64 = matrix.values
    lengths: InF64 = matrix.squares
    sums: F64x2 = state.sums
    squares: F64 = state.squares
    totals: F64 = state.totals
    counts: I32 = state.counts
    scratch: F64x2 = state.scratch
    dots: cython.p_double = cython.address(scratch[0, 0])
    k: Size = sums.shape[1]
    gain: cython.double = 0
    at: Size
    entry: Size
    lane: Size
    with cython.nogil:
        for at in range(rows.shape[0]):
            row: Size = rows[at]
            own: Size = labels[row]
            if own >= 0 and counts[own] == 1:
                continue
            for lane in range(k):
                dots[lane] = 0
            for entry in range(starts[row], starts[row + 1]):
                value: cython.double = values[entry]
                column: cython.p_double = cython.address(sums[columns[entry], 0])
                for lane in range(k):
                    dots[lane] += value * column[lane]
            weight: cython.double = weights[row]
            added: cython.double = weight * weight * lengths[row]
            kept: cython.double = -INFINITY
            if own >= 0:
                rest: cython.double = squares[own] - 2 * weight * dots[own] + added
                kept = _worth(squares[own], totals[own], spherical) - _worth(rest, totals[own] - weight, spherical)
            best: Size = own
            most: cython.double = kept + 1e-12 * abs(kept) if own >= 0 else kept  # rounding moves no row
            for lane in range(k):
                worth: cython.double = _worth(
                    squares[lane] + 2 * weight * dots[lane] + added, totals[lane] + weight, spherical
                )
                worth -= _worth(squares[lane], totals[lane], spherical)
                if lane != own and (worth > most or best < 0):
                    best, most = lane, worth
            if best == own:
                continue
            for entry in range(starts[row], starts[row + 1]):
                value = values[entry] * weight
                sums[columns[entry], best] += value
                if own >= 0:
                    sums[columns[entry], own] -= value
            squares[best] += 2 * weight * dots[best] + added
            totals[best], counts[best], labels[row] = totals[best] + weight, counts[best] + 1, best
            if own >= 0:
                squares[own] += added - 2 * weight * dots[own]
                totals[own], counts[own], gain = totals[own] - weight, counts[own] - 1, gain + most - kept
    return gain
