"""Records and lazy frames as sources, and one record to predict."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from quantize import reduce_table

RECORDS = [{"name": "a", "x": 0, "y": 0}, {"y": 2, "x": 0}, {"x": 10, "y": 10}, {"x": 10, "y": 12.0, "name": None}]
CENTERS = [[0, 1], [10, 11]]


@pytest.mark.parametrize(
    "source",
    [RECORDS, pl.LazyFrame(RECORDS), [pl.LazyFrame(RECORDS[:2]), pl.LazyFrame(RECORDS[2:])]],
    ids=["records", "a lazy frame", "two lazy frames"],
)
def test_it_is_a_source(source):
    assert reduce_table(source, 2).centers.tolist() == CENTERS


@pytest.mark.parametrize(
    "row", [{"y": 9, "x": 9.5, "name": "b"}, pd.Series({"name": "b", "y": 9, "x": 9}), [9, 9], np.array([9, 9.0])]
)
def test_one_row_gets_one_label(row):
    assert reduce_table(RECORDS, 2).predict(row).tolist() == [1]


def test_a_record_with_a_gap_gets_no_cluster():
    assert reduce_table(RECORDS, 2).predict({"x": 9, "y": None}).tolist() == [-1]


def test_a_record_may_hold_only_a_vector():
    model = reduce_table([{"name": "a", "v": [0.0, 1]}, {"name": "b", "v": [10.0, 11]}], 2)
    assert model.predict({"v": [9, 9]}).tolist() == [1]


def test_flat_numbers_are_rows_where_there_is_one_column():
    assert reduce_table([0, 10], 2).predict([9, 1]).tolist() == [1, 0]


def test_records_may_hold_only_an_embedding():
    assert reduce_table([{"v": [row + 0.5] * 40} for row in range(3)], 2).centers.shape == (2, 40)
