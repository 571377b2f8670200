"""What became of a source's rows and columns, and the notices that say so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quantize.table.clean.census import Census
from quantize.table.columns import positions, titles
from quantize.table.read.group import SourceGroup
from quantize.text import listed, plural


@dataclass
class Account:
    census: Census
    counted: tuple[str, ...]  # the names of the columns in the census
    ends_in_total: bool
    n_complete: int = 0  # rows that have every value in use, less any total
    n_zero: int = 0  # of those, the zero rows that the cosine metric left out

    @property
    def n_used(self) -> int:
        return self.n_complete - self.n_zero

    def columns_with_gaps(self, among: Sequence[str]) -> str:
        """Those of these columns that lack values, worst first, as a list for a message."""
        missing = np.ones(len(self.counted)) if self.census.stats is None else self.census.stats.missing
        worst_first, wanted = (
            (self.counted[at] for at in np.argsort(-missing, kind="stable") if missing[at]),
            set(among),
        )
        return listed([name for name in worst_first if name in wanted])

    def notices(self, in_use: Sequence[str]) -> list[str]:
        census, notices = self.census, []
        if count := census.surroundings.commented_rows:
            notices.append(f"left out {plural(count, 'row')} that # makes a comment")
        if count := census.surroundings.footer_lines:
            notices.append(f"skipped {plural(count, 'line')} of text after the table")
        if count := census.n_rows - self.ends_in_total - self.n_complete:
            notices.append(f"left out {plural(count, 'row')} with a missing value in {self.columns_with_gaps(in_use)}")
        if self.ends_in_total:
            notices.append("left out the last row, a total, such as the sum of the others")
        return notices + zero_row_notices(self.n_zero)


def zero_row_notices(count: int) -> list[str]:
    return [f"left out {plural(count, 'zero row')}, with no direction to compare"] * bool(count)


def notices(table: SourceGroup, accounts: Sequence[Account]) -> list[str]:
    """All that was left out of a table."""
    notices = [f"left out {_columns(table.sparse_columns)}, mostly empty"] if table.sparse_columns else []
    for source, account in zip(table.sources, accounts, strict=True):
        layout, lines = source.layout, source.notices()
        explained = {*layout.parsed_names, *table.sparse_columns}
        excluded = set(positions(layout.columns, table.settings.choice.excluded))
        others = (one for at, one in enumerate(layout.columns) if one.name not in explained and at not in excluded)
        if not table.chosen_by_user and (unused := titles(others)):
            lines.append(f"left out {_columns(unused)}")
        if layout.selection.weight is not None and table.settings.choice.weight is None:
            lines.append("is a centroid table, so count is the weight")
        lines += account.notices(layout.parsed_names)
        notices += [f"{source.input.name}: {line}" if len(accounts) > 1 else line for line in lines]
    return notices


def _columns(names: Sequence[str]) -> str:
    return f"{'column' if len(names) == 1 else 'columns'} {listed(names)}"
