"""The assigner for points whose clusters are settled, and need not be those of their nearest centers."""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.lloyd import Fit, LloydResult, Stop
from quantize.cluster.points import Points
from quantize.cluster.tally import Tally
from quantize.kernels.cluster import labeled_points


class GivenLabels(LocalAssigner):
    """Measures each point against the center of its own cluster. Its tallies have no offsets."""

    def __init__(self, points: Points, labels: Labels) -> None:
        super().__init__(points)
        self._labels = labels

    def labels(self) -> Labels:
        return self._labels

    def reorder(self, order: Labels, centers: Floats) -> Tally:
        self._labels = np.argsort(order).astype(np.int32)[self._labels]
        return self.assign(centers)

    def _assign(self, centers: Floats) -> Tally:
        return tally_errors(self.points, self._labels, self.errors(centers), len(centers))

    def as_fit(self, centers: Floats, *, passes: int, stop: Stop) -> Fit:
        """Return the clustering of these labels about (k, d) centers."""
        return Fit(LloydResult(centers, self.assign(centers), passes, stop), self)


def tally_errors(points: Points, labels: Labels, errors: Floats, k: int) -> Tally:
    """Return the tally, without offsets, of points with these labels and squared distances."""
    weights = points.sample_weight
    tally = Tally.without_offsets(k)
    tally.weights[:] = np.bincount(labels, weights, minlength=k)
    tally.errors[:] = np.bincount(labels, weights * errors, minlength=k)
    return tally


def tally_points(points: Points, labels: Labels, centers: Floats) -> Tally:
    """Return the tally of points with these labels about (k, d) centers."""

    def count(span: slice) -> Tally:
        tally = Tally.empty(centers)
        places = np.arange(span.stop - span.start, dtype=np.int32)
        weights = points.weights[span] if points.weights.size else np.ones(len(places))
        labeled_points.count(points.rows[span], places, labels[span], weights, centers, tally.table)
        return tally

    # A span has at least as many cells as its tally.
    spans = parallel.spans(len(points), max(parallel.SHARD_CELLS, centers.size), width=points.n_features)
    return sum(parallel.stream(count, spans[1:]), start=count(spans[0]))
