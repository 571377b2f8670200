"""Rewrite the output that the manual's examples show: `python -m scripts.update_docs [PAGE...]`.

Write a new example's command alone, and this fills in its output. Lines that a page leaves out with `...` stay out.
For an example that is meant to fail, write `error:` as its output.
"""

import sys
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

from tests.transcripts import LEFT_OUT, PAGES, run_page


def update(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    for example, outcome in reversed(run_page(text)):  # from the end, so that the earlier spans stay right
        if outcome.failed and not example.may_fail:
            sys.exit("\n".join([f"{page}: this example failed:", example.source, *outcome.printed]))
        lines = _abridged(outcome.printed, like=example.shown)
        output = "".join(f"{line}\n" for line in lines)
        text = text[: example.span.start] + output + text[example.span.stop :]
    page.write_text(text, encoding="utf-8")


def _abridged(printed: list[str], *, like: list[str]) -> list[str]:
    """Return the printed lines, with the same parts left out as in the lines that were shown."""
    if not any(map(_is_left_out, like)):
        return printed
    runs = [list(run) for _, run in groupby(like, key=_is_left_out)]
    lines = []
    for number, run in enumerate(runs):
        if _is_left_out(run[0]):
            lines += run
            continue
        if number == 0:
            start = 0
        elif number == len(runs) - 1:
            start = max(0, len(printed) - len(run))
        else:
            start = _likeliest_start(run, printed)
        lines += printed[start : start + len(run)]
        printed = printed[start + len(run) :]
    return lines


def _is_left_out(line: str) -> bool:
    return line.strip() == LEFT_OUT


def _likeliest_start(run: list[str], printed: list[str]) -> int:
    """Return where the printed lines are most like a run of shown ones."""

    def likeness(start: int) -> float:
        return SequenceMatcher(a="\n".join(run), b="\n".join(printed[start : start + len(run)])).ratio()

    return max(range(len(printed)), key=likeness, default=0)


if __name__ == "__main__":
    for path in sys.argv[1:] or PAGES:
        update(Path(path))
