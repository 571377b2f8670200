"""Choosing k from a range: fit each one, let three criteria vote, and take the middle vote.

Each known criterion leans one way. The silhouette favors 2, as it sees only the widest gap. The WB index (Zhao and
Fränti, 2014) favors many clusters in few dimensions. The elbow favors the first third of the range. The vote is best on
real labeled tables, and near the best on generated ones, as benchmarks/segments.py measures.
"""

import math
import statistics
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Mask
from quantize.cluster import engine
from quantize.cluster.params import Params
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.source import LocalPoints, PointSource
from quantize.cluster.sparse import SparsePoints
from quantize.compare import Comparison
from quantize.table.analysis.outliers import are_outliers
from quantize.table.analysis.silhouette import silhouettes
from quantize.table.centroids import Centroids
from quantize.table.fit import FittedTable

SILHOUETTE_POINTS = 5000  # its cost grows as their square, and with this many it is good to about 0.005
NOISE_POINTS = 1000  # at most so many stand for points with no clusters
# One draw of n noise points only rarely beats another's silhouette by MIN_LEAD + MIN_LEAD_OF_FEW / √n.
MIN_LEAD = 0.02
MIN_LEAD_OF_FEW = 0.6
LEAST_COUNTED_LEAD = 0.01  # smaller leads are chance, so they all count as this
LEAST_SHARE_LEFT = 1e-12  # of the variance; it stands for none, which has no logarithm
# Two votes are far apart if one is for so many times the clusters of the other, and for so many more.
FAR_VOTE_RATIO = 2
FAR_VOTE_GAP = 3


def best_of_range(
    points: PointSource,
    k_range: range,
    params: Params,
    fit_k: Callable[[int], Comparison[FittedTable]],
) -> Comparison[FittedTable]:
    """Return the best fit, with a record for each k, and a notice if the choice is in doubt."""
    fits = []
    records = []
    for k in k_range:
        comparison = fit_k(k)
        fits.append(comparison.chosen)
        records += comparison.records  # there is one, since a range does not go with comparing methods
        if not comparison.chosen.table.errors.any():  # every distinct point has a center
            break
    tables = [fit.table for fit in fits]

    sample = points.sample(SILHOUETTE_POINTS, RandomState(params.seed))
    scored_points: Points | SparsePoints = sample
    if isinstance(points, SparsePoints):  # their sample mixes the columns, so the centers would not suit it
        scored_points = points.subsample(SILHOUETTE_POINTS, RandomState(params.seed))
    widths = silhouettes(scored_points, [table.working_centers for table in tables])
    leads, has_structure = _leads_over_noise(sample, tables, widths, params)

    total_sse = _sse_about_mean(points, tables[0])
    shares_left = np.array([table.sse for table in tables]) / (total_sse or 1)
    criteria = _criteria(np.array(k_range[: len(fits)]), shares_left, widths, leads)
    is_candidate = _candidates(tables, points.n_samples, has_structure)
    votes = {name: int(np.where(is_candidate, scores, -np.inf).argmax()) for name, scores in criteria.items()}
    best = statistics.median_low(votes.values())

    for place, record in enumerate(records):
        record["explained"] = max(1 - record["sse"] / total_sse, 0.0) if total_sse > 0 else 1.0
        record["silhouette"] = widths[place]
        record["votes"] = [name for name, vote in votes.items() if vote == place]
        record["chosen"] = place == best

    notices = []
    known_widths = [width for width in widths if width is not None]
    if known_widths and not has_structure.any():
        notices.append(
            f"no k from {k_range[0]:,} to {k_range[-1]:,} shows real structure: the best silhouette, "
            f"{max(known_widths):.2f}, is about what points with no clusters would score"
        )
    elif len(fits) > 1 and tables[best].errors.any():
        notices += _doubt_notices(k_range, sorted(votes.values()), widths)
    return Comparison(chosen=fits[best], results={}, records=records, notices=notices)


