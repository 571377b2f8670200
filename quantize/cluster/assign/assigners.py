"""The three exact assigners over points in memory, and the choice among them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np
lazy from threadpoolctl import ThreadpoolController

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.tally import FarthestPoints, Tally, count_moves, drifts
from quantize.kernels.cluster import kdtree, nearest
from quantize.scoped import ScopedSetting

BLAS_FEATURES = 13  # from here up, BLAS scores points faster than our own loop
NO_OWNERS = np.empty(0, np.int32)

# The terms of `pass_cost`: a point's own bookkeeping, as so many more centers and features, and Python's share.
OVERHEAD_CENTERS, OVERHEAD_FEATURES, PASS_OVERHEAD = 24, 8, 4_000_000

# Brute force takes 8 to 64 shards, of about 16,384 points; fewer if their tallies together would pass 16 MB.
MIN_SHARDS, MAX_SHARDS, SHARD_POINTS, MAX_TALLY_CELLS = 8, 64, 1 << 14, 1 << 21
UNTALLIED_SHARD_POINTS = 1 << 11  # of a shard that has no tally of its own
TILE = 64  # points that our own scoring loop takes at once
MIN_BLAS_ROWS = 176  # a shorter block wastes BLAS's packing of the centers
# Centers are scaled by a power of two to about 2**20, so that float32 scores neither overflow nor underflow.
SCALED_EXPONENT, MIN_SCALE_EXPONENT = 20, -480
UNSCALED_RANGE = 1e-3, 1e12  # where that scale is this close to 1, float32 rows can be scored as they are
# A tally that is carried between passes keeps a residue of its largest values, so recount once it falls this far.
RECOUNT_FRACTION = 1e-6

# A kd-tree has leaves of 24 points, or larger ones where the tree itself would fall out of cache.
LEAF_POINTS, LARGE_LEAF_POINTS, LARGE_TREE_POINTS = 24, 96, 1 << 19
# Its subtrees are the shards: 4 once each would have 6,000 points, then more of about 32,768 each, up to 64.
MIN_SUBTREE_POINTS, SUBTREE_POINTS, USUAL_SPLITS, MAX_SPLITS = 6000, 1 << 15, 2, 6

# Where a kd-tree repays its building, from benchmarks/assigners.py. It never does on very few points. Over several
# passes it does on few points, or from a product of passes and k. In a single pass it needs many centers.
TREE_MIN_POINTS, TREE_FEW_POINTS, TREE_MIN_PASSES = 256, 20_000, 5
TREE_PASSES_TIMES_K = {1: 48, 2: 48, 3: 128, 4: 384}  # by n_features, as is the next
TREE_SINGLE_PASS_K = {1: 256, 2: 256, 3: 512, 4: 1024, 5: 1024, 6: 1024}

ShardScan = Callable[[slice, Tally], None]  # labels a span of the points, and adds the change to the tally


class Candidates(NamedTuple):
    """Some of the centers, as `nearest.assign` scores them: shifted by `origin`, then multiplied by `scale`."""

    labels: Labels  # which centers they are, ascending
    factors: Float32s  # -2 * center, padded to a multiple of four features
    norms: Float32s  # squared lengths
    origin: Floats
    scale: float


class Subtree(NamedTuple):
    span: slice  # of the reordered points
    weights: Floats
    links: Labels  # (nodes, 3), and `nodes` is (nodes, 3 * d + 2); see kernels.kdtree
    nodes: Floats


def pass_cost(n_samples: int, n_features: int, k: int) -> int:
    """About how long a pass by brute force takes, in units of 15 ps or so."""
    return n_samples * (k + OVERHEAD_CENTERS) * (n_features + OVERHEAD_FEATURES) + PASS_OVERHEAD


class LocalAssigner(ABC):
    def __init__(self, points: Points) -> None:
        self.points = points
        self._centers = np.empty((0, points.n_features))  # of the last pass, as is the tally
        self._tally = Tally.empty(self._centers)

    @property
    def centers(self) -> Floats:
        """Those of the last pass."""
        return self._centers

    def assign(self, centers: Floats) -> Tally:
        if not np.array_equal(centers, self._centers):
            centers = np.ascontiguousarray(centers, np.float64)
            self._tally, self._centers = self._assign(centers), centers
        return self._tally

    def label(self, centers: Floats) -> tuple[Labels, Floats]:
        """Each point's nearest center and its squared distance, in place of a pass, where no tally is wanted."""
        self.assign(centers)
        return self.labels(), self.errors(centers)

    def reorder(self, order: Labels, centers: Floats) -> Tally:
        """`assign`, for centers that are the last ones in this order, or very nearly. It may reuse the last tally."""
        return self.assign(centers)

    @abstractmethod
    def _assign(self, centers: Floats) -> Tally: ...

    @abstractmethod
    def labels(self) -> Labels:
        """Each point's center in the last pass. The next pass may overwrite the array."""

    def errors(self, centers: Floats) -> Floats:
        """Each point's squared distance to its center, given the centers last assigned."""
        rows, labels, errors = self.points.rows, self.labels(), np.empty(len(self.points))
        parallel.run(
            lambda span: nearest.errors(rows[span], centers, labels[span], errors[span]),
            parallel.spans(len(rows), 2 * parallel.SHARD_CELLS, self.points.n_features),
        )
        return errors

    def farthest(self, centers: Floats, count: int) -> FarthestPoints:
        errors = self.errors(centers)
        ranked = np.sort(errors)
        levels = ranked[np.append(ranked[:-1] < ranked[1:], True)]
        far = np.flatnonzero(errors >= levels[-count:][0])
        far = far[np.unique(errors[far], return_index=True)[1]]
        chosen = self.points[far]
        return FarthestPoints(
            chosen.rows.astype(np.float64), chosen.sample_weight, self.labels()[far], errors[far], count
        )


