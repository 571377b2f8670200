"""The assigner that filters the centers down a kd-tree of the points.

quantize.kernels.cluster.kdtree has the method. This module cuts the points into shards, and keeps a tree for each.
"""

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.tally import Tally
from quantize.kernels.cluster import kdtree

LEAF_POINTS = 24
# From this many points up the tree itself would fall out of cache, so its leaves are larger.
LARGE_TREE_POINTS = 1 << 19
LARGE_LEAF_POINTS = 96

# There is room for leaves that are a third full on average, and a tree has about twice as many nodes as leaves. One
# that runs out of room only has larger leaves.
NODES_PER_FULL_LEAF = 6
SPARE_NODES = 64

# The points are halved a few times, and each part is a shard with a tree of its own. They are halved twice, into 4, if
# that leaves each part its minimum, and then further, up to 64 parts, so that none is much over the usual size.
USUAL_HALVINGS = 2
MAX_HALVINGS = 6
MIN_SUBTREE_POINTS = 6000
USUAL_SUBTREE_POINTS = 1 << 15

NO_OWNERS = np.empty(0, np.int32)


class Subtree(NamedTuple):
    """The tree of one shard."""

    span: slice  # of the reordered points
    tree: kdtree.Tree


class KdTree(LocalAssigner):
    """Tallies whole boxes of points at once. It takes points with up to 8 features."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        n_samples = len(points)
        # Building the trees reorders these two alike, so that each node's points are consecutive.
        self.order = np.arange(n_samples, dtype=np.int32)  # each reordered point's row among `points`
        self._rows = points.rows.astype(np.float64)
        self._labels = np.empty(n_samples, np.int32)  # of the reordered points

        spans = [slice(0, n_samples)]
        for _ in range(_n_halvings(n_samples)):
            spans = [half for halves in parallel.run(self._halve, spans) for half in halves]
        self._subtrees = parallel.run(self._build, spans)

    def labels(self) -> Labels:
        labels = np.empty_like(self._labels)
        labels[self.order] = self._labels
        return labels

    def owned_boxes(self, centers: Floats) -> tuple[Floats, Labels]:
        """Return the boxes that one center owns whole, as (n_boxes, 2, d) low and high corners, and their owners."""
        n_features = self.points.n_features
        corners = []
        box_owners = []
        for subtree in self._subtrees:
            owners = np.full(len(subtree.tree.nodes), -1, np.int32)
            self._filter(subtree, centers, owners)
            is_owned = owners >= 0
            corners.append(subtree.tree.nodes[is_owned, : 2 * n_features])
            box_owners.append(owners[is_owned])
        return np.concatenate(corners).reshape(-1, 2, n_features), np.concatenate(box_owners)

    def _assign(self, centers: Floats) -> Tally:
        tallies = parallel.run(lambda subtree: self._filter(subtree, centers), self._subtrees)
        return Tally.total(tallies)

    def _filter(self, subtree: Subtree, centers: Floats, owners: Labels = NO_OWNERS) -> Tally:
        """Label the points of a subtree, and return their tally. `owners` gets the center of each node that has one."""
        tally = Tally.empty(centers)
        tally.evaluations = kdtree.assign(subtree.tree, centers, self._labels[subtree.span], owners, tally.table)
        return tally

    def _halve(self, span: slice) -> list[slice]:
        """Split a span of the points as a tree's root would. Return its two parts, or itself if it cannot be split."""
        links = kdtree.grow(self._rows[span], self.order[span], leaf_size=LEAF_POINTS, max_nodes=3)
        children = links[1:].tolist()
        if not children:
            return [span]
        return [slice(span.start + start, span.start + stop) for start, stop, _ in children]

    def _build(self, span: slice) -> Subtree:
        rows = self._rows[span]
        order = self.order[span]
        leaf_size = LEAF_POINTS if len(self.points) < LARGE_TREE_POINTS else LARGE_LEAF_POINTS
        max_nodes = NODES_PER_FULL_LEAF * len(rows) // leaf_size + SPARE_NODES
        links = kdtree.grow(rows, order, leaf_size=leaf_size, max_nodes=max_nodes)
        weights = self.points.weights[order] if self.points.weights.size else EMPTY
        nodes = kdtree.measure(rows, weights, links)
        return Subtree(span, kdtree.Tree(points=rows, weights=weights, links=links, nodes=nodes))


def _n_halvings(n_samples: int) -> int:
    """Return how many times the points are halved into shards."""
    affordable = max(0, (n_samples // MIN_SUBTREE_POINTS).bit_length() - 1)
    wanted = max(USUAL_HALVINGS, (n_samples // USUAL_SUBTREE_POINTS).bit_length())
    return min(wanted, affordable, MAX_HALVINGS)
