"""The search for the very best clustering of few points."""

import numpy as np
import pytest
from helpers import blobs, squared_distances, sse

from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy.polishing import polish


def test_no_single_move_improves_polished_centers():
    rows, _ = blobs(150, 5, 4, spread=6)
    centers, _ = polish(Points(rows), rows[:8], 1, RandomState(0))
    squares = squared_distances(rows, centers)
    labels = squares.argmin(axis=1)
    sizes = np.bincount(labels)
    for own, row_squares in zip(labels, squares, strict=True):
        freed = row_squares[own] * sizes[own] / (sizes[own] - 1)
        added = np.delete(row_squares * sizes / (sizes + 1), own)
        assert added.min() > freed * (1 - 1e-5)


def test_centers_that_start_in_one_blob_end_in_every_blob():
    rows, true_centers = blobs(400, 2, 8, spread=0.05)
    start = rows[np.argsort(rows[:, 0])[:8]]
    centers, _ = polish(Points(rows), start, 1, RandomState(0))
    assert sse(rows, centers) <= sse(rows, true_centers)


def test_the_errors_of_swaps_are_in_the_units_of_the_points():
    rows, _ = blobs(200, 3, 4)
    weights = np.full(len(rows), 7.0)
    centers, swap_errors = polish(Points(rows, weights), rows[:4], 1, RandomState(0))
    assert swap_errors.min() == pytest.approx(sse(rows, centers, weights), rel=1e-4)


def test_centers_are_kept_if_there_are_fewer_distinct_points():
    rows = np.array([[0.0, 0.0], [1.0, 1.0]]).repeat(5, axis=0)
    start = np.array([[0.0, 0.0], [1.0, 1.0], [9.0, 9.0]])
    centers, _ = polish(Points(rows), start, 1, RandomState(0))
    np.testing.assert_array_equal(centers, start)
