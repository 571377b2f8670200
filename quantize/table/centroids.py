"""The centroid table: the model that a fit leaves, as CSV or JSON."""

from __future__ import annotations

import io
import json
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from quantize.cluster.api import checked_rows, label
from quantize.cluster.options import MAX_K, Floats, Labels, Metric
from quantize.cluster.points import LARGEST, NOTHING, Rows, unit_rows
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError
from quantize.table import cells
from quantize.table.columns import inert, plain_name, quoted
from quantize.table.dialect import Overrides
from quantize.table.parse import records_of
from quantize.table.read import Reader
from quantize.text import encoding_of, plain
from quantize.versions import TABLE_VERSION, json_clusters


@dataclass(frozen=True)
class Distance:
    """How rows are compared: each column is divided by its scale, then, for cosine, each row by its length."""

    metric: Metric = "euclidean"
    scales: tuple[float, ...] = ()

    def __str__(self) -> str:
        words = ["cosine"] * (self.metric == "cosine") + ["standard"] * bool(self.scales)
        return " ".join([*words, *map(repr, self.scales)])

    @staticmethod
    def parse(text: str, width: int) -> Distance:
        words = text.lower().split()
        metric: Metric = "cosine" if words[:1] == ["cosine"] else "euclidean"
        words = words[words[:1] == [metric] :]
        scales = tuple(cells.number(word, ".") or 0 for word in words[1:])
        if words and (
            words[0] != "standard" or len(scales) != width or not all(0 < scale < math.inf for scale in scales)
        ):
            raise QuantizeError(
                f"its distance, {text[:40]!r}, is not `cosine`, or `standard` and a scale for each of {width} columns"
            )
        return Distance(metric, scales)

    def working(self, rows: Rows, overwrite: bool = False) -> tuple[Rows, np.ndarray | None]:
        """Rows in the space where distance is Euclidean, and which have a direction, if that matters."""
        if self.scales:
            rows = np.divide(rows, self.scales, out=rows if overwrite and rows.dtype == np.float64 else None)
        return unit_rows(rows, overwrite) if self.metric == "cosine" else (np.ascontiguousarray(rows), None)

    def printed(self, centers: Floats) -> Floats:
        """Working centers in the input's units."""
        if not self.scales:
            return centers
        centers = centers * self.scales
        centers = unit_rows(centers)[0].astype(np.float64) if self.metric == "cosine" else centers
        # The last digit is noise from scaling there and back.
        return np.array([float(f"{value:.15g}") for value in centers.flat]).reshape(centers.shape)


@dataclass(frozen=True)
class Centroids:
    names: tuple[str, ...]  # of the columns
    centers: Floats  # (k, d), in the input's units
    clusters: tuple[str, ...]  # what each is called: its number, unless someone edited the table
    distance: Distance
    counts: Floats
    errors: Floats  # each cluster's squared error, in the working space

    @cached_property
    def working_centers(self) -> Floats:
        return self.distance.working(self.centers)[0].astype(np.float64)

    def label(self, rows: Rows, weights: Floats = NOTHING) -> tuple[Labels, Tally]:
        """Each row's place in the table, or -1 for a zero row under the cosine metric; and their tally."""
        scaled = rows / self.distance.scales if self.distance.scales else rows
        return label(scaled, weights, self.working_centers, self.distance.metric)

    def predict(self, points: ArrayLike) -> Labels:
        """The row of the table that is nearest to each point, which has the table's columns in their order."""
        return self.label(checked_rows(points, self.centers.shape[1]))[0]

    def tallied(self, tally: Tally) -> Centroids:
        return replace(self, counts=tally.weights, errors=np.maximum(tally.errors, 0))

    def to_csv(self) -> bytes:
        extra = [str(self.distance)] if str(self.distance) else []
        lines = [["cluster", *(quoted(inert(name)) for name in self.names), "count", *["distance"] * len(extra)]]
        for cluster, center, count in zip(self.clusters, self.centers.tolist(), self.counts.tolist(), strict=True):
            lines.append([quoted(inert(cluster)), *map(shortest, center), shortest(count), *extra])
        return "".join(",".join(line) + "\n" for line in lines).encode()

    def to_json(self) -> bytes:
        head = {"version": TABLE_VERSION, "columns": self.names, "distance": str(self.distance) or "euclidean"}
        entries = zip(self.clusters, self.centers.tolist(), self.counts.tolist(), self.errors.tolist(), strict=True)
        clusters = [
            {
                "cluster": int(cluster)
                if cluster.isascii() and cluster.isdigit() and str(int(cluster)) == cluster
                else cluster,
                "center": center,
                "count": int(count) if count.is_integer() else count,
                "error": error,
            }
            for cluster, center, count, error in entries
        ]
        rows = ",\n ".join(map(json.dumps, clusters))
        return f'{json.dumps(head)[:-1]}, "clusters": [\n {rows}\n]}}\n'.encode()


