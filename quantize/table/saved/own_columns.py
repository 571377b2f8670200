"""The columns that a centroid table has beside its coordinates: `cluster`, `count`, `shares`, `distance`, `error`.

A coordinate may have one of those names too. Its heading then gets a mark, which reading takes off again.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from quantize.errors import QuantizeError
from quantize.table.centroids import Centroids
from quantize.table.distance import Distance
from quantize.table.write.values import cluster_values, whole_if_possible
lazy from quantize.table.saved import distance_text
lazy from quantize.table.saved.mixed_table import shares_cells

INPUT_MARK = " (input)"
ERROR_DIGITS = 6  # plenty to tell drift by, and few enough to keep a table easy to read


def values_by_name(table: Centroids) -> dict[str, list[Any]]:
    """Return the own columns that a table is written with, in order. The coordinates stand after the first."""
    own: dict[str, list[Any]] = {
        "cluster": cluster_values(table.clusters),
        "count": whole_if_possible(table.counts).tolist(),
    }
    if table.distance.encoding is not None:
        own["shares"] = shares_cells(table.centers, table.distance.encoding)
    if table.distance.must_be_saved:
        own["distance"] = [distance_text.spelled(table.distance, table.names)] * len(table.centers)
    own["error"] = [float(f"{error:.{ERROR_DIGITS}g}") for error in table.errors.tolist()]
    return own


def heading_of(name: str, own_names: Collection[str]) -> str:
    """Return the heading under which a coordinate is written."""
    return name + INPUT_MARK if _clashes(name, own_names) else name


def name_under(heading: str, own_names: Collection[str]) -> str:
    """Return the name of the coordinate that was written under a heading."""
    return heading.removesuffix(INPUT_MARK) if _clashes(heading, own_names) else heading


def _clashes(name: str, own_names: Collection[str]) -> bool:
    """Return whether a name is that of an own column, once any marks are taken off."""
    while name.endswith(INPUT_MARK):
        name = name.removesuffix(INPUT_MARK)
    return name.lower() in own_names


def read_distance(cells: Iterable[str], names: Sequence[str]) -> Distance:
    """Return the distance that the cells of a `distance` column state. Those that are not empty must agree."""
    texts = set(cells) - {""}
    if len(texts) > 1:
        raise QuantizeError("its rows differ in their distance column")
    return distance_text.parse("".join(texts), names)


def with_counts_and_errors(table: Centroids, counts: Iterable[Any], errors: Iterable[Any]) -> Centroids:
    """Return the table with these figures for its clusters, if all are valid numbers. An edited table's need not be."""
    try:
        figures = np.array([list(map(float, counts)), list(map(float, errors))])
    except TypeError, ValueError, OverflowError:
        return table
    if not np.isfinite(figures).all() or (figures < 0).any():
        return table
    return replace(table, counts=figures[0], errors=figures[1])
