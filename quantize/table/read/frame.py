"""Reading a DataFrame, an Arrow table, a dict of columns or a list of records, by way of Arrow."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.columns import default_names
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.batched import BatchedSource, RecordBatch
from quantize.table.read.settings import ReadSettings


class FrameSource(BatchedSource):
    """An Arrow table in memory. All its rows are one part."""

    file_kind = "table"

    def __init__(self, source: Input, settings: ReadSettings, table: ArrowTable, *, has_names: bool) -> None:
        super().__init__(source, settings)
        self.has_names = has_names
        self._table = table
        self.detect_layout(table.schema, n_rows=len(table), part_bytes=[table.get_total_buffer_size()])

    def read_batches(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[RecordBatch]:
        yield from self._table.to_batches()


def table_of_columns(value: Any, names: list[str] | None) -> ArrowTable:
    """Return an object that is made of columns as an Arrow table, with these names or else x1, x2 and so on."""
    try:
        if hasattr(value, "iloc"):  # pandas goes column by column, since one may mix types, and its index is no column
            arrays = [_from_pandas(value.iloc[:, index]) for index in range(value.shape[1])]
        else:
            arrays = pyarrow.table(dict(value) if isinstance(value, Mapping) else value).columns
    except (TypeError, ValueError, OverflowError, pyarrow.ArrowException) as error:
        raise QuantizeError(f"is not a table: {str(error).splitlines()[0]}") from None
    return pyarrow.table(arrays, names or default_names(len(arrays)))


def _from_pandas(series: Any) -> ArrowArray:
    """Return a column in its own type or, if no Arrow type holds all its cells, as text."""
    try:
        return pyarrow.array(series, from_pandas=True)
    except pyarrow.ArrowException, OverflowError:
        return pyarrow.array([str(cell) for cell in series])
