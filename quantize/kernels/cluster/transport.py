"""Sharing weighted rows among clusters of bounded weight at the least cost: the transportation problem.

The method is successive shortest paths, in a network whose nodes are the clusters. Each cluster has a price, and every
row is always in a cluster where its cost plus the price is least. A cluster with too much weight passes some along the
cheapest chain of moves to one with too little, and the prices rise so that this stays true. One more node, the hub,
lets a cluster change its quota within its bounds.

Rows of weight 1 under whole bounds stay whole. Otherwise about k rows end up split among clusters.
"""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F64, I32, F64x2, I32x2, InF64, InF64x2, InI32, Size
from cython.cimports.quantize.kernels.cluster.transport import MAX_PATHS_PER_ROW, NO_NODE, UNKNOWN, Network, mover_at

from quantize.arrays import Floats, Labels


class Market(NamedTuple):
    """The clusters that rows are shared among. Each array is (k,)."""

    low: Floats  # the least weight that each may have
    high: Floats  # the most
    loads: Floats  # the weight that each has already, from rows that stay where they are
    prices: Floats  # any will do, but those of a similar problem save work; they are updated in place
    negligible: float  # a weight that is only rounding


class Shares(NamedTuple):
    """Where rows went. A row that is split has an entry for each of its clusters."""

    rows: Labels
    labels: Labels
    weights: Floats


def share(costs: InF64x2, weights: InF64, labels: InI32, market: Market) -> Shares:
    """Return the cheapest sharing of some rows, given the (n_rows, k) cost of a unit of each row's weight.

    A row keeps its one of `labels` in a tie. If these rows cannot meet the bounds, they come as near as they can.
    """
    n_rows: Size = costs.shape[0]
    k: Size = costs.shape[1]
    bounds: InF64x2 = np.array([market.low, market.high])
    prices: F64 = np.append(market.prices, 0.0)
    surplus: F64 = np.append(market.loads, 0.0)
    by_node: F64x2 = np.empty((4, k + 1))
    links: I32x2 = np.zeros((3, k + 1), np.int32)
    held_rows: I32 = np.empty(k * n_rows, np.int32)
    held_weights: F64 = np.empty(k * n_rows)
    n_parts: I32 = np.zeros(n_rows, np.int32)
    movers: I32 = np.full(k * k, UNKNOWN, np.int32)
    bookmarks: I32 = np.zeros(k * k, np.int32)
    move_costs: F64 = np.full(k * k, np.inf)
    network: Network = Network(
        k=k,
        n_rows=n_rows,
        negligible=market.negligible,
        costs=cython.address(costs[0, 0]),
        low=cython.address(bounds[0, 0]),
        high=cython.address(bounds[1, 0]),
        prices=cython.address(prices[0]),
        quotas=cython.address(by_node[0, 0]),
        surplus=cython.address(surplus[0]),
        n_held=cython.address(links[0, 0]),
        held_rows=cython.address(held_rows[0]),
        held_weights=cython.address(held_weights[0]),
        n_parts=cython.address(n_parts[0]),
        movers=cython.address(movers[0]),
        bookmarks=cython.address(bookmarks[0]),
        move_costs=cython.address(move_costs[0]),
        reach=cython.address(by_node[1, 0]),
        barriers=cython.address(by_node[2, 0]),
        settled_reach=cython.address(by_node[3, 0]),
        settled=cython.address(links[1, 0]),
        previous=cython.address(links[2, 0]),
        n_settled=0,
    )
    net = cython.address(network)
    row: Size
    source: Size
    with cython.nogil:
        for row in range(n_rows):
            cluster: Size = _cheapest_cluster(net, row, labels[row])
            _admit(net, cluster, row, weights[row])
            surplus[cluster] += weights[row]
        _set_quotas(net)
        for source in range(k + 1):
            for _ in range(MAX_PATHS_PER_ROW * (n_rows + k)):
                if surplus[source] <= net.negligible:
                    break
                sink: Size = _find_path(net, source)
                if sink == NO_NODE:
                    break
                _send(net, source, sink)

    market.prices[:] = np.asarray(prices[:k]) - prices[k]
    return _list_shares(net, np.sum(n_parts))


