"""What the assigners over dense points in memory have in common."""

from abc import ABC, abstractmethod

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.cluster.tally import FarthestPoints, Tally
from quantize.kernels.cluster import labeled_points

ERROR_SHARD_CELLS = 2 * parallel.SHARD_CELLS  # coordinates in a shard that only measures errors


class LocalAssigner(ABC):
    """An `Assigner` that remembers its last pass, and can tell each point's label and error in it."""

    def __init__(self, points: Points) -> None:
        self.points = points
        # These are from the last pass.
        self._centers = np.empty((0, points.n_features))
        self._tally = Tally.empty(self._centers)

    @abstractmethod
    def _assign(self, centers: Floats) -> Tally:
        """Make a pass and return its tally. `_centers` and `_tally` are still those of the pass before."""

    @abstractmethod
    def labels(self) -> Labels:
        """Return each point's center in the last pass. The next pass may overwrite the array."""

    @property
    def centers(self) -> Floats:
        """The centers of the last pass."""
        return self._centers

    def assign(self, centers: Floats) -> Tally:
        """Return the tally of the points about these (k, d) centers. The same centers again take no new pass."""
        if not np.array_equal(centers, self._centers):
            centers = np.ascontiguousarray(centers, np.float64)
            self._tally = self._assign(centers)
            self._centers = centers
        return self._tally

    def label(self, centers: Floats) -> tuple[Labels, Floats]:
        """Return each point's nearest center, and the squared distance to it. It is for callers that want no tally."""
        self.assign(centers)
        return self.labels(), self.errors(centers)

    def reorder(self, order: Labels, centers: Floats) -> Tally:
        """Do as `assign` does, for centers that are the last ones taken in this order, or very nearly.

        The last tally may be overwritten.
        """
        return self.assign(centers)

    def errors(self, centers: Floats) -> Floats:
        """Return each point's squared distance to its center, given the centers last assigned."""
        rows = self.points.rows
        labels = self.labels()
        errors = np.empty(len(rows))

        def measure(span: slice) -> None:
            labeled_points.measure_errors(rows[span], centers, labels[span], errors[span])

        parallel.run(measure, parallel.spans(len(rows), ERROR_SHARD_CELLS, width=self.points.n_features))
        return errors

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        """Return up to `count` of the points that are farthest from their centers, given the centers last assigned."""
        errors = self.errors(centers)
        ascending = np.sort(errors)
        is_last_of_its_value = np.append(ascending[:-1] < ascending[1:], True)
        threshold = ascending[is_last_of_its_value][-count:][0]

        # Only one point is fetched for each distinct error.
        far = np.flatnonzero(errors >= threshold)
        _, first_places = np.unique(errors[far], return_index=True)
        far = far[first_places]
        far_points = self.points[far]
        return FarthestPoints(
            rows=far_points.rows.astype(np.float64),
            weights=far_points.sample_weight,
            labels=self.labels()[far],
            errors=errors[far],
            count=count,
        )


def drifts(old: Floats, new: Floats) -> Floats:
    """Return how far each of (k, d) centers has moved."""
    squares = np.empty(len(old))
    labeled_points.measure_errors(new, old, np.arange(len(old), dtype=np.int32), squares)
    return np.sqrt(squares)
