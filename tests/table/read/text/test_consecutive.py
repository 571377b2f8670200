"""A first line of consecutive whole numbers, which may be names or data."""

import pytest

from quantize import reduce_table


@pytest.mark.parametrize(
    ("first", "below", "are_names"),
    [
        ("0,1,2,3", "5,9,2,7\n8,,1,3\n4,4,4,4\n", True),
        ("400,401,402,403,404", "5,9,2,7,1\n8,1,1,3,0\n", True),
        ("1,2", "0.5,1.5\n2.5,\n3.5,4.5\n5.5,6.5\n", True),
        ("0,1,2", "9,200,31\n" * 30, True),
        ("1,2,3,4", "5,6,7,8\n9,10,11,12\n", False),
        ("1,2,3,4", "2,1,4,3\n4,3,1,2\n", False),
        ("1,2", "3,7\n5,6\n9,9\n8,1\n", False),
        ("1,2,3", "10,20,30\n7,7,7\n", False),
        ("1,2,3,4", "5,3,2,1\n4,4,1,5\n2,5,5,1\n", False),
        ("0,1,2,3", "4,3,2,1\n4,4,1,0\n2,0,0,1\n", False),
        ("3,4,5,6,7", "10,3,2,1,9\n4,8,1,5,5\n", False),
        ("1,2,3,4", "4.5,3,2,1\n4,4,1.5,5\n2,5,5,1\n", False),
        ("1,2,3", "5,1,4\n2,2,3\n" * 15, False),
        ("0,1,2,3", "50,93,2,71\n0,44,18,5\n", True),
        ("1,2,3,4", "55,53,52,51\n54,54,51,55\n", True),
        ("1,2,3,4,5,6,7,8,9,10,11,12", "5,9,2,7,1,14,3,8,8,0,2,11\n" * 3, True),
    ],
)
def test_consecutive_numbers_are_names_only_above_other_data(first, below, are_names):
    model = reduce_table(f"{first}\n{below}".encode(), 1)
    assert (model.names == tuple(first.split(","))) == are_names
    assert any("--no-header" in notice for notice in model.notices) == are_names


def test_a_long_run_that_is_taken_for_a_row_gets_a_notice():
    notices = reduce_table(b"1,2,3,4\n5,3,2,1\n4,4,1,5\n", 1).notices
    assert "took 1, 2, 3, 4 for a row; --header reads that line as names" in notices
