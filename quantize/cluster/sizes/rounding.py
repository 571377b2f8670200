"""Making whole the weighted points that an assigner has split among clusters, without leaving the bounds.

That is bin packing, so there are three heuristics, each for what the one before has left:

1. Pin each split point to the cluster of its largest part, and let others make up for that. Repeat.
2. Pass single points along chains of clusters, or exchange two points, the cheapest first.
3. Pack all the points anew, the heaviest first, wherever there is most room. That always makes sizes equal.
"""

import heapq
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.assign.given_labels import tally_points
from quantize.cluster.lloyd import LloydParams, next_centers
from quantize.cluster.params import Sizes
from quantize.cluster.sizes import bounds
from quantize.cluster.sizes.assigner import BoundedAssigner
from quantize.errors import QuantizeError
from quantize.kernels.cluster import ranking

PINNING_ROUNDS = 12
CHAIN_POINTS = 128  # of each cluster, that chains may move
MAX_CHAIN_CELLS = 1 << 22  # of their costs, unless that leaves too few
MIN_CHAIN_POINTS = 8
CHAINS_PER_CLUSTER = 16  # the most that are tried
NO_CLUSTER = -1


def whole_labels(assigner: BoundedAssigner, centers: Floats, sizes: Sizes, lloyd_params: LloydParams) -> Labels:
    """Return a label for each point, such that the clusters have these sizes, or raise QuantizeError.

    The assigner's last pass must have been on these (k, d) centers. The others follow the pinned points, unless locked.
    """
    points = assigner.points
    k = len(centers)
    least = 0.0  # the weight that it takes not to be empty, unless the centers are all given
    if lloyd_params.n_locked < k <= len(points):
        least = float(points.sample_weight.min())
    must_have_points = assigner.bounds.low > 0

    def is_done() -> bool:
        loads = assigner.loads()
        return bounds.are_met(sizes, loads, points) and bool((loads[must_have_points] >= least).all())

    for _ in range(PINNING_ROUNDS):
        if not assigner.split.rows.size:
            break
        assigner.pin_split_points()
        if sizes.are_equal:
            assigner.bounds = bounds.level(assigner.pinned_loads(), points)
        centers = next_centers(centers, tally_points(points, assigner.labels(), centers), lloyd_params)
        assigner.assign(centers)
    if is_done():
        return assigner.labels()

    window = bounds.window(sizes, points, k, least=least)
    _pass_along_chains(assigner, centers, window)
    if is_done():
        return assigner.labels()

    _pack_anew(assigner)
    _pass_along_chains(assigner, centers, window)
    if is_done():
        return assigner.labels()
    raise QuantizeError(
        f"has rows that weigh up to {bounds.shown(points.sample_weight.max())}, and no way was found to fit them whole "
        f"into {k:,} clusters of those sizes; allow a wider range"
    )


def _pack_anew(assigner: BoundedAssigner) -> None:
    """Give each point in turn, from the heaviest, to the lightest cluster so far."""
    weights = assigner.points.sample_weight
    labels = assigner.labels()
    lightest_first = [(0.0, cluster) for cluster in range(len(assigner.prices))]
    for row in np.argsort(-weights, kind="stable").tolist():
        load, cluster = lightest_first[0]
        labels[row] = cluster
        heapq.heapreplace(lightest_first, (load + weights[row], cluster))


class _Movable(NamedTuple):
    """The points that chains may move."""

    labels: Labels  # (m,) which the chains change
    weights: Floats  # (m,)
    costs: Floats  # (m, k) of each point's whole weight in each cluster, with the prices


