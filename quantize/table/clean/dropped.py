"""The rows and columns that were left out of a table, and the notices that say so."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.table.clean.row_stats import RowStats
from quantize.table.columns import display_names, find_columns
from quantize.table.read.batch import LineSummary
from quantize.table.read.group import SourceGroup
from quantize.table.read.source import TableSource
from quantize.text import MAX_NAMED_INPUTS, listed, plural, some_names


class DroppedRows:
    """Which of one source's rows were left out, and why. The stages that leave rows out add to its two counts."""

    def __init__(self, stats: RowStats, parsed_names: Sequence[str], *, totals: Labels) -> None:
        self.stats = stats  # of all the rows that were read
        self.parsed_names = parsed_names  # of the columns in the stats, some of which may have been dropped since
        self.totals = totals  # the indices of the rows that are totals or means of others
        self.n_gaps = _count_gaps(stats, totals, len(parsed_names))  # (parsed columns,) without any total's
        self.n_complete = 0  # rows that have every value in use, without any total
        self.n_zero = 0  # of those, the zero rows that the cosine metric left out

    @staticmethod
    def total(parts: Sequence[DroppedRows]) -> DroppedRows:
        """Return what was left out of one or more sources together."""
        if len(parts) == 1:
            return parts[0]
        stats = RowStats()
        for part in parts:
            stats.add_rows(part.stats)
        stats.line_summary = LineSummary(
            commented_rows=sum(part.stats.line_summary.commented_rows for part in parts),
            footer_lines=sum(part.stats.line_summary.footer_lines for part in parts),
        )
        whole = DroppedRows(stats, parts[0].parsed_names, totals=np.concatenate([part.totals for part in parts]))
        whole.n_gaps = np.sum([part.n_gaps for part in parts], axis=0)
        whole.n_complete = sum(part.n_complete for part in parts)
        whole.n_zero = sum(part.n_zero for part in parts)
        return whole

    @property
    def n_kept(self) -> int:
        """How many rows were clustered or labeled."""
        return self.n_complete - self.n_zero

    @property
    def n_incomplete(self) -> int:
        """How many rows were left out for a missing value."""
        return self.stats.n_rows - len(self.totals) - self.n_complete

    def list_columns_with_gaps(self, *, among: Sequence[str]) -> str:
        """Return, for a message, those of the columns `among` that lack values, with the worst first."""
        worst_first = np.argsort(-self.n_gaps, kind="stable").tolist()
        has_no_rows = self.stats.columns is None  # so every column lacks values
        with_gaps = [self.parsed_names[index] for index in worst_first if self.n_gaps[index] or has_no_rows]
        wanted = set(among)
        return listed([name for name in with_gaps if name in wanted])

    def notices(self, names_in_use: Sequence[str]) -> list[str]:
        """Return a notice for each reason that rows were left out for."""
        line_summary = self.stats.line_summary
        notices = []
        if line_summary.commented_rows:
            notices.append(f"left out {plural(line_summary.commented_rows, 'row')} commented out with #")
        if line_summary.footer_lines:
            notices.append(f"skipped {plural(line_summary.footer_lines, 'line')} of text after the table")
        if self.n_incomplete:
            gaps = self.list_columns_with_gaps(among=names_in_use)
            notices.append(f"left out {plural(self.n_incomplete, 'row')} with a missing value in {gaps}")
        if self.totals.tolist() == [self.stats.last_row]:
            notices.append("left out the last row, which looks like a total, such as the sum of the others")
        elif len(self.totals):
            notices.append(f"left out {plural(len(self.totals), 'row')} of totals or means")
        return notices + zero_row_notices(self.n_zero)


def _count_gaps(stats: RowStats, totals: Labels, n_columns: int) -> Floats:
    """Return how many values each column lacks, outside the rows at the indices `totals`."""
    if stats.columns is None:
        return np.zeros(n_columns)
    n_gaps = stats.columns.n_missing.copy()
    for claims in stats.claims:
        is_total = np.isin(claims.rows, totals)
        n_gaps -= np.isnan(claims.values[is_total]).sum(axis=0)
    return n_gaps


def zero_row_notices(n_zero: int) -> list[str]:
    """Return the notice about the zero rows that the cosine metric left out, if there are any."""
    if not n_zero:
        return []
    return [f"left out {plural(n_zero, 'zero row')}, since cosine needs a direction to compare"]


def group_notices(group: SourceGroup, dropped_by_source: Sequence[DroppedRows]) -> list[str]:
    """Return the notices about how a table was read, and about all that was left out of it."""
    notices = []
    if group.sparse_columns:
        notices.append(f"left out {_list_columns(group.sparse_columns)}, mostly empty")
    if group.partition_names:
        notices.append(f"left out {_list_columns(group.partition_names)}, whose values are the folders' names")

    names_by_notice = defaultdict(list)
    for source in group.sources:
        for notice in (*source.notices, *_column_notices(group, source)):
            names_by_notice[notice].append(source.input.name)
    for notice, names in names_by_notice.items():
        notices.append(notice if len(names) == len(group.sources) else f"{some_names(names)}: {notice}")

    names_in_use = group.sources[0].layout.parsed_names
    if not 1 < len(group.sources) <= MAX_NAMED_INPUTS:
        return notices + DroppedRows.total(dropped_by_source).notices(names_in_use)
    for source, dropped in zip(group.sources, dropped_by_source, strict=True):
        notices += [f"{source.input.name}: {notice}" for notice in dropped.notices(source.layout.parsed_names)]
    return notices


def _column_notices(group: SourceGroup, source: TableSource) -> list[str]:
    """Return the notices about a source's columns that were left out, or taken as the weight, without being asked."""
    layout = source.layout
    choice = group.settings.choice
    notices = []
    if not group.settings.columns_are_chosen and not group.settings.wants_categories:
        excluded = set(find_columns(layout.columns, choice.excluded))
        vectors = {layout.columns[index].vector for index in (*layout.selection.parsed, *excluded)}
        explained = {*layout.parsed_names, *group.sparse_columns, *vectors}
        unused = [
            column
            for index, column in enumerate(layout.columns)
            if column.name not in explained and index not in excluded
        ]
        if unused:
            notices.append(f"left out {_list_columns(display_names(unused))}")
    if layout.selection.weight is not None and choice.weight is None:
        notices.append("is a centroid table, so each row is weighted by its count")
    return notices


def _list_columns(names: Sequence[str]) -> str:
    noun = "column" if len(names) == 1 else "columns"
    return f"{noun} {listed(names)}"
