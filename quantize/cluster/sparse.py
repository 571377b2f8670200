"""Sparse points, which the engine samples and assigns as it does dense ones. Only the centers are dense."""

from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import FarthestPoints, Tally, largest_distinct
lazy from quantize.kernels.cluster import sparse as kernel

SKETCH_FEATURES = 256  # which keep distances to within about a tenth
ROUNDING = 1e-14  # a share of a row's squared length: an error under this is all that is left of a cancellation
TIE_NUDGE = 1e-6  # the most by which an error is changed, as a share of it, to tell equally far rows apart
TRANSPOSE_CELLS = parallel.SHARD_CELLS // 8  # of the centers, that are transposed at a time


class SparseRows(NamedTuple):
    """A matrix in compressed sparse row form (CSR). No row has two entries in one column."""

    starts: NDArray[np.int64]  # (n_samples + 1,): row i has the entries from starts[i] up to starts[i + 1]
    columns: Labels  # of each entry
    values: Floats  # of each entry
    squares: Floats  # (n_samples,): each row's squared length
    n_features: int

    @staticmethod
    def of(starts: NDArray[np.int64], columns: Labels, values: Floats, n_features: int) -> SparseRows:
        """Return the rows that have these entries."""
        filled_rows = np.flatnonzero(np.diff(starts))
        squares = np.zeros(len(starts) - 1)
        squares[filled_rows] = np.add.reduceat(values * values, starts[filled_rows])
        return SparseRows(starts=starts, columns=columns, values=values, squares=squares, n_features=n_features)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.squares), self.n_features

    def for_each_entry[Number: np.generic](self, row_values: NDArray[Number]) -> NDArray[Number]:
        """Return each row's value once for each of its entries."""
        return np.repeat(row_values, np.diff(self.starts))

    def take(self, rows: NDArray[np.integer]) -> SparseRows:
        """Return the rows with these numbers."""
        entry_counts = np.diff(self.starts)[rows]
        ends = np.cumsum(entry_counts)
        starts = np.append(0, ends)
        shifts = self.starts[rows] - starts[:-1]  # from where a row's entries will be to where they are
        entries = np.repeat(shifts, entry_counts)
        entries += np.arange(len(entries))
        return self._replace(
            starts=starts,
            columns=self.columns[entries],
            values=self.values[entries],
            squares=self.squares[rows],
        )

    def at_unit_length(self) -> tuple[SparseRows, Mask]:
        """Return the rows scaled to length 1, and which of them are not zero. Zero rows stay zero."""
        nonzero = self.squares > 0
        divisors = np.sqrt(np.where(nonzero, self.squares, 1))
        values = self.values / self.for_each_entry(divisors)
        return self._replace(values=values, squares=nonzero.astype(np.float64)), nonzero

    def centered(self) -> tuple[SparseRows, Floats]:
        """Return the rows less an origin, and that (n_features,) origin.

        It is the mean in each column that every row fills, and zero in the rest, so the rows stay as sparse. A full
        column may be a date or the like, beside whose size a dot product would lose the others.
        """
        n_samples = self.shape[0]
        is_full = np.bincount(self.columns, minlength=self.n_features) == n_samples
        origin = np.bincount(self.columns, self.values, minlength=self.n_features) * is_full / max(n_samples, 1)
        if not is_full.any():
            return self, origin
        values = self.values - origin[self.columns]
        return SparseRows.of(self.starts, self.columns, values, self.n_features), origin

    def add_to(self, sums: Floats, labels: Labels, weights: Floats) -> None:
        """Add each row, times its weight, to the row of `sums` that its label gives, unless that is -1."""
        kernel.add_rows(self, labels, weights, sums)

    def dense(self) -> Floats:
        """Return the rows as a dense array, which only a few rows can afford."""
        n_samples = self.shape[0]
        dense = np.zeros(self.shape)
        self.add_to(dense, labels=np.arange(n_samples, dtype=np.int32), weights=np.ones(n_samples))
        return dense

    def times(self, dense: Floats, rows: slice = slice(None)) -> Floats:
        """Return the matrix product of these rows, or a span of them, and a C-contiguous (n_features, k) array."""
        row_numbers = np.arange(*rows.indices(self.shape[0]), dtype=np.int32)
        products = np.empty((len(row_numbers), dense.shape[1]))
        kernel.multiply(self, row_numbers, dense, products)
        return products

    def sketch(self, random_state: RandomState) -> Floats:
        """Return dense rows of up to SKETCH_FEATURES columns that lie about as far apart as these do.

        This is a count sketch: each column is added to a random one of the new columns, with a random sign.
        """
        if self.n_features <= SKETCH_FEATURES:
            return self.dense()
        draws = (random_state.uniform(self.n_features) * 2 * SKETCH_FEATURES).astype(np.int32)
        new_columns, is_positive = np.divmod(draws, 2)
        signs = np.where(is_positive, np.int8(1), np.int8(-1))
        folded = self._replace(
            columns=new_columns[self.columns],
            values=self.values * signs[self.columns],
            n_features=SKETCH_FEATURES,
        )
        return folded.dense()


