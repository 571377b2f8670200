"""Joining centers: those that are too close, and those that are least missed."""

from __future__ import annotations

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.kernels import nearest

SHARD_TERMS = 1 << 20  # squared differences that one thread takes at a time


def merge_cheapest(centers: Floats, weights: Floats, count: int, locked: int) -> Floats:
    """Remove `count` centers by joining the pairs that add the least error (Ward's cost)."""
    wanted = len(centers) - count
    while len(centers) > max(wanted, locked, 1):
        partners, costs = _ward_partners(centers, weights, locked)
        centers, weights = _join(
            centers, weights, np.argsort(costs, kind="stable"), partners, locked, len(centers) - wanted
        )
    return centers


def least_merge_cost(centers: Floats, weights: Floats, locked: int) -> float:
    """The least error that joining any two centers would add."""
    return float(_ward_partners(centers, weights, locked)[1].min())


def merge_close(centers: Floats, weights: Floats, distance: float, locked: int) -> Floats:
    """Join centers closer than `distance`, closest first, until no such pair is left but among locked ones."""
    while len(centers) > max(locked, 1):
        partners, squares = _cheapest_partners(centers, np.full(len(centers), 0.5))
        close = np.argsort(squares, kind="stable")
        close = close[(squares[close] < distance * distance) & (close >= locked)]
        if not len(close):
            break
        # A center whose neighbor has a closer one waits, for that neighbor is about to move.
        ready = (squares[partners[close]] >= squares[close]) | (partners[close] < locked)
        centers, weights = _join(centers, weights, close[ready], partners, locked, len(centers))
    return centers


def _ward_partners(centers: Floats, weights: Floats, locked: int) -> tuple[Labels, Floats]:
    inverse_weights = 1 / np.maximum(weights, 1e-150)
    inverse_weights[:locked] = 0
    return _cheapest_partners(centers, inverse_weights)


def _cheapest_partners(centers: Floats, inverse_weights: Floats) -> tuple[Labels, Floats]:
    """For each center, the other one that is cheapest to join it with, and the cost. Both are (k,)."""
    k, axes = len(centers), np.ascontiguousarray(centers.T)
    partners, costs = np.empty(k, np.int32), np.empty(k)
    parallel.run(
        lambda span: nearest.cheapest_partners(
            axes, inverse_weights, span.start, span.stop, np.empty(k), partners, costs
        ),
        parallel.spans(k, SHARD_TERMS, centers.size),
    )
    return partners, costs


def _join(
    centers: Floats, weights: Floats, order: np.ndarray, partners: Labels, locked: int, most: int
) -> tuple[Floats, Floats]:
    """Join up to `most` centers with their partners at the weighted mean. A center joins once."""
    taken: set[int] = set()
    pairs: list[tuple[int, int]] = []
    for one, other in zip(order.tolist(), partners[order].tolist(), strict=True):
        if one not in taken and other not in taken and max(one, other) >= locked:
            taken.update((one, other))
            pairs.append((min(one, other), max(one, other)))
            if len(pairs) == most:
                break
    kept, gone = np.array(pairs).T
    centers, weights = centers.copy(), weights.copy()
    weights[kept] += weights[gone]
    share = np.where(kept < locked, 0, weights[gone] / np.maximum(weights[kept], 1e-300))
    centers[kept] += share[:, None] * (centers[gone] - centers[kept])
    return np.delete(centers, gone, axis=0), np.delete(weights, gone)
