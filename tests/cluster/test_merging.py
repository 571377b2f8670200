"""Merging centers that are close, or cheap to merge."""

from itertools import combinations

import numpy as np
import pytest
from helpers import blobs, squared_distances

from quantize import kmeans
from quantize.cluster.merging import merge_cheapest, merge_close, merge_within_budget

# Merging the first two adds an error of 50, though they are the closest. Merging the last two adds 8.
CENTERS = np.array([[0.0], [1.0], [20.0], [24.0]])
WEIGHTS = np.array([100.0, 100.0, 1.0, 1.0])


def naive_merge_close(centers, weights, distance, n_locked):
    """Return the centers after merging the closest pair again and again, with all distances measured anew each time."""
    centers = centers.copy()
    weights = weights.copy()
    while True:
        squares = squared_distances(centers, centers)
        squares[np.tril_indices(len(centers))] = np.inf  # so that each pair counts once, the earlier center first
        squares[:, :n_locked] = np.inf
        kept, removed = np.unravel_index(squares.argmin(), squares.shape)
        if squares[kept, removed] >= distance**2:
            return centers
        if kept >= n_locked:
            centers[kept] = np.average(centers[[kept, removed]], axis=0, weights=weights[[kept, removed]])
        weights[kept] += weights[removed]
        centers = np.delete(centers, removed, axis=0)
        weights = np.delete(weights, removed)


@pytest.mark.parametrize("seed", range(5))
def test_merging_leaves_no_close_pair(seed):
    rows, _ = blobs(2000, 2, 6, seed)
    result = kmeans(rows, 40, merge=3)
    distances = [np.linalg.norm(one - other) for one, other in combinations(result.centers, 2)]
    assert min(distances) >= 3
    assert result.weights.sum() == len(rows)


def test_centers_merge_at_their_weighted_mean():
    result = kmeans([0, 1, 50], 3, weights=[3, 1, 1], merge=2)
    assert result.centers.tolist() == [[0.25], [50]]


@pytest.mark.parametrize("seed", range(8))
def test_the_closest_pair_merges_first(seed):
    generator = np.random.default_rng(seed)
    centers = generator.random((60, 2))
    weights = generator.uniform(1, 9, 60)
    n_locked = seed % 3
    merged = merge_close(centers, weights, 0.2, n_locked)
    np.testing.assert_allclose(merged, naive_merge_close(centers, weights, 0.2, n_locked))


def test_the_cheapest_merge_goes_by_weight_as_well_as_distance():
    assert merge_cheapest(CENTERS, WEIGHTS, count=1, n_locked=0).tolist() == [[0], [1], [22]]


def test_a_locked_center_takes_another_in_without_moving():
    assert merge_cheapest(CENTERS, WEIGHTS, count=1, n_locked=3).tolist() == [[0], [1], [20]]


@pytest.mark.parametrize(("budget", "n_left"), [(7.9, 4), (8, 3), (57.9, 3), (58, 2)])
def test_merges_stop_at_the_budget(budget, n_left):
    assert len(merge_within_budget(CENTERS, WEIGHTS, budget, n_locked=0)) == n_left
