"""Clustering points that lack some coordinates, which are NaN.

Such a point belongs to the center that is nearest along the axes that it has. Once its gaps are filled from that
center, it is an ordinary point with the same nearest center and the same error (Chi, Chi and Baraniuk's k-POD, 2016).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels, Rows
from quantize.cluster.assign import assigners
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.remote import RemotePoints
from quantize.cluster.source import PointSource
from quantize.cluster.tally import FarthestPoints, Tally
from quantize.executor import Executor, Handle


def fill_gaps(rows: Rows, centers: Floats) -> Rows:
    """Return a copy of (n, d) rows, in which each gap has the coordinate of the row's nearest of (k, d) centers."""
    filled = rows.copy()
    with_gaps = np.flatnonzero(np.isnan(rows.sum(axis=1)))
    squares = centers**2
    with ONE_BLAS_THREAD:
        for span in parallel.spans(len(with_gaps), width=sum(centers.shape)):
            part = rows[with_gaps[span]]
            is_known = ~np.isnan(part)
            # These are the squared distances, less the rows' own squares, which are the same for every center.
            scores = is_known @ squares.T - 2 * (np.where(is_known, part, 0) @ centers.T)
            filled[with_gaps[span]] = np.where(is_known, part, centers[scores.argmin(axis=1)])
    return filled


def filled_points(points: Points, centers: Floats) -> Points:
    """Return the points after `fill_gaps`."""
    return Points(fill_gaps(points.rows, centers), points.weights)


class PointsWithGaps:
    """A `PointSource`, and its own `Assigner`, for blocks of points with gaps.

    Its tally takes each center to the mean of the cells that its cluster has.
    """

    local: Points | None = None

    def __init__(self, executor: Executor, blocks: Sequence[Handle], stand_ins: PointSource) -> None:
        """`blocks` are handles of `Points`. `stand_ins` are the same points with their gaps filled in some way."""
        self._executor = executor
        self._blocks = blocks
        self._stand_ins = stand_ins
        self.n_samples = stand_ins.n_samples
        self.n_features = stand_ins.n_features

    def assigner(self, k: int, passes: int) -> PointsWithGaps:
        return self

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        return self._stand_ins.sample(size, random_state, rough_centers)

    def assign(self, centers: Floats) -> Tally:
        by_block = self._executor.submit(_assign, self._blocks, centers=centers)
        tally, known_weights = self._executor.reduce(_total, by_block)
        # A filled gap adds nothing to the offsets, so each is scaled up to the weight that Lloyd will divide it by.
        factors = np.divide(tally.weights[:, None], known_weights, out=np.zeros(centers.shape), where=known_weights > 0)
        tally.offsets *= factors
        return tally

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        filled = self._executor.submit(filled_points, self._blocks, centers=centers)
        return RemotePoints(self._executor, filled, self.n_features).farthest(centers, count)


class _GapTally(NamedTuple):
    """The tally of some points whose gaps were filled from their centers."""

    tally: Tally
    known_weights: Floats  # (k, d) the weight of each cluster's points that have each coordinate


def _assign(block: Points, centers: Floats) -> _GapTally:
    k = len(centers)
    tally = Tally.empty(centers)
    if not len(block):
        return _GapTally(tally, np.zeros(centers.shape))
    filled = filled_points(block, centers)
    labels, _ = assigners.choose(filled, k, passes=1).label(centers)
    tally.add_points(filled, centers, rows=np.arange(len(block)), labels=labels)
    return _GapTally(tally, _known_weights(block, labels, k))


def _known_weights(block: Points, labels: Labels, k: int) -> Floats:
    is_known = Points((~np.isnan(block.rows)).astype(np.float32), block.weights)
    origin = np.zeros((k, block.n_features))
    tally = Tally.empty(origin)
    tally.add_points(is_known, origin, rows=np.arange(len(block)), labels=labels)
    return tally.offsets.copy()


def _total(parts: list[_GapTally]) -> _GapTally:
    known_weights = np.sum([part.known_weights for part in parts], axis=0)
    return _GapTally(Tally.total([part.tally for part in parts]), known_weights)
