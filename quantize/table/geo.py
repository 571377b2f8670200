"""Latitude and longitude: which columns they are, and the unit vectors that stand for them.

Places are clustered as points on the unit sphere. The straight distance between two of them is a chord, and it grows
with their distance along the globe, so the nearest center is the same by either.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Rows
from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import Column, ColumnChoice, Selection
from quantize.text import listed

EARTH_RADIUS = 6371.0088  # km; the mean radius, by the IUGG
MAX_LATITUDE = 90
MAX_LONGITUDE = 360  # so that both -180 to 180 and 0 to 360 are taken
PRINTED_DECIMALS = 10  # of a degree, which is 0.01 mm; further ones are noise from the conversion
PRINTED_CHORD = 2e-12  # the farthest that rounding to those moves a unit vector
CELLS_PER_ROW = 8  # what a row counts for when its conversion is cut into shards

LATITUDE_WORDS = {"lat", "latitude"}
LONGITUDE_WORDS = {"lon", "lng", "long", "longitude"}


class GeoColumns(NamedTuple):
    """The indices of the two columns that give a place."""

    latitude: int
    longitude: int


def find_columns(names: Sequence[str]) -> GeoColumns | None:
    """Return the columns of latitude and longitude, if exactly one of the names says each."""
    geojson = [index for index, name in enumerate(names) if re.fullmatch(r"(.*\.)?coordinates_[12]", name)]
    if len(geojson) == 2 and not any(_words(name) & LATITUDE_WORDS for name in names):
        # GeoJSON has longitude first.
        return GeoColumns(latitude=max(geojson, key=names.__getitem__), longitude=min(geojson, key=names.__getitem__))

    latitudes = _columns_called(LATITUDE_WORDS, names)
    longitudes = _columns_called(LONGITUDE_WORDS, names)
    if len(latitudes) != 1 or len(longitudes) != 1 or latitudes == longitudes:
        return None
    return GeoColumns(latitudes[0], longitudes[0])


def require_columns(names: Sequence[str]) -> GeoColumns:
    """Return the columns of latitude and longitude, or raise QuantizeError.

    They are found by name. Failing that, two columns are taken in that order, unless one's name says otherwise.
    """
    found = find_columns(names)
    if found is not None:
        return found
    if len(names) != 2:
        raise QuantizeError(
            f"has no clear pair of latitude and longitude among {listed(names)}; name the two with --columns"
        )
    if _words(names[0]) & LONGITUDE_WORDS or _words(names[1]) & LATITUDE_WORDS:
        return GeoColumns(latitude=1, longitude=0)
    return GeoColumns(latitude=0, longitude=1)


def select_columns(every: Sequence[Column], names: Sequence[str] | None, choice: ColumnChoice) -> Selection:
    """Return the selection of latitude and then longitude, from `every` column of a source.

    They are those with a saved table's `names`, if the source has them and the user listed none.
    """
    if names is not None and choice.wanted is None and set(names) <= {column.name for column in every}:
        return columns.match(every, names, choice, named=True)
    candidates = columns.select(every, choice)
    found = require_columns([every[index].name for index in candidates.used])
    used = (candidates.used[found.latitude], candidates.used[found.longitude])
    return Selection(used, candidates.weight)


def _columns_called(words: set[str], names: Sequence[str]) -> list[int]:
    """Return the indices of the names that are one of these words or, if none is, of those that contain one."""
    exact = [index for index, name in enumerate(names) if name.lower() in words]
    return exact or [index for index, name in enumerate(names) if _words(name) & words]


def _words(name: str) -> set[str]:
    """Return the words of a name such as `pickup_lat` or `pickupLat`, in lower case."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def to_vectors(degrees: Rows) -> Floats:
    """Return (n, 2) latitudes and longitudes as (n, 3) unit vectors. Raises QuantizeError for one out of range."""
    vectors = np.empty((len(degrees), 3))

    def convert(span: slice) -> None:
        check_ranges(degrees[span])
        latitude, longitude = np.radians(degrees[span].T, dtype=np.float64, order="C")
        from_axis = np.cos(latitude)
        x = from_axis * np.cos(longitude)
        y = from_axis * np.sin(longitude)
        z = np.sin(latitude)
        vectors[span] = np.column_stack([x, y, z])

    parallel.run(convert, parallel.spans(len(degrees), width=CELLS_PER_ROW))
    return vectors


def check_ranges(degrees: Rows) -> None:
    """Raise QuantizeError if any of (n, 2) latitudes and longitudes is out of range."""
    latitudes, longitudes = degrees.T
    _check_range("latitude", latitudes, MAX_LATITUDE)
    _check_range("longitude", longitudes, MAX_LONGITUDE)


def _check_range(name: str, degrees: Rows, limit: int) -> None:
    is_in_range = np.abs(degrees) <= limit  # which NaN is not
    wrong = degrees[~is_in_range]
    if len(wrong):
        raise QuantizeError(
            f"has a {name} of {wrong[0]:g}, beyond ±{limit} degrees; --columns takes latitude, then longitude"
        )


def to_degrees(vectors: Rows) -> Floats:
    """Return (n, 3) vectors as (n, 2) latitudes and longitudes. The longitudes are from -180 to 180."""
    x, y, z = vectors.T
    latitude = np.arctan2(z, np.hypot(x, y))
    longitude = np.arctan2(y, x)
    degrees = np.degrees(np.column_stack([latitude, longitude]))
    return np.asarray(degrees.round(PRINTED_DECIMALS))


def chords_to_kilometers(chords: Floats) -> Floats:
    """Return straight distances between unit vectors as distances along the globe."""
    half_angles = np.arcsin(np.minimum(chords / 2, 1))
    return np.asarray(2 * EARTH_RADIUS * half_angles)


def kilometers_to_chord(kilometers: float) -> float:
    """Return a distance along the globe as the straight distance between unit vectors."""
    angle = min(kilometers / EARTH_RADIUS, math.pi)
    return 2 * math.sin(angle / 2)
