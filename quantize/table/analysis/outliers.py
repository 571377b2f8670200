"""Telling the clusters that are only a few outliers."""

import numpy as np

from quantize.arrays import Floats, Mask

OUTLIER_SHARE = 1 / 20  # of an average cluster's weight. Real groups are uneven too, but seldom by more than tenfold
# A cluster that is so light must also be few, in one of these two ways.
FEW_SHARE = 0.01  # of all the weight
FEW_ROWS = 20


def are_outliers(counts: Floats, n_rows: int) -> Mask:
    """Return which of (k,) clusters, with `n_rows` rows in all, are few and far lighter than most, or only one row."""
    row_weight = counts.sum() / n_rows
    few = max(FEW_SHARE * counts.sum(), FEW_ROWS * row_weight)
    limit = min(few, OUTLIER_SHARE * counts.mean())
    return np.asarray((counts < limit) | (counts <= row_weight))
