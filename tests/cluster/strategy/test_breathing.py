"""Breathing, which finds what Lloyd alone would miss."""

import numpy as np
import pytest
from helpers import naive_lloyd, sse

from quantize import kmeans


@pytest.mark.parametrize("seed", range(10))
def test_breathing_finds_the_planted_clusters(seed):
    generator = np.random.default_rng(99)
    lattice = np.indices((7, 7)).reshape(2, -1).T * 5.0
    planted = lattice + generator.normal(0, 0.4, (49, 2))
    rows = planted.repeat(60, axis=0) + generator.normal(size=(49 * 60, 2))
    best_centers, _ = naive_lloyd(rows, planted)
    assert kmeans(rows, 49, seed=seed).sse < 1.001 * sse(rows, best_centers)