def _doubt_notices(k_range: range, votes: Sequence[int], widths: Sequence[float | None]) -> list[str]:
    """Return a notice if the three votes, as ascending places in the range, choose its end or are far apart."""
    lowest, chosen, highest = (k_range[vote] for vote in votes)
    if chosen == k_range[-1]:
        doubt = f"the best k, {chosen:,}, is the top of the range, so a wider range may choose more"
    elif highest >= max(FAR_VOTE_RATIO * lowest, lowest + FAR_VOTE_GAP):
        doubt = f"the votes are far apart, so compare -k {lowest} with -k {highest}"
    else:
        return []

    # A column that has nothing to do with the groups splits each one, and the silhouette then rises a second time.
    scores = [width or 0 for width in widths]
    peaks = [k_range[place] for place in range(votes[1]) if scores[place] > scores[place + 1]]
    if peaks:
        doubt += f"; for broader groups, try -k {peaks[0]}, where the silhouette first peaks"
    return [f"{doubt}; --exclude any column that should not count"]


def _criteria(
    ks: NDArray[np.int_], shares_left: Floats, widths: Sequence[float | None], leads: Floats
) -> dict[str, Floats]:
    """Return each criterion's score for each k, given the share of the variance that its fit leaves."""
    shares_left = shares_left.clip(LEAST_SHARE_LEFT, 1)
    compactness = (1 - shares_left) / (ks * shares_left)  # the inverse of the WB index
    # The elbow lies farthest below the straight line from k = 1 to the last k, as in Kneedle, on a log scale.
    fall = -np.log(shares_left)
    along_line = fall[-1] * (ks - 1) / max(ks[-1] - 1, 1)
    return {
        "silhouette": compactness * [width or 0 for width in widths],
        "lead": compactness * np.maximum(leads, LEAST_COUNTED_LEAD),
        "elbow": fall - along_line,
    }


def _candidates(tables: Sequence[Centroids], n_rows: int, has_structure: Mask) -> Mask:
    """Return which fits may be chosen. Each of three wishes narrows them down, unless no fit that is left meets it."""
    outliers = [are_outliers(table.counts, n_rows) for table in tables]
    parts_the_bulk = np.array([np.count_nonzero(~marks) > 1 for marks in outliers])
    cuts_off_nothing = np.array([not marks.any() for marks in outliers])
    is_candidate = np.ones(len(tables), bool)
    for wish in (parts_the_bulk, cuts_off_nothing, has_structure):
        if (is_candidate & wish).any():
            is_candidate &= wish
    return is_candidate


def _sse_about_mean(points: PointSource, table: Centroids) -> float:
    """Return the error that one cluster would leave, which is what a fit has to explain."""
    any_center = table.working_centers[:1]
    tally = points.assigner(1, 1).assign(any_center)
    about_mean = tally.about_means(any_center, spherical=table.distance.is_spherical)
    return float(table.distance.errors(about_mean).sum())


def _leads_over_noise(
    sample: Points, tables: Sequence[Centroids], widths: Sequence[float | None], params: Params
) -> tuple[Floats, Mask]:
    """Return by how much each fit's silhouette beats that of points with no clusters, and whether it clearly does.

    k-means cuts any cloud into pieces, and an even one in two dimensions scores 0.4. So the yardstick is uniform noise
    with the same variance along each principal axis, as in the gap statistic (Tibshirani, Walther and Hastie, 2001).
    """
    noise = _noise_like(sample, RandomState(params.seed))
    problem = engine.Problem(LocalPoints(noise))
    fits = [engine.fit(problem, Params(k=len(table.centers), effort="fast", seed=params.seed)) for table in tables]
    noise_widths = silhouettes(noise, [fit.result.centers for fit in fits])
    pairs = zip(widths, noise_widths, strict=True)
    leads = np.array([0.0 if width is None else width - (noise_width or 0) for width, noise_width in pairs])
    return leads, leads > MIN_LEAD + MIN_LEAD_OF_FEW / math.sqrt(len(noise))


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
