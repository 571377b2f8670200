"""The Lloyd loop, which `init` runs alone."""

import numpy as np
import pytest
from helpers import blobs, naive_lloyd, sse

from quantize import kmeans
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points


def test_init_runs_plain_lloyd():
    rows, _ = blobs(4000, 5, 4, spread=4)
    expected_centers, _ = naive_lloyd(rows, rows[:10])
    result = kmeans(rows, 10, init=rows[:10], tol=0)
    np.testing.assert_allclose(result.centers, expected_centers, atol=1e-10)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"tol": 0}, "nothing moved"), ({"tol": 0.05}, "tol"), ({"max_iter": 2}, "max-iter")],
)
def test_the_result_says_why_it_stopped(limit, reason):
    rows = np.random.default_rng(0).random((3000, 2))
    assert kmeans(rows, init=rows[:20], **limit).stop == reason


def test_an_empty_cluster_takes_the_point_farthest_from_its_center():
    result = kmeans([[0, 0], [0, 1], [9, 9]], init=[[0, 0], [500, 500]])
    assert result.centers.tolist() == [[0, 0.5], [9, 9]]


def test_the_observer_is_told_the_error_of_each_pass():
    rows, _ = blobs(500, 3, 4)
    seen = []
    result = lloyd(BruteForce(Points(rows)), rows[:6], LloydParams(tol=0, max_iter=5, observer=seen.append))
    assert len(seen) == result.passes
    assert [one.error for one in seen] == pytest.approx([sse(rows, one.centers) for one in seen])
