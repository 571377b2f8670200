"""Covering wide points by some of their own, as in removing near-duplicates.

A point that nothing covers in its turn becomes a leader, and covers the points within the radius of it (Hartigan's
leader algorithm). To spare comparing all pairs, the points are cut into cells. A point is at home in its nearest cell
and visits a few more, and two points meet if either visits the other's home. They are compared in a sketch, and a match
is then measured exactly. So a pair that never meets costs one more leader, and never the guarantee.
"""

import math

import numpy as np

from quantize import parallel, progress
from quantize.arrays import Labels, Rows
from quantize.cluster import engine
from quantize.cluster.params import Effort, Params
from quantize.cluster.points import Points
from quantize.cluster.radius.sketch import make_sketch
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import LocalPoints
from quantize.cluster.tally import members_of
from quantize.kernels.cluster import labeled_points, ranking

MAX_UNCUT_POINTS = 10_000  # up to here all pairs meet
CELLS_PER_ROOT = 2  # times the root of the number of points
SAMPLES_PER_CELL = 24  # that the cells are fitted to
VISITS: dict[Effort, int] = {"fast": 4, "default": 12, "best": 48}  # cells that a point visits, its home among them
BLOCK_POINTS = 384  # that choose leaders among themselves at a time
UNDECIDED = -1


def find_leaders(points: Points, radius: float, effort: Effort, random_state: RandomState) -> Labels:
    """Return the row number of each point's leader, which is within the radius of it. A leader's is its own."""
    sketch, sketch_radius = make_sketch(points, radius, random_state)
    visits = _choose_visits(sketch, VISITS[effort], random_state)
    n_cells = int(visits.max()) + 1
    election = _Election(points, radius, sketch, sketch_radius)
    for places in members_of(visits.reshape(-1), n_cells):
        visitors, ranks = np.divmod(places, visits.shape[1])
        election.hold(residents=visitors[ranks == 0], guests=visitors[ranks > 0])
        progress.advance("rows", int(np.count_nonzero(ranks == 0)))
    return election.leader_of


def _choose_visits(sketch: Rows, n_visits: int, random_state: RandomState) -> Labels:
    """Return the (n, visits) cells that are nearest each point, with the very nearest first."""
    n_samples = len(sketch)
    if n_samples <= MAX_UNCUT_POINTS:
        return np.zeros((n_samples, 1), np.int32)
    n_cells = round(CELLS_PER_ROOT * math.sqrt(n_samples))
    sample = sketch[random_state.stratified_rows(SAMPLES_PER_CELL * n_cells, n_samples)]
    sample = sample[np.isfinite(sample[:, -1]), :-1]
    problem = engine.Problem(LocalPoints(Points(np.ascontiguousarray(sample))))
    centers = engine.fit(problem, Params(k=n_cells, effort="fast", seed=random_state.next_seed())).result.centers
    factors = centers.T.astype(sketch.dtype)
    half_squares = (0.5 * np.einsum("ij,ij->i", centers, centers)).astype(sketch.dtype)
    visits = np.empty((n_samples, min(n_visits, len(centers))), np.int32)

    def rank(span: slice) -> None:
        with np.errstate(all="ignore"):
            ranking.rank_lowest(half_squares - sketch[span, :-1] @ factors, visits[span])

    parallel.run(rank, parallel.spans(n_samples, width=len(centers)))
    return visits


class _Election:
    """Which points lead, and whom the others follow, as far as that is decided."""

    def __init__(self, points: Points, radius: float, sketch: Rows, sketch_radius: float) -> None:
        self._points = points
        self._max_square = radius * radius
        self._sketch = sketch
        self._half_square = sketch_radius * sketch_radius / 2
        self._rounding = sketch.shape[1] * float(np.finfo(sketch.dtype).eps)  # of a dot product, as a share of it
        self.leader_of = np.full(len(points), UNDECIDED, np.int32)

    def hold(self, *, residents: Labels, guests: Labels) -> None:
        """Decide every resident of a cell, and let its new leaders cover its guests."""
        self._follow(residents, guests[self.leader_of[guests] == guests])
        undecided = self._undecided(residents)
        while len(undecided):
            block = undecided[:BLOCK_POINTS]
            self._elect(block)
            self._follow(undecided, block[self.leader_of[block] == block])
            undecided = self._undecided(undecided)
        self._follow(guests, residents[self.leader_of[residents] == residents])

    def _undecided(self, rows: Labels) -> Labels:
        return rows[self.leader_of[rows] == UNDECIDED]

    def _elect(self, block: Labels) -> None:
        """Decide a few points. In each round, those lead that have no undecided neighbor before them."""
        sketched = self._sketch[block]
        with np.errstate(all="ignore"):
            is_near = self._scores(sketched, sketched) >= self._least_scores(sketched)[:, None]
        is_near_earlier = np.tril(is_near, -1)
        is_undecided = np.ones(len(block), bool)
        while is_undecided.any():
            must_wait = (is_near_earlier & is_undecided).any(axis=1)
            leaders = block[is_undecided & ~must_wait]
            self.leader_of[leaders] = leaders
            self._follow(block, leaders)
            is_undecided = self.leader_of[block] == UNDECIDED

    def _follow(self, rows: Labels, leaders: Labels) -> None:
        """Give each undecided one of some points the leader that is nearest in the sketch, if that covers it."""
        rows = self._undecided(rows)
        if not len(rows) or not len(leaders):
            return
        sketched_leaders = self._sketch.take(leaders, axis=0)

        def follow(span: slice) -> None:
            sketched = self._sketch.take(rows[span], axis=0)
            with np.errstate(all="ignore"):
                scores = self._scores(sketched, sketched_leaders)
                is_near = np.fmax.reduce(scores, axis=1) >= self._least_scores(sketched)
            if is_near.any():
                self._follow_if_covered(rows[span][is_near], leaders[np.nanargmax(scores[is_near], axis=1)])

        width = max(len(leaders), self._sketch.shape[1])
        parallel.run(follow, parallel.spans(len(rows), width=width))

    def _follow_if_covered(self, rows: Labels, leaders: Labels) -> None:
        squares = np.empty(len(rows))
        centers = np.asarray(self._points.rows[leaders], np.float64)
        labeled_points.measure_errors(self._points.rows[rows], centers, np.arange(len(rows), dtype=np.int32), squares)
        is_covered = squares <= self._max_square
        self.leader_of[rows[is_covered]] = leaders[is_covered]

    def _scores(self, sketched: Rows, others: Rows) -> Rows:
        """Return x·y - |y|²/2 for each of some rows x of the sketch and each of the others y. Nearer is higher."""
        with_ones = sketched.copy()
        with_ones[:, -1] = 1
        return np.asarray(with_ones @ others.T)

    def _least_scores(self, sketched: Rows) -> Rows:
        """Return, for each of some rows of the sketch, the least score of one that may be within the radius."""
        half_squares = -sketched[:, -1]
        return np.asarray(half_squares * (1 - self._rounding) - self._half_square * (1 + self._rounding))
