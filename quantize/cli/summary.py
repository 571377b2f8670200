"""What came of each input: told on stderr as it happens, and kept for the report and the closing total."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from quantize.cli import console
from quantize.cli.flags import UsageError
from quantize.compare import Record
from quantize.errors import OptionError, QuantizeError
from quantize.options import Options
from quantize.text import plural, shrinkage

MAX_KINDS = 6  # of files that were passed over, which the total names


class Summary:
    def __init__(self, quiet: bool, progress: console.Progress) -> None:
        self._quiet, self.progress, self._started = quiet, progress, time.perf_counter()
        self.failures: list[str | None] = []
        self.records: dict[str, Sequence[Record]] = {}
        self.sizes: list[tuple[int, int]] = []  # bytes in and out, of images

    def done(self, name: str, line: str, options: Options, records: Sequence[Record], notices: Sequence[str]) -> None:
        for notice in notices:
            console.notice(name, notice)
        if not self._quiet:
            console.say(line)
        if options.compare:
            console.comparison(name, records)
        self.records[name] = records
        self.progress.file_done()

    def failed(self, name: str | None, message: str) -> None:
        console.error(name, message)
        self.failures.append(name)
        self.progress.file_done()

    @contextmanager
    def reporting_failure(self, name: str | None) -> Iterator[None]:
        """Turn a failure into one line, so that the other inputs still get done."""
        try:
            yield
        except BrokenPipeError, UsageError, OptionError:
            raise
        except Exception as error:
            self.failed(getattr(error, "input_name", name), _describe(error))

    def close(self, passed_over: Counter[str] | None) -> None:
        """Give the total of several inputs, or of any run in place, which has files that it `passed_over` by kind."""
        if self._quiet or (passed_over is None and len(self.records) + len(self.failures) < 2):
            return
        parts = [f"{plural(len(self.records), 'file')} done"]
        if passed_over is not None:
            n_kept = sum("passed_through" in records[0] for records in self.records.values())
            parts = [f"{plural(len(self.records) - n_kept, 'file')} replaced", f"{n_kept:,} kept"]
        parts += [f"{passed_over.total():,} passed over ({_kinds(passed_over)})"] if passed_over else []
        parts += [f"{len(self.failures):,} failed"] if self.failures else []
        parts += [shrinkage(*map(sum, zip(*self.sizes, strict=True)))] if self.sizes else []
        console.say(f"total: {', '.join(parts)}, {time.perf_counter() - self._started:.2f} s")


def _kinds(counts: Counter[str]) -> str:
    named = counts.most_common(MAX_KINDS)
    return ", ".join([*(f"{count:,} {kind}" for kind, count in named), *["..."] * (len(counts) > MAX_KINDS)])


def chosen_record(records: Sequence[Record], options: Options) -> Record:
    return next(record for record in records if record.get("chosen", record["method"] in ("map", options.method)))


def stopping(record: Record, options: Options) -> list[str]:
    """Why the fit stopped, if it had passes. It names an option only if the user gave it."""
    if record.get("stop", "exact") == "exact":
        return []
    reasons = {
        "tol": "the error fell by less than --tol" if "tol" in options.given else "the error had leveled off",
        "max-iter": "--max-iter was reached" if "max_iter" in options.given else "the limit of passes was reached",
    }
    return [f"stopped after {plural(record['passes'], 'pass')}: {reasons.get(record['stop'], record['stop'])}"]


def _describe(error: Exception) -> str:
    if isinstance(error, QuantizeError):
        return str(error)
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror or error}"
    if isinstance(error, MemoryError):
        return "needs more memory than there is"
    return f"failed unexpectedly, which is a fault in quantize ({type(error).__name__}: {error})"
