"""Completing options with Tab."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND

# Does what bash does on Tab: it calls the function that `complete` names, with the words so far.
PRESS_TAB = """
source <(quantize --show-completion)
function=$(complete -p quantize | awk '{print $(NF-1)}')
COMP_WORDS=(quantize "$@")
COMP_CWORD=$#
$function quantize
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        pytest.param(["--dit"], ["--dither", "--dither-strength"], id="a flag"),
        pytest.param(["a.png", "--metric", "co"], ["cosine"], id="a value"),
        pytest.param(["-o", "a"], [], id="a path, which is left to the shell"),
    ],
)
def test_bash_completes(folder, typed, offered):
    Path("quantize").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    Path("quantize").chmod(0o755)
    environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", PRESS_TAB, "bash", *typed], env=environment, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")


def test_fish_gets_one_line_for_each_flag(run):
    asked = {
        "_QUANTIZE_COMPLETE": "complete_fish",
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
        "_TYPER_COMPLETE_ARGS": "quantize --",
    }
    lines = run(env={**os.environ, **asked, "COLUMNS": "80"}).stdout.decode().splitlines()
    assert "--speed\tPlay X times as fast" in lines
    assert [line for line in lines if not line.startswith("--")] == []
