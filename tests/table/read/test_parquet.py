"""Reading Parquet files."""

import datetime
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_read_helpers import customers, labeled_as_parquet, parquet

from quantize import QuantizeError, reduce_table
from quantize.table.read.parquet import WIDE_COLUMNS

FAR_TIMES = [
    datetime.datetime(9999, 12, 31),
    datetime.datetime(1, 1, 1),
    None,
    datetime.datetime(2024, 1, 1, 0, 0, 0, 5),
]
NANOSECOND_TIMES = pa.array([1, -1_000_000_001], pa.timestamp("ns"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (parquet({"x": [1, 2, np.inf]}), "row 3, column x: inf is infinite"),
        (parquet({"x": pa.array([], pa.float64())}), "has no rows"),
        (parquet({"v": [[0.5] * 20_001]}), "20,001 columns, over the limit"),
        (gzip.compress(parquet({"x": [1]})), "unzip it first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(data, message):
    with pytest.raises(QuantizeError, match=message):
        reduce_table(data, 1)


@pytest.fixture
def damaged_text_column():
    """Return a file whose column `x` is whole, and whose column `text` cannot be read."""
    data = bytearray(parquet({"x": [1.5, 2.5], "text": ["some words"] * 2}))
    start = pq.read_metadata(io.BytesIO(data)).row_group(0).column(1).dictionary_page_offset
    data[start : start + 20] = b"\xff" * 20
    return bytes(data)


def test_only_the_columns_in_use_are_read(run, damaged_text_column):
    Path("a.parquet").write_bytes(damaged_text_column)
    expected = b"cluster,x,count,error\n0,2,2,0.5\n"
    for option in ("--columns=x", "--exclude=text"):
        assert run("a.parquet", "-k1", option).stdout == expected
    assert run("-k1", "--columns=x", stdin=damaged_text_column).stdout == expected


def test_every_column_is_read_for_rows_that_are_written(run, damaged_text_column):
    Path("a.parquet").write_bytes(damaged_text_column)
    assert "damaged" in run("a.parquet", "-k1", "--columns=x", "--emit=labels", status=1).err


def test_more_rows_than_memory_holds_are_refused_from_the_header(monkeypatch):
    monkeypatch.setattr("quantize.table.dataset.local.physical_memory", lambda: 1000)
    with pytest.raises(QuantizeError, match="200 rows of 4 columns, too many"):
        reduce_table(parquet(customers()), 2)


def test_what_pandas_only_stores_as_numbers_is_left_out():
    frame = pd.DataFrame({"t": [7, 3], "month": pd.period_range("2020-01", periods=2, freq="M"), "x": [1, 2]})
    assert reduce_table(frame.set_index("t").to_parquet(), 1).names == ("x",)


@pytest.mark.parametrize("stores_schema", [False, True])
@pytest.mark.parametrize("nest", [lambda time: time, lambda time: [time], lambda time: {"until": time}])
def test_int96_times_of_any_year_pass_through(nest, stores_schema):
    times = [nest(time) for time in reversed(FAR_TIMES)]
    data = parquet(
        {"x": [1, 2, 10, 11], "time": times},
        use_deprecated_int96_timestamps=True,
        store_schema=stores_schema,
        row_group_size=2,
    )
    assert labeled_as_parquet(data, 2)["time"].to_pylist() == times


def test_int96_nanoseconds_stay_where_the_years_allow():
    data = parquet({"x": [1, 2], "time": NANOSECOND_TIMES}, use_deprecated_int96_timestamps=True)
    assert labeled_as_parquet(data, 1)["time"].chunk(0).equals(NANOSECOND_TIMES)


def test_int96_nanoseconds_give_way_to_far_years_with_a_notice():
    columns = {"x": [1, 2], "time": NANOSECOND_TIMES, "until": FAR_TIMES[:2]}
    model = reduce_table(parquet(columns, use_deprecated_int96_timestamps=True), 1, emit="labels")
    assert b"9999-12-31" in model.data
    assert any("cut to microseconds" in notice for notice in model.notices)


def test_a_very_wide_file_comes_through_whole():
    values = np.random.default_rng(0).normal(size=(WIDE_COLUMNS + 1, 6))
    table = pa.table({"name": list("abcdef")} | {f"c.{index}": column for index, column in enumerate(values)})
    data = parquet(table, row_group_size=4)
    assert labeled_as_parquet(data, 1).drop_columns("cluster").equals(table)
    np.testing.assert_allclose(reduce_table(data, 1, scale="none").centers[0], values.mean(axis=1), atol=1e-6)


def test_a_total_is_found_among_labels_that_repeat():
    amounts = [index % 7 + 0.5 for index in range(500)]
    data = parquet({"shop": ["north", None] * 250 + ["Total"], "x": [*amounts, sum(amounts)]})
    assert reduce_table(data, 1).counts.tolist() == [500]
