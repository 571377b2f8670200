"""From the space in which points are clustered to the two axes of a plot."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from quantize.arrays import Floats, Rows
from quantize.cluster.points import Points
from quantize.table import geo
from quantize.table.analysis.traits import rounded
from quantize.table.centroids import Centroids
from quantize.table.encoding import Amount

PCA_CELLS = 400_000  # the principal components are taken from about so many numbers
NAMED_LOADINGS = 2  # columns that a component's label names
MIN_LOADING = 0.2  # a column with less of a component than this is not named for it
NAME_LENGTH = 20  # characters of a name that a plot has room for
MIN_ASPECT = 0.2  # of a degree of longitude, so that a map near a pole keeps some width
MIN_CUT_GAP = 1  # degrees; points that leave no wider gap around the globe get a map that is cut at the date line


class Projection(NamedTuple):
    """A way of drawing points in a plane."""

    place: Callable[[Rows], Floats]  # takes (n, d) points to (n, 2) places
    x_label: str
    y_label: str
    map_latitude: float | None = None  # of the middle, if this is a map
    amounts: tuple[Amount, ...] = ()  # that the axes stand for, if points are drawn where the mixed metric puts them

    def label_axes(self, axes: Axes) -> None:
        """Name a panel's axes. A map also gets the right proportions, and longitudes from -180 to 180."""
        axes.set(xlabel=self.x_label, ylabel=self.y_label)
        for axis, amount in zip((axes.xaxis, axes.yaxis), self.amounts, strict=False):
            axis.set_major_formatter(partial(_amount_at, amount))
        if self.map_latitude is not None:
            longitude_width = max(np.cos(np.radians(self.map_latitude)), MIN_ASPECT)
            axes.set_aspect(1 / longitude_width, adjustable="datalim")
            axes.xaxis.set_major_formatter(lambda longitude, _: f"{180 - (180 - longitude) % 360:.7g}")


def _amount_at(amount: Amount, coordinate: float, _tick: int | None) -> str:
    return rounded(float(amount.to_printed(np.array(coordinate))))


def shortened(name: str) -> str:
    if len(name) <= NAME_LENGTH:
        return name
    return f"{name[: NAME_LENGTH - 1]}…"


def projection(sample: Points, table: Centroids) -> Projection:
    """Return a map for places, the input's own axes for one or two columns, or else two principal components."""
    if table.distance.metric == "geo":
        return _map(sample, table)
    if sample.n_features <= 2:
        return _own_axes(table)
    return _principal_components(sample, table)


def _own_axes(table: Centroids) -> Projection:
    """Return the projection that shows the columns in their own units. A lone column runs across."""
    # Columns that look like places are drawn with longitude across, even where they are clustered as plain numbers.
    up, across = geo.find_columns(table.names) or (1, 0)
    scales = table.distance.scales or 1
    n_blank_axes = 2 - len(table.names)

    def place(rows: Rows) -> Floats:
        padded = np.pad(rows * scales, ((0, 0), (0, n_blank_axes)))
        return np.asarray(padded[:, [across, up]])

    names = [*table.names, ""]
    encoding = table.distance.encoding
    amounts = [column for column in encoding.columns if isinstance(column, Amount)] if encoding else []
    on_axes = tuple(amounts[index] for index in (across, up) if index < len(amounts) == len(table.names))
    return Projection(place, x_label=names[across], y_label=names[up], amounts=on_axes)


def _map(sample: Points, table: Centroids) -> Projection:
    """Return a map that is cut at the widest gap in longitude, so that a cluster on the date line stays whole."""
    latitudes, longitudes = geo.to_degrees(sample.rows).T
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    cut = 180
    if gaps.max() > MIN_CUT_GAP:
        cut = ordered[gaps.argmax()] + gaps.max() / 2

    def place(rows: Rows) -> Floats:
        latitude, longitude = geo.to_degrees(rows).T
        west_of_cut = (longitude - cut) % 360 + cut - 360
        return np.column_stack([west_of_cut, latitude])

    middle = float(latitudes.min() + latitudes.max()) / 2
    return Projection(place, x_label=table.names[1], y_label=table.names[0], map_latitude=middle)


def _principal_components(sample: Points, table: Centroids) -> Projection:
    stride = max(1, sample.rows.size // PCA_CELLS)
    rows = sample.rows[::stride].astype(np.float64)
    mean = rows.mean(axis=0)
    # One more row of zeros changes nothing, but gives even a single point two components.
    centered = np.vstack([rows - mean, np.zeros_like(mean)])
    _, singular_values, directions = np.linalg.svd(centered, full_matrices=False)
    total_variance = float(singular_values @ singular_values) or 1
    directions = directions[:2]

    labels = []
    for number, direction in enumerate(directions):
        leading = np.argsort(-np.abs(direction), kind="stable")[:NAMED_LOADINGS]
        direction *= np.sign(direction[leading[0]])  # so that the leading column grows along the axis
        named = [column for column in leading if abs(direction[column]) > MIN_LOADING]
        terms = "  ".join(f"{direction[column]:+.2f} {shortened(table.names[column])}" for column in named)
        share = singular_values[number] ** 2 / total_variance
        labels.append(f"a blend of columns, with {share:.0%} of the variance\n{terms}".strip())

    def place(points: Rows) -> Floats:
        return np.asarray((points - mean) @ directions.T)

    return Projection(place, x_label=labels[0], y_label=labels[1])
