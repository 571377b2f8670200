"""Latitude and longitude: which columns they are, and the unit vectors that stand for them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Rows
from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import Choice, Column, Selection
from quantize.text import listed

EARTH_RADIUS = 6371.0088  # km; the mean radius, by the IUGG
PRINTED_DECIMALS = 10  # of a degree, which is 0.01 mm; further ones are noise from the conversion
LATITUDE, LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def find(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of latitude and longitude, if exactly one of the names says each."""
    items = [at for at, name in enumerate(names) if re.fullmatch(r"(.*\.)?coordinates_[12]", name)]
    if len(items) == 2 and not any(_words(name) & LATITUDE for name in names):
        return max(items, key=names.__getitem__), min(items, key=names.__getitem__)  # GeoJSON has longitude first
    found = []
    for words in (LATITUDE, LONGITUDE):
        whole = [at for at, name in enumerate(names) if name.lower() in words]
        found.append(whole or [at for at, name in enumerate(names) if _words(name) & words])
    return (found[0][0], found[1][0]) if len(found[0]) == len(found[1]) == 1 and found[0] != found[1] else None


def pair(names: Sequence[str]) -> tuple[int, int]:
    """The places of latitude and longitude: by name or, of two columns, in that order."""
    if found := find(names):
        return found
    if len(names) != 2:
        raise QuantizeError(f"has no one latitude and longitude among {listed(names)}; name the two with --columns")
    return (1, 0) if _words(names[0]) & LONGITUDE or _words(names[1]) & LATITUDE else (0, 1)


def select(every: Sequence[Column], names: Sequence[str] | None, choice: Choice) -> Selection:
    """Latitude, then longitude: the columns that have a saved table's `names`, or else those that `pair` finds."""
    if names is not None and choice.wanted is None and set(names) <= {column.name for column in every}:
        return columns.match(every, names, choice, named=True)
    used, weight = columns.select(every, choice)
    return Selection(tuple(used[at] for at in pair([every[place].name for place in used])), weight)


def to_vectors(degrees: Rows) -> Floats:
    """(n, 2) latitudes and longitudes as (n, 3) unit vectors."""
    vectors = np.empty((len(degrees), 3))

    def convert(span: slice) -> None:
        for column, (name, limit) in zip(degrees[span].T, (("latitude", 90), ("longitude", 360)), strict=True):
            if len(wrong := column[~(np.abs(column) <= limit)]):
                raise QuantizeError(
                    f"has a {name} of {wrong[0]:g}, beyond ±{limit} degrees; --columns takes latitude, then longitude"
                )
        latitude, longitude = np.radians(degrees[span].T, dtype=np.float64, order="C")
        ring = np.cos(latitude)
        vectors[span] = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])

    parallel.run(convert, parallel.spans(len(degrees), width=8))
    return vectors


def to_degrees(vectors: Rows) -> Floats:
    """(n, 3) vectors as (n, 2) latitudes, and longitudes from -180 to 180."""
    x, y, z = vectors.T
    radians = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return np.asarray(np.degrees(radians).round(PRINTED_DECIMALS))


def kilometers(chords: Floats) -> Floats:
    """Straight distances between unit vectors, as distances along the globe."""
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1)))


def chord(distance: float) -> float:
    """The inverse of `kilometers`."""
    return 2 * math.sin(min(distance / EARTH_RADIUS, math.pi) / 2)
