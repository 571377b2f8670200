"""Tallies, against sums that NumPy takes directly."""

import pickle

import numpy as np
import pytest
from helpers import blobs

from quantize import parallel
from quantize.cluster.points import Points
from quantize.cluster.tally import Tally

K = 5


def reference_table(points, labels, centers):
    offsets = points.rows - centers[labels]
    terms = np.column_stack([offsets, np.ones(len(points)), (offsets**2).sum(axis=1)])
    return np.array([points.weights[labels == label] @ terms[labels == label] for label in range(K)])


@pytest.fixture
def clustering():
    """Weighted points that are enough for several shards, their labels, and the centers."""
    generator = np.random.default_rng(0)
    rows, centers = blobs(6000, 100, K)
    points = Points(rows, generator.uniform(0.5, 2, len(rows)))
    return points, generator.integers(K, size=len(rows)).astype(np.int32), centers


def tally_of(points, labels, centers):
    tally = Tally.empty(centers)
    tally.add_points(points, centers, rows=np.arange(len(points)), labels=labels)
    return tally


def test_points_that_are_added_on_threads_are_each_counted_once(clustering):
    with parallel.thread_limit(3):
        tally = tally_of(*clustering)
    np.testing.assert_allclose(tally.table, reference_table(*clustering), atol=1e-8)


def test_moved_points_leave_their_old_clusters(clustering):
    points, labels, centers = clustering
    tally = tally_of(points, labels, centers)
    rows = np.arange(0, len(points), 3)
    new_labels = labels.copy()
    new_labels[rows] = 2
    tally.move_points(points, centers, rows=rows, old=labels[rows], new=new_labels[rows])
    np.testing.assert_allclose(tally.table, reference_table(points, new_labels, centers), atol=1e-8)


def test_a_shifted_tally_is_that_about_the_new_centers(clustering):
    points, labels, centers = clustering
    shifted = tally_of(points, labels, centers).shifted(centers, centers + 0.5)
    np.testing.assert_allclose(shifted.table, reference_table(points, labels, centers + 0.5), atol=1e-8)


@pytest.mark.parametrize("spherical", [False, True])
def test_a_tally_is_taken_about_the_means(clustering, spherical):
    points, labels, centers = clustering
    members = [labels == label for label in range(K)]
    means = np.array([np.average(points.rows[mask], axis=0, weights=points.weights[mask]) for mask in members])
    if spherical:
        means /= np.linalg.norm(means, axis=1, keepdims=True)
    about_means = tally_of(points, labels, centers).about_means(centers, spherical=spherical)
    np.testing.assert_allclose(about_means.table, reference_table(points, labels, means), atol=1e-8)


def test_a_pickled_tally_keeps_its_parts_as_views():
    tally = pickle.loads(pickle.dumps(Tally(np.zeros((2, 3)))))
    tally.weights[0] = 7
    assert tally.table.tolist() == [[0, 7, 0], [0, 0, 0]]
