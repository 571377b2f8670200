"""Swaps, which move a center from where it is least missed to where it is most needed.

One cluster is merged into a neighbor, and its label goes to one half of another cluster, which is split. That is done
wherever the split gains more than the merge costs. A swap only relabels points, and Lloyd then moves the centers.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.assign.neighboring_centers import NeighborAssigner
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.lloyd import LloydParams
from quantize.cluster.merging import Partners
from quantize.cluster.points import Points
from quantize.cluster.tally import members_of
from quantize.kernels.cluster import bisection

CENTERS_PER_SWAP = 8  # a batch swaps at most an eighth of k
SPLITS_PER_SWAP = 2  # and it works out twice as many splits to choose from
N_PARTNERS = 8  # a cluster is merged into one of so many of its first neighbors
SPLIT_POINTS = 256  # the most of a cluster's points that are used to find its halves
SPLIT_PASSES = 3  # over those, for each of the kernel's two stages
# A split gains more once it has drawn points from its neighbors, and a merge costs less once it has shed some.
OPTIMISM = 1.5

UNCONSTRAINED = LloydParams(tol=0, max_iter=1)  # on a sphere too, gains and costs go by the plain means


class Split(NamedTuple):
    """A plane that cuts a cluster in two. A point is beyond it if (point - mean) · normal > bound."""

    cluster: int
    gain: float  # about how much error the cut removes
    normal: Floats
    bound: float


class Swap(NamedTuple):
    """The cluster `freed` is merged into `partner`, and its label goes to the points beyond the split."""

    split: Split
    freed: int
    partner: int
    cost: float  # the error that the merge adds


class BisectionBuffers(NamedTuple):
    """The working memory of `kernels.cluster.bisection`."""

    offsets: Float32s  # (points, d)
    sums: Float32s  # (2, d)
    normal: Float32s  # (d,): where the kernel leaves the normal of its cut


def swap(assigner: NeighborAssigner, least_gain: float = -math.inf) -> bool:
    """Make one batch of swaps in the assigner's labels, and return whether there were any.

    None are made if their estimated gain, before any point settles again, is under the share `least_gain` of the error.
    """
    points = assigner.points
    errors = assigner.tally.errors
    means = assigner.means(UNCONSTRAINED)
    partners = _cheapest_neighbors(means, assigner.tally.weights, assigner.neighbors)
    members = members_of(assigner.labels(), len(means))
    max_swaps = len(means) // CENTERS_PER_SWAP

    def find_split(cluster: int) -> Split:
        return _find_split(points, members[cluster], means[cluster], cluster)

    worst = np.argsort(-errors, kind="stable")[: SPLITS_PER_SWAP * max_swaps]
    may_repay_a_merge = OPTIMISM * errors[worst] > partners.costs.min()
    splits = parallel.run(find_split, worst[may_repay_a_merge].tolist())
    splits.sort(key=lambda split: -split.gain)

    swaps = _match(splits[:max_swaps], partners)
    estimated_gain = sum(one.split.gain - one.cost for one in swaps)
    if estimated_gain < least_gain * errors.sum():
        return False
    return _relabel(assigner, swaps, members, means)


def _cheapest_neighbors(means: Floats, weights: Floats, neighbors: Labels) -> Partners:
    """Return, for each cluster, the neighbor whose merge with it adds the least error (Ward's cost), and that error.

    `neighbors` is (k, n_neighbors), with each cluster itself first, and -1 for none.
    """
    k, n_features = means.shape
    partners = Partners(labels=np.empty(k, np.int32), costs=np.empty(k))

    def find(span: slice) -> None:
        others = neighbors[span, 1 : N_PARTNERS + 1]
        offsets = means[others] - means[span, None]
        squares = np.einsum("ijk,ijk->ij", offsets, offsets)
        inverse_weights = 1 / weights[others]
        inverse_weights += 1 / weights[span, None]
        costs = squares / inverse_weights
        cheapest = np.where(others < 0, np.inf, costs).argmin(axis=1)
        rows = np.arange(len(others))
        partners.labels[span] = others[rows, cheapest]
        partners.costs[span] = costs[rows, cheapest]

    parallel.run(find, parallel.spans(k, width=N_PARTNERS * n_features))
    return partners


def _find_split(points: Points, rows: Labels, mean: Floats, cluster: int) -> Split:
    """Return a cut across the longest axis of a cluster, from a sample of its members, which are at `rows`."""
    sample = rows[:: math.ceil(len(rows) / SPLIT_POINTS)].copy()
    weights = points.weights_at(sample)
    block, places = points.block(sample)
    buffers = BisectionBuffers(
        offsets=np.empty((len(sample), points.n_features), np.float32),
        sums=np.empty((2, points.n_features), np.float32),
        normal=np.empty(points.n_features, np.float32),
    )
    sample_gain, bound = bisection.bisect(block, places, weights, mean, buffers, n_passes=SPLIT_PASSES)
    gain = sample_gain * len(rows) / len(sample)
    return Split(cluster=cluster, gain=gain, normal=buffers.normal.astype(np.float64), bound=bound)


def _match(splits: list[Split], partners: Partners) -> list[Swap]:
    """Pair the splits, which come best first, with the cheapest merges, for as long as that gains.

    No cluster takes part in two swaps.
    """
    by_cost = iter(np.argsort(partners.costs, kind="stable").tolist())
    partner_of = partners.labels.tolist()
    taken: set[int] = set()
    swaps = []
    for split in splits:
        if split.cluster in taken:
            continue
        taken.add(split.cluster)
        available = (cluster for cluster in by_cost if cluster not in taken and partner_of[cluster] not in taken)
        freed = next(available, None)
        if freed is None or OPTIMISM * split.gain <= partners.costs[freed]:
            break
        taken.update((freed, partner_of[freed]))
        swaps.append(Swap(split=split, freed=freed, partner=partner_of[freed], cost=partners.costs[freed]))
    return swaps


def _relabel(assigner: NeighborAssigner, swaps: list[Swap], members: list[Labels], means: Floats) -> bool:
    """Make those of the swaps whose split leaves points on both sides, and return whether there were any."""

    def find_half(one: Swap) -> Labels:
        cluster = one.split.cluster
        return _rows_beyond(assigner.points, members[cluster], means[cluster], one.split)

    with ONE_BLAS_THREAD:
        halves = parallel.run(find_half, swaps)

    moved_groups: list[Labels] = []
    new_labels: list[int] = []  # one for each group
    for one, half in zip(swaps, halves, strict=True):
        if 0 < len(half) < len(members[one.split.cluster]):
            moved_groups += [members[one.freed], half]
            new_labels += [one.partner, one.freed]
    if not moved_groups:
        return False
    labels = np.repeat(new_labels, [len(group) for group in moved_groups]).astype(np.int32)
    assigner.relabel(np.concatenate(moved_groups), labels)
    return True


def _rows_beyond(points: Points, rows: Labels, mean: Floats, split: Split) -> Labels:
    """Return those of a cluster's rows that lie beyond its split."""
    spans = parallel.spans(len(rows), width=points.n_features)
    heights = np.concatenate([(points.rows[rows[span]] - mean) @ split.normal for span in spans])
    return np.asarray(rows[heights > split.bound])
