"""Points on workers, behind the same seam as points in memory."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from quantize.cluster import assigners
from quantize.cluster.chance import Chance
from quantize.cluster.options import Floats
from quantize.cluster.points import Points
from quantize.cluster.source import InMemory
from quantize.cluster.tally import Strays, Tally
from quantize.remote.cluster import Cluster

Block = tuple[Points, int]


class OnWorkers:
    """A source, and its own assigner: a pass sends the centers out and adds the tallies up."""

    whole: Points | None = None

    def __init__(self, cluster: Cluster, blocks: list[tuple[Any, int, float]], width: int) -> None:
        """`blocks` are futures, each with its number of points and their weight."""
        self._cluster, self._blocks = cluster, [block for block, _, _ in blocks]
        self._weights = [weight for _, _, weight in blocks]
        self.count, self.width = sum(count for _, count, _ in blocks), width

    def assigner(self, k: int, passes: int) -> OnWorkers:
        return self

    def assign(self, centers: Floats) -> Tally:
        return self._cluster.reduce(Tally.total, self._cluster.submit(_assign, self._blocks, centers=centers))

    def strays(self, centers: Floats, count: int) -> Strays:
        return self._cluster.reduce(
            _worst, self._cluster.submit(_strays, self._blocks, centers=centers, count=count), count=count
        )

    def sample(self, size: int, chance: Chance, guide: Floats | None = None) -> Points:
        """Each block draws more than its share, so that its own tails are kept; the surplus is drawn down again."""
        total = sum(self._weights)
        shares = [max(math.ceil(2 * size * weight / total), 1024) for weight in self._weights]
        drawn = self._cluster.submit(_sample, self._blocks, shares, [chance.next_seed() for _ in shares], guide=guide)
        return self._cluster.reduce(_pooled, drawn, size=2 * size, seed=chance.next_seed(), guide=guide)


def _assign(block: Block, centers: Floats) -> Tally:
    return assigners.choose(block[0], len(centers), 1).assign(centers)


def _strays(block: Block, centers: Floats, count: int) -> Strays:
    assigner = assigners.choose(block[0], len(centers), 1)
    assigner.assign(centers)
    return assigner.strays(centers, count)


def _worst(parts: list[Strays], count: int) -> Strays:
    rows, weights, labels, errors = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("rows", "weights", "labels", "errors")
    )
    return Strays(rows, weights, labels, errors, count)


def _sample(block: Block, size: int, seed: int, guide: Floats | None) -> Points:
    return InMemory(block[0]).sample(size, Chance(seed), guide)


def _pooled(parts: list[Points], size: int, seed: int, guide: Floats | None) -> Points:
    return InMemory(Points.join(parts)).sample(size, Chance(seed), guide)
