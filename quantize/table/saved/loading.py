"""Reading a centroid table: one that was saved, one that was edited since, or any table of numbers."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.params import MAX_K
from quantize.cluster.points import MAX_MAGNITUDE, as_rows, check_finite
from quantize.errors import QuantizeError, reading
from quantize.inputs import Input, read_file
from quantize.table import columns
from quantize.table.centroids import Centroids, Distance
from quantize.table.metrics import Metric
from quantize.table.read import LineError, open_source
from quantize.table.read.memory import column_names
from quantize.table.read.settings import ReadSettings
from quantize.table.saved import distance_text
from quantize.table.saved.writers import INPUT_MARK, unmarked
from quantize.table.write.row_types import TYPED_ROWS, widest
from quantize.table.write.rows import RowWriter
from quantize.text import decoded, plain, split_cells
from quantize.versions import json_clusters
lazy from quantize.table.read import TableSource
lazy from quantize.table.read.text import Source as TextSource
lazy from quantize.table.read.text import cells

_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks, UTF-16's zeros and blanks


def as_centroids(value: Any, metric: Metric = "euclidean") -> Centroids:
    """A table from its path, from what a fit returned, or from (k, d) numbers.

    Under the geo `metric`, a table of bare numbers is one of places.
    """
    if isinstance(value, str | os.PathLike):
        with reading(os.fsdecode(value)):
            data = read_file(value)
            return _checked(_from_json(decoded(data)) if _is_json(data) else _wide(data) or _from_rows(data), metric)
    if isinstance(table := getattr(value, "table", value), Centroids):
        fields = table.names, table.centers, table.clusters, table.distance, table.counts, table.errors
        return _checked(Centroids(*fields, is_plain=table.is_plain), metric)
    centers = as_rows(value, "centers").astype(np.float64)
    check_finite(centers, "centers")
    return _checked(_plain(column_names(value), centers), metric)


def _checked(table: Centroids, metric: Metric) -> Centroids:
    if len(table.centers) > MAX_K:
        raise QuantizeError(f"has {len(table.centers):,} centers, over the limit of {MAX_K:,}")
    return table.on_globe() if table.distance.metric == "geo" or (metric == "geo" and table.is_plain) else table


def _plain(names: Sequence[str] | None, centers: Floats) -> Centroids:
    return replace(Centroids.of(names, centers, Distance()), is_plain=True)


def _is_json(data: bytes) -> bool:
    """Whether a file is one JSON document, rather than rows of any kind."""
    if not data[:16].lstrip(_BEFORE_TEXT).startswith(b"{"):
        return False
    first = data.lstrip(_BEFORE_TEXT).partition(b"\n")[0].replace(b"\0", b"").rstrip()
    return not first.endswith(b"}") or re.search(rb'"clusters"\s*:\s*\[', first) is not None


def _from_json(text: str) -> Centroids:
    table = json_clusters(text)
    try:
        names = columns.distinct_names(plain(str(name)) for name in table["columns"])
        centers = np.array([entry["center"] for entry in table["clusters"]], np.float64)
        if not names or centers.shape[1:] != (len(names),) or not (np.abs(centers) <= MAX_MAGNITUDE).all():
            raise ValueError
    except KeyError, TypeError, ValueError:
        raise QuantizeError(
            'is not a centroid table: it needs "columns", and a "center" of as many numbers in each cluster'
        ) from None
    clusters = [plain(str(entry.get("cluster", ""))) for entry in table["clusters"]]
    found = Centroids.of(names, centers, distance_text.parse(str(table.get("distance") or ""), names), clusters)
    return _with_fit(found, [(entry.get("count"), entry.get("error")) for entry in table["clusters"]])


def _with_fit(table: Centroids, figures: Sequence[Sequence[Any]]) -> Centroids:
    """The table with each cluster's count and error, if it has them all. An edited table need not."""
    with suppress(TypeError, ValueError, OverflowError):
        numbers = np.array([(float(count), float(error)) for count, error in figures])
        if (np.isfinite(numbers) & (numbers >= 0)).all():
            return replace(table, counts=numbers[:, 0], errors=numbers[:, 1])
    return table


def _wide(data: bytes) -> Centroids | None:
    """The centers of sparse points, as we wrote them, which have more columns than any source reads; or else None."""
    try:
        if data.startswith(b"\x93NUMPY"):
            array = np.load(io.BytesIO(data))
            return as_centroids(array) if array.ndim == 2 and array.shape[1] > columns.MAX_COLUMNS else None
    except ValueError, EOFError, SyntaxError, MemoryError:
        return None  # its source names the fault
    ours = re.match(rb"cluster([,\t])x1\1[^\n]*\1x(\d+)\1count(\1distance)?(\1error)?\r?\n", data)
    if not ours or (width := int(ours[2])) <= columns.MAX_COLUMNS:
        return None
    centers, clusters, distances, figures = [], [], set(), []
    own_names = ["count", *(cell[1:].decode() for cell in ours.group(3, 4) if cell)]
    for number, line in enumerate(data[ours.end() :].decode(errors="replace").strip().splitlines(), 2):
        cluster, *cells = split_cells(line, ours[1].decode()) if '"' in line else line.split(ours[1].decode())
        try:
            centers.append(np.array(cells[:width], np.float64).reshape(width))
        except ValueError:
            raise QuantizeError(f"line {number} does not have {width:,} numbers") from None
        clusters.append(columns.plain_name(cluster))
        own = dict(zip(own_names, cells[width:], strict=False))
        distances.add(own.get("distance", ""))
        figures.append((own.get("count"), own.get("error")))
    names = columns.default_names(width)
    table = Centroids.of(names, as_centroids(centers).centers, _one_distance(distances, names), clusters)
    return _with_fit(table, figures)


