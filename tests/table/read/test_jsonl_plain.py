"""The quick path for JSON Lines, against Python's parser."""

import json

import numpy as np
import pyarrow
import pytest

from quantize.table.read.jsonl_plain import read_plain_records

SCHEMA = pyarrow.schema([("x", pyarrow.float64()), ("name", pyarrow.string())])
LINE = b'{"id": 10, "x": -1.5e2, "name": "a: {b}, c", "ok": true}\n'


def read(text):
    table = read_plain_records(text, text.count(b"\n"), SCHEMA)
    return None if table is None else table.to_pylist()


@pytest.mark.parametrize("line_break", [b"\n", b"\r\n"])
def test_lines_that_are_alike_are_read(line_break):
    text = LINE + '{"id": "é", "x": 7, "name": null, "ok": null}\n'.encode()
    assert read(text.replace(b"\n", line_break)) == [{"x": -150, "name": "a: {b}, c"}, {"x": 7, "name": ""}]


def test_a_line_with_one_byte_changed_is_turned_down_or_read_as_python_reads_it():
    n_read = 0
    for place in range(len(LINE) - 1):
        for new in [b"", *(bytes([byte]) for byte in b'"\\,:{}[ \t\n07.-+en\xff')]:
            line = LINE[:place] + new + LINE[place + 1 :]
            rows = read(LINE + line)
            if rows is not None:
                record = json.loads(line)
                assert rows[1] == {"x": record["x"], "name": record["name"]}
                n_read += 1
    assert n_read > len(LINE)


def test_null_is_no_number():
    assert np.isnan(read(LINE.replace(b"-1.5e2", b"null"))[0]["x"])


@pytest.mark.parametrize("line", ['{"x": 1, "name": "a", "x": 2}', '{"x": 1, "name": "a", "b": {"x": 2}}', '{"x": 1}'])
def test_a_record_that_repeats_nests_or_lacks_a_key_is_turned_down(line):
    assert read(f"{line}\n".encode()) is None
