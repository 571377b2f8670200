"""A small table is polished until it is as good as several restarts would make it."""

import numpy as np
import pytest
from helpers import squared_distances
from sklearn import cluster, datasets, preprocessing

from quantize import kmeans


@pytest.mark.parametrize("k", [2, 5, 7, 10])
@pytest.mark.parametrize("prepare", [np.asarray, preprocessing.scale], ids=["raw", "scaled"])
@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_one_fit_does_as_well_as_ten_of_scikit_learns(load, prepare, k):
    points = prepare(load().data)
    reference = cluster.KMeans(k, n_init=10, random_state=0).fit(points)
    assert kmeans(points, k).sse <= 1.001 * reference.inertia_


@pytest.mark.parametrize("seed", range(8))
def test_no_single_point_gains_by_moving(seed):
    """This is Hartigan's rule, which counts on both means following the point. It is stricter than Lloyd's."""
    generator = np.random.default_rng(seed)
    points = generator.normal(size=(150, 2 + seed))
    weights = generator.integers(1, 2 + seed, 150)
    result = kmeans(points, 6, weights=weights, seed=seed)

    # Each of these changes of the error is for one unit of the point's weight.
    squares = squared_distances(points, result.centers)
    own = (np.arange(len(points)), result.labels)
    own_weights = result.weights[result.labels]
    remaining_weights = np.maximum(own_weights - weights, 1e-9)  # a point may be alone in its cluster
    saved_by_leaving = squares[own] * own_weights / remaining_weights
    added_by_joining = squares * result.weights / (result.weights + weights[:, None])
    added_by_joining[own] = np.inf
    assert (saved_by_leaving <= added_by_joining.min(axis=1) * (1 + 1e-5)).all()
