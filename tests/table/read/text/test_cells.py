"""Splitting a record into cells, and reading a cell as a number."""

import csv
import itertools

import pytest
from helpers import read_rows
from table_read_helpers import BODY_ROWS

from quantize.table.read.text import cells


def test_cells_split_as_the_csv_module_has_them():
    for parts in itertools.product(["a", "", '"b,c"', '"say ""hi"""', ' "d"', 'e"f'], repeat=3):
        line = ",".join(parts)
        assert cells.split(line, ",") == next(csv.reader([line], skipinitialspace=True))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("40.00-", -40),
        ("$-5", -5),
        ("-$5", -5),
        ("($5)", -5),
        ("$(5)", -5),
        ("\N{EN DASH} 2", -2),
        ("1.5D-1", 0.15),
        ("12 %", 12),
        ("21.5°C", 21.5),
        ("1 200,5-", -1200.5),
        ("12,34,567", 1234567),
    ],
)
def test_a_number_is_read_in_any_notation(cell, value):
    _, rows = read_rows(f"n;v\na;{cell}\nb;{cell}\n")
    assert rows == [[value]] * 2


@pytest.mark.parametrize("cell", ["65+", "--5", "(5", "1,23.5", "1 2", "1.2.3", "5 apples", "9" * 400])
def test_what_only_resembles_a_number_is_none(cell):
    assert not cells.is_number(cell)


@pytest.mark.parametrize(
    "text",
    [
        "x;y\n1 €;10 kg\n3 €;12 kg\n101 €;50 kg\n103 €;52 kg\n",
        "x,y\nUSD 1,1.0d+1\nUSD 3,+ 12\nUSD 101,\uff15\uff10\nUSD 103,52\n",
    ],
)
def test_each_column_may_have_a_currency_or_a_unit(text):
    assert read_rows(text) == (("x", "y"), BODY_ROWS)


@pytest.mark.parametrize("cell", ["1.5D+02", "1.5d+02", "1.5D2", "1.5d02", "15.D1", "1500d-1"])
def test_a_column_of_fortrans_exponents_is_numbers(cell):
    assert read_rows(f"x,y\n{cell},1\n{cell},2\n") == (("x", "y"), [[150, 1], [150, 2]])


def test_a_column_of_dice_is_text():
    assert read_rows("x,y\n2d6,1\n1d20,2\n")[0] == ("y",)
