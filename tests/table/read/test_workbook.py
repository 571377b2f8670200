"""Opening a workbook, and choosing its sheet."""

import io
import re

import openpyxl
import pytest
from table_read_helpers import SHEETS, workbook

from quantize import QuantizeError, reduce_table

SALES_FILES = pytest.mark.parametrize(
    "path", [SHEETS / f"sales.{kind}" for kind in ("xlsx", "xls", "ods")], ids=["xlsx", "xls", "ods"]
)


@SALES_FILES
def test_a_workbook_gives_its_first_table_without_titles_or_totals(run, path):
    done = run(path, "-k2", "--scale=none")
    assert re.fullmatch(rb"cluster,units,price,count,error\n0,2,1.5,3,.*\n1,102,9.25,3,2.125\n", done.stdout)
    assert "read sheet Sales" in done.err
    assert "1 title line" in done.err
    assert "a total" in done.err


@SALES_FILES
@pytest.mark.parametrize("sheet", ["costs", 3])
def test_a_sheet_is_picked_by_name_or_position(run, path, sheet):
    assert run(path, "-k1", "--sheet", sheet).stdout.startswith(b"cluster,2023,2024,count,error\n0,6,8,2,")


@SALES_FILES
def test_an_unknown_sheet_gets_a_list_of_the_others(refused, path):
    assert "Notes, Sales, Costs" in refused(path, "-k1", "--sheet=Sale")


def test_auto_chooses_among_the_sheets_as_the_default_does():
    expected = reduce_table(SHEETS / "sales.xlsx", 2)
    found = reduce_table(SHEETS / "sales.xlsx", 2, sheet="auto")
    assert found.data == expected.data
    assert found.notices == expected.notices


def test_a_sheet_that_is_called_auto_wins():
    data = workbook(bus=[["x"], [1]], Auto=[["y"], [2]])
    assert reduce_table(data, 1, sheet="auto").names == ("y",)


def test_a_lone_column_without_a_name_is_the_last_resort():
    assert reduce_table(workbook(cover=[[2024]], data=[["y"], [2]]), 1).names == ("y",)
    assert reduce_table(workbook(cover=[[2024]], empty=[]), 1).centers.tolist() == [[2024]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "b"], ["c", "d"]], "sheet one: has no rows of numbers"),
        ([[], ["x"], [1], [2], [3], ["4x"]], "line 6, column x: '4x' is not a number"),
        ([], "has no sheet with anything in it"),
    ],
)
def test_a_fault_is_named(rows, message):
    with pytest.raises(QuantizeError, match=message):
        reduce_table(workbook(one=rows), 1)


def test_a_stray_cell_far_from_the_table_is_named():
    book = openpyxl.load_workbook(io.BytesIO(workbook(one=[["tag", "x"], ["@a", 1], ["#b", "-3"], ["c", "-"]])))
    book.active["XFD1048576"] = 1
    file = io.BytesIO()
    book.save(file)
    with pytest.raises(QuantizeError, match="stray cell"):
        reduce_table(file.getvalue(), 1)
