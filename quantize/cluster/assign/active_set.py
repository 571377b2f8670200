"""The assigner that looks again only at the points whose label may have changed.

Each point keeps Hamerly's two bounds: one above the distance to its own center, and one below the distance to any
other. They loosen as the centers move, and a point is skipped for as long as they do not cross. A point in doubt whose
own center stood still is compared only with the centers that moved.
"""

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.assign.base import LocalAssigner, drifts
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.points import EMPTY, Points, reorder_rows
from quantize.cluster.tally import Tally
from quantize.kernels.cluster import labeled_points
from quantize.kernels.cluster.nearest import Assignment

# A tally that is carried between passes keeps a residue of rounding from its largest values. So a cluster is counted
# afresh once its weight or its error has fallen to this share of its peak.
RECOUNT_FRACTION = 1e-6


class ActiveSet(BruteForce):
    """Skips the points that are sure to keep their center, and so must carry the tally from pass to pass."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._bounds_are_tight = False  # whether each upper bound is the distance itself
        self._peaks = self._tally.totals  # (k, 2): each cluster's largest weight and error since it was last counted

    def _new_assignment(self) -> Assignment:
        n_samples = len(self.points)
        return Assignment(
            weights=self.points.weights,
            labels=np.empty(n_samples, np.int32),
            errors=EMPTY,
            upper=np.empty(n_samples),
            lower=np.empty(n_samples),
        )

    def adopt(self, centers: Floats, *, labels: Labels, tally: Tally, peaks: Floats) -> None:
        """Make a first pass that starts from labels which are mostly right, and from their tally, which it takes over.

        `peaks` are the largest weight and the largest error that any cluster of the tally has held.
        """
        self._centers = centers
        self._tally = tally
        self._peaks = np.tile(peaks, (len(centers), 1))
        self._assignment.labels[:] = labels
        # These bounds leave every point in doubt.
        self._assignment.upper[:] = np.inf
        self._assignment.lower[:] = 0
        self._tally = self._update(centers)
        self._bounds_are_tight = True

    def reorder(self, order: Labels, centers: Floats) -> Tally:
        new_labels = np.argsort(order).astype(np.int32)
        labels = self.labels()
        labels[:] = new_labels[labels]
        self._centers = self._centers[order]
        self._peaks = self._peaks[order]
        reorder_rows(self._tally.table, order)

        self._tally = self._update(centers, overwrite=True)
        self._centers = centers
        return self._tally

    def errors(self, centers: Floats) -> Floats:
        if self._bounds_are_tight:
            return np.square(self._assignment.upper)
        return LocalAssigner.errors(self, centers)

    def _assign(self, centers: Floats) -> Tally:
        if len(centers) == len(self._centers):
            return self._update(centers)
        tally = super()._assign(centers)
        self._bounds_are_tight = True
        self._peaks = tally.totals.copy()
        return tally

    def _update(self, centers: Floats, *, overwrite: bool = False) -> Tally:
        """Return the tally after the centers moved, from the last tally and the points whose bounds leave doubt.

        It may `overwrite` the last tally, if no one else holds that.
        """
        self._bounds_are_tight = False
        drift = drifts(self._centers, centers)
        moved = np.flatnonzero(drift).astype(np.int32)
        few_moved = 0 < len(moved) < len(centers) / 2
        all_centers = self._candidates(centers)
        moved_centers = self._candidates(centers, moved) if few_moved else all_centers
        loosening = labeled_points.Drifts(own=drift, others=_largest_of_others(drift), lists_still_apart=few_moved)

        def scan(span: slice, tally: Tally) -> None:
            known = self._assignment
            rows, still_rows = labeled_points.loosen_bounds(span, known.labels, known.upper, known.lower, loosening)
            self._scan(rows, all_centers, tally)
            self._scan(still_rows, moved_centers, tally)

        carried = self._tally
        if len(moved):
            carried = carried.shifted(self._centers, centers, overwrite=overwrite)
        self._peaks = np.maximum(self._peaks, carried.totals)
        tally = self._run_pass(scan, centers, carried=carried)
        self._peaks = np.maximum(self._peaks, tally.totals)
        self._recount_shrunken(tally, centers)
        return tally

    def _recount_shrunken(self, tally: Tally, centers: Floats) -> None:
        """Count afresh the clusters that have fallen so far below their peaks that rounding would show."""
        is_precise = tally.totals >= RECOUNT_FRACTION * self._peaks
        if is_precise.all():
            return
        is_shrunken = np.logical_not(is_precise.all(axis=1))
        labels = self.labels()
        rows = np.flatnonzero(is_shrunken[labels])
        tally.table[is_shrunken] = 0
        tally.add_points(self.points, centers, rows=rows, labels=labels[rows])
        self._peaks[is_shrunken] = tally.totals[is_shrunken]


def _largest_of_others(drift: Floats) -> Floats:
    """Return, for each center, the largest drift of any other, or 0 if there is no other."""
    fastest = drift.argmax()
    largest = np.full(len(drift), drift[fastest])
    largest[fastest] = np.partition(drift, -2)[-2] if len(drift) > 1 else 0
    return largest
