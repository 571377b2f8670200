"""A narrow copy of wide points, in which most pairs that are too far apart already show it.

The sketch is a projection onto the points' main directions, so no distance in it is longer than the real one.
"""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Rows
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState

SAMPLE_POINTS = 2000
MIN_PROJECTED_POINTS = 10_000  # fewer are compared sooner than their main directions are found
WIDTHS = (31, 47, 63, 95, 127, 191, 255)  # one more column is added to each
MAX_FALSE_NEIGHBORS = 4  # points that seem to be within the radius of a typical one, and are not
MIN_FLOAT32_RADIUS = 0.01  # as a share of the points' spread; a smaller one would drown in float32's rounding
SPREAD_QUANTILE = 0.99  # of the distances from the middle, which a few outliers do not move


def make_sketch(points: Points, radius: float, random_state: RandomState) -> tuple[Rows, float]:
    """Return the (n, width + 1) sketch, and the radius in its units. A row ends in minus half its square."""
    drawn = random_state.stratified_rows(min(SAMPLE_POINTS, len(points)), len(points))
    origin = points.rough_median()
    sample = points.rows[drawn] - origin
    spread = float(np.quantile(np.linalg.norm(sample, axis=1), SPREAD_QUANTILE))
    unit = max(spread, radius) or 1.0
    dtype = np.float32 if radius >= MIN_FLOAT32_RADIUS * unit else np.float64
    axes = _choose_axes(sample / unit, radius / unit, len(points))
    width = points.n_features if axes is None else axes.shape[1]
    if axes is not None:
        axes = axes.astype(dtype)
    sketch: Rows = np.empty((len(points), width + 1), dtype)

    def project(span: slice) -> None:
        with np.errstate(all="ignore"):  # an outlier that overflows is near nothing
            offsets = ((points.rows[span] - origin) / unit).astype(dtype)
            projected = offsets if axes is None else offsets @ axes
            sketch[span, :-1] = projected
            sketch[span, -1] = -0.5 * np.einsum("ij,ij->i", projected, projected)

    parallel.run(project, parallel.spans(len(points), width=points.n_features))
    return sketch, radius / unit


def _choose_axes(sample: Floats, radius: float, n_samples: int) -> Floats | None:
    """Return the fewest (d, width) main directions that tell far pairs from near ones, or None if all are needed."""
    widths = [width for width in WIDTHS if width < sample.shape[1]]
    if n_samples < MIN_PROJECTED_POINTS or not widths:
        return None
    # One step of subspace iteration finds them well enough, and roughly in order.
    centered = sample - sample.mean(axis=0)
    axes, _ = np.linalg.qr(centered.T @ (centered @ centered[: widths[-1]].T))
    projected = centered @ axes

    n_near = _count_near_pairs(centered, radius)
    n_pairs = (len(sample) // 2) ** 2
    for width in widths:
        n_false = _count_near_pairs(projected[:, :width], radius) - n_near
        if n_false / n_pairs * n_samples <= MAX_FALSE_NEIGHBORS:
            return np.asarray(axes[:, :width])
    return None


def _count_near_pairs(rows: Floats, radius: float) -> int:
    """Return how many pairs of an even and an odd row are within the radius."""
    squares = np.einsum("ij,ij->i", rows, rows)
    products = rows[::2] @ rows[1::2].T
    return int(np.count_nonzero(squares[::2, None] + squares[1::2] - 2 * products <= radius * radius))
