"""Files that a batch leaves alone get one closing count."""

from collections import Counter
from pathlib import Path

import pytest
from helpers import read_report, screenshot

from quantize import reduce_image
from quantize.cli.lines import left_alone_line


@pytest.fixture
def site(folder):
    """Make a folder of one file to shrink, five that are small already, and one that is read-only."""
    picture = screenshot().crop((0, 0, 120, 90))
    picture.save("new.png")
    picture.save("locked.png")
    Path("locked.png").chmod(0o444)
    picture.save("small0.png")
    small = reduce_image("small0.png", in_place=True).data
    for number in range(5):
        Path(f"small{number}.png").write_bytes(small)


def test_only_the_replaced_file_gets_a_line(run, site):
    replaced, left_alone, total = run(".", "--in-place").err.splitlines()
    assert replaced.startswith("new.png: ")
    assert left_alone == "left alone: it would not shrink (5 files); it is read-only (1 file)"
    assert "1 file replaced, 6 kept" in total


def test_the_report_says_why_each_file_was_left(run, site):
    run(".", "--in-place", "--report", "report.jsonl")
    reasons = {record["input"]: record.get("passed_because") for record in read_report("report.jsonl")}
    assert reasons["locked.png"] == "it is read-only"
    assert reasons["new.png"] is None


def test_rare_reasons_are_counted_together():
    line = left_alone_line(Counter({f"reason {count}": count for count in range(1, 8)}))
    assert line.startswith("left alone: reason 7 (7 files); ")
    assert line.endswith("reason 4 (4 files); other reasons, which --report gives (6 files)")
