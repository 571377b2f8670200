"""What came of each input: told on stderr as it happens, and kept for the report and the closing total."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from quantize.cli import console
from quantize.cli.inputs import describe
from quantize.cli.request import Request, UsageError
from quantize.cluster.options import Options
from quantize.text import plural

Record = dict[str, Any]

METHODS = ("kmeans", "wu", "octree")


class Ledger:
    def __init__(self, request: Request) -> None:
        self._quiet, self._compare, self._started = request.quiet, request.compare, time.perf_counter()
        self.advance: Callable[[], None] = lambda: None
        self.failures: list[str | None] = []
        self.records: dict[str, Sequence[Record]] = {}
        self.sizes: list[tuple[int, int]] = []  # bytes in and out, of images

    def done(self, name: str, summary: str, records: Sequence[Record] = (), notices: Sequence[str] = ()) -> None:
        for notice in notices:
            console.notice(name, notice)
        if not self._quiet:
            console.say(summary)
        if self._compare and records:
            console.comparison(name, records)
        self.records[name] = records
        self.advance()

    def failed(self, name: str | None, message: str) -> None:
        console.error(name, message)
        self.failures.append(name)
        self.advance()

    @contextmanager
    def guarding(self, name: str | None) -> Iterator[None]:
        """Turn a failure into one line, so that the other inputs still get done."""
        try:
            yield
        except (BrokenPipeError, UsageError):
            raise
        except Exception as error:
            self.failed(getattr(error, "input_name", name), describe(error))

    def close(self) -> None:
        if self._quiet or len(self.records) + len(self.failures) < 2:
            return
        total = f"{plural(len(self.records), 'file')} done" + (
            f", {len(self.failures):,} failed" if self.failures else ""
        )
        if self.sizes:
            total += ", " + shrinkage(*map(sum, zip(*self.sizes, strict=True)))
        console.say(f"total: {total}, {time.perf_counter() - self._started:.2f} s")


def shrinkage(before: int, after: int) -> str:
    return f"{before:,} -> {after:,} bytes ({after / before:.0%})"


def stopping(passes: int, stop: str) -> str:
    reason = {"tol": "the error fell by less than --tol", "max-iter": "--max-iter was reached"}.get(stop, stop)
    return f"stopped after {passes:,} {'pass' if passes == 1 else 'passes'}: {reason}"


def clustering_options(request: Request) -> Options:
    return Options(
        k=request.k, method=request.method, effort=request.effort, seed=request.seed, restarts=request.restarts,
        tol=request.tol, max_iter=request.max_iter, merge=request.merge or 0.0, max_error=request.max_error,
    )  # fmt: skip