def _pass_along_chains(assigner: BoundedAssigner, centers: Floats, window: tuple[float, float]) -> None:
    """Change the assigner's labels, to bring each cluster's weight within a window as far as chains can."""
    k = len(centers)
    terms = assigner.cost_terms(centers)
    count = max(MIN_CHAIN_POINTS, min(CHAIN_POINTS, MAX_CHAIN_CELLS // k**2))
    rows = ranking.lowest_of_each_cluster(assigner.margins(terms), assigner.labels(), np.full(k, count, np.int32))
    weights = assigner.points.weights_at(rows)
    costs = (assigner.costs(terms, rows) + assigner.prices) * weights[:, None]
    movable = _Movable(assigner.labels()[rows], weights, costs)

    low, high = window
    loads = assigner.loads()
    is_stuck = np.zeros(k, bool)
    for _ in range(CHAINS_PER_CLUSTER * k):
        excess = np.where(is_stuck, 0, np.maximum(loads - high, low - loads))
        worst = int(excess.argmax())
        if excess[worst] <= 0:
            break
        moves = _find_chain(movable, loads, window, worst) or _find_exchange(movable, loads, window, worst)
        is_stuck[worst] = not moves
        for place, cluster in moves:
            loads[movable.labels[place]] -= weights[place]
            loads[cluster] += weights[place]
            movable.labels[place] = cluster
    assigner.labels()[rows] = movable.labels


def _find_chain(movable: _Movable, loads: Floats, window: tuple[float, float], root: int) -> list[tuple[int, int]]:
    """Return the cheapest moves that bring the `root` cluster nearer the window, and take no other farther from it.

    Each move is a point's place and its new cluster. A root that is too heavy gives a point away, and the cluster that
    takes it may have to give one in turn. One that is too light takes a point, and so on. This is Dijkstra's search.
    """
    k = len(loads)
    low, high = window
    gives = loads[root] > high
    # How much each cluster can take in when the chain reaches it, and how much it can pass on.
    room = np.maximum(high - loads if gives else loads - low, 0)
    slack = np.maximum(loads - low if gives else high - loads, 0)

    reach = np.full(k, np.inf)
    previous = np.full(k, NO_CLUSTER)
    carried = np.zeros(k, np.intp)  # the point that moves between each cluster and the one before it
    is_open = np.ones(k, bool)
    cluster = root
    reach[root] = 0
    taken_in = 0.0
    while True:
        is_open[cluster] = False
        least = taken_in - room[cluster]
        is_usable = (movable.weights >= least) & (movable.weights <= taken_in + slack[cluster])
        places, costs = _cheapest_moves(movable, is_usable, cluster, gives=gives)
        is_better = is_open & (reach[cluster] + costs < reach)
        reach[is_better] = reach[cluster] + costs[is_better]
        previous[is_better] = cluster
        carried[is_better] = places[is_better]

        cluster = int(np.where(is_open, reach, np.inf).argmin())
        if not is_open[cluster] or reach[cluster] == np.inf:
            return []
        taken_in = movable.weights[carried[cluster]]
        if taken_in <= room[cluster]:
            break

    moves = []
    while cluster != root:
        moves.append((int(carried[cluster]), cluster if gives else int(previous[cluster])))
        cluster = int(previous[cluster])
    return moves


def _cheapest_moves(movable: _Movable, is_usable: Mask, cluster: int, *, gives: bool) -> tuple[Labels, Floats]:
    """Return, for each other cluster, the cheapest usable point that one cluster gives it or takes, and its cost."""
    k = movable.costs.shape[1]
    places = np.zeros(k, np.int32)
    least = np.full(k, np.inf)
    if gives:
        usable = np.flatnonzero(is_usable & (movable.labels == cluster))
        if len(usable):
            costs = movable.costs[usable] - movable.costs[usable, cluster, None]
            places[:] = usable[costs.argmin(axis=0)]
            least = costs.min(axis=0)
    else:
        usable = np.flatnonzero(is_usable)
        labels = movable.labels[usable]
        costs = movable.costs[usable, cluster] - movable.costs[usable, labels]
        np.minimum.at(least, labels, costs)
        is_least = costs == least[labels]
        places[labels[is_least]] = usable[is_least]
    return places, np.maximum(least, 0)


def _find_exchange(movable: _Movable, loads: Floats, window: tuple[float, float], root: int) -> list[tuple[int, int]]:
    """Do as `_find_chain` does, by exchanging a point of the `root` for a lighter or a heavier one."""
    low, high = window
    own = np.flatnonzero(movable.labels == root)
    others = np.flatnonzero(movable.labels != root)
    other_labels = movable.labels[others]
    given = movable.weights[own, None] - movable.weights[others]  # by the root, on balance
    if loads[root] > high:
        is_usable = (given > 0) & (given <= np.minimum(high - loads[other_labels], loads[root] - low))
    else:
        is_usable = (given < 0) & (-given <= np.minimum(loads[other_labels] - low, high - loads[root]))
    if not is_usable.any():
        return []
    leaving = movable.costs[own][:, other_labels] - movable.costs[own, root, None]
    coming = movable.costs[others, root] - movable.costs[others, other_labels]
    first, second = np.unravel_index(np.where(is_usable, leaving + coming, np.inf).argmin(), given.shape)
    return [(int(own[first]), int(other_labels[second])), (int(others[second]), root)]
