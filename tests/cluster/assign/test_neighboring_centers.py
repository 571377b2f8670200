"""The assigner that compares a cluster's points only with the neighboring centers."""

import numpy as np
from helpers import blobs, squared_distances

from quantize import kmeans
from quantize.cluster.assign.neighboring_centers import NeighborAssigner
from quantize.cluster.assign.shortlists import Frame
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points

N_NEIGHBORS = 32


def started(rows, centers, labels=None):
    """Return an assigner that has these labels, or else each row at its nearest center."""
    if labels is None:
        labels = squared_distances(rows, centers).argmin(axis=1)
    assigner = NeighborAssigner(
        Points(rows), Frame(np.zeros(rows.shape[1]), 1.0), n_neighbors=N_NEIGHBORS, spherical=False
    )
    assigner.start(labels.astype(np.int32), centers)
    return assigner


def assert_tally_is_of_the_labels(assigner, rows):
    labels = assigner.labels()
    errors = ((rows - assigner.centers[labels]) ** 2).sum(axis=1)
    np.testing.assert_array_equal(assigner.tally.weights, np.bincount(labels))
    np.testing.assert_allclose(assigner.tally.errors, np.bincount(labels, errors), atol=1e-8)


def test_centers_that_stand_still_cost_nothing():
    rows, _ = blobs(4000, 8, 40)
    centers = kmeans(rows, 40).centers
    assigner = started(rows, centers)
    assert assigner.assign(centers.copy()).evaluations == len(rows) * N_NEIGHBORS
    assert assigner.assign(centers.copy()).evaluations == 0


def test_each_center_lists_itself_then_its_nearest_other():
    rows, centers = blobs(1000, 8, 50)
    assigner = started(rows, centers)
    assigner.assign(centers)
    by_distance = squared_distances(centers, centers).argsort(axis=1)
    np.testing.assert_array_equal(assigner.neighbors[:, :2], by_distance[:, :2])


def test_a_cluster_that_all_its_points_would_leave_keeps_one():
    rows, centers = blobs(500, 8, 10)
    centers = np.vstack([centers, np.full(8, 100.0)])
    labels = squared_distances(rows, centers).argmin(axis=1)
    labels[:5] = 10
    assert started(rows, centers, labels).assign(centers).weights[10] == 1


def test_lloyd_refills_an_empty_cluster():
    rows, centers = blobs(1000, 8, 50)
    centers = np.vstack([centers, np.full(8, 100.0)])
    assigner = started(rows, centers)
    result = lloyd(assigner, centers, LloydParams(tol=0, max_iter=5))
    assert np.count_nonzero(result.tally.weights) == 51
    assert_tally_is_of_the_labels(assigner, rows)


def test_lloyd_drops_an_empty_cluster_that_no_point_needs():
    centers = np.eye(8)
    rows = np.delete(centers, 2, axis=0).repeat(3, axis=0)
    assigner = started(rows, centers)
    result = lloyd(assigner, centers, LloydParams(tol=0, max_iter=5))
    np.testing.assert_array_equal(result.centers[assigner.labels()], rows)
    assert result.tally.weights.tolist() == [3] * 7


def test_an_exact_pass_mends_labels_that_are_far_off():
    rows, centers = blobs(2000, 8, 100)
    assigner = started(rows, centers, labels=np.arange(len(rows)) % 100)
    assigner.exact_pass(centers)
    np.testing.assert_array_equal(assigner.labels(), squared_distances(rows, centers).argmin(axis=1))
    assert_tally_is_of_the_labels(assigner, rows)
