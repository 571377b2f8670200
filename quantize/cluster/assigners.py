"""The three exact assigners over points in memory, and the choice among them."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from quantize import parallel
from quantize.cluster.options import Floats, Labels
from quantize.cluster.points import NOTHING, Points, Rows
from quantize.cluster.tally import Strays, Tally
from quantize.kernels import kdtree, nearest

BLAS_WIDTH = 13  # from here up, BLAS scores points faster than our own loop
PASS_OVERHEAD = 4_000_000  # Python's share of `pass_cost`
NO_OWNERS = np.empty(0, np.int32)


Candidates = tuple[Labels, Rows, Rows, Floats, float]  # the arguments of `nearest.assign`, from candidates to scale


def pass_cost(count: int, width: int, k: int) -> int:
    """About how long a pass by brute force takes, in units of 15 ps or so."""
    return count * (k + 24) * (width + 8) + PASS_OVERHEAD


class LocalAssigner(ABC):
    def __init__(self, points: Points) -> None:
        self.points = points
        self._centers = np.empty((0, points.width))  # of the last pass, as is the tally
        self._tally = Tally.empty(self._centers)

    def assign(self, centers: Floats) -> Tally:
        if not np.array_equal(centers, self._centers):
            self._tally, self._centers = self._assign(centers), centers
        return self._tally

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
            parallel.spans(len(rows), 1 << 19, self.points.width),
        )
        return errors

    def strays(self, centers: Floats, count: int) -> Strays:
        errors = self.errors(centers)
        ranked = np.sort(errors)
        levels = ranked[np.append(ranked[:-1] < ranked[1:], True)]
        far = np.flatnonzero(errors >= levels[-count:][0])
        far = far[np.unique(errors[far], return_index=True)[1]]
        chosen = self.points[far]
        return Strays(chosen.rows.astype(np.float64), chosen.masses, self.labels()[far], errors[far], count)


class BruteForce(LocalAssigner):
    """Every point against every center."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._labels = np.empty(len(points), np.int32)
        self._upper, self._lower = np.empty(len(points)), NOTHING
        # Scores are float32, so they are taken about the bulk of the data and in its units.
        self._origin = points.typical()
        self._as_they_are = points.rows.dtype == np.float32 and points.width >= BLAS_WIDTH

    def labels(self) -> Labels:
        return self._labels

    def errors(self, centers: Floats) -> Floats:
        return self._upper

    def _assign(self, centers: Floats) -> Tally:
        everyone = self._candidates(centers, np.arange(len(centers), dtype=np.int32))

        def scan(span: slice) -> Tally:
            tally = Tally.empty(centers)
            self._scan(np.arange(span.start, span.stop, dtype=np.int32), centers, everyone, tally)
            return tally

        with self._blas():
            return Tally.total(parallel.run(scan, self._shards(len(centers))))

    def _shards(self, k: int) -> list[slice]:
        count, width = self.points.rows.shape
        worth_a_thread = pass_cost(count, width, k) // PASS_OVERHEAD - 1
        fit_in_memory = max(2, (1 << 22) // (k * width))
        shards = 1 << max(0, min(worth_a_thread, fit_in_memory, max(8, min(count >> 14, 64))).bit_length() - 1)
        return parallel.spans(count, -(-count // shards))

    def _blas(self) -> Any:
        return _one_blas_thread() if self.points.width >= BLAS_WIDTH else nullcontext()

    def _candidates(self, centers: Floats, which: Labels) -> Candidates:
        """Some centers as `nearest.assign` scores them."""
        width = self.points.width
        origin, shifted = self._origin, centers - self._origin
        scale = math.ldexp(1.0, -max(math.frexp(np.abs(shifted).max())[1] - 20, -480))
        if self._as_they_are and 1e-3 < scale < 1e12 and np.abs(origin).sum() < 2 * np.abs(shifted[0]).sum():
            origin, shifted, scale = np.zeros(width), centers, 1.0  # then BLAS can read the rows where they lie
        factors = np.zeros((len(which), -(-width // 4) * 4), np.float32)
        np.multiply(shifted[which], -2 * scale, out=factors[:, :width])
        return which, factors, np.einsum("ij,ij->i", factors, factors) / 4, origin, scale

    def _scan(self, rows: Labels, centers: Floats, candidates: Candidates, tally: Tally) -> None:
        which, factors, _, origin, scale = candidates
        points, width, k = self.points, self.points.width, len(which)
        if not len(rows) or not k:
            return
        tally.evaluations += len(rows) * k
        state = self._labels, self._upper, self._lower, tally.table
        if width < BLAS_WIDTH:
            scratch = np.empty((k, 64), np.float32)
            nearest.assign(points.rows, points.weights, rows, centers, *candidates, scratch, False, *state)
            return
        # Blocks stay in cache. Their length is no power of two, which would crowd the rows into few cache sets.
        size = min(len(rows), max(176, (1 << 18) // (k + width) // 32 * 32 + 16))
        block, scores = np.empty((size, width), np.float32), np.empty(k * size, np.float32)
        in_place = self._as_they_are and scale == 1 and not origin.any()
        with np.errstate(all="ignore"):  # a score that overflows is settled in float64
            for start in range(0, len(rows), size):
                some = rows[start : start + size]
                products = scores[: k * len(some)].reshape(k, -1)
                if in_place and some[-1] - some[0] == len(some) - 1:
                    np.matmul(factors[:, :width], points.rows[some[0] : some[-1] + 1].T, out=products)
                else:
                    nearest.gather(points.rows, some, origin, scale, block)
                    np.matmul(factors[:, :width], block[: len(some)].T, out=products)
                nearest.assign(points.rows, points.weights, some, centers, *candidates, products, True, *state)


class ActiveSet(BruteForce):
    """Looks again only at points whose bounds (Hamerly's) leave doubt, and, where a point's own center stood
    still, only at the centers that moved. The tally is carried from pass to pass."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._lower = np.empty(len(points))
        self._bounds_are_tight = False
        self._peaks = self._tally.table[:, -2:]

    def errors(self, centers: Floats) -> Floats:
        return self._upper * self._upper if self._bounds_are_tight else LocalAssigner.errors(self, centers)

    def _assign(self, centers: Floats) -> Tally:
        self._bounds_are_tight = False
        if len(centers) == len(self._centers):
            tally = self._follow(centers)
            # Subtraction leaves a residue of a cluster's largest weight and error, so count afresh once they fall far.
            if (tally.table[:, -2:] >= 1e-6 * self._peaks).all():
                return tally
        self._labels.fill(-1)
        self._bounds_are_tight = True
        tally = super()._assign(centers)
        self._peaks = tally.table[:, -2:]
        return tally

    def _follow(self, centers: Floats) -> Tally:
        steps = centers - self._centers
        drift = np.sqrt(np.einsum("ij,ij->i", steps, steps))
        moved = np.flatnonzero(drift).astype(np.int32)
        fastest = drift.argmax()
        others = np.full_like(drift, drift[fastest])
        others[fastest] = np.delete(drift, fastest).max(initial=0)
        everyone = self._candidates(centers, np.arange(len(centers), dtype=np.int32))
        split = 2 * len(moved) < len(centers)
        movers = self._candidates(centers, moved) if split else everyone

        def scan(span: slice) -> Tally:
            tally, rows = Tally.empty(centers), np.empty(span.stop - span.start, np.int32)
            front, back = nearest.select(
                span.start, span.stop, self._labels, drift, others, split, self._upper, self._lower, rows
            )
            self._scan(rows[:front], centers, everyone, tally)
            self._scan(rows[len(rows) - back :], centers, movers, tally)
            return tally

        carried = self._tally.shifted(steps)
        with self._blas():
            tally = Tally.total([carried, *parallel.run(scan, self._shards(len(centers)))])
        self._peaks = np.maximum(self._peaks, np.maximum(carried.table[:, -2:], tally.table[:, -2:]))
        return tally


class KdTree(LocalAssigner):
    """kd-tree filtering, for up to 8 axes. The subtrees below the first few levels are the shards."""

    LEAF = 24

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        count = len(points)
        self.order = np.arange(count, dtype=np.int32)
        self._rows = points.rows.astype(np.float64)
        self._labels = np.empty(count, np.int32)
        spans = [slice(0, count)]
        for _ in range(min(6, max(0, (count // 6000).bit_length() - 1), max(2, (count >> 15).bit_length()))):
            spans = [half for halves in parallel.run(self._halve, spans) for half in halves]
        self._subtrees = parallel.run(self._build, spans)

    def _halve(self, span: slice) -> list[slice]:
        links = np.empty((3, 3), np.int32)
        if kdtree.grow(self._rows[span], self.order[span], self.LEAF, links) == 1:
            return [span]
        return [slice(span.start + start, span.start + stop) for start, stop, _ in links[1:].tolist()]

    def _build(self, span: slice) -> tuple[slice, Floats, Labels, Floats]:
        leaf = self.LEAF if len(self.points) < 1 << 19 else 4 * self.LEAF
        links = np.empty((6 * (span.stop - span.start) // leaf + 64, 3), np.int32)
        links = links[: kdtree.grow(self._rows[span], self.order[span], leaf, links)]
        weights = self.points.weights[self.order[span]] if self.points.weights.size else NOTHING
        nodes = np.zeros((len(links), 3 * self.points.width + 2))
        kdtree.measure(self._rows[span], weights, links, nodes)
        return span, weights, links, nodes

    def _filter(self, subtree: tuple[slice, Floats, Labels, Floats], centers: Floats, owners: Labels) -> Tally:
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
            owners = np.full(len(subtree[2]), -1, np.int32)
            self._filter(subtree, centers, owners)
            boxes.append(subtree[3][owners >= 0, : 2 * self.points.width])
            holders.append(owners[owners >= 0])
        return np.concatenate(boxes).reshape(-1, 2, self.points.width), np.concatenate(holders)


def choose(points: Points, k: int, passes: int) -> LocalAssigner:
    """The assigner that measures fastest for about this many passes (benchmarks/assigners.py)."""
    count, width = points.rows.shape
    if width <= 6 and count >= 256:
        # A tree must repay its building: in passes where each is cheap, or at once where there are many centers.
        if width <= 4 and passes >= 5 and (count < 20_000 or passes * k >= (0, 48, 48, 128, 384)[width]):
            return KdTree(points)
        if k >= (0, 256, 256, 512, 1024, 1024, 1024)[width]:
            return KdTree(points)
    if passes > 2 and pass_cost(count, width, k) >= 2 * PASS_OVERHEAD:
        return ActiveSet(points)
    return BruteForce(points)


_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Our shards are the threads. The limit is the process's, so the last user to leave lifts it."""
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _thread_pools().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_users.pop()
            if not _blas_users:
                limit.restore_original_limits()
