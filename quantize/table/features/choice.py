"""Choosing the distance that compares a table's rows, and advising the user where another would suit them better."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from quantize.table import geo
from quantize.table.distance import Distance
from quantize.table.features.variance import ColumnVariances
from quantize.table.fit import FitSettings
from quantize.text import listed

DOMINANT_SHARE = 0.95  # of the variance, from which a few columns all but decide the clusters
FEW_COLUMNS_SHARE = 2 / 3  # they are few if they are at most this share of the columns,
MAX_FEW_COLUMNS = 8  # and at most so many
_COORDINATES = "x y z|x1 x2 x3"  # of points in space, which may well be flat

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
        return _dominant_column_notices(names, measure_variances(), advises_metric=settings.advises_metric)
    return []


def _dominant_column_notices(names: Sequence[str], variances: ColumnVariances, *, advises_metric: bool) -> list[str]:
    """Return a notice if a few of the columns that vary hold nearly all the variance."""
    squares = variances.squares
    n_varying = np.count_nonzero(squares)
    if n_varying < 2:
        return []
    largest_first = np.argsort(-squares, kind="stable")
    shares = np.cumsum(squares[largest_first] / squares.sum())
    n_deciding = int(np.searchsorted(shares, DOMINANT_SHARE)) + 1
    is_flat_cloud = n_deciding == 2 and re.fullmatch(_COORDINATES, " ".join(names), re.IGNORECASE)
    if n_deciding > min(FEW_COLUMNS_SHARE * n_varying, MAX_FEW_COLUMNS) or is_flat_cloud:
        return []

    deciding = listed([names[index] for index in largest_first[:n_deciding]])
    percent = np.floor(shares[n_deciding - 1] * 1000) / 10  # rounded down, so that 99.99% does not read as all of it
    if n_deciding == 1:
        finding = f"column {deciding} holds {percent:g}% of the variance, so it decides the clusters"
    else:
        finding = f"columns {deciding} hold {percent:g}% of the variance, so they decide the clusters"
    if advises_metric:
        return [f"{finding}; --metric mixed makes the columns count alike, and --scale standard only rescales them"]
    return [f"{finding}; --scale standard weighs the columns alike"]
