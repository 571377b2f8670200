"""Fits by way of a summary, which must not lose what is rare and far away."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails, squared_distances
from sklearn.cluster import KMeans

from quantize import kmeans
from quantize.cluster.strategy import regions


@pytest.mark.parametrize(("effort", "allowed_ratio"), [("fast", 1.5), ("default", 1.1)])
@pytest.mark.parametrize("width", [2, 16])
def test_summaries_keep_the_tails(effort, allowed_ratio, width):
    """A summary that lost the tails would end at hundreds of times the reference, whatever the seed.

    One fit may still end in a local optimum: with two columns and the default effort, 17 of 40 seeds end more than 2%
    above the reference, and the worst 5.6%. So every seed must come near it, and the best of eight within 2%.
    """
    rows = heavy_tails(100_000, width)
    # Only the first two columns have tails, so a good fit spends its centers on those, and leaves the rest whole.
    distinct, counts = np.unique(rows[:, :2], axis=0, return_counts=True)
    tail_error = KMeans(12, n_init=10, random_state=0).fit(distinct, sample_weight=counts).inertia_
    reference = tail_error + len(rows) * rows[:, 2:].var(axis=0).sum()

    ratios = [kmeans(rows, 12, effort=effort, seed=seed).sse / reference for seed in range(8)]
    assert max(ratios) < allowed_ratio
    assert min(ratios) < 1.02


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
