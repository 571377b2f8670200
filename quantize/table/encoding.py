"""How the mixed metric turns a table's columns into the axes of the working space.

An amount is one axis, with a standard deviation of 1. A category has an axis for each of its values, which is 1 in the
rows that have that value, and otherwise 0. So two rows that differ in a category are a squared distance of 2 apart,
just as two rows are on average in an amount.

A row has one number for each column: the amount, or the index of the category's value, or NaN for a gap. A center has
one for each axis: the amount, or the share of its rows that have the value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Rows
from quantize.text import plain

OTHER = ""  # the value that stands for all a category's rare ones. No cell has it, since an empty cell is a gap
OTHER_NAME = "(other)"
MISMATCH = 2  # the squared distance that a column puts between two rows which are not alike in it
PRINTED_DIGITS = 5  # of a center's place along an axis; points are in single precision, so more would be noise


class Amount(NamedTuple):
    """A column of numbers."""

    name: str
    mean: float  # this and the next three are on the log scale, if there is a knee
    spread: float  # the standard deviation
    low: float  # a value beyond these two is an outlier, and counts as if it were at the limit
    high: float
    knee: float = 0  # if it is not 0, x is taken as sign(x) log(1 + |x| / knee), which is near linear below the knee

    @property
    def axis_names(self) -> list[str]:
        return [self.name]

    def to_axes(self, values: Floats) -> Floats:
        """Return (n,) cells as (n, 1) coordinates."""
        limited = to_log_scale(values, self.knee).clip(self.low, self.high)
        return ((limited - self.mean) / self.spread)[:, None]

    def to_working(self, centers: Floats) -> Floats:
        """Return amounts of centers as coordinates, in the same shape."""
        return (to_log_scale(centers, self.knee) - self.mean) / self.spread

    def to_printed(self, coordinates: Floats) -> Floats:
        """Return coordinates as amounts, in the same shape, without the digits that would only be noise."""
        amounts = coordinates * self.spread + self.mean
        steps = np.full(amounts.shape, self.spread)  # by how much the amount changes along a unit of the axis
        if self.knee:
            amounts = np.sign(amounts) * np.expm1(np.abs(amounts)) * self.knee
            steps *= self.knee + np.abs(amounts)
        pairs = zip(amounts.ravel().tolist(), steps.ravel().tolist(), strict=True)
        rounded = [round(amount, PRINTED_DIGITS - math.floor(math.log10(step))) for amount, step in pairs]
        return np.reshape(rounded, amounts.shape)


class Category(NamedTuple):
    """A column whose cells have one of a few values."""

    name: str
    values: tuple[str, ...]  # the commonest first. If the last is OTHER, it takes any value that is not listed

    @property
    def value_names(self) -> list[str]:
        """The values as they are shown."""
        return [plain(value) or OTHER_NAME for value in self.values]

    @property
    def axis_names(self) -> list[str]:
        return [f"{self.name}={value}" for value in self.value_names]

    def to_axes(self, indices: Floats) -> Floats:
        """Return (n,) indices of values as (n, values) coordinates."""
        is_value = indices[:, None] == np.arange(len(self.values))
        return np.where(np.isnan(indices)[:, None], np.nan, is_value)

    def to_working(self, shares: Floats) -> Floats:
        return shares

    def to_printed(self, coordinates: Floats) -> Floats:
        return np.round(coordinates.clip(0, 1), PRINTED_DIGITS)

    def commonest(self, shares: Floats) -> str:
        """Return the name of the value with the largest of (values,) shares. It is OTHER only if no other has any."""
        named_shares = np.where(np.array(self.values) == OTHER, np.finfo(float).tiny, shares)
        return self.value_names[int(named_shares.argmax())]


@dataclass(frozen=True)
class Encoding:
    """The columns that take part, in the input's order."""

    columns: tuple[Amount | Category, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def amount_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if isinstance(column, Amount))

    @property
    def category_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if isinstance(column, Category))

    @cached_property
    def axis_names(self) -> tuple[str, ...]:
        """The name of each axis, such as `age` or `plan=basic`."""
        return tuple(name for column in self.columns for name in column.axis_names)

    @cached_property
    def spans(self) -> list[tuple[Amount | Category, slice]]:
        """Each column, with the axes that it has."""
        bounds = accumulate((len(column.axis_names) for column in self.columns), initial=0)
        return [(column, slice(*pair)) for column, pair in zip(self.columns, pairwise(bounds), strict=True)]

    def to_points(self, rows: Rows) -> Rows:
        """Return (n, columns) rows as (n, axes) points in single precision. All the axes of a gap are NaN."""
        points = np.empty((len(rows), len(self.axis_names)), np.float32)
        for index, (column, axes) in enumerate(self.spans):
            points[:, axes] = column.to_axes(rows[:, index].astype(np.float64))
        return points

    def gap_costs(self, rows: Rows) -> Floats:
        """Return (n,) the squared distance that each row's gaps would add, if they hid cells unlike its center's."""
        return np.asarray(MISMATCH * np.isnan(rows).sum(axis=1), np.float64)

    def working_centers(self, centers: Floats) -> Floats:
        """Return (k, axes) centers in the working space. They are rounded as points are, so that one can lie on one."""
        working = np.hstack([column.to_working(centers[:, axes]) for column, axes in self.spans])
        return working.astype(np.float32).astype(np.float64)

    def in_input_units(self, centers: Floats) -> Floats:
        """Return (k, axes) centers of the working space as amounts and shares."""
        return np.hstack([column.to_printed(centers[:, axes]) for column, axes in self.spans])

    def renamed(self, names: Sequence[str]) -> Encoding:
        """Return the same encoding, with a new name for each column."""
        return Encoding(tuple(column._replace(name=name) for column, name in zip(self.columns, names, strict=True)))

    def printed_columns(self, centers: Floats) -> list[list[float] | list[str]]:
        """Return, for each column, what each of (k, axes) centers has in it: an amount, or the commonest value."""
        printed: list[list[float] | list[str]] = []
        for column, axes in self.spans:
            if isinstance(column, Category):
                printed.append([column.commonest(shares) for shares in centers[:, axes]])
            else:
                printed.append((centers[:, axes.start] + 0.0).tolist())
        return printed


def to_log_scale(values: Floats, knee: float) -> Floats:
    """Return values on the log scale that has this knee, or as they are if the knee is 0."""
    if not knee:
        return values
    return np.asarray(np.sign(values) * np.log1p(np.abs(values) / knee))
