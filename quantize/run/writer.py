"""The one place where a run writes: its results, the files that it replaces, and its side outputs."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from quantize import outputs
from quantize.compare import Record, report_bytes
from quantize.errors import QuantizeError
from quantize.output_settings import choose_format
from quantize.outputs import STDOUT, STDOUT_DESCRIPTOR
from quantize.run.guard import Guard
from quantize.run.listener import Listener
from quantize.run.plan import Job, Plan, Task
from quantize.settings import table_paths
lazy from quantize import replacing
lazy from quantize.run.dry_run import DryRun, Write

SIDE_OUTPUTS = ("save_table", "report", "plot", "review")  # the options that name a file to write beside the results


class Writer:
    """Checks a plan's targets, and writes to them. A dry run writes only what describes the run."""

    def __init__(self, plan: Plan, listener: Listener) -> None:
        self._plan = plan
        self._listener = listener
        # What is read here is the same for every job, or else is for images, whose job comes first.
        options = plan.jobs[0].options
        paths = {name: getattr(options, name, None) for name in SIDE_OUTPUTS}
        self._side_outputs: dict[str, str] = {name: path for name, path in paths.items() if path}
        self._guard = Guard(plan.inputs, table_paths(options))
        self._dry_run = DryRun() if options.is_dry else None
        # A check compares its results with the files that are there, so those are no obstacle.
        self._may_replace_results = plan.force or options.check
        self._records: dict[str, list[Record]] = {}  # by the name of the input, for the report

    @property
    def writes_review(self) -> bool:
        return "review" in self._side_outputs

    def check_side_outputs(self) -> None:
        """Raise QuantizeError, before any work, if a side output could not be written or would lose a file."""
        results = (each.target for job in self._plan.jobs for task in job.tasks for each in task.outputs if each.target)
        self._guard.check_distinct(self._side_outputs, results)
        for option, target in self._side_outputs.items():
            force = self._may_replace_results if option == "save_table" else self._plan.force
            self._guard.check(target, binary=option == "plot", force=force)
        if self._plan.makes_any_folder:
            return
        for target in self._side_outputs.values():
            folder = Path(target).parent
            if not (outputs.is_stream(target) or folder.is_dir() or folder == self._plan.output_folder):
                raise QuantizeError(f"cannot write {target}: its folder does not exist")

    def check(self, task: Task) -> None:
        """Raise QuantizeError if a task's result could not be written or would lose a file."""
        if task.target is None:
            return
        binary = task.binary and self._dry_run is None  # nothing reaches a terminal in a dry run
        force = self._may_replace_results
        self._guard.check(task.target, binary=binary, force=force, named_by_user=not task.named_by_us)

    def write_result(self, task: Task, pieces: Iterable[bytes]) -> None:
        """Write a result to its task's target, piece by piece."""
        assert task.target is not None
        if self._dry_run is not None:
            self._dry_run.write(task.target, pieces, make_folders=task.named_by_us)
            return
        if task.target == STDOUT and os.isatty(STDOUT_DESCRIPTOR):
            pieces = self._announced(pieces)
        outputs.write(task.target, pieces, force=self._plan.force, binary=task.binary, make_folders=task.named_by_us)

    def replace_input(self, task: Task, *, original: bytes, data: bytes) -> str | None:
        """Put `data` in an input's file, if that still holds `original`. Returns None, or why the file was left."""
        assert task.input.path is not None
        if self._dry_run is not None:
            self._dry_run.replace(task.input.path, task.input.name, len(data))
            return None
        return replacing.replace(task.input.path, original, data)

    def save_table(self, job: Job, to_bytes: Callable[[str], bytes]) -> None:
        """Write the palette or centroid table, if that was asked for. `to_bytes` gives it in any format."""
        name = job.settings.output.save_format
        if name is None:
            return
        if self._dry_run is not None:
            self._dry_run.write(self._side_outputs["save_table"], [to_bytes(name)], make_folders=True)
        else:
            binary = choose_format(job.options.kind, emit="table", name=name).binary
            self._write_side_output("save_table", to_bytes(name), binary=binary)

    def save_plot(self, plot: bytes | None) -> None:
        if plot is not None:
            self._write_side_output("plot", plot, binary=True)

    def save_review(self, page: bytes) -> None:
        self._write_side_output("review", page, binary=False)

    def add_to_report(self, input_name: str, records: Sequence[Record]) -> None:
        self._records.setdefault(input_name, []).extend(records)

    def save_report(self) -> None:
        """Write the records that were added, in the order of their inputs, if a report was asked for."""
        if "report" not in self._side_outputs or not self._records:
            return
        places = {source.name: place for place, source in enumerate(self._plan.inputs)}
        names = sorted(self._records, key=lambda name: places.get(name, 0))
        records = [record for name in names for record in self._records[name]]
        self._write_side_output("report", report_bytes(records), binary=False)

    def unwritten(self) -> list[Write]:
        """Return what a dry run has held back, in the order of the targets."""
        assert self._dry_run is not None
        return sorted(self._dry_run.writes)

    def _write_side_output(self, option: str, data: bytes, *, binary: bool) -> None:
        outputs.write(self._side_outputs[option], [data], force=self._plan.force, binary=binary, make_folders=True)

    def _announced(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._listener.writing_to_terminal()
            yield piece
