"""Pairs of centers to join: the cheapest partner of each, and those that are too close."""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F64, I32, U8, F64x2, InF64, InF64x2, Size
from cython.cimports.quantize.kernels.exact import distance


def cheapest_partners(
    axes: InF64x2, inverse_weights: InF64, start: Size, stop: Size, scratch: F64, partners: I32, costs: F64
) -> None:
    """For each center a in start..stop, find the other center b that minimizes |a - b|² / (1 / w[a] + 1 / w[b]).

    That is the error that merging clusters of weights w would add (Ward's cost). `axes` is (d, k).
    """
    count: Size = axes.shape[1]
    one: Size
    other: Size
    axis: Size
    with cython.nogil:
        for one in range(start, stop):
            for other in range(count):
                scratch[other] = 0
            for axis in range(axes.shape[0]):
                here: cython.double = axes[axis, one]
                for other in range(count):
                    step: cython.double = axes[axis, other] - here
                    scratch[other] += step * step
            scratch[one] = INFINITY
            best: cython.double = INFINITY
            own: cython.double = inverse_weights[one]
            partners[one] = one
            for other in range(count):
                if scratch[other] < best * (own + inverse_weights[other]):
                    best = scratch[other] / (own + inverse_weights[other])
                    partners[one] = other
            costs[one] = best


def merge_close(
    centers: F64x2, weights: F64, locked: Size, limit: cython.double, partners: I32, squares: F64, alive: U8
) -> None:
    """Join the closest two of (k, d) centers at their weighted mean, for as long as their squared distance is under
    `limit`. The first `locked` centers do not move, nor join one another. The later of a pair ceases to be `alive`.

    `partners` and `squares` start as each center's nearest other one and their squared distance. A join takes O(k):
    a center whose partner has moved keeps its old distance as a lower bound, and looks again only when that is least.
    """
    count: Size = centers.shape[0]
    n_features: Size = centers.shape[1]
    rows: cython.p_const_double = cython.address(centers[0, 0])
    one: Size
    other: Size
    axis: Size
    with cython.nogil:
        while True:
            least: cython.double = limit
            one = -1
            for other in range(locked, count):
                if squares[other] < least:
                    least, one = squares[other], other
            if one < 0:
                break
            other = partners[one]
            if other >= 0:
                gone: Size = max(one, other)
                one = min(one, other)
                weights[one] += weights[gone]
                for axis in range(n_features if one >= locked else 0):
                    centers[one, axis] += weights[gone] / weights[one] * (centers[gone, axis] - centers[one, axis])
                alive[gone], squares[gone] = 0, INFINITY
                for other in range(count):
                    partners[other] = -1 if partners[other] == gone or partners[other] == one else partners[other]
            squares[one] = INFINITY
            for other in range(count):
                if alive[other] and other != one:
                    square: cython.double = distance(rows + one * n_features, rows + other * n_features, n_features)
                    if square < squares[one]:
                        squares[one], partners[one] = square, other
                    if square < squares[other]:
                        squares[other], partners[other] = square, one
