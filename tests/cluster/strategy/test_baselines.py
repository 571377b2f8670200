"""Wu's quantizer and the octree."""

import numpy as np
import pytest
from helpers import blobs

from quantize import kmeans


def error_about_means(groups):
    return sum(group.var(axis=0).sum() * len(group) for group in groups)


def test_wu_makes_the_cut_that_leaves_the_least_error():
    levels = np.random.default_rng(0).integers(0, 16, (300, 3)).astype(float)
    rows = levels ** [1, 1.2, 0.8]
    cuts = []
    for column in rows.T:
        for bound in np.unique(column)[1:]:
            cuts.append((rows[column < bound], rows[column >= bound]))
    best_halves = min(cuts, key=error_about_means)

    expected = sorted(half.mean(axis=0).tolist() for half in best_halves)
    np.testing.assert_allclose(sorted(kmeans(rows, 2, method="wu").centers.tolist()), expected)


def test_the_octree_folds_its_lightest_node_first():
    result = kmeans([[0, 0], [3, 3], [5, 5], [8, 8]], 3, weights=[9, 9, 1, 2], method="octree")
    assert sorted(result.centers.tolist()) == [[0, 0], [3, 3], [7, 7]]


@pytest.mark.parametrize("method", ["wu", "octree"])
def test_a_single_center_is_the_weighted_mean(method):
    result = kmeans([[0, 0], [4, 8]], 1, weights=[3, 1], method=method)
    assert result.centers.tolist() == [[1, 2]]


def test_wu_ranks_between_k_means_and_the_octree():
    rows, _ = blobs(5000, 3, 30, spread=2)
    errors = {method: kmeans(rows, 40, method=method).sse for method in ("kmeans", "wu", "octree")}
    assert errors["kmeans"] < errors["wu"] < errors["octree"]
