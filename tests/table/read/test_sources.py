"""Parquet, Arrow, JSON Lines and workbooks: the same table gives the same result in any form, in and out."""

import datetime
import decimal
import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import blobs

from quantize import QuantizeError, reduce_table
from quantize.table.read import jsonl

SHEETS = Path(__file__).parents[2] / "sheets"


def customers(count=200):
    points = blobs(count, 3, 4)[0].round(3)
    frame = pd.DataFrame({"CustomerID": np.arange(count) + 1, "name": [f'n "{at}", é' for at in range(count)]})
    frame = frame.assign(x=points[:, 0], y=points[:, 1], visits=(points[:, 2] * 10).astype(int), paid=True)
    frame = frame.assign(order_date=20240101 + np.arange(count) % 28, rare=np.where(np.arange(count) % 9, np.nan, 1.5))
    frame.loc[[3, 50], "y"] = np.nan
    return frame


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(table, **options):
    pq.write_table(pa.table(table), file := io.BytesIO(), **options)
    return file.getvalue()


def arrow(table, new, **options):
    with new(file := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 7)
    return file.getvalue()


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def cells(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


FORMS = {
    "parquet": lambda frame: parquet(frame, row_group_size=64),
    "parquet with an index": lambda frame: frame.set_axis(frame.index**2).to_parquet(),
    "parquet of strings": lambda frame: parquet(frame.astype(str)),
    "feather": lambda frame: arrow(pa.table(frame), pa.ipc.new_file, compression="lz4"),
    "arrow stream": lambda frame: arrow(pa.table(frame), pa.ipc.new_stream),
    "records": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "records, gzipped": lambda frame: gzip.compress(FORMS["records"](frame)),
    "records from Windows": lambda frame: (FORMS["records"](frame).decode().replace("\n", "\r\n\r\n")).encode("utf-16"),
    "records in a fence": lambda frame: b"# exported\n// today\n```json\n" + FORMS["records"](frame) + b"```\n",
    "arrays": lambda frame: lines(*cells(frame)),
    "xlsx": lambda frame: workbook(data=cells(frame)),
}


@pytest.mark.parametrize("total", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_the_same_table_gives_the_same_result_in_any_form(form, total):
    frame = customers()
    if total:  # one column sums the rest, which would not do without the word
        frame.loc[len(frame)] = [0, "Total", frame.x.sum(), 0, 0, True, 20240101, np.nan]
    expected, found = reduce_table(frame.to_csv(index=False).encode(), 4), reduce_table(FORMS[form](frame), 4)
    assert found.names == ("x", "y", "visits") and found.data == expected.data
    assert found.labels.tolist() == expected.labels.tolist() and (found.labels < 0).sum() == 2 + total
    assert [line.replace(", __index_level_0__", "") for line in found.notices] == expected.notices


READERS = {
    "csv": pd.read_csv,
    "tsv": lambda file: pd.read_csv(file, sep="\t"),
    "jsonl": lambda file: pd.DataFrame(map(json.loads, file)),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("written", READERS)
@pytest.mark.parametrize("form", ["csv", "parquet", "feather", "records", "arrays", "xlsx"])
def test_rows_come_back_whole_in_any_format(form, written):
    frame = customers()
    source = frame.to_csv(index=False).encode() if form == "csv" else FORMS[form](frame)
    model = reduce_table(source, 4, emit="distances", format=written)
    back = READERS[written](io.BytesIO(model.data))
    assert list(back) == [*frame, "cluster", "distance"] and back.name.tolist() == frame.name.tolist()
    for name in ("CustomerID", "x", "y", "visits", "order_date", "rare"):
        np.testing.assert_allclose(back[name].astype(float), frame[name], rtol=1e-14)
    assert back.cluster.fillna(-1).tolist() == model.labels.tolist()
    distances = np.linalg.norm(frame[["x", "y", "visits"]].to_numpy() - model.centers[model.labels], axis=1)
    np.testing.assert_allclose(back.distance.astype(float), distances)
    members = reduce_table(source, 4, emit="members", format=written)
    nearest = [np.nanargmin(np.linalg.norm(frame[["x", "y", "visits"]] - center, axis=1)) for center in model.centers]
    back = READERS[written](io.BytesIO(members.data))
    assert back.name.tolist() == frame.name[nearest].tolist() and members.members.tolist() == nearest
    assert back.cluster.tolist() == [0, 1, 2, 3] and back["count"].tolist() == model.counts.tolist()


def odd_types():
    return pa.table({
        "x": pa.array([1, 2, 30], pa.int8()), "price": [decimal.Decimal("1.10")] * 3,
        "when": pa.array([0, 1, None], pa.timestamp("ms", "UTC")), "day": [datetime.date(2024, 1, 31)] * 3,
        "wait": pa.array([1, 2, 3], pa.duration("s")), "kind": pa.array(["=a", "#b", "=a"]).dictionary_encode(),
        "blob": [b"\xff", b"", None], "tags": [["a", 'b"\x01'], [], None],
        "who": [{"first": "A"}, None, {"first": None}],
        "pairs": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int8())), "none": pa.nulls(3),
    })  # fmt: skip


def test_labeled_parquet_keeps_every_type_and_text_formats_spell_them():
    table = pq.read_table(io.BytesIO(source := parquet(odd_types())))
    back = pq.read_table(io.BytesIO(reduce_table(source, 2, emit="labels", format="parquet").data))
    assert back.drop_columns("cluster").equals(table) and back["cluster"].to_pylist() == [0, 0, 1]
    members = pq.read_table(io.BytesIO(reduce_table(source, 2, emit="members", format="parquet").data))
    assert members.select(table.column_names).to_pylist() == table.take([0, 2]).to_pylist()
    first, second, _ = map(json.loads, reduce_table(source, 2, emit="labels", format="jsonl").data.splitlines())
    assert (first["price"], first["day"], first["wait"], first["blob"]) == (1.1, "2024-01-31", "0:00:01", "ff")
    assert (first["tags"], first["who"], second["who"], second["tags"]) == (["a", 'b"\x01'], {"first": "A"}, None, [])
    text = pd.read_csv(io.BytesIO(reduce_table(source, 2, emit="labels").data))
    assert text.kind.tolist() == ["'=a", "#b", "'=a"] and json.loads(text.tags[0]) == first["tags"]


def test_a_csvs_types_are_those_of_all_its_rows_and_lose_nothing():
    body = "".join(f"{at},007,{at % 5},{at}\n" for at in range(90_000))
    data = f"id,zip id,x,row_id\n{body}1,8,2.5,A1\n".encode()
    back = pq.read_table(io.BytesIO(reduce_table(data, 2, emit="labels", format="parquet").data))
    assert list(map(str, back.schema.types)) == ["int64", "string", "double", "string", "int64"]
    assert list(back.to_pylist()[-1].values())[:4] == [1, "8", 2.5, "A1"] and back["zip id"][0].as_py() == "007"


def test_joining_types_alters_no_value():
    parts = [parquet({"x": [1], "id": [2**62 + 1]}), parquet({"x": [2], "id": [0.5]})]
    assert reduce_table(parts, 1, emit="labels").data == b"x,id,cluster\n1,4611686018427387905,0\n2,0.5,0\n"
    with pytest.raises(QuantizeError, match="column id is int64 in some rows and double in others"):
        reduce_table(parts, 1, emit="labels", format="parquet")
    joined = reduce_table([b"x,id\n1,1.50\n", b"x,id\n2,A\n"], 1, emit="labels", format="jsonl").data
    assert [json.loads(line)["id"] for line in joined.splitlines()] == ["1.50", "A"]


def test_what_only_looks_like_a_measure_is_left_out():
    frame = pd.DataFrame({"t": [7, 3], "month": pd.period_range("2020-01", periods=2, freq="M"), "x": [1, 2]})
    assert reduce_table(frame.set_index("t").to_parquet(), 1).names == ("x",)
    records = [{"date": 1706659200000, "version": at, "meta": {}} for at in range(3)]
    model = reduce_table(lines(*records), 1, emit="labels", format="parquet")
    assert model.names == ("version",) and pq.read_table(io.BytesIO(model.data))["meta"].to_pylist() == ["{}"] * 3
    points = lines(*[{"geometry": {"coordinates": [2.35, 48.85]}}] * 2)
    assert reduce_table(points, 1, metric="geo").centers.tolist() == [[48.85, 2.35]]


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 40)])
def test_a_column_of_lists_is_a_vector(kind):
    vectors = blobs(90, 40, 3)[0].astype(np.float32)
    table = pa.table({"tokens": range(90), "text": ["t"] * 90, "embedding": pa.array(vectors.tolist(), kind)})
    expected = reduce_table(vectors, 3)
    for source in (parquet(table), lines(*table.to_pylist()), table.to_pandas()):
        model = reduce_table(source, 3)
        np.testing.assert_allclose(model.centers, expected.centers, atol=1e-12)
        assert model.notices == ["left out columns tokens, text"] and model.names[0] == "embedding_1"
        assert reduce_table(source, map=expected).labels.tolist() == expected.labels.tolist()
    assert len(reduce_table(table, 3, columns="tokens,embedding").names) == 41
    assert reduce_table(table, 3, exclude="embedding").names == ("tokens",)


