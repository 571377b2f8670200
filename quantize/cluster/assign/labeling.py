"""Giving rows their nearest centers, outside any fit."""

import numpy as np

from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster.assign import assigners
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.stored import StoredRows
from quantize.cluster.tally import Tally
from quantize.cluster.validation import NotFiniteError, naming_bad_rows


def nearest(rows: Rows | StoredRows, centers: Floats) -> tuple[Labels, Floats]:
    """Return the nearest of (k, d) centers for each of (n, d) finite rows, and the squared distance to it."""
    return assigners.choose(Points(rows), len(centers), passes=1).label(centers)


def label(
    rows: Rows | StoredRows, centers: Floats, weights: Floats = EMPTY, nonzero: Mask | None = None
) -> tuple[Labels, Tally]:
    """Return the nearest of (k, d) centers for each of (n, d) rows, and their tally, which has no offsets.

    A row that `nonzero` does not mark gets -1, and is not tallied. A row that is not finite raises QuantizeError.
    """
    k = len(centers)
    tally = Tally.without_offsets(k)
    if not len(rows):
        return np.empty(0, np.int32), tally
    if nonzero is not None:
        weights = np.where(nonzero, weights if weights.size else 1.0, 0.0)

    with naming_bad_rows(rows):
        labels, errors = nearest(rows, centers)
        if weights.size:
            tally.weights[:] = np.bincount(labels, weights, minlength=k)
            tally.errors[:] = np.bincount(labels, errors * weights, minlength=k)
        else:
            tally.weights[:] = np.bincount(labels, minlength=k)
            tally.errors[:] = np.bincount(labels, errors, minlength=k)
        if not np.isfinite(tally.errors.sum()):
            raise NotFiniteError

    if nonzero is not None:
        labels = np.where(nonzero, labels, np.int32(-1))
    return labels, tally
