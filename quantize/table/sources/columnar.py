"""Sources whose columns have types, and whose rows can be reached by number. A format need only give a `Table`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Rows
from quantize.cluster.points import MAX_MAGNITUDE
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.columns import Column, Selection, inert, quoted
from quantize.table.options import TableOptions
from quantize.table.sources import TOTAL_WORDS, Batch, Layout, Piece, Records, TableSource

DELIMITERS = {"csv": ",", "tsv": "\t"}


class Table(Protocol):
    n_rows: int
    columns: Sequence[Column]
    named: bool  # its columns have names of their own

    def numbers(self, rows: slice, places: Sequence[int]) -> NDArray[Any]:
        """These rows and columns as (rows, columns) real numbers, with NaN for no value."""
        ...

    def cells(self, rows: slice) -> Sequence[Sequence[Any]]:
        """These rows as Python values."""
        ...


class ArrayTable:
    """(n, d) numbers, or n records with named fields."""

    def __init__(self, array: NDArray[Any]) -> None:
        check_array(array.shape, array.dtype)
        self._fields, self.n_rows, self.named = array.dtype.names, len(array), bool(array.dtype.names)
        self._array = array if self._fields else array.reshape(len(array), -1)
        if self._fields:
            names = columns.distinct_names(columns.plain_name(name.strip()) for name in self._fields)
            numeric = [array.dtype[name].kind in "biuf" for name in self._fields]
        else:
            names, numeric = columns.default_names(self._array.shape[1]), [True] * self._array.shape[1]
        self.columns: Sequence[Column] = [
            Column(name, "number" if flag else "text") for name, flag in zip(names, numeric, strict=True)
        ]

    def numbers(self, rows: slice, places: Sequence[int]) -> NDArray[Any]:
        some = self._array[rows]
        if text := [self.columns[place].name for place in places if self.columns[place].kind != "number"]:
            raise QuantizeError(f"column {text[0]} does not hold numbers")
        if self._fields:
            return np.column_stack([some[self._fields[place]] for place in places])
        return some if list(places) == list(range(len(self.columns))) else some[:, list(places)]

    def cells(self, rows: slice) -> Sequence[Sequence[Any]]:
        return self._array[rows].tolist()  # type: ignore[no-any-return]


def check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse an array that is no table, or too wide a one."""
    if not all(shape) or not 1 <= len(shape) <= (1 if dtype.names else 2):
        raise QuantizeError(f"holds an array of shape {shape}, and a table is (rows, columns) with a row at least")
    if not dtype.names and dtype.kind not in "biuf":
        raise QuantizeError(f"holds {dtype}, not real numbers")
    columns.check_width(len(dtype.names) if dtype.names else shape[-1] if len(shape) == 2 else 1)


class ColumnarSource(TableSource):
    def __init__(self, source: Input, options: TableOptions) -> None:
        super().__init__(source, options)
        if options.skip:
            raise QuantizeError("is not text, so it has no lines to --skip")
        table = self.table()
        self.named, self._n_rows = table.named, table.n_rows
        self.layout = Layout(tuple(table.columns), Selection(()), options.missing)

    @abstractmethod
    def table(self) -> Table:
        """Open the table. This is called again for each pass, and on each worker."""

    def bytes_per_row(self) -> float | None:
        """About how much of the file a row takes, or None if a worker cannot begin in the middle."""
        return None

    def pieces(self, remote_bytes: int | None) -> Iterator[Piece]:
        if remote_bytes is None:
            table = self.table()
            return (RowRange(table, span) for span in parallel.spans(self._n_rows, width=len(table.columns)))
        row_bytes = self.bytes_per_row()
        size = self._n_rows if row_bytes is None else max(1, int(remote_bytes / row_bytes))
        return (RowRange(self, slice(start, min(start + size, self._n_rows))) for start in range(0, self._n_rows, size))

    def head(self, added_column: str, text_format: str) -> bytes:
        return _line([*(column.name for column in self.layout.columns), added_column], DELIMITERS[text_format])


class RowRange(NamedTuple):
    owner: Table | ColumnarSource  # a source travels to a worker, and opens its table there
    rows: slice

    def batches(self, layout: Layout, text_format: str | None) -> Iterator[Batch]:
        table = self.owner.table() if isinstance(self.owner, ColumnarSource) else self.owner
        for span in parallel.spans(self.rows.stop - self.rows.start, width=len(table.columns)):
            rows = slice(self.rows.start + span.start, self.rows.start + span.stop)
            values = _checked(table.numbers(rows, layout.selection.parsed), layout, rows.start)
            records = _records(table.cells(rows), DELIMITERS[text_format]) if text_format else None
            says_total = None
            if table.named:  # a bare array is a matrix, which has no row of totals
                last = table.cells(slice(rows.stop - 1, rows.stop))[0]
                says_total = any(isinstance(cell, str) and TOTAL_WORDS.search(cell) for cell in last)
            yield Batch(values, records, says_total)


def _checked(numbers: NDArray[Any], layout: Layout, first_row: int) -> Rows:
    """The numbers as floats. Raises on the first that is too large, or is a negative weight."""
    values = layout.mark_missing(
        np.ascontiguousarray(numbers, np.float32 if numbers.dtype == np.float32 else np.float64)
    )
    bad = np.abs(values) > min(MAX_MAGNITUDE, float(np.finfo(values.dtype).max))
    if layout.selection.weight is not None:
        bad[:, -1] |= values[:, -1] < 0
    if bad.any():
        row, place = np.argwhere(bad)[0]
        raise QuantizeError(
            f"row {first_row + row + 1}, column {layout.columns[layout.selection.parsed[place]].name}: "
            f"{values[row, place]} is infinite, too large or a negative weight"
        )
    return values


def _records(rows: Sequence[Sequence[Any]], delimiter: str) -> Records:
    lines = [_line(row, delimiter) for row in rows]
    return Records(b"".join(lines), np.cumsum(list(map(len, lines)), dtype=np.int32), None, delimiter, "utf-8")


def _line(cells: Sequence[Any], delimiter: str) -> bytes:
    texts = (
        quoted(inert(cell)) if isinstance(cell, str) else "" if cell is None else quoted(str(cell)) for cell in cells
    )
    return (delimiter.join(texts) + "\n").encode("utf-8", "replace")
