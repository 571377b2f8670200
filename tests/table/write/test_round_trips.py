"""Labeled rows keep their types, and other programs can read them."""

import io
import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from table_read_helpers import labeled_as_parquet, parquet, workbook

from quantize import reduce_table

X = [1.0, 2, 10]
MOMENT = 1_700_000_000_123_456_789
SPELLED = "2023-11-14 22:13:20.123456789"
NAN = float("nan")
# Each column, and its values in JSON.
COLUMNS = {
    "durations": (
        pa.array([2_123_456_789, None, -(10**9)], pa.duration("ns")),
        ["0:00:02.123456789", None, "-1 day, 23:59:59"],
    ),
    "lists of times": (pa.array([[MOMENT], [], None], pa.list_(pa.timestamp("ns"))), [[SPELLED], [], None]),
    "views of times": (pa.array([[MOMENT], [], None], pa.list_view(pa.timestamp("ns"))), [[SPELLED], [], None]),
    "maps": (pa.array([[("a", NAN)], [], None], pa.map_(pa.string(), pa.float64())), [[["a", None]], [], None]),
    "intervals": (pa.array([pa.MonthDayNano([1, 2, 3]), None, None]), ["P1M2DT0.000000003S", None, None]),
    "halves": (pa.array(np.array([np.inf, 1, NAN], np.float16)), [None, 1, None]),
    "coded numbers": (pa.array([5, None, 5]).dictionary_encode(), [5, None, 5]),
    "coded dates": (pa.array([date(2020, 1, 1)] * 3).dictionary_encode(), ["2020-01-01"] * 3),
    "runs": (pa.RunEndEncodedArray.from_arrays([2, 3], ["a", "b"]), ["a", "a", "b"]),
    "unions": (
        pa.UnionArray.from_sparse(pa.array([0, 1, 0], pa.int8()), [pa.array([1.5, 2, NAN]), pa.array(list("abc"))]),
        [1.5, "b", None],
    ),
    "long decimals": (pa.array([Decimal("1.5"), None, 2], pa.decimal256(50, 1)), [1.5, None, 2]),
    "views in records": (
        pa.array([{"a": [1]}, {"a": [1, 2]}, None], pa.struct({"a": pa.list_view(pa.int32())})),
        [{"a": [1]}, {"a": [1, 2]}, None],
    ),
}
FRAMES = {
    "years as names": pd.DataFrame({2020: X, 2021: X}),
    "levels as names": pd.DataFrame({("a", 1): X, ("a", 2): X}),
    "dates as names": pd.DataFrame({pd.Timestamp("2020"): X}),
    "periods": pd.DataFrame({"x": X}, index=pd.period_range("2024", periods=3, freq="M")),
    "intervals": pd.DataFrame({"x": X, "span": pd.interval_range(0, 3)}),
}


def arrow_file(column):
    file = io.BytesIO()
    table = pa.table({"x": X, "c": column})
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def json_column(data):
    """Return the column c of JSON Lines, which must not hold Python's NaN or Infinity."""
    return [json.loads(line, parse_constant=pytest.fail)["c"] for line in data.splitlines()]


def assert_all_can_read(model):
    model.save("out.parquet")
    assert pd.read_parquet("out.parquet")["cluster"].tolist() == [0, 0, 1]
    assert pl.read_parquet("out.parquet")["cluster"].to_list() == [0, 0, 1]
    assert duckdb.sql("select * from 'out.parquet'").to_arrow_table()["cluster"].to_pylist() == [0, 0, 1]


@pytest.mark.parametrize("name", COLUMNS)
def test_json_is_valid_for_any_type(run, name):
    column, expected = COLUMNS[name]
    done = run("-k2", "--columns=x", "--emit=labels", "--format=jsonl", stdin=arrow_file(column))
    assert json_column(done.stdout) == expected


@pytest.mark.parametrize("name", COLUMNS)
def test_other_programs_read_any_type_from_parquet(folder, name):
    assert_all_can_read(reduce_table(arrow_file(COLUMNS[name][0]), 2, columns="x", emit="labels", format="parquet"))


@pytest.mark.parametrize("name", FRAMES)
def test_other_programs_read_what_came_from_pandas(folder, name):
    assert_all_can_read(reduce_table(FRAMES[name].to_parquet(), 2, emit="labels", format="parquet"))


def test_other_programs_read_categories_that_are_nested_or_are_intervals(folder):
    lists = pl.DataFrame({"x": X, "c": pl.Series([["a"]] * 3, dtype=pl.List(pl.Categorical))})
    for frame in (lists, pd.DataFrame({"x": X, "c": pd.cut(X, 2)})):
        assert_all_can_read(reduce_table(frame, 2, emit="labels", format="parquet"))


@pytest.mark.parametrize("name", ["periods", "intervals"])
def test_pandas_gets_its_own_types_back(run, name):
    done = run("-k2", "--emit=labels", "--format=parquet", stdin=FRAMES[name].to_parquet())
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(done.stdout)).drop(columns="cluster"), FRAMES[name])


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s"])
def test_a_period_is_spelled_as_pandas_does(frequency):
    periods = pd.period_range("1969-12-30", periods=3, freq=frequency)
    model = reduce_table(pd.DataFrame({"x": X, "c": periods}), 2, emit="labels", format="jsonl")
    assert json_column(model.data) == list(map(str, periods))


def test_the_command_spells_intervals_without_pandas(run):
    done = run("-k2", "--emit=labels", stdin=FRAMES["intervals"].to_parquet(), check=False)
    assert done.stdout.splitlines()[:2] == [b"x,span,cluster", b'1,"(0, 1]",0']


def test_duckdbs_intervals_are_decoded(folder):
    duckdb.sql("copy (select 1.5 x, interval '14 months 3 days 2 seconds' c) to 'a.parquet'")
    assert json_column(reduce_table("a.parquet", 1, emit="labels", format="jsonl").data) == ["P14M3DT2S"]


def test_sparks_copy_of_the_schema_does_not_hide_the_cluster():
    table = pa.table({"x": X}, metadata={"org.apache.spark.sql.parquet.row.metadata": "{}", "owner": "us"})
    assert labeled_as_parquet(parquet(table), 2).schema.metadata == {b"owner": b"us"}


@pytest.mark.parametrize("batch_rows", [2, 100])
def test_a_sheets_dates_and_times_keep_their_types(monkeypatch, batch_rows):
    monkeypatch.setattr("quantize.table.read.workbook.BATCH_ROWS", batch_rows)
    columns = {
        "x": X,
        "born": [date(2024, 1, 2), None, date(1999, 5, 6)],
        "seen": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 3)],
        "opens": [time(9), time(10, 30), None],
        "took": [timedelta(hours=30), None, timedelta(minutes=5)],
        "paid": [True, None, False],
    }
    data = workbook(one=[list(columns), *zip(*columns.values(), strict=True)])
    assert labeled_as_parquet(data, 2).drop_columns("cluster").to_pydict() == columns


@pytest.mark.parametrize("options", [[], ["--scale=standard"], ["-k2-3"]])
def test_too_large_an_error_is_refused_plainly(refused, options):
    Path("a.csv").write_text("x,w\n" + "".join(f"{row}e100,1e140\n" for row in range(9)))
    assert "too large for a float" in refused("a.csv", "-k2", "--weight=w", *options)
