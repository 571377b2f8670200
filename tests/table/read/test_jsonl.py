"""Reading JSON Lines."""

import io

import pandas as pd
import pytest
from table_read_helpers import json_lines

from quantize import QuantizeError, reduce_table
from quantize.table.read.jsonl_parse import JsonLayout


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"x":1}\n\n{"x":2\n', "line 3 is not valid JSON"),
        (b'{"x":1}\n{"x":2}{"x":3}\n', "line 2 is not valid JSON"),
        (b'{"x":1}\n[2]\n', "line 2 is not a record"),
        (b'[1,2]\n{"x":2}\n', "line 2 is not an array"),
        (b"[1,2]\n[3]\n", "line 2 has 1 item where the table has 2"),
        (b'["x"]\n[1]\n[2]\n\n["two"]\n', "line 5, column x: 'two' is not a number"),
        (b'{"x":1}\n{"x":Infinity}\n', "line 2, column x: inf is infinite"),
        (b'{"v":[1.5,2]}\n{"v":[1,2]}\n{"v":[3]}\n', "line 3, column v: has 1 number where other rows have 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(data, message):
    with pytest.raises(QuantizeError, match=message):
        reduce_table(data, 1)


@pytest.mark.parametrize(
    ("usual", "last", "message"),
    [
        ({"v": [1.5, 2]}, {"v": 3}, "line 4001, column v: is not a list of 2 numbers"),
        ({"at": {"x": 1}}, {"at": 3}, "column at holds records in some rows"),
    ],
)
def test_a_late_value_of_another_shape_is_named(usual, last, message):
    with pytest.raises(QuantizeError, match=message):
        reduce_table(json_lines(*[usual] * 4000, last), 1, columns="1")


def test_milliseconds_under_a_dates_name_are_left_out():
    records = [{"date": 1706659200000, "version": number, "meta": {}} for number in range(3)]
    assert reduce_table(json_lines(*records), 1).names == ("version",)


@pytest.fixture(scope="module")
def labeled_with_late_keys():
    """Label records in which `y` first comes past the sample, and `once` is in one record only."""
    records = [{"x": 1, "note": None}] * 2000 + [{"x": 2.5, "y": 3, "note": "late"}] * 6000
    records[5000] = {**records[5000], "once": [1]}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(JsonLayout, "block_bytes", 1 << 15)
        return reduce_table(json_lines(*records), 1, emit="labels")


def test_a_key_that_comes_late_is_clustered(labeled_with_late_keys):
    assert labeled_with_late_keys.names == ("x", "y")
    assert labeled_with_late_keys.n_rows == 6000


def test_a_key_that_comes_only_once_is_written_out(labeled_with_late_keys):
    written = pd.read_csv(io.BytesIO(labeled_with_late_keys.data))
    assert list(written) == ["x", "note", "y", "once", "cluster"]
    assert written.once[5000] == "[1]"


def test_integers_in_arrays_lose_no_digits():
    labeled = reduce_table(json_lines(["id", "x"], [2**53 + 1, 1], [7, 2]), 1, emit="labels").data
    assert labeled == b"id,x,cluster\n9007199254740993,1,0\n7,2,0\n"


def test_a_late_array_of_another_length_is_named():
    with pytest.raises(QuantizeError, match="line 9001 has 1 item where the table has 2"):
        reduce_table(json_lines(*[[1.5, 2]] * 9000, [3]), 1)
