"""The command's run over images."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from quantize import parallel
from quantize.cli import console, output
from quantize.cli.image_work import Outcome, Usage, count_group, guarded, process
from quantize.cli.inputs import read_table_option
from quantize.cli.ledger import Ledger, clustering_options
from quantize.cli.plan import Task, saved_format
from quantize.cli.request import Request, UsageError
from quantize.errors import QuantizeError
from quantize.image import fit, histogram
from quantize.image.fit import Palette
from quantize.image.histogram import Histogram
from quantize.image.picture import Bytes
from quantize.image.pipeline import Job
from quantize.image.settings import Settings

if TYPE_CHECKING:
    from quantize.remote.cluster import Cluster

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class ImageRun:
    def __init__(self, request: Request, tasks: list[Task], ledger: Ledger) -> None:
        self._request, self._tasks, self._ledger = request, tasks, ledger
        self._usages: dict[str, Usage] = {}
        self._one_table = request.shared and tasks[0].emit == "table"
        supplied = _supplied("--map", request.map), _supplied("--lock", request.lock), _supplied("--init", request.init)
        # A table alone describes the pixels as they are, not as dithering would scatter them.
        dither = request.dither or ("none" if tasks[0].emit == "table" else None)
        try:
            self._settings = Settings(
                clustering_options(request), request.space or "oklab", dither, request.dither_strength, request.lossy,
                request.bits, *supplied,
            )  # fmt: skip
        except QuantizeError as error:
            raise UsageError.about(error) from None

    def run(self, cluster: Cluster | None) -> None:
        request, tasks, shared = self._request, self._tasks, None
        each = _each_here if cluster is None else cluster.each
        kept: dict[Path, Job] | None = {} if request.shared and cluster is None else None
        if request.shared:
            tasks, shared = self._fit_shared(each, kept)
        work = partial(guarded, partial(process, request, self._settings, shared, kept))
        each(work, tasks, lambda place, outcome: self._deliver(tasks[place], outcome))
        usages = [self._usages[task.input.name] for task in tasks if task.input.name in self._usages]
        if not usages or (self._one_table and len(usages) < len(self._tasks)):
            return
        total = usages[0]._replace(
            counts=np.sum([usage.counts for usage in usages], axis=0),
            errors=np.sum([usage.errors for usage in usages], axis=0),
        )
        if self._one_table:
            self._write_listing(tasks[0], total)
        if request.save_table:
            form = saved_format(request, tasks[0])
            listing = tasks[0].emit == "table"
            output.write(
                request.save_table,
                [_table(_listed(total) if listing else total, form)],
                request.force,
                form == "act",
                True,
            )

    def _fit_shared(self, each: Callable[..., None], kept: dict[Path, Job] | None) -> tuple[list[Task], Palette | None]:
        """The tasks whose pictures could be read, and the palette of them all."""
        size = min(64, 1 + len(self._tasks) // 16)
        groups = [self._tasks[start : start + size] for start in range(0, len(self._tasks), size)]
        total: list[Histogram] = []
        readable: list[Task] = []
        for start in range(0, len(groups), 32):  # in a fixed order, since sums of floats depend on it
            wave = groups[start : start + 32]
            answers: dict[int, tuple[list[Histogram], list[str | None]]] = {}
            each(partial(count_group, self._request, self._settings, kept), wave, answers.__setitem__)
            for place, group in enumerate(wave):
                histograms, faults = answers[place]
                total += histograms
                for task, fault in zip(group, faults, strict=True):
                    self._ledger.failed(task.input.name, fault) if fault else readable.append(task)
            total = [histogram.add(total, self._settings)] if total else []
        if not total:
            return [], None
        if self._settings.map is not None:
            return readable, fit.supplied_palette(self._settings.map, total[0], total[0].hidden > 0, self._settings)
        return readable, fit.fit(total[0], self._settings)

    def _deliver(self, task: Task, outcome: Outcome | str) -> None:
        request, name, target = self._request, task.input.name, task.target
        with self._ledger.guarding(name):
            if isinstance(outcome, str):
                raise QuantizeError(outcome)
            details = outcome.details
            if request.save_table:
                _table(outcome.usage, saved_format(request, task))  # fail now, if its format cannot hold the palette
            if task.emit == "table":
                if not self._one_table:
                    self._write_listing(task, outcome.usage)
            elif outcome.data is None:
                target, details = self._pass_through(task), "passed through, as it would not shrink"
            else:
                output.write(target, [outcome.data], request.force, True, task.named_by_us)
            if task.emit == "image":
                self._ledger.sizes.append((outcome.size, len(outcome.data) if outcome.data else outcome.size))
            if request.plot and outcome.plot:
                output.write(request.plot, [outcome.plot], request.force, True, True)
            if request.save_table or self._one_table:
                self._usages[name] = outcome.usage
            arrow = "" if target == output.STDOUT else f" -> {target}"
            self._ledger.done(name, f"{name}{arrow}: {details}", outcome.records, outcome.notices)

    def _pass_through(self, task: Task) -> str:
        """Copy the input as it is. A name that we chose keeps its extension, which tells the truth about it."""
        target = str(Path(task.target).with_suffix(task.input.path.suffix)) if task.named_by_us else task.target
        if not (Path(target).exists() and not task.input.pipe and Path(target).samefile(task.input.path)):
            with task.input.open() as file:
                output.write(
                    target, iter(partial(file.read, 1 << 20), b""), self._request.force, True, task.named_by_us
                )
        return target

    def _write_listing(self, task: Task, usage: Usage) -> None:
        from quantize.image.palette_files import hex_color

        usage = _listed(usage)
        output.write(task.target, [_table(usage, task.format)], self._request.force, task.binary, task.named_by_us)
        if console.on_terminal() and not self._request.quiet and (self._one_table or len(self._tasks) == 1):
            shown = usage.colors[:, 3] > 0
            shares = usage.counts[shown] / max(usage.counts[shown].sum(), 1)
            console.swatches(list(zip(map(hex_color, usage.colors[shown].tolist()), shares.tolist(), strict=True)))


def _supplied(option: str, value: str | None) -> Bytes | None:
    if value is None:
        return None
    from quantize.image import palette_files

    inline = palette_files.is_inline(value) and not Path(value[:200]).exists()
    data = b"" if inline else read_table_option(option, value)
    try:
        return palette_files.parse_inline(value) if inline else palette_files.read(data)
    except QuantizeError as error:
        raise (UsageError(f"{option}: {error}") if inline else QuantizeError(f"{option} {value}: {error}")) from None


def _listed(usage: Usage) -> Usage:
    """A table on its own: the supplied entries as they came, then the visible ones, commonest first."""
    fitted = usage.supplied + np.argsort(-usage.counts[usage.supplied :], kind="stable")
    order = np.concatenate([np.arange(usage.supplied), fitted[usage.colors[fitted, 3] > 0]])
    return Usage(usage.colors[order], usage.supplied, usage.counts[order], usage.errors[order])


def _table(usage: Usage, form: str) -> bytes:
    from quantize.image import palette_files

    return palette_files.write(usage.colors, usage.counts.astype(np.int64), usage.errors, form)


def _each_here(work: Callable[[Item], Answer], items: Sequence[Item], deliver: Callable[[int, Answer], None]) -> None:
    parallel.run(lambda place: deliver(place, work(items[place])), range(len(items)))
