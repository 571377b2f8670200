"""Each column's variance, against NumPy's."""

import numpy as np

from quantize.cluster.points import Points
from quantize.table.features.variance import ColumnVariances


def test_parts_merge_into_the_weighted_variance_of_the_whole():
    chance = np.random.default_rng(0)
    rows = chance.normal([0, 1e9], [1, 50], (1000, 2))
    weights = chance.uniform(size=1000)
    parts = [ColumnVariances.of(Points(rows[span], weights[span])) for span in (slice(0, 10), slice(10, None))]
    expected = np.sqrt(np.cov(rows.T, aweights=weights, ddof=0).diagonal())
    np.testing.assert_allclose(ColumnVariances.total(parts).scales(), expected, rtol=1e-8)


def test_a_constant_column_has_a_scale_of_one():
    rows = np.full((1000, 1), 0.1)
    assert ColumnVariances.of(Points(rows)).scales() == (1,)
