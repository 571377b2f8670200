"""Giving each point the cheapest center on a shortlist, which all the points of its group share.

It works in float32, and makes no promise about near ties.
"""

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.points import Points
from quantize.cluster.tally import order_by_label
from quantize.kernels.cluster import to_float32
lazy from quantize.kernels.cluster import neighbors

CANDIDATES_PER_TILE = 32  # the kernel takes so many at once: TILE_SLOTS in neighbors.pxd
MAX_CANDIDATES = 2048  # on a shortlist; the bits that number them are taken from the precision of a cost

SHARD_CELLS = 1 << 19  # coordinates of points
POINT_OVERHEAD_CELLS = 2 * CANDIDATES_PER_TILE  # in a shard's size, each point counts as so many more


class Frame(NamedTuple):
    """A frame of coordinates in which float32 can hold the points: they are shifted by `origin`, and then scaled."""

    origin: Floats
    scale: float

    def of(self, centers: Floats) -> Float32s:
        """Return (k, d) centers in this frame."""
        framed = np.empty(centers.shape, np.float32)
        to_float32.gather(centers, np.arange(len(centers), dtype=np.int32), self.origin, self.scale, framed)
        return framed


class Choices(NamedTuple):
    """The centers that each group of points may choose from. Coordinates are in the frame.

    A candidate's cost is its squared distance, less the share of that by which it would follow the point. The first
    candidate is taken to have the point now, so its cost is that much more. With pulls of 0, only the distance counts.
    """

    centers: Float32s  # (k, d)
    anchors: Float32s  # (n_groups, d): a place amid each group
    candidates: Labels  # (n_groups, a multiple of CANDIDATES_PER_TILE): the shortlists, padded with -1
    pulls: Float32s  # (k,): the share of the way by which each center follows a point of weight 1
    frame: Frame


class Chosen(NamedTuple):
    """What some points chose."""

    rows: Labels  # the points, sorted by group
    labels: Labels  # each one's cheapest candidate
    costs: Float32s  # (n_rows, 2): the roots of its lowest and its next lowest cost, which are distances in the frame


def choose_cheapest(points: Points, rows: Labels, groups: Labels, choices: Choices) -> Chosen:
    """Return the cheapest candidate for each of the points at `rows`, whose groups are `groups`."""
    order = order_by_label(groups, len(choices.anchors))
    chosen = Chosen(
        rows=np.empty_like(rows),
        labels=np.empty(len(rows), np.int32),
        costs=np.empty((len(rows), 2), np.float32),
    )
    frame = np.append(choices.frame.origin, choices.frame.scale).astype(points.rows.dtype)[None]

    def choose(span: slice) -> None:
        shard_rows = rows.take(order[span], out=chosen.rows[span], mode="clip")
        if points.weights.size:
            weights = points.weights[shard_rows].astype(np.float32)
        else:
            weights = np.ones(len(shard_rows), np.float32)
        coordinates, places = points.block(shard_rows)
        batch = neighbors.Batch(places=places, weights=weights, groups=groups.take(order[span]))
        neighbors.choose(coordinates, frame, batch, choices, chosen.labels[span], chosen.costs[span])

    if len(rows):
        parallel.run(choose, parallel.spans(len(rows), SHARD_CELLS, width=points.n_features + POINT_OVERHEAD_CELLS))
    return chosen