def shortest(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value + 0.0).removesuffix(".0")


def load(data: bytes) -> Centroids:
    """A saved table, or any table of numbers, whose rows are then the centers."""
    if data[:16].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
        names, centers, clusters, distance = _from_json(data.decode(encoding_of(data[: 1 << 16]), "replace"))
    else:
        names, centers, clusters, distance = _from_csv(data)
    if len(centers) > MAX_K:
        raise QuantizeError(f"has {len(centers):,} centers, over the limit of {MAX_K:,}")
    clusters = [plain(cluster) or str(index) for index, cluster in enumerate(clusters or [""] * len(centers))]
    nothing = np.zeros(len(centers))
    return Centroids(tuple(names), centers, tuple(clusters), Distance.parse(distance, len(names)), nothing, nothing)


def _from_json(text: str) -> tuple[list[str], Floats, list[str], str]:
    table = json_clusters(text)
    try:
        names = [plain(str(name)) for name in table["columns"]]
        centers = np.array([entry["center"] for entry in table["clusters"]], np.float64)
        if not names or centers.shape[1:] != (len(names),) or not (np.abs(centers) <= LARGEST).all():
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise QuantizeError(
            'is not a centroid table: it needs "columns", and a "center" of as many numbers in each cluster'
        ) from None
    return (
        names,
        centers,
        [str(entry.get("cluster", "")) for entry in table["clusters"]],
        str(table.get("distance") or ""),
    )


def _from_csv(data: bytes) -> tuple[list[str], Floats, list[str], str]:
    reader = Reader(io.BytesIO(data), Overrides())
    columns = reader.layout.dialect.columns
    names = [column.name.lower() for column in columns]
    if {"hex", "r", "g", "b"} <= set(names):
        raise QuantizeError("is a palette, and the input is a table")
    # An input's own columns may have these names too. Ours are the first `cluster` and the last of the others.
    last = {name: place for place, name in enumerate(names)}
    named = names.index("cluster") if "cluster" in names else None
    described = last.get("distance") if "distance" in last and columns[last["distance"]].kind != "number" else None
    if named is not None:
        others = [column for place, column in enumerate(columns) if place not in (named, last.get("count"))]
        if not (coordinates := [column.name for column in others if column.kind == "number"]):
            raise QuantizeError("has no columns of coordinates")
        reader = Reader(io.BytesIO(data), Overrides(), coordinates)
    parts, dialect = list(reader.parts(totals=False)), reader.layout.dialect
    records = (
        record for part in parts for _, record in records_of(part.text, dialect.cell_openers, reader.layout.encoding)
    )
    rows = [row for record in records if any(row := cells.split(record, dialect.delimiter))]
    centers = np.concatenate([part.rows for part in parts]).astype(np.float64)
    if len(centers) != len(rows):
        raise QuantizeError("has a center with a missing value")
    distances = set() if described is None else {" ".join(row[described].split()) for row in rows} - {""}
    if len(distances) > 1:
        raise QuantizeError("its rows differ in their distance column")
    clusters = [] if named is None else [plain_name(row[named]) for row in rows]
    return list(reader.layout.names), centers, clusters, "".join(distances)
