"""The one place where rows get their labels, for the command and for the library.

A label is the index of the row's nearest center, or -1 for a row that is left out. The rows come as they were read, as
the points of a fit, or as a sparse matrix.
"""

import numpy as np

from quantize.arrays import Floats, Labels, Rows
from quantize.cluster.assign.labeling import label
from quantize.cluster.points import EMPTY, Points
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.stored import StoredRows
from quantize.cluster.tally import Tally
from quantize.kernels.cluster.labeled_points import measure_errors
from quantize.table.centroids import Centroids
from quantize.table.clean.complete_rows import expand
from quantize.table.features.dense import RowPlacement
lazy from quantize.table.features.sparse import SparseFeatures


def label_rows(table: Centroids, rows: Rows | StoredRows, weights: Floats = EMPTY) -> tuple[Labels, Tally]:
    """Return the labels of (n, d) complete rows in the input's units, and their tally."""
    working = table.working_rows(rows)
    return label(working.rows, table.working_centers, weights=weights, nonzero=working.has_direction)


def measure_distances(table: Centroids, rows: Rows, labels: Labels) -> Floats:
    """Return how far each row is from the center that `label_rows` gave it, or NaN for a row that was left out."""
    working = table.working_rows(rows)
    squares = np.empty(len(rows))
    measure_errors(working.rows[:], table.working_centers, labels.clip(0), squares)
    distances = table.distance.reported(np.sqrt(squares))
    return np.where(labels < 0, np.nan, distances)


def label_fitted_rows(points: Points, placement: RowPlacement, point_labels: Labels | None, centers: Floats) -> Labels:
    """Return the labels of all the rows that a fit's points were made from, given (k, d) centers in the working space.

    `point_labels` are the points' own labels, if the fit has them, which spares a pass.
    """
    if point_labels is None:
        point_labels, _ = label(points.rows, centers)
    labels = expand(point_labels, placement.is_point, fill=-1)
    if placement.weightless is not None:
        labels[placement.is_weightless], _ = label(placement.weightless.rows, centers)
    return labels


def label_sparse_rows(
    features: SparseFeatures, centers: Floats, assigner: SparsePoints | None = None
) -> tuple[Labels, Floats]:
    """Return the label of each row of a matrix, and its distance or NaN, given (k, d) centers in the working space.

    An `assigner` must have made its last pass with these centers. If its points are all the rows, that spares a pass.
    """
    has_direction = features.has_direction
    if assigner is not None and assigner.n_samples == len(has_direction):
        labels = assigner.last_labels
        squares = assigner.last_errors
    else:
        labels, squares = SparsePoints(features.all_rows).nearest(centers)
    labels = np.where(has_direction, labels, np.int32(-1))
    distances = np.where(has_direction, np.sqrt(squares), np.nan)
    return labels, distances
