"""kd-tree filtering (Pelleg and Moore; Kanungo et al.): a node that one center owns is tallied whole.

A node is a row of `links` (start, stop, first child or 0) and of `nodes` (the box's low corner, its high corner,
then the tally of its points about the low corner). The second child follows the first.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import I32, F64x2, I32x2, InF64, InF64x2, InI32x2, Size
from cython.cimports.quantize.kernels.cluster.exact import count_group, count_point, distance

MAX_DEPTH = 48

Link = cython.struct(start=cython.int, stop=cython.int, child=cython.int)  # a row of `links`

Tree = cython.struct(
    points=cython.p_const_double,
    weights=cython.p_const_double,  # null when every weight is 1
    links=cython.pointer[Link],
    nodes=cython.p_const_double,
    centers=cython.p_const_double,
    labels=cython.p_int,
    owners=cython.p_int,  # null unless the owned nodes are wanted
    tally=cython.p_double,
    evaluations=cython.longlong,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _split(points: cython.p_double, order: cython.p_int, n_features: Size, size: Size) -> Size:
    """Partition about the mean of the widest axis, judged on a sample. Returns the size of the low side."""
    axis: Size
    row: Size
    stride: Size = max(size >> 4, 1)
    widest: Size = 0
    extent: cython.double = 0
    cut: cython.double = 0
    while True:
        for axis in range(n_features):
            low: cython.double = INFINITY
            high: cython.double = -INFINITY
            total: cython.double = 0
            for row in range((size + stride - 1) // stride):
                value: cython.double = points[row * stride * n_features + axis]
                low, high, total = min(low, value), max(high, value), total + value
            if high - low > extent:
                widest, extent = axis, high - low
                mean: cython.double = total / ((size + stride - 1) // stride)
                cut = mean if low < mean <= high else high
        if extent > 0:
            break
        if stride == 1:
            return 0
        stride = 1
    below: Size = 0
    for row in range(size):  # swaps every row, since a branch here would mispredict half the time
        goes_low: cython.bint = points[row * n_features + widest] < cut
        for axis in range(n_features):
            value = points[row * n_features + axis]
            points[row * n_features + axis] = points[below * n_features + axis]
            points[below * n_features + axis] = value
        order[row], order[below] = order[below], order[row]
        below += goes_low
    return below


def grow(points: F64x2, order: I32, leaf: Size, link_rows: I32x2) -> int:
    """Reorder `points` and `order` into a tree, breadth first, until `link_rows` is full. Returns its node count."""
    n_features: Size = points.shape[1]
    node: Size = 0
    count: Size = 1
    level_end: Size = 1
    levels_left: Size = MAX_DEPTH
    below: Size
    links = cython.cast(cython.pointer[Link], cython.address(link_rows[0, 0]))
    with cython.nogil:
        links[0] = Link(0, points.shape[0], 0)
        while node < count and count + 2 <= link_rows.shape[0] and levels_left:
            start: Size = links[node].start
            size: Size = links[node].stop - start
            if size > leaf:
                rows: cython.p_double = cython.address(points[start, 0])
                ranks: cython.p_int = cython.address(order[start])
                # A constant number of features lets the compiler unroll the loops over axes.
                if n_features == 2:
                    below = _split(rows, ranks, 2, size)
                elif n_features == 3:
                    below = _split(rows, ranks, 3, size)
                elif n_features == 4:
                    below = _split(rows, ranks, 4, size)
                else:
                    below = _split(rows, ranks, n_features, size)
                if 0 < below < size:
                    links[node].child = count
                    links[count], links[count + 1] = Link(start, start + below, 0), Link(start + below, start + size, 0)
                    count += 2
            node += 1
            if node == level_end:
                level_end, levels_left = count, levels_left - 1
    return count


def measure(points: InF64x2, weights: InF64, link_rows: InI32x2, nodes: F64x2) -> None:
    """Fill the zeroed `nodes` with each node's tight box and tally, leaves first."""
    n_features: Size = points.shape[1]
    node: Size
    row: Size
    axis: Size
    links = cython.cast(cython.pointer[Link], cython.address(link_rows[0, 0]))
    with cython.nogil:
        for node in range(link_rows.shape[0] - 1, -1, -1):
            box: cython.p_double = cython.address(nodes[node, 0])
            if links[node].child:
                one: cython.p_double = cython.address(nodes[links[node].child, 0])
                other: cython.p_double = one + nodes.shape[1]
                for axis in range(n_features):
                    box[axis] = min(one[axis], other[axis])
                    box[n_features + axis] = max(one[n_features + axis], other[n_features + axis])
                count_group(box + 2 * n_features, one + 2 * n_features, one, box, n_features)
                count_group(box + 2 * n_features, other + 2 * n_features, other, box, n_features)
                continue
            for axis in range(n_features):
                low: cython.double = INFINITY
                high: cython.double = -INFINITY
                for row in range(links[node].start, links[node].stop):
                    low, high = min(low, points[row, axis]), max(high, points[row, axis])
                box[axis], box[n_features + axis] = low, high
            for row in range(links[node].start, links[node].stop):
                point: cython.p_const_double = cython.address(points[row, 0])
                weight: cython.double = weights[row] if weights.shape[0] else 1
                count_point(box + 2 * n_features, point, box, n_features, weight, distance(point, box, n_features))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest(
    tree: cython.pointer[Tree], point: cython.p_const_double, n_features: Size, candidates: cython.p_int, count: Size
) -> Size:
    slot: Size
    winner: Size = candidates[0]
    best: cython.double = distance(point, tree.centers + winner * n_features, n_features)
    for slot in range(1, count):
        error: cython.double = distance(point, tree.centers + candidates[slot] * n_features, n_features)
        winner += (candidates[slot] - winner) & -cython.cast(Size, error < best)
        best = min(best, error)
    return winner


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _visit(tree: cython.pointer[Tree], node: Size, n_features: Size, candidates: cython.p_int, count: Size) -> Size:
    """Keep the candidates that could own part of a node, after the present ones, and tally the node if that
    settles it. Returns how many its children must still try, or 0."""
    middle = cython.declare(cython.double[8])
    axis: Size
    slot: Size
    row: Size
    box: cython.p_const_double = tree.nodes + node * (3 * n_features + 2)
    link: Link = tree.links[node]
    for axis in range(n_features):
        middle[axis] = (box[axis] + box[n_features + axis]) / 2
    label: Size = _nearest(tree, cython.cast(cython.p_const_double, middle), n_features, candidates, count)
    center: cython.p_const_double = tree.centers + label * n_features
    diagonal: cython.double = distance(box, box + n_features, n_features)
    kept: cython.p_int = candidates + count
    left: Size = 0
    for slot in range(count):
        rival: cython.p_const_double = tree.centers + candidates[slot] * n_features
        lead: cython.double = 0  # the least by which the rival is farther, at any corner
        span: cython.double = diagonal
        for axis in range(n_features):
            step: cython.double = rival[axis] - center[axis]
            at_low: cython.double = step * ((rival[axis] - box[axis]) + (center[axis] - box[axis]))
            at_high: cython.double = step * (
                (rival[axis] - box[n_features + axis]) + (center[axis] - box[n_features + axis])
            )
            lead += min(at_low, at_high)
            span += (center[axis] - box[axis]) * (center[axis] - box[axis])
        kept[left] = candidates[slot]
        left += not lead > 1e-12 * span  # near ties go down to the points
    tree.evaluations += 2 * count
    if left == 1 or diagonal == 0:
        count_group(tree.tally + label * (n_features + 2), box + 2 * n_features, box, center, n_features)
        for row in range(link.start, link.stop):
            tree.labels[row] = label
        if tree.owners:
            tree.owners[node] = label
        return 0
    if link.child:
        return left
    tree.evaluations += left * (link.stop - link.start)
    for row in range(link.start, link.stop):
        tree.labels[row] = _nearest(tree, tree.points + row * n_features, n_features, kept, left)
    for row in range(link.start, link.stop):
        point: cython.p_const_double = tree.points + row * n_features
        label = tree.labels[row]
        center = tree.centers + label * n_features
        weight: cython.double = tree.weights[row] if tree.weights else 1
        count_point(
            tree.tally + label * (n_features + 2),
            point,
            center,
            n_features,
            weight,
            distance(point, center, n_features),
        )
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _descend(
    tree: cython.pointer[Tree], node: Size, n_features: Size, candidates: cython.p_int, count: Size
) -> cython.void:
    left: Size
    if n_features == 2:
        left = _visit(tree, node, 2, candidates, count)
    elif n_features == 3:
        left = _visit(tree, node, 3, candidates, count)
    elif n_features == 4:
        left = _visit(tree, node, 4, candidates, count)
    else:
        left = _visit(tree, node, n_features, candidates, count)
    if left:
        _descend(tree, tree.links[node].child, n_features, candidates + count, left)
        _descend(tree, tree.links[node].child + 1, n_features, candidates + count, left)


def assign(
    points: InF64x2,
    weights: InF64,
    links: InI32x2,
    nodes: InF64x2,
    centers: InF64x2,
    stack: I32,
    labels: I32,
    owners: I32,
    tally: F64x2,
) -> int:
    """Label the points, of up to 8 axes, and add them to `tally`. Returns the number of distances evaluated.

    `stack` is scratch for (MAX_DEPTH + 2) * k indices. `owners`, unless empty, gets the center of each node
    that was tallied whole.
    """
    slot: Size
    tree = cython.declare(Tree)
    tree.points = cython.address(points[0, 0])
    tree.weights = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    tree.links = cython.cast(cython.pointer[Link], cython.address(links[0, 0]))
    tree.nodes = cython.address(nodes[0, 0])
    tree.centers = cython.address(centers[0, 0])
    tree.labels = cython.address(labels[0])
    tree.owners = cython.address(owners[0]) if owners.shape[0] else cython.NULL
    tree.tally = cython.address(tally[0, 0])
    tree.evaluations = 0
    with cython.nogil:
        for slot in range(centers.shape[0]):
            stack[slot] = slot
        _descend(cython.address(tree), 0, points.shape[1], cython.address(stack[0]), centers.shape[0])
    return tree.evaluations
