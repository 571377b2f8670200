"""The command's flags, which are built from the library's options, and the life of the process."""

import inspect
import signal
import sys
import threading
from typing import Any

import typer
from typer.core import TyperCommand

from quantize import __version__, outputs
from quantize.cli import console, help
from quantize.cli.flags import COMMAND_OPTIONS, Request, all_options, flag, flags
from quantize.declarations import Declaration
from quantize.errors import OptionError, OptionFileError, UsageError
lazy from quantize.cli.run import run

SIGNAL_POLL_SECONDS = 0.2  # Windows delivers no signal to a thread that waits without a timeout


class _CommandWithoutConversion(TyperCommand):
    """Hands on each value as it was typed, which spares a run the 90 ms in which Typer imports pydantic to convert it.

    `process_value` is undocumented. Every option is text or a flag, so if Typer stops calling it, only time is lost.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        for parameter in self.params:
            parameter.process_value = lambda ctx, value: value  # type: ignore[method-assign]


def _parameter(name: str, declared: Declaration) -> inspect.Parameter:
    option = typer.Option(
        None,
        *flags(name, declared),
        help=declared.help,
        metavar=help.metavar(declared),
        rich_help_panel=declared.section,
        show_default=False,
    )
    annotation = (bool if declared.check.typed_as is bool else str) | None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=annotation)


def _request(context: typer.Context, inputs: list[str] | None, **options: Any) -> Request:
    """What was asked for. Help and the version are shown here, and end the run."""
    own = {name: options.pop(name) for name in COMMAND_OPTIONS}
    if own["full_help"]:
        typer.echo(context.get_help())
        raise typer.Exit
    if own["version"]:
        typer.echo(f"quantize {__version__}")
        raise typer.Exit
    if own["brief_help"] or (not inputs and (sys.stdin is None or sys.stdin.isatty())):
        typer.echo(help.brief())
        raise typer.Exit(2 if len(sys.argv) > 1 and not own["brief_help"] else 0)
    declared = all_options()
    given = {name: declared[name].check.from_command_line(text) for name, text in options.items() if text is not None}
    return Request(list(inputs or ["-"]), own["output"], bool(own["force"]), bool(own["quiet"]), given)


def _app() -> typer.Typer:
    # Typer would list the inputs and its own --help with their Python types, so the help describes them itself.
    argument = typer.Argument(None, metavar="INPUT", hidden=True)
    parameters = [
        inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context),
        inspect.Parameter("inputs", inspect.Parameter.KEYWORD_ONLY, default=argument, annotation=list[str] | None),
    ]
    parameters += [_parameter(name, declared) for name, declared in all_options().items()]
    _request.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    _request.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(add_completion=False)
    declare = app.command(
        cls=_CommandWithoutConversion,
        help=f"{help.PURPOSE}\n\n{help.INPUTS}",
        epilog=help.EPILOG,
        add_help_option=False,
    )
    declare(_request)
    return app


def execute() -> int:
    """Run the command on the process's arguments, and return its exit status."""
    try:
        # Given no arguments, Typer takes the process's own, and expands wildcards where the shell does not.
        request = _app()(prog_name="quantize", standalone_mode=False)
    except typer.TyperException as error:
        console.error(None, " ".join(getattr(error, "format_message", error.__str__)().split()))
        return 2
    if not isinstance(request, Request):
        return int(request or 0)

    # The work has its own thread, so that this one answers a signal at once, even amid a long kernel.
    status = [1]
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(number := getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(number, _interrupted)
    worker = threading.Thread(target=lambda: status.append(_run(request)), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(SIGNAL_POLL_SECONDS)
    return status[-1]


def _run(request: Request) -> int:
    try:
        return run(request)
    except (UsageError, OptionError) as error:
        console.error(None, error.message(flag) if isinstance(error, OptionError) else str(error))
        return 1 if isinstance(error, OptionFileError) else 2
    except BrokenPipeError:  # the reader has what it wanted
        return 0


def _interrupted(number: int, _frame: object) -> None:
    outputs.discard_drafts()
    console.restore_cursor()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
