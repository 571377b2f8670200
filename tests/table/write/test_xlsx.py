"""Workbooks that are written, as openpyxl reads them."""

import io
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from helpers import POINTS
from table_read_helpers import npy_file, workbook

from quantize import QuantizeError, load_table, reduce_table


def cells(data):
    return list(openpyxl.load_workbook(io.BytesIO(data)).active.iter_rows())


def written(values):
    """Return the cells that some values become."""
    data = reduce_table({"x": range(len(values)), "c": values}, 1, columns="x", emit="labels", format="xlsx").data
    return [row[1] for row in cells(data)[1:]]


def test_a_sheet_comes_back_with_its_types(run):
    header = ["x", "name", "seen", "opens", "took", "paid"]
    row = [0.1, "007", datetime(2024, 1, 2, 3, 4, 5), time(9, 30), timedelta(hours=30), True]
    Path("a.xlsx").write_bytes(workbook(one=[header, row, [None, "b"], [0.3, "c"], [0.4, "d"]]))
    run("a.xlsx", "-k1", "--emit=labels", "-o", "b.xlsx")
    back = [[cell.value for cell in line] for line in cells(Path("b.xlsx").read_bytes())]
    assert back[:3] == [[*header, "cluster"], [*row, 0], [None, "b", *[None] * 5]]


@pytest.mark.parametrize("text", ["=1+1", "{=A1}", "+1", "@x", "00123", "1e5", "TRUE", "http://a.example", "<r>&</r>"])
def test_text_stays_text(text):
    (cell,) = written([text])
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_a_name_is_never_a_formula():
    header = cells(reduce_table({"=cost": [1, 2]}, 1, format="xlsx").data)[0]
    assert (header[1].value, header[1].data_type) == ("=cost", "s")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1234567890123456789, 5], ["1234567890123456789", 5]),
        ([datetime(1850, 1, 1), datetime(1950, 1, 1)], ["1850-01-01 00:00:00.000000", datetime(1950, 1, 1)]),
        ([float("inf"), float("nan"), 0.1 + 0.2], ["inf", None, 0.1 + 0.2]),
        (pa.array([0.1], pa.float32()), [0.1]),
        ([["a"], []], ['["a"]', "[]"]),
    ],
)
def test_no_value_is_altered_to_fit_a_sheet(values, expected):
    assert [cell.value for cell in written(values)] == expected


def test_too_long_a_text_is_refused():
    with pytest.raises(QuantizeError, match="row 2, column 2 is longer than"):
        written(["a", "b" * 40_000])


@pytest.mark.parametrize("form", ["npy", "csv"])
def test_too_many_rows_are_refused_before_the_fit(monkeypatch, form):
    monkeypatch.setattr("quantize.table.pipeline.fit_model", pytest.fail)
    data = npy_file(np.zeros(2**20, np.uint8)) if form == "npy" else b"1\n" * 2**20
    with pytest.raises(QuantizeError, match="1,048,575 rows that a sheet holds"):
        reduce_table(data, 2, emit="labels", format="xlsx")


def test_a_saved_table_reads_back_exactly(tmp_path):
    model = reduce_table(POINTS, 5, scale="standard")
    model.save(tmp_path / "t.xlsx")
    table = load_table(tmp_path / "t.xlsx")
    assert (table.names, table.centers.tolist(), table.distance) == (
        model.names,
        model.centers.tolist(),
        model.distance,
    )


def test_a_pipe_is_labeled_by_a_saved_table(run):
    Path("t.csv").write_text("x\n0\n10\n")
    done = run("--map=t.csv", "--emit=labels", "--format=xlsx", stdin=b"x\n1\n9\n")
    assert [[cell.value for cell in row] for row in cells(done.stdout)] == [["x", "cluster"], [1, 0], [9, 1]]


@pytest.mark.parametrize(
    ("mean", "shown_as"), [(24.870967, "0.00"), (-0.01234567, "0.00000"), (12345.6, "0"), (1e-9, "0.000E+00")]
)
def test_a_mean_shows_a_few_digits_and_keeps_them_all(mean, shown_as):
    book = openpyxl.load_workbook(io.BytesIO(reduce_table({"x": [mean]}, 1, format="xlsx").data))
    for cell in (book.active["B2"], book["segments"]["E2"]):
        assert (cell.value, cell.number_format) == (pytest.approx(mean, rel=1e-6), shown_as)


def test_of_labeled_rows_only_the_distance_is_shortened():
    row = cells(reduce_table({"x": [0.123456, 5]}, 1, emit="distances", format="xlsx").data)[1]
    assert [cell.number_format for cell in row] == ["General", "General", "0.000"]
