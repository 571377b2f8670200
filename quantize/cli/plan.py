"""What is written where, settled before any work begins."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from quantize.cli import output
from quantize.cli.inputs import MARK, STDIN, Input
from quantize.cli.output import STDOUT
from quantize.cli.request import IMAGE_OPTIONS, TABLE_OPTIONS, Emit, Request, UsageError
from quantize.image.formats import PALETTE_FORMATS, SUFFIXES

IMAGE_FORMATS = ("png", "gif")
_UNWRITTEN = (SUFFIXES - {".png", ".apng", ".gif"}) | {".gz", ".npy", ".xlsx", ".parquet"}


class Task(NamedTuple):
    input: Input
    emit: Emit
    format: str
    target: str
    named_by_us: bool = False  # so its folders may be made, and its extension may change

    @property
    def binary(self) -> bool:
        return self.format in (*IMAGE_FORMATS, "raw", "act")


def output_folder(request: Request) -> Path | None:
    target = request.output
    if target and target != STDOUT and (target.endswith(("/", os.sep)) or os.path.isdir(target)):  # noqa: PTH112
        return Path(target)
    return None


def format_of(path: str | None) -> str | None:
    suffix = Path(path or "").suffix.lower()
    if suffix in _UNWRITTEN:
        raise UsageError(
            f"{path}: quantize does not write {suffix}; it writes {', '.join(IMAGE_FORMATS + PALETTE_FORMATS)}"
        )
    form = "png" if suffix == ".apng" else suffix[1:]
    return form if form in IMAGE_FORMATS + PALETTE_FORMATS else None


def saved_format(request: Request, task: Task) -> str:
    """The format of `--save-table`."""
    spare = request.format if request.format in PALETTE_FORMATS and task.emit != "table" else None
    form = format_of(request.save_table) or spare or "csv"
    _check_format(task.input, "table", form)
    return form


def plan(request: Request, inputs: list[Input]) -> list[Task]:
    """A task for each input. An input that would collide with another gets a fault."""
    usable = [entry for entry in inputs if not entry.fault]
    _check_options(request, usable)
    tasks = [_task(request, entry) for entry in usable]
    several = len(inputs) > 1
    if several and tasks and request.shared and tasks[0].emit == "table":
        if output_folder(request):
            raise UsageError("--shared makes one table, so -o must name a file, not a folder")
    elif (
        several
        and not (request.shared and tasks and tasks[0].input.format is None)
        and not all(task.named_by_us for task in tasks)
    ):
        raise UsageError("several inputs need -o DIR/, or --shared for one table")
    elif request.output is None:  # as when *.png takes in an earlier run's outputs
        written = {os.path.realpath(task.target) for task in tasks if task.named_by_us}
        tasks = [task for task in tasks if os.path.realpath(task.input.path) not in written]
    if len(tasks) > 1 and request.save_table and not request.shared:
        raise UsageError("--save-table writes one table, so it needs one input, or --shared")
    if len(tasks) > 1 and request.plot and not (request.shared and tasks[0].input.format is None):
        raise UsageError("--plot draws one input")
    if tasks and request.save_table:
        saved_format(request, tasks[0])
    _check_side_outputs(request, tasks)
    return [Task(entry, "table", "", "") for entry in inputs if entry.fault] + _without_collisions(tasks)


def _check_options(request: Request, usable: list[Input]) -> None:
    images, tables = (any(bool(entry.format) == wanted for entry in usable) for wanted in (True, False))
    if images and tables and request.shared:
        raise UsageError("--shared takes images or tables, not both")
    if images and not tables and (wrong := request.given(*TABLE_OPTIONS)):
        raise UsageError(f"{wrong[0]} is for tables, and {usable[0].name} is an image")
    if tables and not images and (wrong := request.given(*IMAGE_OPTIONS)):
        raise UsageError(f"{wrong[0]} is for images, and {usable[0].name} is a table")
    if request.map and (
        wrong := request.given("init", "lock", "merge", "max_error", "bits", "compare", "tol", "max_iter")
        + ["--method"] * (request.method != "kmeans")
    ):
        raise UsageError(f"--map applies a table without fitting, so it does not go with {wrong[0]}")
    if request.compare and (request.init or (images and request.shared)):
        raise UsageError(f"--compare does not go with {'--init' if request.init else '--shared on images'}")
    if request.max_size and request.max_error is not None:
        raise UsageError("--max-size and --max-error each choose k, so give only one")


def _task(request: Request, entry: Input) -> Task:
    folder = output_folder(request)
    for_saved = request.save_table and request.format in PALETTE_FORMATS and request.emit in ("image", "labels")
    form = (None if for_saved else request.format) or (None if folder else format_of(request.output))
    emit = request.emit or ("image" if entry.format and form not in PALETTE_FORMATS else "table")
    if emit == "image":
        form = form or ("gif" if entry.format == "gif" else "png")
    form = form or ("raw" if emit == "labels" and entry.format else "csv")
    _check_format(entry, emit, form)
    if emit != "image" and (wrong := request.given("max_size", "skip_if_larger")) and entry.format:
        raise UsageError(f"{wrong[0]} is about the image's bytes, so it does not go with --emit {emit}")

    if folder:
        if str(entry.path) == STDIN:
            raise UsageError("stdin has no name to keep, so -o must name a file")
        name = entry.relative.with_suffix("") if entry.relative.suffix.lower() == ".gz" else entry.relative
        return Task(entry, emit, form, str(folder / name.with_suffix(f".{form}")), named_by_us=True)
    if request.output or emit != "image" or entry.pipe:
        return Task(entry, emit, form, request.output or STDOUT)
    beside = Path(entry.name)
    return Task(entry, emit, form, str(beside.with_name(f"{beside.stem}{MARK}.{form}")), named_by_us=True)


def _check_format(entry: Input, emit: Emit, form: str) -> None:
    if emit == "image" and not entry.format:
        raise UsageError(f"{entry.name} is a table, so it has no image to emit")
    if entry.format:
        allowed = {"image": IMAGE_FORMATS, "table": PALETTE_FORMATS, "labels": ("raw",)}[emit]
    else:
        allowed = ("csv", "json") if emit == "table" else ("csv",)
    if form not in allowed:
        raise UsageError(f"the {emit} of {entry.name} cannot be written as {form}, only as {', '.join(allowed)}")


def _check_side_outputs(request: Request, tasks: list[Task]) -> None:
    sides = {
        f"--{name.replace('_', '-')}": target
        for name in ("save_table", "report", "plot")
        if (target := getattr(request, name))
    }
    taken = (
        {os.path.realpath(path): "an input or an output" for task in tasks for path in (task.target, task.input.path)}
        if sides
        else {}
    )
    for option, target in sides.items():
        place = os.path.realpath(target)
        if place in taken and (target == STDOUT or not output.is_stream(target)):
            raise UsageError(f"{option} {target} would be written over {taken[place]}")
        taken[place] = option


def _without_collisions(tasks: list[Task]) -> list[Task]:
    places = [os.path.realpath(task.target) if task.named_by_us else None for task in tasks]
    writers: defaultdict[str | None, list[Input]] = defaultdict(list)
    for task, place in zip(tasks, places, strict=True):
        writers[place].append(task.input)
    readers = {os.path.realpath(task.input.path): task.input for task in tasks}
    checked = []
    for task, place in zip(tasks, places, strict=True):
        fault = None
        if place and (rival := next((entry for entry in writers[place] if entry is not task.input), None)):
            fault = f"would share its output, {task.target}, with {rival.name}"
        elif place and readers.get(place, task.input) is not task.input:
            fault = f"its output would replace another input, {readers[place].name}"
        checked.append(task._replace(input=task.input._replace(fault=fault)))
    return checked
