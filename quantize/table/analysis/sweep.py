"""Choosing k from a range: fit each one, and take the fit with the best silhouette."""

import math
from collections.abc import Callable

import numpy as np

from quantize.cluster import engine
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import LocalPoints, PointSource
from quantize.cluster.sparse import SparsePoints
from quantize.compare import Comparison
from quantize.table.analysis.silhouette import silhouettes
from quantize.table.centroids import Centroids
from quantize.table.fit import FittedTable

SILHOUETTE_POINTS = 5000  # its cost grows as their square, and with this many it is good to about 0.005
NOISE_POINTS = 1000  # at most so many stand for points with no clusters
# One draw of n noise points only rarely beats another's silhouette by MIN_LEAD + MIN_LEAD_OF_FEW / √n.
MIN_LEAD = 0.02
MIN_LEAD_OF_FEW = 0.6


def best_of_range(
    points: PointSource,
    k_range: range,
    params: Params,
    fit_k: Callable[[int], Comparison[FittedTable]],
) -> Comparison[FittedTable]:
    """Return the best fit, with a record for each k, and a notice if no k shows real structure."""
    fits = []
    records = []
    for k in k_range:
        comparison = fit_k(k)
        fits.append(comparison.chosen)
        records += comparison.records  # there is one, since a range does not go with comparing methods
        if not comparison.chosen.table.errors.any():  # every distinct point has a center
            break

    sample = points.sample(SILHOUETTE_POINTS, RandomState(params.seed))
    scored_points: Points | SparsePoints = sample
    if isinstance(points, SparsePoints):  # their sample mixes the columns, so the centers would not suit it
        scored_points = points.subsample(SILHOUETTE_POINTS, RandomState(params.seed))
    scores = silhouettes(scored_points, [fit.table.working_centers for fit in fits])
    best = int(np.argmax([-math.inf if score is None else score for score in scores]))

    total_sse = _sse_about_mean(points, fits[best].table)
    for place, record in enumerate(records):
        record["explained"] = max(1 - record["sse"] / total_sse, 0.0) if total_sse > 0 else 1.0
        record["silhouette"] = scores[place]
        record["chosen"] = place == best

    scores_by_k = {record["k"]: record["silhouette"] for record in records if record["silhouette"] is not None}
    notices = []
    if scores_by_k and not _shows_structure(sample, scores_by_k, params):
        notices.append(
            f"no k from {k_range[0]:,} to {k_range[-1]:,} shows real structure: the best silhouette, "
            f"{scores[best]:.2f}, is about what points with no clusters would score"
        )
    return Comparison(chosen=fits[best], results={}, records=records, notices=notices)


def _sse_about_mean(points: PointSource, table: Centroids) -> float:
    """Return the error that one cluster would leave, which is what a fit has to explain."""
    any_center = table.working_centers[:1]
    tally = points.assigner(1, 1).assign(any_center)
    about_mean = tally.about_means(any_center, spherical=table.distance.is_spherical)
    return float(table.distance.errors(about_mean).sum())


def _shows_structure(points: Points, scores_by_k: dict[int, float], params: Params) -> bool:
    """Return whether any k has a clearly higher silhouette than it would on points with no clusters.

    k-means cuts any cloud into pieces, and an even one in two dimensions scores 0.4. So the yardstick is uniform noise
    with the same variance along each principal axis, as in the gap statistic (Tibshirani, Walther and Hastie, 2001).
    """
    noise = _noise_like(points, RandomState(params.seed))
    least_lead = MIN_LEAD + MIN_LEAD_OF_FEW / math.sqrt(len(noise))
    quick_params = params._replace(effort="fast", merge=0.0, restarts=1, method="kmeans")
    for k in sorted(scores_by_k, key=scores_by_k.__getitem__, reverse=True):
        fit = engine.fit(engine.Problem(LocalPoints(noise)), quick_params._replace(k=k))
        (noise_score,) = silhouettes(noise, [fit.result.centers])
        if scores_by_k[k] > (noise_score or 0) + least_lead:
            return True
    return False


def _noise_like(points: Points, random_state: RandomState) -> Points:
    """Return uniform noise in a box whose sides are in proportion to the points' spread along their principal axes."""
    stride = math.ceil(len(points) / NOISE_POINTS)
    rows = points[::stride].rows[:]
    offsets = rows - rows.mean(axis=0, dtype=np.float64)
    offsets /= np.abs(offsets).max() or 1  # a silhouette has no unit, and the sums below must stay finite
    # Both products have the same eigenvalues, apart from zeros, so the smaller one will do.
    if len(rows) > points.n_features:
        scatter = offsets.T @ offsets
    else:
        scatter = offsets @ offsets.T
    sides = np.sqrt(np.linalg.eigvalsh(scatter).clip(0))
    in_unit_box = random_state.uniform(len(rows) * len(sides)).reshape(len(rows), len(sides))
    return Points(in_unit_box * sides)
