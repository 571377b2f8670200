"""Two classic color quantizers, Wu's and the octree, on weighted points of any small dimension."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats
from quantize.cluster.points import Points
from quantize.errors import QuantizeError
lazy from quantize.kernels.cluster import wu_cut

MAX_FEATURES = {"wu": 16, "octree": 8}  # Wu's kernel has arrays this long, and an octree node has 2**d children
WU_SLICES = 32  # of each axis, as published
OCTREE_DEPTH = 60  # more levels than a float64 has bits

Indices = NDArray[np.intp]


def check_features(method: str, n_features: int) -> None:
    """Raise QuantizeError if the method cannot take so many features."""
    limit = MAX_FEATURES.get(method)
    if limit is not None and n_features > limit:
        raise QuantizeError(f"{method} takes at most {limit} columns, and there are {n_features:,}")


class _Box(NamedTuple):
    """A stretch of the rows, in Wu's method. Boxes sort with the most error first."""

    minus_error: float
    start: int
    stop: int
    mean: list[float]


def wu(points: Points, k: int) -> Floats:
    """Return (at most k, d) centers by the method of Wu (Graphics Gems II, 1991).

    The box with the most error is cut, again and again, by the plane that leaves the least. Planes are tried between
    slices of each axis. These slice the box, not the whole space, so that a table with outliers still gets k clusters.
    """
    first_point = points.rows[0].astype(np.float64)
    if k == 1:
        mean_offset = np.average(points.rows - first_point, axis=0, weights=points.sample_weight)
        return np.array([first_point + mean_offset])

    rows = np.column_stack([points.rows, points.sample_weight]).astype(np.float64, copy=False)
    slices = np.empty((WU_SLICES, points.n_features + 1))
    means = np.empty((2, points.n_features))
    errors = np.empty(2)

    # The first box's mean is used only if it cannot be cut, and then all its points are the same.
    boxes = [_Box(minus_error=0.0, start=0, stop=len(rows), mean=first_point.tolist())]
    uncut_means: list[list[float]] = []  # of the boxes whose points are all the same
    while boxes and len(boxes) + len(uncut_means) < k:
        box = heapq.heappop(boxes)
        n_below = wu_cut.cut_box(rows[box.start : box.stop], slices, means, errors)
        if not n_below:
            uncut_means.append(box.mean)
            continue
        middle = box.start + n_below
        low_mean, high_mean = means.tolist()
        low_error, high_error = errors.tolist()
        heapq.heappush(boxes, _Box(-low_error, box.start, middle, low_mean))
        heapq.heappush(boxes, _Box(-high_error, middle, box.stop, high_mean))
    return np.array(uncut_means + [box.mean for box in boxes])


def octree(points: Points, k: int) -> Floats:
    """Return (at most k, d) centers by the method of Gervautz and Purgathofer (1988).

    The bounding cube is halved on every axis, level by level, until more than k leaves hold points. Then the lightest
    of the deepest nodes are folded into single leaves. The last one folds only its lightest children, which leaves
    exactly k.
    """
    weights = points.sample_weight
    labels, parents = _subdivide(points, k)
    if len(parents) > k:
        leaf_weights = np.bincount(labels, weights).astype(np.float64)
        labels = _fold(parents, leaf_weights, k)[labels]
    return _means(points, labels, weights)


def _subdivide(points: Points, k: int) -> tuple[Indices, Indices]:
    """Return each point's leaf and each leaf's parent, at the first level with over k leaves, or at the last one."""
    # This is (d, n): where each point lies within its leaf, from 0 to 1.
    places = np.array(points.rows.T, np.float64, order="C")
    places -= places.min(axis=1, keepdims=True)
    places /= float(places.max()) or 1.0

    leaves = np.zeros(len(points), np.intp)
    parents = np.zeros(1, np.intp)
    for _ in range(OCTREE_DEPTH):
        if len(parents) > k or not places.any():
            break
        # A child's code is its parent's number, followed by one bit for each axis.
        codes = leaves << points.n_features
        for axis, place in enumerate(places):
            is_upper = place >= 0.5
            place *= 2
            place -= is_upper
            codes |= is_upper.view(np.uint8) << np.uint8(axis)
        is_occupied = np.bincount(codes) > 0
        leaf_by_code = np.cumsum(is_occupied) - 1
        leaves = leaf_by_code[codes]
        parents = np.flatnonzero(is_occupied) >> points.n_features
    return leaves, parents


def _fold(parents: Indices, leaf_weights: Floats, k: int) -> Indices:
    """Return which of k clusters each leaf goes to, when siblings are joined, the lightest parent's first."""
    parent_weights = np.bincount(parents, leaf_weights)[parents]
    order = np.lexsort((leaf_weights, parents, parent_weights))  # the last key decides first
    sorted_parents = parents[order]
    joins_previous = np.append(False, sorted_parents[1:] == sorted_parents[:-1])
    joins_previous &= np.cumsum(joins_previous) <= len(parents) - k

    clusters = np.empty(len(parents), np.intp)
    clusters[order] = np.cumsum(~joins_previous) - 1
    return clusters


def _means(points: Points, labels: Indices, weights: Floats) -> Floats:
    """Return each cluster's mean. It is taken about one of its points, so that equal points give their own value."""
    anchor_rows = np.empty(labels.max() + 1, np.intp)
    anchor_rows[labels] = np.arange(len(points))
    cluster_weights = np.bincount(labels, weights)
    columns = []
    for values in points.rows.T:
        anchors = values[anchor_rows]
        offsets = np.bincount(labels, weights * (values - anchors[labels]))
        columns.append(anchors + offsets / cluster_weights)
    return np.column_stack(columns)
