"""The types in which clusters' names and counts are written: as integers wherever that loses nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import EXACT_INTEGER_LIMIT, Floats

MAX_CLUSTER_DIGITS = 9  # a longer name stays text


def whole_if_possible(counts: Floats) -> NDArray[Any]:
    """Return summed weights as integers if they all are whole, and otherwise as they are."""
    are_whole = (counts == np.rint(counts)).all()
    if are_whole and counts.max(initial=0) < EXACT_INTEGER_LIMIT:
        return counts.astype(np.int64)
    return counts


def cluster_value(name: str) -> int | str:
    """Return a cluster's name as a number if it is spelled just as that number is. So "007" stays text."""
    is_digits = name.isascii() and name.isdigit() and len(name) <= MAX_CLUSTER_DIGITS
    if is_digits and str(int(name)) == name:
        return int(name)
    return name


def cluster_values(clusters: Sequence[str]) -> list[int] | list[str]:
    """Return the clusters' names in one type: as numbers if they all are, and otherwise as text."""
    numbers = [value for value in map(cluster_value, clusters) if isinstance(value, int)]
    if len(numbers) == len(clusters):
        return numbers
    return list(clusters)
