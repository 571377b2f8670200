"""Finding the header among titles, comments and units."""

import pytest
from helpers import read_rows
from table_read_helpers import BODY, BODY_ROWS, SPACED_BODY

from quantize import QuantizeError, reduce_table


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("```csv\nx,y\n" + BODY + "```\n", "x y"),
        ("Station 5\nx,y\nm,kg\n" + BODY, "x y"),
        ("x,y\n,%\nmean,max\n" + BODY, "x y"),
        ("Sales, by region\nx,y\n" + BODY, "x y"),
        ("Sales, by region, 2024\n" + BODY, "x1 x2"),
        ("Field survey\nx y\n" + SPACED_BODY, "x y"),
        ("x y\nm kg\n" + SPACED_BODY, "x y"),
        ("size,size\nx,y\n" + BODY, "x y"),
        ("a,b,c\nsite,4,5\n\nx,y\n" + BODY, "x y"),
        ("4\n" + SPACED_BODY, "x1 x2"),
    ],
)
def test_what_stands_above_the_rows_is_not_data(text, names):
    assert read_rows(text) == (tuple(names.split()), BODY_ROWS)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#x,y\n" + BODY, "x y"),
        ("# made in 2024\n# x y\n# ------\n" + SPACED_BODY, "x y"),
        ("# one two three\n" + SPACED_BODY, "x1 x2"),
        ("# 7,7\n#8,8\n" + BODY, "x1 x2"),
        pytest.param("# note 1\n" * 5000 + "# x y\n" + SPACED_BODY, "x y", id="many comments"),
        ("#,x,y\n1,1,10\n2,3,12\n3,101,50\n4,103,52\n", "x y"),
    ],
)
def test_the_last_comment_is_the_header_if_it_has_a_word_for_each_column(text, names):
    assert read_rows(text) == (tuple(names.split()), BODY_ROWS)


def test_a_line_of_numbers_of_another_width_asks_for_skip():
    with pytest.raises(QuantizeError, match="--skip"):
        read_rows("4 3\n1 2 3\n4 5 6\n7 8 9\n")


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("2019,2020", "5,9\n8,1\n"),
        ("country,2019,2020", "a,5,9\nb,8,1\n"),
        ("id,7,3", "a,5,9\nb,8,1\n"),
        (",0,1", "a,5,9\nb,8,1\n"),
    ],
)
def test_numbers_as_names_get_a_notice_unless_they_were_asked_for(header, rows):
    data = f"{header}\n{rows}{rows}".encode()
    assert any("for names of columns" in notice for notice in reduce_table(data, 1).notices)
    assert not any("for names of columns" in notice for notice in reduce_table(data, 1, header=True).notices)
