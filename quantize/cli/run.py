"""One run of the command: find the inputs, have the library plan and do the work, and show what happens."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Sequence

from quantize import progress
from quantize.cli import console, lines, process
from quantize.cli.flags import FAILURE_STATUS, Request
from quantize.cli.progress_bar import ProgressBar
from quantize.cli.summary import Summary
from quantize.errors import UsageError
from quantize.run.exclusion import Exclusion
from quantize.run.execute import execute
from quantize.run.find import STDIN, Found, find, find_in_place
from quantize.run.plan import Plan, output_folder, plan_files
from quantize.text import plural
lazy from quantize.run.dry_run import Write, changed_files
lazy from quantize.run.frames import frame_options, gather_frames


def run(request: Request) -> int:
    """Do what was asked, and return the exit status. Raises UsageError or QuantizeError before anything is written."""
    process.prepare()
    exclusion = Exclusion.of(request.keywords)
    found, passed_over = _find_inputs(request, exclusion)
    plan = plan_files(_with_frames(found, request), request.keywords, output=request.output, force=request.force)
    _check_exclusion(exclusion, found, request)
    with ProgressBar(len(plan.inputs), shown=not request.quiet) as bar, progress.listening(bar.count):
        summary = Summary(request, bar)
        execute(plan, summary)
    summary.show_held_notices()
    unwritten = summary.unwritten or ()
    _show_unwritten(unwritten, plan, request)
    summary.show_total(passed_over)

    changed = changed_files(unwritten) if request.keywords.get("check") else []
    if changed:
        console.error(None, f"{plural(len(changed), 'file')} would change; to fix that, run: {_fix(changed, request)}")
        return FAILURE_STATUS
    return FAILURE_STATUS if summary.n_failures else 0


def _find_inputs(request: Request, exclusion: Exclusion) -> tuple[list[Found], Counter[str] | None]:
    """Return the inputs and, for a run in place, how many other files of each kind were passed over."""
    if not request.keywords.get("in_place"):
        folder = output_folder(request.output)
        return find(request.inputs, folder and folder.resolve(), exclusion), None
    if request.output is not None or STDIN in request.inputs:
        raise UsageError("--in-place replaces the files that it is given, so it takes neither stdin nor -o")
    return find_in_place(request.inputs, exclusion)


def _check_exclusion(exclusion: Exclusion, found: list[Found], request: Request) -> None:
    """Tell of patterns that pass over nothing, since the user counts on them to protect some files."""
    kinds = {entry.kind for entry in found if entry.kind}
    if kinds == {"image"}:  # for a table, the option names columns
        exclusion.require_folder(request.inputs)
    is_for_images = "table" not in kinds or any(entry.folder for entry in found)
    warning = exclusion.check_for_typos(request.inputs) if is_for_images else None
    if warning:
        console.notice("--exclude", warning)
    if not found and not request.keywords.get("in_place"):  # which has a total to say so
        console.notice("--exclude", "every image is excluded")


def _show_unwritten(writes: Sequence[Write], plan: Plan, request: Request) -> None:
    """Say what a dry run would have written. A quiet check still names the files that make it fail."""
    if not request.quiet:
        writes = [write for write in writes if not write.in_place]  # each of those has had its line
        if len(plan.inputs) > 1 and not request.keywords.get("check"):  # and so has each picture of a batch
            tasks = (task for job in plan.jobs if job.options.kind == "image" for task in job.tasks)
            shown = {task.target for task in tasks if task.named_by_us}
            writes = [write for write in writes if write.target not in shown]
    elif request.keywords.get("check"):
        writes = [write for write in writes if write.changes_file]
    else:
        return
    for write in writes:
        console.say(lines.unwritten_line(write))


def _fix(changed: Sequence[str], request: Request) -> str:
    """Return the command that makes the changes which a check has found."""
    arguments = [argument for argument in sys.argv[1:] if argument not in ("--check", "--dry-run")]
    replaces_outputs = not request.keywords.get("in_place") and any(map(os.path.lexists, changed))
    force = ["-f"] if replaces_outputs and not request.force else []
    return shlex.join(["quantize", *force, *arguments])


def _with_frames(found: list[Found], request: Request) -> list[Found]:
    """Return the inputs with their stills gathered into animations, if --fps asks for that."""
    if "fps" not in request.keywords:
        return found
    options = frame_options(request.keywords)
    if options.fps is None:
        return found
    return gather_frames(found, options.max_pixels, request.output)
