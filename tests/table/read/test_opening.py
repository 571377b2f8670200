"""Opening an input of any format: the same table gives the same result, and what cannot be read is named."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_read_helpers import FORMS, SHEETS, csv_file, customers, parquet, workbook

from quantize import QuantizeError, reduce_table

EVERY_KIND = {
    "csv": csv_file,
    "parquet": FORMS["parquet"],
    "records": FORMS["records"],
    "xlsx": FORMS["xlsx"],
    "DataFrame": lambda frame: frame,
}


@pytest.mark.parametrize("has_total", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_the_same_table_gives_the_same_result_in_any_form(form, has_total):
    frame = customers()
    if has_total:  # one column sums the rest, which would not do without the word
        frame.loc[len(frame)] = [0, "Total", frame.x.sum(), 0, 0, True, 20240101, np.nan]
    expected = reduce_table(csv_file(frame), 4)
    found = reduce_table(FORMS[form](frame), 4)
    assert found.names == ("x", "y", "visits")
    assert found.data == expected.data
    assert found.labels.tolist() == expected.labels.tolist()
    assert (found.labels < 0).sum() == (3 if has_total else 2)
    assert [line.replace(", __index_level_0__", "") for line in found.notices] == expected.notices


def damage(data, generator, n_changed_bytes):
    """Return a file with so many bytes changed or, for none, cut short."""
    if n_changed_bytes == 0:
        return data[: generator.integers(len(data))]
    damaged = bytearray(data)
    for offset in generator.integers(len(damaged), size=n_changed_bytes):
        damaged[offset] = generator.integers(256)
    return bytes(damaged)


@pytest.mark.parametrize("form", [*FORMS, "xls", "ods"])
def test_any_damage_gives_a_result_or_one_line(form):
    data = FORMS[form](customers(60)) if form in FORMS else (SHEETS / f"sales.{form}").read_bytes()
    generator = np.random.default_rng(len(form))
    n_refusals = 0
    for trial in range(30):
        damaged = damage(data, generator, n_changed_bytes=2 * (trial % 3))
        try:
            assert reduce_table(damaged, 1, emit="labels", format="parquet" if trial % 2 else "csv").n_rows
        except QuantizeError as error:
            assert "\n" not in str(error)
            n_refusals += 1
    assert n_refusals


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{"x":[1,3],"y":[2,4]}\n', "JSON"),
        ('{"rows": [\n[1,2],\n[3,4]]}\n', "JSON"),
        ("[\n 1,\n 2\n]\n", "JSON"),
        ("ply\nformat ascii 1.0\nelement vertex 2\nend_header\n1 2 3\n4 5 6\n", "PLY"),
        ("# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nDATA ascii\n1 2 3\n", "PCD"),
        ("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n", "OFF"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "OBJ"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 6\n", "Matrix Market"),
        ("+1 1:0.5 3:0.2\n-1 2:0.1 3:0.7\n", "LIBSVM"),
        ("ncols 2\nnrows 2\nxllcorner 0\n1 2\n3 4\n", "Esri"),
    ],
)
def test_other_formats_are_never_read_as_delimited_text(text, name):
    for data in (text.encode(), gzip.compress(text.encode()), text.lstrip("\ufeff").encode("utf-16")):
        with pytest.raises(QuantizeError, match=name):
            reduce_table(data, 1)


def test_a_zip_file_is_refused_by_name(refused):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
    assert "zip" in refused("a.zip", "-k1")


@pytest.mark.parametrize(
    ("option", "message"),
    [("--sheet=a", "no --sheet"), ("--skip=1", "no lines to --skip"), ("--exclude=y", "no column 'y'")],
)
def test_an_option_that_does_not_suit_the_file_is_refused(refused, option, message):
    Path("a.parquet").write_bytes(parquet({"x": [1]}))
    assert message in refused("a.parquet", "-k1", option)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_auto_means_the_default(kind):
    source = EVERY_KIND[kind](customers(60))
    expected = reduce_table(source, 2, emit="labels")
    for options in ({"columns": "auto"}, {"sheet": "auto"}, {"columns": "AUTO", "sheet": "Auto"}):
        found = reduce_table(source, 2, emit="labels", **options)
        assert found.data == expected.data
        assert found.notices == expected.notices


@pytest.mark.parametrize("kind", EVERY_KIND)
@pytest.mark.parametrize("name", ["auto", "Auto"])
def test_a_column_that_is_called_auto_wins(kind, name):
    source = EVERY_KIND[kind](pd.DataFrame({"bus": [1.5, 7], name: [2.5, 9]}))
    assert reduce_table(source, 1, columns="auto").names == (name,)


def test_auto_columns_leave_a_fault_as_it_is():
    with pytest.raises(QuantizeError, match="sheet one: has no numeric column"):
        reduce_table(workbook(one=[["id", "name"], [1, "a"], [2, "b"]]), 1, columns="auto")


def test_auto_can_be_typed_for_a_pipe(run):
    text = b"id,x\n1,5\n2,7\n"
    expected = run("-k1", stdin=text)
    found = run("-k1", "--columns=auto", "--sheet=auto", stdin=text)
    assert found.stdout == expected.stdout
    assert found.err == expected.err
