"""The help: one screen for `-h`, and every option for `--help`. Both group the options by job."""

import shutil
import textwrap

import typer

from quantize import formats
from quantize.cli.flags import COMPLETION_OPTIONS, all_options, flags
from quantize.declarations import AUTO, SECTIONS, Declaration

BRIEF_FLAG_COLUMNS = 31  # the room for an option's flags, before its description
FULL_FLAG_COLUMNS = 22  # longer flags have a line of their own
EXAMPLE_COLUMNS = 47  # the room for an example, before its comment
MIN_WIDTH = 60  # of the full help, which is otherwise as wide as the terminal
MAX_WIDTH = 110
GIST_LENGTH = 72  # Typer would wrap a longer one, and a shell takes one line for each flag

_EXAMPLES = {
    "quantize photo.png -k 64": "writes photo-q.png",
    "quantize site/ --in-place": "shrinks PNGs and GIFs, lossy",
    "quantize clip.mp4 --width 480 --fps 12": "writes clip-q.gif",
    "quantize logo.png -k 5 --emit table": "dominant colors",
    "quantize points.csv -k 2-10 -o model.csv": "centers, for the best k",
    "quantize new.csv --map model.csv --emit labels": "each row's cluster",
}


def brief() -> str:
    """Return the one-screen help, with the options that have a `brief` line."""
    lines = _introduction()
    for section in SECTIONS:
        rows = [(usage, option.brief) for usage, option in _options_in(section) if option.brief]
        if rows:
            lines += ["", _heading(section)]
            lines += [f"  {usage:{BRIEF_FLAG_COLUMNS}} {text}" for usage, text in rows]
    return "\n".join([*lines, *_examples(), "", "`quantize --help` shows every option."])


def full() -> str:
    """Return the help with every option, wrapped to the terminal's width."""
    width = min(max(shutil.get_terminal_size().columns, MIN_WIDTH), MAX_WIDTH)
    lines = [*_introduction(), *_examples()]
    for section in SECTIONS:
        lines += ["", _heading(section)]
        for usage, option in _options_in(section):
            lines += _described(usage, description(option), width)
    return "\n".join([*lines, "", f"A default of {AUTO} is chosen to suit the input."])


def description(option: Declaration) -> str:
    """Return an option's help, with its default if that is a value which can be typed."""
    default = AUTO if option.auto else option.default
    if not default or option.check.typed_as is bool:
        return option.help
    return f"{option.help} Default: {str(default).removesuffix('.0')}."


def gist(option: Declaration) -> str:
    """Return the few words that a shell shows beside a flag which it offers."""
    first_sentence = option.help.partition(". ")[0].removesuffix(".")
    return textwrap.shorten(first_sentence, GIST_LENGTH, placeholder="...")


def _introduction() -> list[str]:
    images = " ".join(entry.name.upper() for entry in formats.INPUT_FORMATS if entry.suffixes)
    return [
        "Usage: quantize [OPTIONS] [INPUT]...",
        "",
        "Makes pictures smaller by using fewer colors, and groups a table's rows.",
        f"An INPUT is a picture ({images}), a video,",
        "a table (CSV, Excel, Parquet, JSON, NumPy), a folder, or - for stdin.",
    ]


def _examples() -> list[str]:
    lines = [f"  {command:{EXAMPLE_COLUMNS}} # {comment}" for command, comment in _EXAMPLES.items()]
    return ["", _heading("Examples"), *lines]


def _heading(title: str) -> str:
    return typer.style(f"{title}:", bold=True)  # `typer.echo` drops the style, but for a terminal


def _options_in(section: str) -> list[tuple[str, Declaration]]:
    """Return each option of a section, after the way that it is typed, such as `-o, --output PATH`."""
    options = []
    for name, option in (all_options() | COMPLETION_OPTIONS).items():
        if option.section == section:
            value = option.metavar or "|".join(option.check.choices)  # which is empty for a flag
            options.append((f"{', '.join(flags(name, option))} {value}".rstrip(), option))
    return options


def _described(usage: str, text: str, width: int) -> list[str]:
    """Return the lines for one option of the full help."""
    indent = " " * (FULL_FLAG_COLUMNS + 2)
    lines = textwrap.wrap(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
    if len(usage) + 2 > FULL_FLAG_COLUMNS:
        return [f"  {usage}", *lines]
    return [f"  {usage:{FULL_FLAG_COLUMNS}}{lines[0].lstrip()}", *lines[1:]]
