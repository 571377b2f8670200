"""Everything that goes to stderr. Text from users passes through `plain`, and never through rich's markup."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from quantize.text import plain

_lock = threading.Lock()
_bars: list[Any] = []


def say(line: str) -> None:
    with _lock, suppress(OSError):  # a closed stderr must not stop the work
        if _bars:
            _bars[0].console.out(plain(line), highlight=False)
        elif sys.stderr:
            sys.stderr.write(plain(line) + "\n")


def error(name: str | None, message: str) -> None:
    say(f"quantize: error: {f'{name}: ' if name else ''}{message}")


def notice(name: str, message: str) -> None:
    say(f"quantize: {name}: {message}")


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress(total: int, shown: bool) -> Iterator[Callable[[], None]]:
    """A bar for a batch, on a terminal. Call what it yields as each input is done."""
    if total < 2 or not shown or not on_terminal():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task("", total=total)
        _bars.append(bar)
        try:
            yield lambda: bar.advance(task)
        finally:
            _bars.clear()


def restore_cursor() -> None:
    if _bars:
        sys.stderr.write("\x1b[?25h\n")


def comparison(name: str, records: Sequence[dict[str, Any]]) -> None:
    """The methods side by side, from their report records."""
    from rich.table import Table
    from rich.text import Text

    forms = {
        "k": ("clusters", "{:,}"),
        "rms": ("RMS error", "{:.4g}"),
        "sse": ("SSE", "{:.6g}"),
        "psnr": ("PSNR", "{:.2f} dB"),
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


def swatches(colors: Sequence[tuple[str, float]]) -> None:
    """A bar of each `#rrggbb` color, as long as its share."""
    from rich.text import Text

    largest = max((share for _, share in colors), default=0) or 1
    lines = [
        Text.assemble(f"{color:9} {share:6.1%} ", ("█" * (2 + round(30 * share / largest)), color[:7]))
        for color, share in colors
    ]
    _show(Text("\n").join(lines))


def _show(renderable: Any) -> None:
    from rich.console import Console

    with _lock, suppress(OSError):
        (_bars[0].console if _bars else Console(stderr=True)).print(renderable)
