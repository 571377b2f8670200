"""Centroid tables as bytes. docs/formats.md describes them."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from quantize.arrays import Floats
from quantize.errors import QuantizeError
from quantize.table.centroids import Centroids
from quantize.table.columns import MAX_COLUMNS, N_OWN_COLUMNS, inert, quoted
from quantize.table.metrics import NPY_HOLDS_NO_DISTANCE
from quantize.table.saved import distance_text
from quantize.table.write.rows import cluster_value, cluster_values, parquet_file, whole_if_possible
from quantize.versions import TABLE_VERSION

INPUT_MARK = " (input)"  # ends the name of a coordinate that would otherwise be taken for one of our own columns
ERROR_DIGITS = 6  # are plenty to tell drift by, and keep a table easy to read


def shortest(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value + 0.0).removesuffix(".0")


def unmarked(name: str) -> str:
    """A name without any number of INPUT_MARKs, in lower case."""
    while name.endswith(INPUT_MARK):
        name = name.removesuffix(INPUT_MARK)
    return name.lower()


def _own_columns(table: Centroids) -> tuple[dict[str, list[Any]], list[str]]:
    """Our own columns, of which `cluster` stands before the coordinates; and the coordinates' names."""
    own = {"cluster": cluster_values(table.clusters), "count": whole_if_possible(table.counts).tolist()}
    if table.distance.is_recorded:
        own["distance"] = [distance_text.spelled(table.distance, table.names)] * len(table.centers)
    own["error"] = [float(f"{error:.{ERROR_DIGITS}g}") for error in table.errors.tolist()]
    return own, [name + INPUT_MARK * (unmarked(name) in own) for name in table.names]


def check_width(format: str, n_columns: int) -> None:
    if format in ("jsonl", "parquet") and n_columns + N_OWN_COLUMNS > MAX_COLUMNS:
        raise QuantizeError(f"a table of {n_columns:,} columns is too wide for {format}; use npy, json or csv")


def _joined(lines: Iterable[str]) -> bytes:
    """The text, which is held only once: that of many wide centers is three times their size."""
    file = io.BytesIO()
    file.writelines(line.encode() for line in lines)
    return file.getvalue()


def _delimited(table: Centroids, delimiter: str) -> bytes:
    own, names = _own_columns(table)

    def line(cluster: str, center: Floats, *figures: float | str) -> str:
        cells, filled = np.full(len(center), "0", object), np.flatnonzero(center)  # those of sparse points are mostly 0
        cells[filled] = list(map(shortest, center[filled].tolist()))
        after = [quoted(figure) if isinstance(figure, str) else shortest(figure) for figure in figures]
        return delimiter.join([_spelled(cluster), *cells.tolist(), *after]) + "\n"

    header = delimiter.join(["cluster", *map(_spelled, names), *list(own)[1:]]) + "\n"
    return _joined(chain([header], map(line, table.clusters, table.centers, *list(own.values())[1:], strict=True)))


def _spelled(text: str) -> str:
    return quoted(inert(text))


def _json_lines(table: Centroids) -> bytes:
    check_width("jsonl", len(table.names))
    own, names = _own_columns(table)
    keys = ["cluster", *names, *list(own)[1:]]
    return _joined(
        json.dumps(dict(zip(keys, [cluster, *(center + 0.0).tolist(), *rest], strict=True))) + "\n"
        for center, cluster, *rest in zip(table.centers, *own.values(), strict=True)
    )


def _parquet(table: Centroids) -> bytes:
    check_width("parquet", len(table.names))
    own, names = _own_columns(table)
    coordinates = dict(zip(names, np.add(table.centers.T, 0.0, order="C"), strict=True))
    return b"".join(parquet_file([pyarrow.table({"cluster": own["cluster"], **coordinates, **own})]))


def _npy(table: Centroids) -> bytes:
    if table.distance.is_recorded:
        raise QuantizeError(f"the table cannot be saved as npy, {NPY_HOLDS_NO_DISTANCE}")
    return b"".join(npy_file([table.centers]))


def npy_file(parts: Sequence[NDArray[Any]]) -> Iterator[bytes]:
    """One array from parts that follow one another along its first axis."""
    header = np.lib.format.header_data_from_array_1_0(parts[0])
    header.update(shape=(sum(map(len, parts)), *parts[0].shape[1:]), fortran_order=False)
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    yield file.getvalue()
    yield from (part.tobytes() for part in parts)


def _json(table: Centroids) -> bytes:
    distance = distance_text.spelled(table.distance, table.names)
    head = {"version": TABLE_VERSION, "columns": table.names, "distance": distance}
    entries = zip(table.clusters, table.centers, table.counts.tolist(), table.errors.tolist(), strict=True)
    clusters = (
        {
            "cluster": cluster_value(name),
            "center": center.tolist(),
            "count": int(count) if count.is_integer() else count,
            "error": error,
        }
        for name, center, count, error in entries
    )
    rows = (f"{',' * bool(at)}\n {json.dumps(cluster)}" for at, cluster in enumerate(clusters))
    return _joined(chain([f'{json.dumps(head)[:-1]}, "clusters": ['], rows, ["\n]}\n"]))


TABLE_WRITERS: dict[str, Callable[[Centroids], bytes]] = {
    "csv": partial(_delimited, delimiter=","),
    "tsv": partial(_delimited, delimiter="\t"),
    "json": _json,
    "jsonl": _json_lines,
    "parquet": _parquet,
    "npy": _npy,
}
