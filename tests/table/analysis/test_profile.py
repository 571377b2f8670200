"""A terminal is shown what sets each cluster apart."""

from pathlib import Path

import pytest
from helpers import on_terminal

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the run that the tests share

CLEAR_SCREEN = b"\x1b[2J"

# Six young people who spend little, and two old ones who spend much. One column's name holds an escape.
HEADER = b"age," + CLEAR_SCREEN + b"spend,flat\n"
PEOPLE = HEADER + b"20,10,1\n21,11,1\n22,12,1\n" * 2 + b"60,90,1\n62,92,1\n"


@pytest.fixture(scope="module")
def shown(in_new_folder):
    with in_new_folder():
        Path("a.csv").write_bytes(PEOPLE)
        status, shown = on_terminal("a.csv", "-k2", "-o", "t.csv")
    assert status == 0
    return shown


def test_a_cluster_is_shown_by_its_share_then_its_traits(shown):
    assert b"75.0%  low " in shown


def test_a_trait_names_its_column_with_the_centers_value(shown):
    assert b"high age (61)" in shown


def test_a_constant_column_is_no_trait(shown):
    assert b"flat (" not in shown


def test_an_escape_in_a_name_does_not_reach_the_terminal(shown):
    assert CLEAR_SCREEN not in shown


def test_a_pipe_gets_the_profile_too(run):
    Path("a.csv").write_bytes(PEOPLE)
    assert "75.0%" in run("a.csv", "-k2").err
