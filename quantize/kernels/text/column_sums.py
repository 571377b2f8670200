"""Summing up the columns of a batch of rows, in one pass."""

import cython
from cython.cimports.quantize.kernels.arrays import F64, Rows, Size


def summarize_columns(values: Rows, sums: F64, missing: F64, low: F64, high: F64) -> None:
    """Add (n, d) values, in which NaN is missing, to each column's sum, count of missing values, least and greatest.

    Those four are all (d,). Any comparison with NaN is false, and the loop has no branches, so that it vectorizes.
    """
    row: Size
    column: Size
    with cython.nogil:
        for row in range(values.shape[0]):
            for column in range(values.shape[1]):
                value: cython.double = values[row, column]
                is_missing: cython.bint = value != value
                sums[column] += 0.0 if is_missing else value
                missing[column] += 1.0 if is_missing else 0.0
                low[column] = value if value < low[column] else low[column]
                high[column] = value if value > high[column] else high[column]
