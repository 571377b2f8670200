"""Greedy set cover on samples, which finds the centers that cover many wide points each."""

import numpy as np

from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.points import Points, unit_rows
from quantize.cluster.random_state import RandomState

SAMPLE_POINTS = 1500  # all their pairs are compared
NEIGHBORHOOD_SIZES = (2, 6, 24, 96, 384)  # the mean of a point's so many nearest is a candidate center
MIN_GAIN = 3  # sampled points that a center must cover, since two may be together by chance
MIN_COVERED_SHARE = 0.2  # of the points that are left, which a round must cover to be worth its pass over them
MAX_ROUNDS = 24


def covering_centers(points: Points, centers: Floats, radius: float) -> Labels:
    """Return each point's nearest of (k, d) centers, or -1 if that is beyond the radius."""
    labels, squares = nearest(points.rows, centers)
    return np.where(squares <= radius * radius, labels, np.int32(-1))


def cover_crowds(
    points: Points, radius: float, random_state: RandomState, *, on_points: bool, spherical: bool
) -> tuple[Floats, Labels]:
    """Return centers that cover many points each, and each point's one of them, or -1 for a point that is left."""
    centers = np.empty((0, points.n_features))
    labels = np.full(len(points), -1, np.int32)
    left = np.arange(len(points))
    for _ in range(MAX_ROUNDS):
        is_all = len(left) <= SAMPLE_POINTS
        drawn = left if is_all else left[random_state.stratified_rows(SAMPLE_POINTS, len(left))]
        sample = np.asarray(points.rows[drawn], np.float64)
        candidates = sample if on_points else _candidates(sample, spherical=spherical)
        covers = _squared_distances(candidates, sample) <= radius * radius
        chosen = _choose(covers, min_gain=2 if is_all else MIN_GAIN)
        if not chosen or (not is_all and covers[chosen].any(axis=0).mean() < MIN_COVERED_SHARE):
            break

        found = covering_centers(points[left], candidates[chosen], radius)
        labels[left] = np.where(found < 0, -1, found + len(centers))
        centers = np.concatenate([centers, candidates[chosen]])
        left = left[found < 0]
        if is_all or not len(left) or np.mean(found >= 0) < MIN_COVERED_SHARE:
            break
    return centers, labels


def _candidates(sample: Floats, *, spherical: bool) -> Floats:
    """Return the sampled points, and the means of their neighborhoods, which in many dimensions cover far more."""
    squares = _squared_distances(sample, sample)
    ascending = np.sort(squares, axis=1)
    candidates = [sample.mean(axis=0, keepdims=True)]
    for size in NEIGHBORHOOD_SIZES:
        if size < len(sample):
            step = 1 + size // 8  # large neighborhoods overlap so much that a few stand for all
            is_neighbor = squares[::step] <= ascending[::step, size - 1, None]
            candidates.append(is_neighbor @ sample / is_neighbor.sum(axis=1, keepdims=True))
    means = np.concatenate(candidates)
    if spherical:
        units, has_direction = unit_rows(means)
        means = np.asarray(units[has_direction], np.float64)
    return np.concatenate([means, sample])


def _squared_distances(centers: Floats, rows: Floats) -> Floats:
    """Return the (centers, rows) squared distances, as well as dot products give them."""
    origin = np.median(rows, axis=0)
    centers = centers - origin
    rows = rows - origin
    squares: Floats = (-2 * centers) @ rows.T
    squares += np.einsum("ij,ij->i", centers, centers)[:, None]
    squares += np.einsum("ij,ij->i", rows, rows)
    return squares


def _choose(covers: Mask, *, min_gain: int) -> list[int]:
    """Take the candidate that covers most uncovered points, again and again. `covers` is (candidates, points)."""
    gains = np.count_nonzero(covers, axis=1)
    is_uncovered = np.ones(covers.shape[1], bool)
    chosen = []
    while gains.max() >= min_gain:
        best = int(gains.argmax())
        chosen.append(best)
        newly_covered = covers[best] & is_uncovered
        gains -= np.count_nonzero(covers[:, newly_covered], axis=1)
        is_uncovered &= ~newly_covered
    return chosen
