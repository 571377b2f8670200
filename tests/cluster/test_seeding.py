"""Greedy k-means++."""

import numpy as np
import pytest
from helpers import blobs, squared_distances

from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.seeding import kmeans_plusplus


def naive_kmeans_plusplus(rows, weights, given, draws):
    """Return the `given` seeds, and one more for each row of `draws`, which has a random number for each candidate."""
    seeds = list(given)
    for numbers in draws:
        errors = squared_distances(rows, seeds).min(axis=1)
        running_total = np.cumsum(weights * errors)
        candidates = rows[np.searchsorted(running_total, numbers * running_total[-1], side="right")]
        errors_left = weights @ np.minimum(errors[:, None], squared_distances(rows, candidates))
        seeds.append(candidates[errors_left.argmin()])
    return np.array(seeds)


@pytest.mark.parametrize("trials", [1, 4])
@pytest.mark.parametrize("width", [2, 9])
def test_seeds_are_those_of_the_textbook_method(width, trials):
    rows, _ = blobs(500, width, 6)
    rows = rows[np.argsort(rows[:, 0])]  # so that tiles are small, and many are skipped
    weights = np.random.default_rng(0).uniform(1, 5, len(rows))
    given = rows[:2]
    draws = RandomState(7).uniform(10 * trials).reshape(10, trials)

    seeds = kmeans_plusplus(Points(rows, weights), 12, trials, RandomState(7), given=given)
    np.testing.assert_array_equal(seeds, naive_kmeans_plusplus(rows, weights, given, draws))


def test_seeding_ends_when_every_distinct_point_is_a_seed():
    rows = np.tile([[0.0, 0.0], [1.0, 5.0], [2.0, 3.0]], (50, 1))
    seeds = kmeans_plusplus(Points(rows), 10, 3, RandomState(0))
    assert sorted(seeds.tolist()) == rows[:3].tolist()
