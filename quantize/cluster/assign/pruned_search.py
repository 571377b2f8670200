"""Finding the nearest center of nearly every wide point, in a fraction of the time of an exact pass.

A point meets every center in a subspace, and only the likely ones in full. Its squared distance to a center has a part
within the subspace and a part outside it. Take the better of two guesses: the point's present center, and the nearest
within the subspace. A rival that is farther within the subspace can win only by being nearer outside it. So it is
measured only if it is behind by less than some share, the slack, of the guess's outside part.

A slack of 1 would miss nothing. Far less is enough, and how much is measured on a sample whose labels are exact.
"""

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.subspace import N_AXES, Subspace
from quantize.kernels.cluster import labeled_points

# The slack is the least that misses so few of the probes. It then misses about 0.3% of all the points, and the chance
# that it misses over 1% is 1 in 5,000.
N_PROBES = 1500
MAX_MISSED_PROBES = 3

RIVAL_COST = 10  # measuring one rival takes as long as BLAS takes for so many centers
BLOCK_CELLS = 1 << 20  # of a block's points and their scores


class HeadStart(NamedTuple):
    """What a fit in the subspace knows of the points, which gives the search a head start."""

    projected: Float32s  # (n, N_AXES)
    labels: Labels  # (n,)


class _Guesses(NamedTuple):
    """The best guess so far for each of a block of points."""

    labels: Labels
    errors: Floats  # squared distances to those centers
    scores: Float32s  # (n_rows, k): squared distances within the subspace, less the point's squared length there
    own_scores: Float32s  # those of the guesses
    outside: Float32s  # the rest of the squared distance to each guess, in the same scale

    def rivals(self, slack: float) -> tuple[Labels, Labels]:
        """Return the pairs that are worth measuring, as places in the block and as centers."""
        limits = self.own_scores + slack * self.outside
        pairs = np.flatnonzero(self.scores <= limits[:, None]).astype(np.int32)
        return np.divmod(pairs, self.scores.shape[1])


class PrunedSearch:
    """A search of (k, d) centers for each of the points."""

    def __init__(self, points: Points, centers: Floats, subspace: Subspace, head_start: HeadStart | None) -> None:
        self._points = points
        self._centers = centers
        self._subspace = subspace
        self._head_start = head_start
        # A point x, with a 1 appended, times these gives |c|² - 2x·c for each center c.
        projected = subspace.project(Points(centers))
        self._factors = np.vstack([-2 * projected.T, np.einsum("ij,ij->i", projected, projected)])

    def run(self, random_state: RandomState) -> tuple[Labels, Floats] | None:
        """Return each point's center and squared distance to it, or None if an exact pass would be as quick."""
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            slack = self._choose_slack(random_state)
            if slack is None:
                return None
            rows = np.arange(len(self._points), dtype=np.int32)
            found = parallel.run(lambda block: self._search(block, slack), self._blocks(rows))
        labels, errors = zip(*found, strict=True)
        return np.concatenate(labels), np.concatenate(errors)

    def _blocks(self, rows: Labels) -> list[Labels]:
        return [rows[span] for span in parallel.spans(len(rows), BLOCK_CELLS, width=sum(self._centers.shape))]

    def _choose_slack(self, random_state: RandomState) -> float | None:
        """Return the slack that the probes need, or None if that leaves too many rivals to save time."""
        probes = random_state.stratified_rows(N_PROBES, len(self._points)).astype(np.int32)
        true_labels, true_errors = nearest(self._points[probes].rows, self._centers)
        guesses = self._guess(probes)
        lags = guesses.scores[np.arange(N_PROBES), true_labels] - guesses.own_scores
        needed_slacks = np.where(guesses.errors <= true_errors, 0, lags / guesses.outside)
        slack = max(float(np.sort(needed_slacks)[-1 - MAX_MISSED_PROBES]), 0)
        if not slack <= 1:
            return None

        k, n_features = self._centers.shape
        places, _ = guesses.rivals(slack)
        # Costs are in comparisons of a point with a center by BLAS, of which an exact pass takes k.
        cost = k * N_AXES / n_features + RIVAL_COST * len(places) / N_PROBES
        if self._head_start is None:
            cost += N_AXES
        return slack if cost < k else None

    def _search(self, rows: Labels, slack: float) -> tuple[Labels, Floats]:
        guesses = self._guess(rows)
        places, rivals = guesses.rivals(slack)
        block, block_places = self._points.block(rows)
        labeled_points.keep_nearer(block, block_places, self._centers, places, rivals, guesses.labels, guesses.errors)
        return guesses.labels, guesses.errors

    def _guess(self, rows: Labels) -> _Guesses:
        if self._head_start is None:
            projected = self._subspace.project_rows(self._points, rows)
        else:
            projected = self._head_start.projected[rows]
        scores = np.hstack([projected, np.ones((len(rows), 1), np.float32)]) @ self._factors

        places = np.arange(len(rows), dtype=np.int32)
        labels = np.full(len(rows), -1, np.int32)
        errors = np.empty(len(rows))
        block, block_places = self._points.block(rows)
        tries = [scores.argmin(axis=1).astype(np.int32)]
        if self._head_start is not None:
            tries.append(self._head_start.labels[rows])
        for rivals in tries:
            labeled_points.keep_nearer(block, block_places, self._centers, places, rivals, labels, errors)

        own_scores = scores[places, labels]
        inside = own_scores + np.einsum("ij,ij->i", projected, projected)
        outside = np.maximum(errors * self._subspace.frame.scale**2 - inside, 0).astype(np.float32)
        return _Guesses(labels, errors, scores, own_scores, outside)
