"""What sets each cluster apart."""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.points import Points
from quantize.table.centroids import Centroids
from quantize.table.features.spread import Spread

MAX_CLUSTERS = 20  # more cannot be taken in at a glance, nor told apart by color
SAMPLE_CELLS, MIN_SAMPLE = 1 << 16, 256  # enough for a standard deviation to a few percent
MAX_TRAITS, MIN_TRAIT = 3, 0.3  # a column is named from this many standard deviations off the mean
FAR_RATIO = 2  # new rows are far from this many times the fitted RMS error; a few rows need more, by chance


def sample_size(n_features: int) -> int:
    return max(SAMPLE_CELLS // n_features, MIN_SAMPLE)


def profile(table: Centroids, sample: Points) -> Floats:
    """(k, d): how many standard deviations of each column each center lies above the mean of all rows."""
    offsets = table.working_centers - np.average(table.working_centers, axis=0, weights=table.counts)
    spread = Spread.of(sample)
    # A sample may miss a tail, but the variance is never under that between the centers.
    variances = np.maximum(spread.squares / spread.weight, np.average(offsets**2, axis=0, weights=table.counts))
    return np.asarray(offsets / np.sqrt(np.where(spread.squares > 0, variances, np.inf)))


def traits(table: Centroids, deviations: Floats | None) -> list[str]:
    """For each cluster, in words, the columns in which it differs most; or on the globe, where it is."""
    if table.distance.metric == "geo":
        return [
            f"{abs(lat):.3f}° {'NS'[lat < 0]}, {abs(lon):.3f}° {'EW'[lon < 0]}" for lat, lon in table.centers.tolist()
        ]
    if deviations is None:
        return [""] * len(table.centers)
    return [
        ", ".join(
            f"{'high' if row[at] > 0 else 'low'} {table.names[at]} ({rounded(center[at])})"
            for at in np.argsort(-np.abs(row), kind="stable")[:MAX_TRAITS]
            if abs(row[at]) >= MIN_TRAIT
        )
        or "near the mean"
        for center, row in zip(table.centers, deviations, strict=True)
    ]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"


def drift_notices(fitted: Centroids, applied: Centroids, n_rows: int) -> list[str]:
    """Say so if the rows that a table was applied to lie much farther from it than those that it records."""
    if not (fitted.rms and n_rows) or (ratio := applied.rms / fitted.rms) < FAR_RATIO * (1 + n_rows**-0.5):
        return []
    return [
        f"its rows lie {ratio:,.1f} times as far from the centers as the fitted ones did (RMS error {applied.rms:.4g}, "
        f"against {fitted.rms:.4g}); check their units, or fit again"
    ]
