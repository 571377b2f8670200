"""Everything that goes to stderr passes through here. Users' text is made plain, and never meets rich's markup."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from rich.console import Console, RenderableType
lazy from rich.progress import Progress

from quantize.text import plain

STDERR_DESCRIPTOR = 2
SHOW_CURSOR = b"\x1b[?25h"

_lock = threading.Lock()  # keeps the lines of several threads apart
_bar: Progress | None = None  # while a progress bar is shown, everything is printed through it, and so above it


def say(*lines: str) -> None:
    """Write some lines together."""
    text = "\n".join(map(plain, lines))
    with _lock, suppress(OSError):  # a closed stderr must not stop the work
        if _bar is not None:
            _bar.console.out(text, highlight=False)
        elif sys.stderr:
            sys.stderr.write(text + "\n")


def error(name: str | None, message: str) -> None:
    """Write an error about the named input, or about the whole run if there is no name."""
    subject = f"{name}: " if name else ""
    say(f"quantize: error: {subject}{message}")


def notice(name: str, message: str) -> None:
    say(f"quantize: {name}: {message}")


def show(renderable: RenderableType) -> None:
    """Write something that rich draws, such as a table."""
    with _lock, suppress(OSError):
        console = Console(stderr=True) if _bar is None else _bar.console
        console.print(renderable)


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def start_bar(bar: Progress) -> None:
    """Show a progress bar, and keep it below whatever is written, until `stop_bar`."""
    global _bar
    with _lock:
        bar.start()
        _bar = bar


def stop_bar() -> None:
    global _bar
    with _lock:
        if _bar is not None:
            _bar.stop()
            _bar = None


def restore_cursor() -> None:
    """Bring back the cursor that a bar has hidden. This takes no lock, so that a signal's handler can call it."""
    bar = _bar
    if bar is not None:
        with suppress(OSError):  # after a hangup there is no terminal
            os.write(bar.console.file.fileno(), SHOW_CURSOR + b"\n")


@contextmanager
def muted_for_children() -> Iterator[None]:
    """Give no stderr to the processes that start inside the block, since Ctrl-C would make each print a traceback."""
    if sys.stderr is None:
        yield
        return
    saved = os.dup(STDERR_DESCRIPTOR)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), STDERR_DESCRIPTOR)
    try:
        yield
    finally:
        os.dup2(saved, STDERR_DESCRIPTOR)
        os.close(saved)
