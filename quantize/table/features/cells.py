"""The cells that the mixed metric takes from each row, and how they become the rows of an `Encoding`."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels, Mask
from quantize.cluster.points import EMPTY, Points
from quantize.table.clean.complete_rows import CompleteRows
from quantize.table.encoding import OTHER, Category, Encoding
from quantize.table.features.texts import Texts, column_array
from quantize.table.mixed_columns import index_of
from quantize.table.read.batch import Batch
from quantize.table.read.layout import Layout


class Cells(NamedTuple):
    """Some rows of a table, by column."""

    amounts: dict[str, Floats]  # each (rows,), with NaN for a gap
    categories: dict[str, Texts]
    weights: Floats  # (rows,); NaN for a row that has none, or that is a total
    is_weighted: bool

    @staticmethod
    def of(batch: Batch, layout: Layout, category_names: Sequence[str]) -> Cells:
        """Return a batch's parsed amounts, and these categories from its typed records. An absent one is all gaps."""
        n_rows = len(batch.values)
        by_column = np.ascontiguousarray(batch.values.T, np.float64)
        categories = {name: Texts.of(column_array(batch, layout, name), layout.missing) for name in category_names}
        is_weighted = layout.selection.weight is not None
        return Cells(
            amounts=dict(zip(layout.names, by_column, strict=False)),
            categories=categories,
            weights=by_column[-1] if is_weighted else np.ones(n_rows),
            is_weighted=is_weighted,
        )

    @staticmethod
    def join(parts: Sequence[Cells]) -> Cells:
        """Return the rows of one or more parts, in order. The amounts go by their order, as their names may differ."""
        first = parts[0]
        if len(parts) == 1:
            return first
        amounts = zip(*(part.amounts.values() for part in parts), strict=True)
        return Cells(
            amounts=dict(zip(first.amounts, map(np.concatenate, amounts), strict=True)),
            categories={name: Texts.join([part.categories[name] for part in parts]) for name in first.categories},
            weights=np.concatenate([part.weights for part in parts]),
            is_weighted=any(part.is_weighted for part in parts),
        )

    def without(self, totals: Labels) -> Cells:
        """Return these cells, where the rows at some indices have no weight, so that they are left out."""
        weights = self.weights.copy()
        weights[totals] = np.nan
        return self._replace(weights=weights)

    def sample(self, rows: Labels) -> Cells:
        """Return those of the rows at these indices whose weight is above zero."""
        rows = rows[self.weights[rows] > 0]
        return Cells(
            amounts={name: values[rows] for name, values in self.amounts.items()},
            categories={name: texts.take(rows) for name, texts in self.categories.items()},
            weights=self.weights[rows],
            is_weighted=self.is_weighted,
        )


class EncodedRows(NamedTuple):
    """Some cells as the rows of an encoding."""

    usable: CompleteRows  # the (n, columns) rows that have a weight, and at least one cell
    n_with_gaps: int  # among those
    n_unknown: Counter[str]  # by column, the cells that became gaps since the encoding does not have their value


def encode(cells: Cells, encoding: Encoding) -> EncodedRows:
    """Return cells as an encoding's rows."""
    rows = np.empty((len(cells.weights), len(encoding.columns)))
    has_weight = ~np.isnan(cells.weights)
    n_unknown: Counter[str] = Counter()
    amounts = list(cells.amounts.values())
    for place, column in enumerate(encoding.columns):
        if isinstance(column, Category):
            rows[:, place], is_unknown = _value_indices(cells.categories[column.name], column)
            n_unknown[column.name] = int(np.count_nonzero(is_unknown & has_weight))
        else:
            index = index_of(column.name, list(cells.amounts))
            rows[:, place] = np.nan if index is None else amounts[index]

    n_gaps = np.isnan(rows).sum(axis=1)
    is_kept = has_weight & (n_gaps < len(encoding.columns))
    points = Points(rows[is_kept], cells.weights[is_kept] if cells.is_weighted else EMPTY)
    return EncodedRows(CompleteRows(points, is_kept), int(np.count_nonzero(n_gaps[is_kept])), +n_unknown)


def encode_batch(batch: Batch, layout: Layout, encoding: Encoding, totals: Labels) -> EncodedRows:
    """Return a batch as an encoding's rows, but for those at the indices `totals`."""
    return encode(Cells.of(batch, layout, encoding.category_names).without(totals), encoding)


def _value_indices(texts: Texts, category: Category) -> tuple[Floats, Mask]:
    """Return each cell's index among a category's values or NaN, and which cells have a value that it cannot place."""
    listed = [value for value in category.values if value != OTHER]
    positions = texts.positions_in(listed)  # which for any other value is the index of OTHER, if there is one
    is_unknown = positions >= len(category.values)
    return np.where((positions < 0) | is_unknown, np.nan, positions), is_unknown
