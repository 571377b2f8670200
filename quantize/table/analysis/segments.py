"""A description of each cluster in the input's columns, and its forms for a report, a sheet and a notebook."""

import html
from collections.abc import Sequence
from typing import Any, NamedTuple

from quantize.compare import Record
from quantize.table.analysis.traits import rounded
from quantize.table.centroids import Centroids
from quantize.table.write.values import cluster_value, whole_if_possible

SHEET_NAME = "segments"
MAX_SHOWN = 30  # clusters in a notebook; more would bury the next cell

# A cell is tinted by how far it lies from the whole table. These suit light and dark pages alike.
HIGH_RGB = "214,96,77"
LOW_RGB = "67,147,195"
FULL_TINT = 0.55  # its opacity,
FULL_TINT_DEVIATION = 2  # from this many standard deviations


class Mean(NamedTuple):
    """A column of numbers, in one cluster."""

    mean: float | None  # None if no row has a value
    overall: float  # the mean of all the clusters' rows
    deviation: float  # by how many standard deviations the cluster lies above those


class Commonest(NamedTuple):
    """A category, in one cluster."""

    commonest: str | None  # None if no row has a value
    share: float  # of the rows that have a value
    overall: float  # the share that this value has among all the clusters' rows
    deviation: float  # how far the first share is above the second


class ColumnSummary(NamedTuple):
    """One column in each cluster."""

    name: str
    is_clustered: bool
    cells: Sequence[Mean] | Sequence[Commonest]


class Segments(NamedTuple):
    """What sets each cluster apart."""

    clusters: Sequence[str]
    counts: Sequence[float]  # summed weights
    traits: Sequence[str]
    columns: Sequence[ColumnSummary]

    @staticmethod
    def of_sizes(table: Centroids) -> Segments:
        """Return a description that has only the clusters' sizes."""
        return Segments(table.clusters, whole_if_possible(table.counts).tolist(), [""] * len(table.clusters), [])

    @property
    def shares(self) -> list[float]:
        total = sum(self.counts) or 1
        return [count / total for count in self.counts]

    def records(self) -> list[Record]:
        """Return a record for each cluster, as a report has them."""
        return [
            {
                "cluster": cluster_value(self.clusters[index]),
                "count": self.counts[index],
                "share": share,
                "traits": self.traits[index],
                "columns": {
                    column.name: {"clustered": column.is_clustered, **column.cells[index]._asdict()}
                    for column in self.columns
                },
            }
            for index, share in enumerate(self.shares)
        ]

    def sheet_rows(self) -> list[list[Any]]:
        """Return a header, a row for each cluster, and a row for all of them. A category has its share beside it."""
        names = [float(name) if isinstance(name, int) else name for name in map(cluster_value, self.clusters)]
        by_column: list[list[Any]] = [
            ["cluster", *names, "all"],
            ["count", *map(float, self.counts), float(sum(self.counts))],
            ["share", *self.shares, 1.0],
            ["what sets it apart", *self.traits, None],
        ]
        for name, _, cells in self.columns:
            means = [cell.mean for cell in cells if isinstance(cell, Mean)]
            categories = [cell for cell in cells if isinstance(cell, Commonest)]
            if means:
                by_column.append([name, *means, cells[0].overall])
            else:
                by_column.append([name, *(cell.commonest for cell in categories), None])
                by_column.append([f"{name} share", *(cell.share for cell in categories), None])
        return list(map(list, zip(*by_column, strict=True)))

    def html(self, notices: Sequence[str]) -> str:
        """Return an HTML table, with some notices below it."""
        headings = ["cluster", "count", "share"]
        if any(self.traits):
            headings.append("what sets it apart")
        headings += [column.name for column in self.columns]
        rows = ["".join(f"<th>{html.escape(heading)}</th>" for heading in headings)]
        for index, share in enumerate(self.shares[:MAX_SHOWN]):
            texts = [self.clusters[index], rounded(self.counts[index]), f"{share:.1%}"]
            if any(self.traits):
                texts.append(self.traits[index])
            cells = [f"<td>{html.escape(text)}</td>" for text in texts]
            rows.append("".join([*cells, *(_html_cell(column.cells[index]) for column in self.columns)]))

        if len(self.clusters) > MAX_SHOWN:
            notices = [f"these are the first {MAX_SHOWN} of {len(self.clusters):,} clusters", *notices]
        table = "".join(f"<tr>{row}</tr>\n" for row in rows)
        items = "".join(f"<li>{html.escape(notice)}</li>\n" for notice in notices)
        # The classes keep a notebook from reading what stands between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>\n{table}</table><ul>\n{items}</ul></div>'


def _html_cell(cell: Mean | Commonest) -> str:
    if isinstance(cell, Mean):
        text = "" if cell.mean is None else rounded(cell.mean)
    else:
        text = "" if cell.commonest is None else f"{cell.commonest} ({cell.share:.0%})"
    opacity = FULL_TINT * min(abs(cell.deviation) / FULL_TINT_DEVIATION, 1)
    color = HIGH_RGB if cell.deviation > 0 else LOW_RGB
    return f'<td style="background:rgba({color},{opacity:.2f})">{html.escape(text)}</td>'
