"""The mean and the variance of each column, measured in parts and merged as Chan, Golub and LeVeque do."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats
from quantize.cluster.points import Points
from quantize.cluster.validation import NotFiniteError

SHARD_CELLS = 1 << 17  # their float64 copy stays in cache
NARROW_COLUMNS = 8  # NumPy is slow along such short rows, so they are copied column by column


class ColumnVariances(NamedTuple):
    """The sums from which each column's weighted variance follows: it is `squares / weight`."""

    weight: float  # of all the points
    means: Floats  # (d,)
    squares: Floats  # (d,) the weighted sums of the squared deviations from the means

    @staticmethod
    def of(points: Points) -> ColumnVariances:
        """Measure one or more points."""

        def measure(span: slice) -> ColumnVariances:
            return _measure_shard(Points(points.rows[span], points.weights[span]))

        spans = parallel.spans(len(points), SHARD_CELLS, points.n_features)
        return ColumnVariances.total(parallel.run(measure, spans))

    @staticmethod
    def total(parts: Sequence[ColumnVariances]) -> ColumnVariances:
        """Return the variances of the points of one or more parts together."""
        return reduce(_merge, parts)

    def scales(self) -> tuple[float, ...]:
        """Return each column's standard deviation, or 1 where it is constant."""
        if not np.isfinite(self.squares).all():
            raise NotFiniteError
        deviations = np.sqrt(self.squares / (self.weight or 1))
        return tuple(np.where(self.squares > 0, deviations, 1).tolist())


def _measure_shard(points: Points) -> ColumnVariances:
    weights = points.sample_weight
    weight = float(weights.sum())
    origin = points.rows[0]  # offsets from a row keep their precision, and are exactly 0 in a constant column
    is_narrow = points.n_features <= NARROW_COLUMNS
    offsets = np.subtract(points.rows, origin, dtype=np.float64, order="F" if is_narrow else "C")
    mean_offsets = np.einsum("i,ij->j", weights, offsets) / (weight or 1)
    offsets -= mean_offsets
    squares = np.einsum("i,ij,ij->j", weights, offsets, offsets)
    return ColumnVariances(weight=weight, means=origin + mean_offsets, squares=squares)


def _merge(first: ColumnVariances, second: ColumnVariances) -> ColumnVariances:
    weight = first.weight + second.weight
    second_share = second.weight / (weight or 1)
    shift = second.means - first.means
    squares_between = shift * shift * first.weight * second_share
    return ColumnVariances(
        weight=weight,
        means=first.means + shift * second_share,
        squares=first.squares + second.squares + squares_between,
    )
