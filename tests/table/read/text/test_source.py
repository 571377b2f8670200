"""A text file as a source: skipped lines, and rows that the first ones did not foretell."""

import pytest
from helpers import read_rows
from table_read_helpers import BODY, BODY_ROWS

from quantize import QuantizeError, reduce_table

ODD_START = 'An "odd\n1,2,3\nx,y\n' + BODY


def test_skip_counts_lines_whatever_quotes_they_hold():
    assert read_rows(ODD_START, skip=2) == (("x", "y"), BODY_ROWS)


def test_skipped_lines_come_back_with_the_labels():
    labeled = reduce_table(ODD_START.encode(), 2, skip=2, emit="labels").data
    assert labeled.startswith(b'An "odd\n1,2,3\nx,y,cluster\n1,10,0\n')


def test_skipped_lines_count_in_a_faults_number():
    with pytest.raises(QuantizeError, match="line 8"):
        read_rows(ODD_START + "oops,1\n", skip=2)


def test_skipping_every_line_is_named():
    with pytest.raises(QuantizeError, match="has nothing after its first 9 lines"):
        read_rows(ODD_START, skip=9)


def test_a_decimal_comma_may_first_come_late():
    _, rows = read_rows("x;y\n" + "1;2\n" * 400_000 + "3,5;4\n")
    assert rows[-1] == [3.5, 4]


def test_grouped_thousands_may_first_come_late():
    _, rows = read_rows("x,y\n" + "1,2\n" * 400_000 + '"1,234",4\n')
    assert rows[-1] == [1234, 4]


def test_a_blank_column_may_turn_out_to_hold_numbers():
    _, rows = read_rows("x,y\n" + "1,\n" * 400_000 + "3,4\n" * 400_001, columns="x,y")
    assert rows == [[3, 4]] * 400_001


def test_a_blank_column_may_turn_out_to_hold_text():
    names, _ = read_rows(("x,y\n" + "1,\n" * 400_000 + "3,Köln\n").encode("cp1252"))
    assert names == ("x",)
