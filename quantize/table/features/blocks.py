"""A table's numbers in memory: as they were read, and then as the points that are clustered."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Mask, Rows
from quantize.cluster.points import Points
from quantize.table.read import last_row_with_a_value

GROWTH = 9 / 8  # small, since the system grows a large array by remapping it, and not by copying


class RowStack:
    """Batches of rows in one array that grows in place, so that the numbers are never held twice."""

    def __init__(self, expected: int | None) -> None:
        self._rows: Rows = np.empty((0, 0))
        self._count, self._expected = 0, expected or 0

    def append(self, values: Rows) -> None:
        if not len(self._rows):
            self._rows = np.empty((self._expected, values.shape[1]), values.dtype)
        if self._count + len(values) > len(self._rows):
            self._resize(max(self._count + len(values), int(len(self._rows) * GROWTH)))
        self._rows[self._count : self._count + len(values)] = values
        self._count += len(values)

    def _resize(self, length: int) -> None:
        self._rows.resize((length, self._rows.shape[1]), refcheck=False)

    def rows(self) -> Rows:
        self._resize(self._count)
        return self._rows


class CompleteRows(NamedTuple):
    points: Points  # in the input's units, with any weights of zero
    kept: Mask | None  # (rows read,) which became points; None if all

    def spread_out(self, values: NDArray[Any], fill: float) -> NDArray[Any]:
        return spread_out(values, self.kept, fill)


def spread_out(values: NDArray[Any], kept: Mask | None, fill: float) -> NDArray[Any]:
    """A value for each row that was `kept`, in its place among all the rows, with `fill` for the others."""
    if kept is None:
        return values
    every = np.full(len(kept), fill, values.dtype)
    every[kept] = values
    return every


def complete_rows(
    values: Rows, ends_in_total: bool, places: Sequence[int], weighted: bool, overwrite: bool
) -> CompleteRows:
    """The rows that have a value in each column at `places`, the last of which is the weight if `weighted`.

    With `overwrite`, the points take over the memory of `values`, which must own it.
    """
    n_features, total = len(places) - weighted, last_row_with_a_value(values) if ends_in_total else -1
    spans, places = parallel.spans(len(values), width=max(values.shape[1], 1)), list(places)
    whole = places == list(range(values.shape[1]))
    if not len(values) or (whole and not weighted and total < 0 and not np.isnan(values.sum())):
        return CompleteRows(Points(values if len(values) else np.empty((0, n_features))), None)
    out = values if overwrite else np.empty((len(values), n_features), values.dtype)
    flat, kept, weights, count = out.reshape(-1), np.empty(len(values), bool), np.empty(len(values) * weighted), 0
    for span in spans:
        chosen = values[span][:, places]
        kept[span] = ~np.isnan(chosen).any(axis=1)
        kept[total] &= total < 0 or not span.start <= total < span.stop
        chosen = chosen[kept[span]]
        flat[count * n_features : (count + len(chosen)) * n_features] = chosen[:, :n_features].reshape(-1)
        if weighted:
            weights[count : count + len(chosen)] = chosen[:, -1]
        count += len(chosen)
    del flat
    out.resize((count, n_features), refcheck=False)
    return CompleteRows(Points(out, weights[:count]), kept)
