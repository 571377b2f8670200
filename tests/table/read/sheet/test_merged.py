"""Merged cells, and zip files that are workbooks or not."""

import io
import zipfile

import openpyxl
import pytest
from helpers import read_rows
from table_read_helpers import BODY_ROWS, labeled_as_parquet, workbook

from quantize import QuantizeError
from quantize.inputs import Input
from quantize.table.read.sheet.merged import find_part, merged_ranges


def merged(rows, *areas, margin=0):
    """Return a workbook with some areas merged, which lies so many cells from the sheet's corner."""
    book = openpyxl.Workbook()
    sheet = book.active
    for row_index, row in enumerate(rows, 1 + margin):
        for column_index, value in enumerate(row, 1 + margin):
            sheet.cell(row_index, column_index, value)
    for area in map(openpyxl.worksheet.cell_range.CellRange, areas):
        area.shift(margin, margin)
        sheet.merge_cells(area.coord)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("margin", [0, 3])
def test_a_merged_number_is_the_value_of_each_cell(margin):
    data = merged([["a", "b", "c"], [1, 2, 3], [None, 4, 5], [6, 7, None]], "A2:A3", "B4:C4", margin=margin)
    assert read_rows(data) == (("a", "b", "c"), [[1, 2, 3], [1, 4, 5], [6, 7, 7]])


def test_a_merged_label_comes_back_in_each_row():
    data = merged([["region", "x"], ["north", 1], [None, 2]], "A2:A3")
    assert labeled_as_parquet(data, 1)["region"].to_pylist() == ["north", "north"]


def test_headings_across_the_table_are_no_values():
    rows = [[2024], ["shop", "a", "b"], ["p", 1, 2], ["South"], ["q", 3, 4], ["r", 5, 6]]
    assert read_rows(merged(rows, "A1:C1", "A4:C4")) == (("a", "b"), [[1, 2], [3, 4], [5, 6]])


def test_a_merged_header_names_every_column():
    rows = [["Site", "Area", "Yield"], [None, None, "wheat", "oats"], ["s", 1, 2, 3], ["t", 4, 5, 6]]
    assert read_rows(merged(rows, "A1:A2", "B1:B2", "C1:D1"))[0] == ("Area", "Yield_wheat", "Yield_oats")


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_a_workbook_may_begin_with_any_entry():
    with zipfile.ZipFile(io.BytesIO(workbook(one=BODY_ROWS))) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    assert read_rows(zipped({"notes.txt": b""} | entries))[1] == BODY_ROWS


def test_another_zip_file_is_refused_as_one():
    with pytest.raises(QuantizeError, match="zip file"):
        read_rows(zipped({"a.csv": b"1,2\n"}))


@pytest.mark.parametrize("chunk_bytes", [7, 1 << 20])
def test_each_sheets_merged_cells_are_those_that_were_written(monkeypatch, chunk_bytes):
    monkeypatch.setattr("quantize.table.read.sheet.merged.CHUNK_BYTES", chunk_bytes)
    book = openpyxl.Workbook()
    book.active.merge_cells("A1:B1")
    other = book.create_sheet("R&D", 0)
    other["A1"] = '<mergeCell ref="A1:C3"/>'
    other.merge_cells("Z10:AB12")
    file = io.BytesIO()
    book.save(file)
    source = Input.of(file.getvalue())
    assert merged_ranges(source, find_part(source, "Sheet")) == [((0, 0), (0, 1))]
    assert merged_ranges(source, find_part(source, "R&D")) == [((9, 25), (11, 27))]
