"""Local swaps: join two neighboring clusters, and split another, where the split gains more than the join costs."""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.assigners import ONE_BLAS_THREAD
from quantize.cluster.assign.regional import Regional
from quantize.cluster.lloyd import LloydParams
from quantize.cluster.points import Points
from quantize.cluster.tally import members_of
from quantize.kernels.cluster import joins

CENTERS_PER_SWAP = 8  # the most that a round tries is an eighth of k
PARTNERS = 8  # the first neighbors, among which a cluster is joined
SPLIT_POINTS, SPLIT_PASSES = 256, 3  # that find a cluster's two halves
# A split gains more once it has drawn points from its neighbors, and a join costs less once it has shed some.
OPTIMISM = 1.5

_PLAIN = LloydParams(tol=0, max_iter=1)


class Split(NamedTuple):
    cluster: int
    gain: float  # about how much error it sheds
    plane: Floats  # (d + 1,), as `joins.bisect` has it


def swap(assigner: Regional, least_gain: float = -math.inf) -> bool:
    """Relabel the points. Returns whether any swap was made.

    It makes none if their estimated gain, before any point settles again, is under the share `least_gain` of the error.
    """
    points, tally, most = assigner.points, assigner.tally, len(assigner.centers) // CENTERS_PER_SWAP
    centers = assigner.means(_PLAIN)  # on a sphere too, gains and costs go by the means
    partners, costs = _cheapest_joins(centers, tally.weights, assigner.neighbors)
    worst = np.argsort(-tally.errors, kind="stable")[: 2 * most]
    worst = worst[OPTIMISM * tally.errors[worst] > costs.min()].tolist()
    members = members_of(assigner.labels(), len(centers))
    splits = parallel.run(lambda cluster: _split(points, members[cluster], centers, cluster), worst)
    swaps: list[tuple[Split, int]] = []  # each with the cluster that joins its partner to make room
    cheapest, taken = iter(np.argsort(costs, kind="stable").tolist()), set[int]()
    for split in sorted(splits, key=lambda split: -split.gain)[:most]:
        if split.cluster in taken:
            continue
        taken.add(split.cluster)
        gone = next((one for one in cheapest if taken.isdisjoint((one, partners[one]))), None)
        if gone is None or OPTIMISM * split.gain <= costs[gone]:
            break
        taken.update((gone, int(partners[gone])))
        swaps.append((split, gone))
    if sum(split.gain - costs[gone] for split, gone in swaps) < least_gain * tally.errors.sum():
        return False
    with ONE_BLAS_THREAD:
        halves = parallel.run(lambda pair: _half(points, members[pair[0].cluster], centers, pair[0]), swaps)
    moves: list[tuple[Labels, int]] = []
    for (split, gone), half in zip(swaps, halves, strict=True):
        if 0 < len(half) < len(members[split.cluster]):
            moves += [(members[gone], partners[gone]), (half, gone)]
    if moves:
        targets = np.repeat([label for _, label in moves], [len(rows) for rows, _ in moves]).astype(np.int32)
        assigner.relabel(np.concatenate([rows for rows, _ in moves]), targets)
    return bool(moves)


def _cheapest_joins(centers: Floats, weights: Floats, neighbors: Labels) -> tuple[Labels, Floats]:
    """For each cluster, the neighbor that adds the least error when they join (Ward's cost), and that error."""
    partners, costs = np.empty(len(centers), np.int32), np.empty(len(centers))

    def find(span: slice) -> None:
        others = neighbors[span, 1 : PARTNERS + 1]
        steps = centers[others] - centers[span, None]
        found = np.einsum("ijk,ijk->ij", steps, steps) / (1 / weights[others] + 1 / weights[span, None])
        best = np.where(others < 0, np.inf, found).argmin(axis=1)[:, None]
        partners[span], costs[span] = (np.take_along_axis(values, best, 1)[:, 0] for values in (others, found))

    parallel.run(find, parallel.spans(len(centers), width=PARTNERS * centers.shape[1]))
    return partners, costs


def _split(points: Points, rows: Labels, centers: Floats, cluster: int) -> Split:
    """A cut across the longest axis of a cluster, whose members are at `rows`, from a sample of them."""
    some = rows[:: -(-len(rows) // SPLIT_POINTS)].copy()
    weights = points.weights[some] if points.weights.size else np.ones(len(some))
    scratch, plane = np.empty((len(some) + 3, points.n_features), np.float32), np.empty(points.n_features + 1)
    gain = joins.bisect(*points.block(some), weights, centers[cluster], SPLIT_PASSES, scratch, plane)
    return Split(cluster, gain * len(rows) / len(some), plane)


def _half(points: Points, rows: Labels, centers: Floats, split: Split) -> Labels:
    """Those of a cluster's rows that lie on one side of its cut."""
    spans, center = parallel.spans(len(rows), width=points.n_features), centers[split.cluster]
    along = np.concatenate([(points.rows[rows[span]] - center) @ split.plane[:-1] for span in spans])
    return np.asarray(rows[along > split.plane[-1]])
