"""Centroid tables and labeled rows as bytes. docs/formats.md describes them."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from quantize.arrays import Labels, Uint8s
from quantize.kernels import records as kernel
from quantize.table.centroids import Centroids
from quantize.table.columns import inert, quoted
from quantize.table.sources import Records
from quantize.versions import TABLE_VERSION

INPUT_MARK = " (input)"  # ends the name of a coordinate that would otherwise be taken for one of our own columns


def shortest(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value + 0.0).removesuffix(".0")


def unmarked(name: str) -> str:
    """A name without any number of INPUT_MARKs, in lower case."""
    while name.endswith(INPUT_MARK):
        name = name.removesuffix(INPUT_MARK)
    return name.lower()


def _delimited(table: Centroids, delimiter: str) -> bytes:
    distance = [str(table.distance)] if table.distance.is_recorded else []
    own = ["cluster", "count", *["distance"] * len(distance)]
    names = [quoted(inert(name + INPUT_MARK * (unmarked(name) in own))) for name in table.names]
    lines = [[own[0], *names, *own[1:]]]
    for cluster, center, count in zip(table.clusters, table.centers.tolist(), table.counts.tolist(), strict=True):
        lines.append([quoted(inert(cluster)), *map(shortest, center), shortest(count), *distance])
    return "".join(delimiter.join(line) + "\n" for line in lines).encode()


def _json(table: Centroids) -> bytes:
    head = {"version": TABLE_VERSION, "columns": table.names, "distance": str(table.distance) or "euclidean"}
    entries = zip(table.clusters, table.centers.tolist(), table.counts.tolist(), table.errors.tolist(), strict=True)
    clusters = [
        {
            "cluster": int(name) if name.isascii() and name.isdigit() and str(int(name)) == name else name,
            "center": center,
            "count": int(count) if count.is_integer() else count,
            "error": error,
        }
        for name, center, count, error in entries
    ]
    rows = ",\n ".join(map(json.dumps, clusters))
    return f'{json.dumps(head)[:-1]}, "clusters": [\n {rows}\n]}}\n'.encode()


TABLE_WRITERS: dict[str, Callable[[Centroids], bytes]] = {
    "csv": partial(_delimited, delimiter=","),
    "tsv": partial(_delimited, delimiter="\t"),
    "json": _json,
}


def labeled_records(records: Records, labels: Labels, clusters: Sequence[str]) -> bytes:
    """The records, each row with one more cell: its cluster's name, or nothing for the label -1."""
    cells, starts = _added_cells(tuple(clusters), records.delimiter, records.encoding)
    choices = np.where(labels < 0, np.int32(len(clusters)), labels)
    if records.is_row is not None:
        rows, choices = choices, np.full(len(records.ends), len(clusters) + 1, np.int32)
        choices[records.is_row] = rows
    out = np.empty(len(records.text) + int(np.diff(starts)[choices].sum()) + 1, np.uint8)
    length = kernel.append_cells(np.frombuffer(records.text, np.uint8), records.ends, choices, cells, starts, out)
    return out[:length].tobytes()


@lru_cache(maxsize=1)
def _added_cells(clusters: tuple[str, ...], delimiter: str, encoding: str) -> tuple[Uint8s, Labels]:
    """What is added to a row of each cluster, to one left out, and to any other line; and where each starts."""
    added = [delimiter + quoted(inert(name), delimiter) for name in [*clusters, ""]] + [""]
    encoded = [cell.encode(encoding, "replace") for cell in added]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)], dtype=np.int32)
