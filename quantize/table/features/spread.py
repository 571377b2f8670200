"""The variance of each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quantize import parallel
from quantize.arrays import Floats
from quantize.cluster.points import Points

DOMINANT_SHARE = 0.95  # of the variance, from which one column all but decides the clusters
SHARD_CELLS = 1 << 17  # their float64 copy stays in cache


@dataclass(frozen=True)
class Spread:
    """The total weight, and each column's mean and summed squared deviation. Spreads add (Chan, Golub and LeVeque)."""

    weight: float
    means: Floats
    squares: Floats

    @staticmethod
    def of(points: Points) -> Spread:
        def measure(span: slice) -> Spread:
            part = Points(points.rows[span], points.weights[span])
            weights, offsets = part.sample_weight, np.subtract(part.rows, part.rows[0], dtype=np.float64)
            total = float(weights.sum())
            mean = np.einsum("i,ij->j", weights, offsets) / (total or 1)
            offsets -= mean
            return Spread(total, part.rows[0] + mean, np.einsum("i,ij,ij->j", weights, offsets, offsets))

        return Spread.total(parallel.run(measure, parallel.spans(len(points), SHARD_CELLS, points.n_features)))

    @staticmethod
    def total(parts: Sequence[Spread]) -> Spread:
        return sum(parts[1:], parts[0])

    def __add__(self, other: Spread) -> Spread:
        weight, step = self.weight + other.weight, other.means - self.means
        share = other.weight / (weight or 1)
        return Spread(
            weight, self.means + step * share, self.squares + other.squares + step * step * self.weight * share
        )

    def scales(self) -> tuple[float, ...]:
        """Each column's standard deviation, or 1 where it is constant."""
        return tuple(np.where(self.squares > 0, np.sqrt(self.squares / (self.weight or 1)), 1).tolist())

    def notices(self, names: Sequence[str]) -> list[str]:
        if np.count_nonzero(self.squares) < 2 or (share := self.squares.max() / self.squares.sum()) < DOMINANT_SHARE:
            return []
        return [
            f"column {names[int(self.squares.argmax())]} holds {np.floor(share * 1000) / 10:g}% of the variance, "
            "so it decides the clusters; --scale standard weighs the columns alike"
        ]
