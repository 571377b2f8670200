"""Reading a DataFrame, an Arrow table or a dict of columns, by way of Arrow."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.columns import default_names
from quantize.table.read.batch import ArrowArray
from quantize.table.read.batched import BatchedSource, RecordBatch
from quantize.table.read.settings import ReadSettings


class FrameSource(BatchedSource):
    """An object that is made of columns. All its rows are one part."""

    file_kind = "table"

    def __init__(self, source: Input, settings: ReadSettings, names: list[str] | None) -> None:
        """`names` are those of the columns, if they have any of their own."""
        super().__init__(source, settings)
        try:
            arrays = _arrow_columns(source.value)
        except (TypeError, ValueError, OverflowError, pyarrow.ArrowException) as error:
            raise QuantizeError(f"is not a table: {str(error).splitlines()[0]}") from None
        self.has_names = names is not None
        self._table = pyarrow.table(arrays, names or default_names(len(arrays)))
        self.detect_layout(
            self._table.schema, n_rows=len(self._table), part_bytes=[self._table.get_total_buffer_size()]
        )

    def read_batches(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[RecordBatch]:
        yield from self._table.to_batches()


def _arrow_columns(value: Any) -> list[ArrowArray]:
    if hasattr(value, "iloc"):  # pandas goes column by column, since one may mix types, and its index is no column
        return [_from_pandas(value.iloc[:, index]) for index in range(value.shape[1])]
    if isinstance(value, Mapping):
        value = dict(value)
    return list(pyarrow.table(value).columns)


def _from_pandas(series: Any) -> ArrowArray:
    """Return a column in its own type or, if no Arrow type holds all its cells, as text."""
    try:
        return pyarrow.array(series, from_pandas=True)
    except pyarrow.ArrowException, OverflowError:
        return pyarrow.array([str(cell) for cell in series])
