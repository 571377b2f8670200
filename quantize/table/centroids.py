"""The centroid table: the model that a fit leaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster import stored
from quantize.cluster.assign.labeling import label
from quantize.cluster.points import EMPTY, unit_rows
from quantize.cluster.stored import StoredRows
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError
from quantize.kernels.cluster import nearest
from quantize.table import columns, geo
from quantize.table.metrics import Metric

PRINTED_DIGITS = 15  # of a scaled center: the last of a float's digits is noise from scaling there and back


@dataclass(frozen=True)
class Distance:
    """How rows are compared: each column is divided by its scale, then, for cosine, each row by its length.

    For geo, latitude and longitude become a unit vector, and distances are reported in km along the globe.
    """

    metric: Metric = "euclidean"
    scales: tuple[float, ...] = ()

    @property
    def is_recorded(self) -> bool:
        """Whether a saved table must state it, as it is not plain Euclidean distance."""
        return self != Distance()

    @property
    def is_spherical(self) -> bool:
        return self.metric != "euclidean"

    def working_width(self, n_columns: int) -> int:
        return 3 if self.metric == "geo" else n_columns

    def working(self, rows: Rows | StoredRows, overwrite: bool = False) -> tuple[Any, Mask | None]:
        """(n, d) rows in the space where distance is Euclidean; and, for cosine, which of them are not zero."""
        if self.metric == "geo":
            return geo.to_vectors(rows[:]), None
        stays = isinstance(rows, StoredRows) or (not overwrite and stored.is_large(rows.shape, rows.dtype))
        if self.scales and stays:
            rows = StoredRows.of(rows).scaled(np.array(self.scales))
        elif self.scales:
            rows = rows[:]
            rows = np.divide(rows, self.scales, out=rows if overwrite and rows.dtype == np.float64 else None)
            overwrite = True
        if self.metric != "cosine":
            return rows if isinstance(rows, StoredRows) else np.ascontiguousarray(rows), None
        return StoredRows.of(rows).at_unit_length() if stays else unit_rows(rows[:], overwrite)

    def reported(self, distances: Floats) -> Floats:
        """Distances of the working space, as users get them."""
        return geo.kilometers(distances) if self.metric == "geo" else distances

    def errors(self, tally: Tally) -> Floats:
        """(k,) summed squared errors, as users get them. On the globe each cluster's RMS error is made an arc."""
        errors = np.maximum(tally.errors, 0)
        if self.metric != "geo":
            return errors
        return tally.weights * self.reported(np.sqrt(errors / np.where(tally.weights > 0, tally.weights, 1))) ** 2

    def in_input_units(self, centers: Floats) -> Floats:
        """(k, d) centers of the working space, as they are printed."""
        if self.metric == "geo":
            return geo.to_degrees(centers)
        if not self.scales:
            return centers
        centers = centers * self.scales
        centers = unit_rows(centers)[0].astype(np.float64) if self.metric == "cosine" else centers
        return np.fromiter((f"{value:.{PRINTED_DIGITS}g}" for value in centers.flat), float).reshape(centers.shape)


@dataclass(frozen=True, eq=False)
class Centroids:
    names: tuple[str, ...]  # of the columns
    centers: Floats  # (k, d), in the input's units
    clusters: tuple[str, ...] = field(repr=False)  # what each is called: its number, unless someone edited the table
    distance: Distance
    counts: Floats = field(repr=False)  # (k,) summed weights
    errors: Floats = field(repr=False)  # (k,) summed squared errors, in the working space
    is_plain: bool = field(default=False, repr=False, kw_only=True)  # bare numbers, which say nothing of a distance

    @staticmethod
    def of(names: Sequence[str] | None, centers: Floats, distance: Distance, clusters: Sequence[str] = ()) -> Centroids:
        """A table that has counted no rows. Without `names`, its columns are matched by order."""
        named = tuple(name or str(index) for index, name in enumerate(clusters or [""] * len(centers)))
        names = columns.default_names(centers.shape[1]) if names is None else names
        return Centroids(tuple(names), centers, named, distance, np.zeros(len(centers)), np.zeros(len(centers)))

    @property
    def rms(self) -> float:
        return math.sqrt(float(self.errors.sum()) / (float(self.counts.sum()) or 1))

    @cached_property
    def working_centers(self) -> Floats:
        return np.asarray(self.distance.working(self.centers)[0][:], np.float64)

    def label(self, rows: Rows | StoredRows, weights: Floats = EMPTY) -> tuple[Labels, Tally]:
        """The nearest center of each of (n, d) finite rows, or -1 for a zero one under cosine; and their tally."""
        working, nonzero = self.distance.working(rows)
        return label(working, self.working_centers, weights, nonzero)

    def distances_of(self, rows: Rows, labels: Labels) -> Floats:
        """How far each row is from the center that `label` gave it, or NaN for -1."""
        squares = np.empty(len(rows))
        nearest.errors(self.distance.working(rows)[0][:], self.working_centers, labels.clip(0), squares)
        return np.where(labels < 0, np.nan, self.distance.reported(np.sqrt(squares)))

    def on_globe(self) -> Centroids:
        """This table with only latitude and longitude, in that order, under the geo metric."""
        places = list(geo.pair(self.names))
        names, centers = tuple(self.names[at] for at in places), np.ascontiguousarray(self.centers[:, places])
        geo.to_vectors(centers)  # which checks their range
        return replace(self, names=names, centers=centers, distance=Distance("geo"))

    def tallied(self, tally: Tally) -> Self:
        return replace(self, counts=tally.weights, errors=self.distance.errors(tally))

    def places_in(self, names: Sequence[str], role: str) -> list[int]:
        """Which of this table's columns stands for each of `names`. `role` is what a message calls the table."""
        if len(self.names) != len(names):
            raise QuantizeError(f"{role} has {len(self.names)} columns, but the points have {len(names)}")
        by_order = columns.are_unnamed(self.names) or columns.are_unnamed(names)
        if self.names == tuple(names) or (by_order and set(self.names) != set(names)):
            return list(range(len(names)))
        places = columns.match([columns.Column(name) for name in names], self.names, columns.Choice(), named=True).used
        return np.argsort(places).tolist()


def fields_of(table: Centroids) -> dict[str, Any]:
    """Return a table's fields by name, to make a table of another class from."""
    return {entry.name: getattr(table, entry.name) for entry in fields(Centroids)}
