"""Loops over points that already have labels: their errors, their tally, and the bounds on their distances."""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.quantize.kernels.arrays import F64, I32, F64x2, InF32x2, InF64, InF64x2, InI32, Rows, Size
from cython.cimports.quantize.kernels.cluster.exact import count_point, distance
from cython.cimports.quantize.kernels.cluster.tiles import select

from quantize.arrays import Floats, Labels


class Drifts(NamedTuple):
    """How far the centers moved between two passes."""

    own: Floats  # (k,): each center's distance from where it was
    others: Floats  # (k,): the largest such distance of any other center
    lists_still_apart: bool  # whether the points of a center that stood still are listed apart from the rest


class Rivalry(NamedTuple):
    """How far a search has come for each of some points, in (n,) arrays."""

    labels: Labels  # the nearest center so far
    errors: Floats  # the squared distance to it
    limits: Floats  # the lowest score so far, plus the allowance
    allowances: Floats


def measure_errors(points: Rows, centers: InF64x2, labels: InI32, out: F64) -> None:
    """Write each point's squared distance to its center."""
    row: Size
    with cython.nogil:
        for row in range(points.shape[0]):
            center = cython.address(centers[labels[row], 0])
            out[row] = distance(cython.address(points[row, 0]), center, points.shape[1])


def meet_rivals(
    points: Rows, centers: InF64x2, rows: InI32, rivals: InI32, scores: InF32x2, rivalry: Rivalry
) -> cython.Py_ssize_t:
    """Let the points at `rows` take any nearer center among the `rivals`, and return how many distances that took.

    `scores` are (rows, rivals), and a rival is measured only if its score is within the point's limit.
    """
    labels: I32 = rivalry.labels
    errors: F64 = rivalry.errors
    limits: F64 = rivalry.limits
    allowances: InF64 = rivalry.allowances
    n_rivals: cython.int = rivals.shape[0]
    n_measured: Size = 0
    place: Size
    slot: cython.int
    with cython.nogil:
        for place in range(rows.shape[0]):
            row: Size = rows[place]
            limit: cython.float = limits[row]
            # Few scores pass, so a loop that vectorizes first finds where they lie.
            first: cython.int = n_rivals
            last: cython.int = -1
            for slot in range(n_rivals):
                passes: cython.bint = scores[place, slot] <= limit
                first = min(first, select(passes, slot, n_rivals))
                last = max(last, select(passes, slot, -1))
            for slot in range(first, last + 1):
                if not scores[place, slot] <= limit or rivals[slot] == labels[row]:
                    continue
                limit = min(limit, scores[place, slot] + allowances[row])
                center = cython.address(centers[rivals[slot], 0])
                error: cython.double = distance(cython.address(points[row, 0]), center, points.shape[1])
                n_measured += 1
                if error < errors[row]:
                    labels[row] = rivals[slot]
                    errors[row] = error
            limits[row] = limit
    return n_measured


def count(points: Rows, places: InI32, labels: InI32, weights: InF64, centers: InF64x2, tally: F64x2) -> None:
    """Add the points at `places` to a tally, each with a label and a weight. A negative weight takes a point out."""
    n_features: Size = points.shape[1]
    index: Size
    with cython.nogil:
        for index in range(places.shape[0]):
            label: Size = labels[index]
            point = cython.address(points[places[index], 0])
            center = cython.address(centers[label, 0])
            error: cython.double = distance(point, center, n_features)
            count_point(cython.address(tally[label, 0]), point, center, n_features, weights[index], error)


def loosen_bounds(span: slice, labels: InI32, upper: F64, lower: F64, drifts: Drifts) -> tuple[Labels, Labels]:
    """Loosen Hamerly's bounds in a span of the points, and return the rows whose label they leave in doubt.

    A point's `upper` bound on the distance to its center grows by that center's drift. Its `lower` bound on the
    distance to any other shrinks by the largest other drift. While the first is below the second, its label stands.

    The first array has the rows that must meet every center, ascending. The second has those that are listed apart,
    descending. They need meet only the centers that moved, and keep their lower bounds, which hold for the rest.
    """
    start: Size = span.start
    stop: Size = span.stop
    own_drifts: InF64 = drifts.own
    other_drifts: InF64 = drifts.others
    lists_still_apart: cython.bint = drifts.lists_still_apart
    rounding: cython.double = 1e-9  # of a bound, as a share of it

    # One list grows from each end of this array.
    listed = np.empty(stop - start, np.int32)
    rows: I32 = listed
    front: Size = 0
    back: Size = stop - start
    row: Size
    with cython.nogil:
        for row in range(start, stop):
            label: Size = labels[row]
            upper[row] += own_drifts[label]
            new_lower: cython.double = lower[row] - other_drifts[label]
            is_in_doubt: cython.bint = not upper[row] * (1 + rounding) < new_lower
            if lists_still_apart and is_in_doubt and own_drifts[label] == 0:
                back -= 1
                rows[back] = row
            else:
                lower[row] = new_lower
                # Every row is written and only one in doubt is kept, which takes no branch.
                rows[front] = row
                front += is_in_doubt
    return listed[:front], listed[back:]
