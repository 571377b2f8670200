"""The approximate assigner for many clusters: a cluster's points are compared only with the neighboring centers.

Each point keeps the margin by which its center was the cheapest. As the centers nearby move, the margin shrinks by an
estimate of their effect, and the point is looked at again only once it is used up.

A point counts on the centers following it, as in Hartigan's rule. In many dimensions a point's own share of its mean
holds it there, which is what stalls Lloyd.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.assign import labeling
from quantize.cluster.assign.active_set import ActiveSet
from quantize.cluster.assign.base import LocalAssigner, drifts
from quantize.cluster.assign.shortlists import Choices, Chosen, Frame, choose_cheapest
from quantize.cluster.lloyd import LloydParams, next_centers
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import FarthestPoints, Tally
lazy from quantize.cluster.assign.neighbor_lists import NeighborLists

DUE = -1  # a margin that has the point looked at in the next pass

# A step of a center changes its distance to a point by far less than its length: by about this much of it, over √d.
STEP_EFFECT = 2.5

# Many moves at once can undo one another. So after a pass that gains less than this share of the error, only half as
# many of the moves are made, down to the least share.
STALL_GAIN = 1e-5
MIN_MOVE_SHARE = 1 / 8

# These keep a pull finite for an empty cluster, and for one whose unit vectors cancel out.
MIN_WEIGHT = 1e-30
MIN_MEAN_LENGTH = 1e-3


class NeighborAssigner(LocalAssigner):
    """Gives each point the cheapest of its own center and that center's neighbors. Call `start` before any pass.

    Its tally is exactly that of its labels, but a label need not be the nearest center.
    """

    def __init__(self, points: Points, frame: Frame, *, n_neighbors: int, spherical: bool) -> None:
        super().__init__(points)
        self.frame = frame
        self._spherical = spherical
        self._neighbor_lists = NeighborLists(n_neighbors)

        self._labels: Labels = np.empty(0, np.int32)
        self._margins = np.full(len(points), DUE, np.float32)  # (n_samples,): distances in the frame
        self._sizes = np.empty(0, np.intp)  # (k,): each cluster's number of points
        self._peak_weight = 0.0  # the largest that any cluster has had, as is the next
        self._peak_error = 0.0
        self._relocation_rows: Labels = np.empty(0, np.int32)  # the points that empty clusters are about to be put on

        self._move_share = 1.0  # of the moves that a pass finds, those that it makes
        self._last_error = math.inf
        self._random_state = RandomState(0)

    @property
    def neighbors(self) -> Labels:
        """(k, n_neighbors): each center itself and then its neighbors, with -1 for none."""
        return self._neighbor_lists.labels

    @property
    def tally(self) -> Tally:
        """The tally of the present labels, about the centers last assigned."""
        return self._tally

    @property
    def error(self) -> float:
        """The SSE of the present labels, about the centers last assigned."""
        return float(self._tally.errors.sum())

    def labels(self) -> Labels:
        return self._labels

    def means(self, params: LloydParams) -> Floats:
        """Return where a step of Lloyd takes the centers, given the present labels."""
        return next_centers(self._centers, self._tally, params)

    def start(self, labels: Labels, centers: Floats) -> Tally:
        """Take over these labels as they are, and return their tally."""
        self._labels = labels
        self._centers = centers
        self._sizes = np.bincount(labels, minlength=len(centers))
        self._tally = Tally.empty(centers)
        self._tally.add_points(self.points, centers, rows=np.arange(len(labels)), labels=labels)
        self._note_peaks()
        return self._tally

    def assign(self, centers: Floats) -> Tally:
        """Make a pass and return its tally. Points may move even if the centers are the same as last time."""
        self._tally = self._assign(centers)
        return self._tally

    def relabel(self, rows: Labels, labels: Labels) -> None:
        """Move points by force. The next pass looks at them again, and finds the centers' neighbors again."""
        self._move(rows, labels)
        self._margins[rows] = DUE
        self._neighbor_lists.invalidate()
        self._last_error = math.inf

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        """Return the farthest points, which Lloyd will put empty clusters on.

        Those clusters may be on none of their shortlists, so the next pass compares these points with every center.
        """
        farthest = super().farthest(centers, count)
        is_among_them = np.isin(self.errors(centers), farthest.errors)
        self._relocation_rows = np.flatnonzero(is_among_them).astype(np.int32)
        self._neighbor_lists.invalidate()
        return farthest

    def exact_pass(self, centers: Floats) -> ActiveSet:
        """Give every point its nearest center, and return the exact assigner that did so. Points that move are due."""
        self._shift_to(centers)
        exact = ActiveSet(self.points)
        peaks = np.array([self._peak_weight, self._peak_error])
        exact.adopt(centers, labels=self._labels, tally=self._tally, peaks=peaks)
        self._margins[exact.labels() != self._labels] = DUE
        self._labels = exact.labels().copy()
        self._tally = exact.assign(centers)
        self._sizes = np.bincount(self._labels, minlength=len(centers))
        return exact

    def _assign(self, centers: Floats) -> Tally:
        if len(centers) < len(self._centers):
            self._drop_empty_clusters()
        drift = drifts(self._centers, centers) * self.frame.scale
        self._shift_to(centers)
        self._note_error()

        framed_centers = self.frame.of(centers)
        self._neighbor_lists.update(framed_centers, drift)
        self._shrink_margins(drift)
        chosen = self._choose_for_due_points(framed_centers)
        moves = self._allowed_moves(chosen)
        self._move(chosen.rows[moves], chosen.labels[moves])
        if len(self._relocation_rows):
            labels, _ = labeling.nearest(self.points.rows[self._relocation_rows], centers)
            self._move(self._relocation_rows, labels)
            self._relocation_rows = np.empty(0, np.int32)

        evaluations = len(chosen.rows) * self._neighbor_lists.n_neighbors
        self._neighbor_lists.evaluations += evaluations
        return Tally(self._tally.table, evaluations)

    def _drop_empty_clusters(self) -> None:
        """Renumber the clusters without the empty ones, as Lloyd has done."""
        is_kept = self._tally.weights > 0
        new_labels = np.cumsum(is_kept, dtype=np.int32) - 1
        self._labels = new_labels[self._labels]
        self._centers = self._centers[is_kept]
        self._tally = Tally(self._tally.table[is_kept])
        self._sizes = self._sizes[is_kept]

    def _shift_to(self, centers: Floats) -> None:
        """Take these centers, with the present labels."""
        self._tally = self._tally.shifted(self._centers, centers, overwrite=True)
        self._centers = centers

    def _note_error(self) -> None:
        """Remember the error at the start of a pass, and make fewer moves from now on if it has stalled."""
        error = self.error
        if error > self._last_error * (1 - STALL_GAIN):
            self._move_share = max(self._move_share / 2, MIN_MOVE_SHARE)
        self._last_error = error
        self._peak_error = max(self._peak_error, error)

    def _note_peaks(self) -> None:
        self._peak_weight = max(self._peak_weight, self._tally.weights.max())
        self._peak_error = max(self._peak_error, self._tally.errors.max())

    def _shrink_margins(self, drift: Floats) -> None:
        """Take from each point's margin the likely effect of its center's drift, and of the neighbors' RMS drift."""
        drift_or_none = np.append(drift, 0)  # a neighbor of -1 reads the last
        neighbor_drifts = drift_or_none[self.neighbors[:, 1:]]
        rms_drift = np.sqrt((neighbor_drifts**2).mean(axis=1))
        share = min(STEP_EFFECT / math.sqrt(self.points.n_features), 1)
        effects = (drift + rms_drift) * share
        self._margins -= effects.astype(np.float32).take(self._labels)

    def _choose_for_due_points(self, framed_centers: Float32s) -> Chosen:
        """Return the cheapest neighboring center of each point whose margin is used up, and give it a new margin."""
        due_rows = np.flatnonzero(~(self._margins >= 0)).astype(np.int32)  # a margin of NaN is due too
        choices = Choices(
            centers=framed_centers,
            anchors=framed_centers,
            candidates=self.neighbors,
            pulls=self._pulls(),
            frame=self.frame,
        )
        chosen = choose_cheapest(self.points, due_rows, self._labels.take(due_rows), choices)
        lowest, next_lowest = chosen.costs.T
        self._margins[chosen.rows] = next_lowest - lowest
        return chosen

    def _pulls(self) -> Float32s:
        """Return the share of the way by which each center follows a point of weight 1."""
        weights = np.maximum(self._tally.weights, MIN_WEIGHT)
        if not self._spherical:
            return np.asarray(1 / weights, np.float32)
        # This is the length of the mean of each cluster's unit vectors.
        lengths = np.clip(1 - self._tally.errors / weights / 2, MIN_MEAN_LENGTH, 1)
        return np.asarray((1 + lengths) / (2 * lengths * weights), np.float32)

    def _allowed_moves(self, chosen: Chosen) -> NDArray[np.intp]:
        """Return the places, among the chosen, of the points that move now. The others that would move stay due."""
        own_labels = self._labels.take(chosen.rows)
        moves = np.flatnonzero(chosen.labels != own_labels)
        self._margins[chosen.rows[moves]] = DUE
        if self._move_share < 1:
            moves = moves[self._random_state.uniform(len(moves)) < self._move_share]

        # A cluster that all its points would leave keeps the first of them. They are sorted by cluster.
        sources = own_labels[moves]
        would_be_empty = np.bincount(sources, minlength=len(self._sizes)) == self._sizes
        is_first_of_cluster = np.diff(sources, prepend=-1) != 0
        must_stay = would_be_empty[sources] & is_first_of_cluster
        return moves[~must_stay]

    def _move(self, rows: Labels, labels: Labels) -> None:
        """Give the points at `rows` these labels, and bring the tally and the sizes up to date."""
        is_changed = labels != self._labels.take(rows)
        rows = rows[is_changed]
        new = labels[is_changed]
        old = self._labels[rows]
        k = len(self._centers)
        self._tally.move_points(self.points, self._centers, rows=rows, old=old, new=new)
        self._sizes += np.bincount(new, minlength=k) - np.bincount(old, minlength=k)
        self._labels[rows] = new
        self._margins[rows] = 0
        self._note_peaks()
        self._tally.table[self._sizes == 0] = 0  # only rounding is left in an emptied cluster
