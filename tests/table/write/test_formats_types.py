"""The types of the columns that are written: they hold every row, and alter no value."""

import datetime
import decimal
import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from table_read_helpers import json_lines, labeled_as_parquet, parquet, read_parquet

from quantize import QuantizeError, reduce_table

TAGS = ["a", 'b"\x01']
# Two files whose `id` is an integer that no float holds in one, and a fraction in the other.
CLASHING_IDS = [parquet({"x": [1], "id": [2**62 + 1]}), parquet({"x": [2], "id": [0.5]})]


@pytest.fixture(scope="module")
def odd_types():
    """Return a Parquet file of three rows, with a column of each type that text has no spelling for."""
    columns = {
        "x": pa.array([1, 2, 30], pa.int8()),
        "price": [decimal.Decimal("1.10")] * 3,
        "when": pa.array([0, 1, None], pa.timestamp("ms", "UTC")),
        "day": [datetime.date(2024, 1, 31)] * 3,
        "wait": pa.array([1, 2, 3], pa.duration("s")),
        "kind": pa.array(["=a", "#b", "=a"]).dictionary_encode(),
        "blob": [b"\xff", b"", None],
        "tags": [TAGS, [], None],
        "who": [{"first": "A"}, None, {"first": None}],
        "pairs": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int8())),
        "none": pa.nulls(3),
    }
    return parquet(columns)


def test_labeled_parquet_keeps_every_type(odd_types):
    written = labeled_as_parquet(odd_types, 2)
    assert written.drop_columns("cluster").equals(read_parquet(odd_types))
    assert written["cluster"].to_pylist() == [0, 0, 1]


def test_members_in_parquet_keep_every_value(odd_types):
    table = read_parquet(odd_types)
    members = read_parquet(reduce_table(odd_types, 2, emit="members", format="parquet").data)
    assert members.select(table.column_names).to_pylist() == table.take([0, 2]).to_pylist()


def test_json_spells_every_type(odd_types):
    first, second, _ = map(json.loads, reduce_table(odd_types, 2, emit="labels", format="jsonl").data.splitlines())
    expected = {"price": 1.1, "day": "2024-01-31", "wait": "0:00:01", "blob": "ff", "tags": TAGS, "who": {"first": "A"}}
    assert {name: first[name] for name in expected} == expected
    assert second["who"] is None
    assert second["tags"] == []


def test_csv_spells_every_type(odd_types):
    written = pd.read_csv(io.BytesIO(reduce_table(odd_types, 2, emit="labels").data))
    assert written.kind.tolist() == ["'=a", "#b", "'=a"]
    assert json.loads(written.tags[0]) == TAGS


def test_a_record_without_fields_is_text_in_parquet():
    records = [{"date": 1706659200000, "version": number, "meta": {}} for number in range(3)]
    assert labeled_as_parquet(json_lines(*records), 1)["meta"].to_pylist() == ["{}"] * 3


def test_a_csvs_types_hold_all_its_rows_without_loss():
    body = "".join(f"{number},007,{number % 5},{number}\n" for number in range(90_000))
    written = labeled_as_parquet(f"id,zip id,x,row_id\n{body}1,8,2.5,A1\n".encode(), 2)
    assert list(map(str, written.schema.types)) == ["int64", "string", "double", "string", "int64"]
    assert [column[-1].as_py() for column in written.columns[:4]] == [1, "8", 2.5, "A1"]
    assert written["zip id"][0].as_py() == "007"


def test_clashing_types_are_joined_in_a_csv_as_they_are():
    assert reduce_table(CLASHING_IDS, 1, emit="labels").data == b"x,id,cluster\n1,4611686018427387905,0\n2,0.5,0\n"


def test_clashing_types_are_refused_for_parquet():
    with pytest.raises(QuantizeError, match="column id is int64 in some rows and double in others"):
        reduce_table(CLASHING_IDS, 1, emit="labels", format="parquet")


def test_numbers_stay_as_written_where_another_file_has_text():
    joined = reduce_table([b"x,id\n1,1.50\n", b"x,id\n2,A\n"], 1, emit="labels", format="jsonl").data
    assert [json.loads(line)["id"] for line in joined.splitlines()] == ["1.50", "A"]


def test_a_fit_finds_the_types_without_another_pass(monkeypatch):
    monkeypatch.setattr("quantize.table.read.text.parse.BLOCK_BYTES", 1 << 12)
    body = b"".join(b"%d,%d,%d\n" % (number % 7, number % 5, number) for number in range(5000))
    data = b"x,y,id\n" + body + b"0.5,1,007\n"
    with_own_pass = labeled_as_parquet(data, map=reduce_table(data, 2, emit="labels", format="parquet"))

    monkeypatch.delattr("quantize.table.write.row_types.Scan")
    written = labeled_as_parquet(data, 2)
    assert written.equals(with_own_pass)
    assert written["id"][-1].as_py() == "007"
    assert written.schema.types[:3] == [pa.float64(), pa.int64(), pa.string()]
