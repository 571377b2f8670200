"""The optimistic assigner: a cluster's points meet only its neighboring centers, and only when those have moved."""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.assign.assigners import ONE_BLAS_THREAD, ActiveSet, LocalAssigner
from quantize.cluster.assign.labeling import nearest as nearest_centers
from quantize.cluster.lloyd import LloydParams, next_centers
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import FarthestPoints, Tally, by_cluster, count_moves, drifts
from quantize.kernels.cluster import nearest, neighbors

TILE = 32  # candidates that the kernel takes at once
MAX_CANDIDATES = 2048
# A step of a center changes its distance to a point by far less than its length: about this much of it, over √d.
STEP_EFFECT = 2.5
# Neighbors are found again once most centers have moved by this share of the way to their nearest one.
STALE_DRIFT = 0.25
PROBE_CENTERS, USUAL_RANK = 256, 3  # a center's usual distance is that to the third nearest of so many others
STALL, MIN_BOLDNESS = 1e-5, 1 / 8  # a pass that gains less than the first halves the share of moves that are made
BLOCK_SCORES, MIN_BLOCK_CENTERS = 1 << 18, 128  # between centers, at a time
SHARD_TERMS = 1 << 20  # of points' coordinates


class Frame(NamedTuple):
    """The shift and scale that let float32 hold the points."""

    origin: Floats
    scale: float

    def of(self, centers: Floats) -> Float32s:
        out = np.empty(centers.shape, np.float32)
        nearest.gather(centers, np.arange(len(centers), dtype=np.int32), self.origin, self.scale, out)
        return out


class Choices(NamedTuple):
    """What `neighbors.choose` lets each group of points choose from. Coordinates are in the frame."""

    centers: Float32s  # (k, d)
    anchors: Float32s  # (groups, d): a place amid each group
    candidates: Labels  # (groups, a multiple of TILE), padded with -1
    pulls: Float32s  # (k,): the share of the way that a center follows a point of weight 1
    frame: Frame


def choose(points: Points, rows: Labels, groups: Labels, choices: Choices) -> tuple[Labels, Labels, Float32s]:
    """The rows in another order, each one's cheapest candidate, and its (rows, 2) lowest costs, as distances."""
    order = by_cluster(groups, len(choices.anchors))
    labels, costs = np.empty(len(rows), np.int32), np.empty((len(rows), 2), np.float32)
    frame, ordered = np.append(*choices.frame).astype(points.rows.dtype)[None], np.empty_like(rows)

    def label(span: slice) -> None:
        some = rows.take(order[span], out=ordered[span], mode="clip")
        weights = np.ones(len(some) + 2, np.float32)
        if points.weights.size:
            weights[:-2] = points.weights[some]
        scratch = np.zeros((choices.candidates.shape[1] + 48) * (points.n_features + 2), np.float32)
        data, places = points.block(some)
        neighbors.choose(
            data, frame, places, weights, groups.take(order[span]), choices, scratch, labels[span], costs[span]
        )

    if len(rows):
        parallel.run(label, parallel.spans(len(rows), SHARD_TERMS, points.n_features + 2 * TILE))
    return ordered, labels, costs


