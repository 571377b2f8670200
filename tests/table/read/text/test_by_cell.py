"""Reading cell by cell: footers, and faults with their lines."""

import pytest
from helpers import read_rows
from table_read_helpers import BODY, BODY_ROWS, MANY_LINES, SPACED_BODY

from quantize import QuantizeError


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + BODY + "\nSource: us\n(c) Them, 2024, all rights\n",
        "x,y\n" + BODY + ",\nSource: us,\n,\nSee page 4,\n",
        "x y\n" + SPACED_BODY + "\nMade on 2024-05-01 by us\n",
        "x,y\n1,10\n3,12\n\n101,50\n103,52\n\n\n",
        "x,y\n" + BODY + "Total,124\nSource: us\n",
    ],
)
def test_what_stands_below_the_rows_is_not_data(text):
    assert read_rows(text) == (("x", "y"), BODY_ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n" + BODY + "Source: us\n", "line 6"),
        ("x,y\n1,10\n\nnote\n3,12\n", "line 4"),
        ("x,y\n" + BODY + "\n5\n", "line 7 has 1 cell"),
        ("x,y\n" + BODY + "\nx,y\n" + BODY, "line 7.*--skip"),
        pytest.param(
            "x,y\n" + MANY_LINES + "\nnote\n" + "\n" * 2_000_000 + BODY, "line 300003", id="rows blocks later"
        ),
        pytest.param("x,y\n" + BODY * 500 + "\n" + "day,a,b,c,4\n" * 3000, "--skip", id="longer than the table"),
    ],
)
def test_text_that_cannot_be_a_footer_is_a_fault(text, message):
    with pytest.raises(QuantizeError, match=message):
        read_rows(text)


@pytest.mark.parametrize("n_rows", [262_144, 262_143, 262_142])  # about a block of them
def test_a_footer_may_begin_a_block_or_span_blocks(n_rows):
    _, rows = read_rows("x,y\n" + "1,2\n" * n_rows + "\n" + "a line of notes\n" * 70_000)
    assert len(rows) == n_rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n<0.5,1\n<0.5,2\n3,4\n", "line 2, column x"),
        ("x,y\n5 kg,1\n6 kg,2\n700 g,4\n", "line 4, column x.*unit"),
    ],
)
def test_a_number_that_must_be_put_right_is_named(text, message):
    with pytest.raises(QuantizeError, match=message):
        read_rows(text)


def test_a_code_for_no_value_is_no_negative_weight():
    _, rows = read_rows("x,w\n$1,1\n$2,-1.0\n$3,2\n", weight="w", missing="-1")
    assert rows == [[1], [3]]


@pytest.mark.parametrize(
    ("bad_line", "message"),
    [
        ("5,oops,1", ", column y: 'oops'"),
        ("5,-inf,1", ", column y"),
        ("5,1,-2", ", column w: '-2' is a negative"),
        ("5,1", " has 2 cells"),
        ("5,1,1,1", " has 4"),
    ],
)
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_a_fault_far_down_is_found_at_its_line(bad_line, message, line_break):
    lines = ["Title", "", "x,y,w", *["1.25,2.5,1"] * 199_996, bad_line, "1,1,1", ""]
    with pytest.raises(QuantizeError, match=f"line 200000{message}"):
        read_rows(line_break.join(lines), weight="w")