def test_short_vectors_and_nested_records_are_columns_like_any_other():
    records = [{"at": {"x": at, "y": 0.5}, "v": [at, 1.5], "ids": [1] * at} for at in range(1, 5)]
    model = reduce_table(lines(*records, {"at": None, "v": []}, {}), 1, emit="labels", format="jsonl")
    assert model.names == ("at.x", "at.y", "v_1", "v_2") and model.centers.tolist() == [[2.5, 0.5, 2.5, 1.5]]
    assert [json.loads(line)["cluster"] for line in model.data.splitlines()] == [0, 0, 0, 0, None, None]


def test_json_keys_that_come_late_are_found_and_kept(monkeypatch):
    monkeypatch.setattr(jsonl.JsonLayout, "block_bytes", 1 << 15)
    records = [{"x": 1, "note": None}] * 2000 + [{"x": 2.5, "y": 3, "note": "late"}] * 6000
    records[5000] = {**records[5000], "once": [1]}
    model = reduce_table(lines(*records), 1, emit="labels")
    assert model.names == ("x", "y") and model.n_rows == 6000
    back = pd.read_csv(io.BytesIO(model.data))
    assert list(back) == ["x", "note", "y", "once", "cluster"] and back.once[5000] == "[1]"


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b'{"x":1}\n\n{"x":2\n', "line 3 is not valid JSON"),
        (b'{"x":1}\n{"x":2}{"x":3}\n', "line 2 is not valid JSON"),
        (b'{"x":1}\n[2]\n', "line 2 is not a record"),
        (b"[1,2]\n[3]\n", "line 2 has 1 item where the table has 2"),
        (b'["x"]\n[1]\n[2]\n\n["two"]\n', "line 5, column x: 'two' is not a number"),
        (b'{"x":1}\n{"x":Infinity}\n', "line 2, column x: inf is infinite"),
        (lines({"v": [1.5, 2]}, {"v": [1, 2]}, {"v": [3]}), "line 3, column v: has 1 number where other rows have 2"),
        (parquet({"x": [1, 2, np.inf]}), "row 3, column x: inf is infinite"),
        (parquet({"x": pa.array([], pa.float64())}), "has no rows"),
        (parquet({"v": [[0.5] * 20_001]}), "20,001 columns, over the limit"),
        (gzip.compress(parquet({"x": [1]})), "unzip it first"),
        (workbook(one=[["a", "b"], ["c", "d"]]), "sheet one: has no rows of numbers"),
        (workbook(one=[[], ["x"], [1], [2], [3], ["4x"]]), "line 6, column x: '4x' is not a number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(data, says):
    with pytest.raises(QuantizeError, match=says):
        reduce_table(data, 1)


@pytest.mark.parametrize("form", [*FORMS, "xls", "ods"])
def test_any_damage_gives_a_result_or_one_line(form):
    data = FORMS[form](customers(60)) if form in FORMS else (SHEETS / f"sales.{form}").read_bytes()
    generator, refusals = np.random.default_rng(len(form)), 0
    for trial in range(30):
        damaged = bytearray(data[: generator.integers(len(data))] if trial % 3 == 0 else data)
        for place in generator.integers(len(damaged), size=2 * (trial % 3)):
            damaged[place] = generator.integers(256)
        try:
            assert reduce_table(bytes(damaged), 1, emit="labels", format=["csv", "parquet"][trial % 2]).n_rows
        except QuantizeError as error:
            assert "\n" not in str(error)
            refusals += 1
    assert refusals


def test_parquet_reads_only_the_columns_in_use(run):
    data = bytearray(parquet({"x": [1.5, 2.5], "text": ["some words"] * 2}))
    unused = pq.read_metadata(io.BytesIO(data)).row_group(0).column(1)
    data[unused.dictionary_page_offset : unused.dictionary_page_offset + 20] = b"\xff" * 20
    Path("a.parquet").write_bytes(data)
    for option in ("--columns=x", "--exclude=text"):
        assert run("a.parquet", "-k1", option).stdout == b"cluster,x,count,error\n0,2,2,0.5\n"
    assert run("-k1", "--columns=x", stdin=bytes(data)).stdout == b"cluster,x,count,error\n0,2,2,0.5\n"
    assert "damaged" in run("a.parquet", "-k1", "--columns=x", "--emit=labels", status=1).err


def test_more_rows_than_memory_holds_are_refused_from_the_header(monkeypatch):
    monkeypatch.setattr("quantize.table.features.dataset.physical_memory", lambda: 1000)
    with pytest.raises(QuantizeError, match="200 rows of 4 columns, too many"):
        reduce_table(parquet(customers()), 2)


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_workbook_gives_its_first_table_without_titles_or_totals(run, refused, kind):
    done = run(SHEETS / f"sales.{kind}", "-k2", "--scale=none")
    assert re.fullmatch(rb"cluster,units,price,count,error\n0,2,1.5,3,.*\n1,102,9.25,3,2.125\n", done.stdout)
    assert "read sheet Sales" in done.err and "1 title line" in done.err and "a total" in done.err
    for sheet in ("costs", 3):
        printed = run(SHEETS / f"sales.{kind}", "-k1", "--sheet", sheet).stdout
        assert printed.startswith(b"cluster,2023,2024,count,error\n0,6,8,2,")
    assert "Notes, Sales, Costs" in refused(SHEETS / f"sales.{kind}", "-k1", "--sheet=Sale")


def test_a_workbooks_text_stays_text_and_its_stray_cell_is_named():
    book = openpyxl.load_workbook(io.BytesIO(workbook(one=[["tag", "x"], ["@a", 1], ["#b", "-3"], ["c", "-"]])))
    book.save(file := io.BytesIO())
    assert reduce_table(file.getvalue(), 1, emit="labels").data == b'tag,x,cluster\n\'@a,1,0\n"#b",-3,0\nc,-,\n'
    assert b'"@a"' in reduce_table(file.getvalue(), 1, emit="labels", format="jsonl").data
    book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(QuantizeError, match="stray cell"):
        reduce_table(file.getvalue(), 1)


DENSITIES = [1.001 + 0.012 * number for number in range(40)]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"decimal": "."}])
@pytest.mark.parametrize("text", ["7,2", "0,5 l", "1.234.567", "1.234,5"])
def test_text_in_a_workbook_has_no_say_in_its_typed_numbers(text, options):
    rows = [[round(density, 3), text if number % 5 == 0 else 7] for number, density in enumerate(DENSITIES)]
    model = reduce_table(workbook(one=[["density", "other"], *rows]), 1, columns="density", **options)
    assert model.centers.tolist() == [[pytest.approx(1.235)]]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[1.125, 7], [1.375, "7,5"]], [1.25, 7.25]),
        ([["1,125", "0,5"], ["1,375", "1,5"]], [1.25, 1]),
        ([["1.5", "0,5"], ["2.5", "1,5"]], [2, 1]),
        ([[1000, 1], ["3,000", 3]], [2000, 2]),
    ],
)
def test_numbers_that_a_workbook_holds_as_text_are_read_by_their_own_marks(rows, expected):
    assert reduce_table(workbook(one=[["a", "b"], *rows]), 1).centers.tolist() == [expected]


