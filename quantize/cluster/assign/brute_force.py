"""The assigner that compares every point with every center.

Centers are ranked in float32, by our own loop for narrow points and by BLAS for wide ones. The kernel then settles near
ties in float64, so the labels are exact.
"""

import math
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.tally import Tally
from quantize.kernels.cluster import nearest, to_float32
from quantize.kernels.cluster.nearest import Assignment, Candidates

BLAS_FEATURES = 13  # from here up, BLAS scores points faster than our own loop
PADDED_AXES = 4  # our own loop takes this many axes at a step

# In `pass_cost`, a point's own bookkeeping counts as so many more centers and features.
OVERHEAD_CENTERS = 24
OVERHEAD_FEATURES = 8
PASS_OVERHEAD = 4_000_000  # Python's share of a pass

# A pass takes from 8 to 64 shards. It takes fewer if it is small, or if their tallies together would be too large.
MIN_SHARDS = 8
MAX_SHARDS = 64
MAX_TALLY_CELLS = 1 << 21  # 16 MB
SHARD_POINTS = 1 << 14
UNTALLIED_SHARD_POINTS = 1 << 11  # of a shard that has no tally of its own

MIN_BLAS_ROWS = 176  # a shorter block wastes BLAS's packing of the centers
# A block's length is an odd multiple of this. A power of two would crowd its rows into few cache sets.
BLAS_ROW_STEP = 16

# Centers are scaled by a power of two to about 2**20, so that float32 scores neither overflow nor underflow.
SCALED_EXPONENT = 20
MAX_SCALE_EXPONENT = 480  # the scale's square must fit in a float64
# Where that scale would be between these two, float32 rows can be scored as they are.
MIN_SKIPPED_SCALE = 1e-3
MAX_SKIPPED_SCALE = 1e12

ShardScan = Callable[[slice, Tally], None]  # labels a span of the points, and adds the change to the tally


def pass_cost(n_samples: int, n_features: int, k: int) -> int:
    """Return about how long a pass by brute force takes, in units of 15 ps or so."""
    return n_samples * (k + OVERHEAD_CENTERS) * (n_features + OVERHEAD_FEATURES) + PASS_OVERHEAD


