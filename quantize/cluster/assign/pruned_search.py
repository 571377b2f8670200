"""Finding the nearest center of nearly every wide point, in a fraction of the time of an exact pass.

Each point has a guess at its center, and looks for a nearer one through two sieves, which both work in a subspace:

1. The centers are in groups. The point visits the group with the nearest middle, and those that are not far behind.
2. It measures its full distance to the center that is nearest in the subspace, and to those that are not far behind.

How far behind is too far is measured on some probes, which are points whose nearest centers are found exactly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels, Mask, Rows
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.assign.subspace import Subspace
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import members_of
from quantize.kernels.cluster import labeled_points
from quantize.kernels.cluster.labeled_points import Rivalry

# Each sieve is set to lose the nearest center of one probe in so many, so the two lose that of about 0.4% of all the
# points. Whatever the points are like, the chance that it is over 1% is at most about 1 in 1,000.
PROBES_PER_MISS = 450
MIN_PROBES = 2000

# More probes set the sieves more surely, where a large job can afford them.
POINTS_PER_PROBE = 40
MAX_PROBES = 6000

MEASURING_COST = 10  # one full distance takes as long as so many do in an exact pass, where BLAS computes them

# A block has enough points for each group to keep BLAS busy, unless their coordinates would take too much memory.
BLOCK_POINTS_PER_GROUP = 256
MIN_BLOCK_POINTS = 2048
MAX_BLOCK_CELLS = 1 << 21


class HeadStart(NamedTuple):
    """What a fit in the subspace knows of the points."""

    projected: Float32s  # (n, width)
    labels: Labels  # (n,)


class _Slack(NamedTuple):
    """How far behind the nearest something may be, in squared distance within the subspace, and still pass a sieve."""

    group: float  # as a share of the point's squared distance to its guess
    center: float  # as a share of the part of that which lies outside the subspace


class _Block(NamedTuple):
    """Some points and their guesses. Squared distances are in the subspace's scale, but for the `errors`."""

    rows: Rows  # (n, d)
    terms: Float32s  # (n, width + 2): see `_point_terms`
    group_lags: Float32s  # (n_groups, n): how far each middle is behind the nearest one
    labels: Labels
    errors: Floats  # to the guess
    inside: Floats  # the part of that within the subspace
    outside: Floats  # and the rest