def test_text_that_reads_two_ways_among_typed_fractions_is_named():
    data = workbook(one=[["x"], [1.125], [1.375], ["1,250"]])
    with pytest.raises(QuantizeError, match=r"line 4, column x: '1,250'.*--decimal"):
        reduce_table(data, 1)
    assert reduce_table(data, 1, decimal=",").centers.tolist() == [[1.25]]


def test_a_workbooks_other_cells_keep_their_types(monkeypatch):
    monkeypatch.setattr("quantize.table.read.workbook.BATCH_ROWS", 2)
    rows = [["x", "zip", "paid", "mixed"], [1, "123", True, 5], [2, "456", False, 6], [3, "789", None, "none"]]
    data = reduce_table(workbook(one=rows), 1, columns="x", emit="labels", format="parquet").data
    table = pq.read_table(io.BytesIO(data)).to_pydict()
    assert table["zip"] == ["123", "456", "789"]
    assert table["paid"] == [True, False, None]
    assert table["mixed"] == ["5", "6", "none"]


@pytest.mark.parametrize("seed", range(30))
def test_a_sheet_reads_as_its_csv_does_whatever_stands_around_it(monkeypatch, seed):
    chance = np.random.default_rng(seed)
    monkeypatch.setattr("quantize.table.read.workbook.BATCH_ROWS", int(chance.integers(1, 9)))
    values = chance.normal(0, 50, (12, 2)).round(3).tolist()
    body = [[f"site {number}", x, str(y) if chance.random() < 0.2 else y] for number, (x, y) in enumerate(values)]
    optional = {
        0: [["Survey of 2024", None, None], [None] * 3],
        1: [[None, "m", "kg"]],
        6: [["gap", None, "NA"], [None] * 3],
        13: [["Total", *np.sum(values, axis=0).tolist()], [None] * 3, ["Source: us", "see", "page"]],
    }
    rows = [["name", "x", "y"], *body]
    for place in sorted(optional, reverse=True):
        rows[place:place] = optional[place] * (chance.random() < 0.5)
    text = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
    expected, found = (reduce_table(data, 2, emit="labels") for data in (text.encode(), workbook(one=rows)))
    assert found.centers.tolist() == expected.centers.tolist()
    assert (found.labels.tolist(), found.notices) == (expected.labels.tolist(), expected.notices)
    assert found.n_rows == 12
    assert found.data.count(b"\n") == len(rows)


