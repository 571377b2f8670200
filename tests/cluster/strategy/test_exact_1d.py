"""The exact solution for a single column."""

from itertools import combinations

import numpy as np
import pytest

from quantize import kmeans


def least_error(values, weights, k):
    """Return the least error of at most k clusters, by the plain O(k n²) dynamic program."""
    order = np.argsort(values)
    values = values[order]
    weights = weights[order]
    n_positions = len(values) + 1

    run_errors = np.full((n_positions, n_positions), np.inf)  # by start and stop
    for start, stop in combinations(range(n_positions), 2):
        offsets = values[start:stop] - values[start]
        mean = np.average(offsets, weights=weights[start:stop])
        run_errors[start, stop] = weights[start:stop] @ (offsets - mean) ** 2

    best = run_errors[0]  # by stop
    for _ in range(k - 1):
        with_one_more_run = (best[:, None] + run_errors).min(axis=0)
        best = np.minimum(best, with_one_more_run)
    return best[-1]


@pytest.mark.parametrize("seed", range(30))
def test_one_dimension_is_solved_exactly(seed):
    generator = np.random.default_rng(seed)
    kinds = [
        generator.normal(size=50),
        np.arange(48.0),  # every price ties
        generator.lognormal(0, 4, 50),
        generator.integers(0, 12, 50).astype(float),  # values repeat
        1.7e9 * generator.integers(0, 2, 50) + generator.integers(0, 999, 50) / 1024,  # small steps on a large value
    ]
    values = kinds[seed % len(kinds)]
    is_weighted = seed % 2 == 1
    weights = generator.uniform(0.1, 9, len(values)) if is_weighted else np.ones(len(values))
    k = generator.integers(1, 30)
    assert kmeans(values, k, weights).sse == pytest.approx(least_error(values, weights, k), rel=1e-7, abs=1e-12)


def test_many_evenly_spaced_values_are_cut_evenly():
    assert kmeans(np.arange(70_000), 7).weights.tolist() == [10_000] * 7
