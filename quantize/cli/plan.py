"""What is written where, settled before any work begins."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from quantize import checks
from quantize.cli.find import Found
from quantize.cli.flags import Request, UsageError, flag
from quantize.errors import OptionError
from quantize.folders import MARK
from quantize.formats import Kind
from quantize.image.options import ImageOptions
from quantize.inputs import Input
from quantize.options import Options
from quantize.outputs import STDOUT
from quantize.table.options import TableOptions

_OPTION_TYPES: dict[Kind, type[Options]] = {"image": ImageOptions, "table": TableOptions}


class Task(NamedTuple):
    input: Input
    kind: Kind
    target: str
    binary: bool
    named_by_us: bool = False  # so its folders may be made, and its extension may change
    in_place: bool = False


class Plan(NamedTuple):
    options: dict[Kind, Options]  # for each kind of input that there is
    tasks: list[Task]
    faults: list[tuple[str, str]]  # the inputs that cannot be done, by name, and why


def output_folder(request: Request) -> Path | None:
    target = request.output
    if target and target != STDOUT and (target.endswith(("/", os.sep)) or os.path.isdir(target)):  # noqa: PTH112
        return Path(target)
    return None


def plan(request: Request, found: list[Found]) -> Plan:
    """A task for each usable input. Raises UsageError or OptionError if the request as a whole is wrong."""
    if request.output == "":
        raise OptionError("output", f"must be {checks.PATH.expected}")
    options = _parse_options(request, found)
    tasks = [_task(request, entry, options[entry.kind]) for entry in found if entry.kind]
    for kind_options in options.values():
        kind_options.check_input_count(len(tasks))
    if len(found) > 1 and tasks:
        first = options[tasks[0].kind]
        if first.shared and first.emit in ("table", "members") and output_folder(request):
            raise UsageError("--shared makes one table, so -o must name a file, not a folder")
        one_output = first.shared and (first.emit == "table" or first.kind == "table")
        if not one_output and not all(task.named_by_us or task.in_place for task in tasks):
            raise UsageError("several inputs need -o DIR/, or --shared for one table")
    faults = [(entry.input.name, entry.fault) for entry in found if entry.fault]
    collisions = _collisions(tasks)
    return Plan(options, [task for task in tasks if task.input.name not in collisions], [*faults, *collisions.items()])


def _parse_options(request: Request, found: list[Found]) -> dict[Kind, Options]:
    """Each kind of input takes the options that it knows. One that no input takes is wrong."""
    examples = {entry.kind: entry.input.name for entry in reversed(found) if entry.kind}
    if len(examples) > 1 and request.keywords.get("shared"):
        raise UsageError("--shared takes images or tables, not both")
    if len(examples) == 1:
        ((kind, name),) = examples.items()
        if wrong := [option for option in request.keywords if option not in _OPTION_TYPES[kind].declarations()]:
            other, this = ("tables", "an image") if kind == "image" else ("images", "a table")
            raise UsageError(f"{flag(wrong[0])} is for {other}, and {name} is {this}")

    def parse(option_type: type[Options]) -> Options:
        known = {name: value for name, value in request.keywords.items() if name in option_type.declarations()}
        return option_type.parse(known, None if output_folder(request) else request.output)

    if not examples:
        parse(ImageOptions if request.keywords.get("in_place") else Options)
    return {kind: parse(_OPTION_TYPES[kind]) for kind in sorted(examples)}


def _task(request: Request, entry: Found, options: Options) -> Task:
    source, folder, kind = entry.input, output_folder(request), entry.kind
    assert source.format is not None and kind is not None
    output = options.output_format(source.format.name)
    if request.keywords.get("in_place"):
        return Task(source, kind, source.name, output.binary, in_place=True)
    if folder:
        if entry.relative is None:
            raise UsageError("stdin has no name to keep, so -o must name a file")
        name = entry.relative.with_suffix("") if entry.relative.suffix.lower() == ".gz" else entry.relative
        return Task(source, kind, str(folder / name.with_suffix(output.suffixes[0])), output.binary, named_by_us=True)
    if request.output or options.emit != "image" or not (source.path or entry.place):
        return Task(source, kind, request.output or STDOUT, output.binary)
    beside = entry.place or Path(source.name)
    return Task(source, kind, str(beside.with_name(f"{beside.stem}{MARK}{output.suffixes[0]}")), output.binary, True)


def _collisions(tasks: list[Task]) -> dict[str, str]:
    """What is wrong with each input whose output we would give to another as well, by the input's name."""
    writers: defaultdict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        if task.named_by_us:
            writers[os.path.realpath(task.target)].append(task)
    return {
        task.input.name: f"would share its output, {task.target}, with {rivals[place == 0].input.name}"
        for rivals in writers.values()
        for place, task in enumerate(rivals)
        if len(rivals) > 1
    }
