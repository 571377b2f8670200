"""Telling the user what came of each input, as it happens, and the total at the end."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import itemgetter
from typing import NamedTuple, override

from quantize.cli import console, lines, process
from quantize.cli.flags import Request
from quantize.cli.progress_bar import ProgressBar
from quantize.compare import Record
from quantize.errors import QuantizeError, unreadable
from quantize.rounding import size_change
from quantize.run.listener import Listener
from quantize.run.plan import Job, Task, makes_one_table
from quantize.text import plural, some_names
lazy from quantize.cli import details
lazy from quantize.image.palette.usage import PaletteUsage
lazy from quantize.image.picture import Picture
lazy from quantize.run.dry_run import Write
lazy from quantize.table.result import TableResult

MAX_KINDS = 6  # of files that were passed over, which the total names


class _Outcome(NamedTuple):
    """What the total needs to know of one result. Only a picture's file has sizes, in bytes."""

    input_size: int = 0
    output_size: int = 0
    passed_because: str = ""  # empty unless the input was passed through


class Summary(Listener):
    """The command's listener, which writes to stderr. A failure becomes one line, and the other inputs go on."""

    def __init__(self, request: Request, bar: ProgressBar) -> None:
        self._request = request
        self._bar = bar
        self._started = time.perf_counter()
        # Several threads report at once. Appending to a list is safe from any of them, and adding to a count is not.
        self._outcomes: list[_Outcome] = []
        self._failures: list[str | None] = []
        self._held_notices: list[tuple[str, str]] = []  # of a batch, each with the name of its input
        self._targets: dict[str, str | None] = {}  # of the inputs that have one output each, by name
        self.unwritten: Sequence[Write] | None = None  # what a dry run has held back

    @property
    def n_failures(self) -> int:
        return len(self._failures)

    @override
    def failed(self, name: str | None, error: Exception) -> None:
        console.error(name, _describe(error))
        self._failures.append(name)
        self._bar.file_done()

    @override
    def starting_workers(self) -> AbstractContextManager[None]:
        if self._request.keywords.get("scheduler") == "local":
            return console.muted_for_children()
        return nullcontext()

    @override
    def job_begins(self, job: Job) -> None:
        process.prepare_for(job.options)
        self._targets = {task.input.name: task.target for task in job.tasks if not task.parts}

    @override
    def writing_to_terminal(self) -> None:
        self._bar.close()  # it would draw over the output

    @override
    def picture_done(self, job: Job, task: Task, picture: Picture) -> None:
        if job.settings.output.emit == "table" and not job.options.shared and len(job.tasks) == 1:
            self._show_swatches(picture.table)
        is_only_counted = task.in_place and picture.passed_through and len(job.tasks) > 1
        line = None if is_only_counted else lines.picture_line(job, task, picture)
        self._show(job, task.input.name, line, picture.report, picture.notices)
        outcome = _Outcome()
        if picture.input_size:
            outcome = _Outcome(picture.input_size, len(picture.data), passed_because=picture.passed_because)
        self._outcomes.append(outcome)

    @override
    def shared_palette_done(self, job: Job, palette: PaletteUsage) -> None:
        if makes_one_table(job):
            self._show_swatches(palette)

    @override
    def table_done(self, job: Job, name: str, result: TableResult, rows: bytes) -> None:
        line = lines.table_line(job, name, self._targets.get(name, self._request.output), result)
        self._show(job, name, line, result.report, result.notices)
        self._outcomes.append(_Outcome())
        if self._request.quiet:
            return
        if isinstance(job.options.k, range):
            details.show_scores_by_k(result.report)
        if len(result.traits) > 1:
            counts = result.table.counts
            shares = (counts / (counts.sum() or 1)).tolist()
            details.show_clusters(result.table.clusters, shares, result.traits)

    @override
    def dry_run_done(self, writes: Sequence[Write], *, is_check: bool) -> None:
        self.unwritten = writes

    def show_held_notices(self) -> None:
        """Give each of a batch's notices once, with the inputs that it holds for."""
        names_by_notice = defaultdict(list)
        for notice, name in sorted(self._held_notices, key=itemgetter(1)):
            names_by_notice[notice].append(name)
        for notice, names in names_by_notice.items():
            console.notice(some_names(names), notice)

    def show_total(self, passed_over: Counter[str] | None) -> None:
        """Give the total of several inputs, or of any run in place, which has counted the files it `passed_over`."""
        n_done = len(self._outcomes)
        is_in_place = passed_over is not None
        if self._request.quiet or (n_done + self.n_failures < 2 and not is_in_place):
            return

        done = "done" if self.unwritten is None else "tried, none written"
        parts = [f"{plural(n_done, 'file')} {done}"]
        if is_in_place:
            reasons = Counter(outcome.passed_because for outcome in self._outcomes if outcome.passed_because)
            if reasons and n_done + self.n_failures > 1:
                console.say(lines.left_alone_line(reasons))
            replaced = "replaced" if self.unwritten is None else "would be replaced"
            parts = [f"{plural(n_done - reasons.total(), 'file')} {replaced}", f"{reasons.total():,} kept"]
        if passed_over:
            parts.append(f"{passed_over.total():,} passed over ({_by_kind(passed_over)})")
        if self.n_failures:
            parts.append(f"{self.n_failures:,} failed")
        bytes_in = sum(outcome.input_size for outcome in self._outcomes)
        bytes_out = sum(outcome.output_size for outcome in self._outcomes)
        if bytes_in:
            parts.append(size_change(bytes_in, bytes_out))
        parts.append(f"{time.perf_counter() - self._started:.2f} s")
        console.say(f"total: {', '.join(parts)}")

    def _show(self, job: Job, name: str, line: str | None, records: Sequence[Record], notices: Sequence[str]) -> None:
        for notice in notices:
            if len(job.tasks) > 1 and not (job.options.shared and job.options.kind == "table"):
                self._held_notices.append((notice, name))
            else:
                console.notice(name, notice)
        if line and not self._request.quiet:
            console.say(line)
        if job.options.compare:
            details.show_comparison(name, records)
        self._bar.file_done()

    def _show_swatches(self, palette: PaletteUsage) -> None:
        if console.on_terminal() and not self._request.quiet:
            details.show_swatches(palette.shares())


def _by_kind(counts: Counter[str]) -> str:
    parts = [f"{count:,} {kind}" for kind, count in counts.most_common(MAX_KINDS)]
    if len(counts) > MAX_KINDS:
        parts.append("...")
    return ", ".join(parts)


def _describe(error: Exception) -> str:
    if isinstance(error, QuantizeError):
        return str(error)
    if isinstance(error, OSError):
        return str(unreadable(error))
    if isinstance(error, MemoryError):
        return "needs more memory than there is"
    return f"failed unexpectedly, which is a fault in quantize ({type(error).__name__}: {error})"
