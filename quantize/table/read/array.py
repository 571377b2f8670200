"""Sources that are NumPy arrays, whose rows can be reached by number."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from quantize import parallel
from quantize.cluster import stored
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.columns import Column, Selection
from quantize.table.read import TOTAL_WORDS, ArrowTable, Batch, Layout, Piece, Schema, Surroundings, TableSource
from quantize.table.read.settings import ReadSettings

# Wide rows come in larger batches, since labeling one prepares every center, however few its rows are.
WIDE_BATCH_ROWS, MAX_BATCH_CELLS = 2048, 1 << 20


class ArrayTable:
    """(n, d) numbers, or n records with named fields."""

    def __init__(self, array: NDArray[Any]) -> None:
        check_array(array.shape, array.dtype)
        self._fields, self.n_rows, self.named = array.dtype.names, len(array), bool(array.dtype.names)
        self.array = array if self._fields else array.reshape(len(array), -1)
        if self._fields:
            names = columns.distinct_names(columns.plain_name(name.strip()) for name in self._fields)
            numeric = [array.dtype[name].kind in "biuf" for name in self._fields]
        else:
            names, numeric = columns.default_names(self.array.shape[1]), [True] * self.array.shape[1]
        self.columns: Sequence[Column] = [
            Column(name, "number" if flag else "text") for name, flag in zip(names, numeric, strict=True)
        ]

    def numbers(self, rows: slice, places: Sequence[int]) -> NDArray[Any]:
        """These rows and columns as (rows, columns) real numbers."""
        some = self.array[rows]
        if text := [self.columns[place].name for place in places if self.columns[place].kind != "number"]:
            raise QuantizeError(f"column {text[0]} does not hold numbers")
        if self._fields and places:
            return np.column_stack([some[self._fields[place]] for place in places])
        if not places:
            return np.empty((len(some), 0))
        return some if list(places) == list(range(len(self.columns))) else some[:, list(places)]

    def arrow(self, rows: slice) -> ArrowTable:
        """These rows as typed columns."""
        some = self.array[rows]
        some = some.astype(some.dtype.newbyteorder("="), copy=False)
        parts = [some[name] for name in self._fields] if self._fields else np.ascontiguousarray(some.T)
        arrays = [pyarrow.array(_for_arrow(part)) for part in parts]
        return pyarrow.table(arrays, [column.name for column in self.columns])

    def last_words(self) -> list[str]:
        return [cell for cell in self.array[-1].tolist() if isinstance(cell, str)]


def _batch_spans(n_rows: int, width: int) -> list[slice]:
    return parallel.spans(n_rows, min(max(parallel.SHARD_CELLS, WIDE_BATCH_ROWS * width), MAX_BATCH_CELLS), width)


def _for_arrow(column: NDArray[Any]) -> Any:
    if column.dtype.kind == "f" and column.ndim == 1:
        return column.astype(np.float32 if column.itemsize <= 4 else np.float64, copy=False)
    return column if column.dtype.kind in "biuU" and column.ndim == 1 else list(map(str, column))


def check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse an array that is no table, or too wide a one."""
    if not all(shape) or not 1 <= len(shape) <= (1 if dtype.names else 2):
        raise QuantizeError(f"holds an array of shape {shape}, and a table is (rows, columns) with a row at least")
    if not dtype.names and dtype.kind not in "biuf":
        raise QuantizeError(f"holds {dtype}, not real numbers")
    columns.check_width(len(dtype.names) if dtype.names else shape[-1] if len(shape) == 2 else 1)


class ArraySource(TableSource):
    n_rows: int

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        table = self.table()
        self.named, self.n_rows = table.named, table.n_rows
        self.layout = Layout(tuple(table.columns), Selection(()), settings.missing)

    @abstractmethod
    def table(self) -> ArrayTable:
        """Open the table. This is called again for each pass, and on each worker."""

    def bytes_per_row(self) -> float | None:
        """About how much of the file a row takes, or None if a worker cannot begin in the middle."""
        return None

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        if remote_bytes is None:
            table = self.table()
            return (RowRange(table, span) for span in _batch_spans(self.n_rows, len(table.columns)))
        row_bytes = self.bytes_per_row()
        size = self.n_rows if row_bytes is None else max(1, int(remote_bytes / row_bytes))
        return (RowRange(self, slice(start, min(start + size, self.n_rows))) for start in range(0, self.n_rows, size))

    def pieces_at_once(self, slots: int) -> int:
        is_wide = len(self.layout.columns) * WIDE_BATCH_ROWS > parallel.SHARD_CELLS
        return slots if is_wide else super().pieces_at_once(slots)

    def whole_array(self) -> NDArray[Any] | None:
        array, every = self.table().array, tuple(range(len(self.layout.columns)))
        return (
            array
            if stored.can_stay(array) and self.layout.selection == (every, None) and not any(self.layout.missing)
            else None
        )

    def is_widest(self, schema: Schema) -> bool:
        return True

    def calls_last_row_total(self) -> bool:
        return any(map(TOTAL_WORDS.search, self.table().last_words()))


class RowRange(NamedTuple):
    owner: ArrayTable | ArraySource  # a source travels to a worker, and opens its table there
    rows: slice

    def batches(self, layout: Layout, row_format: str | None) -> Iterator[Batch]:
        table = self.owner.table() if isinstance(self.owner, ArraySource) else self.owner
        for span in _batch_spans(self.rows.stop - self.rows.start, len(table.columns)):
            rows = slice(self.rows.start + span.start, self.rows.start + span.stop)
            numbers = table.numbers(rows, layout.selection.parsed)
            values = stored.widened(numbers)
            says_total = False if table.named else None  # a bare array is a matrix, which has no row of totals
            records = table.arrow(rows) if row_format else None
            yield Batch(layout.checked(values), records, says_total, Surroundings(len(values)))
