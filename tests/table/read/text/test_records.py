"""Finding the records in a block of text."""

import csv
import io

import numpy as np
import pytest

from quantize.table.read.text.records import BLANK, COMMENT, ROW, Syntax, find_records

COMMAS = Syntax(delimiters=",")


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_records_end_where_the_csv_module_ended_them(line_break):
    file = io.StringIO()
    writer = csv.writer(file, lineterminator=line_break)
    cells = ["a", "", '"', "b,c", f"one{line_break}two", 'say "hi"', " "]
    ends = []
    for row in np.random.default_rng(0).choice(cells, (200, 3)):
        writer.writerow(row)
        ends.append(file.tell())
    assert find_records(file.getvalue().encode(), COMMAS).ends.tolist() == ends


@pytest.mark.parametrize(
    ("line", "kind"),
    [("1,2", ROW), ("", BLANK), (" ,\t,", BLANK), ('  #a "b', COMMENT), ("#N/A,2", ROW), ("```", COMMENT), (",#", ROW)],
)
def test_a_record_has_its_kind(line, kind):
    assert find_records(f"{line}\n".encode(), COMMAS).kinds.tolist() == [kind]


def test_where_hashes_are_data_a_comment_needs_a_space():
    syntax = Syntax(delimiters=",", hash_is_data=True)
    assert find_records(b"#f00,1\n# note\n", syntax).kinds.tolist() == [ROW, COMMENT]


@pytest.mark.parametrize("text", [b'1\n"a\nb\n', b'1\n"a\n"b",2\n'])
def test_records_stop_at_a_quote_that_is_not_closed(text):
    index = find_records(text, COMMAS)
    assert index.ends.tolist() == [2]
    assert index.unclosed_quote == 2
