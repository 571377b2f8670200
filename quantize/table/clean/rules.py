"""The rules about missing values that need a whole table. They hold when a table is loaded, as for a fit."""

from collections.abc import Sequence

import numpy as np

from quantize.errors import QuantizeError
from quantize.table.clean import missing_codes
from quantize.table.clean.dropped import DroppedRows
from quantize.table.clean.row_stats import RowStats
from quantize.table.read.group import SourceGroup


def mostly_empty_columns(group: SourceGroup, stats: RowStats) -> set[int]:
    """Return the indices of the columns to drop for lacking a value in over half the rows that have any.

    There are none if the user chose the columns, or if that would drop them all. The weight is never one.
    """
    if stats.columns is None or group.settings.columns_are_chosen:
        return set()
    n_gaps = stats.columns.n_missing[: len(group.names)] - stats.n_empty
    is_mostly_empty = 2 * n_gaps > stats.n_rows - stats.n_empty
    if is_mostly_empty.all():
        return set()
    return set(np.flatnonzero(is_mostly_empty).tolist())


def check_missing_codes(
    group: SourceGroup, stats: RowStats, parsed_names: Sequence[str], kept_columns: Sequence[int]
) -> None:
    """Raise QuantizeError if a column that is kept holds a likely code for no value, far outside its other values."""
    columns = stats.columns
    codes_are_values = "" in group.settings.missing  # as the message below tells the user to say
    if columns is None or codes_are_values or group.settings.only_labels:
        return
    has_codes_and_values = np.isfinite(columns.low_code) & np.isfinite(columns.low)
    suspects = [index for index in kept_columns if has_codes_and_values[index]]
    for index in suspects:
        for code in (columns.low_code[index], columns.high_code[index]):
            if missing_codes.stands_out(code, low=columns.low[index], high=columns.high[index]):
                shown = missing_codes.spelled(code)
                raise QuantizeError(
                    f"column {parsed_names[index]} holds {shown}, far outside its other values; "
                    f"say --missing {shown} if that means no value, or --missing '' if it is one"
                )


def check_enough_rows(group: SourceGroup, stats: RowStats, dropped_by_source: Sequence[DroppedRows]) -> None:
    """Raise QuantizeError if missing values cost all the rows or, unless the user chose the columns, half of them."""
    n_complete = sum(dropped.n_complete for dropped in dropped_by_source)
    n_lost = sum(dropped.n_incomplete for dropped in dropped_by_source) - stats.n_empty
    if n_complete > n_lost or (n_complete and group.settings.columns_are_chosen):
        return

    names_in_use = group.sources[0].layout.parsed_names
    gaps = DroppedRows.total(dropped_by_source).list_columns_with_gaps(among=names_in_use)
    if not n_complete:
        raise QuantizeError(f"has no rows without a missing value in {gaps}; pick other --columns")
    raise QuantizeError(
        f"would lose {n_lost:,} of its {n_lost + n_complete:,} rows to missing values in {gaps}; "
        "say which columns to use with --columns"
    )
