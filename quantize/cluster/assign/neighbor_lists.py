"""For each center, the other centers that are likeliest to take its points.

In many dimensions a center near the middle is close to most others, yet takes few of their points. So a rival is ranked
by its squared distance less its usual squared distance to its own neighbors, as in CSLS (Conneau et al., 2018).
"""

import math

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.kernels.cluster import ranking

# The lists are stale once most centers have moved by this share of the way to their nearest other.
STALE_DRIFT = 0.25

# A center's usual distance is that to the third nearest other in a sample, or the fourth if it is not in the sample.
PROBE_CENTERS = 256
USUAL_RANK = 3

# Centers are compared in blocks of about so many pairs.
BLOCK_SCORES = 1 << 18
MIN_BLOCK_CENTERS = 128


class NeighborLists:
    """Each center's neighbors, which are found again only once the centers have moved far enough to matter."""

    def __init__(self, n_neighbors: int) -> None:
        self.n_neighbors = n_neighbors
        # (k, n_neighbors): the center itself, then its nearest other, then the rest by rank, and -1 for none.
        self.labels = np.empty((0, n_neighbors), np.int32)
        self._spacing: Float32s = np.empty(0, np.float32)  # (k,): from each center to its nearest other
        # These have accrued since the lists were found.
        self._drift: Floats = np.empty(0)  # (k,), or empty if the lists are out of date
        self.evaluations = 0  # how many distances from points to centers were computed; the caller adds to it

    def invalidate(self) -> None:
        """Make the next `update` find the lists again."""
        self._drift = np.empty(0)

    def update(self, centers: Float32s, drift: Floats) -> None:
        """Note how far the (k, d) centers have moved since the last update, and find the lists again if that is due."""
        k = len(centers)
        if len(self._drift) == k:
            self._drift = self._drift + drift
            # This keeps finding the lists to at most about a third of the time.
            is_affordable = 2 * self.evaluations >= k * k
            if not is_affordable or np.mean(self._drift > STALE_DRIFT * self._spacing) < 1 / 2:
                return
        self._drift = np.zeros(k)
        self.evaluations = 0
        with ONE_BLAS_THREAD:
            self._find(centers)

    def _find(self, centers: Float32s) -> None:
        k = len(centers)
        n_listed = min(self.n_neighbors, k)
        self.labels = np.full((k, self.n_neighbors), -1, np.int32)
        self._spacing = np.empty(k, np.float32)
        squares = np.einsum("ij,ij->i", centers, centers)
        usual_scores = _usual_scores(centers, squares)

        def rank(span: slice) -> None:
            """Fill in the lists and the spacing of a span of the centers."""
            # From a center a in the span to any b, |a - b|² is |a|² + |b|² - 2a·b. This is the last term.
            scores = (-2 * centers[span]) @ centers.T
            rows = np.arange(len(scores))
            own = np.arange(span.start, span.stop)
            scores[rows, own] = np.inf
            nearest = (scores + squares).argmin(axis=1)
            nearest_squares = scores[rows, nearest] + squares[nearest] + squares[span]
            self._spacing[span] = np.sqrt(np.maximum(nearest_squares, 0))

            # This leaves |a - b|² less b's usual squared distance, but for |a|², which is the same along a row.
            scores -= usual_scores
            scores[rows, nearest] = np.finfo(np.float32).min
            scores[rows, own] = -np.inf
            listed = np.empty((len(scores), n_listed), np.int32)
            ranking.rank_lowest(scores, listed)
            self.labels[span, :n_listed] = listed

        parallel.run(rank, parallel.spans(k, max(BLOCK_SCORES // k, MIN_BLOCK_CENTERS)))


def _usual_scores(centers: Float32s, squares: Float32s) -> Float32s:
    """Return each center's usual squared distance to another, less its own squared length, which `squares` has."""
    k = len(centers)
    probes = slice(None, None, math.ceil(k / PROBE_CENTERS))
    usual_scores = np.empty(k, np.float32)

    def measure(span: slice) -> None:
        scores = squares[probes] - 2 * centers[span] @ centers[probes].T
        usual_scores[span] = np.partition(scores, USUAL_RANK, axis=1)[:, USUAL_RANK]

    parallel.run(measure, parallel.spans(k, MIN_BLOCK_CENTERS))
    return usual_scores
