"""Notices that a fit's clusters suggest another metric."""

import numpy as np

from quantize.cluster.random_state import RandomState
from quantize.cluster.source import PointSource
from quantize.table.analysis.outliers import are_outliers
from quantize.table.analysis.profile import MAX_CLUSTERS, is_embedding
from quantize.table.centroids import Centroids

MIN_MEAN_ROWS = 8  # of a cluster; below that, one with a single row is nothing odd
LENGTH_SAMPLE = 256  # rows, which is plenty to tell unit vectors from others
MIN_LENGTH_SPREAD = 0.02  # the lengths' standard deviation over their mean; rounding to 8 bits leaves less


def advise_on_clusters(table: Centroids, points: PointSource) -> list[str]:
    """Return a notice if a fit by Euclidean distance met embeddings of unequal length, or cut off a few outliers."""
    if table.distance.metric != "euclidean":
        return []
    if not is_embedding(table):
        return _outlier_notices(table, points.n_samples)
    if table.distance.scales or not (table.centers < 0).any():  # pixels and counts have no sign
        return []
    rows = points.sample(LENGTH_SAMPLE, RandomState(0)).rows[:]
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    if lengths.std() <= MIN_LENGTH_SPREAD * lengths.mean():
        return []
    return [
        f"its rows look like embeddings, with lengths from {lengths.min():.3g} to {lengths.max():.3g}; "
        "--metric cosine compares only their directions"
    ]


def _outlier_notices(table: Centroids, n_rows: int) -> list[str]:
    k = len(table.centers)
    if k > MAX_CLUSTERS or n_rows < MIN_MEAN_ROWS * k:  # many clusters are for reducing data, where that is wanted
        return []
    clusters = np.flatnonzero(are_outliers(table.counts, n_rows) & (table.counts > 0))
    if not len(clusters):
        return []
    share = table.counts[clusters].sum() / table.counts.sum()
    names = ", ".join(table.clusters[cluster] for cluster in clusters)
    subject = f"cluster {names} is" if len(clusters) == 1 else f"clusters {names} are"
    return [
        f"{subject} only a few outliers, {100 * share:.2g}% of all; "
        "--metric mixed puts skewed columns on a log scale, so that outliers count for less"
    ]
