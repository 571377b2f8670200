"""Parsing the command line, by a Typer command that is built from the options' declarations."""

import inspect
import os
import sys
from typing import Any

import typer
from typer.core import TyperCommand

from quantize.cli.flags import COMMAND_OPTIONS, COMPLETION_OPTIONS, USAGE_STATUS, Request, all_options, flags
from quantize.declarations import Declaration
from quantize.errors import UsageError
from quantize.release import VERSION
lazy from quantize.cli import habits, help

COMPLETION_VARIABLE = "_QUANTIZE_COMPLETE"  # which a shell sets when it asks Typer what Tab should offer

# By a check's `typed_as`, the type that makes Typer take a flag, or an option that may be repeated. Others are text.
_VALUE_TYPES: dict[type, Any] = {bool: bool, tuple: list[str]}


def parse_arguments() -> Request | int:
    """Return what the process's arguments ask for, or an exit status if they asked only for help or the version.

    Raises UsageError for arguments that cannot be parsed.
    """
    try:
        # Given no arguments, Typer takes the process's own, and expands wildcards where the shell does not.
        outcome: Request | int = _app()(prog_name="quantize", standalone_mode=False)
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)()
        raise UsageError(habits.hint_for_flags(sys.argv[1:]) or " ".join(message.split())) from None
    if isinstance(outcome, Request):
        _refuse_habits(outcome)
    return outcome


def _refuse_habits(request: Request) -> None:
    """Raise UsageError with a hint, if the arguments were meant as another tool takes them."""
    hint = None
    texts = {name: value for name in ("quality", "crop") if isinstance(value := request.keywords.get(name), str)}
    if any(habits.hint_for_value(f"--{name}", text) for name, text in texts.items()):
        hint = habits.hint_for_flags(sys.argv[1:])
    if not hint and not all(map(os.path.isfile, request.inputs)):
        hint = habits.hint_for_inputs(request, sys.argv[1:])
    if hint:
        raise UsageError(hint)


class _CommandWithoutConversion(TyperCommand):
    """Hands on each value as it was typed, which spares a run the 90 ms in which Typer imports pydantic to convert it.

    `process_value` is undocumented. Every option is text or a flag, so if Typer stops calling it, only time is lost.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        for parameter in self.params:
            parameter.process_value = lambda ctx, value: value  # type: ignore[method-assign]


def _app() -> typer.Typer:
    """Return the Typer application. Typer reads options from a function's signature, so `_request` is given one."""
    inputs = typer.Argument(None, metavar="INPUT")
    parameters = [
        inspect.Parameter("inputs", inspect.Parameter.KEYWORD_ONLY, default=inputs, annotation=list[str] | None),
        *(_parameter(name, declaration) for name, declaration in all_options().items()),
    ]
    _request.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    _request.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}

    app = typer.Typer(add_completion=_is_about_completion())
    register = app.command(cls=_CommandWithoutConversion, add_help_option=False)
    register(_request)
    return app


def _is_about_completion() -> bool:
    """Return whether a shell asks for completions, or the user asks to set them up. Other runs are spared that code."""
    setup_flags = [flags(name, declaration)[0] for name, declaration in COMPLETION_OPTIONS.items()]
    return COMPLETION_VARIABLE in os.environ or any(flag in sys.argv for flag in setup_flags)


def _parameter(name: str, declaration: Declaration) -> inspect.Parameter:
    """Return the parameter that makes Typer take an option, as a flag or as text. It is None unless it was typed."""
    option = typer.Option(None, *flags(name, declaration))
    if COMPLETION_VARIABLE in os.environ:
        option.help = help.gist(declaration)
        option.autocompletion = lambda: declaration.check.choices
    value_type = _VALUE_TYPES.get(declaration.check.typed_as, str)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=value_type | None)


def _request(inputs: list[str] | None, **typed: Any) -> Request:
    """Return what was asked for. Help and the version are shown here, and end the run."""
    if typed["full_help"]:
        typer.echo(help.full())
        raise typer.Exit
    if typed["version"]:
        typer.echo(f"quantize {VERSION}")
        raise typer.Exit
    if typed["brief_help"]:
        typer.echo(help.brief())
        raise typer.Exit
    if not inputs and (sys.stdin is None or sys.stdin.isatty()):  # there is nothing to read
        typer.echo(help.brief())
        has_options = len(sys.argv) > 1
        raise typer.Exit(USAGE_STATUS if has_options else 0)

    declarations = all_options()
    keywords = {
        name: declarations[name].check.from_command_line(value)
        for name, value in typed.items()
        if value is not None and name not in COMMAND_OPTIONS
    }
    return Request(
        inputs=list(inputs or ["-"]),
        output=typed["output"],
        force=bool(typed["force"]),
        quiet=bool(typed["quiet"]),
        keywords=keywords,
    )
