"""Fits by way of a summary, which must not lose what is rare and far away."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails

from quantize import kmeans


@pytest.mark.parametrize(("effort", "allowed_ratio"), [("fast", 1.5), ("default", 1.1)])
@pytest.mark.parametrize("width", [2, 16])
def test_summaries_keep_the_tails(effort, allowed_ratio, width):
    rows = heavy_tails(100_000, width)
    # Only the first two columns have tails, so a good fit spends its centers on those, and leaves the rest whole.
    distinct, counts = np.unique(rows[:, :2], axis=0, return_counts=True)
    tail_error = kmeans(distinct, 12, counts, effort="best").sse
    other_columns = rows[:, 2:]
    other_error = ((other_columns - other_columns.mean(axis=0)) ** 2).sum()
    assert kmeans(rows, 12, effort=effort).sse < (tail_error + other_error) * allowed_ratio


def test_a_few_far_points_that_no_sample_holds_get_a_center():
    rows, _ = blobs(200_000, 8, 5, spread=0.1)
    rows[1234:1237] = 40
    assert [40] * 8 in kmeans(rows, 6).centers.tolist()
