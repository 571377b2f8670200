"""Habits from other tools get a hint before any work, and no valid use is taken for one."""

import shutil
from pathlib import Path

import pytest
from helpers import FOUR, MARBLE

HINTS = {
    "a.png out.png": "use -o out.png",
    "a.csv out.csv -k 2": "use -o out.csv",
    "a.png b.png out.gif --fps 5": "use -o out.gif",
    "a.png b.png dist/": "use -o dist/",
    "a.png empty": "use -o empty",
    "a.png 16": "use -k 16",
    "16 a.png": "use -k 16",
    "a.csv 2-10": "use -k 2-10",
    "a.png -q 80": "use --quality 80",
    "a.png -q80": "use --quality 80",
    "a.png --quality 65-80": "try --quality 80",
    "--quality=65-80 a.png": "try --quality 80",
    "a.png --quality 60-": "not on pngquant's scale",
    "a.png --in-place --speed 3": "use --effort",
    "a.png --pause 2": "use --hold",
    "a.png --square": "--fit cover",
    "a.png --crop square": "--fit cover",
    "a.png --crop 1:1": "--fit cover",
    "a.png --fit cover": "needs both --width and --height",
    "a.png --ext .png": "--in-place",
    "a.png --nofs": "use --dither none",
    "a.png -W 100": "use --width N",
    "a.png --repeat=3": "use --plays N",
    "a.png -colors 16 out.png": "use --colors, with two dashes",
    "a.png -format gif": "use --format, with two dashes",
    "a.png +dither": "use --dither none",
    "-i a.png out.gif": "name the input without a flag",
    "a.png -ss 2": "use --trim",
    "a.png -f gif": "use --format gif",
}


@pytest.fixture(autouse=True)
def files(folder):
    shutil.copy(MARBLE, "a.png")
    shutil.copy(MARBLE, "b.png")
    Path("a.csv").write_text(FOUR)
    Path("empty").mkdir()


@pytest.mark.parametrize(("line", "hint"), HINTS.items(), ids=HINTS)
def test_a_habit_gets_a_hint_and_nothing_is_written(refused, line, hint):
    assert hint in refused(*line.split(), status=2)


def test_one_line_has_a_hint_for_each_habit(refused):
    line = refused("--quality", "65-80", "--nofs", "--ext", ".png", "a.png", status=2)
    assert all(hint in line for hint in ("try --quality 80", "--dither none", "--in-place"))


@pytest.mark.parametrize("more", ["--speed 1", "--speed 3", "--speed 1 --in-place"])
def test_a_speed_for_a_still_points_to_the_effort(run, more):
    assert "--effort best" in run("a.png", *more.split()).err


@pytest.mark.parametrize("name", ["b.png", "16", "+dither"])
def test_a_file_that_exists_is_an_input_whatever_it_is_called(run, name):
    Path("b.png").rename(name)
    run("a.png", "-q", name, "-k", 4)
    assert len(list(Path().glob("*-q.png"))) == 2


@pytest.mark.parametrize("more", [["b.png", "gone.png"], ["gone.png", "-o", "dist/"]], ids=["of three", "with -o"])
def test_one_missing_file_does_not_stop_a_batch(run, more):
    done = run("a.png", *more, "-k", 4, status=1)
    assert "gone.png: cannot be read" in done.err
    assert "a.png -> " in done.err
