"""Making points of the rows of a sparse matrix. As with dense rows, a point has a weight and a direction."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Mask
from quantize.cluster.points import EMPTY
from quantize.cluster.sparse import SparsePoints, SparseRows
from quantize.table.metrics import Metric


class SparseFeatures(NamedTuple):
    """A matrix in the working space."""

    points: SparsePoints  # the rows that are clustered
    all_rows: SparseRows
    has_direction: Mask  # (rows,) false for a zero row under the cosine metric, which gets no label


def make_sparse_points(rows: SparseRows, metric: Metric, weights: Floats = EMPTY) -> SparseFeatures:
    """Return a matrix's rows as points. `weights` is (rows,), or empty if every weight is 1."""
    n_rows = rows.shape[0]
    if metric == "cosine":
        rows, has_direction = rows.at_unit_length()
    else:
        has_direction = np.ones(n_rows, bool)

    if weights.size:
        kept = np.flatnonzero(has_direction & (weights > 0))
        weights = weights[kept]
    else:
        kept = np.flatnonzero(has_direction)
    kept_rows = rows if len(kept) == n_rows else rows.take(kept)
    return SparseFeatures(SparsePoints(kept_rows, weights), all_rows=rows, has_direction=has_direction)
