"""What the engine asks of a set of points, wherever it is kept."""

from __future__ import annotations

from typing import Protocol

from quantize.cluster import assigners, summaries
from quantize.cluster.chance import Chance
from quantize.cluster.options import Floats
from quantize.cluster.points import Points
from quantize.cluster.tally import Assigner


class Source(Protocol):
    count: int
    width: int
    whole: Points | None  # None when the points are not in this process

    def assigner(self, k: int, passes: int) -> Assigner:
        """An assigner over all the points, for about this many passes."""
        ...

    def sample(self, size: int, chance: Chance, guide: Floats | None = None) -> Points:
        """About `size` points that stand for all, with the tails about the `guide` centers kept."""
        ...


class InMemory:
    def __init__(self, points: Points) -> None:
        self.count, self.width = len(points), points.width
        self.points = points
        self.whole: Points | None = points

    def assigner(self, k: int, passes: int) -> assigners.LocalAssigner:
        return assigners.choose(self.points, k, passes)

    def sample(self, size: int, chance: Chance, guide: Floats | None = None) -> Points:
        if guide is None or self.count <= size:
            return summaries.sample(self.points, size, chance)
        assigner = self.assigner(len(guide), 1)
        assigner.assign(guide)
        return summaries.sample(self.points, size, chance, (assigner.labels(), assigner.errors(guide)))
