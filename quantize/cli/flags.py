"""The library's options as flags, the few that only the command has, and what was asked on the command line."""

from typing import Any, NamedTuple

from quantize import checks
from quantize.declarations import FILES, HELP, REPORTING, Declaration
from quantize.image.options import ImageOptions
from quantize.table.options import TableOptions

FAILURE_STATUS = 1  # the exit status when an input failed, or a check found a file that would change
USAGE_STATUS = 2  # and when the arguments were wrong, so that nothing was done

COMMAND_OPTIONS = {
    "output": Declaration(
        checks.PATH,
        FILES,
        "Write to this file, into this folder/, or to stdout with -. "
        "Without it, photo.png gives photo-q.png, and a table goes to stdout.",
        metavar="PATH",
        flags=("-o", "--output"),
        brief="a file, a folder/ or - (else NAME-q.png)",
    ),
    "force": Declaration(
        checks.FLAG,
        FILES,
        "Replace output files that exist already.",
        flags=("-f", "--force"),
        brief="replace output files that exist already",
    ),
    "quiet": Declaration(checks.FLAG, REPORTING, "Show only warnings and errors.", flags=("-q", "--quiet")),
    "version": Declaration(checks.FLAG, HELP, "Show the version."),
    "brief_help": Declaration(checks.FLAG, HELP, "Show the common options, with examples.", flags=("-h",)),
    "full_help": Declaration(checks.FLAG, HELP, "Show every option.", flags=("--help",)),
}
# Typer itself takes these, and they are declared only for the help.
COMPLETION_OPTIONS = {
    "install_completion": Declaration(checks.FLAG, HELP, "Make Tab complete these options in bash, zsh or fish."),
    "show_completion": Declaration(checks.FLAG, HELP, "Print the script for that, to install it yourself."),
}


class Request(NamedTuple):
    """What was typed on the command line."""

    inputs: list[str]
    output: str | None
    force: bool
    quiet: bool
    keywords: dict[str, Any]  # the library's options that were typed, not yet checked


def all_options() -> dict[str, Declaration]:
    """Return every option of the command by name."""
    images = ImageOptions.declarations()
    tables = TableOptions.declarations()
    # Each kind of input has its own `exclude`, and they share one flag. It may be given several times.
    exclude = images["exclude"]._replace(
        check=images["exclude"].check._replace(typed_as=tuple),
        help=f"{images['exclude'].help} {tables['exclude'].help}",
    )
    return COMMAND_OPTIONS | images | tables | {"exclude": exclude}


def flags(name: str, declaration: Declaration) -> tuple[str, ...]:
    """Return the ways of typing an option, as Typer takes them."""
    return declaration.flags or ("--" + name.replace("_", "-"),)


def flag(name: str) -> str:
    """Return an option as a message spells it."""
    first = flags(name, all_options()[name])[0]
    return first.partition("/")[0]  # of a pair such as --header/--no-header
