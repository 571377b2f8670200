"""Finding centers for sparse points by Hartigan's moves, each of which touches only a row's own columns.

Lloyd would rewrite every column of every center in each pass. It also stalls on documents, since a document's rare
words tie it to the mean that it is part of.

A fit seeds some spare clusters too, moves rows for a few passes, joins the clusters that are least missed, and then
moves rows until that gains little.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import progress
from quantize.arrays import Floats, Labels
from quantize.cluster import seeding
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.merging import merge_cheapest
from quantize.cluster.params import Effort
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.sparse import SparsePoints, SparseRows
lazy from quantize.kernels.cluster import sparse as kernel

SAMPLES_PER_SEED = 12
MIN_SEEDING_SAMPLE = 1024
LONG_ROW = 4  # times the median squared length: such a row may be an outlier that a sample would miss

MAX_SPARE_CLUSTERS = 300  # there are none from twice this k up, since joining grows as the cube of the clusters
SPARE_TOL = 2e-2  # of the passes with spare clusters, which need only show which ones are worth keeping
JOINED_SHARE = 0.04  # of the clusters, that are joined at a time; more would force costly pairs


class SparseSchedule(NamedTuple):
    """How hard a sparse fit tries."""

    spare_share: float  # the spare clusters, as a share of k
    tol: float  # passes end when one gains less than this share of the error, or of the saved error if that is less
    max_passes: int  # with the spare clusters, and again without


SCHEDULES: dict[Effort, SparseSchedule] = {
    "fast": SparseSchedule(spare_share=0, tol=2e-2, max_passes=4),
    "default": SparseSchedule(spare_share=1, tol=2e-3, max_passes=30),
    "best": SparseSchedule(spare_share=3, tol=1e-5, max_passes=300),
}


class ClusterSums(NamedTuple):
    """What Hartigan's rule needs to know of each cluster."""

    sums: Floats  # (n_features, k): the sum of its weighted rows
    squares: Floats  # (k,): that sum's squared length
    totals: Floats  # (k,): its weight
    counts: Labels  # (k,): its number of rows

    @staticmethod
    def of(rows: SparseRows, weights: Floats, labels: Labels) -> ClusterSums:
        """Return the sums of the clusters that `labels` give. Rows with the label -1 are left out."""
        k = int(labels.max()) + 1
        is_labeled = labels >= 0
        # A row that is left out is added to the first cluster, with no weight.
        values = rows.values * rows.for_each_entry(np.where(is_labeled, weights, 0))
        cells = rows.columns * np.int64(k) + rows.for_each_entry(labels.clip(0))
        sums = np.zeros((rows.n_features, k))
        np.add.at(sums.reshape(-1), cells, values)
        return ClusterSums(
            sums=sums,
            squares=np.einsum("ij,ij->j", sums, sums),
            totals=np.bincount(labels[is_labeled], weights[is_labeled]).astype(np.float64),
            counts=np.bincount(labels[is_labeled]).astype(np.int32),
        )

    def saved_error(self, *, spherical: bool) -> float:
        """Return the error that all the centers save, as quantize/kernels/cluster/hartigan.pxd has it."""
        squares = self.squares.clip(0)  # rounding may have taken one below zero
        if spherical:
            return float(2 * np.sqrt(squares).sum())
        return float((squares / self.totals).sum())


