"""Lines that begin with #, which may be comments or rows."""

import pytest
from helpers import read_rows
from table_read_helpers import BODY, BODY_ROWS

from quantize import reduce_table

NAMED_LINES = ["ann,1,10", "bob,3,12", "cy,101,50", "di,103,52"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('# a "quote\nx,y\n# 5 more\n' + BODY + "  # end\n", "x y"),
        ("rank,x,y\n#1,1,10\n#2,3,12\n# a note\n#3,101,50\n#4,103,52\n", "x y"),
        ("#f00 1 10\n#0f0 3 12\n#00f 101 50\n#fff 103 52\n", "x2 x3"),
        ("note,x,y\n#N/A,1,10\nb,3,12\n#REF!,101,50\nd,103,52\n", "x y"),
    ],
)
def test_comments_are_told_from_rows(text, names):
    assert read_rows(text) == (tuple(names.split()), BODY_ROWS)


@pytest.mark.parametrize("header", [["name,x,y"], ["#name,x,y"], []])
@pytest.mark.parametrize("index", range(5))
@pytest.mark.parametrize(
    ("line", "row"), [("#1 fan,3,3", [3, 3]), ("#1 fan,900,900", [900, 900]), ("#metoo,50,60", [50, 60])]
)
def test_a_hash_line_that_fits_among_the_rows_is_one(header, index, line, row):
    _, rows = read_rows("\n".join([*header, *NAMED_LINES[:index], line, *NAMED_LINES[index:]]))
    assert rows == [*BODY_ROWS[:index], row, *BODY_ROWS[index:]]


@pytest.mark.parametrize("header", [["name,x,y"], ["#name,x,y"], []])
@pytest.mark.parametrize("index", range(5))
@pytest.mark.parametrize("line", ["#eve,900,900", "# eve,50,60", "#eve,50", "#note,see page 5,below"])
def test_a_hash_line_that_does_not_fit_is_a_comment(header, index, line):
    if header == ["#name,x,y"] and index == 0:
        header = []  # only the last comment above the rows can have their names
    _, rows = read_rows("\n".join([*header, *NAMED_LINES[:index], line, *NAMED_LINES[index:]]))
    assert rows == BODY_ROWS


@pytest.mark.parametrize("first_cell", ["2024-01-0{}", "site {}"])
def test_a_row_like_the_others_but_for_its_hash_was_commented_out(first_cell):
    lines = [f"{first_cell.format(number)},{number}" for number in range(1, 6)]
    lines[2] = f"#{lines[2]}"
    model = reduce_table("\n".join(["when,x", *lines]).encode(), 1)
    assert model.n_rows == 4
    assert "left out 1 row commented out with #" in model.notices


def test_a_row_that_is_commented_out_is_counted():
    notices = reduce_table(f"x,y\n#7,7\n# a note\n{BODY}# 8,8\n".encode(), 2).notices
    assert "left out 2 rows commented out with #" in notices


def test_rows_that_begin_with_a_hash_get_their_labels_in_any_block():
    text = "name,x\n" + "ann,1\nbob,9\n" * 100_000 + "#1 fan,8\n# 2 more to come\n"
    assert reduce_table(text.encode(), 2, emit="labels").data.endswith(b"bob,9,1\n#1 fan,8,1\n# 2 more to come\n")