class Regional(LocalAssigner):
    """Its tally is exactly that of its labels, but a label need not be the nearest center.

    A point also counts on the centers following it, as in Hartigan's rule. In many dimensions a point's own share of
    its mean holds it there, which is what stalls Lloyd.
    """

    def __init__(self, points: Points, frame: Frame, n_neighbors: int, spherical: bool) -> None:
        super().__init__(points)
        self.frame, self._n_neighbors, self._spherical = frame, n_neighbors, spherical
        self._labels = np.empty(len(points), np.int32)
        self._margins = np.full(len(points), -1, np.float32)  # by which its center is cheapest; if negative, it is due
        self._strays: Labels = np.empty(0, np.int32)  # points that an empty cluster is about to be put on
        self.neighbors = np.empty((0, n_neighbors), np.int32)  # (k, n_neighbors): itself first, and -1 for none
        # The share of the moves that are made. Many at once can undo one another, and then it falls.
        self._boldness, self._last_error, self._random_state = 1.0, math.inf, RandomState(0)
        self._evaluations = 0  # since the neighbors were found
        self._spacing: Float32s = np.empty(0, np.float32)  # (k,): from each center to the nearest other
        self._drifted: Floats = np.empty(0)  # (k,) since then; empty if they must be found again

    def labels(self) -> Labels:
        return self._labels

    @property
    def tally(self) -> Tally:
        """That of the present labels, about the centers last assigned."""
        return self._tally

    @property
    def error(self) -> float:
        return float(self._tally.errors.sum())

    def means(self, params: LloydParams) -> Floats:
        """Where a step of Lloyd takes the centers, given the present labels."""
        return next_centers(self._centers, self._tally, params)

    def start(self, labels: Labels, centers: Floats) -> Tally:
        """Take these labels as they are."""
        self._labels, self._centers, self._tally = labels, centers, Tally.empty(centers)
        count_moves(self.points, np.arange(len(labels)), np.full_like(labels, -1), labels, centers, self._tally)
        self._sizes = np.bincount(labels, minlength=len(centers))
        self._peaks = self._tally.table[:, -2:].max(axis=0)
        return self._tally

    def assign(self, centers: Floats) -> Tally:
        self._tally, self._centers = self._assign(centers), centers
        return self._tally

    def _assign(self, centers: Floats) -> Tally:
        if len(centers) < len(self._centers):  # Lloyd has dropped the empty clusters
            kept = self._tally.weights > 0
            self._labels = (np.cumsum(kept, dtype=np.int32) - 1)[self._labels]
            self._centers, self._tally = self._centers[kept], Tally(self._tally.table[kept])
            self._sizes = self._sizes[kept]
        drift = drifts(self._centers, centers) * self.frame.scale
        self._tally, self._centers = self._tally.shifted(self._centers, centers, overwrite=True), centers
        error, last = self.error, self._last_error
        self._peaks[1] = max(self._peaks[1], error)
        if error > last * (1 - STALL):
            self._boldness = max(self._boldness / 2, MIN_BOLDNESS)
        self._last_error, framed = error, self.frame.of(centers)
        self._find_neighbors(framed, drift)
        nearby = np.append(drift, 0)[self.neighbors[:, 1:]]
        effect = (drift + np.sqrt((nearby**2).mean(axis=1))) * min(STEP_EFFECT / math.sqrt(framed.shape[1]), 1)
        self._margins -= effect.astype(np.float32).take(self._labels)
        rows = np.flatnonzero(~(self._margins >= 0)).astype(np.int32)
        choices = Choices(framed, framed, self.neighbors, self._pulls(), self.frame)
        rows, labels, costs = choose(self.points, rows, self._labels.take(rows), choices)
        self._margins[rows] = costs[:, 1] - costs[:, 0]
        self._move(*self._allowed_moves(rows, labels))
        if len(self._strays):
            self._move(self._strays, nearest_centers(self.points.rows[self._strays], centers)[0])
            self._strays = self._strays[:0]
        self._evaluations += len(rows) * self._n_neighbors
        return Tally(self._tally.table, len(rows) * self._n_neighbors)

    def _allowed_moves(self, rows: Labels, labels: Labels) -> tuple[Labels, Labels]:
        """The moves among these labels, less those that must wait, and one for each cluster that they would empty."""
        own = self._labels.take(rows)
        moves = np.flatnonzero(labels != own)
        self._margins[rows[moves]] = -1
        moves = moves[self._random_state.uniform(len(moves)) < self._boldness] if self._boldness < 1 else moves
        emptied = np.bincount(own[moves], minlength=len(self._sizes)) == self._sizes
        last = emptied[own[moves]] & (np.diff(own[moves], prepend=-1) != 0)  # the rows are sorted by cluster
        return rows[moves[~last]], labels[moves[~last]]

    def _pulls(self) -> Float32s:
        weights = np.maximum(self._tally.weights, 1e-30)
        if not self._spherical:
            return np.asarray(1 / weights, np.float32)
        length = np.clip(1 - self._tally.errors / weights / 2, 1e-3, 1)  # of the mean of the cluster's unit vectors
        return np.asarray((1 + length) / (2 * length * weights), np.float32)

    def _move(self, rows: Labels, labels: Labels) -> None:
        changed = np.flatnonzero(labels != self._labels.take(rows))
        rows, labels, k = rows[changed], labels[changed], len(self._centers)
        count_moves(self.points, rows, self._labels[rows], labels, self._centers, self._tally)
        self._sizes += np.bincount(labels, minlength=k) - np.bincount(self._labels[rows], minlength=k)
        self._labels[rows], self._margins[rows] = labels, 0
        self._peaks = np.maximum(self._peaks, self._tally.table[:, -2:].max(axis=0))
        self._tally.table[self._sizes == 0] = 0  # all but rounding is gone

    def relabel(self, rows: Labels, labels: Labels) -> None:
        """Move points by force. They, and the centers' neighbors, will be looked at again."""
        self._move(rows, labels)
        self._margins[rows], self._drifted, self._last_error = -1, self._drifted[:0], math.inf

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        found = super().farthest(centers, count)
        self._strays = np.flatnonzero(np.isin(self.errors(centers), found.errors)).astype(np.int32)
        self._drifted = self._drifted[:0]
        return found

    def exact_pass(self, centers: Floats) -> ActiveSet:
        """Give every point its nearest center, and wake those that this moves. Returns the assigner that did."""
        exact = ActiveSet(self.points)
        self._tally, self._centers = self._tally.shifted(self._centers, centers, overwrite=True), centers
        exact.adopt(self._centers, self._labels, self._tally, self._peaks)
        self._margins[exact.labels() != self._labels] = -1
        self._labels, self._tally = exact.labels().copy(), exact.assign(self._centers)
        self._sizes = np.bincount(self._labels, minlength=len(centers))
        return exact

    def _find_neighbors(self, centers: Float32s, drift: Floats) -> None:
        """List each center's likeliest rivals, unless they have hardly moved since that was last done."""
        if len(self._drifted) == len(centers):
            self._drifted = self._drifted + drift
            is_repaid = 2 * self._evaluations >= len(centers) ** 2  # so that it takes at most about a third of the time
            if not is_repaid or np.mean(self._drifted > STALE_DRIFT * self._spacing) < 0.5:
                return
        k, count, self._evaluations = len(centers), min(self._n_neighbors, len(centers)), 0
        squares = np.einsum("ij,ij->i", centers, centers)
        self.neighbors, self._drifted = np.full((k, self._n_neighbors), -1, np.int32), np.zeros(k)
        # In many dimensions the centers near the middle are nearest to all others, yet take few of their points. So a
        # center is a rival by how much nearer it is than it usually gets, as in CSLS (Conneau et al., 2018).
        usual = np.empty(k, np.float32)
        some = slice(None, None, -(-k // PROBE_CENTERS))

        def measure(span: slice) -> None:
            scores = squares[some] - 2 * centers[span] @ centers[some].T
            usual[span] = np.partition(scores, USUAL_RANK, axis=1)[:, USUAL_RANK]

        def rank(span: slice) -> None:
            scores = (-2 * centers[span]) @ centers.T
            own = np.arange(len(scores)), np.arange(span.start, span.stop)
            scores[own] = np.inf
            closest = own[0], (scores + squares).argmin(axis=1)
            spacing[span] = np.sqrt(np.maximum(scores[closest] + squares[closest[1]] + squares[span], 0))
            scores -= usual
            scores[closest], scores[own] = np.finfo(np.float32).min, -np.inf
            found = np.argpartition(scores, count - 1, axis=1)[:, :count]
            self.neighbors[span, :count] = np.take_along_axis(
                found, np.take_along_axis(scores, found, 1).argsort(axis=1), 1
            )

        self._spacing = spacing = np.empty(k, np.float32)
        with ONE_BLAS_THREAD:
            parallel.run(measure, parallel.spans(k, MIN_BLOCK_CENTERS))
            parallel.run(rank, parallel.spans(k, max(BLOCK_SCORES // k, MIN_BLOCK_CENTERS)))