class Partition:
    """A label for each sparse row, which Hartigan's moves improve."""

    def __init__(self, rows: SparseRows, weights: Floats, *, seeds: Labels, order: Labels, spherical: bool) -> None:
        """Each of the rows `seeds` starts a cluster, and the rest are in none yet. Passes take the rows in `order`."""
        self._rows = rows
        self._weights = weights / weights.max()
        self._order = order
        self._spherical = spherical
        self._labels = np.full(len(order), -1, np.int32)
        self._labels[seeds] = np.arange(len(seeds))
        self.passes = 0

    def improve(self, *, tol: float, max_passes: int) -> ClusterSums:
        """Move rows until a pass gains less than the share `tol`, and return the sums of the clusters that result."""
        sums = ClusterSums.of(self._rows, self._weights, self._labels)
        unsaved_error = float(self._weights @ self._rows.squares)  # the error, if the centers saved none of it
        if self._spherical:
            unsaved_error *= 2  # each center is as long as a row
        for n_earlier in range(max_passes):
            gain = kernel.move_rows(
                self._rows, self._order, self._weights, self._labels, sums, spherical=self._spherical
            )
            self.passes += 1
            progress.advance("passes")
            saved = sums.saved_error(spherical=self._spherical)
            # The first pass may have placed rows that had no cluster, which its gain leaves out.
            if n_earlier and gain <= tol * min(saved, unsaved_error - saved):
                break
        return sums

    def renumber(self, new_labels: Labels) -> None:
        """Give each cluster a new label. Those that get the same one are joined."""
        self._labels[:] = new_labels[self._labels]

    def means(self, origin: Floats | float) -> Floats:
        """Return the clusters' (k, n_features) means, given the origin that was subtracted from the rows."""
        totals = np.bincount(self._labels, self._weights)
        means = np.full((len(totals), self._rows.n_features), origin, np.float64)
        self._rows.add_to(means, self._labels, self._weights / totals[self._labels])
        return means


def find_centers(
    points: SparsePoints, k: int, *, effort: Effort, spherical: bool, random_state: RandomState
) -> tuple[Floats, int]:
    """Return the means of up to k clusters, and the number of passes that they took."""
    schedule = SCHEDULES[effort]
    n_seeds = k
    if k < 2 * MAX_SPARE_CLUSTERS:
        n_seeds += min(int(schedule.spare_share * k), MAX_SPARE_CLUSTERS)
    order = np.argsort(random_state.uniform(points.n_samples)).astype(np.int32)
    sample = order[: max(SAMPLES_PER_SEED * n_seeds, MIN_SEEDING_SAMPLE)]
    seeds = _seed_rows(points, sample, n_seeds, random_state)

    # On the sphere directions matter, so the rows cannot be centered.
    rows = points.rows if spherical else points.centered
    origin = 0.0 if spherical else points.origin
    partition = Partition(rows, points.weights, seeds=seeds, order=order, spherical=spherical)
    if len(seeds) > k:
        sums = partition.improve(tol=SPARE_TOL, max_passes=schedule.max_passes)
        partition.renumber(_joined_labels(sums, k))
        del sums  # which is as large as the centers
    partition.improve(tol=schedule.tol, max_passes=schedule.max_passes)
    return partition.means(origin), partition.passes


def _seed_rows(points: SparsePoints, sample: Labels, k: int, random_state: RandomState) -> Labels:
    """Return up to k rows that k-means++ picks, by their sketch, from a sample and from the longest, heaviest rows."""
    squares = points.centered.squares * points.weights
    longest = np.argsort(-squares, kind="stable")[: len(sample)]
    outliers = longest[squares[longest] > LONG_ROW * np.median(squares)]
    rows: Labels = np.union1d(sample, outliers).astype(np.int32)

    sketch = points.centered.take(rows).sketch(random_state)
    seeds = seeding.kmeans_plusplus(Points(sketch, points.weights[rows]), k, seeding.usual_trials(k), random_state)
    places, _ = nearest(seeds, sketch)  # each seed is a row of the sketch
    return rows[np.unique(places)]


def _joined_labels(clusters: ClusterSums, k: int) -> Labels:
    """Return which of up to k clusters each one becomes, when the cheapest pairs are joined by Ward's cost."""
    # The means span no more axes than there are means. Their dot products give their coordinates along those axes.
    with ONE_BLAS_THREAD:
        dot_products = clusters.sums.T @ clusters.sums / np.outer(clusters.totals, clusters.totals)
        eigenvalues, eigenvectors = np.linalg.eigh(dot_products)
    means = np.ascontiguousarray(eigenvectors * np.sqrt(eigenvalues.clip(0)))

    at_once = math.ceil(JOINED_SHARE * len(means))
    joined_means = merge_cheapest(means, clusters.totals, count=len(means) - k, n_locked=0, at_once=at_once)
    labels, _ = nearest(means, joined_means)
    _, gapless_labels = np.unique(labels, return_inverse=True)
    return gapless_labels.astype(np.int32)