class BruteForce(LocalAssigner):
    """Compares every point with every center, in every pass."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._assignment = self._new_assignment()
        self._origin = points.rough_median()  # scores are float32, so they are taken about the bulk of the data
        self._uses_blas = points.n_features >= BLAS_FEATURES
        self._blas_can_read_rows = self._uses_blas and points.rows.dtype == np.float32

    def _new_assignment(self) -> Assignment:
        """Return the arrays that a scan fills in for each point."""
        n_samples = len(self.points)
        return Assignment(
            weights=self.points.weights,
            labels=np.empty(n_samples, np.int32),
            errors=np.empty(n_samples),
            upper=EMPTY,
            lower=EMPTY,
        )

    def labels(self) -> Labels:
        return self._assignment.labels

    def errors(self, centers: Floats) -> Floats:
        return self._assignment.errors

    def label(self, centers: Floats) -> tuple[Labels, Floats]:
        centers = np.ascontiguousarray(centers, np.float64)
        self._scan_shards(self._start_afresh(centers), centers, with_tallies=False)
        return self.labels(), self.errors(centers)

    def _assign(self, centers: Floats) -> Tally:
        return self._run_pass(self._start_afresh(centers), centers, carried=None)

    def _start_afresh(self, centers: Floats) -> ShardScan:
        """Forget the present labels, and return a scan that compares each point with every center."""
        self.labels().fill(-1)
        candidates = self._candidates(centers)

        def scan(span: slice, tally: Tally) -> None:
            self._scan(np.arange(span.start, span.stop, dtype=np.int32), candidates, tally)

        return scan

    def _run_pass(self, scan: ShardScan, centers: Floats, *, carried: Tally | None) -> Tally:
        """Scan every shard, and return the `carried` tally, or an empty one, with the changes of label added."""
        if centers.size * MIN_SHARDS <= MAX_TALLY_CELLS:
            changes = self._scan_shards(scan, centers, with_tallies=True)
            return Tally.total(changes if carried is None else [carried, *changes])

        # A tally for each shard would take too much memory, so the moves are counted afterwards, into one.
        labels = self.labels()
        old_labels = labels.copy()
        parts = self._scan_shards(scan, centers, with_tallies=False)
        moved = np.flatnonzero(old_labels != labels)
        tally = Tally.empty(centers) if carried is None else carried
        tally.move_points(self.points, centers, rows=moved, old=old_labels[moved], new=labels[moved])
        return Tally(tally.table, evaluations=sum(part.evaluations for part in parts))

    def _scan_shards(self, scan: ShardScan, centers: Floats, *, with_tallies: bool) -> list[Tally]:
        """Return what the scan counts in each shard. Without tallies, that is only its evaluations."""
        tallied_centers = centers if with_tallies else centers[:0]

        def scan_shard(span: slice) -> Tally:
            tally = Tally.empty(tallied_centers)
            scan(span, tally)
            return tally

        with ONE_BLAS_THREAD if self._uses_blas else nullcontext():
            return parallel.run(scan_shard, self._shards(len(centers), with_tallies=with_tallies))

    def _shards(self, k: int, *, with_tallies: bool) -> list[slice]:
        """Return equal spans of the points. Their number is a power of two, and does not depend on the threads."""
        n_samples, n_features = self.points.rows.shape
        if with_tallies:
            by_points = n_samples // SHARD_POINTS
            by_memory = MAX_TALLY_CELLS // (k * n_features)
        else:
            by_points = n_samples // UNTALLIED_SHARD_POINTS
            by_memory = MAX_SHARDS
        by_work = pass_cost(n_samples, n_features, k) // PASS_OVERHEAD - 1  # each must be worth a thread
        most = min(max(by_points, MIN_SHARDS), MAX_SHARDS, by_memory, by_work)
        n_shards = 1 << max(0, most.bit_length() - 1)
        return parallel.spans(n_samples, math.ceil(n_samples / n_shards))

    def _candidates(self, centers: Floats, labels: Labels | None = None) -> Candidates:
        """Return the centers that `labels` lists, or all of them, ready to be scored."""
        if labels is None:
            labels = np.arange(len(centers), dtype=np.int32)
        origin, scale = self._origin_and_scale(centers)
        n_padded = math.ceil(centers.shape[1] / PADDED_AXES) * PADDED_AXES
        factors = np.zeros((len(labels), n_padded), np.float32)
        norms = np.empty(len(labels), np.float32)
        to_float32.score_terms(centers, labels, origin, scale, factors, norms)
        return Candidates(centers=centers, labels=labels, factors=factors, norms=norms, origin=origin, scale=scale)

    def _origin_and_scale(self, centers: Floats) -> tuple[Floats, float]:
        """Return what is subtracted from coordinates before they are scored, and what they are then multiplied by."""
        reach, origin_is_near_zero = to_float32.extent(centers, self._origin)
        _, reach_exponent = math.frexp(reach)
        scale = math.ldexp(1.0, min(SCALED_EXPONENT - reach_exponent, MAX_SCALE_EXPONENT))
        if self._blas_can_read_rows and origin_is_near_zero and MIN_SKIPPED_SCALE < scale < MAX_SKIPPED_SCALE:
            return np.zeros(self.points.n_features), 1.0  # so that BLAS can read the rows where they lie
        return self._origin, scale

    def _scan(self, rows: Labels, candidates: Candidates, tally: Tally) -> None:
        """Give the points at `rows` their nearest candidates, and add the change to `tally`. `rows` rise or fall."""
        n_evaluations = len(rows) * len(candidates.labels)
        if not n_evaluations:
            return
        tally.evaluations += n_evaluations
        if self._uses_blas:
            self._scan_by_blas(rows, candidates, tally)
        else:
            nearest.assign(self.points.rows, rows, candidates, self._assignment, tally.table)

    def _scan_by_blas(self, rows: Labels, candidates: Candidates, tally: Tally) -> None:
        """Scan the rows in blocks that stay in cache. BLAS multiplies each block by the candidates."""
        n_features = self.points.n_features
        n_candidates = len(candidates.labels)
        factors = candidates.factors[:, :n_features]
        block_size = min(len(rows), _blas_block_size(n_candidates, n_features))
        gathered = np.empty((block_size, n_features), np.float32)
        product_memory = np.empty(n_candidates * block_size, np.float32)
        needs_no_conversion = self._blas_can_read_rows and candidates.scale == 1 and not candidates.origin.any()

        with np.errstate(all="ignore"):  # a score that overflows is settled in float64
            for start in range(0, len(rows), block_size):
                block_rows = rows[start : start + block_size]
                size = len(block_rows)
                coordinates, places = self.points.block(block_rows)
                if needs_no_conversion and places[-1] - places[0] == size - 1:  # and they are consecutive
                    block = coordinates[places[0] : places[-1] + 1]
                else:
                    block = gathered[:size]
                    to_float32.gather(coordinates, places, candidates.origin, candidates.scale, block)
                products = product_memory[: n_candidates * size].reshape(n_candidates, size)
                np.matmul(factors, block.T, out=products)
                nearest.assign_from_products(
                    coordinates,
                    places,
                    block_rows,
                    products,
                    candidates=candidates,
                    assignment=self._assignment,
                    tally=tally.table,
                )


def _blas_block_size(n_candidates: int, n_features: int) -> int:
    """Return how many points BLAS takes at a time, so that they and their products stay in cache."""
    n_fitting = parallel.SHARD_CELLS // (n_candidates + n_features)
    odd_multiple = (n_fitting // BLAS_ROW_STEP) | 1
    return max(MIN_BLAS_ROWS, odd_multiple * BLAS_ROW_STEP)
