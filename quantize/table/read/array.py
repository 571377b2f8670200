"""The base for sources that are NumPy arrays, in memory or in a file. Any range of their rows can be read alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.cluster import stored
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.columns import Column, Selection
from quantize.table.escaping import unescape_name
from quantize.table.identifiers import holds_identifiers
from quantize.table.read.batch import ArrowArray, ArrowTable, Batch, LineSummary
from quantize.table.read.layout import Layout
from quantize.table.read.settings import ReadSettings
from quantize.table.read.source import Piece, TableSource
from quantize.table.read.total_words import LABEL_COLUMNS, claims_of_cells

# Wide rows come in larger batches, since labeling a batch prepares every center, however few its rows are.
WIDE_BATCH_ROWS = 2048
MAX_BATCH_CELLS = 1 << 20
SAMPLE_ROWS = 100  # that a named column is judged by

_REAL_KINDS = "biuf"  # NumPy's letters for booleans, signed and unsigned integers, and floats


def check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Raise QuantizeError if an array of this shape and type is no table, or too wide a one."""
    max_axes = 1 if dtype.names else 2
    if 0 in shape or not 1 <= len(shape) <= max_axes:
        raise QuantizeError(f"holds an array of shape {shape}, and a table is (rows, columns) with a row at least")
    if dtype.names:
        columns.check_width(len(dtype.names))
    elif dtype.kind not in _REAL_KINDS:
        raise QuantizeError(f"holds {dtype}, not real numbers")
    elif len(shape) == 2:
        columns.check_width(shape[1])


class ArrayTable:
    """An array seen as a table. It holds (rows, columns) or (rows,) numbers, or (rows,) records with named fields."""

    def __init__(self, array: NDArray[Any]) -> None:
        check_array(array.shape, array.dtype)
        self._fields = array.dtype.names
        self.has_names = bool(self._fields)
        if self._fields:
            self.array = array
            names = columns.distinct_names(unescape_name(field.strip()) for field in self._fields)
            self.columns = [_judge(name, array[field]) for name, field in zip(names, self._fields, strict=True)]
        else:
            self.array = array.reshape(len(array), -1)
            self.columns = [Column(name) for name in columns.default_names(self.array.shape[1])]

    def numbers(self, rows: slice, indices: Sequence[int]) -> NDArray[Any]:
        """Return these rows of the columns at `indices`, as (rows, columns) real numbers."""
        for index in indices:
            if self.columns[index].kind != "number":
                raise QuantizeError(f"column {self.columns[index].name} does not hold numbers")
        part = self.array[rows]
        if not indices:
            return np.empty((len(part), 0))
        if self._fields:
            return np.column_stack([part[self._fields[index]] for index in indices])
        if list(indices) == list(range(len(self.columns))):
            return part  # which spares a copy
        return part[:, list(indices)]

    def claims(self, rows: slice) -> Uint8s | None:
        """Return what these rows' labels claim them to be, or None if there are no labels."""
        labels = [field for field in self._fields or () if self.array.dtype[field].kind == "U"][:LABEL_COLUMNS]
        by_column = [claims_of_cells(self.array[field][rows].tolist()) for field in labels]
        return np.bitwise_or.reduce(by_column) if labels else None

    def to_arrow(self, rows: slice) -> ArrowTable:
        """Return these rows, with every column, as an Arrow table."""
        part = self.array[rows]
        part = part.astype(part.dtype.newbyteorder("="), copy=False)  # Arrow takes only the machine's byte order
        if self._fields:
            arrays = [_column_to_arrow(part[field]) for field in self._fields]
        else:
            arrays = [_column_to_arrow(column) for column in np.ascontiguousarray(part.T)]
        return pyarrow.table(arrays, [column.name for column in self.columns])


def _judge(name: str, column: NDArray[Any]) -> Column:
    if column.ndim > 1 or column.dtype.kind not in _REAL_KINDS:
        return Column(name, "text")
    return Column(name, is_identifier=holds_identifiers(name, column[:SAMPLE_ROWS].astype(str).tolist()))


def _column_to_arrow(column: NDArray[Any]) -> ArrowArray:
    """Return a column in its own type or, if Arrow has none for it, as text."""
    if column.ndim == 1 and column.dtype.kind == "f":
        dtype = np.float32 if column.itemsize <= np.dtype(np.float32).itemsize else np.float64
        return pyarrow.array(column.astype(dtype, copy=False))
    if column.ndim == 1 and column.dtype.kind in "biuUmM":
        with suppress(pyarrow.ArrowException):  # it has no unit of minutes or of months
            return pyarrow.array(column)
    return pyarrow.array([str(cell) for cell in column])


class ArraySource(TableSource):
    """A source that is an array. It is given one that is in memory, or else a format overrides `open_table`."""

    n_rows: int

    def __init__(self, source: Input, settings: ReadSettings, held: ArrayTable | None = None) -> None:
        super().__init__(source, settings)
        self.held = held  # the table, if it is in memory and not mapped
        table = self.open_table()
        self.has_names = table.has_names
        self.n_rows = len(table.array)
        self.layout = Layout(tuple(table.columns), Selection(()), settings.missing)

    def open_table(self) -> ArrayTable:
        """Return the array as a table. This is called again for each pass, and on each worker."""
        assert self.held is not None
        return self.held

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        table = self.open_table()
        if remote_bytes is None:
            return (RowRange(table, span) for span in _batch_spans(self.n_rows, len(table.columns)))

        # A table that is held travels whole with each piece, so it is not cut.
        piece_rows = self.n_rows if self.held else max(1, remote_bytes // table.array[:1].nbytes)
        starts = range(0, self.n_rows, piece_rows)
        return (RowRange(self, slice(start, min(start + piece_rows, self.n_rows))) for start in starts)

    def pieces_at_once(self, slots: int) -> int:
        has_large_batches = len(self.layout.columns) * WIDE_BATCH_ROWS > parallel.SHARD_CELLS
        return slots if has_large_batches else super().pieces_at_once(slots)

    def whole_array(self) -> NDArray[Any] | None:
        array = self.open_table().array
        every_column = Selection(used=tuple(range(len(self.layout.columns))))
        if stored.can_stay(array) and self.layout.selection == every_column and not any(self.layout.missing):
            return array
        return None


class RowRange(NamedTuple):
    """A piece of an array."""

    owner: ArrayTable | ArraySource  # a source travels to a worker, and opens its table there
    rows: slice

    def batches(self, layout: Layout, row_format: str | None) -> Iterator[Batch]:
        table = self.owner.open_table() if isinstance(self.owner, ArraySource) else self.owner
        start = self.rows.start
        for span in _batch_spans(self.rows.stop - start, len(table.columns)):
            rows = slice(start + span.start, start + span.stop)
            values = stored.widened(table.numbers(rows, layout.selection.parsed))
            yield Batch(
                values=layout.checked(values),
                records=table.to_arrow(rows) if row_format else None,
                claims=table.claims(rows),
                line_summary=LineSummary(lines=len(values)),
            )


def _batch_spans(n_rows: int, n_columns: int) -> list[slice]:
    """Return the rows of each batch."""
    batch_cells = max(parallel.SHARD_CELLS, WIDE_BATCH_ROWS * n_columns)
    return parallel.spans(n_rows, min(batch_cells, MAX_BATCH_CELLS), n_columns)