def _one_distance(texts: set[str], names: Sequence[str]) -> Distance:
    if len(texts := texts - {""}) > 1:
        raise QuantizeError("its rows differ in their distance column")
    return distance_text.parse("".join(texts), names)


def _from_rows(data: bytes) -> Centroids:
    """A table with a `cluster` column is ours, whatever its other columns are called. Any other is just centers."""
    ours = re.match(rb"cluster([,\t])", data)  # as we wrote it, so nothing is left to detect
    settings = ReadSettings(delimiter=ours[1].decode(), header=True) if ours else ReadSettings()
    entry = Input.of(data)
    source = TextSource(entry, settings, hash_is_data=True) if ours else open_source(entry, settings)
    if not isinstance(source, TextSource) and "cluster" in (column.name.lower() for column in source.layout.columns):
        return _from_rows(_as_csv(source))
    written = (
        list(map(columns.plain_name, source.layout.dialect.header_cells)) if isinstance(source, TextSource) else []
    )
    lower, kinds = [name.lower() for name in written], [column.kind for column in source.layout.columns]
    if {"hex", "r", "g", "b"} <= set(lower) and kinds[lower.index("hex")] == "text":
        raise QuantizeError("is a palette, and the input is a table")
    if "cluster" not in lower or not isinstance(source, TextSource):
        source.select()
        source.use(at for at in source.layout.selection.used if kinds[at] != "blank")
        return _plain(source.layout.names, _read(source, None)[0])

    # Where a name comes twice, ours are the first `cluster` and the last of the others.
    last = {name: place for place, name in enumerate(lower)}
    own = {"cluster": lower.index("cluster"), "count": last.get("count")}
    if "distance" in last and kinds[last["distance"]] != "number":
        own["distance"] = last["distance"]
    if (error := columns.fit_error_place(lower)) is not None:
        own["error"] = error
    used = [at for at, kind in enumerate(kinds) if kind in ("number", "date") and at not in own.values()]
    if not used:
        raise QuantizeError("has no columns of coordinates")
    source.use(used)
    centers, records = _read(source, "csv")
    rows = [cells.split(record, source.layout.dialect.delimiter) for record in records]
    distances = {row[at] for row in rows if (at := own.get("distance")) is not None}
    names = columns.distinct_names(written[at].removesuffix(INPUT_MARK * (unmarked(written[at]) in own)) for at in used)
    clusters = [columns.plain_name(row[lower.index("cluster")]) for row in rows]
    table = Centroids.of(names, centers, _one_distance(distances, names), clusters)
    if error is None:
        return table
    decimal = source.layout.dialect.decimal
    return _with_fit(table, [(_number(row[last["count"]], decimal), _number(row[error], decimal)) for row in rows])


def _number(cell: str, decimal: str) -> float | None:
    found = cells.parse(cell, decimal)
    return None if found is None else found[0]


def _as_csv(source: TableSource) -> bytes:
    """A table of typed columns, as the CSV that would be read by the same rules."""
    source.select()
    pieces = source.pieces(None, TYPED_ROWS)
    tables = [batch.records for piece in pieces for batch in piece.batches(source.layout, TYPED_ROWS)]
    writer = RowWriter("csv", (), (), widest(table.schema for table in tables))  # type: ignore[union-attr]
    return writer.header() + b"".join(writer.prepared(table).text for table in tables)


def _read(source: TableSource, row_format: str | None) -> tuple[Floats, list[str]]:
    """Every row's numbers and, given a format, its text. No rule leaves a row out."""
    texts: list[str] = []
    values, line = [], source.above_rows().lines
    for piece in source.pieces(None, row_format):
        try:
            batches = list(piece.batches(source.layout, row_format))
        except QuantizeError as fault:
            selection = source.layout.selection
            if not source.revise(fault):
                raise fault.moved(line) if isinstance(fault, LineError) else fault from None
            source.layout = replace(source.layout, selection=selection)
            return _read(source, row_format)
        for batch in batches:
            values.append(batch.values)
            texts += batch.records.rows() if batch.records else []
            line += batch.surroundings.lines
    centers = np.concatenate(values).astype(np.float64)
    if np.isnan(centers).any():
        raise QuantizeError("has a center with a missing value")
    return centers, texts
