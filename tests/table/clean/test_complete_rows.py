"""Keeping the rows that have every value in use."""

import numpy as np
import pytest

from quantize.table.clean.complete_rows import keep_complete_rows


@pytest.fixture
def values():
    """Enough rows for several spans, with scattered gaps."""
    chance = np.random.default_rng(0)
    values = chance.uniform(size=(150_000, 4))
    values[values < 0.05] = np.nan
    return values


@pytest.mark.parametrize("overwrite", [False, True])
def test_only_the_columns_in_use_decide_which_rows_stay(values, overwrite):
    is_complete = ~np.isnan(values[:, [0, 2, 3]]).any(axis=1)
    expected = values[is_complete]
    kept = keep_complete_rows(values, columns=[0, 2, 3], has_weight=True, totals=np.array([], int), overwrite=overwrite)
    np.testing.assert_array_equal(kept.is_kept, is_complete)
    np.testing.assert_array_equal(kept.points.rows, expected[:, [0, 2]])
    np.testing.assert_array_equal(kept.points.weights, expected[:, 3])


def test_the_values_are_left_as_they_are_without_overwrite(values):
    before = values.copy()
    keep_complete_rows(values, columns=[0, 1], has_weight=False, totals=np.array([], int), overwrite=False)
    np.testing.assert_array_equal(values, before)


def test_a_total_above_empty_rows_is_left_out():
    values = np.array([[1.0], [2], [3], [np.nan]])
    kept = keep_complete_rows(values, columns=[0], has_weight=False, totals=np.array([2]), overwrite=False)
    assert kept.points.rows.tolist() == [[1], [2]]
