"""Writing a centroid table. docs/formats.md describes the formats.

A table's "own" columns are those that it has beside its coordinates: see `own_columns`.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
lazy import json

import numpy as np
lazy import pyarrow

from quantize.arrays import Floats
from quantize.errors import QuantizeError
from quantize.table.analysis.deferred import DeferredSegments
from quantize.table.centroids import Centroids
from quantize.table.columns import MAX_COLUMNS, N_OWN_COLUMNS
from quantize.table.escaping import escape_formula, quoted
from quantize.table.metrics import NPY_HOLDS_NO_DISTANCE
from quantize.table.read.batch import ArrowTable
from quantize.table.saved import own_columns
from quantize.table.write.values import cluster_value
lazy from quantize.table.analysis.segments import SHEET_NAME, Segments
lazy from quantize.table.saved import distance_text
lazy from quantize.table.write import xlsx
lazy from quantize.table.write.npy import npy_file
lazy from quantize.table.write.parquet import parquet_file
lazy from quantize.versions import MIXED_TABLE_VERSION, TABLE_VERSION


def check_width(format: str, n_columns: int) -> None:
    """Raise QuantizeError if a table of so many coordinates could not be read back from this format."""
    limit = xlsx.MAX_COLUMNS if format == "xlsx" else MAX_COLUMNS
    if format in ("jsonl", "parquet", "xlsx") and n_columns + N_OWN_COLUMNS > limit:
        raise QuantizeError(f"a table of {n_columns:,} columns is too wide for {format}; use npy, json or csv")


def table_file(format: str, table: Centroids, segments: DeferredSegments) -> bytes:
    """Return a run's table in a format. A workbook also has a sheet of what sets the clusters apart."""
    if format == "xlsx":
        return _xlsx(table, segments.get_if_possible())
    return TABLE_WRITERS[format](table)


def _delimited(table: Centroids, delimiter: str) -> bytes:
    """Return CSV or TSV, in which no name can be taken for a formula."""
    own = own_columns.values_by_name(table)
    headings = [_text_cell(own_columns.heading_of(name, own)) for name in table.input_names]
    del own["cluster"]  # the rest come after the coordinates
    center_cells: Iterable[Iterable[str]] = map(_center_cells, table.centers)
    if table.distance.encoding is not None:
        center_cells = (map(_cell, row) for row in table.printed_rows())

    def lines() -> Iterator[str]:
        yield delimiter.join(["cluster", *headings, *own]) + "\n"
        for cluster, cells, *own_values in zip(table.clusters, center_cells, *own.values(), strict=True):
            yield delimiter.join([_text_cell(cluster), *cells, *map(_cell, own_values)]) + "\n"

    return _encoded(lines())


def _cell(value: float | str) -> str:
    return _text_cell(value) if isinstance(value, str) else _number_cell(value)


def _text_cell(text: str) -> str:
    return quoted(escape_formula(text))


def _number_cell(value: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    return repr(value + 0.0).removesuffix(".0")  # adding zero turns -0.0 into 0.0, as for JSON Lines and Parquet


def _center_cells(center: Floats) -> list[str]:
    # The centers of sparse points are very wide and mostly 0, so only their other values are printed one by one.
    cells = np.full(len(center), "0", object)
    nonzero = np.flatnonzero(center)
    cells[nonzero] = [_number_cell(value) for value in center[nonzero].tolist()]
    return list(cells.tolist())


def _json(table: Centroids) -> bytes:
    """Return one JSON document, with a line for each cluster."""
    shares = own_columns.values_by_name(table)["shares"] if table.distance.encoding else []
    head = {
        "version": MIXED_TABLE_VERSION if shares else TABLE_VERSION,
        "columns": table.input_names,
        "distance": distance_text.spelled(table.distance, table.names),
    }

    def pieces() -> Iterator[str]:
        yield json.dumps(head).removesuffix("}") + ', "clusters": ['
        separator = "\n "
        rows = zip(table.clusters, table.printed_rows(), table.counts.tolist(), table.errors.tolist(), strict=True)
        for index, (name, center, count, error) in enumerate(rows):
            cluster = {
                "cluster": cluster_value(name),
                "center": center,
                "count": int(count) if count.is_integer() else count,
                "error": error,
            }
            if shares:
                cluster["shares"] = shares[index]
            yield separator + json.dumps(cluster)
            separator = ",\n "
        yield "\n]}\n"

    return _encoded(pieces())


def _json_lines(table: Centroids) -> bytes:
    check_width("jsonl", len(table.names))
    own = own_columns.values_by_name(table)
    headings = [own_columns.heading_of(name, own) for name in table.input_names]
    clusters = own.pop("cluster")
    keys = ["cluster", *headings, *own]

    def lines() -> Iterator[str]:
        for cluster, center, *own_values in zip(clusters, table.printed_rows(), *own.values(), strict=True):
            values = [cluster, *center, *own_values]
            yield json.dumps(dict(zip(keys, values, strict=True))) + "\n"

    return _encoded(lines())


def _parquet(table: Centroids) -> bytes:
    check_width("parquet", len(table.names))
    return b"".join(parquet_file([_as_arrow(table)]))


def _xlsx(table: Centroids, segments: Segments | None = None) -> bytes:
    check_width("xlsx", len(table.names))
    more_sheets = {} if segments is None else {SHEET_NAME: segments.sheet_rows()}
    rows = _as_arrow(table)
    return b"".join(xlsx.workbook_file([rows], more_sheets, computed=set(rows.column_names)))


def _as_arrow(table: Centroids) -> ArrowTable:
    own = own_columns.values_by_name(table)
    headings = [own_columns.heading_of(name, own) for name in table.input_names]
    clusters = own.pop("cluster")
    encoding = table.distance.encoding
    by_column = np.add(table.centers.T, 0.0, order="C") if encoding is None else encoding.printed_columns(table.centers)
    coordinates = dict(zip(headings, by_column, strict=True))
    return pyarrow.table({"cluster": clusters, **coordinates, **own})


def _npy(table: Centroids) -> bytes:
    if not table.distance.suits_bare_array:
        raise QuantizeError(f"the table cannot be saved as npy, {NPY_HOLDS_NO_DISTANCE}")
    return b"".join(npy_file([table.centers]))


def _encoded(pieces: Iterable[str]) -> bytes:
    """Return the pieces as UTF-8. The text is held only once, since that of wide centers is three times their size."""
    file = io.BytesIO()
    file.writelines(piece.encode() for piece in pieces)
    return file.getvalue()


# By the format's name in quantize.formats.
TABLE_WRITERS: dict[str, Callable[[Centroids], bytes]] = {
    "csv": partial(_delimited, delimiter=","),
    "tsv": partial(_delimited, delimiter="\t"),
    "json": _json,
    "jsonl": _json_lines,
    "parquet": _parquet,
    "xlsx": _xlsx,
    "npy": _npy,
}