class PrunedSearch:
    """A search of (k, d) centers for each of the points. The centers are grouped about `middles`, in the subspace."""

    def __init__(
        self, points: Points, centers: Floats, subspace: Subspace, *, middles: Floats, head_start: HeadStart | None
    ) -> None:
        self._points = points
        self._centers = centers
        self._subspace = subspace
        self._head_start = head_start
        self._projected_centers = subspace.project(Points(centers)).astype(np.float64)

        nearest_middles, _ = nearest(self._projected_centers, middles)
        used, self._group_of = np.unique(nearest_middles, return_inverse=True)
        self._members = members_of(self._group_of.astype(np.int32), len(used))
        self._middle_terms = _center_terms(middles[used])
        self._member_terms = [_center_terms(self._projected_centers[members]) for members in self._members]

    def run(self, random_state: RandomState) -> tuple[Labels, Floats] | None:
        """Return each point's center and squared distance to it, or None if it takes an exact pass."""
        n_samples, n_features = self._points.rows.shape
        labels = np.empty(n_samples, np.int32)
        errors = np.empty(n_samples)
        block_size = max(BLOCK_POINTS_PER_GROUP * len(self._members), MIN_BLOCK_POINTS)
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            slack = self._calibrate(random_state)
            if slack is None:
                return None

            def label(span: slice) -> None:
                block = self._guess(span)
                self._search(block, slack)
                labels[span] = block.labels
                errors[span] = block.errors

            parallel.run(label, parallel.spans(n_samples, min(block_size * n_features, MAX_BLOCK_CELLS), n_features))
        return labels, errors

    def _calibrate(self, random_state: RandomState) -> _Slack | None:
        """Return the slack for the sieves, or None if a trial on the probes misses too many or saves no time."""
        n_samples = len(self._points)
        n_probes = min(max(n_samples // POINTS_PER_PROBE, MIN_PROBES), MAX_PROBES)
        probes = self._guess(random_state.stratified_rows(n_probes, n_samples).astype(np.int32))
        true_labels, true_errors = nearest(probes.rows, self._centers)
        slack = self._least_slack(probes, true_labels, true_errors)
        if not np.isfinite(slack).all():
            return None

        cost = self._search(probes, slack)
        exact_cost = n_probes * len(self._centers)
        # More are missed than planned only where float32 is too coarse for the sieves.
        n_missed = np.count_nonzero(probes.errors > true_errors)
        if cost >= exact_cost or n_missed > len(slack) * (n_probes // PROBES_PER_MISS):
            return None
        return slack

    def _least_slack(self, probes: _Block, true_labels: Labels, true_errors: Floats) -> _Slack:
        """Return the slack that lets the nearest centers of nearly all the probes through. It may not be finite."""
        needs_search = true_errors < probes.errors

        def enough(lags: Rows, units: Floats) -> float:
            needed = np.where(needs_search & (lags > 0), lags / units, 0)
            return float(np.sort(needed)[-(len(needed) // PROBES_PER_MISS)])

        group_lags = probes.group_lags[self._group_of[true_labels], np.arange(len(true_labels))]
        projected = np.ascontiguousarray(probes.terms[:, :-2])
        _, least_inside = nearest(projected, self._projected_centers)
        center_lags = _measure(projected, self._projected_centers, true_labels) - least_inside
        return _Slack(
            group=enough(group_lags, probes.inside + probes.outside), center=enough(center_lags, probes.outside)
        )

    def _guess(self, which: slice | Labels) -> _Block:
        """Return some points, each with its center from the head start, or else the nearest of its nearest group."""
        rows = self._points.rows[which]
        if self._head_start is None:
            projected = self._subspace.project(Points(rows))
        else:
            projected = self._head_start.projected[which]
        terms = _point_terms(projected)
        group_lags = self._middle_terms @ terms.T
        group_lags -= group_lags.min(axis=0)

        if self._head_start is None:
            labels = np.zeros(len(rows), np.int32)
            for members, visitors, squares in self._visit(terms, group_lags == 0):
                labels[visitors] = members[squares.argmin(axis=1)]
        else:
            labels = self._head_start.labels[which].copy()

        errors = _measure(rows, self._centers, labels)
        inside = _measure(projected, self._projected_centers, labels)
        outside = np.maximum(errors * self._subspace.frame.scale**2 - inside, 0)
        return _Block(rows, terms, group_lags, labels, errors, inside, outside)

    def _search(self, block: _Block, slack: _Slack) -> float:
        """Improve the block's labels and errors. Return the cost, in units of one distance in an exact pass."""
        allowances = slack.center * block.outside
        rivalry = Rivalry(block.labels, block.errors, limits=block.inside + allowances, allowances=allowances)
        max_group_lags = (slack.group * (block.inside + block.outside)).astype(np.float32)
        n_scored = 0
        n_measured = 0
        for members, visitors, squares in self._visit(block.terms, block.group_lags <= max_group_lags):
            n_scored += squares.size
            n_measured += labeled_points.meet_rivals(block.rows, self._centers, visitors, members, squares, rivalry)
        n_features, width = self._subspace.axes.shape
        return float(n_scored * width / n_features + n_measured * MEASURING_COST)

    def _visit(self, terms: Float32s, visits: Mask) -> Iterator[tuple[Labels, Labels, Float32s]]:
        """Yield each group's centers, its visitors, and their (visitors, centers) squared distances in the subspace.

        `visits` is (n_groups, n), for the n points whose `terms` are given.
        """
        for members, member_terms, is_visitor in zip(self._members, self._member_terms, visits, strict=True):
            visitors = is_visitor.nonzero()[0].astype(np.int32)
            yield members, visitors, terms.take(visitors, axis=0) @ member_terms.T


def _point_terms(points: Float32s) -> Float32s:
    """Return (x, |x|², 1) for each point x. Its dot product with a center's terms is their squared distance."""
    squares = np.einsum("ij,ij->i", points, points)
    return np.column_stack([points, squares, np.ones_like(squares)])


def _center_terms(centers: Floats) -> Float32s:
    """Return (-2c, 1, |c|²) for each center c."""
    squares = np.einsum("ij,ij->i", centers, centers)
    return np.column_stack([-2 * centers, np.ones_like(squares), squares]).astype(np.float32)


def _measure(rows: Rows, centers: Floats, labels: Labels) -> Floats:
    """Return each row's squared distance to its center."""
    squares = np.empty(len(rows))
    labeled_points.measure_errors(rows, centers, labels, squares)
    return squares
