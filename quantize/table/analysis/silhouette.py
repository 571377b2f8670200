"""The silhouette of a clustering (Rousseeuw, 1987).

A point's silhouette is (b - a) / max(a, b), where a is its mean distance to the others in its cluster, and b is that to
the nearest other cluster. The mean over all points is near 1 for clusters that are well apart.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.points import Points
from quantize.cluster.sparse import SparsePoints
from quantize.kernels.cluster import silhouette as kernel

BLOCK_POINTS = 64  # few enough that their distances to all the others stay in cache


class _Geometry(NamedTuple):
    """All that is needed of n points, dense or sparse."""

    squares: Floats  # (n,) squared lengths
    weights: Floats  # (n,)
    products_with: Callable[[slice], Floats]  # the (n, block) dot products of all the points with a block of them
    label: Callable[[Floats], Labels]  # each point's nearest of (k, d) centers


def silhouettes(points: Points | SparsePoints, center_sets: Sequence[Floats]) -> list[float | None]:
    """Return the points' mean silhouette under each set of centers, or None where they fill under two clusters.

    The distances between points take most of the time, so they are found once for all the sets.
    """
    geometry = _sparse_geometry(points) if isinstance(points, SparsePoints) else _dense_geometry(points)
    weights = geometry.weights / geometry.weights.min()  # the lightest counts as one point
    label_sets = [geometry.label(centers) for centers in center_sets]
    size_sets = [np.bincount(labels, weights).astype(np.float64) for labels in label_sets]

    def score_block(block: slice) -> list[float]:
        distances = geometry.products_with(block)
        kernel.to_distances(distances, geometry.squares, block.start, weights)
        sums = []
        for labels, sizes in zip(label_sets, size_sets, strict=True):
            scratch = np.zeros((len(sizes), distances.shape[1]))
            sums.append(kernel.score(distances, labels, sizes, block.start, weights, scratch))
        return sums

    with ONE_BLAS_THREAD:
        by_block = parallel.run(score_block, parallel.spans(len(weights), size=BLOCK_POINTS))
    means = np.sum(by_block, axis=0) / weights.sum()
    return [float(mean) if np.count_nonzero(sizes) > 1 else None for mean, sizes in zip(means, size_sets, strict=True)]


def _dense_geometry(points: Points) -> _Geometry:
    rows = points.rows[:] - points.rough_median()  # in float64 and near 0, so that products keep their precision
    return _Geometry(
        squares=np.einsum("ij,ij->i", rows, rows),
        weights=points.sample_weight,
        products_with=lambda block: rows @ rows[block].T,
        label=lambda centers: nearest(points.rows, centers)[0],
    )


def _sparse_geometry(points: SparsePoints) -> _Geometry:
    rows = points.centered

    def products_with(block: slice) -> Floats:
        dense_block = rows.take(np.arange(block.start, block.stop)).dense()
        return rows.times(np.ascontiguousarray(dense_block.T))

    return _Geometry(
        squares=rows.squares,
        weights=points.weights,
        products_with=products_with,
        label=lambda centers: points.nearest(centers)[0],
    )
