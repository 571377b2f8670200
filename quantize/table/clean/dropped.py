"""The rows and columns that were left out of a table, and the notices that say so."""

from collections.abc import Sequence

import numpy as np

from quantize.table.clean.row_stats import RowStats
from quantize.table.columns import display_names, find_columns
from quantize.table.read.group import SourceGroup
from quantize.table.read.source import TableSource
from quantize.text import listed, plural


class DroppedRows:
    """Which of one source's rows were left out, and why. The stages that leave rows out add to its two counts."""

    def __init__(self, stats: RowStats, parsed_names: Sequence[str], *, ends_in_total: bool) -> None:
        self.stats = stats  # of all the rows that were read
        self.parsed_names = parsed_names  # of the columns in the stats, some of which may have been dropped since
        self.ends_in_total = ends_in_total
        self.n_complete = 0  # rows that have every value in use, without any total
        self.n_zero = 0  # of those, the zero rows that the cosine metric left out

    @property
    def n_kept(self) -> int:
        """How many rows were clustered or labeled."""
        return self.n_complete - self.n_zero

    @property
    def n_incomplete(self) -> int:
        """How many rows were left out for a missing value."""
        n_totals = 1 if self.ends_in_total else 0
        return self.stats.n_rows - n_totals - self.n_complete

    def notices(self, names_in_use: Sequence[str]) -> list[str]:
        """Return a notice for each reason that rows were left out for."""
        line_summary = self.stats.line_summary
        notices = []
        if line_summary.commented_rows:
            notices.append(f"left out {plural(line_summary.commented_rows, 'row')} that # makes a comment")
        if line_summary.footer_lines:
            notices.append(f"skipped {plural(line_summary.footer_lines, 'line')} of text after the table")
        if self.n_incomplete:
            gaps = list_columns_with_gaps(self.stats, self.parsed_names, among=names_in_use)
            notices.append(f"left out {plural(self.n_incomplete, 'row')} with a missing value in {gaps}")
        if self.ends_in_total:
            notices.append("left out the last row, a total, such as the sum of the others")
        return notices + zero_row_notices(self.n_zero)


def list_columns_with_gaps(stats: RowStats, parsed_names: Sequence[str], *, among: Sequence[str]) -> str:
    """Return, for a message, those of the columns `among` that lack values, with the worst first."""
    if stats.columns is None:  # there are no rows, so every column lacks values
        n_missing = np.ones(len(parsed_names))
    else:
        n_missing = stats.columns.n_missing
    worst_first = np.argsort(-n_missing, kind="stable").tolist()
    with_gaps = [parsed_names[index] for index in worst_first if n_missing[index]]
    wanted = set(among)
    return listed([name for name in with_gaps if name in wanted])


def zero_row_notices(n_zero: int) -> list[str]:
    """Return the notice about the zero rows that the cosine metric left out, if there are any."""
    if not n_zero:
        return []
    return [f"left out {plural(n_zero, 'zero row')}, with no direction to compare"]


def group_notices(group: SourceGroup, dropped_by_source: Sequence[DroppedRows]) -> list[str]:
    """Return the notices about how a table was read, and about all that was left out of it."""
    notices = []
    if group.sparse_columns:
        notices.append(f"left out {_list_columns(group.sparse_columns)}, mostly empty")
    for source, dropped in zip(group.sources, dropped_by_source, strict=True):
        prefix = f"{source.input.name}: " if len(group.sources) > 1 else ""
        own = source.notices() + _column_notices(group, source) + dropped.notices(source.layout.parsed_names)
        notices += [prefix + notice for notice in own]
    return notices


def _column_notices(group: SourceGroup, source: TableSource) -> list[str]:
    """Return the notices about a source's columns that were left out, or taken as the weight, without being asked."""
    layout = source.layout
    choice = group.settings.choice
    notices = []
    if not group.settings.columns_are_chosen:
        explained = {*layout.parsed_names, *group.sparse_columns}
        excluded = set(find_columns(layout.columns, choice.excluded))
        unused = [
            column
            for index, column in enumerate(layout.columns)
            if column.name not in explained and index not in excluded
        ]
        if unused:
            notices.append(f"left out {_list_columns(display_names(unused))}")
    if layout.selection.weight is not None and choice.weight is None:
        notices.append("is a centroid table, so count is the weight")
    return notices


def _list_columns(names: Sequence[str]) -> str:
    noun = "column" if len(names) == 1 else "columns"
    return f"{noun} {listed(names)}"
