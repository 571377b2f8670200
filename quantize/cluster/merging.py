"""Joining centers: those that are too close, and those that are least missed."""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.kernels.cluster import joins

SHARD_TERMS = 1 << 20  # squared differences that one thread takes at a time


def merge_cheapest(centers: Floats, weights: Floats, count: int, locked: int, at_once: int | None = None) -> Floats:
    """Remove `count` centers by joining the pairs that add the least error (Ward's cost), so many between looks."""
    wanted = len(centers) - count
    while len(centers) > max(wanted, locked, 1):
        partners, costs = _ward_partners(centers, weights, locked)
        pairs = _disjoint_pairs(
            np.argsort(costs, kind="stable"), partners, locked, min(len(centers) - wanted, at_once or count)
        )
        centers, weights = _join(centers, weights, pairs, locked)
    return centers


def merge_within(centers: Floats, weights: Floats, budget: float, locked: int) -> Floats:
    """Join the cheapest pairs of centers, each center once, as long as that adds at most `budget` to the error."""
    partners, costs = _ward_partners(centers, weights, locked)
    pairs = _disjoint_pairs(np.argsort(costs, kind="stable"), partners, locked, len(centers))
    # A pair is listed under the center that chose it, so its cost is that center's.
    pair_costs = costs[pairs[:, 0]]
    spent = np.cumsum(pair_costs)
    affordable = int(spent.searchsorted(budget, side="right"))
    return _join(centers, weights, pairs[:affordable], locked)[0]


def least_merge_cost(centers: Floats, weights: Floats, locked: int) -> float:
    """The least error that joining any two centers would add."""
    return float(_ward_partners(centers, weights, locked)[1].min())


def merge_close(centers: Floats, weights: Floats, distance: float, locked: int) -> Floats:
    """Join centers closer than `distance`, closest first, until no such pair is left but among locked ones."""
    # With every inverse weight at one half, the cost of a pair is its squared distance.
    partners, squares = _cheapest_partners(centers, np.full(len(centers), 0.5))
    centers, weights, alive = centers.copy(), weights.copy(), np.ones(len(centers), np.uint8)
    joins.merge_close(centers, weights, locked, distance * distance, partners, squares, alive)
    return np.asarray(centers[alive > 0])


def _ward_partners(centers: Floats, weights: Floats, locked: int) -> tuple[Labels, Floats]:
    inverse_weights = 1 / np.maximum(weights, 1e-150)
    inverse_weights[:locked] = 0
    return _cheapest_partners(centers, inverse_weights)


def _cheapest_partners(centers: Floats, inverse_weights: Floats) -> tuple[Labels, Floats]:
    """For each center, the other one that is cheapest to join it with, and the cost. Both are (k,)."""
    k, axes = len(centers), np.ascontiguousarray(centers.T)
    partners, costs = np.empty(k, np.int32), np.empty(k)
    parallel.run(
        lambda span: joins.cheapest_partners(
            axes, inverse_weights, span.start, span.stop, np.empty(k), partners, costs
        ),
        parallel.spans(k, SHARD_TERMS, centers.size),
    )
    return partners, costs


def _disjoint_pairs(order: np.ndarray, partners: Labels, locked: int, most: int) -> np.ndarray:
    """Up to `most` rows of a center and its partner, taken in this order, with no center twice."""
    taken: set[int] = set()
    pairs: list[tuple[int, int]] = []
    for one, other in zip(order.tolist(), partners[order].tolist(), strict=True):
        if one not in taken and other not in taken and one != other and max(one, other) >= locked:
            taken.update((one, other))
            pairs.append((one, other))
            if len(pairs) == most:
                break
    return np.array(pairs, np.intp).reshape(-1, 2)


def _join(centers: Floats, weights: Floats, pairs: np.ndarray, locked: int) -> tuple[Floats, Floats]:
    """The centers and weights after joining each of (n, 2) pairs at its weighted mean, in the earlier one's place."""
    kept, gone = pairs.min(axis=1), pairs.max(axis=1)
    centers, weights = centers.copy(), weights.copy()
    weights[kept] += weights[gone]
    share = np.where(kept < locked, 0, weights[gone] / np.maximum(weights[kept], 1e-300))
    centers[kept] += share[:, None] * (centers[gone] - centers[kept])
    return np.delete(centers, gone, axis=0), np.delete(weights, gone)
