"""Choosing the distance that compares a table's rows, and advising the user where another would suit them better."""

from collections.abc import Callable, Sequence

import numpy as np

from quantize.table import geo
from quantize.table.distance import Distance
from quantize.table.features.variance import ColumnVariances
from quantize.table.fit import FitSettings

DOMINANT_SHARE = 0.95  # of the variance, from which one column all but decides the clusters

# Measuring takes a pass over the rows, so it is done only if the answer is needed.
MeasureVariances = Callable[[], ColumnVariances]


def choose_distance(names: Sequence[str], settings: FitSettings, measure_variances: MeasureVariances) -> Distance:
    """Return the distance for the columns with these names: a supplied table's, or else the one that was asked for."""
    if settings.map is not None:  # the columns were read in this table's order
        return settings.map.distance

    supplied = settings.supplied
    if supplied is not None and supplied.distance.must_be_saved:
        scales = supplied.distance.scales
        if scales:
            order = settings.match_columns(supplied, names, "the table")
            scales = tuple(scales[index] for index in order)
        return Distance(supplied.distance.metric, scales)

    if settings.scale == "standard":
        return Distance(settings.metric, measure_variances().scales())
    return Distance(settings.metric)


def advise_on_distance(
    distance: Distance, names: Sequence[str], settings: FitSettings, measure_variances: MeasureVariances
) -> list[str]:
    """Return a notice if a fit by plain Euclidean distance seems to need another metric, or scaling."""
    if settings.map is not None or distance.must_be_saved or len(names) < 2:
        return []
    if settings.advises_metric:
        found = geo.find_columns(names)
        if found is not None:
            return [
                f"columns {names[found.latitude]} and {names[found.longitude]} look like places; "
                "--metric geo clusters them on the globe, in km"
            ]
    if settings.advises_scale:
        return _dominant_column_notices(names, measure_variances())
    return []


def _dominant_column_notices(names: Sequence[str], variances: ColumnVariances) -> list[str]:
    squares = variances.squares
    if np.count_nonzero(squares) < 2:
        return []
    share = squares.max() / squares.sum()
    if share < DOMINANT_SHARE:
        return []
    percent = np.floor(share * 1000) / 10  # rounded down, so that 99.99% does not read as all of it
    return [
        f"column {names[int(squares.argmax())]} holds {percent:g}% of the variance, "
        "so it decides the clusters; --scale standard weighs the columns alike"
    ]
