"""What an assigner returns, and what the Lloyd loop asks of one.

An assigner gives each point to a center, and adds up a tally of each cluster. That is all that a step of Lloyd needs,
and the tallies of two sets of points add, so a pass can be cut into shards for threads or for Dask.
"""

from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.kernels.cluster import labeled_points, steps

N_TOTALS = 2  # the columns of a tally that follow the offsets: the weight and the error


class Tally:
    """For each cluster, the sum of its points' weighted offsets from the center, their weight and their squared error.

    Offsets, unlike sums of coordinates, keep their precision on timestamps and map coordinates.
    """

    def __init__(self, table: Floats, evaluations: int = 0) -> None:
        self.table = table  # (k, n_features + N_TOTALS), of which the other arrays are views
        self.offsets = table[:, :-N_TOTALS]
        self.weights = table[:, -2]
        self.errors = table[:, -1]
        self.evaluations = evaluations  # the distances between points and centers that it took

    @staticmethod
    def empty(centers: Floats) -> Tally:
        """Return the tally of no points about these (k, d) centers."""
        k, n_features = centers.shape
        return Tally(np.zeros((k, n_features + N_TOTALS)))

    @staticmethod
    def without_offsets(k: int) -> Tally:
        """Return an empty tally of only weights and errors. That is enough for labeling, which moves no center."""
        return Tally(np.zeros((k, N_TOTALS)))

    @staticmethod
    def total(parts: list[Tally]) -> Tally:
        """Return the sum of one or more tallies, added in order."""
        return sum(parts[1:], start=parts[0])

    def __add__(self, other: Tally) -> Tally:
        """Return the tally of both sets of points, which must have had the same centers."""
        return Tally(self.table + other.table, self.evaluations + other.evaluations)

    def __reduce__(self) -> tuple[type[Tally], tuple[Floats, int]]:
        return Tally, (self.table, self.evaluations)  # the views would be pickled as copies

    @property
    def totals(self) -> Floats:
        """A (k, 2) view of each cluster's weight and error."""
        return self.table[:, -N_TOTALS:]

    def shifted(self, old: Floats, new: Floats, *, overwrite: bool = False) -> Tally:
        """Return the tally of the same clusters about the `new` (k, d) centers, in place of the `old` ones."""
        table = self.table if overwrite else np.empty_like(self.table)

        def shift(span: slice) -> None:
            steps.shift(self.table[span], old[span], new[span], table[span])

        parallel.run(shift, parallel.spans(len(table), width=table.shape[1]))
        return Tally(table)

    def about_means(self, centers: Floats, *, spherical: bool) -> Tally:
        """Return the tally of the same clusters about their means, in place of these centers. None may be empty.

        If `spherical`, the means are taken at length 1.
        """
        means = centers + self.offsets / self.weights[:, None]
        if spherical:
            lengths = np.linalg.norm(means, axis=1, keepdims=True)
            means = np.divide(means, lengths, out=centers.copy(), where=lengths > 0)
        return self.shifted(centers, means)

    def add_points(self, points: Points, centers: Floats, *, rows: NDArray[Any], labels: Labels) -> None:
        """Add the points at `rows` to the clusters that `labels` give them."""
        self._count(points, centers, rows.astype(np.int32), labels, points.weights_at(rows))

    def move_points(self, points: Points, centers: Floats, *, rows: NDArray[Any], old: Labels, new: Labels) -> None:
        """Move the points at `rows` from their `old` clusters, where -1 is none, to their `new` ones."""
        had_cluster = old >= 0
        weights = points.weights_at(rows)
        # A point leaves a cluster by being added to it with a negative weight.
        weights = np.concatenate([-weights[had_cluster], weights])
        labels = np.concatenate([old[had_cluster], new])
        rows = np.concatenate([rows[had_cluster], rows]).astype(np.int32)
        self._count(points, centers, rows, labels, weights)

    def _count(self, points: Points, centers: Floats, rows: Labels, labels: Labels, weights: Floats) -> None:
        """Add each of `rows` to a cluster, with the label and the weight that are at the same place."""
        order = order_by_label(labels, len(centers))

        def count(shard: slice) -> None:
            for span in parallel.spans(shard.stop - shard.start, width=points.n_features):
                chosen = order[shard][span]
                block, places = points.block(rows[chosen])
                labeled_points.count(block, places, labels[chosen], weights[chosen], centers, self.table)

        # Threads share the table, so each cut between shards is moved on to the end of a cluster.
        cluster_ends = np.cumsum(np.bincount(labels, minlength=1))
        even_cuts = [span.stop for span in parallel.spans(len(labels), width=points.n_features)]
        cuts = cluster_ends[np.searchsorted(cluster_ends, even_cuts)].tolist()
        parallel.run(count, [slice(start, stop) for start, stop in pairwise([0, *cuts]) if start < stop])


def order_by_label(labels: Labels, k: int) -> NDArray[np.intp]:
    """Return the stable order that sorts labels, which are all below k."""
    narrow_labels = labels.astype(np.min_scalar_type(k - 1))  # which NumPy can sort by radix
    return np.argsort(narrow_labels, kind="stable")


def members_of(labels: Labels, k: int) -> list[Labels]:
    """Return the rows of each of k clusters, ascending."""
    rows = order_by_label(labels, k).astype(np.int32)
    cluster_ends = np.cumsum(np.bincount(labels, minlength=k))
    return np.split(rows, cluster_ends[:-1])


def largest_distinct(errors: Floats) -> NDArray[np.intp]:
    """Return the place at which each distinct error first occurs, from the largest error down."""
    return np.unique(-errors, return_index=True)[1]


class FarthestPoints:
    """Points that lie far from their centers, farthest first. No two are equally far, so no two are the same."""

    def __init__(self, *, rows: Floats, weights: Floats, labels: Labels, errors: Floats, count: int) -> None:
        """Keep up to `count` of these points, and none that lies on its center. `errors` are squared distances."""
        order = largest_distinct(errors)
        kept = order[errors[order] > 0][:count]
        self.rows = rows[kept]
        self.weights = weights[kept]
        self.labels = labels[kept]
        self.errors = errors[kept]


class Assigner(Protocol):
    """Gives each point to its nearest center, exactly. The lowest index wins a tie."""

    def assign(self, centers: Floats) -> Tally:
        """Make a pass over the points, and return their tally about these (k, d) centers."""
        ...

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        """Return up to `count` of the points that are farthest from their centers, given the centers last assigned."""
        ...
