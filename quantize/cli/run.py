"""One run of the command over all its inputs."""

import gc
import logging
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from quantize import outputs, progress
from quantize.cli import console
from quantize.cli.context import Context
from quantize.cli.find import STDIN, as_frames, find, find_in_place
from quantize.cli.flags import Request, UsageError
from quantize.cli.plan import Plan, Task, output_folder, plan
from quantize.cli.summary import Summary
from quantize.errors import QuantizeError
from quantize.executor import open_executor
from quantize.image.options import ImageOptions
from quantize.options import Options
lazy from quantize.cli.images import run_images
lazy from quantize.cli.tables import run_tables


def run(request: Request) -> int:
    """Returns the exit status. Raises UsageError or OptionError before anything is written."""
    warnings.simplefilter("ignore")  # libraries' own words would break the rule of one line a problem
    logging.disable()
    folder = output_folder(request)
    passed_over: Counter[str] | None = None
    if request.keywords.get("in_place"):
        if request.output is not None or STDIN in request.inputs:
            raise UsageError("--in-place replaces the files that it is given, so it takes neither stdin nor -o")
        found, passed_over = find_in_place(request.inputs)
    else:
        found = find(request.inputs, folder and folder.resolve())
    read = [entry.input for entry in found]
    if "fps" in request.keywords:
        found = as_frames(
            found, ImageOptions.parse({"max_pixels": request.keywords.get("max_pixels")}).max_pixels, request.output
        )
    planned = plan(request, found)
    with console.Progress(len(found), shown=not request.quiet) as bar, progress.listening(bar.count):
        summary = Summary(request.quiet, bar)
        for name, fault in planned.faults:
            summary.failed(name, fault)
        if planned.tasks:
            with summary.reporting_failure(None):
                guard = outputs.Guard(read, planned.options[planned.tasks[0].kind], request.force)
                _work(request, planned, guard, summary)
    summary.close(passed_over)
    return 1 if summary.failures else 0


def _work(request: Request, planned: Plan, guard: outputs.Guard, summary: Summary) -> None:
    common = planned.options[planned.tasks[0].kind]
    guard.check_side_outputs(task.target for task in planned.tasks)
    for target in filter(None, (getattr(common, name) for name in outputs.SIDE_OUTPUTS)):
        if (
            not outputs.is_stream(target)
            and not Path(target).parent.is_dir()
            and Path(target).parent != output_folder(request)
        ):
            raise QuantizeError(f"cannot write {target}: its folder does not exist")
    ready = [task for task in planned.tasks if task.in_place or _is_writable(task, guard, summary)]
    if not ready or (common.shared and summary.failures and (common.emit == "table" or common.kind == "table")):
        return  # a table of only some of the inputs would pass for the whole
    with ExitStack() as stack:
        with console.muted_for_children(common.scheduler == "local"):
            context = Context(
                request, stack.enter_context(open_executor(common, [task.input for task in ready])), guard, summary
            )
        for kind, options in planned.options.items():
            if tasks := [task for task in ready if task.kind == kind]:
                _run_kind(context, tasks, options)
    order = {task.input.name: place for place, task in enumerate(ready)}
    records = [
        record
        for name in sorted(summary.records, key=lambda name: order.get(name, 0))
        for record in summary.records[name]
    ]
    outputs.write_side_outputs(common, None, None, records, request.force)


def _is_writable(task: Task, guard: outputs.Guard, summary: Summary) -> bool:
    with summary.reporting_failure(task.input.name):
        guard.check(task.target, task.binary, named_by_user=not task.named_by_us)
        return True
    return False


def _run_kind(context: Context, tasks: list[Task], options: Options) -> None:
    """Import the work on one kind of input only now, since start-up is most of a small job."""
    if options.kind == "table" and not options.scheduler:
        sys.meta_path.insert(0, _WithoutPandas())
    work: Callable[..., None] = run_images if options.kind == "image" else run_tables  # which imports it
    gc.freeze()  # what the imports made is never looked at again
    gc.enable()
    work(context, tasks, options)


class _WithoutPandas:
    """Hides pandas, which Arrow would import, for 0.4 s, only to ask whether a value is one of its objects."""

    def find_spec(self, name: str, *_arguments: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
