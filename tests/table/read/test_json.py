"""A JSON document that is an array of rows, and compressed files."""

import json
from importlib import import_module

import numpy as np
import pytest
from helpers import read_rows
from table_read_helpers import BODY, BODY_ROWS, FORMS, csv_file, customers, labeled_as_parquet

from quantize import QuantizeError, reduce_table

RECORDS = [{"name": "é", "x": x, "at": {"y": y}} for x, y in BODY_ROWS]
LONG_RECORDS = [{"name": f"row {index}", "x": index / 8, "y": index % 7} for index in range(4000)]
COMPRESSORS = ["gzip", "zstd", "bz2", "lzma"]


def compressed(data, module):
    return import_module(f"compression.{module}").compress(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records_is_a_table(indent, encoding):
    data = json.dumps(RECORDS, indent=indent, ensure_ascii=False).encode(encoding)
    assert read_rows(data) == (("x", "at.y"), BODY_ROWS)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("last", [{}, {"name": "a},{b"}, {"y": 0.5}, {"x": "2.5"}, {"note": [{"a": 1}, {"a": 2}]}])
def test_a_long_array_comes_through_whatever_its_last_record_has(indent, last):
    records = [*LONG_RECORDS, {"name": "last", "x": 1.5, "y": 2} | last]
    table = labeled_as_parquet(json.dumps(records, indent=indent).encode(), 1)
    assert table["name"].to_pylist() == [record["name"] for record in records]
    assert table["y"].to_pylist() == [record["y"] for record in records]


@pytest.mark.parametrize("ending", [",]", ' {"x": 1}]', ", null]", ', 7, {"x": 1}]', "", "]]", ', {"x": 01}]'])
def test_a_long_array_with_a_faulty_end_is_refused(ending):
    with pytest.raises(QuantizeError, match=r"JSON|is not a record"):
        read_rows(json.dumps(LONG_RECORDS).removesuffix("]") + ending)


@pytest.mark.parametrize(("header", "names"), [([], ("x1", "x2")), ([["a", "b"]], ("a", "b"))])
def test_an_array_of_arrays_is_a_table(header, names):
    assert read_rows(json.dumps(header + BODY_ROWS)) == (names, BODY_ROWS)


def test_a_comment_or_a_fence_around_the_array_is_passed_over():
    assert read_rows(f"// exported\n```json\n{json.dumps(RECORDS, indent=1)}\n```\n")[1] == BODY_ROWS


def test_the_records_come_back():
    labeled = reduce_table(json.dumps(RECORDS).encode(), 1, emit="labels", format="jsonl").data
    assert list(map(json.loads, labeled.splitlines())) == [record | {"cluster": 0} for record in RECORDS]


@pytest.mark.parametrize(
    ("text", "message"),
    [('[{"x": 1},\n{"x": 2},]', "line 2 is not valid JSON"), ('[{"x": 1}, 5]', "row 2 is not a record")],
)
def test_a_fault_is_named_by_its_place(text, message):
    with pytest.raises(QuantizeError, match=message):
        read_rows(text)


@pytest.mark.parametrize("seed", range(60))
def test_damaged_json_is_read_or_refused_in_one_line(seed):
    random = np.random.default_rng(seed)
    data = bytearray(json.dumps([RECORDS, BODY_ROWS, [[], []], [{}, {}]][seed % 4]).encode())
    data[random.integers(len(data))] = random.choice(list(b'[]{},:"0 '))
    try:
        assert reduce_table(bytes(data), 1, emit="labels", format="parquet").n_rows
    except QuantizeError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("module", COMPRESSORS)
@pytest.mark.parametrize("write", [csv_file, FORMS["records"], lambda frame: frame.to_json(orient="records").encode()])
def test_a_compressed_table_gives_what_the_plain_one_does(write, module):
    data = write(customers())
    assert read_rows(compressed(data, module)) == read_rows(data)


@pytest.mark.parametrize("module", COMPRESSORS)
def test_a_cut_compressed_file_is_refused(refused, module):
    assert "is a damaged" in refused("-k1", stdin=compressed(BODY.encode() * 999, module)[:-9])
