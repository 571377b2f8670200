"""kd-tree filtering (Pelleg and Moore; Kanungo et al.), for points with up to 8 features.

A pass goes down the tree with a shortlist of centers. At each node it finds the center nearest the middle of the
node's box, and drops those that are farther than that one from all of the box. Once one center is left, it owns the
node, whose points are then tallied all at once.
"""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import I32, F64x2, I32x2, InF64, InF64x2, InI32x2, Size
from cython.cimports.quantize.kernels.cluster.exact import count_group, count_point, distance, tally_width
from cython.cimports.quantize.kernels.cluster.kdtree import (
    CUT_SAMPLE_POINTS,
    MAX_DEPTH,
    MAX_FEATURES,
    Cut,
    Link,
    Shortlist,
    Walk,
)

from quantize.arrays import Floats, Labels

# A center is dropped only if it loses by this share of the squared distances at hand. Near ties go down to the points.
TIE_MARGIN = cython.declare(cython.double, 1e-12)


class Tree(NamedTuple):
    """A kd-tree. The root is node 0, and each node's points are consecutive."""

    points: Floats  # (n_samples, n_features), in the order that `grow` left them in
    weights: Floats  # (n_samples,) in that order, or empty when every weight is 1
    links: Labels  # (n_nodes, 3): where a node's points start and stop, and its first child
    # For each node: its box's low corner and high corner, and then its points' weighted sums as in a `Tally`, with the
    # offsets and the squared distances measured from the low corner.
    nodes: Floats


