"""The centroid table: the model that a fit leaves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster.labeling import label
from quantize.cluster.points import EMPTY, Points, unit_rows
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.options import Metric

PRINTED_DIGITS = 15  # of a scaled center: the last of a float's digits is noise from scaling there and back


@dataclass(frozen=True)
class Distance:
    """How rows are compared: each column is divided by its scale, then, for cosine, each row by its length."""

    metric: Metric = "euclidean"
    scales: tuple[float, ...] = ()

    def __str__(self) -> str:
        words = ["cosine"] * (self.metric == "cosine") + ["standard"] * bool(self.scales)
        return " ".join([*words, *map(repr, self.scales)])

    @property
    def is_recorded(self) -> bool:
        """Whether a saved table must state it, as it is not plain Euclidean distance."""
        return self != Distance()

    @staticmethod
    def parse(text: str, n_features: int) -> Distance:
        words = text.lower().split()
        metric: Metric = "cosine" if words[:1] == ["cosine"] else "euclidean"
        words = words[words[:1] == [metric] :]
        try:
            scales = tuple(map(float, words[1:]))
        except ValueError:
            scales = ()
        if words and (
            words[0] != "standard" or len(scales) != n_features or not all(0 < size < math.inf for size in scales)
        ):
            raise QuantizeError(
                f"its distance, {text[:40]!r}, is not `cosine`, or `standard` and a scale for each of its columns"
            )
        return Distance(metric, scales)

    def working(self, rows: Rows, overwrite: bool = False) -> tuple[Rows, Mask | None]:
        """(n, d) rows in the space where distance is Euclidean; and, for cosine, which of them are not zero."""
        if self.scales:
            rows = np.divide(rows, self.scales, out=rows if overwrite and rows.dtype == np.float64 else None)
        return unit_rows(rows, overwrite) if self.metric == "cosine" else (np.ascontiguousarray(rows), None)

    def working_points(self, points: Points, overwrite: bool = False) -> tuple[Points, int]:
        """The points to cluster, and how many zero rows the cosine metric left out."""
        rows, nonzero = self.working(points.rows, overwrite)
        return Points(rows, points.weights).with_weight(nonzero), 0 if nonzero is None else int((~nonzero).sum())

    def in_input_units(self, centers: Floats) -> Floats:
        """(k, d) centers of the working space, as they are printed."""
        if not self.scales:
            return centers
        centers = centers * self.scales
        centers = unit_rows(centers)[0].astype(np.float64) if self.metric == "cosine" else centers
        return np.array([float(f"{value:.{PRINTED_DIGITS}g}") for value in centers.flat]).reshape(centers.shape)


@dataclass(frozen=True, eq=False)
class Centroids:
    names: tuple[str, ...]  # of the columns
    centers: Floats  # (k, d), in the input's units
    clusters: tuple[str, ...] = field(repr=False)  # what each is called: its number, unless someone edited the table
    distance: Distance
    counts: Floats = field(repr=False)  # (k,) summed weights
    errors: Floats = field(repr=False)  # (k,) summed squared errors, in the working space

    @staticmethod
    def of(names: Sequence[str] | None, centers: Floats, distance: Distance, clusters: Sequence[str] = ()) -> Centroids:
        """A table that has counted no rows. Without `names`, its columns are matched by order."""
        named = tuple(name or str(index) for index, name in enumerate(clusters or [""] * len(centers)))
        names = columns.default_names(centers.shape[1]) if names is None else names
        return Centroids(tuple(names), centers, named, distance, np.zeros(len(centers)), np.zeros(len(centers)))

    @cached_property
    def working_centers(self) -> Floats:
        return self.distance.working(self.centers)[0].astype(np.float64)

    def label(self, rows: Rows, weights: Floats = EMPTY) -> tuple[Labels, Tally]:
        """The nearest center of each of (n, d) finite rows, or -1 for a zero one under cosine; and their tally."""
        scaled = rows / self.distance.scales if self.distance.scales else rows
        return label(scaled, self.working_centers, weights, self.distance.metric == "cosine")

    def predict(self, rows: Any) -> Labels:
        """The table's nearest row for each row of anything that `reduce_table` reads, or -1 for one that is left out.

        Columns are matched as `map` matches them: by name or, where one side has no names, by order.
        """
        from quantize.table.api import reduce_table

        return reduce_table(rows, map=self).labels

    def tallied(self, tally: Tally) -> Self:
        return replace(self, counts=tally.weights, errors=np.maximum(tally.errors, 0))

    def places_in(self, names: Sequence[str], role: str) -> list[int]:
        """Which of this table's columns stands for each of `names`. `role` is what a message calls the table."""
        if len(self.names) != len(names):
            raise QuantizeError(f"{role} has {len(self.names)} columns, but the points have {len(names)}")
        by_order = columns.are_unnamed(self.names) or columns.are_unnamed(names)
        if self.names == tuple(names) or (by_order and set(self.names) != set(names)):
            return list(range(len(names)))
        places = columns.match([columns.Column(name) for name in names], self.names, None, None, named=True).used
        return np.argsort(places).tolist()  # type: ignore[no-any-return]
