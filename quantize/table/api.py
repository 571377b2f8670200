"""Saved centroid tables, for arrays."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from quantize.cluster.api import Clustering
from quantize.errors import QuantizeError
from quantize.table import centroids
from quantize.table.centroids import Centroids, Distance


def load_table(path: str | os.PathLike[str]) -> Centroids:
    """A centroid table that the command or `save_table` wrote. Its `predict` labels as `--map` does."""
    return centroids.load(Path(path).read_bytes())


def save_table(result: Clustering, path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> None:
    """Write a clustering for `--map` or `load_table`, in its own order: JSON if the path ends so, or else CSV."""
    k, width = result.centers.shape
    names = tuple(f"x{place + 1}" for place in range(width)) if columns is None else tuple(map(str, columns))
    if len(names) != width:
        raise QuantizeError(f"there are {len(names)} names for {width} columns")
    table = Centroids(
        names, result.centers, tuple(map(str, range(k))), Distance(result.metric), result.weights, result.errors
    )
    Path(path).write_bytes(table.to_json() if Path(path).suffix.lower() == ".json" else table.to_csv())
