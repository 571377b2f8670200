"""From a table's rows to its centroid table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from quantize import parallel
from quantize.cluster import engine
from quantize.cluster.lloyd import State
from quantize.cluster.options import Floats, Options
from quantize.cluster.points import Points
from quantize.cluster.source import Source
from quantize.errors import QuantizeError
from quantize.table.centroids import Centroids, Distance
from quantize.table.columns import Column, are_unnamed, match


@dataclass(frozen=True)
class Spread:
    """Weight, mean and summed squared deviation of each column. Spreads add (Chan, Golub and LeVeque)."""

    weight: float
    means: Floats
    squares: Floats

    @staticmethod
    def of(points: Points) -> Spread:
        def measure(span: slice) -> Spread:
            part = points[span]
            masses, offsets = part.masses, np.subtract(part.rows, part.rows[0], dtype=np.float64)
            total = float(masses.sum())
            mean = np.einsum("i,ij->j", masses, offsets) / (total or 1)
            offsets -= mean
            return Spread(total, part.rows[0] + mean, np.einsum("i,ij,ij->j", masses, offsets, offsets))

        return Spread.total(parallel.run(measure, parallel.spans(len(points), 1 << 17, points.width)))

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
        if np.count_nonzero(self.squares) < 2 or (share := self.squares.max() / self.squares.sum()) < 0.95:
            return []
        return [
            f"column {names[int(self.squares.argmax())]} holds {np.floor(share * 1000) / 10:g}% of the variance, "
            "so it decides the clusters; --scale standard weighs the columns alike"
        ]


def working_points(points: Points, distance: Distance, overwrite: bool = True) -> tuple[Points, int]:
    """The points to cluster, and how many zero rows the cosine metric left out."""
    rows, directed = distance.working(points.rows, overwrite)
    return Points(rows, points.weights).counting(directed), 0 if directed is None else int((~directed).sum())


def fit(
    source: Source,
    names: tuple[str, ...],
    distance: Distance,
    options: Options,
    init: Centroids | None,
    lock: Centroids | None,
) -> tuple[Centroids, State]:
    """The table, sorted by coordinates after any locked centers. Its counts are those of its printed centers."""
    if not source.count:
        raise QuantizeError("has no row with a weight above zero" + " and a direction" * (distance.metric == "cosine"))
    starts, locked = (None if table is None else _aligned(table, names) for table in (init, lock))

    def working(centers: Floats | None) -> Floats | None:
        return None if centers is None else distance.working(centers)[0].astype(np.float64)

    state, assigner = engine.fit(
        source, replace(options, metric=distance.metric, init=working(starts), lock=working(locked))
    )
    locked = np.empty((0, len(names))) if locked is None else locked
    free = distance.printed(state.centers[len(locked) :])
    centers = np.concatenate([locked, free[np.lexsort(free.T[::-1])]])
    model = Centroids(
        names, centers, tuple(map(str, range(len(centers)))), distance, state.tally.weights, state.tally.errors
    )
    # Sorting can turn a tie the other way, and printing can round, so count again.
    return model.tallied(assigner.assign(model.working_centers)), state


def _aligned(table: Centroids, names: tuple[str, ...]) -> Floats:
    """A supplied table's centers, with its columns in the order of `names`."""
    if len(table.names) != len(names):
        raise QuantizeError(f"has {len(names)} columns to use, but the supplied table has {len(table.names)}")
    if set(table.names) != set(names) and (are_unnamed(table.names) or are_unnamed(names)):
        return table.centers
    places = match([Column(name) for name in names], table.names, None, None, named=True).used
    return np.ascontiguousarray(table.centers[:, np.argsort(places)])
