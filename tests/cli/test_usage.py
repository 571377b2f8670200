"""Flags, help, and the messages for a command line that cannot be used."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CASES, FOUR, MARBLE, POINTS, run_command

import quantize
from quantize.cli.flags import all_options, flag

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the runs that tests share

WRONG_USAGE = {
    "no k for a table": ([POINTS], "-k needs a number of clusters"),
    "auto for a table": ([POINTS, "-k", "auto"], "a range such as 2-10 to take the best"),
    "k of 0": ([POINTS, "-k", 0], "-k must"),
    "k too large for a table": ([POINTS, "-k", 65_537], "65,536"),
    "k that is a word": ([POINTS, "-k", "many"], "-k"),
    "tolerance of nan": ([POINTS, "-k", 2, "--tol", "nan"], "--tol must"),
    "image option for a table": ([POINTS, "-k", 2, "--dither", "none"], "is for images"),
    "palette format for a table": ([POINTS, "-k", 2, "--format", "gpl"], "cannot be written as gpl"),
    "two outputs on stdout": ([POINTS, "-k", 2, "--report", "-"], "written over"),
    "several inputs with no folder": ([POINTS, MARBLE, "-k", 2], "-o DIR/"),
    "images shared with tables": ([POINTS, MARBLE, "-k", 2, "--shared"], "not both"),
    "one shared table into a folder": ([POINTS, "-k", 2, "--shared", "-o", "out/", CASES / "header.csv"], "one table"),
    "empty output name": ([MARBLE, "-o", ""], "must be"),
    "k too large for an image": ([MARBLE, "-k", 257], "256"),
    "unknown flag": ([MARBLE, "--colour"], "--colour"),
    "unknown method": ([MARBLE, "--method", "median"], "median"),
    "lossy over 100": ([MARBLE, "--lossy", 101], "--lossy must"),
    "size that is a word": ([MARBLE, "--max-size", "big"], "must be a size"),
    "malformed color": ([MARBLE, "--lock", "#ggg"], "not a color"),
    "fitting option with a map": ([MARBLE, "--map", "#000", "--merge", 1], "--merge"),
    "table option for an image": ([MARBLE, "--columns", "x"], "is for tables"),
    "format that is only read": ([MARBLE, "-o", "out.jpg"], "does not write .jpg"),
    "table saved as a picture": ([MARBLE, "--save-table", MARBLE, "-f"], "cannot be written as png"),
}

UNUSABLE_PATHS = {
    "missing input": (["gone.png"], "gone.png: cannot be read"),
    "empty stdin": (["-k", 2], "stdin: is empty"),
    "empty folder": (["empty"], "holds no images"),
    "missing palette": ([MARBLE, "--map", "gone.gpl", "-o", "out.png"], "--map gone.gpl"),
    "missing report folder": ([POINTS, "-k", 2, "--report", "no/such.jsonl"], "its folder does not exist"),
    "report that is a folder": ([POINTS, "-k", 2, "--report", "empty"], "is a folder"),
    "missing output folder": ([MARBLE, "-o", "no/such/folder.png"], "cannot write"),
}


@pytest.mark.parametrize(("arguments", "words"), WRONG_USAGE.values(), ids=WRONG_USAGE)
def test_wrong_usage_is_refused_with_status_2(refused, arguments, words):
    assert words in refused(*arguments, status=2)


@pytest.mark.parametrize(("arguments", "words"), UNUSABLE_PATHS.values(), ids=UNUSABLE_PATHS)
def test_an_unusable_path_is_refused_with_status_1(refused, arguments, words):
    Path("empty").mkdir()
    assert words in refused(*arguments, status=1)


@pytest.mark.parametrize(("option", "typed"), [("--seed", "1.5"), ("--seed", "x"), ("--tol", "1,5"), ("--tol", "")])
def test_a_value_of_the_wrong_type_is_refused_in_our_words(refused, option, typed):
    message = refused(POINTS, "-k2", option, typed, status=2)
    assert re.search(rf"{option} must be a .*number.*, not '{typed}'", message)


WITH_TYPERS_CONVERSION = """
import typer.core
import quantize.cli.arguments
from quantize.__main__ import main

assert hasattr(quantize.cli.arguments, "_CommandWithoutConversion")
quantize.cli.arguments._CommandWithoutConversion = typer.core.TyperCommand
main()
"""


def test_values_are_the_same_when_typer_converts_them(run):
    """The command skips Typer's conversion of values, by an undocumented method. Only speed may rest on that."""
    arguments = [POINTS, "-k", "2", "--seed", "3", "--tol", "1e-3", "--header"]
    done = subprocess.run([sys.executable, "-c", WITH_TYPERS_CONVERSION, *arguments], capture_output=True, check=True)
    assert done.stdout == run(*arguments).stdout


@pytest.mark.parametrize(
    "spelling",
    [
        pytest.param(["--colors", 5, "--format", "hex"], id="--colors for -k"),
        pytest.param(["-k", 5, "--format=HEX"], id="a choice in capitals"),
    ],
)
def test_another_spelling_gives_the_same_output(run, spelling):
    assert run(MARBLE, *spelling).stdout == run(MARBLE, "-k", 5, "--format", "hex").stdout


def test_quiet_shows_no_summary(run):
    assert run("-k", 2, "-q", stdin=FOUR.encode()).err == ""


def test_version_is_the_librarys(run):
    assert run("--version").stdout.decode() == f"quantize {quantize.__version__}\n"


@pytest.fixture(scope="module")
def brief_help():
    return run_command("-h").stdout.decode()


@pytest.fixture(scope="module")
def full_help():
    return run_command("--help", env={**os.environ, "COLUMNS": "200"}).stdout.decode()


def test_the_brief_help_fits_one_screen(brief_help):
    lines = brief_help.splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("word", ["PNG", "CSV", "--colors", "Examples"])
def test_the_brief_help_has_what_a_first_run_needs(brief_help, word):
    assert word in brief_help


def test_the_full_help_has_every_option(full_help):
    flags = [flag(name) for name in all_options()]
    assert "--in-place" in flags
    assert [one for one in flags if one not in full_help] == []


def test_the_full_help_groups_the_options_by_job(full_help):
    animation = full_help.partition("Make an animation:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (--[\w-]+)", animation, re.MULTILINE) == ["--fps", "--trim", "--speed", "--hold", "--plays"]


def test_the_full_help_fits_a_narrow_terminal(run):
    shown = run("--help", env={**os.environ, "COLUMNS": "80"}).stdout.decode()
    assert max(map(len, shown.splitlines())) <= 80


def test_the_full_help_has_a_plain_usage_line(full_help):
    assert re.search(r"quantize \[OPTIONS\] \[INPUT\]\.\.\. *\n", full_help)


def test_the_full_help_shows_no_python_types(full_help):
    assert not re.search(r"<\w", full_help)  # as in <int>
