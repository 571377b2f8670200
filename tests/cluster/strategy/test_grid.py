"""Summaries by the cells of a grid."""

import numpy as np
import pytest
from helpers import blobs

from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy import grid


@pytest.mark.parametrize("width", [2, 3, 4])
def test_a_summary_keeps_the_sums_of_the_points(width):
    rows, _ = blobs(70_000, width, 5)  # which is more than one shard
    weights = np.random.default_rng(0).uniform(1, 3, len(rows))
    summary = grid.summarize(Points(rows, weights), 20, 640, RandomState(0))
    assert len(summary) < len(rows) / 10
    assert summary.weights.sum() == pytest.approx(weights.sum())
    assert summary.weights @ summary.rows == pytest.approx(weights @ rows)


def test_an_outlier_has_a_cell_of_its_own():
    rows, _ = blobs(20_000, 2, 5)
    rows[123] = [1e6, -1e6]
    summary = grid.summarize(Points(rows), 20, 640, RandomState(0))
    assert [1e6, -1e6] in summary.rows.tolist()
