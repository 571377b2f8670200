"""Wu's quantizer and the octree, on weighted points of any small dimension."""

import heapq

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.points import Points
from quantize.errors import QuantizeError
from quantize.kernels.cluster import cells

MAX_FEATURES = {"wu": 16, "octree": 8}  # Wu's kernel has arrays this long, and an octree node has 2**d children
WU_SLICES = 32  # of each axis, as published
OCTREE_DEPTH = 60  # more levels than a float64 has bits


def check_features(method: str, n_features: int) -> None:
    if n_features > MAX_FEATURES.get(method, n_features):
        raise QuantizeError(f"{method} takes at most {MAX_FEATURES[method]} columns, and there are {n_features:,}")


def wu(points: Points, k: int) -> Floats:
    """Wu (Graphics Gems II, 1991): cut the box with the most error by the plane that leaves the least.

    Returns (at most k, d) centers. Planes are tried between slices of each axis. These slice the box, not the whole
    space, so that a table with outliers still gets k clusters.
    """
    rows = np.column_stack([points.rows, points.sample_weight]).astype(np.float64, copy=False)
    bins, sides = np.empty((WU_SLICES, points.n_features + 1)), np.empty((2, points.n_features + 2))
    origin = points.rows[0].astype(np.float64)
    whole = origin if k > 1 else origin + np.average(points.rows - origin, axis=0, weights=points.sample_weight)
    boxes = [(-1.0, 0, len(rows), whole.tolist())]
    uniform: list[list[float]] = []
    while boxes and len(boxes) + len(uniform) < k:
        _, start, stop, mean = heapq.heappop(boxes)
        middle = start + cells.cut_box(rows[start:stop], bins, sides)
        if middle == start:
            uniform.append(mean)
            continue
        for side, span in zip(sides.tolist(), ((start, middle), (middle, stop)), strict=True):
            heapq.heappush(boxes, (-side[-1], *span, side[:-2]))
    return np.array(uniform + [box[3] for box in boxes])


def octree(points: Points, k: int) -> Floats:
    """Gervautz and Purgathofer (1988): halve the bounding cube on every axis, level by level, then fold the
    lightest of the deepest nodes into single leaves until k are left.

    Returns (at most k, d) centers. The last node folds only its lightest children, which lands on exactly k.
    """
    n_features, weights = points.n_features, points.sample_weight
    places = np.array(points.rows.T, np.float64, order="C")  # within each point's node, from 0 to 1
    places -= places.min(axis=1, keepdims=True)
    places /= float(places.max()) or 1.0
    leaves, count, depth = np.zeros(len(points), np.intp), 1, OCTREE_DEPTH
    while depth and count <= k and places.any():
        depth -= 1
        codes = leaves << n_features
        for axis, place in enumerate(places):
            upper = place >= 0.5
            place *= 2
            place -= upper
            codes |= upper.view(np.uint8) << np.uint8(axis)
        occupied = np.bincount(codes) > 0
        leaves, count = (np.cumsum(occupied) - 1)[codes], int(occupied.sum())
    if count > k:
        parents = np.flatnonzero(occupied) >> n_features
        leaf_weights = np.bincount(leaves, weights)
        order = np.lexsort((leaf_weights, parents, np.bincount(parents, leaf_weights)[parents]))
        folds = np.append(False, parents[order][1:] == parents[order][:-1])  # into the sibling before it
        folds &= np.cumsum(folds) <= count - k
        merged = np.empty(count, np.intp)
        merged[order] = np.cumsum(~folds) - 1
        leaves = merged[leaves]
    del places
    members = np.empty(leaves.max() + 1, np.intp)
    members[leaves] = np.arange(len(points))
    totals = np.bincount(leaves, weights)
    return np.column_stack(
        [
            axis[members] + np.bincount(leaves, weights * (axis - axis[members][leaves])) / totals
            for axis in points.rows.T
        ]
    )