def test_a_note_far_down_beside_a_sheets_table_is_a_column():
    rows = [["x"], *([number] for number in range(200)), [200, None, "check this"]]
    assert reduce_table(workbook(one=rows), 1).centers.tolist() == [[100]]


FAR_TIMES = [
    datetime.datetime(9999, 12, 31),
    datetime.datetime(1, 1, 1),
    None,
    datetime.datetime(2024, 1, 1, 0, 0, 0, 5),
]


@pytest.mark.parametrize("stores_schema", [False, True])
@pytest.mark.parametrize("nest", [lambda time: time, lambda time: [time], lambda time: {"until": time}])
def test_int96_times_of_any_year_pass_through(nest, stores_schema):
    times = [nest(time) for time in FAR_TIMES]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": stores_schema, "row_group_size": 2}
    data = parquet({"x": [1, 2, 10, 11], "time": times[::-1]}, **options)
    labeled = reduce_table(data, 2, emit="labels", format="parquet").data
    assert pq.read_table(io.BytesIO(labeled))["time"].to_pylist() == times[::-1]


def test_int96_nanoseconds_stay_where_the_years_allow():
    columns = {"x": [1, 2], "time": pa.array([1, -1_000_000_001], pa.timestamp("ns"))}
    model = reduce_table(parquet(columns, use_deprecated_int96_timestamps=True), 1, emit="labels", format="parquet")
    assert pq.read_table(io.BytesIO(model.data))["time"].chunk(0).equals(columns["time"])
    columns["until"] = FAR_TIMES[:2]
    model = reduce_table(parquet(columns, use_deprecated_int96_timestamps=True), 1, emit="labels")
    assert b"9999-12-31" in model.data
    assert any("cut to microseconds" in notice for notice in model.notices)


