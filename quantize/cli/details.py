"""The small tables that follow a result's line: methods side by side, scores by k, clusters and colors."""

from collections.abc import Sequence
from typing import NamedTuple

lazy from rich.table import Table
lazy from rich.text import Text

from quantize.cli import console
from quantize.compare import Record
from quantize.text import plain

# The widths of a swatch in characters, for a color with no share and for the commonest.
MIN_SWATCH_WIDTH = 2
MAX_SWATCH_WIDTH = 32


class _Column(NamedTuple):
    """A column of the comparison."""

    key: str  # in a report record
    heading: str
    template: str


_COMPARED = (
    _Column("k", "clusters", "{:,}"),
    _Column("rms", "RMS error", "{:.4g}"),
    _Column("sse", "SSE", "{:.6g}"),
    _Column("psnr", "PSNR", "{:.2f} dB"),
    _Column("ssimulacra2", "SSIMULACRA2", "{:.1f}"),
    _Column("bytes", "bytes", "{:,}"),
    _Column("seconds", "time", "{:.3f} s"),
)


def show_comparison(name: str, records: Sequence[Record]) -> None:
    """Show the methods side by side, from their report records."""
    columns = [column for column in _COMPARED if column.key in records[0]]
    table = Table("method", title=Text(plain(name)))
    for column in columns:
        table.add_column(column.heading, justify="right")
    for record in records:
        cells = [_cell(record[column.key], column) for column in columns]
        table.add_row(record["method"], *cells)
    console.show(table)


def _cell(value: float | None, column: _Column) -> str:
    if value is None:  # a picture that did not change has no PSNR
        return "exact"
    return column.template.format(value)


def show_scores_by_k(records: Sequence[Record]) -> None:
    """Show a line for each k of a range, from its report record."""
    lines = [f"{'k':>6} {'SSE':>12} {'explained':>10} {'silhouette':>11}"]
    for record in records:
        silhouette = "" if record["silhouette"] is None else f"{record['silhouette']:.3f}"
        line = f"{record['k']:6,} {record['sse']:12.6g} {record['explained']:10.1%} {silhouette:>11}"
        if record["chosen"]:
            line += "  <- best"
        lines.append(line)
    console.say(*lines)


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
