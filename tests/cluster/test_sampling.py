"""Weighted samples."""

import numpy as np
import pytest

from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.sampling import sample

N_POINTS = 50_000
SIZE = 2000


@pytest.fixture(scope="module")
def rows():
    return np.random.default_rng(0).normal(size=(N_POINTS, 2))


def about_origin(rows):
    """Return the rows' labels and squared errors under a single center at the origin."""
    return np.zeros(len(rows), np.int32), (rows**2).sum(axis=1)


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_stands_for_all_the_points(rows, weighted, stratified):
    points = Points(rows, 1 + np.abs(rows[:, 0])) if weighted else Points(rows)
    drawn = sample(points, SIZE, RandomState(0), about_origin(rows) if stratified else None)
    assert len(drawn) == pytest.approx(SIZE, rel=0.15)
    assert drawn.weights.sum() == pytest.approx(points.sample_weight.sum(), rel=0.05)
    assert drawn.weights @ drawn.rows**2 == pytest.approx(points.sample_weight @ rows**2, rel=0.1)


def test_a_stratified_sample_keeps_an_outlier_at_its_own_weight(rows):
    rows = rows.copy()
    rows[123] = 1000
    drawn = sample(Points(rows), SIZE, RandomState(0), about_origin(rows))
    assert drawn.weights[drawn.rows[:, 0] == 1000].tolist() == [1]
