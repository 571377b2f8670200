"""Loading the centroid table that an option or a caller names: a file, an earlier result, or bare numbers."""

import io
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from quantize import signatures
from quantize.arrays import Floats
from quantize.cluster.params import MAX_K
from quantize.cluster.validation import MAX_MAGNITUDE, as_rows, check_finite
from quantize.errors import QuantizeError, reading
from quantize.inputs import read_file
from quantize.table import columns
from quantize.table.centroids import Centroids, fields_of
from quantize.table.escaping import unescape_name
from quantize.table.metrics import Metric
from quantize.table.read.memory import column_names
from quantize.table.saved import distance_text, own_columns
from quantize.text import decoded, plain, split_cells
from quantize.versions import json_clusters
lazy from quantize.table.saved.from_rows import read_frame_as_table, read_rows_as_table
lazy from quantize.table.saved.mixed_table import read_mixed_table

_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # the bytes of byte order marks, UTF-16's zeros, and blanks
_JSON_HEAD_BYTES = 16  # a JSON document's opening brace is looked for within these
# The header that we write for centers whose columns have no names.
_UNNAMED_HEADER = (
    rb"cluster(?P<delimiter>[,\t])x1(?P=delimiter)[^\n]*(?P=delimiter)x(?P<width>\d+)"
    rb"(?P=delimiter)(?P<own>count(?:(?P=delimiter)distance)?(?:(?P=delimiter)error)?)\r?\n"
)


def as_centroids(value: Any, metric: Metric = "euclidean") -> Centroids:
    """Return a table from its path, from what a fit returned, or from (k, d) numbers.

    Under the geo `metric`, a table of bare numbers is taken for one of places.
    """
    if isinstance(value, str | os.PathLike):
        with reading(os.fsdecode(value)):
            return _checked(_from_file(read_file(value)), metric)
    table = getattr(value, "table", value)  # the result of `kmeans` has one
    if isinstance(table, Centroids):
        return _checked(Centroids(**fields_of(table)), metric)  # without the labels and all else that a model holds
    names = column_names(value)
    try:
        table = Centroids.plain(names, _as_centers(value))
    except QuantizeError:
        if names is None:
            raise
        table = read_frame_as_table(value)
    return _checked(table, metric)


def _checked(table: Centroids, metric: Metric) -> Centroids:
    if table.is_plain and len(table.centers) > MAX_K:  # one of ours may have more, from a radius
        raise QuantizeError(f"has {len(table.centers):,} centers, over the limit of {MAX_K:,}")
    if table.distance.metric == "geo" or (metric == "geo" and table.is_plain):
        return table.on_globe()
    return table


def _as_centers(numbers: Any) -> Floats:
    centers = as_rows(numbers, "centers").astype(np.float64)
    check_finite(centers, "centers")
    return centers


def _from_file(data: bytes) -> Centroids:
    if _is_json_document(data):
        return _from_json(decoded(data))
    # The centers of sparse points may have more columns than any source reads.
    return _from_wide_array(data) or _from_wide_text(data) or read_rows_as_table(data)


def _is_json_document(data: bytes) -> bool:
    """Return whether a file is one JSON document, and not JSON Lines or any other kind of rows."""
    if not data[:_JSON_HEAD_BYTES].lstrip(_BEFORE_TEXT).startswith(b"{"):
        return False
    first_line = data.lstrip(_BEFORE_TEXT).partition(b"\n")[0]
    first_line = first_line.replace(b"\0", b"").rstrip()
    is_whole_record = first_line.endswith(b"}")
    return not is_whole_record or re.search(rb'"clusters"\s*:\s*\[', first_line) is not None


def _from_json(text: str) -> Centroids:
    document = json_clusters(text)
    entries = document["clusters"]
    stated_distance = str(document.get("distance") or "")
    is_mixed = distance_text.is_mixed(stated_distance)
    malformed = 'is not a centroid table: it needs "columns", and a "center" of as many numbers in each cluster'
    try:
        names = columns.distinct_names(plain(str(name)) for name in document["columns"])
        centers = np.array([entry["center"] for entry in entries], object if is_mixed else np.float64)
    except KeyError, TypeError, ValueError:
        raise QuantizeError(malformed) from None
    if not names or centers.shape[1:] != (len(names),) or not (is_mixed or (np.abs(centers) <= MAX_MAGNITUDE).all()):
        raise QuantizeError(malformed)

    distance = distance_text.parse(stated_distance, names)
    clusters = [plain(str(entry.get("cluster", ""))) for entry in entries]
    if is_mixed:
        shares = [str(entry.get("shares") or "") for entry in entries]
        table = read_mixed_table(distance, centers.tolist(), shares, clusters)
    else:
        table = Centroids.of(names, centers, distance, clusters)
    return own_columns.with_counts_and_errors(
        table,
        counts=[entry.get("count") for entry in entries],
        errors=[entry.get("error") for entry in entries],
    )


def _from_wide_array(data: bytes) -> Centroids | None:
    """Return the table in a .npy file that is too wide for a source, or None for any other file."""
    if not signatures.matches(signatures.NPY, data):
        return None
    try:
        array = np.load(io.BytesIO(data))
        if array.ndim == 2 and array.shape[1] > columns.MAX_COLUMNS:
            return Centroids.plain(None, _as_centers(array))
    except ValueError, EOFError, SyntaxError, MemoryError:
        pass  # the format's source will name the fault
    return None


def _from_wide_text(data: bytes) -> Centroids | None:
    """Return the table in a CSV or TSV file of ours that is too wide for a source, or None for any other file."""
    header = re.match(_UNNAMED_HEADER, data)
    if header is None or int(header["width"]) <= columns.MAX_COLUMNS:
        return None
    width = int(header["width"])
    delimiter = header["delimiter"].decode()
    own_names = header["own"].decode().split(delimiter)

    clusters = []
    centers = []
    own_cells = []  # for each row, by the column's name
    for line_number, (cluster, *cells) in enumerate(_split_lines(data[header.end() :], delimiter), start=2):
        try:
            centers.append(np.array(cells[:width], np.float64).reshape(width))
        except ValueError:
            raise QuantizeError(f"line {line_number} does not have {width:,} numbers") from None
        clusters.append(unescape_name(cluster))
        own_cells.append(dict(zip(own_names, cells[width:], strict=False)))

    names = columns.default_names(width)
    distance = own_columns.read_distance((row.get("distance", "") for row in own_cells), names)
    return own_columns.with_counts_and_errors(
        Centroids.of(names, _as_centers(centers), distance, clusters),
        counts=[row.get("count") for row in own_cells],
        errors=[row.get("error") for row in own_cells],
    )


def _split_lines(data: bytes, delimiter: str) -> Iterator[list[str]]:
    for line in data.decode(errors="replace").strip().splitlines():
        if '"' in line:
            yield split_cells(line, delimiter)
        else:
            yield line.split(delimiter)  # which is much faster on so many cells
