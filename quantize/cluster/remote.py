"""Points that stay on an executor's workers, in blocks.

Each request goes to every block, and the answers are joined into one. The module's functions run on the workers.
"""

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

# A sample is drawn this many times too large, so that each block's own tails are kept.
OVERSAMPLING = 2
MIN_BLOCK_SAMPLE = 1024  # points that a block gives, however small its share; the pooled sample is drawn down again


class RemotePoints:
    """A `PointSource`, and its own `Assigner`: a pass sends the centers out and adds the tallies up."""

    local: Points | None = None

    def __init__(self, executor: Executor, blocks: Sequence[Handle], n_features: int) -> None:
        """`blocks` are handles of `Points`, some of which may be empty."""
        self._executor = executor
        self._blocks: list[Handle] = []
        self._block_weights: list[float] = []
        self.n_samples = 0
        self.n_features = n_features
        sizes = executor.gather(executor.submit(_count_and_weight, blocks))
        for block, (count, weight) in zip(blocks, sizes, strict=True):
            if count:
                self._blocks.append(block)
                self._block_weights.append(weight)
                self.n_samples += count

    def assigner(self, k: int, passes: int) -> RemotePoints:
        return self

    def assign(self, centers: Floats) -> Tally:
        tallies = self._executor.submit(_assign, self._blocks, centers=centers)
        return self._executor.reduce(Tally.total, tallies)

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        parts = self._executor.submit(_farthest, self._blocks, centers=centers, count=count)
        return self._executor.reduce(_farthest_of_all, parts, count=count)

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        """Return a sample to which each block has given by its weight. See OVERSAMPLING for its size."""
        pooled_size = OVERSAMPLING * size
        total_weight = sum(self._block_weights)
        shares = [math.ceil(pooled_size * weight / total_weight) for weight in self._block_weights]
        block_sizes = [max(share, MIN_BLOCK_SAMPLE) for share in shares]
        block_seeds = [random_state.next_seed() for _ in self._blocks]
        samples = self._executor.submit(_sample, self._blocks, block_sizes, block_seeds, rough_centers=rough_centers)
        return self._executor.reduce(
            _pooled_sample,
            samples,
            size=pooled_size,
            seed=random_state.next_seed(),
            rough_centers=rough_centers,
        )


def _count_and_weight(block: Points) -> tuple[int, float]:
    return len(block), float(block.sample_weight.sum())


def _assign(block: Points, centers: Floats) -> Tally:
    return assigners.choose(block, len(centers), 1).assign(centers)


def _farthest(block: Points, centers: Floats, count: int) -> FarthestPoints:
    assigner = assigners.choose(block, len(centers), 1)
    assigner.assign(centers)
    return assigner.farthest(centers, count)


def _farthest_of_all(parts: list[FarthestPoints], count: int) -> FarthestPoints:
    return FarthestPoints(
        rows=np.concatenate([part.rows for part in parts]),
        weights=np.concatenate([part.weights for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        errors=np.concatenate([part.errors for part in parts]),
        count=count,
    )


def _sample(block: Points, size: int, seed: int, rough_centers: Floats | None) -> Points:
    return LocalPoints(block).sample(size, RandomState(seed), rough_centers)


def _pooled_sample(parts: list[Points], size: int, seed: int, rough_centers: Floats | None) -> Points:
    return _sample(Points.join(parts), size, seed, rough_centers)
