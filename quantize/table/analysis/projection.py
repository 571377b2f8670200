"""From the working space to the two axes of a plot."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from quantize.arrays import Floats, Rows
from quantize.cluster.points import Points
from quantize.table import geo
from quantize.table.centroids import Centroids

PCA_CELLS = 400_000  # numbers that the principal components are taken from
NAMED_LOADINGS, NAME_LENGTH = 2, 20
MIN_LOADING = 0.2  # under this, no column has enough of a component to be named for it
MIN_ASPECT = 0.2  # of a degree of longitude, so that a map near a pole keeps some width


class Projection(NamedTuple):
    place: Callable[[Rows], Floats]  # (n, d) to (n, 2)
    names: tuple[str, str]  # across, and up
    map_latitude: float | None = None  # of a map's middle

    def label_axes(self, axes: Axes) -> None:
        axes.set(xlabel=self.names[0], ylabel=self.names[1])
        if self.map_latitude is not None:
            axes.set_aspect(1 / max(np.cos(np.radians(self.map_latitude)), MIN_ASPECT), adjustable="datalim")
            axes.xaxis.set_major_formatter(lambda longitude, _: f"{180 - (180 - longitude) % 360:.7g}")


def shortened(name: str) -> str:
    return name if len(name) <= NAME_LENGTH else f"{name[: NAME_LENGTH - 1]}…"


def projection(sample: Points, model: Centroids) -> Projection:
    """A map, the input's own units, or the two principal components."""
    if model.distance.metric == "geo":
        return _map(sample, model)
    if sample.n_features > 2:
        return _principal_components(sample, model)
    scales, order, names = model.distance.scales or 1, list(geo.find(model.names) or (1, 0))[::-1], [*model.names, ""]
    return Projection(
        lambda rows: np.pad(rows * scales, ((0, 0), (0, 2 - sample.n_features)))[:, order],
        (names[order[0]], names[order[1]]),
    )


def _map(sample: Points, model: Centroids) -> Projection:
    """Longitude across, cut where it has its widest gap, so that a cluster on the date line stays whole."""
    latitudes, longitudes = geo.to_degrees(sample.rows).T
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    cut = ordered[gaps.argmax()] + gaps.max() / 2 if gaps.max() > 1 else 180

    def place(rows: Rows) -> Floats:
        latitude, longitude = geo.to_degrees(rows).T
        return np.column_stack([(longitude - cut) % 360 + cut - 360, latitude])

    return Projection(place, (model.names[1], model.names[0]), float(latitudes.min() + latitudes.max()) / 2)


def _principal_components(sample: Points, model: Centroids) -> Projection:
    some = sample.rows[:: max(1, sample.rows.size // PCA_CELLS)].astype(np.float64)
    mean = some.mean(axis=0)
    _, sizes, directions = np.linalg.svd(np.vstack([some - mean, 0 * mean]), full_matrices=False)
    shares, directions = sizes**2 / (float(sizes @ sizes) or 1), directions[:2]
    names = []
    for number, direction in enumerate(directions):
        leading = np.argsort(-np.abs(direction), kind="stable")[:NAMED_LOADINGS]
        direction *= np.sign(direction[leading[0]])
        terms = [
            f"{direction[at]:+.2f} {shortened(model.names[at])}" for at in leading if abs(direction[at]) > MIN_LOADING
        ]
        names.append(
            f"principal component {number + 1}, {shares[number]:.0%} of the variance\n{'  '.join(terms)}".strip()
        )
    return Projection(lambda rows: np.asarray((rows - mean) @ directions.T), (names[0], names[1]))