class BruteForce(LocalAssigner):
    """Every point against every center."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._labels = np.empty(len(points), np.int32)
        self._upper, self._lower = np.empty(len(points)), EMPTY
        # Scores are float32, so they are taken about the bulk of the data and in its units.
        self._origin = points.rough_median()
        self._may_score_in_place = points.rows.dtype == np.float32 and points.n_features >= BLAS_FEATURES

    def labels(self) -> Labels:
        return self._labels

    def errors(self, centers: Floats) -> Floats:
        return self._upper

    def label(self, centers: Floats) -> tuple[Labels, Floats]:
        centers = np.ascontiguousarray(centers, np.float64)
        self._by_shard(self._whole_scan(centers), centers, tallies=False)
        return self._labels, self.errors(centers)

    def _assign(self, centers: Floats) -> Tally:
        return self._tallied(self._whole_scan(centers), centers, None)

    def _whole_scan(self, centers: Floats) -> ShardScan:
        """A scan of every point against every center, which forgets the present labels."""
        all_centers = self._candidates(centers, np.arange(len(centers), dtype=np.int32))
        self._labels.fill(-1)
        return lambda span, tally: self._scan(
            np.arange(span.start, span.stop, dtype=np.int32), centers, all_centers, tally
        )

    def _tallied(self, scan: ShardScan, centers: Floats, carried: Tally | None) -> Tally:
        """Scan every shard, and add the moves to the carried tally: by shard or, if it is large, all at the end."""
        if centers.size * MIN_SHARDS <= MAX_TALLY_CELLS:
            parts = self._by_shard(scan, centers, tallies=True)
            return Tally.total([carried, *parts] if carried else parts)
        before = self._labels.copy()
        parts = self._by_shard(scan, centers, tallies=False)
        tally, moved = carried or Tally.empty(centers), np.flatnonzero(before != self._labels)
        count_moves(self.points, moved, before[moved], self._labels[moved], centers, tally)
        return Tally(tally.table, sum(part.evaluations for part in parts))

    def _by_shard(self, scan: ShardScan, centers: Floats, tallies: bool) -> list[Tally]:
        """What the scan counts in each shard. Unless it `tallies`, that is only its evaluations."""

        def scan_shard(span: slice) -> Tally:
            scan(span, tally := Tally.empty(centers if tallies else centers[:0]))
            return tally

        with self._blas():
            return parallel.run(scan_shard, self._shards(len(centers), tallies))

    def _shards(self, k: int, tallies: bool) -> list[slice]:
        """A power of two of equal spans, whose number does not depend on the threads."""
        n_samples, n_features = self.points.rows.shape
        worth_a_thread = pass_cost(n_samples, n_features, k) // PASS_OVERHEAD - 1
        fit_in_memory = MAX_TALLY_CELLS // (k * n_features) if tallies else MAX_SHARDS
        by_size = max(MIN_SHARDS, min(n_samples // (SHARD_POINTS if tallies else UNTALLIED_SHARD_POINTS), MAX_SHARDS))
        shards = 1 << max(0, min(worth_a_thread, fit_in_memory, by_size).bit_length() - 1)
        return parallel.spans(n_samples, -(-n_samples // shards))

    def _blas(self) -> Any:
        return ONE_BLAS_THREAD if self.points.n_features >= BLAS_FEATURES else nullcontext()

    def _candidates(self, centers: Floats, which: Labels) -> Candidates:
        n_features = self.points.n_features
        origin, (reach, near_zero) = self._origin, nearest.extent(centers, self._origin)
        scale = math.ldexp(1.0, -max(math.frexp(reach)[1] - SCALED_EXPONENT, MIN_SCALE_EXPONENT))
        if self._may_score_in_place and UNSCALED_RANGE[0] < scale < UNSCALED_RANGE[1] and near_zero:
            origin, scale = np.zeros(n_features), 1.0  # then BLAS can read the rows where they lie
        factors, norms = np.zeros((len(which), -(-n_features // 4) * 4), np.float32), np.empty(len(which), np.float32)
        nearest.factorize(centers, which, origin, scale, factors, norms)
        return Candidates(which, factors, norms, origin, scale)

    def _scan(self, rows: Labels, centers: Floats, candidates: Candidates, tally: Tally) -> None:
        """Label the points at `rows` by the nearest of the candidates, and add the change to `tally`."""
        which, factors, _, origin, scale = candidates
        points, n_features, k = self.points, self.points.n_features, len(which)
        if not len(rows) or not k:
            return
        tally.evaluations += len(rows) * k
        state = self._labels, self._upper, self._lower, tally.table
        if n_features < BLAS_FEATURES:
            scratch = np.empty((k, TILE), np.float32)
            nearest.assign(points.rows, points.weights, rows, rows, centers, *candidates, scratch, False, *state)
            return
        # Blocks stay in cache. Their length is no power of two, which would crowd the rows into few cache sets.
        size = min(len(rows), max(MIN_BLAS_ROWS, parallel.SHARD_CELLS // (k + n_features) // 32 * 32 + 16))
        block, scores = np.empty((size, n_features), np.float32), np.empty(k * size, np.float32)
        in_place = self._may_score_in_place and scale == 1 and not origin.any()
        with np.errstate(all="ignore"):  # a score that overflows is settled in float64
            for start in range(0, len(rows), size):
                some = rows[start : start + size]
                products = scores[: k * len(some)].reshape(k, -1)
                data, places = points.block(some)
                if in_place and places[-1] - places[0] == len(some) - 1:
                    np.matmul(factors[:, :n_features], data[places[0] : places[-1] + 1].T, out=products)
                else:
                    nearest.gather(data, places, origin, scale, block)
                    np.matmul(factors[:, :n_features], block[: len(some)].T, out=products)
                nearest.assign(data, points.weights, some, places, centers, *candidates, products, True, *state)


class ActiveSet(BruteForce):
    """Skips the points that Hamerly's bounds prove to keep their center, and carries the tally between passes.

    A point whose own center stood still is compared only with the centers that moved.
    """

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._lower = np.empty(len(points))
        self._bounds_are_tight = False
        self._peaks = self._tally.table[:, -2:]

    def adopt(self, centers: Floats, labels: Labels, tally: Tally, peaks: Floats) -> None:
        """Make a pass that starts from labels which are mostly right, and from their tally, which it takes over.

        `peaks` are the largest weight and error that the tally has held.
        """
        self._centers, self._tally, self._peaks = centers, tally, np.tile(peaks, (len(centers), 1))
        self._labels[:], self._upper[:], self._lower[:] = labels, np.inf, 0
        self._tally = self._assign(centers)
        self._bounds_are_tight = True

    def reorder(self, order: Labels, centers: Floats) -> Tally:
        places = np.argsort(order).astype(np.int32)
        self._labels[:], self._centers, self._peaks = places[self._labels], self._centers[order], self._peaks[order]
        for span in parallel.spans(self._tally.table.shape[1], width=len(order)):  # so that no whole copy is made
            self._tally.table[:, span] = self._tally.table[order, span]
        self._tally, self._centers = self._assign(centers, overwrite=True), centers
        return self._tally

    def errors(self, centers: Floats) -> Floats:
        return self._upper * self._upper if self._bounds_are_tight else LocalAssigner.errors(self, centers)

    def _assign(self, centers: Floats, overwrite: bool = False) -> Tally:
        """It may `overwrite` the last tally, if no one else has that."""
        self._bounds_are_tight = False
        if len(centers) == len(self._centers):
            tally = self._update(centers, overwrite)
            stale = np.asarray(~(tally.table[:, -2:] >= RECOUNT_FRACTION * self._peaks).all(axis=1))
            if stale.any():
                rows, tally.table[stale] = np.flatnonzero(stale[self._labels]), 0
                count_moves(self.points, rows, np.full(len(rows), -1, np.int32), self._labels[rows], centers, tally)
                self._peaks[stale] = tally.table[stale, -2:]
            return tally
        self._bounds_are_tight = True
        tally = super()._assign(centers)
        self._peaks = tally.table[:, -2:].copy()
        return tally

    def _update(self, centers: Floats, overwrite: bool) -> Tally:
        """The tally after the centers moved, from the last one and the points whose bounds leave doubt."""
        drift = drifts(self._centers, centers)
        moved = np.flatnonzero(drift).astype(np.int32)
        fastest = drift.argmax()
        others = np.full(len(drift), drift[fastest])
        others[fastest] = np.partition(drift, -2)[-2] if len(drift) > 1 else 0
        all_centers = self._candidates(centers, np.arange(len(centers), dtype=np.int32))
        split = 0 < 2 * len(moved) < len(centers)
        movers = self._candidates(centers, moved) if split else all_centers

        def scan(span: slice, tally: Tally) -> None:
            rows = np.empty(span.stop - span.start, np.int32)
            front, back = nearest.select(
                span.start, span.stop, self._labels, drift, others, split, self._upper, self._lower, rows
            )
            self._scan(rows[:front], centers, all_centers, tally)
            self._scan(rows[len(rows) - back :], centers, movers, tally)

        carried = self._tally.shifted(self._centers, centers, overwrite) if len(moved) else self._tally
        self._peaks = np.maximum(self._peaks, carried.table[:, -2:])
        tally = self._tallied(scan, centers, carried)
        self._peaks = np.maximum(self._peaks, tally.table[:, -2:])
        return tally


class KdTree(LocalAssigner):
    """kd-tree filtering, for up to 8 axes. The subtrees below the first few levels are the shards."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        count = len(points)
        self.order = np.arange(count, dtype=np.int32)
        self._rows = points.rows.astype(np.float64)
        self._labels = np.empty(count, np.int32)
        spans = [slice(0, count)]
        possible = max(0, (count // MIN_SUBTREE_POINTS).bit_length() - 1)
        for _ in range(min(MAX_SPLITS, possible, max(USUAL_SPLITS, (count // SUBTREE_POINTS).bit_length()))):
            spans = [half for halves in parallel.run(self._halve, spans) for half in halves]
        self._subtrees = parallel.run(self._build, spans)

    def _halve(self, span: slice) -> list[slice]:
        links = np.empty((3, 3), np.int32)
        if kdtree.grow(self._rows[span], self.order[span], LEAF_POINTS, links) == 1:
            return [span]
        return [slice(span.start + start, span.start + stop) for start, stop, _ in links[1:].tolist()]

    def _build(self, span: slice) -> Subtree:
        leaf = LEAF_POINTS if len(self.points) < LARGE_TREE_POINTS else LARGE_LEAF_POINTS
        # Room for leaves that are a third full on average. A tree that runs out only has larger leaves.
        links = np.empty((6 * (span.stop - span.start) // leaf + 64, 3), np.int32)
        links = links[: kdtree.grow(self._rows[span], self.order[span], leaf, links)]
        weights = self.points.weights[self.order[span]] if self.points.weights.size else EMPTY
        nodes = np.zeros((len(links), 3 * self.points.n_features + 2))
        kdtree.measure(self._rows[span], weights, links, nodes)
        return Subtree(span, weights, links, nodes)

    def _filter(self, subtree: Subtree, centers: Floats, owners: Labels) -> Tally:
        span, weights, links, nodes = subtree
        tally, stack = Tally.empty(centers), np.empty((kdtree.MAX_DEPTH + 2) * len(centers), np.int32)
        tally.evaluations = kdtree.assign(
            self._rows[span], weights, links, nodes, centers, stack, self._labels[span], owners, tally.table
        )
        return tally

    def _assign(self, centers: Floats) -> Tally:
        return Tally.total(parallel.run(lambda subtree: self._filter(subtree, centers, NO_OWNERS), self._subtrees))

    def labels(self) -> Labels:
        labels = np.empty_like(self._labels)
        labels[self.order] = self._labels
        return labels

    def owned_boxes(self, centers: Floats) -> tuple[Floats, Labels]:
        """The boxes that one center owns whole, as (boxes, 2, d) low and high corners, and their owners."""
        boxes, holders = [], []
        for subtree in self._subtrees:
            owners = np.full(len(subtree.links), -1, np.int32)
            self._filter(subtree, centers, owners)
            boxes.append(subtree.nodes[owners >= 0, : 2 * self.points.n_features])
            holders.append(owners[owners >= 0])
        return np.concatenate(boxes).reshape(-1, 2, self.points.n_features), np.concatenate(holders)


def choose(points: Points, k: int, passes: int) -> LocalAssigner:
    """The assigner that measures fastest for k centers and about this many passes."""
    n_samples, n_features = points.rows.shape
    if n_samples >= TREE_MIN_POINTS:
        repeated = n_features in TREE_PASSES_TIMES_K and passes >= TREE_MIN_PASSES
        if repeated and (n_samples < TREE_FEW_POINTS or passes * k >= TREE_PASSES_TIMES_K[n_features]):
            return KdTree(points)
        if k >= TREE_SINGLE_PASS_K.get(n_features, math.inf):
            return KdTree(points)
    if passes > 2 and pass_cost(n_samples, n_features, k) >= 2 * PASS_OVERHEAD:
        return ActiveSet(points)
    return BruteForce(points)


@cache
def _blas_pools() -> Any:
    return ThreadpoolController().select(user_api="blas")


# Our shards are the threads, so BLAS must not start its own.
ONE_BLAS_THREAD = ScopedSetting(lambda: _blas_pools().limit(limits=1).restore_original_limits)
