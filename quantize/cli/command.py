"""The options, and the life of the process."""

import re
import signal
import sys
import threading
from typing import Annotated, Any, Literal

import typer

from quantize import __version__
from quantize.cli import console, output
from quantize.cli.request import Emit, Format, Request, UsageError

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

FILES, CLUSTERING, IMAGES, TABLES = "In and out", "Clustering", "Images", "Tables"


def _option(panel: str, text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **details)


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmg])(i?))?b?", text.strip().lower())
    size = found and round(float(found[1]) * (1024 if found[3] else 1000) ** " kmg".index(found[2] or " "))
    if not size:
        raise typer.BadParameter(f"{text!r} is not a size such as 50000, 100k or 1.5M")
    return int(size)


def _delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text, text)
    if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\r\n.+-':
        raise typer.BadParameter(f"{text!r} is not `tab`, `space` or one character that cannot be part of a number")
    return text


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"quantize {__version__}")
        raise typer.Exit


@app.command(epilog="Examples: `quantize photo.png -k 64`, `quantize assets/ -o dist/`, `quantize points.csv -k 10`")
def quantize(
    context: typer.Context,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="INPUT", help="Images, tables or folders of images. - or nothing is stdin.", show_default=False
        ),
    ] = None,
    k: Annotated[int | None, _option(FILES, "At most N clusters. Images default to 256.", "-k", metavar="N")] = None,
    output: Annotated[
        str | None,
        _option(
            FILES,
            "A file, - or a folder. Default: NAME-q.png beside an image, or else stdout.",
            "-o",
            "--output",
            metavar="PATH",
        ),
    ] = None,
    force: Annotated[bool, _option(FILES, "Allow replacing files.", "-f", "--force")] = False,
    emit: Annotated[
        Emit | None, _option(FILES, "The image, the palette or centroid table, or each row's or pixel's cluster.")
    ] = None,
    format: Annotated[
        Format | None,
        _option(
            FILES,
            "png, gif, csv, json, gpl, hex, pal or act. Default: from -o.",
            metavar="FORMAT",
            case_sensitive=False,
        ),
    ] = None,
    save_table: Annotated[str | None, _option(FILES, "Write the table as well.", metavar="FILE")] = None,
    compare: Annotated[bool, _option(FILES, "Score k-means, Wu and octree side by side.", "--compare")] = False,
    report: Annotated[
        str | None, _option(FILES, "Write JSON Lines: a record for each input and method.", metavar="FILE")
    ] = None,
    plot: Annotated[str | None, _option(FILES, "Draw a picture of the run.", metavar="FILE")] = None,
    quiet: Annotated[bool, _option(FILES, "Drop the summary, but no warning or error.", "-q", "--quiet")] = False,
    version: Annotated[
        bool, _option(FILES, "Show the version.", "--version", callback=_version, is_eager=True)
    ] = False,
    method: Annotated[Literal["kmeans", "wu", "octree"], _option(CLUSTERING, "Default: kmeans.")] = "kmeans",
    effort: Annotated[
        Literal["fast", "default", "best"], _option(CLUSTERING, "Trade time for error and bytes.")
    ] = "default",
    seed: Annotated[int, _option(CLUSTERING, "Default: 0.", metavar="N")] = 0,
    restarts: Annotated[int, _option(CLUSTERING, "Keep the best of N runs.", metavar="N")] = 1,
    threads: Annotated[
        int | None, _option(CLUSTERING, "Default: every core. The result is the same.", metavar="N")
    ] = None,
    tol: Annotated[
        float | None, _option(CLUSTERING, "Stop when the error falls by less than T of itself.", metavar="T")
    ] = None,
    max_iter: Annotated[int | None, _option(CLUSTERING, "Stop after N passes.", metavar="N")] = None,
    merge: Annotated[float | None, _option(CLUSTERING, "Merge centers closer than D.", metavar="D")] = None,
    max_error: Annotated[
        float | None, _option(CLUSTERING, "The fewest clusters with an RMS error of at most E.", metavar="E")
    ] = None,
    init: Annotated[str | None, _option(CLUSTERING, "Plain Lloyd from these centers.", metavar="TABLE")] = None,
    map: Annotated[
        str | None, _option(CLUSTERING, "Apply a table without fitting: a file, or '#rrggbb,...'.", metavar="TABLE")
    ] = None,
    lock: Annotated[
        str | None, _option(CLUSTERING, "Keep these entries first, and fit the rest.", metavar="TABLE")
    ] = None,
    shared: Annotated[bool, _option(CLUSTERING, "One table for all inputs.", "--shared")] = False,
    scheduler: Annotated[
        str | None, _option(CLUSTERING, "Run on Dask: local, or tcp://HOST:PORT.", metavar="ADDRESS")
    ] = None,
    space: Annotated[
        Literal["oklab", "srgb"] | None,
        _option(IMAGES, "Where distance is measured. D and E are Oklab x 100 (default), or 8-bit levels."),
    ] = None,
    dither: Annotated[
        Literal["diffusion", "ordered", "none"] | None,
        _option(IMAGES, "Default: diffusion. none is the exact nearest entry."),
    ] = None,
    dither_strength: Annotated[float | None, _option(IMAGES, "From 0 to 1.", metavar="S")] = None,
    lossy: Annotated[
        float | None, _option(IMAGES, "Trade fidelity for bytes. Default: 20, or 0 for exact jobs.", metavar="0..100")
    ] = None,
    max_size: Annotated[
        int | None, _option(IMAGES, "The best picture within, say, 100k.", metavar="SIZE", parser=_size)
    ] = None,
    bits: Annotated[str | None, _option(IMAGES, "Bits for each channel of the palette.", metavar="565")] = None,
    skip_if_larger: Annotated[
        bool | None, _option(IMAGES, "Pass the input through unless it shrinks.", "--skip-if-larger")
    ] = None,
    max_pixels: Annotated[int | None, _option(IMAGES, "Change the limit of 256,000,000.", metavar="N")] = None,
    columns: Annotated[
        str | None, _option(TABLES, "Names or positions from 1, with ranges: x,y or 2-5.", metavar="LIST")
    ] = None,
    weight: Annotated[str | None, _option(TABLES, "The column of weights.", metavar="COLUMN")] = None,
    scale: Annotated[
        Literal["none", "standard"] | None, _option(TABLES, "standard gives every column the same variance.")
    ] = None,
    metric: Annotated[Literal["euclidean", "cosine"] | None, _option(TABLES, "Default: euclidean.")] = None,
    delimiter: Annotated[
        str | None, _option(TABLES, "A character, tab or space. Default: detected.", metavar="CHAR", parser=_delimiter)
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, _option(TABLES, "The decimal mark. Default: detected.")] = None,
    header: Annotated[
        bool | None, _option(TABLES, "Whether a row names the columns. Default: detected.", "--header/--no-header")
    ] = None,
    encoding: Annotated[
        str | None, _option(TABLES, "Default: UTF-8, UTF-16 or Windows-1252, detected.", metavar="NAME")
    ] = None,
) -> Request:
    """Reduce an image to a palette, or a table of points to centroids."""
    options = locals()
    if not inputs and (sys.stdin is None or sys.stdin.isatty()):
        typer.echo(context.get_help())
        raise typer.Exit(2 if len(sys.argv) > 1 else 0)
    return Request(**{name: options[name] for name in Request._fields})


def execute(arguments: list[str]) -> int:
    """Run the command, and return its exit status."""
    try:
        request = app(arguments, prog_name="quantize", standalone_mode=False)
    except typer.TyperException as error:
        console.error(None, " ".join(getattr(error, "format_message", error.__str__)().split()))
        return 2
    if not isinstance(request, Request):
        return int(request or 0)

    # The work has its own thread, so that this one answers a signal at once, even amid a long kernel.
    status = [1]
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupted)
    worker = threading.Thread(target=lambda: status.append(_run(request)), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.2)
    return status[-1]


def _run(request: Request) -> int:
    from quantize.cli.run import run

    try:
        return run(request)
    except UsageError as error:
        console.error(None, str(error))
        return 2
    except BrokenPipeError:  # the reader has what it wanted
        return 0


def _interrupted(number: int, _frame: object) -> None:
    output.discard_unfinished()
    console.restore_cursor()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
