"""The summary of a run of rows, and the rule for totals."""

import numpy as np
import pytest

from quantize.table.clean.row_stats import RowStats
from quantize.table.read.batch import Batch
from quantize.table.read.total_words import claims_of_cells

GAP = np.nan


def stats_of(*batches, last_says=""):
    """Return the stats of batches of rows, the very last of which has this label."""
    labels = [[""] * len(rows) for rows in batches]
    labels[-1][-1] = last_says
    parts = zip(batches, labels, strict=True)
    return RowStats.joined(
        RowStats.of(Batch(np.array(rows, float), claims=claims_of_cells(own))) for rows, own in parts
    )


def test_rows_without_any_value_are_counted():
    assert stats_of([[1, GAP], [GAP, GAP]], [[GAP, GAP]]).n_empty == 2


def test_the_last_row_is_the_one_before_any_empty_rows():
    stats = stats_of([[1, 2], [3, 4], [GAP, GAP]], [[GAP, GAP]])
    assert stats.last_row == 1


def test_codes_for_no_value_are_kept_out_of_a_columns_range():
    columns = stats_of([[5], [-9999]], [[7], [1e20]]).columns
    assert (columns.low[0], columns.high[0]) == (5, 7)
    assert (columns.low_code[0], columns.high_code[0]) == (-9999, 1e20)


@pytest.mark.parametrize(
    "last_row",
    [
        pytest.param([12, 1], id="sums one column"),
        pytest.param([4, 20], id="averages every column"),
        pytest.param([7, GAP], id="tops every column that it fills"),
    ],
)
def test_a_row_that_says_so_is_a_total_if_its_numbers_agree(last_row):
    assert stats_of([[2, 10], [4, 20]], [[6, 30], last_row], last_says="Total").find_totals().tolist() == [3]


def test_a_row_that_only_says_so_is_no_total():
    assert not stats_of([[2, 10], [4, 20], [6, 30], [3, 25]], last_says="Total").find_totals().size


def test_a_row_that_only_sums_the_others_is_no_total():
    assert not stats_of([[2, 10], [4, 20], [6, 30]]).find_totals().size
