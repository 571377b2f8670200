"""Keeping the rows that have every value in use, and finding their places among all the rows again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Labels, Mask, Rows
from quantize.cluster.points import Points


class CompleteRows(NamedTuple):
    """The rows of a block that have every value in use."""

    points: Points  # in the input's units; a weight may be zero
    is_kept: Mask | None = None  # (rows read,) which rows these are; None if all


def keep_complete_rows(
    values: Rows, *, columns: Sequence[int], has_weight: bool, totals: Labels, overwrite: bool
) -> CompleteRows:
    """Return the rows of (rows, parsed columns) values that have no NaN in the `columns` at these indices.

    With `has_weight`, the last of the `columns` is the weight. The rows at the indices `totals` are left out too.
    With `overwrite`, the result takes over the memory of `values`, which must own it.
    """
    n_rows, n_parsed = values.shape
    columns = list(columns)
    n_features = len(columns) - 1 if has_weight else len(columns)
    if not n_rows:
        return CompleteRows(Points(np.empty((0, n_features))))
    if n_features == n_parsed and not len(totals) and not np.isnan(values.sum()):
        return CompleteRows(Points(values))

    is_kept = np.ones(n_rows, bool)
    is_kept[totals] = False

    # The kept rows are packed from the start, a span at a time. That never overtakes the reading, so it works in place.
    packed = values if overwrite else np.empty((n_rows, n_features), values.dtype)
    cells = packed.reshape(-1)
    weights = np.empty(n_rows if has_weight else 0)
    n_kept = 0
    for span in parallel.spans(n_rows, width=max(n_parsed, 1)):
        rows = values[span][:, columns]
        is_kept[span] &= ~np.isnan(rows).any(axis=1)
        rows = rows[is_kept[span]]
        end = n_kept + len(rows)
        cells[n_kept * n_features : end * n_features] = rows[:, :n_features].reshape(-1)
        if has_weight:
            weights[n_kept:end] = rows[:, -1]
        n_kept = end
    del cells  # resizing may move the memory from under a view
    packed.resize((n_kept, n_features), refcheck=False)
    return CompleteRows(Points(packed, weights[:n_kept]), is_kept)


def within(rows: Labels, *, start: int, n_rows: int) -> Labels:
    """Return those of some rows' indices that lie in a block of so many rows from `start`, counted from there."""
    return rows[(rows >= start) & (rows < start + n_rows)] - start


def expand(values: NDArray[Any], is_kept: Mask | None, *, fill: float) -> NDArray[Any]:
    """Return a value for every row, given those of the rows that `is_kept` marks. The others get `fill`."""
    if is_kept is None:
        return values
    expanded = np.full(len(is_kept), fill, values.dtype)
    expanded[is_kept] = values
    return expanded
