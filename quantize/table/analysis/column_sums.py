"""One column's sums in each cluster. The sums of two sets of rows add, so a table can be summed a piece at a time."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.points import Points
from quantize.table.analysis import traits
from quantize.table.analysis.segments import Commonest, Mean
from quantize.table.analysis.traits import Trait
from quantize.table.features.texts import MAX_VALUES, Texts, ValueCounts
from quantize.table.features.variance import ColumnVariances
from quantize.text import plain

COUNTED_VALUES = 4 * MAX_VALUES  # in a piece; a value that is rarer there than so many others is hardly a commonest one


class Membership(NamedTuple):
    """The clusters of some rows."""

    labels: Labels  # (rows,) from 0 to k - 1
    weights: Floats  # (rows,); 0 for a row that was left out
    k: int

    def sums(self, values: Floats | float) -> Floats:
        """Return (k,) each cluster's weighted sum of (rows,) values."""
        return np.bincount(self.labels, self.weights * values, minlength=self.k).astype(np.float64)


class NumberSums(NamedTuple):
    """The sums of a column of numbers. A cluster is compared with the others on the scale that it was clustered on."""

    weights: Floats  # (k,) of the rows that have a value
    sums: Floats  # (k,)
    scaled_sums: Floats  # (k,)
    variances: ColumnVariances  # of the scaled values

    @staticmethod
    def of(values: Floats, scaled: Floats, rows: Membership) -> NumberSums:
        """Return the sums of (rows,) values, which are `scaled` on the scale of the comparison."""
        is_known = np.isfinite(values) & (rows.weights > 0)
        if not is_known.all():
            rows = Membership(rows.labels[is_known], rows.weights[is_known], rows.k)
            values = values[is_known]
            scaled = scaled[is_known]
        variances = ColumnVariances(0, np.zeros(1), np.zeros(1))
        if len(values):
            variances = ColumnVariances.of(Points(scaled[:, None], rows.weights))
        return NumberSums(rows.sums(1), rows.sums(values), rows.sums(scaled), variances)

    def merged(self, other: NumberSums) -> NumberSums:
        return NumberSums(
            weights=self.weights + other.weights,
            sums=self.sums + other.sums,
            scaled_sums=self.scaled_sums + other.scaled_sums,
            variances=ColumnVariances.total([self.variances, other.variances]),
        )

    def is_telling(self) -> bool:
        """Return whether the column is worth describing."""
        return bool(self.variances.squares[0] > 0)

    def cell(self, name: str, cluster: int) -> tuple[Mean, Trait | None]:
        """Return what a cluster has in the column of this name."""
        weight = self.weights[cluster]
        overall = float(self.sums.sum() / (self.weights.sum() or 1))
        if not weight:
            return Mean(None, overall, 0.0), None
        mean = float(self.sums[cluster] / weight)
        spread = np.sqrt(self.variances.squares[0] / self.variances.weight)
        offset = self.scaled_sums[cluster] / weight - self.variances.means[0]
        deviation = float(offset / spread) if spread else 0.0
        return Mean(mean, overall, deviation), traits.number_trait(name, mean, deviation)


class CategorySums(NamedTuple):
    """The weights of a category's commonest values."""

    values: list[str]
    by_value: Floats  # (values, k)
    weights: Floats  # (k,) of the rows that have any value
    n_cells: int  # these two are as in ValueCounts
    n_lone: int

    @staticmethod
    def of(texts: Texts, rows: Membership) -> CategorySums:
        counts = ValueCounts.of(texts, rows.weights, limit=COUNTED_VALUES)
        # The gaps come first, and last the values that are not counted.
        bins = (texts.positions_in(counts.values) + 1) * rows.k + rows.labels
        n_bins = (len(counts.values) + 2) * rows.k
        sums = np.bincount(bins, rows.weights, minlength=n_bins).reshape(-1, rows.k)
        return CategorySums(counts.values, sums[1:-1], sums[1:].sum(axis=0), counts.n_cells, counts.n_lone)

    def merged(self, other: CategorySums) -> CategorySums:
        """Return the sums of both sets of rows. A value keeps the spelling that came first."""
        spellings: dict[str, str] = {}
        by_key: dict[str, Floats] = {}
        for value, weights in zip(self.values + other.values, [*self.by_value, *other.by_value], strict=True):
            spellings.setdefault(value.lower(), value)
            by_key[value.lower()] = by_key.get(value.lower(), 0) + weights
        commonest = sorted(by_key, key=lambda key: -by_key[key].sum())[:COUNTED_VALUES]
        return CategorySums(
            values=[spellings[key] for key in commonest],
            by_value=np.reshape([by_key[key] for key in commonest], (-1, len(self.weights))),
            weights=self.weights + other.weights,
            n_cells=self.n_cells + other.n_cells,
            n_lone=self.n_lone + other.n_lone,
        )

    def is_telling(self) -> bool:
        """Return whether the column is worth describing."""
        counts = ValueCounts(self.values, self.by_value.sum(axis=1), self.weights.sum(), self.n_cells, self.n_lone)
        return len(self.values) > 1 and counts.why_no_category() is None

    def cell(self, name: str, cluster: int) -> tuple[Commonest, Trait | None]:
        """Return what a cluster has in the column of this name."""
        if not self.by_value[:, cluster].any():
            return Commonest(None, 0.0, 0.0, 0.0), None
        shares = self.by_value[:, cluster] / self.weights[cluster]
        overall_shares = self.by_value.sum(axis=1) / self.weights.sum()
        entries = list(zip(map(plain, self.values), shares.tolist(), overall_shares.tolist(), strict=True))
        value, share, overall = entries[int(shares.argmax())]
        cell = Commonest(value, share, overall, traits.share_deviation(share, overall))
        return cell, traits.category_trait(name, entries)
