"""The small tables that follow a result's line: methods side by side, scores by k, clusters and colors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

lazy from rich.text import Text

from quantize.cli import console
from quantize.compare import Record
from quantize.rounding import short_number
from quantize.text import floor_score, plural

# The widths of a swatch in characters, for a color with no share and for the commonest.
MIN_SWATCH_WIDTH = 2
MAX_SWATCH_WIDTH = 32


class _Column(NamedTuple):
    """A column of the comparison."""

    key: str  # in a report record
    heading: str
    format: Callable[[Any], str]


_METHOD = _Column("method", "method", str)
_K = _Column("k", "k", "{:,}".format)
_FIT_ERROR = _Column("fit_error", "fit error", "{:.5g}".format)  # an extra digit, since methods can be close
_TIME = _Column("seconds", "time", "{:.3f} s".format)
_RMS = _Column("rms", "RMS error", short_number)

_IMAGE_COLUMNS = (
    _METHOD,
    _K,
    _FIT_ERROR,
    _Column("ssimulacra2", "SSIMULACRA2", floor_score),
    _Column("bytes", "bytes", "{:,}".format),
    _TIME,
    _Column("psnr", "PSNR", lambda psnr: "exact" if psnr is None else f"{psnr:.2f} dB"),
    _RMS,
)
_IMAGE_LEGEND = (
    "Fit error: how far pixels are from their nearest palette color, squared; lower is better.",
    "SSIMULACRA2: how good the written picture looks, up to 100; higher is better.",
    "PSNR and RMS error compare pixel by pixel, so they count dithering as error.",
)
_TABLE_COLUMNS = (_METHOD, _K, _FIT_ERROR, _Column("sse", "SSE", short_number), _RMS, _TIME)
_TABLE_LEGEND = (
    "Fit error: the mean squared distance from a row to its center; lower is better.",
    "SSE is the sum of those squared distances, and RMS error is the root of their mean.",
)
_RANGE_LEGEND = (
    "Explained: the share of the variance that the clusters account for.",
    "Silhouette: how well they stand apart, up to 1.",
    "Votes: three rules each pick a k. They also weigh the number of clusters, so the highest score may lose.",
    "The k with most votes is best. If all three differ, it is the one between the other two.",
)
# By a report record's `stop`. A method that makes no passes has no such reason.
_STOP_REASONS = {
    "nothing moved": "nothing moved",
    "tol": "the error had leveled off",
    "max-iter": "the limit of passes was reached",
}


def show_comparison(name: str, records: Sequence[Record]) -> None:
    """Show the methods side by side, from their report records. It is plain text, so that no cell is ever cut short."""
    is_image = "psnr" in records[0]
    columns = _IMAGE_COLUMNS if is_image else _TABLE_COLUMNS
    rows = [[column.heading for column in columns]]
    rows += [[column.format(record[column.key]) for column in columns] for record in records]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths, strict=True)) for row in rows]
    for record in records:
        reason = _STOP_REASONS.get(record.get("stop", ""))
        if reason:
            lines.append(f"{record['method']} stopped after {plural(record['passes'], 'pass')}: {reason}.")
    legend = _IMAGE_LEGEND if is_image else _TABLE_LEGEND
    console.say(f"{name}:", *lines, *legend)


def show_scores_by_k(records: Sequence[Record]) -> None:
    """Show a line for each k of a range, from its report record."""
    lines = [f"{'k':>6} {'explained':>10} {'silhouette':>11}  votes"]
    for record in records:
        silhouette = "" if record["silhouette"] is None else f"{record['silhouette']:.3f}"
        n_votes = len(record["votes"]) or ""
        line = f"{record['k']:6,} {record['explained']:10.1%} {silhouette:>11} {n_votes:>6}"
        if record["chosen"]:
            line += "  <- best"
        lines.append(line.rstrip())
    console.say(*lines, *_RANGE_LEGEND)


def show_clusters(names: Sequence[str], shares: Sequence[float], traits: Sequence[str]) -> None:
    """Show a line for each cluster: its name, its share of the rows, and what sets it apart."""
    width = max(len("cluster"), *map(len, names))
    lines = [f"{'cluster':>{width}} {'share':>6}"]
    for name, share, trait in zip(names, shares, traits, strict=True):
        lines.append(f"{name:>{width}} {share:6.1%}  {trait}".rstrip())
    console.say(*lines)


def show_swatches(shares: Sequence[tuple[str, float]]) -> None:
    """Show a bar in each `#rrggbb` or `#rrggbbaa` color, whose length goes by the color's share of the pixels."""
    largest = max((share for _, share in shares), default=0) or 1
    lines = []
    for color, share in shares:
        width = MIN_SWATCH_WIDTH + round((MAX_SWATCH_WIDTH - MIN_SWATCH_WIDTH) * share / largest)
        without_alpha = color[: len("#rrggbb")]
        lines.append(Text.assemble(f"{color:9} {share:6.1%} ", ("█" * width, without_alpha)))
    console.show(Text("\n").join(lines))
