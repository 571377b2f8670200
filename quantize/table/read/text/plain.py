"""The quick path for delimited text, which takes rows that all have the table's cells, with only plain numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy import pyarrow
lazy import pyarrow.compute

from quantize.arrays import Labels, Rows
from quantize.kernels.text.records import find_cells
from quantize.table import arrow_strings, decimals
from quantize.table.read.batch import ArrowArray
from quantize.table.read.text.cells import SPACES, split
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import ROW, RecordIndex


class PlainCells(NamedTuple):
    """The cells of a text's rows."""

    text: bytes
    spans: Labels  # (rows, cells, 2) where each starts and stops
    dialect: Dialect

    @staticmethod
    def find(text: bytes, index: RecordIndex, dialect: Dialect, *, takes_quotes: bool) -> PlainCells | None:
        """Return the cells, or None if a row has too few or too many. Unless it `takes_quotes`, they are mere text."""
        delimiter = dialect.delimiter.encode()
        n_rows = np.count_nonzero(index.kinds == ROW)
        if len(delimiter) > 1 or n_rows * dialect.n_cells > len(text):
            return None
        if dialect.delimiter == SPACES:
            text = text.replace(b"\t", b" ")
        spans = np.empty((n_rows, dialect.n_cells, 2), np.int32)
        if not find_cells(np.frombuffer(text, np.uint8), index.ends, index.kinds, delimiter[0], takes_quotes, spans):
            return None
        return PlainCells(text, spans, dialect)

    @property
    def n_rows(self) -> int:
        return len(self.spans)

    def numbers(self, columns: Sequence[int], missing: frozenset[str], encoding: str) -> Rows | None:
        """Return (rows, columns) values with NaN for `missing` cells, or None if any other is no plain number."""
        words = frozenset(word.encode(encoding, "backslashreplace") for word in missing)

        def parse(indices: Sequence[int]) -> Rows | None:
            return decimals.parse_cells(self.text, self.spans, indices, words=words, decimal=self.dialect.decimal)

        beyond_columns = parse(range(len(self.dialect.columns), self.dialect.n_cells))
        if beyond_columns is None or not np.isnan(beyond_columns).all():
            return None
        return parse(columns)

    def column(self, index: int) -> ArrowArray:
        """Return the bytes of a column's cells, without their quotes."""
        spans = self.spans[:, index]
        cells = arrow_strings.cut_out(self.text, spans).view(pyarrow.binary())
        starts, stops = spans.T
        has_quotes = (np.frombuffer(self.text, np.uint8)[starts] == ord('"')) & (starts < stops)
        if not has_quotes.any():
            return cells
        texts = (cell.decode(errors="surrogateescape") for cell in cells.filter(has_quotes).to_pylist())
        unquoted = [split(text, self.dialect.delimiter)[0].encode(errors="surrogateescape") for text in texts]
        return pyarrow.compute.replace_with_mask(cells, has_quotes, pyarrow.array(unquoted, pyarrow.binary()))
