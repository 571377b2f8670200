"""Everything that goes to stderr. Text from users passes through `plain`, and never through rich's markup."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

lazy from rich import progress
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from quantize.text import plain

BAR_DELAY_SECONDS = 0.7  # a shorter job needs no bar, and is spared importing rich
SWATCH_WIDTHS = 2, 32  # of the least and the most common color, in characters

_lock = threading.Lock()
_bars: list[Any] = []


def say(*lines: str) -> None:
    text = "\n".join(map(plain, lines))
    with _lock, suppress(OSError):  # a closed stderr must not stop the work
        if _bars:
            _bars[0].console.out(text, highlight=False)
        elif sys.stderr:
            sys.stderr.write(text + "\n")


def error(name: str | None, message: str) -> None:
    say(f"quantize: error: {f'{name}: ' if name else ''}{message}")


def notice(name: str, message: str) -> None:
    say(f"quantize: {name}: {message}")


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


class Progress:
    """On a terminal, a bar for a batch's files; or, for one job that takes long, a count of what it is doing."""

    def __init__(self, n_files: int, shown: bool) -> None:
        self._n_files, self._shown = n_files, shown and on_terminal()
        self._counts: dict[str, tuple[int, int | None]] = {}  # by unit: how many are done, and of how many
        self._reached: tuple[int, int | None] = 0, None
        self._n_done, self._doing, self._closed = 0, "", False
        self._timer = threading.Timer(BAR_DELAY_SECONDS, self._start)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        if self._shown:
            self._start() if self._n_files > 1 else self._timer.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        """Take the bar away for good."""
        self._timer.cancel()
        with _lock:
            self._closed = True
            if _bars:
                _bars.pop().stop()

    def file_done(self) -> None:
        self._n_done += 1
        self._show()

    def count(self, unit: str, amount: int, total: int | None) -> None:
        """A listener for the library's progress."""
        if self._shown:
            done, total = self._counts.get(unit, (0, None)) if total is None else (0, total)
            self._counts[unit] = done + amount, total
            if total or not any(total for _, total in self._counts.values()):  # a count with an end says more
                self._doing = f"{unit}: {done + amount:,}" + (f" of {total:,}" if total else "")
                self._reached = done + amount, total
            self._show()

    def _start(self) -> None:
        columns: list[Any] = [progress.BarColumn(), progress.TimeElapsedColumn(), "{task.description}"]
        if self._n_files > 1:
            columns.insert(1, progress.MofNCompleteColumn())
        # Its own descriptor outlasts the muting of stderr.
        console = Console(file=os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding, errors="replace"))
        bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
        with _lock:
            if not self._closed:
                bar.add_task(self._doing, total=self._n_files if self._n_files > 1 else None)
                bar.start()
                _bars.append(bar)

    def _show(self) -> None:
        for bar in _bars:
            done, total = (self._n_done, self._n_files) if self._n_files > 1 else self._reached
            bar.update(bar.task_ids[0], completed=done, total=total, description=self._doing)


@contextmanager
def muted_for_children() -> Iterator[None]:
    """Processes that start inside the block get no stderr, where Ctrl-C would make each print a traceback."""
    if sys.stderr is None:
        yield
        return
    saved = os.dup(2)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def restore_cursor() -> None:
    for bar in _bars:
        with suppress(OSError):  # after a hangup there is no terminal
            os.write(bar.console.file.fileno(), b"\x1b[?25h\n")


def comparison(name: str, records: Sequence[dict[str, Any]]) -> None:
    """The methods side by side, from their report records."""
    forms = {
        "k": ("clusters", "{:,}"),
        "rms": ("RMS error", "{:.4g}"),
        "sse": ("SSE", "{:.6g}"),
        "psnr": ("PSNR", "{:.2f} dB"),
        "ssimulacra2": ("SSIMULACRA2", "{:.1f}"),
        "bytes": ("bytes", "{:,}"),
        "seconds": ("time", "{:.3f} s"),
    }
    shown = {key: form for key, form in forms.items() if key in records[0]}
    table = Table("method", title=Text(plain(name)))
    for heading, _ in shown.values():
        table.add_column(heading, justify="right")
    for record in records:
        table.add_row(
            record["method"],
            *("exact" if record[key] is None else form.format(record[key]) for key, (_, form) in shown.items()),
        )
    _show(table)


def scores_by_k(records: Sequence[dict[str, Any]]) -> None:
    """A line for each k of a range, from its report record."""
    lines = [f"{'k':>6} {'SSE':>12} {'explained':>10} {'silhouette':>11}"]
    for record in records:
        silhouette = "" if record["silhouette"] is None else f"{record['silhouette']:.3f}"
        line = f"{record['k']:6,} {record['sse']:12.6g} {record['explained']:10.1%} {silhouette:>11}"
        lines.append(line + "  <- best" * record["chosen"])
    say(*lines)


def clusters(names: Sequence[str], shares: Sequence[float], traits: Sequence[str]) -> None:
    """A line for each cluster: its name, its share and what sets it apart."""
    entries = list(zip(names, shares, traits, strict=True))
    width = max(len("cluster"), *(len(name) for name, _, _ in entries))
    lines = [f"{name:>{width}} {share:6.1%}  {traits}".rstrip() for name, share, traits in entries]
    say(f"{'cluster':>{width}} {'share':>6}", *lines)


def swatches(colors: Sequence[tuple[str, float]]) -> None:
    """A bar of each `#rrggbb` color, as long as its share."""
    largest = max((share for _, share in colors), default=0) or 1
    lines = [
        Text.assemble(
            f"{color:9} {share:6.1%} ",
            ("█" * (SWATCH_WIDTHS[0] + round((SWATCH_WIDTHS[1] - SWATCH_WIDTHS[0]) * share / largest)), color[:7]),
        )
        for color, share in colors
    ]
    _show(Text("\n").join(lines))


def _show(renderable: Any) -> None:
    with _lock, suppress(OSError):
        (_bars[0].console if _bars else Console(stderr=True)).print(renderable)
