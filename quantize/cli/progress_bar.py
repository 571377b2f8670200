"""The progress bar, which is shown only on a terminal."""

import os
import sys
import threading
from contextlib import suppress
from typing import NamedTuple, Self, TextIO

lazy from rich import progress
lazy from rich.console import Console

from quantize.cli import console

DELAY_SECONDS = 0.7  # a shorter job needs no bar, and is spared importing rich


class _Count(NamedTuple):
    """How far some work has come."""

    done: int = 0
    total: int | None = None  # None if the end is not known


class ProgressBar:
    """For a batch, a bar of its files. For one input that takes long, a count of what is being done to it."""

    def __init__(self, n_files: int, *, shown: bool) -> None:
        self._n_files = n_files
        self._is_batch = n_files > 1
        can_redraw = os.environ.get("TERM") != "dumb"
        self._is_enabled = shown and console.on_terminal() and can_redraw
        self._n_files_done = 0
        self._counts: dict[str, _Count] = {}  # by unit, such as "frames"
        self._shown_count = _Count()
        self._description = ""

        self._terminal: TextIO | None = None
        self._bar: progress.Progress | None = None
        self._is_closed = False
        self._lock = threading.Lock()  # the timer may start the bar just as it is closed
        self._timer = threading.Timer(DELAY_SECONDS, self._start)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        if not self._is_enabled:
            return self
        # With a descriptor of its own, the bar is still drawn while stderr is muted for Dask's processes. The
        # descriptor is taken now, since stderr may already be muted when the timer starts the bar.
        descriptor = os.dup(console.STDERR_DESCRIPTOR)
        self._terminal = os.fdopen(descriptor, "w", encoding=sys.stderr.encoding, errors="replace")
        if self._is_batch:
            self._start()
        else:
            self._timer.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
        if self._terminal is not None:
            with suppress(OSError):  # after a hangup there is no terminal
                self._terminal.close()

    def close(self) -> None:
        """Take the bar away for good."""
        self._timer.cancel()
        with self._lock:
            self._is_closed = True
            console.stop_bar()

    def file_done(self) -> None:
        self._n_files_done += 1
        self._update()

    def count(self, unit: str, amount: int, total: int | None) -> None:
        """Take a report from `quantize.progress`. One with a `total` begins a new count."""
        if not self._is_enabled:
            return
        earlier = self._counts.get(unit, _Count()) if total is None else _Count(total=total)
        count = earlier._replace(done=earlier.done + amount)
        self._counts[unit] = count

        # A count with an end says more, so one without is shown only while there is no other.
        if count.total or not any(other.total for other in self._counts.values()):
            self._shown_count = count
            self._description = f"{unit}: {count.done:,}"
            if count.total:
                self._description += f" of {count.total:,}"
        self._update()

    def _start(self) -> None:
        columns: list[progress.ProgressColumn | str] = [progress.BarColumn()]
        if self._is_batch:
            columns.append(progress.MofNCompleteColumn())
        columns += [progress.TimeElapsedColumn(), "{task.description}"]
        bar = progress.Progress(
            *columns,
            console=Console(file=self._terminal),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task(self._description, total=self._n_files if self._is_batch else None)
        with self._lock:
            if not self._is_closed:
                console.start_bar(bar)
                self._bar = bar

    def _update(self) -> None:
        if self._bar is None:
            return
        count = _Count(self._n_files_done, self._n_files) if self._is_batch else self._shown_count
        self._bar.update(self._bar.task_ids[0], completed=count.done, total=count.total, description=self._description)
