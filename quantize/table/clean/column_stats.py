"""Each column's sum, range and number of missing values."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Rows
from quantize.kernels.text.column_sums import summarize_columns
from quantize.table.clean import missing_codes


class ColumnStats(NamedTuple):
    """Statistics of some rows, each (parsed columns,). An empty range goes from infinity to minus infinity."""

    sums: Floats
    n_missing: Floats
    low: Floats  # the range of the values, without the likely codes for no value
    high: Floats
    low_code: Floats  # the range of those codes
    high_code: Floats

    @staticmethod
    def of(values: Rows) -> ColumnStats:
        """Return the statistics of (rows, columns) values, in which NaN is missing."""
        n_columns = values.shape[1]
        stats = ColumnStats(
            sums=np.zeros(n_columns),
            n_missing=np.zeros(n_columns),
            low=np.full(n_columns, np.inf),
            high=np.full(n_columns, -np.inf),
            low_code=np.full(n_columns, np.inf),
            high_code=np.full(n_columns, -np.inf),
        )
        summarize_columns(values, stats.sums, stats.n_missing, stats.low, stats.high)

        # A code matters only outside the other values, so only a column that ends in one is searched for them.
        ends = np.stack([stats.low, stats.high])
        ends_in_code = missing_codes.is_code(ends).any(axis=0)
        for index in np.flatnonzero(ends_in_code):
            stats._set_codes_apart(index, values[:, index].astype(np.float64))
        return stats

    def _set_codes_apart(self, index: np.intp, column: Floats) -> None:
        """Split the range of the column at `index` into that of its codes and that of its other values."""
        is_code = np.isin(column, missing_codes.CODES)
        others = column[~is_code & ~np.isnan(column)]
        self.low[index] = others.min(initial=np.inf)
        self.high[index] = others.max(initial=-np.inf)
        codes = column[is_code]
        self.low_code[index] = codes.min()
        self.high_code[index] = codes.max()

    def merged(self, other: ColumnStats) -> ColumnStats:
        """Return the statistics of both sets of rows."""
        return ColumnStats(
            sums=self.sums + other.sums,
            n_missing=self.n_missing + other.n_missing,
            low=np.minimum(self.low, other.low),
            high=np.maximum(self.high, other.high),
            low_code=np.minimum(self.low_code, other.low_code),
            high_code=np.maximum(self.high_code, other.high_code),
        )
