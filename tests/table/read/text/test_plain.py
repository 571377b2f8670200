"""The quick path for delimited text."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from helpers import read_rows

from quantize.table.options import TableOptions
from quantize.table.read.text.dialect import detect_dialect
from quantize.table.read.text.plain import PlainCells
from quantize.table.read.text.records import find_records
from quantize.table.settings import resolve

WIDE_CELLS = 2000


def find_cells(text, delimiter=","):
    """Return the cells of some rows of three columns, or None."""
    lines = dict(enumerate(["1,2,3".replace(",", delimiter)] * 3))
    dialect = detect_dialect(lines, {}, resolve(TableOptions.parse({"k": 1})).read)
    data = text.encode()
    return PlainCells.find(data, find_records(data, dialect.syntax), dialect, takes_quotes=True)


def rows_of(cells):
    columns = ([cell.decode() for cell in cells.column(index).to_pylist()] for index in range(3))
    return list(map(list, zip(*columns, strict=True)))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_cells_are_those_that_the_csv_module_wrote(delimiter, quoting):
    rows = np.random.default_rng(0).choice(["a", "", '"', "b,c", "one\ntwo", 'say "hi"', "é;\té"], (300, 3)).tolist()
    rows = [row for row in rows if any(row)]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert rows_of(find_cells(file.getvalue(), delimiter)) == rows


def test_blank_lines_and_comments_have_no_cells():
    assert rows_of(find_cells("1,2,3\n\n# note\n4,5,6\r\n")) == [["1", "2", "3"], ["4", "5", "6"]]


def test_a_run_of_spaces_and_tabs_is_one_delimiter():
    assert rows_of(find_cells('  1 \t "a b"   3 \n', " ")) == [["1", "a b", "3"]]


def test_text_after_a_closing_quote_belongs_to_the_cell():
    assert rows_of(find_cells('"Big" day,12" mix,3\n')) == [["Big day", '12" mix', "3"]]


@pytest.mark.parametrize("row", ["1,2", "1,2,3,", "1,2,3,4", '"1,2",3'])
def test_a_row_of_another_width_is_turned_down(row):
    assert find_cells(f"1,2,3\n{row}\n1,2,3\n") is None


def test_some_columns_of_wide_rows_are_read_in_the_users_order():
    values = np.arange(3 * WIDE_CELLS).reshape(3, -1) + 0.5
    text = "".join(f"word,{','.join(map(str, row))}\n" for row in values)
    _, rows = read_rows(text, columns="9,2,5")
    assert rows == values[:, [7, 0, 3]].tolist()


def test_a_wide_row_that_is_not_plain_is_read_by_cell():
    _, rows = read_rows(f"{'1.5,' * WIDE_CELLS}2\n" * 2 + f'{"1.5," * WIDE_CELLS}"1,234"\n')
    assert [row[-1] for row in rows] == [2, 2, 1234]


def test_a_plain_table_is_fitted_without_arrow_or_the_detector_of_encodings(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("name,x\nZoë,1\nAl,2.5\nBo,NA\n", "utf-8")
    script = "import sys, quantize; quantize.reduce_table(sys.argv[1], 2); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert "numpy" in loaded
    assert not {"pyarrow", "chardet"} & set(loaded)
