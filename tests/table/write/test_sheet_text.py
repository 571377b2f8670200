"""A sheet's cells as they are written out again."""

import pytest
from table_read_helpers import labeled_as_parquet, workbook

from quantize import reduce_table

TAGGED = [["tag", "x"], ["@a", 1], ["#b", "-3"], ["c", "-"]]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("quantize.table.read.workbook.BATCH_ROWS", 2)


def test_text_in_a_csv_is_neither_a_formula_nor_a_comment():
    assert reduce_table(workbook(one=TAGGED), 1, emit="labels").data == b'tag,x,cluster\n\'@a,1,0\n"#b",-3,0\nc,-,\n'


def test_text_in_json_stays_as_it_is():
    assert b'"@a"' in reduce_table(workbook(one=TAGGED), 1, emit="labels", format="jsonl").data


def test_numbers_are_written_with_the_users_decimal_mark():
    labeled = reduce_table(workbook(one=[["x"], [1.5], [2]]), 1, decimal=",", emit="labels").data
    assert labeled == b'x,cluster\n"1,5",0\n2,0\n'


def test_cells_that_are_not_clustered_keep_their_types(small_batches):
    rows = [["x", "zip", "paid", "mixed"], [1, "123", True, 5], [2, "456", False, 6], [3, "789", None, "none"]]
    table = labeled_as_parquet(workbook(one=rows), 1, columns="x").to_pydict()
    assert table["zip"] == ["123", "456", "789"]
    assert table["paid"] == [True, False, None]
    assert table["mixed"] == ["5", "6", "none"]


def test_numbers_are_spelled_alike_in_every_batch(small_batches):
    numbers = [0.1, 0.0001, 0, 1e-7, -2.5, 9_999_999_999, 12_345_678_901, 3, 0.333333333333333, 1e20, 7]
    rows = [[None, number, index] for index, number in enumerate(numbers)]
    data = workbook(one=[[], [], [None, "x", "y"], *rows])
    lines = reduce_table(data, 1, columns="y", emit="labels").data.decode().split()
    assert lines == ["x,y,cluster", *(f"{number!r},{index},0" for index, number in enumerate(numbers))]


def test_members_are_counted_among_rows_and_not_among_blank_lines():
    rows = [["tag", "x"], ["a", 1], [], ["b", 2], ["c", 3], [], ["d", 20], [], ["Source: a survey"]]
    members = reduce_table(workbook(one=rows), 2, emit="members").data
    assert members == b"tag,x,cluster,count\nb,2,0,3\nd,20,1,1\n"
