"""The one-screen help of `-h`. Typer draws the full one."""

from quantize import formats
from quantize.cli.flags import all_options, flags
from quantize.declarations import CLUSTERING, FILES, IMAGES, TABLES, Declaration

PURPOSE = "Reduce an image to a palette, or a table of points to centroids."
INPUTS = "An INPUT is an image, a video, a table or a folder of images. - or nothing is stdin."
EPILOG = "`quantize -h` shows the common options, with examples."
FLAG_COLUMNS = 31

_EXAMPLES = {
    "quantize photo.png -k 64": "writes photo-q.png",
    "quantize site/ --in-place": "same names, only smaller",
    "quantize clip.mp4 --width 480 --fps 12": "writes clip-q.gif",
    "quantize logo.png -k 5 --emit table": "dominant colors",
    "quantize points.csv -k 2-10 -o model.csv": "centroids, for the best k",
    "quantize new.csv --map model.csv --emit labels": "each row's cluster",
}


def metavar(declared: Declaration) -> str:
    """What stands for an option's value in the help. It is empty for a flag."""
    return declared.metavar or "|".join(declared.check.choices)


def brief() -> str:
    images = " ".join(entry.name.upper() for entry in formats.INPUT_FORMATS if entry.suffixes)
    tables = ", ".join(entry.name for entry in formats.INPUT_FORMATS if entry.kind == "table")
    lines = [
        "Usage: quantize [OPTIONS] [INPUT]...",
        "",
        PURPOSE,
        f"Reads images ({images}), folders of them, video, and",
        f"tables (CSV, {tables}). No INPUT is stdin.",
    ]
    for section in (FILES, CLUSTERING, IMAGES, TABLES):
        lines += ["", f"{section}:"]
        for name, declared in all_options().items():
            if declared.section == section and declared.brief:
                spelled = f"{', '.join(flags(name, declared))} {metavar(declared)}"
                lines.append(f"  {spelled:{FLAG_COLUMNS}} {declared.brief}")
    lines += ["", "Examples:", *(f"  {command:48} # {comment}" for command, comment in _EXAMPLES.items())]
    return "\n".join([*lines, "", "`quantize --help` shows every option."])
