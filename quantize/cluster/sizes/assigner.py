"""The assigner that keeps each cluster's weight within bounds.

Each cluster has a price, and a point goes where its squared distance plus the price is least. A point's margin is how
much more it would pay in the next best cluster. A pass measures every margin, and has `kernels.cluster.transport` share
out again only the points with the lowest ones. So memory does not grow as n x k, and once the bounds are met, every
later pass meets them too and lowers the error.
"""

import math

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.assign.given_labels import tally_points
from quantize.cluster.points import Points
from quantize.cluster.sizes.bounds import ROUNDING, Bounds
from quantize.cluster.tally import Tally
from quantize.cluster.validation import NotFiniteError
from quantize.errors import QuantizeError
from quantize.kernels.cluster import ranking, transport
from quantize.kernels.cluster.transport import Market, Shares

BLOCK_CELLS = 1 << 16  # costs that are computed at a time, which stay in cache
MIN_BLOCK_POINTS = 64
MAX_SHARED_CELLS = 1 << 22  # costs that the kernel gets at once: 32 MB
MAX_KEPT_CELLS = 1 << 22  # the offsets of points with no more coordinates are made only once
MIN_SHARED_POINTS = 8  # of each cluster, however many cells that takes
BYTES_PER_SHARED_CELL = 20  # its cost, and room for a cluster to hold the point
FEW_POINTS = 64  # with no more in each cluster, choosing among them saves nothing
SPARE_FACTOR = 1.3  # a cluster offers this many points for each that seems to be in the wrong place
MAX_UNSTAGED_POINTS = 512  # of each cluster, that the kernel gets without a subsample before them
STAGE_STEP = 4  # a subsample has one in so many
MAX_ROUNDS = 64  # of `settle`, which seldom takes more than a few
TIE = 1e-12  # a margin below zero by this share of the largest price is only rounding

