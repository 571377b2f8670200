"""Reading a centroid table through the sources that read any table, so that it may have been edited and saved again.

A table with a `cluster` column is one of ours, whatever its other columns are called. Any other is just centers.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.centroids import Centroids
from quantize.table.distance import Distance
from quantize.table.escaping import unescape_name
from quantize.table.read.batch import TextRecords
from quantize.table.read.errors import LineError
from quantize.table.read.opening import open_source
from quantize.table.read.settings import ReadSettings
from quantize.table.read.source import TableSource
from quantize.table.read.text import cells
from quantize.table.read.text.source import Source as TextSource
from quantize.table.saved import distance_text, own_columns, row_names
lazy from quantize.table.encoding import Encoding
lazy from quantize.table.saved.mixed_table import read_mixed_table
lazy from quantize.table.scan import TYPED_ROWS
lazy from quantize.table.write.row_types import widest
lazy from quantize.table.write.rows import RowWriter

_PALETTE_COLUMNS = {"hex", "r", "g", "b"}
_PROBED_LABELS = 10_000  # among so many labeled rows, two all but surely share a cluster


class _Rows(NamedTuple):
    """Every row of a source."""

    values: Floats  # (rows, selected columns)
    texts: list[str]  # each row as a record, if those were asked for


def read_rows_as_table(data: bytes) -> Centroids:
    """Return the centroid table in a file of any format that a source reads."""
    source = _open(data)
    if not isinstance(source, TextSource):
        if any(column.name.lower() == "cluster" for column in source.layout.columns):
            return read_rows_as_table(_as_csv(source))
        return _plain_table(source)

    headings = [unescape_name(cell) for cell in source.layout.dialect.preamble.header_cells]
    lowered = [heading.lower() for heading in headings]
    if _PALETTE_COLUMNS.issubset(lowered) and source.layout.columns[lowered.index("hex")].kind == "text":
        raise QuantizeError("is a palette, and the input is a table")
    if _holds_labeled_rows(source, lowered):
        raise QuantizeError("holds labeled rows, not centers; save the centers with --save-table, and give that file")
    if "cluster" in lowered:
        table = _our_table(source, headings)
        # The rows of `--emit members` end so. They are the user's own, and so state no distance.
        holds_members = lowered[-2:] == ["cluster", "count"] and not table.distance.must_be_saved
        return replace(table, is_plain=holds_members)
    return _plain_table(source)


def read_frame_as_table(frame: Any) -> Centroids:
    """Return the centers in a DataFrame or an Arrow table that has other columns too, such as their names."""
    return _plain_table(open_source(Input.of(frame), ReadSettings()))


def _open(data: bytes) -> TableSource:
    as_we_wrote_it = re.match(rb"cluster([,\t])", data)
    if as_we_wrote_it is None:
        return open_source(Input.of(data), ReadSettings())
    # Nothing is left to detect, and a cluster may have been given a name that begins with #.
    settings = ReadSettings(delimiter=as_we_wrote_it[1].decode(), header=True)
    return TextSource(Input.of(data), settings, hash_is_data=True)


def _holds_labeled_rows(source: TextSource, lowered: list[str]) -> bool:
    """Return whether a table, with these headings in lower case, ends as labeled rows do and has a cluster twice."""
    if "cluster" not in lowered[1:]:  # in a table of ours it comes first
        return False
    index = lowered.index("cluster")
    if lowered[index:] not in (["cluster"], ["cluster", "distance"]):
        return False
    clusters = list(islice(_filled_cells(source, index), _PROBED_LABELS))
    return len(set(clusters)) < len(clusters)


def _plain_table(source: TableSource) -> Centroids:
    source.select_columns()
    clusters = _row_names(source)
    layout = source.layout
    source.use_columns(index for index in layout.selection.used if layout.columns[index].kind != "blank")
    names = source.layout.names
    centers = _read_every_row(source, row_format=None).values
    if len(clusters) != len(centers):  # as text, some row passed for a comment
        clusters = []
    return replace(Centroids.of(names, centers, Distance(), clusters), is_plain=True)


def _row_names(source: TableSource) -> list[str]:
    """Return what a table of bare centers calls each one, or nothing if it has no such column."""
    if not row_names.candidates(source.layout.columns):
        return []
    text_source = source if isinstance(source, TextSource) else _open(_as_csv(source))
    assert isinstance(text_source, TextSource)
    selection = text_source.layout.selection
    text_source.use_columns([])
    records = _read_every_row(text_source, row_format="csv").texts
    text_source.layout = replace(text_source.layout, selection=selection)
    rows = [cells.split(record, text_source.layout.dialect.delimiter) for record in records]
    return row_names.find(text_source.layout.columns, rows)


def _our_table(source: TextSource, headings: list[str]) -> Centroids:
    kinds = [column.kind for column in source.layout.columns]
    own = _find_own_columns([heading.lower() for heading in headings], kinds)
    stated_distance = next(_filled_cells(source, own["distance"]), "") if "distance" in own else ""
    is_mixed = distance_text.is_mixed(stated_distance)
    if is_mixed and "shares" in headings:
        own["shares"] = headings.index("shares")
    others = [index for index in range(len(headings)) if index not in own.values()]
    used = [index for index in others if kinds[index] in ("number", "date")]
    if is_mixed:  # a column of text is a category, unless someone added it as a note
        stated = distance_text.stated_names(stated_distance)
        is_whole = len(others) == len(stated)
        used = [index for index in others if is_whole or index in used or _name(headings[index], own) in stated]
    if not used:
        raise QuantizeError("has no columns of coordinates")
    source.use_columns([] if is_mixed else used)
    centers, records = _read_every_row(source, row_format="csv")

    dialect = source.layout.dialect
    rows = [cells.split(record, dialect.delimiter) for record in records]
    if is_mixed and any(len(row) < len(headings) for row in rows):  # no column was parsed, so nothing has checked this
        raise QuantizeError("has a row with fewer cells than its header")

    def own_cells(name: str) -> list[str]:
        return [row[own[name]] for row in rows] if name in own else []

    def own_numbers(name: str) -> list[float | None]:
        return [_number(cell, dialect.decimal) for cell in own_cells(name)]

    names = columns.distinct_names(_name(headings[index], own) for index in used)
    distance = own_columns.read_distance(own_cells("distance"), names)
    clusters = list(map(unescape_name, own_cells("cluster")))
    if distance.encoding is None:
        table = Centroids.of(names, centers, distance, clusters)
    else:
        printed = [_mixed_cells([row[index] for index in used], distance.encoding, dialect.decimal) for row in rows]
        table = read_mixed_table(distance, printed, list(map(unescape_name, own_cells("shares"))), clusters)
    if "error" not in own:
        return table
    return own_columns.with_counts_and_errors(table, counts=own_numbers("count"), errors=own_numbers("error"))


def _name(heading: str, own: dict[str, int]) -> str:
    # We always write `count`, so a coordinate of that name has its mark even if the column has been removed since.
    return own_columns.name_under(heading, {*own, "count"})


def _number(cell: str, decimal: str) -> float | None:
    parsed = cells.parse(cell, decimal)
    return None if parsed is None else parsed[0]


def _mixed_cells(texts: list[str], encoding: Encoding, decimal: str) -> list[float | str | None]:
    """Return a center's cells: each amount as a number, or None if it is none, and each category's value."""
    return [
        unescape_name(text) if name in encoding.category_names else _number(text, decimal)
        for name, text in zip(encoding.names, texts, strict=True)
    ]


def _filled_cells(source: TextSource, index: int) -> Iterator[str]:
    """Return the cells in a column that are not empty, which are read as they are asked for."""
    source.use_columns([])
    pieces = source.pieces(remote_bytes=None, row_format="csv")
    batches = (batch for piece in pieces for batch in piece.batches(source.layout, "csv"))
    records = (record for batch in batches if isinstance(batch.records, TextRecords) for record in batch.records.rows())
    rows = (cells.split(record, source.layout.dialect.delimiter) for record in records)
    return (row[index] for row in rows if len(row) > index and row[index])


def _find_own_columns(lowered: list[str], kinds: Sequence[str]) -> dict[str, int]:
    """Return the index of each of our own columns that a table has, given its headings in lower case."""
    # Where a heading comes twice, ours are the first `cluster` and the last of the others.
    own = {"cluster": lowered.index("cluster")}
    last = {heading: index for index, heading in enumerate(lowered)}
    if "count" in last:
        own["count"] = last["count"]
    if "distance" in last and kinds[last["distance"]] != "number":  # a column of numbers is a coordinate
        own["distance"] = last["distance"]
    error_index = columns.fit_error_index(lowered)
    if error_index is not None:
        own["error"] = error_index
    return own


def _as_csv(source: TableSource) -> bytes:
    """Return a table of typed columns as CSV, so that one set of rules reads all our tables."""
    source.select_columns()
    pieces = source.pieces(remote_bytes=None, row_format=TYPED_ROWS)
    tables: list[Any] = [batch.records for piece in pieces for batch in piece.batches(source.layout, TYPED_ROWS)]
    writer = RowWriter("csv", (), (), widest(table.schema for table in tables))
    return writer.header() + b"".join(writer.prepared(table).text for table in tables)


def _read_every_row(source: TableSource, *, row_format: str | None) -> _Rows:
    """Return a source's rows. Unlike a scan, this applies no rule that would leave a row out."""
    values = []
    texts: list[str] = []
    n_lines = source.lines_above_rows().lines
    for piece in source.pieces(remote_bytes=None, row_format=row_format):
        try:
            batches = list(piece.batches(source.layout, row_format))
        except QuantizeError as fault:
            selection = source.layout.selection
            if source.redetect_layout(fault):
                source.layout = replace(source.layout, selection=selection)
                return _read_every_row(source, row_format=row_format)
            if isinstance(fault, LineError):
                raise fault.moved(n_lines) from None
            raise
        for batch in batches:
            values.append(batch.values)
            if isinstance(batch.records, TextRecords):
                texts += batch.records.rows()
            n_lines += batch.line_summary.lines

    centers = np.concatenate(values).astype(np.float64)
    if np.isnan(centers).any():
        raise QuantizeError("has a center with a missing value")
    return _Rows(centers, texts)
