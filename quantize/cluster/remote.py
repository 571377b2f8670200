"""Points that stay on an executor's workers, behind the same seam as points in memory."""

import math
from collections.abc import Sequence

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.assign import assigners
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import LocalPoints
from quantize.cluster.tally import FarthestPoints, Tally
from quantize.executor import Executor, Handle

# Each block draws more than its share of a sample, so that its own tails are kept. The surplus is drawn down again.
OVERSAMPLING, MIN_BLOCK_SAMPLE = 2, 1024


class RemotePoints:
    """A point source, and its own assigner: a pass sends the centers out and adds the tallies up."""

    local: Points | None = None

    def __init__(self, executor: Executor, blocks: Sequence[Handle], n_features: int) -> None:
        """`blocks` are handles of `Points`."""
        sizes = executor.gather(executor.submit(_size, blocks))
        self._executor = executor
        self._blocks = [block for block, (count, _) in zip(blocks, sizes, strict=True) if count]
        self._weights = [weight for count, weight in sizes if count]
        self.n_samples, self.n_features = sum(count for count, _ in sizes), n_features

    def assigner(self, k: int, passes: int) -> RemotePoints:
        return self

    def assign(self, centers: Floats) -> Tally:
        return self._executor.reduce(Tally.total, self._executor.submit(_assign, self._blocks, centers=centers))

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        parts = self._executor.submit(_farthest, self._blocks, centers=centers, count=count)
        return self._executor.reduce(_farthest_of_all, parts, count=count)

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        size, total = OVERSAMPLING * size, sum(self._weights)
        shares = [max(math.ceil(size * weight / total), MIN_BLOCK_SAMPLE) for weight in self._weights]
        seeds = [random_state.next_seed() for _ in shares]
        drawn = self._executor.submit(_sample, self._blocks, shares, seeds, rough_centers=rough_centers)
        return self._executor.reduce(
            _pooled_sample, drawn, size=size, seed=random_state.next_seed(), rough_centers=rough_centers
        )


def _size(block: Points) -> tuple[int, float]:
    return len(block), float(block.sample_weight.sum())


def _assign(block: Points, centers: Floats) -> Tally:
    return assigners.choose(block, len(centers), 1).assign(centers)


def _farthest(block: Points, centers: Floats, count: int) -> FarthestPoints:
    assigner = assigners.choose(block, len(centers), 1)
    assigner.assign(centers)
    return assigner.farthest(centers, count)


def _farthest_of_all(parts: list[FarthestPoints], count: int) -> FarthestPoints:
    rows, weights, labels, errors = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("rows", "weights", "labels", "errors")
    )
    return FarthestPoints(rows, weights, labels, errors, count)


def _sample(block: Points, size: int, seed: int, rough_centers: Floats | None) -> Points:
    return LocalPoints(block).sample(size, RandomState(seed), rough_centers)


def _pooled_sample(parts: list[Points], size: int, seed: int, rough_centers: Floats | None) -> Points:
    return _sample(Points.join(parts), size, seed, rough_centers)
