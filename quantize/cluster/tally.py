"""What an assigner returns, and the seam between the Lloyd loop and the assigners."""

from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.kernels.cluster import nearest, steps


class Tally:
    """For each cluster, its points' weighted offsets from the center, their weight and their squared error.

    Offsets, unlike sums of coordinates, keep their precision on timestamps and map coordinates.
    """

    def __init__(self, table: Floats, evaluations: int = 0) -> None:
        self.table = table  # (k, d + 2)
        self.evaluations = evaluations  # point-to-center distances that it took
        self.offsets, self.weights, self.errors = table[:, :-2], table[:, -2], table[:, -1]

    def __reduce__(self) -> tuple[type[Tally], tuple[Floats, int]]:
        return Tally, (self.table, self.evaluations)  # the views would travel as copies

    def __add__(self, other: Tally) -> Tally:
        """The tally of both sets of points, given the same centers."""
        return Tally(self.table + other.table, self.evaluations + other.evaluations)

    def shifted(self, old: Floats, new: Floats, overwrite: bool = False) -> Tally:
        """The same clusters, about new (k, d) centers."""
        table = self.table if overwrite else np.empty_like(self.table)
        spans = parallel.spans(len(table), width=table.shape[1])
        parallel.run(lambda span: steps.shift(self.table[span], old[span], new[span], table[span]), spans)
        return Tally(table)

    def about_means(self, centers: Floats, spherical: bool) -> Tally:
        """The same clusters, none empty, about their means (of length 1, if `spherical`) and not these centers."""
        means = centers + self.offsets / self.weights[:, None]
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        if spherical:
            means = np.divide(means, lengths, out=centers.copy(), where=lengths > 0)
        return self.shifted(centers, means)

    @staticmethod
    def empty(centers: Floats) -> Tally:
        return Tally(np.zeros((len(centers), centers.shape[1] + 2)))

    @staticmethod
    def without_offsets(k: int) -> Tally:
        """An empty one of only weights and errors, for labeling, which moves no center."""
        return Tally(np.zeros((k, 2)))

    @staticmethod
    def total(parts: list[Tally]) -> Tally:
        return sum(parts[1:], parts[0])


def drifts(old: Floats, new: Floats) -> Floats:
    """How far each of (k, d) centers has moved."""
    squares = np.empty(len(old))
    nearest.errors(new, old, np.arange(len(old), dtype=np.int32), squares)
    return np.sqrt(squares)


def count_moves(points: Points, rows: NDArray[Any], old: Labels, new: Labels, centers: Floats, tally: Tally) -> None:
    """Move the points at `rows` from their old clusters, where -1 is none, to their new ones, in `tally` itself."""
    weights = points.weights[rows] if points.weights.size else np.ones(len(rows))
    left = old >= 0
    rows, labels = np.concatenate([rows[left], rows]).astype(np.int32), np.concatenate([old[left], new])
    weights = np.concatenate([-weights[left], weights])
    order, ends = by_cluster(labels, len(centers)), np.cumsum(np.bincount(labels, minlength=1))
    # Threads share the tally, so no cluster may lie in two spans.
    cuts = ends[np.searchsorted(ends, [span.stop for span in parallel.spans(len(labels), width=points.n_features)])]
    spans = [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist()]) if start < stop]

    def count(span: slice) -> None:
        for part in parallel.spans(span.stop - span.start, width=points.n_features):
            some = order[span][part]
            nearest.count(*points.block(rows[some]), labels[some], weights[some], centers, tally.table)

    parallel.run(count, spans)


def by_cluster(labels: Labels, k: int) -> NDArray[np.intp]:
    """The stable order that sorts labels below k. In their narrowest type, that is a radix sort."""
    return np.argsort(labels.astype(np.min_scalar_type(k - 1)), kind="stable")


def members_of(labels: Labels, k: int) -> list[Labels]:
    """Each cluster's rows."""
    return np.split(by_cluster(labels, k).astype(np.int32), np.cumsum(np.bincount(labels, minlength=k))[:-1])


class FarthestPoints:
    """Points that lie far from their centers, farthest first, no two equally far."""

    def __init__(self, rows: Floats, weights: Floats, labels: Labels, errors: Floats, count: int) -> None:
        _, order = np.unique(-errors, return_index=True)
        order = order[errors[order] > 0][:count]
        self.rows, self.weights, self.labels, self.errors = (rows[order], weights[order], labels[order], errors[order])


class Assigner(Protocol):
    """Gives each point to its nearest center, exactly. The lowest index wins a tie."""

    def assign(self, centers: Floats) -> Tally: ...

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        """Up to `count` of the points that are farthest from their centers, given the centers last assigned."""
        ...
