"""What is done to each input and where its result goes, settled before any work begins."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from quantize import checks, compressed, folders
from quantize.errors import OptionError, UsageError
from quantize.formats import PARTS, Kind
from quantize.image.options import ImageOptions
from quantize.inputs import Input
from quantize.options import Options
from quantize.outputs import STDOUT, STDOUT_DESCRIPTOR
from quantize.run.find import Found
from quantize.table.options import TableOptions
lazy from quantize.image import settings as image_settings
lazy from quantize.run import mirror
lazy from quantize.table import settings as table_settings

type Settings = image_settings.ImageSettings | table_settings.TableSettings

_OPTION_TYPES: dict[Kind, type[Options]] = {"image": ImageOptions, "table": TableOptions}


class Task(NamedTuple):
    """One input, and where its result goes."""

    input: Input
    target: str | None = None  # a path, or "-" for stdout; None where the result is only returned, or is put in place
    binary: bool = False  # the result must not reach a terminal
    named_by_us: bool = False  # the user did not type the target, so its folders may be made and its extension changed
    in_place: bool = False
    format: str | None = None  # of a table's rows, where the input chooses it
    parts: tuple[Task, ...] = ()  # where each part of a folder has an output of its own

    @property
    def outputs(self) -> tuple[Task, ...]:
        """The tasks whose targets are written: those of the parts, or else this one."""
        return self.parts or (self,)


class Job(NamedTuple):
    """The tasks of one kind of input."""

    options: Options
    settings: Settings
    tasks: list[Task]


class Plan(NamedTuple):
    """A whole run."""

    jobs: list[Job]  # at most one for images and one for tables
    inputs: list[Input]  # all that the run was given, in order; none of them may be written over
    faults: list[tuple[str, str]]  # the name of each input that cannot be done, and why
    force: bool  # files that exist may be replaced
    output_folder: Path | None = None
    makes_any_folder: bool = False  # a side output may be in a folder that does not exist yet


def plan_in_memory(inputs: list[Input], options: Options, destination: str | None = None) -> Plan:
    """Return the library's plan, which writes only the files that the options name. Raises OptionError.

    The result gets the format that it would have as a file called `destination`.
    """
    settings = _resolve(options, inputs, destination, reports=True)
    options.check_input_count(len(inputs))
    in_place = _is_in_place(options)
    for source in inputs:
        if in_place and not source.replaceable:
            raise OptionError("in_place", f"takes the paths of PNG and GIF files, and {source.name} is not one")
    tasks = [Task(source, in_place=in_place) for source in inputs]
    return Plan([Job(options, settings, tasks)], inputs, faults=[], force=True, makes_any_folder=True)


def plan_files(found: list[Found], keywords: dict[str, Any], *, output: str | None, force: bool) -> Plan:
    """Return the command's plan, in which each usable input has a target. `output` is what followed -o.

    Raises UsageError or OptionError if the request as a whole is wrong.
    """
    if output == "":
        raise OptionError("output", f"must be {checks.PATH.expected}")
    folder = output_folder(output)
    jobs = []
    for kind, options in _parse_options(found, keywords).items():
        entries = [entry for entry in found if entry.kind == kind]
        inputs = [entry.input for entry in entries]
        settings = _resolve(options, inputs, None if folder else output, reports=options.report is not None)
        if output in (None, STDOUT) and os.isatty(STDOUT_DESCRIPTOR):
            settings = settings._replace(output=settings.output._replace(is_for_terminal=True))
        if folder and kind == "table" and settings.output.emit in ("labels", "distances"):
            tasks = _mirroring_tasks(entries, options, settings, folder)
        else:
            tasks = [_task(entry, options, settings, output, folder) for entry in entries]
        jobs.append(Job(options, settings, tasks))

    tasks = [task for job in jobs for task in job.tasks]
    for job in jobs:
        job.options.check_input_count(len(tasks))
        if len(found) > 1:
            _check_output_for_several(job, folder)

    collisions = _collisions(tasks)
    jobs = [job._replace(tasks=[task for task in job.tasks if task.input.name not in collisions]) for job in jobs]
    faults = [(entry.input.name, entry.fault) for entry in found if entry.fault]
    return Plan(
        jobs=[job for job in jobs if job.tasks],
        inputs=[entry.input for entry in found],
        faults=[*faults, *collisions.items()],
        force=force,
        output_folder=folder,
    )


def output_folder(output: str | None) -> Path | None:
    """Return the folder that -o names, if it ends in a slash or is a folder already."""
    if not output or output == STDOUT:
        return None
    if output.endswith(("/", os.sep)) or folders.is_folder(output):
        return Path(output)
    return None


def makes_one_table(job: Job) -> bool:
    """Return whether all of a job's inputs together give one palette or centroid table as their result."""
    return job.options.shared and (job.options.kind == "table" or job.settings.output.emit == "table")


def _is_in_place(options: Options) -> bool:
    return isinstance(options, ImageOptions) and options.in_place