def grow(points: F64x2, order: I32, *, leaf_size: Size, max_nodes: Size) -> Labels:
    """Split the points into a tree, breadth first, and return its links. `points` and `order` are reordered alike."""
    link_array = np.empty((max_nodes, 3), np.int32)
    link_rows: I32x2 = link_array
    links = cython.cast(cython.pointer[Link], cython.address(link_rows[0, 0]))
    n_nodes: Size = 1
    node: Size = 0
    depth: Size = 0
    level_end: Size = 1  # the first node that lies deeper
    with cython.nogil:
        links[0] = Link(start=0, stop=points.shape[0], child=0)
        while node < n_nodes and n_nodes + 2 <= max_nodes and depth < MAX_DEPTH:
            start: Size = links[node].start
            size: Size = links[node].stop - start
            if size > leaf_size:
                n_low: Size = _split(
                    cython.address(points[start, 0]), cython.address(order[start]), points.shape[1], size
                )
                if 0 < n_low < size:
                    links[node].child = n_nodes
                    links[n_nodes] = Link(start=start, stop=start + n_low, child=0)
                    links[n_nodes + 1] = Link(start=start + n_low, stop=start + size, child=0)
                    n_nodes += 2
            node += 1
            if node == level_end:
                level_end = n_nodes
                depth += 1
    return link_array[:n_nodes]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _split(points: cython.p_double, order: cython.p_int, n_features: Size, size: Size) -> Size:
    """Put the points on the low side of a cut first, and return how many they are, or 0 if all are the same."""
    # A constant number of features lets the compiler unroll the loops over axes.
    if n_features == 1:
        return _partition(points, order, 1, size)
    if n_features == 2:
        return _partition(points, order, 2, size)
    if n_features == 3:
        return _partition(points, order, 3, size)
    if n_features == 4:
        return _partition(points, order, 4, size)
    return _partition(points, order, n_features, size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _partition(points: cython.p_double, order: cython.p_int, n_features: Size, size: Size) -> Size:
    """Do as `_split` says. The cut is judged by a sample, or by all the points if the sampled ones are the same."""
    stride: Size = max(size // CUT_SAMPLE_POINTS, 1)
    cut: Cut = _choose_cut(points, n_features, size, stride)
    if cut.extent == 0 and stride > 1:
        cut = _choose_cut(points, n_features, size, 1)
    if cut.extent == 0:
        return 0

    n_low: Size = 0
    row: Size
    axis: Size
    for row in range(size):  # It swaps every row, since a branch here would mispredict half the time.
        goes_low: cython.bint = points[row * n_features + cut.axis] < cut.position
        for axis in range(n_features):
            value: cython.double = points[row * n_features + axis]
            points[row * n_features + axis] = points[n_low * n_features + axis]
            points[n_low * n_features + axis] = value
        order[row], order[n_low] = order[n_low], order[row]
        n_low += goes_low
    return n_low


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _choose_cut(points: cython.p_const_double, n_features: Size, size: Size, stride: Size) -> Cut:
    """Return a cut at the mean of the widest axis, as judged by every `stride`th point."""
    cut: Cut = Cut(axis=0, position=0, extent=0)
    n_sampled: Size = (size + stride - 1) // stride
    axis: Size
    index: Size
    for axis in range(n_features):
        low: cython.double = INFINITY
        high: cython.double = -INFINITY
        total: cython.double = 0
        for index in range(n_sampled):
            value: cython.double = points[index * stride * n_features + axis]
            low = min(low, value)
            high = max(high, value)
            total += value
        if high - low > cut.extent:
            mean: cython.double = total / n_sampled
            # Rounding may put the mean where no point is below it, or none above.
            cut = Cut(axis=axis, position=mean if low < mean <= high else high, extent=high - low)
    return cut


def measure(points: InF64x2, weights: InF64, link_rows: InI32x2) -> Floats:
    """Return the `nodes` of a tree: each one's tight box and tally. Children are measured before their parents."""
    n_features: Size = points.shape[1]
    node_array = np.zeros((link_rows.shape[0], _node_width(n_features)))
    nodes: F64x2 = node_array
    links = cython.cast(cython.pointer[Link], cython.address(link_rows[0, 0]))
    node: Size
    row: Size
    axis: Size
    with cython.nogil:
        for node in range(link_rows.shape[0] - 1, -1, -1):
            link: Link = links[node]
            low: cython.p_double = cython.address(nodes[node, 0])
            if link.child:
                first_child: cython.p_double = cython.address(nodes[link.child, 0])
                _join_nodes(first_child, first_child + nodes.shape[1], n_features, low)
                continue
            for axis in range(n_features):
                least: cython.double = INFINITY
                most: cython.double = -INFINITY
                for row in range(link.start, link.stop):
                    least = min(least, points[row, axis])
                    most = max(most, points[row, axis])
                low[axis] = least
                low[n_features + axis] = most
            tally: cython.p_double = low + 2 * n_features
            for row in range(link.start, link.stop):
                point: cython.p_const_double = cython.address(points[row, 0])
                weight: cython.double = weights[row] if weights.shape[0] else 1
                count_point(tally, point, low, n_features, weight, distance(point, low, n_features))
    return node_array


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _node_width(n_features: Size) -> Size:
    return 2 * n_features + tally_width(n_features)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _join_nodes(one: cython.p_double, other: cython.p_double, n_features: Size, parent: cython.p_double) -> cython.void:
    """Fill a zeroed row of `nodes` from its two children's."""
    high: Size = n_features  # where these parts of a row begin
    tally: Size = 2 * n_features
    axis: Size
    for axis in range(n_features):
        parent[axis] = min(one[axis], other[axis])
        parent[high + axis] = max(one[high + axis], other[high + axis])
    count_group(parent + tally, one + tally, one, parent, n_features)
    count_group(parent + tally, other + tally, other, parent, n_features)


def assign(tree: Tree, centers: InF64x2, labels: I32, owners: I32, tally: F64x2) -> int:
    """Label a tree's points, add them to `tally`, and return the number of distances that this took.

    `owners` is empty or (n_nodes,). It gets the center of each node that was tallied whole.
    """
    points: InF64x2 = tree.points
    weights: InF64 = tree.weights
    links: InI32x2 = tree.links
    nodes: InF64x2 = tree.nodes
    weights_start: cython.p_const_double = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    owners_start: cython.p_int = cython.address(owners[0]) if owners.shape[0] else cython.NULL
    walk: Walk = Walk(
        points=cython.address(points[0, 0]),
        weights=weights_start,
        links=cython.cast(cython.pointer[Link], cython.address(links[0, 0])),
        nodes=cython.address(nodes[0, 0]),
        centers=cython.address(centers[0, 0]),
        labels=cython.address(labels[0]),
        owners=owners_start,
        tally=cython.address(tally[0, 0]),
        evaluations=0,
    )
    k: Size = centers.shape[0]
    stack: I32 = np.empty((MAX_DEPTH + 2) * k, np.int32)  # all the centers, and then a shortlist for each level
    label: Size
    with cython.nogil:
        for label in range(k):
            stack[label] = label
        _descend(cython.address(walk), 0, points.shape[1], Shortlist(labels=cython.address(stack[0]), length=k))
    return walk.evaluations


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _descend(walk: cython.pointer[Walk], node: Size, n_features: Size, shortlist: Shortlist) -> cython.void:
    """Assign all the points of a node."""
    n_kept: Size
    # A constant number of features lets the compiler unroll the loops over axes.
    if n_features == 1:
        n_kept = _visit(walk, node, 1, shortlist)
    elif n_features == 2:
        n_kept = _visit(walk, node, 2, shortlist)
    elif n_features == 3:
        n_kept = _visit(walk, node, 3, shortlist)
    elif n_features == 4:
        n_kept = _visit(walk, node, 4, shortlist)
    elif n_features == 5:
        n_kept = _visit(walk, node, 5, shortlist)
    elif n_features == 6:
        n_kept = _visit(walk, node, 6, shortlist)
    else:
        n_kept = _visit(walk, node, n_features, shortlist)
    if n_kept:
        kept: Shortlist = Shortlist(labels=shortlist.labels + shortlist.length, length=n_kept)
        _descend(walk, walk.links[node].child, n_features, kept)
        _descend(walk, walk.links[node].child + 1, n_features, kept)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _visit(walk: cython.pointer[Walk], node: Size, n_features: Size, shortlist: Shortlist) -> Size:
    """List, after the shortlist, those of its centers that may own part of a node, and return how many they are.

    If one is left or the node is a leaf, assign its points instead, and return 0.
    """
    middle = cython.declare(cython.double[MAX_FEATURES])
    link: Link = walk.links[node]
    low: cython.p_const_double = walk.nodes + node * _node_width(n_features)
    high: cython.p_const_double = low + n_features
    axis: Size
    slot: Size
    row: Size
    for axis in range(n_features):
        middle[axis] = (low[axis] + high[axis]) / 2
    leader: Size = _nearest(walk, cython.cast(cython.p_const_double, middle), n_features, shortlist)
    center: cython.p_const_double = walk.centers + leader * n_features

    diagonal: cython.double = distance(low, high, n_features)
    magnitude: cython.double = diagonal  # of the squared distances that are compared here
    for axis in range(n_features):
        magnitude += (center[axis] - low[axis]) * (center[axis] - low[axis])
    margin: cython.double = TIE_MARGIN * magnitude

    kept: Shortlist = Shortlist(labels=shortlist.labels + shortlist.length, length=0)
    for slot in range(shortlist.length):
        rival: cython.p_const_double = walk.centers + shortlist.labels[slot] * n_features
        may_win: cython.bint = not _least_excess(rival, center, low, n_features) > margin
        # Every label is written and only some are kept, which takes no branch.
        kept.labels[kept.length] = shortlist.labels[slot]
        kept.length += may_win
    walk.evaluations += 2 * shortlist.length

    if kept.length == 1 or diagonal == 0:
        count_group(walk.tally + leader * tally_width(n_features), high + n_features, low, center, n_features)
        for row in range(link.start, link.stop):
            walk.labels[row] = leader
        if walk.owners:
            walk.owners[node] = leader
        return 0
    if link.child:
        return kept.length
    _assign_leaf(walk, link, n_features, kept)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least_excess(
    rival: cython.p_const_double, center: cython.p_const_double, low: cython.p_const_double, n_features: Size
) -> cython.double:
    """Return the least by which the squared distance to `rival` exceeds that to `center`, anywhere in a node's box.

    The least is at a corner, and each axis picks its own side. `low` is the node's row, which begins with the corners.
    """
    high: cython.p_const_double = low + n_features
    excess: cython.double = 0
    axis: Size
    for axis in range(n_features):
        step: cython.double = rival[axis] - center[axis]
        at_low: cython.double = step * ((rival[axis] - low[axis]) + (center[axis] - low[axis]))
        at_high: cython.double = step * ((rival[axis] - high[axis]) + (center[axis] - high[axis]))
        excess += min(at_low, at_high)
    return excess


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _assign_leaf(walk: cython.pointer[Walk], leaf: Link, n_features: Size, shortlist: Shortlist) -> cython.void:
    """Label and tally a leaf's points one by one."""
    row: Size
    walk.evaluations += shortlist.length * (leaf.stop - leaf.start)
    for row in range(leaf.start, leaf.stop):
        walk.labels[row] = _nearest(walk, walk.points + row * n_features, n_features, shortlist)
    for row in range(leaf.start, leaf.stop):
        label: Size = walk.labels[row]
        point: cython.p_const_double = walk.points + row * n_features
        center: cython.p_const_double = walk.centers + label * n_features
        weight: cython.double = walk.weights[row] if walk.weights else 1
        error: cython.double = distance(point, center, n_features)
        count_point(walk.tally + label * tally_width(n_features), point, center, n_features, weight, error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest(walk: cython.pointer[Walk], point: cython.p_const_double, n_features: Size, shortlist: Shortlist) -> Size:
    """Return the label of the listed center that is nearest to a point. The first wins a tie."""
    winner: Size = shortlist.labels[0]
    best: cython.double = distance(point, walk.centers + winner * n_features, n_features)
    slot: Size
    for slot in range(1, shortlist.length):
        error: cython.double = distance(point, walk.centers + shortlist.labels[slot] * n_features, n_features)
        # This takes the nearer one, with no branch.
        winner += (shortlist.labels[slot] - winner) & -cython.cast(Size, error < best)
        best = min(best, error)
    return winner
