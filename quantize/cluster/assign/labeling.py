"""Giving rows their nearest centers, outside any fit."""

import numpy as np

from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster.assign import assigners
from quantize.cluster.points import EMPTY, NotFiniteError, Points, naming_bad_rows
from quantize.cluster.stored import StoredRows
from quantize.cluster.tally import Tally


def label(
    rows: Rows | StoredRows, centers: Floats, weights: Floats = EMPTY, nonzero: Mask | None = None
) -> tuple[Labels, Tally]:
    """The nearest of (k, d) centers for each of (n, d) rows; and their tally, which has no offsets.

    A row that `nonzero` does not mark gets -1, and is not tallied.
    """
    tally = Tally.without_offsets(len(centers))
    if not len(rows):
        return np.empty(0, np.int32), tally
    if nonzero is not None:
        weights = np.where(nonzero, weights if weights.size else 1.0, 0.0)
    with naming_bad_rows(rows):
        labels, errors = nearest(rows, centers)
        tally.weights[:] = np.bincount(labels, weights if weights.size else None, len(centers))
        tally.errors[:] = np.bincount(labels, errors * weights if weights.size else errors, len(centers))
        if not np.isfinite(tally.errors.sum()):
            raise NotFiniteError
    return labels if nonzero is None else np.where(nonzero, labels, np.int32(-1)), tally


def nearest(rows: Rows | StoredRows, centers: Floats) -> tuple[Labels, Floats]:
    """The nearest of (k, d) centers for each of (n, d) finite rows, and the squared distance to it."""
    return assigners.choose(Points(rows), len(centers), 1).label(centers)
