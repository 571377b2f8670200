"""A centroid table as a terminal shows it, with a few digits to each number."""

from dataclasses import replace

import numpy as np

from quantize.arrays import Floats
from quantize.rounding import rounded
from quantize.table.centroids import Centroids
from quantize.table.distance import Distance
from quantize.table.encoding import Amount, Category, Encoding


def with_few_digits(table: Centroids) -> Centroids:
    """Return the table with every number rounded. A column keeps the digits that tell its centers apart."""
    return replace(
        table,
        centers=_rounded(table.centers, np.ptp(table.centers, axis=0)),
        counts=_rounded(table.counts),
        errors=_rounded(table.errors),
        distance=_rounded_distance(table.distance),
    )


def _rounded(values: Floats, spreads: Floats | float = 0) -> Floats:
    return np.asarray(np.frompyfunc(rounded, 2, 1)(values, spreads), float)


def _rounded_distance(distance: Distance) -> Distance:
    if distance.encoding is None:
        return replace(distance, scales=tuple(map(rounded, distance.scales)))
    return replace(distance, encoding=Encoding(tuple(map(_rounded_column, distance.encoding.columns))))


def _rounded_column(column: Amount | Category) -> Amount | Category:
    if isinstance(column, Category):
        return column
    return column._replace(
        mean=rounded(column.mean, column.spread),
        spread=rounded(column.spread),
        low=rounded(column.low, column.spread),
        high=rounded(column.high, column.spread),
        knee=rounded(column.knee),
    )
