"""What sets each cluster apart, and whether new rows still look like those that were fitted."""

import re

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.points import Points
from quantize.table import columns
from quantize.table.analysis.traits import MAX_TRAITS, Trait, category_trait, number_trait, place, strongest
from quantize.table.centroids import Centroids
from quantize.table.features.variance import ColumnVariances
lazy from quantize.table.encoding import Category

MAX_CLUSTERS = 20  # more cannot be taken in at a glance, nor told apart by color
# A sample of this many cells, and of at least so many rows, gives a standard deviation to a few percent.
SAMPLE_CELLS = 1 << 16
MIN_SAMPLE_ROWS = 256
FAR_RATIO = 2  # new rows are far from this many times the fitted RMS error


def is_embedding(table: Centroids) -> bool:
    """Return whether a table's columns are the many numbered items of a vector, which mean nothing one by one.

    The numbered questions of a survey do mean something. They are told by their answers, which are not negative.
    """
    names = table.names
    if len(names) < columns.EMBEDDING_LENGTH or table.distance.encoding is not None:
        return False
    stem = names[0].rstrip("0123456789")
    if not all(re.fullmatch(r"\d+", name.removeprefix(stem)) for name in names[-columns.EMBEDDING_LENGTH :]):
        return False
    return stem in ("x", "") or table.distance.metric == "cosine" or bool((table.centers < 0).any())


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
    """Return a phrase for each cluster: the clustered columns in which it differs most or, on the globe, where it is.

    `deviations` come from `profile`. Without them, and for an embedding, the phrases are empty.
    """
    if table.distance.metric == "geo":
        return [place(latitude, longitude) for latitude, longitude in table.centers.tolist()]
    if deviations is None or is_embedding(table):
        return [""] * len(table.centers)
    return [strongest(_traits_of(table, center, row)) for center, row in zip(table.centers, deviations, strict=True)]


def _traits_of(table: Centroids, center: Floats, deviations: Floats) -> list[Trait]:
    """Return the traits that may be the strongest of one of a table's (d,) centers."""
    encoding = table.distance.encoding
    if encoding is None:
        farthest = np.argsort(-np.abs(deviations), kind="stable")[:MAX_TRAITS].tolist()
        return [number_trait(table.names[index], center[index], deviations[index]) for index in farthest]
    overall = np.average(table.centers, axis=0, weights=table.counts)
    found = []
    for column, axes in encoding.spans:
        if isinstance(column, Category):
            found.append(category_trait(column.name, zip(column.value_names, center[axes], overall[axes], strict=True)))
        else:
            found.append(number_trait(column.name, center[axes.start], deviations[axes.start]))
    return found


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
        f"its rows lie {ratio:,.1f} times as far from the centers as the rows that they came from "
        f"(RMS error {applied.rms:.4g}, against {fitted.rms:.4g}); check their units, or fit again"
    ]
