"""The library's functions for tables. docs/library.md describes them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from quantize import outputs
from quantize.errors import QuantizeError
from quantize.executor import open_executor
from quantize.inputs import Input
from quantize.options import choose_format
from quantize.table import pipeline
from quantize.table.centroids import Centroids
from quantize.table.columns import distinct_names, plain_name
from quantize.table.saved.loading import as_centroids
from quantize.table.model import Model
from quantize.table.options import TableOptions
from quantize.table.read.memory import has_columns
from quantize.table.saved.writers import TABLE_WRITERS


def reduce_table(source: Any, k: int | range | str | None = None, **options: Any) -> Model:
    """Do what the command does to a table: a path, bytes, a DataFrame, an Arrow table or an array.

    A list of paths or tables is one table, as under `shared`. The options are the command's, as keywords. Raises
    `QuantizeError` on input or options that cannot be used.
    """
    several = isinstance(source, list | tuple) and len(source) > 0 and all(map(_is_table, source))
    return _reduce(list(map(Input.of, source if several else [source])), {"k": k, **options}, None)


def load_table(path: str | os.PathLike[str]) -> Centroids:
    """A centroid table that the command or the library saved. Its `predict` labels as `map` does."""
    return as_centroids(outputs.checked_path(path))


def save_table(result: Any, path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> None:
    """Write what `kmeans`, `reduce_table` or `load_table` gave, in the format of the path's extension, or as CSV."""
    table, target = as_centroids(result), outputs.checked_path(path)
    if columns is not None:
        if not hasattr(columns, "__len__") or len(columns) != len(table.names):
            raise QuantizeError(f"columns must be {len(table.names)} names, one for each column of the centers")
        table = replace(table, names=tuple(distinct_names(plain_name(str(name).strip()) for name in columns)))
    outputs.write(
        target, [TABLE_WRITERS[choose_format("table", "table", None, target, "path").name](table)], force=True
    )


def _is_table(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike) or has_columns(value) or getattr(value, "ndim", 0) == 2


def _reduce(inputs: list[Input], keywords: dict[str, Any], destination: str | None) -> Model:
    options = TableOptions.parse(keywords, destination)
    outputs.Guard(inputs, options, force=True).check_side_outputs()
    lines: list[bytes] = []
    with open_executor(options, inputs) as executor:
        sink = pipeline.RowSink(lambda _, texts: lines.extend(texts), joined=True)
        model = pipeline.reduce(inputs, options, executor, sink, keep_labels=True)
    outputs.write_side_outputs(options, model.table_bytes, model.plot, model.report, force=True)
    if options.emit == "table":
        return model
    again = partial(_reduce, inputs, keywords | dict.fromkeys(("save_table", "report", "plot")))
    return replace(model, labeled_rows=b"".join(lines), reduce_for=again)
