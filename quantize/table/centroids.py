"""The centroid table: the model that a fit gives, that is saved, and that `--map` applies to new rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from quantize.arrays import Floats, Rows
from quantize.cluster.stored import StoredRows
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError
from quantize.table import columns, geo
from quantize.table.distance import Distance, WorkingRows
lazy from quantize.table.gaps import fill_gaps


@dataclass(frozen=True, eq=False)
class Centroids:
    """The centers of k clusters in d named columns, with the distance that compares rows with them.

    Under the mixed metric, a category has a column for each value, such as `plan=basic`, which holds its share.
    """

    names: tuple[str, ...]  # of the columns
    centers: Floats  # (k, d), in the input's units
    clusters: tuple[str, ...] = field(repr=False)  # each one's name: its number, unless someone edited the table
    distance: Distance
    counts: Floats = field(repr=False)  # (k,) summed weights
    errors: Floats = field(repr=False)  # (k,) summed squared errors, as `Distance.errors` gives them
    is_plain: bool = field(default=False, repr=False, kw_only=True)  # it came as bare numbers, which state no distance

    @staticmethod
    def of(names: Sequence[str] | None, centers: Floats, distance: Distance, clusters: Sequence[str] = ()) -> Centroids:
        """Return a table that has counted no rows.

        Without `names`, its columns are matched by order. A cluster without a name is called by its number.
        """
        k, n_columns = centers.shape
        if names is None:
            names = columns.default_names(n_columns)
        given_names = clusters or [""] * k
        return Centroids(
            names=tuple(names),
            centers=centers,
            clusters=tuple(name or str(number) for number, name in enumerate(given_names)),
            distance=distance,
            counts=np.zeros(k),
            errors=np.zeros(k),
        )

    @staticmethod
    def plain(names: Sequence[str] | None, centers: Floats) -> Centroids:
        """Return a table of bare (k, d) numbers, which state no distance of their own."""
        return replace(Centroids.of(names, centers, Distance()), is_plain=True)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The names of the input's columns. They are `names`, but that a category is there once."""
        encoding = self.distance.encoding
        return self.names if encoding is None else encoding.names

    @property
    def number_names(self) -> tuple[str, ...]:
        """The names of the input's columns that hold numbers."""
        encoding = self.distance.encoding
        return self.names if encoding is None else encoding.amount_names

    def printed_centers(self) -> list[dict[str, float | str]]:
        """Return each center by the input's columns: a number, or a category's commonest value."""
        return [dict(zip(self.input_names, row, strict=True)) for row in self.printed_rows()]

    def printed_rows(self) -> Iterator[list[Any]]:
        """Yield each center's cells, in the order of `input_names`."""
        encoding = self.distance.encoding
        if encoding is None:
            # Adding zero turns -0.0 into 0.0.
            return ((center + 0.0).tolist() for center in self.centers)
        return map(list, zip(*encoding.printed_columns(self.centers), strict=True))

    def renamed(self, input_names: Sequence[str]) -> Self:
        """Return this table with other names for the input's columns."""
        if self.distance.encoding is None:
            return replace(self, names=tuple(input_names))
        encoding = self.distance.encoding.renamed(input_names)
        return replace(self, names=encoding.axis_names, distance=replace(self.distance, encoding=encoding))

    @property
    def sse(self) -> float:
        """The summed squared error of all the rows that were counted."""
        return float(self.errors.sum())

    @property
    def mse(self) -> float:
        """The mean squared error of the rows that were counted, or 0 if there were none."""
        total_weight = float(self.counts.sum())
        return self.sse / (total_weight or 1)

    @property
    def rms(self) -> float:
        """The root of the mean squared error."""
        return math.sqrt(self.mse)

    @cached_property
    def working_centers(self) -> Floats:
        """The centers in the distance's working space."""
        return self.distance.working_centers(self.centers)

    def working_rows(self, rows: Rows | StoredRows) -> WorkingRows:
        """Return rows in the working space. Any gap is filled from the center that is nearest in the other cells."""
        working = self.distance.to_working_space(rows)
        if self.distance.encoding is None:
            return working
        return WorkingRows(fill_gaps(working.rows[:], self.working_centers))

    def tallied(self, tally: Tally) -> Self:
        """Return this table with the counts and the errors of a tally."""
        return replace(self, counts=tally.weights, errors=self.distance.errors(tally))

    def on_globe(self) -> Centroids:
        """Return this table with only latitude and longitude, in that order, under the geo metric."""
        indices = list(geo.require_columns(self.names))
        names = tuple(self.names[index] for index in indices)
        centers = np.ascontiguousarray(self.centers[:, indices])
        geo.check_ranges(centers)
        return replace(self, names=names, centers=centers, distance=Distance("geo"))

    def match_columns(self, names: Sequence[str], role: str) -> list[int]:
        """Return, for each of `names`, the index of this table's column that stands for it.

        Columns match by name or, where one side has no names of its own, by order. Raises QuantizeError if they do not
        match, and its message calls this table `role`.
        """
        if len(self.names) != len(names):
            raise QuantizeError(f"{role} has {len(self.names)} columns, but the points have {len(names)}")
        lacks_names = columns.are_unnamed(self.names) or columns.are_unnamed(names)
        if self.names == tuple(names) or (lacks_names and set(self.names) != set(names)):
            return list(range(len(names)))
        their_columns = [columns.Column(name) for name in names]
        ours_among_theirs = columns.match(their_columns, self.names, columns.ColumnChoice(), named=True).used
        return np.argsort(ours_among_theirs).tolist()


def fields_of(table: Centroids) -> dict[str, Any]:
    """Return a table's fields by name, to make a table of another class from."""
    return {entry.name: getattr(table, entry.name) for entry in fields(Centroids)}
