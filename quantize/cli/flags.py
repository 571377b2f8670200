"""The library's options as flags, the few that only the command has, and what was asked on the command line."""

from typing import Any, NamedTuple

from quantize import checks
from quantize.image.options import ImageOptions
from quantize.options import FILES, Declaration
from quantize.table.options import TableOptions

COMMAND_OPTIONS = {
    "output": Declaration(
        None, checks.PATH, FILES, "A file, a folder or -. Default: NAME-q.png beside an image, or else stdout.", "PATH",
        flags=("-o", "--output"), brief="a file, a folder/ or - (default NAME-q.png)",
    ),
    "force": Declaration(
        False, checks.FLAG, FILES, "Allow replacing files.", flags=("-f", "--force"), brief="allow replacing files"
    ),
    "quiet": Declaration(False, checks.FLAG, FILES, "Drop the summary, but no notice.", flags=("-q", "--quiet")),
    "version": Declaration(False, checks.FLAG, FILES, "Show the version."),
    "brief_help": Declaration(False, checks.FLAG, FILES, "Show the common options, with examples.", flags=("-h",)),
    "full_help": Declaration(False, checks.FLAG, FILES, "Show every option.", flags=("--help",)),
}  # fmt: skip


class UsageError(Exception):
    """Inputs and outputs that do not go together. The exit status is 2, as for an OptionError."""


class Request(NamedTuple):
    inputs: list[str]
    output: str | None
    force: bool
    quiet: bool
    keywords: dict[str, Any]  # the library's options that were given


def all_options() -> dict[str, Declaration]:
    return COMMAND_OPTIONS | ImageOptions.declarations() | TableOptions.declarations()


def flags(name: str, declared: Declaration) -> tuple[str, ...]:
    return declared.flags or (f"--{name.replace('_', '-')}",)


def flag(name: str) -> str:
    """An option as it is typed, for a message."""
    return flags(name, all_options()[name])[0].partition("/")[0]
