"""Choosing k from a range, by the silhouette (Rousseeuw, 1987)."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster import engine
from quantize.cluster.assign.assigners import ONE_BLAS_THREAD
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import LocalPoints, PointSource
from quantize.cluster.sparse import SparsePoints
from quantize.compare import Record
from quantize.kernels.cluster import silhouette as kernel
from quantize.table.fit import FitSettings, FittedTable

SILHOUETTE_POINTS = 5000  # its cost grows as their square, and with this many it is good to about 0.005
BLOCK_POINTS = 64  # whose distances to all the others stay in cache
NOISE_POINTS = 1000
# Noise gets this much silhouette beyond another draw of itself only rarely. The second term is over √n.
MIN_LEAD, MIN_LEAD_OF_FEW = 0.02, 0.6


def best_of_range(
    points: PointSource, settings: FitSettings, fit: Callable[[int], tuple[FittedTable, list[Record]]]
) -> tuple[FittedTable, list[Record], list[str]]:
    """The fit with the best silhouette, a record for each k, and any notice."""
    assert settings.k_range is not None
    fits, records = [], []
    for k in settings.k_range:
        fitted, (record,) = fit(k)
        fits.append(fitted)
        records.append(record)
        if not fitted.table.errors.any():  # every distinct point has a center
            break
    sample = points.sample(SILHOUETTE_POINTS, RandomState(settings.params.seed))
    scored = (
        points.some(SILHOUETTE_POINTS, RandomState(settings.params.seed))
        if isinstance(points, SparsePoints)
        else sample
    )
    scores = silhouettes(scored, [fitted.table.working_centers for fitted in fits])
    best = max(range(len(fits)), key=lambda at: -math.inf if (score := scores[at]) is None else score)
    first, distance = fits[best].table.working_centers[:1], fits[best].table.distance
    total = distance.errors(points.assigner(1, 1).assign(first).about_means(first, distance.is_spherical)).sum()
    for at, record in enumerate(records):
        explained = max(1 - record["sse"] / total, 0.0) if total > 0 else 1.0
        record.update(explained=float(explained), silhouette=scores[at], chosen=at == best)
    known = {record["k"]: score for record, score in zip(records, scores, strict=True) if score is not None}
    notices = []
    if known and not shows_structure(sample, known, settings.params):
        notices.append(
            f"no k from {settings.k_range[0]:,} to {settings.k_range[-1]:,} shows real structure: the best silhouette, "
            f"{scores[best]:.2f}, is about what points with no clusters would score"
        )
    return fits[best], records, notices


def silhouettes(points: Points | SparsePoints, centers: Sequence[Floats]) -> list[float | None]:
    """The mean silhouette of the points under each set of centers, or None where they fill under two clusters."""
    if isinstance(points, SparsePoints):
        sparse, squares, weights = points.centered, points.centered.squares, points.weights
        labels = [points.nearest(some)[0] for some in centers]
    else:
        rows = points.rows[:] - points.rough_median()  # in float64, and near 0, so that products keep their precision
        squares, weights = np.einsum("ij,ij->i", rows, rows), points.sample_weight
        labels = [nearest(points.rows, some)[0] for some in centers]
    weights = weights / weights.min()
    totals = [np.bincount(some, weights).astype(np.float64) for some in labels]

    def score(span: slice) -> list[float]:
        if isinstance(points, SparsePoints):
            products = sparse.times(np.ascontiguousarray(sparse.take(np.r_[span]).dense().T))
        else:
            products = rows @ rows[span].T
        kernel.to_distances(products, squares, span.start, weights)
        return [_block_score(products, some, total, span, weights) for some, total in zip(labels, totals, strict=True)]

    with ONE_BLAS_THREAD:
        sums = np.sum(parallel.run(score, parallel.spans(len(weights), BLOCK_POINTS)), axis=0) / weights.sum()
    return [float(mean) if np.count_nonzero(total) > 1 else None for mean, total in zip(sums, totals, strict=True)]


def _block_score(distances: Floats, labels: Labels, totals: Floats, span: slice, weights: Floats) -> float:
    sums = np.zeros((len(totals), distances.shape[1]))
    return float(kernel.score(distances, labels, totals, span.start, weights, sums))


def shows_structure(points: Points, scores: dict[int, float], params: Params) -> bool:
    """Whether any k has a clearly higher silhouette than it would on points with no clusters.

    k-means cuts any cloud into pieces, and an even one in two dimensions scores 0.4. So the yardstick is uniform noise
    with the same variance along each principal axis, as in the gap statistic (Tibshirani, Walther and Hastie, 2001).
    """
    random_state = RandomState(params.seed)
    few = points[:: -(-len(points) // NOISE_POINTS)]
    offsets = few.rows[:] - few.rows[:].mean(axis=0, dtype=np.float64)
    variances = np.linalg.eigvalsh(offsets.T @ offsets if len(few) > few.n_features else offsets @ offsets.T)
    noise = Points(random_state.uniform(len(few) * len(variances)).reshape(len(few), -1) * np.sqrt(variances.clip(0)))
    quick = params._replace(effort="fast", merge=0.0, restarts=1, method="kmeans")
    for k in sorted(scores, key=scores.__getitem__, reverse=True):
        centers = engine.fit(engine.Problem(LocalPoints(noise)), quick._replace(k=k))[0].centers
        if scores[k] > (silhouettes(noise, [centers])[0] or 0) + MIN_LEAD + MIN_LEAD_OF_FEW / math.sqrt(len(few)):
            return True
    return False