class SparsePoints:
    """A `PointSource`, and its own `Assigner`. Distances come from dot products in float64."""

    local: Points | None = None

    def __init__(self, rows: SparseRows, weights: Floats = EMPTY) -> None:
        self.rows = rows
        self.n_samples, self.n_features = rows.shape
        self.centered, self.origin = rows.centered()
        self.weights = weights if weights.size else np.ones(self.n_samples)

        # These are from the last pass.
        self._centers = np.empty((0, 0))
        self._tally = Tally.without_offsets(0)
        self.last_labels: Labels = np.empty(0, np.int32)
        self.last_errors: Floats = np.empty(0)

    def assigner(self, k: int, passes: int) -> SparsePoints:
        """Return an assigner that shares these points, and remembers its own last pass."""
        return copy(self)

    def subsample(self, size: int, random_state: RandomState) -> SparsePoints:
        """Return up to `size` of the points: one at random from each of that many equal runs of rows."""
        if self.n_samples <= size:
            return self
        rows = random_state.stratified_rows(size, self.n_samples)
        return SparsePoints(self.rows.take(rows), self.weights[rows])

    def sample(self, size: int, random_state: RandomState, rough_centers: Floats | None = None) -> Points:
        """Return the sketch of a uniform sample. It keeps the distances between the points, but not their columns."""
        subsample = self.subsample(size, random_state)
        return Points(subsample.centered.sketch(random_state), subsample.weights)

    def nearest(self, centers: Floats) -> tuple[Labels, Floats]:
        """Return each point's nearest center, and the squared distance to it."""
        rows = self.centered
        transposed = self._centered_transpose(centers)
        center_squares = np.einsum("ij,ij->j", transposed, transposed)
        labels = np.empty(self.n_samples, np.int32)
        errors = np.empty(self.n_samples)

        def label(span: slice) -> None:
            scores = center_squares - 2 * rows.times(transposed, span)
            labels[span] = scores.argmin(axis=1)
            errors[span] = rows.squares[span] + scores.min(axis=1)

        parallel.run(label, parallel.spans(self.n_samples, width=len(centers)))
        errors[errors <= ROUNDING * rows.squares] = 0
        return labels, errors

    def _centered_transpose(self, centers: Floats) -> Floats:
        """Return the (k, n_features) centers less the origin, laid out (n_features, k) for the kernel."""
        k = len(centers)
        transposed = np.empty((self.n_features, k))

        def transpose(strip: slice) -> None:
            columns = centers[:, strip].T
            origin = self.origin[strip, None]
            out = transposed[strip]
            np.subtract(columns, origin, out=out)

        parallel.run(transpose, parallel.spans(self.n_features, TRANSPOSE_CELLS, width=k))
        return transposed

    def assign(self, centers: Floats) -> Tally:
        """Make a pass and return its tally, unless the last pass was on this very array of centers."""
        if centers is self._centers:
            return self._tally
        labels, errors = self.nearest(centers)
        self.last_labels = labels
        self.last_errors = errors

        tally = Tally.empty(centers)
        weighted_errors = self.weights * errors
        tally.weights[:] = np.bincount(labels, self.weights, minlength=len(centers))
        tally.errors[:] = np.bincount(labels, weighted_errors, minlength=len(centers))
        # A point's offset from its center is the origin's offset from that center, plus the centered row.
        np.subtract(self.origin, centers, out=tally.offsets)
        tally.offsets *= tally.weights[:, None]
        self.centered.add_to(tally.table, labels, self.weights)

        self._centers = centers
        self._tally = tally
        return tally

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        """Return up to `count` of the points that were farthest from their centers in the last pass."""
        # Different rows are often equally far, so each one's error is nudged by a hash of the row.
        direction = RandomState(0).uniform(self.n_features)
        hashes = np.sin(self.rows.times(direction[:, None]))[:, 0]
        errors = self.last_errors * (1 + TIE_NUDGE * hashes)
        far = largest_distinct(errors)[:count]
        return FarthestPoints(
            rows=self.rows.take(far).dense(),
            weights=self.weights[far],
            labels=self.last_labels[far],
            errors=errors[far],
            count=count,
        )
