"""What the command shows when its streams are a terminal."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import MARBLE, POINTS, on_terminal

pytestmark = pytest.mark.usefixtures("folder")

TRUE_COLOR = b"\x1b[38;2;"
CLEAR_SCREEN = b"\x1b[2J"


def test_no_arguments_show_the_help():
    status, shown = on_terminal()
    assert status == 0
    assert b"--colors" in shown
    assert b"dither" in shown


def test_a_picture_is_not_written_to_a_terminal():
    status, shown = on_terminal(MARBLE, "-o", "-")
    assert status == 1
    assert b"not written to a terminal" in shown
    assert b"PNG" not in shown


def test_a_palette_is_shown_in_its_colors():
    _, shown = on_terminal(MARBLE, "-k", 5, "--emit", "table")
    assert TRUE_COLOR in shown


def test_an_escape_in_a_cell_does_not_reach_the_terminal():
    Path("in.csv").write_bytes(b"note,x\n" + CLEAR_SCREEN + b",1\n")
    _, shown = on_terminal("in.csv", "-k", 1, "--emit", "labels")
    assert b"[2J,1,0" in shown
    assert CLEAR_SCREEN not in shown  # a progress bar may add other escapes


def test_a_batch_shows_how_many_files_are_done():
    Path("assets").mkdir()
    for name in ("a.png", "b.png", "c.png"):
        shutil.copy(MARBLE, Path("assets", name))
    _, shown = on_terminal("assets", "-o", "dist/")
    assert b"3/3" in shown


def test_one_long_job_shows_its_progress():
    """The input stays open until progress has been shown, so the job is long on any machine."""

    def note_progress(shown):
        if b"rows: " in shown:
            Path("seen").touch()

    os.mkfifo("slow")
    write_rows = "exec >slow; yes 1,2 | head -n 3000000; until [ -e seen ]; do sleep 0.05; done"
    with subprocess.Popen(["sh", "-c", write_rows]):
        status, shown = on_terminal("slow", "-k", 1, "--threads", 1, watch=note_progress)
    assert status == 0
    assert b"0,1,2,3000000" in shown


THIRDS = "x,y\n0,1700000000\n0,1700000000\n1,1700000001\n"  # the means are 1/3 and 1,700,000,000 + 1/3


def test_a_terminal_gets_a_few_digits_and_a_file_gets_all():
    Path("in.csv").write_text(THIRDS)
    _, shown = on_terminal("in.csv", "-k", 1, "--save-table", "model.csv")
    assert b"0,0.3333,1700000000,3,1.333\r\n" in shown
    assert "0,0.33333333333" in Path("model.csv").read_text()


def test_close_centers_keep_the_digits_that_tell_them_apart():
    Path("in.csv").write_text("x\n48.856612345\n48.857712345\n")
    _, shown = on_terminal("in.csv", "-k", 2)
    assert b"0,48.856612,1,0\r\n1,48.857712,1,0" in shown


def test_a_terminal_gets_short_distances_beside_the_users_own_digits():
    Path("in.csv").write_text("x\n0.123456789\n0.123456789\n1.123456789\n")
    _, shown = on_terminal("in.csv", "-k", 1, "--emit", "distances")
    assert b"1.123456789,0,0.6667\r\n" in shown


@pytest.mark.parametrize("option", ["--scale=standard", "--metric=mixed"])
def test_the_scales_in_a_table_have_a_few_digits_too(option):
    _, shown = on_terminal(POINTS, "-k", 3, option)
    assert b"standard" in shown
    assert not re.search(rb"\.\d{6}", shown)
