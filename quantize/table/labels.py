"""Rows as they came, each with its cluster."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quantize.cluster.points import NOTHING
from quantize.cluster.tally import Tally
from quantize.kernels import records
from quantize.table import cells
from quantize.table.blocks import record_ends
from quantize.table.centroids import Centroids
from quantize.table.columns import inert, quoted
from quantize.table.parse import Layout, Part
from quantize.text import plain


class Labeled(NamedTuple):
    text: bytes
    tally: Tally
    zero_rows: int  # which the cosine metric left out


class Labeler:
    def __init__(self, model: Centroids, layout: Layout) -> None:
        self._model, self._layout = model, layout
        dialect = layout.dialect
        self._delimiter = dialect.delimiter
        if dialect.delimiter == cells.ONE_COLUMN:
            self._delimiter = ";" if dialect.decimal == "," or dialect.commas else ","
        # After the clusters come the cells of a row that was left out, and of a blank line.
        added = [self._delimiter + quoted(inert(name), self._delimiter) for name in [*model.clusters, ""]] + [""]
        encoded = [cell.encode(layout.encoding, "replace") for cell in added]
        self._cells = np.frombuffer(b"".join(encoded), np.uint8)
        self._starts = np.cumsum([0, *map(len, encoded)], dtype=np.int32)

    def head(self, preamble: list[bytes]) -> bytes:
        """The lines above the rows. The header gains `cluster`, and is rewritten only if a name is not inert."""
        dialect, encoding = self._layout.dialect, self._layout.encoding
        if dialect.header is None:
            return b"".join(preamble)
        line = preamble[dialect.header].decode(encoding, "surrogateescape")
        text = line.rstrip("\r\n")
        ending, names = line[len(text) :], cells.split(text, dialect.delimiter)
        safe = [name if name[:1] == "'" else inert(name) for name in map(plain, names)]
        if safe != names and not any("\ud800" <= letter <= "\udfff" for letter in text):
            text = self._delimiter.join(quoted(name, self._delimiter) for name in safe)
        if len(names) == len(dialect.columns) and dialect.delimiter.strip(" "):
            text += self._delimiter * (dialect.cells - len(names))
        header = f"{text}{self._delimiter}cluster{ending}".encode(encoding, "surrogateescape")
        return b"".join([*preamble[: dialect.header], header, *preamble[dialect.header + 1 :]])

    def label(self, part: Part, with_text: bool) -> Labeled:
        rows, width = part.rows, len(self._model.names)
        labels, tally = self._model.label(
            rows[:, :width], rows[:, width].astype(np.float64) if rows.shape[1] > width else NOTHING
        )
        return Labeled(self._text(part, labels) if with_text else b"", tally, int((labels < 0).sum()))

    def _text(self, part: Part, labels: np.ndarray) -> bytes:
        left_out = len(self._model.centers)
        choices = np.full(len(part.values), left_out, np.int32)
        choices[slice(None) if part.complete is None else part.complete] = np.where(labels < 0, left_out, labels)
        if part.blank is not None:
            choices[part.blank] = left_out + 1
        ends = record_ends(part.text, self._layout.dialect.cell_openers)[0]
        assert len(ends) == len(choices)
        out = np.empty(len(part.text) + int(np.diff(self._starts)[choices].sum()) + 1, np.uint8)
        length = records.append_cells(np.frombuffer(part.text, np.uint8), ends, choices, self._cells, self._starts, out)
        return out[:length].tobytes()