NO_SHARES = Shares(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


def check_memory(n_samples: int, k: int) -> None:
    """Raise QuantizeError if there is no room for the kernel, whose memory grows as the square of a large k."""
    n_shared = min(n_samples, MIN_SHARED_POINTS * k)
    if BYTES_PER_SHARED_CELL * (n_shared + k) * k > parallel.physical_memory():
        raise QuantizeError(f"cannot be shared among {k:,} clusters of bounded sizes in this machine's memory")


class BoundedAssigner(LocalAssigner):
    """Shares points among k centers within bounds. A few weighted points are split among clusters."""

    def __init__(self, points: Points, bounds: Bounds, prices: Floats | None = None) -> None:
        """`prices` are the (k,) ones of a like problem, such as a sample's, and save work."""
        super().__init__(points)
        self.bounds = bounds
        self.prices = np.zeros(len(bounds.low)) if prices is None else prices.copy()
        self.split = NO_SHARES  # the parts of the points that are split
        self.is_pinned: Mask = np.zeros(len(points), bool)  # such a point keeps its cluster
        self._labels: Labels = np.empty(0, np.int32)  # a split point's is that of its largest part
        self._weights = points.sample_weight
        self._mean_weight = float(self._weights.mean())
        self._negligible = ROUNDING * float(bounds.high.max())
        self._origin = points.rough_median()  # costs come from dot products, so they are taken about the data's bulk
        self._kept_offsets = self._as_offsets(points.rows[:]) if points.rows.size <= MAX_KEPT_CELLS else None

    def labels(self) -> Labels:
        return self._labels

    def loads(self) -> Floats:
        """Return the (k,) weights that the clusters would have if each split point went whole with its largest part."""
        return np.bincount(self._labels, self._weights, minlength=len(self.prices)).astype(np.float64)

    def pinned_loads(self) -> Floats:
        """Return the (k,) weights that the clusters have in pinned points."""
        return np.bincount(self._labels, self._weights * self.is_pinned, minlength=len(self.prices)).astype(np.float64)

    def pin_split_points(self) -> None:
        """Leave each split point whole with its largest part, for good. The next pass makes up for that with others."""
        self.is_pinned[self.split.rows] = True
        self.split = NO_SHARES
        self._centers = self._centers[:0]

    def settle(self, centers: Floats) -> None:
        """Share the points among (k, d) centers until none would rather be elsewhere, which is the least error."""
        terms = self.cost_terms(centers)
        for _ in range(MAX_ROUNDS):
            margins = self.margins(terms)
            if not self._count_misplaced(margins).any() and not self._excess().any():
                break
            self._share(terms, margins)
        self._centers = self._centers[:0]

    def _assign(self, centers: Floats) -> Tally:
        terms = self.cost_terms(centers)
        has_few_points = len(self.points) <= FEW_POINTS * len(centers) and self._labels.size > 0
        if has_few_points and len(self.points) * len(centers) <= MAX_SHARED_CELLS:
            self._share_points(terms, np.flatnonzero(~self.is_pinned).astype(np.int32))
            return self._tally_shares(centers)

        last_excess = math.inf
        while True:
            self._share(terms, self.margins(terms))
            excess = float(self._excess().sum())
            if not 0 < excess < last_excess:  # pinned points can make the bounds impossible
                return self._tally_shares(centers)
            last_excess = excess

    def cost_terms(self, centers: Floats) -> Floats:
        """Return (k, d + 1) terms, whose product with a point's offset and a 1 is its squared distance to each center.

        That leaves out the offset's own square, which is the same for every center.
        """
        offsets = centers - self._origin
        squares = np.einsum("ij,ij->i", offsets, offsets)
        if not np.isfinite(squares).all():
            raise NotFiniteError
        return np.column_stack([-2 * offsets, squares])

    def costs(self, terms: Floats, rows: Labels) -> Floats:
        """Return the (rows, k) costs of the points with these row numbers, without the prices."""
        costs = np.empty((len(rows), len(terms)))
        for span in parallel.spans(len(rows), width=terms.shape[1]):
            np.matmul(self._offsets(rows[span]), terms.T, out=costs[span])
        return costs

    def _offsets(self, which: slice | Labels) -> Floats:
        if self._kept_offsets is None:
            return self._as_offsets(self.points.rows[which])
        return self._kept_offsets[which]

    def _as_offsets(self, rows: Rows) -> Floats:
        """Return (n, d) rows as their offsets from the origin, each followed by a 1."""
        offsets = np.empty((len(rows), rows.shape[1] + 1))
        np.subtract(rows, self._origin, out=offsets[:, :-1])
        offsets[:, -1] = 1
        return offsets

    def margins(self, terms: Floats) -> Floats:
        """Return each point's margin. Points that have no clusters yet first get the cheapest."""
        priced_terms = terms.copy()
        priced_terms[:, -1] += self.prices
        margins = np.empty(len(self.points))
        needs_labels = not self._labels.size
        if needs_labels:
            self._labels = np.empty(len(self.points), np.int32)

        def measure(span: slice) -> None:
            costs = priced_terms @ self._offsets(span).T
            if needs_labels:
                self._labels[span] = costs.argmin(axis=0)
            ranking.measure_margins(costs, self._labels[span], margins[span])

        block_points = max(BLOCK_CELLS // max(terms.shape), MIN_BLOCK_POINTS)
        parallel.run(measure, parallel.spans(len(self.points), block_points))
        return margins

    def _count_misplaced(self, margins: Floats) -> Floats:
        """Return how many points of each cluster would pay less in another."""
        is_misplaced = (margins < -TIE * np.abs(self.prices).max()) & ~self.is_pinned
        return np.bincount(self._labels[is_misplaced], minlength=len(self.prices)).astype(np.float64)

    def _excess(self) -> Floats:
        """Return by how much each cluster's weight lies outside its bounds."""
        loads = self.loads()
        if self.split.rows.size:
            np.add.at(loads, self.split.labels, self.split.weights)
            np.subtract.at(loads, self._labels[self.split.rows], self.split.weights)
        excess = np.maximum(loads - self.bounds.high, self.bounds.low - loads)
        return np.where(excess > len(loads) * self._negligible, excess, 0)

    def _share(self, terms: Floats, margins: Floats) -> None:
        """Share out again each cluster's points of the lowest margins: the more, the more is amiss."""
        k = len(terms)
        n_amiss = self._count_misplaced(margins) + self._excess() / self._mean_weight
        counts = SPARE_FACTOR * (n_amiss + n_amiss.mean() + math.sqrt(len(self.points) / k))
        counts *= min(1, MAX_SHARED_CELLS / (k * counts.sum()))
        counts = np.maximum(counts, MIN_SHARED_POINTS).astype(np.int32)

        margins[self.split.rows] = np.inf  # these are taken in any case
        margins[self.is_pinned] = np.inf
        lowest = ranking.lowest_of_each_cluster(margins, self._labels, counts)
        self._share_points(terms, np.concatenate([np.unique(self.split.rows), lowest]))

    def _share_points(self, terms: Floats, rows: Labels) -> None:
        """Give the points with these row numbers the cheapest clusters that the bounds allow. The others stay."""
        if not len(rows):
            return
        labels = self._labels[rows]
        weights = self._weights[rows]
        other_loads = self.loads() - np.bincount(labels, weights, minlength=len(terms))
        market = Market(*self.bounds, loads=other_loads, prices=self.prices, negligible=self._negligible)
        shares = _share_in_stages(self.costs(terms, rows), weights, labels, market)

        shared_rows = rows[shares.rows]
        self._labels[shared_rows] = shares.labels
        self.split = NO_SHARES
        if len(shared_rows) > len(rows):
            parts = np.flatnonzero(np.bincount(shares.rows)[shares.rows] > 1)
            parts = parts[np.argsort(shares.weights[parts], kind="stable")]
            self.split = Shares(shared_rows[parts], shares.labels[parts], shares.weights[parts])
            self._labels[self.split.rows] = self.split.labels  # a point's largest part comes last

    def _tally_shares(self, centers: Floats) -> Tally:
        if not self.split.rows.size:
            return tally_points(self.points, self._labels, centers)
        whole_weights = self._weights.copy()
        whole_weights[self.split.rows] = 0
        whole = tally_points(Points(self.points.rows, whole_weights), self._labels, centers)
        parts = Points(self.points.rows[self.split.rows], self.split.weights)
        return whole + tally_points(parts, self.split.labels, centers)


def _share_in_stages(costs: Floats, weights: Floats, labels: Labels, market: Market) -> Shares:
    """Return `transport.share`, after setting its prices on a subsample if the points are many.

    The kernel's time is the points that it moves times those that a cluster holds, and good prices leave few to move.
    """
    n_points, k = costs.shape
    if n_points > MAX_UNSTAGED_POINTS * k:
        some = slice(None, None, STAGE_STEP)
        some_weights = weights[some] * (weights.sum() / weights[some].sum())
        _share_in_stages(costs[some].copy(), some_weights, labels[some].copy(), market)
    return transport.share(costs, weights, labels, market)
