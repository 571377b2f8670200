"""The examples in the manual: finding them, running them as a reader would, and comparing what they print.

A `console` block has commands after `$ `, and a `python` block has statements after `>>> `. Below each is its output,
where a line of `...` stands for any lines that are left out. A `python` block without prompts is only run.
"""

import contextlib
import io
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("CONTRIBUTING.md"), *ROOT.glob("docs/**/*.md")])
LEFT_OUT = "..."
TOLERANCE = Decimal("0.05")  # other processors and library versions shift bytes and errors a little

FENCE = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (?P<source>(?:.*[\\|]\n)*.*\n)(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
STATEMENT = re.compile(r"^>>> (?P<source>.*\n(?:\.\.\. .*\n)*)(?P<shown>(?:(?!>>> ).*\n)*)", re.MULTILINE)
NUMBER = re.compile(
    r"""(?<![\w.#])                                     # digits in a name or a color are part of a word
        (?P<value>(?<=[ (])\d{1,3}(?:,\d{3})+(?!\d)     # thousands, as opposed to the cells of a CSV
                 |\d+(?:\.\d+)?(?:e[-+]?\d+)?)
        (?P<unit>%|\ [kMG]B|\ m?s)?(?!\w)""",
    re.VERBOSE,
)
TIME_UNITS = (" s", " ms")


class Example(NamedTuple):
    """A command or some Python on a page."""

    kind: str  # "command", "statement" or "script"
    source: str
    shown: list[str]  # the lines of output on the page
    span: slice  # where those are in the page's text

    @property
    def may_fail(self) -> bool:
        """Whether the page shows an error."""
        return any("error:" in line.lower() for line in self.shown)


class Outcome(NamedTuple):
    """What came of running an example."""

    printed: list[str]
    failed: bool


# Finding examples


def examples_in(text: str) -> Iterator[Example]:
    for block in FENCE.finditer(text):
        if block["language"] == "console":
            yield from _prompted("command", COMMAND, block)
        elif block["language"] in ("python", "pycon"):
            if ">>> " in block["body"]:
                yield from _prompted("statement", STATEMENT, block)
            else:
                yield Example("script", block["body"], shown=[], span=slice(block.end("body"), block.end("body")))


def _prompted(kind: str, pattern: re.Pattern[str], block: re.Match[str]) -> Iterator[Example]:
    for found in pattern.finditer(block.string, *block.span("body")):
        source = found["source"].replace("\n... ", "\n")
        shown = found["shown"].rstrip("\n").splitlines()
        start = found.start("shown")
        length = sum(len(line) + 1 for line in shown)  # blank lines before the next prompt are only layout
        yield Example(kind, source, shown, slice(start, start + length))


# Running them


def run_page(text: str) -> list[tuple[Example, Outcome]]:
    """Run a page's examples in order, in a new folder that holds nothing but a copy of the samples."""
    variables: dict[str, object] = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "samples", "samples", ignore=shutil.ignore_patterns("*-q.*"))
        return [(example, _run(example, variables)) for example in examples_in(text)]


def _run(example: Example, variables: dict[str, object]) -> Outcome:
    if example.kind == "command":
        return _run_on_terminal(example.source)
    return _run_python(example, variables)


def _run_on_terminal(command: str) -> Outcome:
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TERM": "dumb",  # so there are no colors and no progress bar
        "COLUMNS": "120",
        "PYTHON_CPU_COUNT": "1",  # so a batch's files are done in order
    }
    screen, terminal = pty.openpty()
    shell = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command], stdin=terminal, stdout=terminal, stderr=terminal, env=environment
    )
    os.close(terminal)
    printed = b""
    with contextlib.suppress(OSError):  # how Linux says that the other end has closed
        while more := os.read(screen, 1 << 16):
            printed += more
    os.close(screen)
    return Outcome(_lines(printed.decode()), failed=shell.wait() != 0)


def _run_python(example: Example, variables: dict[str, object]) -> Outcome:
    mode = "single" if example.kind == "statement" else "exec"
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        try:
            exec(compile(example.source, "<example>", mode), variables)
        except Exception as error:
            message = "".join(traceback.format_exception_only(error))
            return Outcome(_lines(f"Traceback (most recent call last):\n{LEFT_OUT}\n{message}"), failed=True)
    printed = stdout.getvalue() if example.kind == "statement" else ""
    return Outcome(_lines(printed), failed=False)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().splitlines()]


# Comparing what is shown with what was printed


def matches(shown: list[str], printed: list[str]) -> bool:
    """Return whether a page shows what was printed. Blank lines do not count."""
    return _lines_match([line for line in shown if line], [line for line in printed if line])


def _lines_match(shown: list[str], printed: list[str]) -> bool:
    if not shown:
        return not printed
    if shown[0].strip() == LEFT_OUT:
        return any(_lines_match(shown[1:], printed[skipped:]) for skipped in range(len(printed) + 1))
    return bool(printed) and _line_matches(shown[0], printed[0]) and _lines_match(shown[1:], printed[1:])


def _line_matches(shown: str, printed: str) -> bool:
    if _words(shown) != _words(printed):
        return False
    return all(map(_is_close, NUMBER.finditer(shown), NUMBER.finditer(printed), strict=True))


def _words(line: str) -> list[str]:
    return NUMBER.sub(r"0\g<unit>", line).split()


def _is_close(shown: re.Match[str], printed: re.Match[str]) -> bool:
    """Return whether two numbers agree. A time may be anything, and a rounded number may be off in its last digit."""
    if shown["unit"] in TIME_UNITS:
        return True
    expected, actual = (Decimal(number["value"].replace(",", "")) for number in (shown, printed))
    allowed = TOLERANCE * expected
    is_rounded = shown["unit"] or "." in shown["value"]
    if is_rounded:
        last_digit = Decimal(10) ** expected.as_tuple().exponent
        allowed = max(allowed, last_digit)
    return abs(actual - expected) <= allowed
