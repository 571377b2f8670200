"""One run of the command: find the inputs, have the library plan and do the work, and show what happens."""

import logging
import warnings
from collections import Counter

from quantize import progress
from quantize.cli.flags import FAILURE_STATUS, Request
from quantize.cli.progress_bar import ProgressBar
from quantize.cli.summary import Summary
from quantize.errors import UsageError
from quantize.run.execute import execute
from quantize.run.find import STDIN, Found, find, find_in_place
from quantize.run.plan import output_folder, plan_files
lazy from quantize.run.frames import frame_options, gather_frames


def run(request: Request) -> int:
    """Do what was asked, and return the exit status. Raises UsageError or OptionError before anything is written."""
    # Other libraries' warnings would break the rule of one line for each problem.
    warnings.simplefilter("ignore")
    logging.disable()

    found, passed_over = _find_inputs(request)
    plan = plan_files(_with_frames(found, request), request.keywords, output=request.output, force=request.force)
    with ProgressBar(len(plan.inputs), shown=not request.quiet) as bar, progress.listening(bar.count):
        summary = Summary(request, bar)
        execute(plan, summary)
    summary.show_total(passed_over)
    return FAILURE_STATUS if summary.n_failures else 0


def _find_inputs(request: Request) -> tuple[list[Found], Counter[str] | None]:
    """Return the inputs and, for a run in place, how many other files of each kind were passed over."""
    if not request.keywords.get("in_place"):
        folder = output_folder(request.output)
        return find(request.inputs, folder and folder.resolve()), None
    if request.output is not None or STDIN in request.inputs:
        raise UsageError("--in-place replaces the files that it is given, so it takes neither stdin nor -o")
    return find_in_place(request.inputs)


def _with_frames(found: list[Found], request: Request) -> list[Found]:
    """Return the inputs with their stills gathered into animations, if --fps asks for that."""
    if "fps" not in request.keywords:
        return found
    options = frame_options(request.keywords)
    if options.fps is None:
        return found
    return gather_frames(found, options.max_pixels, request.output)
