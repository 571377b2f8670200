"""The library's functions for tables."""

import os
from collections.abc import Sequence
from typing import Any

from quantize import outputs
from quantize.api.model import CentroidTable, Model, as_inputs, make_model
from quantize.errors import QuantizeError
from quantize.output_settings import choose_format
from quantize.table.centroids import fields_of
from quantize.table.columns import distinct_names
from quantize.table.escaping import unescape_name
from quantize.table.saved.loading import as_centroids
from quantize.table.saved.writers import TABLE_WRITERS


def reduce_table(source: Any, k: int | range | str | None = None, **options: Any) -> Model:
    """Do what the command does to a table: a path, bytes, a DataFrame, an Arrow table or an array.

    A list of paths or tables is one table, as under `shared`. The options are the command's, as keywords. Raises
    `QuantizeError` on input or options that cannot be used.
    """
    return make_model(as_inputs(source), {"k": k, **options})


def load_table(path: str | os.PathLike[str]) -> CentroidTable:
    """Return a centroid table that the command or the library saved. Its `predict` labels rows as `map` does."""
    return CentroidTable(**fields_of(as_centroids(outputs.checked_path(path))))


def save_table(result: Any, path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> None:
    """Write what `kmeans`, `reduce_table` or `load_table` gave, in the format of the path's extension, or as CSV.

    `columns` gives the table other names for its columns.
    """
    table = as_centroids(result)
    target = outputs.checked_path(path)
    if columns is not None:
        if not hasattr(columns, "__len__") or len(columns) != len(table.input_names):
            raise QuantizeError(f"columns must be {len(table.input_names)} names, one for each column of the centers")
        names = distinct_names(unescape_name(str(name).strip()) for name in columns)
        table = table.renamed(names)
    chosen = choose_format("table", emit="table", path=target)
    outputs.save(target, TABLE_WRITERS[chosen.name](table))
