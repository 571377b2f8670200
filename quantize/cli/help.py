"""The one-screen help of `-h`. Typer draws the full one."""

from quantize import formats
from quantize.cli.flags import all_options, flags
from quantize.declarations import CLUSTERING, FILES, IMAGES, TABLES, Declaration

PURPOSE = "Reduce an image to a palette, or a table of points to centroids."
INPUTS = "An INPUT is an image, a video, a table or a folder of images. - or nothing is stdin."
EPILOG = "`quantize -h` shows the common options, with examples."
FLAG_COLUMNS = 31  # the room for an option's flags, before its description
EXAMPLE_COLUMNS = 48  # and for an example, before its comment

_EXAMPLES = {
    "quantize photo.png -k 64": "writes photo-q.png",
    "quantize site/ --in-place": "same names, only smaller",
    "quantize clip.mp4 --width 480 --fps 12": "writes clip-q.gif",
    "quantize logo.png -k 5 --emit table": "dominant colors",
    "quantize points.csv -k 2-10 -o model.csv": "centroids, for the best k",
    "quantize new.csv --map model.csv --emit labels": "each row's cluster",
}


def metavar(declaration: Declaration) -> str:
    """Return what stands for an option's value in the help. It is empty for a flag."""
    return declaration.metavar or "|".join(declaration.check.choices)


def brief() -> str:
    """Return the one-screen help, with the options that have a `brief` line."""
    images = " ".join(entry.name.upper() for entry in formats.INPUT_FORMATS if entry.suffixes)
    tables = ", ".join(entry.name for entry in formats.INPUT_FORMATS if entry.kind == "table")
    lines = [
        "Usage: quantize [OPTIONS] [INPUT]...",
        "",
        PURPOSE,
        f"Reads images ({images}), folders of them, video, and",
        f"tables (CSV, {tables}). - is stdin.",
    ]
    for section in (FILES, CLUSTERING, IMAGES, TABLES):
        lines += ["", f"{section}:", *_option_lines(section)]
    lines += ["", "Examples:"]
    lines += [f"  {command:{EXAMPLE_COLUMNS}} # {comment}" for command, comment in _EXAMPLES.items()]
    lines += ["", "`quantize --help` shows every option."]
    return "\n".join(lines)


def _option_lines(section: str) -> list[str]:
    lines = []
    for name, declaration in all_options().items():
        if declaration.section == section and declaration.brief:
            usage = f"{', '.join(flags(name, declaration))} {metavar(declaration)}"
            lines.append(f"  {usage:{FLAG_COLUMNS}} {declaration.brief}")
    return lines
