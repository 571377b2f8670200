"""Merging centers: those that are too close, and those that are least missed.

Two centers merge at their weighted mean. The error that this adds is Ward's cost, |a - b|² / (1 / wa + 1 / wb), for
centers a and b whose clusters weigh wa and wb. Locked centers come first; they take others in, but do not move.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.kernels.cluster import joins

SHARD_TERMS = 1 << 20  # squared differences that one thread takes at a time

# These stand in for an empty cluster's weight where it is a divisor.
MIN_INVERTED_WEIGHT = 1e-150
MIN_MERGED_WEIGHT = 1e-300

Pairs = NDArray[np.intp]  # (pairs, 2): a center, and the partner that it chose


class Partners(NamedTuple):
    """For each of k centers, the other one that is cheapest to merge it with."""

    labels: Labels
    costs: Floats


def merge_cheapest(
    centers: Floats, weights: Floats, count: int, *, n_locked: int, at_once: int | None = None
) -> Floats:
    """Return the (k, d) centers less `count` of them, after merging the pairs that add the least error.

    The first `n_locked` centers are locked. The costs are worked out again after at most `at_once` merges.
    """
    wanted_k = len(centers) - count
    while len(centers) > max(wanted_k, n_locked, 1):
        partners = _ward_partners(centers, weights, n_locked)
        max_pairs = min(len(centers) - wanted_k, at_once or count)
        pairs = _cheapest_disjoint_pairs(partners, n_locked, max_pairs)
        centers, weights = _merge_pairs(centers, weights, pairs, n_locked)
    return centers


def merge_within_budget(centers: Floats, weights: Floats, budget: float, n_locked: int) -> Floats:
    """Return the centers after merging the cheapest pairs, each center once, for at most `budget` of added error."""
    partners = _ward_partners(centers, weights, n_locked)
    pairs = _cheapest_disjoint_pairs(partners, n_locked, max_pairs=len(centers))
    # A pair is listed under the center that chose it, so its cost is that center's.
    spent = np.cumsum(partners.costs[pairs[:, 0]])
    n_affordable = int(spent.searchsorted(budget, side="right"))
    merged, _ = _merge_pairs(centers, weights, pairs[:n_affordable], n_locked)
    return merged


def least_merge_cost(centers: Floats, weights: Floats, n_locked: int) -> float:
    """Return the least error that merging any two centers would add."""
    return float(_ward_partners(centers, weights, n_locked).costs.min())


def merge_close(centers: Floats, weights: Floats, distance: float, n_locked: int) -> Floats:
    """Return the centers after merging, closest pair first, until only locked ones are closer than `distance`."""
    # With every inverse weight at one half, the cost of a pair is its squared distance.
    partners = _cheapest_partners(centers, inverse_weights=np.full(len(centers), 0.5))
    centers = centers.copy()
    alive = np.ones(len(centers), np.uint8)
    joins.merge_close(centers, weights.copy(), alive, partners, n_locked=n_locked, max_square=distance * distance)
    return np.asarray(centers[alive > 0])


def _ward_partners(centers: Floats, weights: Floats, n_locked: int) -> Partners:
    inverse_weights = 1 / np.maximum(weights, MIN_INVERTED_WEIGHT)
    inverse_weights[:n_locked] = 0  # a center that cannot move acts as if its weight were infinite
    return _cheapest_partners(centers, inverse_weights)


def _cheapest_partners(centers: Floats, inverse_weights: Floats) -> Partners:
    k = len(centers)
    by_axis = np.ascontiguousarray(centers.T)
    partners = Partners(labels=np.empty(k, np.int32), costs=np.empty(k))

    def find(span: slice) -> None:
        joins.cheapest_partners(by_axis, inverse_weights, span, partners, squares=np.empty(k))

    parallel.run(find, parallel.spans(k, SHARD_TERMS, width=centers.size))
    return partners


def _cheapest_disjoint_pairs(partners: Partners, n_locked: int, max_pairs: int) -> Pairs:
    """Return up to `max_pairs` pairs, cheapest first, with no center in two of them and none of two locked centers."""
    order = np.argsort(partners.costs, kind="stable")
    taken: set[int] = set()
    pairs: list[tuple[int, int]] = []
    for center, partner in zip(order.tolist(), partners.labels[order].tolist(), strict=True):
        if center in taken or partner in taken:
            continue
        if center == partner or max(center, partner) < n_locked:
            continue
        taken.update((center, partner))
        pairs.append((center, partner))
        if len(pairs) == max_pairs:
            break
    return np.array(pairs, np.intp).reshape(-1, 2)


def _merge_pairs(centers: Floats, weights: Floats, pairs: Pairs, n_locked: int) -> tuple[Floats, Floats]:
    """Return the centers and the weights, after each pair has merged in the place of its earlier center."""
    kept = pairs.min(axis=1)
    removed = pairs.max(axis=1)
    weights = weights.copy()
    weights[kept] += weights[removed]

    shares = weights[removed] / np.maximum(weights[kept], MIN_MERGED_WEIGHT)  # of the way to the removed center
    shares[kept < n_locked] = 0
    centers = centers.copy()
    centers[kept] += shares[:, None] * (centers[removed] - centers[kept])
    return np.delete(centers, removed, axis=0), np.delete(weights, removed)