def _resolve(options: Options, inputs: list[Input], destination: str | None, *, reports: bool) -> Settings:
    """Resolve the options for their kind of input. `reports` says whether anyone will read the report records."""
    if isinstance(options, ImageOptions):
        return image_settings.resolve(options, destination, reports_rms=reports)
    assert isinstance(options, TableOptions)
    if any(source.is_sparse for source in inputs):
        options.check_sparse()
    return table_settings.resolve(options, destination)


def _parse_options(found: list[Found], keywords: dict[str, Any]) -> dict[Kind, Options]:
    """Return the options for each kind of input that there is. Each takes the keywords that it knows."""
    examples: dict[Kind, str] = {}  # the name of the first input of each kind
    for entry in found:
        if entry.kind:
            examples.setdefault(entry.kind, entry.input.name)

    if not examples:  # the options are checked all the same, as far as that is possible
        _parse_known(ImageOptions if keywords.get("in_place") else Options, keywords)
    elif len(examples) == 1:
        ((kind, name),) = examples.items()
        _refuse_other_kind(keywords, kind, name)
    elif keywords.get("shared"):
        raise UsageError("--shared takes images or tables, not both")
    return {kind: _parse_known(_OPTION_TYPES[kind], keywords) for kind in sorted(examples)}


def _parse_known(option_type: type[Options], keywords: dict[str, Any]) -> Options:
    known = option_type.declarations()
    return option_type.parse({name: value for name, value in keywords.items() if name in known})


def _refuse_other_kind(keywords: dict[str, Any], kind: Kind, input_name: str) -> None:
    """Raise OptionError for an option that only the other kind of input takes."""
    option_type = _OPTION_TYPES[kind]
    other_kind = "tables" if kind == "image" else "images"
    for name in keywords:
        if name not in option_type.declarations():
            raise OptionError(name, f"is for {other_kind}, and {input_name} is {option_type.subject}")


def _task(entry: Found, options: Options, settings: Settings, output: str | None, folder: Path | None) -> Task:
    source = entry.input
    if _is_in_place(options):
        return Task(source, in_place=True)

    assert source.format is not None
    written = settings.output.format_for(source.format.name)
    suffix = written.suffixes[0]
    if folder:
        if entry.relative is None:
            raise UsageError("stdin has no file name, so -o must name a file, not a folder")
        unzipped = compressed.without_suffix(entry.relative)
        return Task(source, str(folder / unzipped.with_suffix(suffix)), binary=written.binary, named_by_us=True)

    has_name = source.path is not None or entry.beside is not None
    if output or written.emit != "image" or not has_name:
        return Task(source, output or STDOUT, binary=written.binary)
    beside = entry.beside or Path(source.name)
    target = beside.with_name(beside.stem + folders.OUTPUT_MARK + suffix)
    return Task(source, str(target), binary=written.binary, named_by_us=True)


def _mirroring_tasks(entries: list[Found], options: Options, settings: Settings, folder: Path) -> list[Task]:
    """Return the tasks for tables whose rows go to a folder. Unless a format was named, each keeps its own."""
    shared_format = mirror.own_format(entry.input for entry in entries) if options.shared else None
    tasks = []
    for entry in entries:
        source = entry.input
        output = settings.output
        if options.format is None:
            output = output._replace(format=shared_format or mirror.own_format([source]))
        task = _task(entry, options, settings._replace(output=output), None, folder)._replace(format=output.format)
        if source.format == PARTS:
            targets = [(part, folder / mirror.part_path(part, source, output.format_for())) for part in source.parts]
            task = task._replace(parts=tuple(task._replace(input=part, target=str(path)) for part, path in targets))
        tasks.append(task)
    return tasks


def _check_output_for_several(job: Job, folder: Path | None) -> None:
    """Raise UsageError unless several inputs get one output each, or share a single one."""
    if job.options.shared and job.settings.output.emit in ("table", "members") and folder:
        raise UsageError("--shared makes one table, so -o must name a file, not a folder")
    each_has_own_target = all(task.named_by_us or task.in_place for task in job.tasks)
    if not each_has_own_target and not makes_one_table(job):
        if job.settings.output.emit == "image":
            raise UsageError("several inputs need -o DIR/, or --fps to play stills as the frames of one animation")
        raise UsageError("several inputs need -o DIR/, or --shared for one table")


def _collisions(tasks: list[Task]) -> dict[str, str]:
    """Return a fault, by the input's name, for each task whose target we would give to another task as well."""
    by_target: defaultdict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        for output in task.outputs:
            if output.named_by_us and output.target:
                by_target[os.path.realpath(output.target)].append(task._replace(target=output.target))

    faults = {}
    for rivals in by_target.values():
        if len(rivals) == 1:
            continue
        for task in rivals:
            other = rivals[1] if task is rivals[0] else rivals[0]
            faults[task.input.name] = f"would share its output, {task.target}, with {other.input.name}"
    return faults
