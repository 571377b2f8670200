"""The rules for missing values, mostly empty columns, and codes such as -9999."""

import numpy as np
import pytest
from helpers import read_rows, rows
from table_read_helpers import BODY, BODY_ROWS, MANY_LINES

from quantize import QuantizeError, reduce_table

ARRAY_WITH_CODE = np.array([[1, 2], [3, 4], [-999.9, 5]], np.float32)


@pytest.mark.parametrize(
    "text", ["x,y\n1,10\n...,4\n3,12\n5,*****\n101,50\n.,.\n103,52\n", "x,y,z\n1,10,\n3,12,7\n101,50,NA\n103,52,\n"]
)
def test_what_is_missing_is_left_out(text):
    assert read_rows(text) == (("x", "y"), BODY_ROWS)


def test_losing_most_rows_stops_a_fit():
    with pytest.raises(QuantizeError, match="lose 3 of its 4 rows to missing values in x, y, z"):
        read_rows("x,y,z\n1,,3\n,2,3\n1,2,3\n1,2,\n")


def test_a_column_that_begins_empty_is_kept_if_most_rows_fill_it():
    _, found = read_rows("x,y\n" + "1,\n" * 400_000 + "3,4\n" * 400_001)
    assert len(found) == 400_001


def test_a_column_that_begins_full_is_dropped_if_most_rows_lack_it():
    names, _ = read_rows("x,y\n" + "3,4\n" * 300_000 + "1,\n" * 400_000)
    assert names == ("x",)


def test_a_mostly_empty_column_costs_no_rows():
    model = reduce_table(b"x,y,z\n1,,1\n2,,\n3,9,3\n4,,4\n5,,5\n", 1, emit="labels")
    assert model.labels.tolist() == [0, -1, 0, 0, 0]
    assert [row[-1] for row in rows(model.data)[1:]] == ["0", "", "0", "0", "0"]
    assert model.notices[:2] == ["left out column y, mostly empty", "left out 1 row with a missing value in z"]


@pytest.mark.parametrize("code", ["-9999", "9999", "-999.25", "-32768", "1e+20"])
def test_a_code_far_outside_its_column_stops_a_fit_with_advice_that_works(code):
    text = f"x,y\n1,10\n3,{code}\n{MANY_LINES}2,12\n"
    with pytest.raises(QuantizeError, match=r"column y holds .* --missing") as raised:
        read_rows(text)
    suggested = str(raised.value).split("--missing ")[1].split()[0]
    _, without_code = read_rows(text, missing=suggested)
    assert len(without_code) == 300_002
    _, with_code = read_rows(text, missing="")
    assert len(with_code) == 300_003


def test_a_code_in_an_array_stops_a_fit():
    with pytest.raises(QuantizeError, match=r"--missing -999\.9 "):
        reduce_table(ARRAY_WITH_CODE, 1)


def test_a_code_matches_in_single_precision():
    assert reduce_table(ARRAY_WITH_CODE, 1, missing=[-999.9]).labels.tolist() == [0, 0, -1]


def test_a_code_may_be_a_word():
    _, found = read_rows("x,y\nn.d.,1\n" + BODY + "2,-1.0\n", missing="n.d.,-1")
    assert found == BODY_ROWS


@pytest.mark.parametrize("text", ["v\n999\n500\n1200\n", "v\n1010\n999\n1012\n", "v\n-99\n-60\n-75\n", "v\n1\n2\n99\n"])
def test_a_number_that_only_looks_like_a_code_is_a_value(text):
    _, found = read_rows(text)
    assert len(found) == 3