def test_options_for_another_kind_of_file_are_refused(refused):
    Path("a.parquet").write_bytes(parquet({"x": [1]}))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
    assert "no --sheet" in refused("a.parquet", "-k1", "--sheet=a")
    assert "no lines to --skip" in refused("a.parquet", "-k1", "--skip=1")
    assert "no column 'y'" in refused("a.parquet", "-k1", "--exclude=y")
    assert "zip" in refused("a.zip", "-k1")


def test_a_workbooks_numbers_are_spelled_alike_in_every_batch(monkeypatch):
    monkeypatch.setattr("quantize.table.read.workbook.BATCH_ROWS", 2)
    numbers = [0.1, 0.0001, 0, 1e-7, -2.5, 9_999_999_999, 12_345_678_901, 3, 0.333333333333333, 1e20, 7]
    data = workbook(one=[[], [], [None, "x", "y"], *([None, number, at] for at, number in enumerate(numbers))])
    lines = reduce_table(data, 1, columns="y", emit="labels").data.decode().split()
    assert lines == ["x,y,cluster", *(f"{number!r},{at},0" for at, number in enumerate(numbers))]


def test_a_fit_sees_the_types_and_so_spares_a_pass(monkeypatch):
    monkeypatch.setattr("quantize.table.read.text.parse.BLOCK_BYTES", 1 << 12)
    data = b"x,y,id\n" + b"".join(b"%d,%d,%d\n" % (at % 7, at % 5, at) for at in range(5000)) + b"0.5,1,007\n"
    model = reduce_table(data, 2, emit="labels", format="parquet")
    mapped = reduce_table(data, map=model, emit="labels", format="parquet").data
    monkeypatch.delattr("quantize.table.write.row_types.Scan")
    table = pq.read_table(io.BytesIO(reduce_table(data, 2, emit="labels", format="parquet").data))
    assert table.equals(pq.read_table(io.BytesIO(mapped))) and table["id"][-1].as_py() == "007"
    assert table.schema.types[:3] == [pa.float64(), pa.int64(), pa.string()]
