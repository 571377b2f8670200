"""The pruned search, on centers that are given."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances_argmin

from quantize.cluster.assign.pruned_search import PrunedSearch
from quantize.cluster.assign.subspace import find_subspace
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState


def search(decay, seed):
    """Search 512 centers for points whose spread along the n-th axis is n to the power of -`decay`."""
    generator = np.random.default_rng(seed)
    spreads = np.arange(1, 257) ** -decay
    rows = generator.normal(size=(5000, 256)) * spreads
    centers = 0.5 * generator.normal(size=(512, 256)) * spreads
    points = Points(rows.astype(np.float32))
    random_state = RandomState(seed)
    subspace = find_subspace(points, random_state)
    middles = subspace.project(Points(centers[:8])).astype(float)
    found = PrunedSearch(points, centers, subspace, middles=middles, head_start=None).run(random_state)
    return points.rows, centers, found


@pytest.mark.parametrize(("seed", "decay"), [(0, 0.5), (1, 0.6), (2, 1.0), (3, 3.0)])
def test_it_finds_the_nearest_center_of_99_percent(seed, decay):
    rows, centers, (labels, errors) = search(decay, seed)
    assert np.mean(labels == pairwise_distances_argmin(rows.astype(float), centers)) >= 0.99
    np.testing.assert_allclose(errors, ((rows - centers[labels]) ** 2).sum(axis=1))


def test_it_gives_up_where_the_subspace_tells_too_little():
    *_, found = search(decay=0.0, seed=0)
    assert found is None


def test_it_gives_up_where_float32_cannot_tell_the_centers_apart():
    generator = np.random.default_rng(0)
    latent = generator.normal(size=(5000, 6))
    latent[::20] = 3 + 1e-4 * latent[::20]
    rows = latent @ generator.normal(size=(6, 256)) + generator.normal(0, 1e-6, (5000, 256))
    centers = rows[:2000:4] * (1 + 1e-6)
    points = Points(rows)
    subspace = find_subspace(points, RandomState(0))
    middles = subspace.project(Points(centers[:8])).astype(float)
    assert PrunedSearch(points, centers, subspace, middles=middles, head_start=None).run(RandomState(0)) is None
