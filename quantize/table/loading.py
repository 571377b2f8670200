"""Reading a centroid table: one that was saved, one that was edited since, or any table of numbers."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.points import MAX_MAGNITUDE, as_rows, check_finite
from quantize.errors import QuantizeError, reading
from quantize.inputs import Input, read_file
from quantize.options import MAX_K
from quantize.table import columns
from quantize.table.centroids import Centroids, Distance
from quantize.table.options import TableOptions
from quantize.table.sources import LineError, open_source
from quantize.table.sources.memory import column_names
from quantize.table.writers import INPUT_MARK, unmarked
from quantize.text import decoded, plain
from quantize.versions import json_clusters

if TYPE_CHECKING:
    from quantize.table.sources import TableSource

_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks, UTF-16's zeros and blanks


def as_centroids(value: Any) -> Centroids:
    """A table from its path, from what a fit returned, or from (k, d) numbers."""
    if isinstance(value, str | os.PathLike):
        with reading(os.fsdecode(value)):
            data = read_file(value)
            table = _from_json(decoded(data)) if data[:16].lstrip(_BEFORE_TEXT).startswith(b"{") else _from_rows(data)
    elif isinstance(table := getattr(value, "table", value), Centroids):
        return Centroids(table.names, table.centers, table.clusters, table.distance, table.counts, table.errors)
    else:
        centers = as_rows(value, "centers").astype(np.float64)
        check_finite(centers, "centers")
        table = Centroids.of(column_names(value), centers, Distance())
    if len(table.centers) > MAX_K:
        raise QuantizeError(f"has {len(table.centers):,} centers, over the limit of {MAX_K:,}")
    return table


def _from_json(text: str) -> Centroids:
    table = json_clusters(text)
    try:
        names = columns.distinct_names(plain(str(name)) for name in table["columns"])
        centers = np.array([entry["center"] for entry in table["clusters"]], np.float64)
        if not names or centers.shape[1:] != (len(names),) or not (np.abs(centers) <= MAX_MAGNITUDE).all():
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise QuantizeError(
            'is not a centroid table: it needs "columns", and a "center" of as many numbers in each cluster'
        ) from None
    clusters = [plain(str(entry.get("cluster", ""))) for entry in table["clusters"]]
    return Centroids.of(names, centers, Distance.parse(str(table.get("distance") or ""), len(names)), clusters)


def _from_rows(data: bytes) -> Centroids:
    """A table with a `cluster` column is ours, whatever its other columns are called. Any other is just centers."""
    from quantize.table.sources.text import Source as TextSource
    from quantize.table.sources.text import cells

    ours = re.match(rb"cluster([,\t])", data)  # as we wrote it, so nothing is left to detect
    options = TableOptions(delimiter=ours[1].decode(), header=True) if ours else TableOptions()
    entry = Input.of(data)
    source = TextSource(entry, options, hash_is_data=True) if ours else open_source(entry, options)
    written = (
        list(map(columns.plain_name, source.layout.dialect.header_cells)) if isinstance(source, TextSource) else []
    )
    lower, kinds = [name.lower() for name in written], [column.kind for column in source.layout.columns]
    if {"hex", "r", "g", "b"} <= set(lower) and kinds[lower.index("hex")] == "text":
        raise QuantizeError("is a palette, and the input is a table")
    if "cluster" not in lower or not isinstance(source, TextSource):
        source.select()
        source.use(at for at in source.layout.selection.used if kinds[at] != "blank")
        return Centroids.of(source.layout.names, _read(source)[0], Distance())

    # Where a name comes twice, ours are the first `cluster` and the last of the others.
    last = {name: place for place, name in enumerate(lower)}
    own = {"cluster": lower.index("cluster"), "count": last.get("count")}
    if "distance" in last and kinds[last["distance"]] != "number":
        own["distance"] = last["distance"]
    used = [at for at, kind in enumerate(kinds) if kind in ("number", "date") and at not in own.values()]
    if not used:
        raise QuantizeError("has no columns of coordinates")
    source.use(used)
    centers, records = _read(source)
    rows = [cells.split(record, source.layout.dialect.delimiter) for record in records]
    distances = {" ".join(row[at].split()) for row in rows if (at := own.get("distance")) is not None} - {""}
    if len(distances) > 1:
        raise QuantizeError("its rows differ in their distance column")
    names = [written[at].removesuffix(INPUT_MARK * (unmarked(written[at]) in own)) for at in used]
    clusters = [columns.plain_name(row[lower.index("cluster")]) for row in rows]
    return Centroids.of(columns.distinct_names(names), centers, Distance.parse("".join(distances), len(used)), clusters)


def _read(source: TableSource) -> tuple[Floats, list[str]]:
    """Every row's numbers, and its record. No rule leaves a row out."""
    values, texts, line = [], [], source.above_rows().lines
    for piece in source.pieces(None):
        try:
            batches = list(piece.batches(source.layout, "csv"))
        except QuantizeError as fault:
            selection = source.layout.selection
            if not source.revise(fault):
                raise fault.moved(line) if isinstance(fault, LineError) else fault from None
            source.layout = replace(source.layout, selection=selection)
            return _read(source)
        for batch in batches:
            assert batch.records is not None
            values.append(batch.values)
            texts += batch.records.rows()
            line += batch.surroundings.lines
    centers = np.concatenate(values).astype(np.float64)
    if np.isnan(centers).any():
        raise QuantizeError("has a center with a missing value")
    return centers, texts
