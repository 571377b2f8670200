"""Sparse points behind the same seams as dense ones. Only the centers are dense."""

from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import FarthestPoints, Tally
from quantize.kernels.cluster import sparse as kernel

SKETCH_FEATURES = 256  # which keep distances to within about a tenth
NUDGE = 1e-6
ROUNDING = 1e-14  # of a squared length: an error under this is all that is left of a cancellation


class SparseRows(NamedTuple):
    """Rows in compressed form, with no column twice in one."""

    starts: NDArray[np.int64]  # (n + 1,) among the entries
    columns: Labels
    values: Floats
    squares: Floats  # (n,) the rows' squared lengths
    n_features: int

    @staticmethod
    def of(starts: NDArray[np.int64], columns: Labels, values: Floats, n_features: int) -> SparseRows:
        squares, filled = np.zeros(len(starts) - 1), np.flatnonzero(np.diff(starts))
        squares[filled] = np.add.reduceat(values * values, starts[filled])
        return SparseRows(starts, columns, values, squares, n_features)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.squares), self.n_features

    def take(self, rows: NDArray[np.integer]) -> SparseRows:
        lengths = np.diff(self.starts)[rows]
        starts = np.append(0, np.cumsum(lengths))
        entries = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return SparseRows(starts, self.columns[entries], self.values[entries], self.squares[rows], self.n_features)

    def at_unit_length(self) -> tuple[SparseRows, Mask]:
        """The rows scaled to length 1, and which of them are not zero."""
        nonzero = self.squares > 0
        values = self.values / np.repeat(np.sqrt(np.where(nonzero, self.squares, 1)), np.diff(self.starts))
        return self._replace(values=values, squares=nonzero.astype(np.float64)), nonzero

    def centered(self) -> tuple[SparseRows, Floats]:
        """The rows less an origin, and that (n_features,) origin: the mean of each column that every row fills.

        Such a column may be a date or the like, beside whose size a dot product would lose the others.
        """
        is_full = np.bincount(self.columns, minlength=self.n_features) == len(self.squares)
        origin = np.bincount(self.columns, self.values, self.n_features) * is_full / max(len(self.squares), 1)
        values = self.values - origin[self.columns] if is_full.any() else None
        return self if values is None else SparseRows.of(self.starts, self.columns, values, self.n_features), origin

    def summed(self, labels: Labels, weights: Floats, out: Floats) -> Floats:
        """`out`, after each row with a label other than -1 has been added to its own, times its weight."""
        kernel.add_rows(self, labels, weights, out)
        return out

    def dense(self) -> Floats:
        """Only for a few rows."""
        count = self.shape[0]
        return self.summed(np.arange(count, dtype=np.int32), np.ones(count), np.zeros(self.shape))

    def times(self, dense: Floats, rows: slice = slice(None)) -> Floats:
        """The product of some rows and a C-contiguous (n_features, k) array."""
        places = np.arange(*rows.indices(self.shape[0]), dtype=np.int32)
        kernel.products(self, places, dense, out := np.empty((len(places), dense.shape[1])))
        return out

    def sketch(self, random_state: RandomState) -> Floats:
        """Dense rows that lie about as far apart: each column is added to one of a few, with a random sign."""
        if self.n_features <= SKETCH_FEATURES:
            return self.dense()
        draws = (random_state.uniform(self.n_features) * 2 * SKETCH_FEATURES).astype(np.int32)[self.columns]
        return self._replace(
            columns=draws >> 1, values=self.values * (draws % 2 * 2 - 1), n_features=SKETCH_FEATURES
        ).dense()


class SparsePoints:
    """A point source, and its own assigner. Distances come from dot products in float64."""

    local: Points | None = None

    def __init__(self, rows: SparseRows, weights: Floats = EMPTY) -> None:
        self.rows, (self.n_samples, self.n_features) = rows, rows.shape
        self.centered, self.origin = rows.centered()
        self.weights = weights if weights.size else np.ones(self.n_samples)
        self._centers, self._tally = np.empty((0, 0)), Tally(np.empty((0, 2)))
        self.last_labels, self.last_errors = np.empty(0, np.int32), np.empty(0)

    def assigner(self, k: int, passes: int) -> SparsePoints:
        return copy(self)

    def some(self, size: int, random_state: RandomState) -> SparsePoints:
        """About `size` of the points, evenly spread."""
        if self.n_samples <= size:
            return self
        rows = ((np.arange(size) + random_state.uniform(size)) * (self.n_samples / size)).astype(np.intp)
        rows = np.minimum(rows, self.n_samples - 1)
        return SparsePoints(self.rows.take(rows), self.weights[rows])

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        """A sample's sketch, which has the points' shape but not their columns."""
        some = self.some(size, random_state)
        return Points(some.centered.sketch(random_state), some.weights)

    def nearest(self, centers: Floats) -> tuple[Labels, Floats]:
        """Each point's nearest center, and the squared distance to it."""
        by_column, rows = np.empty(centers.shape[::-1]), self.centered
        strips = parallel.spans(self.n_features, parallel.SHARD_CELLS // 8, len(centers))

        def transpose(strip: slice) -> None:
            np.subtract(centers[:, strip].T, self.origin[strip, None], out=by_column[strip])

        parallel.run(transpose, strips)
        squares = np.einsum("ij,ij->j", by_column, by_column)
        labels, errors = np.empty(self.n_samples, np.int32), np.empty(self.n_samples)

        def label(span: slice) -> None:
            scores = squares - 2 * rows.times(by_column, span)
            labels[span] = scores.argmin(axis=1)
            errors[span] = rows.squares[span] + scores.min(axis=1)

        parallel.run(label, parallel.spans(self.n_samples, width=len(centers)))
        return labels, np.where(errors <= ROUNDING * rows.squares, 0, errors)

    def assign(self, centers: Floats) -> Tally:
        if centers is not self._centers:
            labels, errors = self.last_labels, self.last_errors = self.nearest(centers)
            tally = Tally.empty(centers)
            tally.weights[:] = np.bincount(labels, self.weights, len(centers))
            tally.errors[:] = np.bincount(labels, self.weights * errors, len(centers))
            np.subtract(self.origin, centers, out=tally.offsets)
            tally.offsets *= tally.weights[:, None]
            self._centers, self._tally = centers, Tally(self.centered.summed(labels, self.weights, tally.table))
        return self._tally

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        # Different rows are often equally far, so each one's error is nudged by a hash of it.
        hashes = np.sin(self.rows.times(RandomState(0).uniform(self.n_features)[:, None]))[:, 0]
        errors = self.last_errors * (1 + NUDGE * hashes)
        far = np.unique(-errors, return_index=True)[1][:count]
        return FarthestPoints(self.rows.take(far).dense(), self.weights[far], self.last_labels[far], errors[far], count)
