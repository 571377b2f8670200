"""Fits by way of a summary, which must not lose what is rare and far away."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails, squared_distances

from quantize import kmeans
from quantize.cluster.strategy import regions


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


def test_a_fit_by_regions_on_a_sample_labels_all_the_points_exactly(monkeypatch):
    refine_on_sample = regions._refine_on_sample
    outcomes = []

    def recording_refine(*arguments, **keywords):
        outcomes.append(refine_on_sample(*arguments, **keywords))
        return outcomes[-1]

    monkeypatch.setattr(regions, "_refine_on_sample", recording_refine)
    rows, _ = blobs(103_000, 16, 30, spread=4)
    result = kmeans(rows, 256, effort="fast")
    assert outcomes[0] is not None

    checked = slice(None, None, 100)
    nearest = squared_distances(rows[checked], result.centers).argmin(axis=1)
    np.testing.assert_array_equal(result.labels[checked], nearest)
