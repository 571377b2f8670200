"""What sets each cluster apart, and whether new rows still look like those that were fitted."""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.points import Points
from quantize.table.centroids import Centroids
from quantize.table.features.variance import ColumnVariances

MAX_CLUSTERS = 20  # more cannot be taken in at a glance, nor told apart by color
# A sample of this many cells, and of at least so many rows, gives a standard deviation to a few percent.
SAMPLE_CELLS = 1 << 16
MIN_SAMPLE_ROWS = 256
MAX_TRAITS = 3  # columns that are named for one cluster
MIN_TRAIT = 0.3  # a column is named from this many standard deviations off the mean
FAR_RATIO = 2  # new rows are far from this many times the fitted RMS error


def sample_size(n_features: int) -> int:
    """Return how many points `profile` should be given."""
    return max(SAMPLE_CELLS // n_features, MIN_SAMPLE_ROWS)


def profile(table: Centroids, sample: Points) -> Floats:
    """Return by how many standard deviations each center lies above the mean of all rows, as (k, d).

    A column that does not vary gets 0.
    """
    mean = np.average(table.working_centers, axis=0, weights=table.counts)
    offsets = table.working_centers - mean
    spread = ColumnVariances.of(sample)
    # A sample may miss a tail, but the variance is never under that between the centers.
    between_centers = np.average(offsets**2, axis=0, weights=table.counts)
    variances = np.maximum(spread.squares / spread.weight, between_centers)
    variances = np.where(spread.squares > 0, variances, np.inf)
    return np.asarray(offsets / np.sqrt(variances))


def traits(table: Centroids, deviations: Floats | None) -> list[str]:
    """Return a phrase for each cluster: the columns in which it differs most or, on the globe, where it is.

    `deviations` come from `profile`. Without them the phrases are empty.
    """
    if table.distance.metric == "geo":
        return [_place(latitude, longitude) for latitude, longitude in table.centers.tolist()]
    if deviations is None:
        return [""] * len(table.centers)
    return [_differences(table.names, center, row) for center, row in zip(table.centers, deviations, strict=True)]


def _place(latitude: float, longitude: float) -> str:
    north_or_south = "S" if latitude < 0 else "N"
    east_or_west = "W" if longitude < 0 else "E"
    return f"{abs(latitude):.3f}° {north_or_south}, {abs(longitude):.3f}° {east_or_west}"


def _differences(names: tuple[str, ...], center: Floats, deviations: Floats) -> str:
    """Return a phrase such as "high income (81,000), low age (24)" for one (d,) center."""
    phrases = []
    for column in np.argsort(-np.abs(deviations), kind="stable")[:MAX_TRAITS]:
        if abs(deviations[column]) >= MIN_TRAIT:
            side = "high" if deviations[column] > 0 else "low"
            phrases.append(f"{side} {names[column]} ({rounded(center[column])})")
    return ", ".join(phrases) or "near the mean"


def rounded(value: float) -> str:
    """Return a number for reading at a glance: to three digits, but with thousands written out."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def drift_notices(fitted: Centroids, applied: Centroids, n_rows: int) -> list[str]:
    """Return a notice if the rows that a table was applied to lie much farther from it than those it was fitted to.

    `fitted` and `applied` are the same centers, with the errors of the old rows and of the `n_rows` new ones.
    """
    if not fitted.rms or not n_rows:
        return []
    ratio = applied.rms / fitted.rms
    allowance_for_chance = 1 + n_rows**-0.5
    if ratio < FAR_RATIO * allowance_for_chance:
        return []
    return [
        f"its rows lie {ratio:,.1f} times as far from the centers as the fitted ones did (RMS error {applied.rms:.4g}, "
        f"against {fitted.rms:.4g}); check their units, or fit again"
    ]