@cython.cfunc
def _list_shares(net: cython.pointer[Network], n_shares: Size) -> object:
    """Return what the clusters hold, as `Shares`."""
    cluster: Size
    place: Size
    shares = Shares(np.empty(n_shares, np.int32), np.empty(n_shares, np.int32), np.empty(n_shares))
    rows: I32 = shares.rows
    labels: I32 = shares.labels
    weights: F64 = shares.weights
    n_listed: Size = 0
    for cluster in range(net.k):
        for place in range(cluster * net.n_rows, cluster * net.n_rows + net.n_held[cluster]):
            rows[n_listed] = net.held_rows[place]
            labels[n_listed] = cluster
            weights[n_listed] = net.held_weights[place]
            n_listed += 1
    return shares


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cheapest_cluster(net: cython.pointer[Network], row: Size, best: Size) -> Size:
    """Return the cluster where a row's cost plus the price is least. The given one wins a tie."""
    costs: cython.p_const_double = net.costs + row * net.k
    least: cython.double = costs[best] + net.prices[best]
    cluster: Size
    for cluster in range(net.k):
        if costs[cluster] + net.prices[cluster] < least:
            least = costs[cluster] + net.prices[cluster]
            best = cluster
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_quotas(net: cython.pointer[Network]) -> cython.void:
    """Give each cluster the quota that its price implies, and take that from its `surplus`, which holds its weight."""
    cluster: Size
    for cluster in range(net.k):
        quota: cython.double = min(max(net.surplus[cluster], net.low[cluster]), net.high[cluster])
        if net.prices[cluster] > 0:
            quota = net.high[cluster]
        elif net.prices[cluster] < 0:
            quota = net.low[cluster]
        net.quotas[cluster] = quota
        net.surplus[cluster] -= quota
        net.surplus[net.k] -= net.surplus[cluster]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _admit(net: cython.pointer[Network], cluster: Size, row: Size, weight: cython.double) -> cython.void:
    """Put some weight of a row into a cluster that holds none of it."""
    place: cython.int = net.n_held[cluster]
    net.held_rows[cluster * net.n_rows + place] = row
    net.held_weights[cluster * net.n_rows + place] = weight
    net.n_held[cluster] += 1
    net.n_parts[row] += 1

    costs: cython.p_const_double = net.costs + row * net.k
    own_cost: cython.double = costs[cluster]
    move_costs: cython.p_double = net.move_costs + cluster * net.k
    movers: cython.p_int = net.movers + cluster * net.k
    other: Size
    for other in range(net.k):
        cost: cython.double = costs[other] - own_cost
        least: cython.double = move_costs[other]
        mover: cython.int = movers[other]
        movers[other] = place if cost < least else mover
        move_costs[other] = cost if cost < least else least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _move(net: cython.pointer[Network], giver: Size, taker: Size, weight: cython.double) -> cython.void:
    """Move some weight of the row that is cheapest to move between two clusters."""
    place: Size = mover_at(net, giver, taker)
    row: cython.int = net.held_rows[place]
    may_be_there: cython.bint = net.n_parts[row] > 1
    net.held_weights[place] -= weight
    if net.held_weights[place] <= 0:
        _dismiss(net, giver, net.movers[giver * net.k + taker])
    if may_be_there:
        for place in range(taker * net.n_rows, taker * net.n_rows + net.n_held[taker]):
            if net.held_rows[place] == row:
                net.held_weights[place] += weight
                return
    _admit(net, taker, row, weight)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dismiss(net: cython.pointer[Network], cluster: Size, place: cython.int) -> cython.void:
    """Take a row out of a cluster, whose last row gets its place."""
    start: Size = cluster * net.n_rows
    net.n_parts[net.held_rows[start + place]] -= 1
    net.n_held[cluster] -= 1
    last: cython.int = net.n_held[cluster]
    net.held_rows[start + place] = net.held_rows[start + last]
    net.held_weights[start + place] = net.held_weights[start + last]
    movers: cython.p_int = net.movers + cluster * net.k
    other: Size
    for other in range(net.k):
        mover: cython.int = UNKNOWN if movers[other] == place else movers[other]
        movers[other] = place if mover == last else mover


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_mover(net: cython.pointer[Network], giver: Size, taker: Size) -> cython.void:
    """Find the row that is now cheapest to move between two clusters."""
    pair: Size = giver * net.k + taker
    lower_bound: cython.double = net.move_costs[pair]
    least: cython.double = INFINITY
    rows: cython.p_const_int = net.held_rows + giver * net.n_rows
    mover: Size = UNKNOWN
    n_held: Size = net.n_held[giver]
    # Among repeated rows, another that is just as cheap is soon found, if the search goes on from where it last ended.
    place: Size = net.bookmarks[pair] if net.bookmarks[pair] < n_held else 0
    for _ in range(n_held):
        costs: cython.p_const_double = net.costs + rows[place] * net.k
        if costs[taker] - costs[giver] < least:
            least = costs[taker] - costs[giver]
            mover = place
            if least <= lower_bound:
                break
        place = place + 1 if place + 1 < n_held else 0
    net.bookmarks[pair] = place
    net.movers[pair] = mover
    net.move_costs[pair] = least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _capacity(net: cython.pointer[Network], giver: Size, taker: Size) -> cython.double:
    """Return how much weight can pass between two nodes at the present cost."""
    if taker == net.k:
        return net.high[giver] - net.quotas[giver]
    if giver == net.k:
        return net.quotas[taker] - net.low[taker]
    return net.held_weights[mover_at(net, giver, taker)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _reach_by(net: cython.pointer[Network], giver: Size, taker: Size) -> cython.double:
    """Return the cost of the path to a node by way of a settled one."""
    if giver == net.k or taker == net.k:
        step: cython.double = 0 if _capacity(net, giver, taker) > 0 else INFINITY
    else:
        step = net.move_costs[giver * net.k + taker]
    return (net.settled_reach[giver] - net.prices[giver]) + step + net.barriers[taker]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _settle(net: cython.pointer[Network], node: Size) -> cython.void:
    """Take a node's path as final, and lower the costs of the nodes that it leads to."""
    net.settled_reach[node] = net.reach[node]
    net.settled[net.n_settled] = node
    net.n_settled += 1
    net.reach[node] = INFINITY
    net.barriers[node] = INFINITY
    other: Size
    if node == net.k:
        for other in range(net.k):
            net.reach[other] = min(net.reach[other], _reach_by(net, node, other))
        return
    # This is `_reach_by`, in a form that vectorizes.
    start: cython.double = net.settled_reach[node] - net.prices[node]
    move_costs: cython.p_const_double = net.move_costs + node * net.k
    for other in range(net.k):
        net.reach[other] = min(net.reach[other], start + move_costs[other] + net.barriers[other])
    net.reach[net.k] = min(net.reach[net.k], _reach_by(net, node, net.k))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _confirm(net: cython.pointer[Network], node: Size) -> cython.bint:
    """Find a node's predecessor, and return whether its cost stands. It may have come from a row that has left."""
    claimed: cython.double = net.reach[node]
    place: Size
    while True:
        least: cython.double = INFINITY
        giver: Size = NO_NODE
        for place in range(net.n_settled):
            reach: cython.double = _reach_by(net, net.settled[place], node)
            if reach < least:
                least = reach
                giver = net.settled[place]
        net.reach[node] = least
        net.previous[node] = giver
        if least > claimed:
            return False
        if giver == net.k or node == net.k or net.movers[giver * net.k + node] != UNKNOWN:
            return True
        _find_mover(net, giver, node)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_path(net: cython.pointer[Network], source: Size) -> Size:
    """Return the node with too little weight that is cheapest to reach, by Dijkstra's search, and raise the prices."""
    node: Size
    other: Size
    for node in range(net.k + 1):
        net.reach[node] = INFINITY
        net.barriers[node] = net.prices[node]
    net.n_settled = 0
    net.reach[source] = 0
    node = source
    while not net.surplus[node] < 0:
        _settle(net, node)
        while True:
            least: cython.double = INFINITY
            for other in range(net.k + 1):
                if net.reach[other] < least:
                    least = net.reach[other]
                    node = other
            if least == INFINITY:
                return NO_NODE
            if _confirm(net, node):
                break

    for other in range(net.n_settled):
        net.prices[net.settled[other]] += net.reach[node] - net.settled_reach[net.settled[other]]
    return node


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_layovers(net: cython.pointer[Network], source: Size, node: Size) -> cython.void:
    """Bring a row straight to a node, if the path takes it there through another cluster.

    That costs the same, and a sliver of the row in that cluster would otherwise limit every path that follows.
    """
    layover: Size = net.previous[node]
    while layover != source and max(node, layover, net.previous[layover]) < net.k:
        giver: Size = net.previous[layover]
        if net.held_rows[mover_at(net, giver, layover)] != net.held_rows[mover_at(net, layover, node)]:
            return
        net.movers[giver * net.k + node] = net.movers[giver * net.k + layover]
        net.previous[node] = giver
        layover = giver


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _send(net: cython.pointer[Network], source: Size, sink: Size) -> cython.void:
    """Pass as much weight as can go along the path that was found."""
    weight: cython.double = min(net.surplus[source], -net.surplus[sink])
    node: Size = sink
    while node != source:
        _skip_layovers(net, source, node)
        weight = min(weight, _capacity(net, net.previous[node], node))
        node = net.previous[node]
    net.surplus[source] -= weight
    net.surplus[sink] += weight

    # From the end backwards, each cluster gives its row before it takes another.
    node = sink
    while node != source:
        giver: Size = net.previous[node]
        if node == net.k:
            net.quotas[giver] += weight
        elif giver == net.k:
            net.quotas[node] -= weight
        else:
            _move(net, giver, node, weight)
        node = giver
