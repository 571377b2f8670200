"""A DataFrame, an Arrow table or a dict of columns, in memory."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.read.batched import BatchedSource
from quantize.table.read.settings import ReadSettings


class Source(BatchedSource):
    title = "table"

    def __init__(self, source: Input, settings: ReadSettings, names: list[str] | None) -> None:
        super().__init__(source, settings)
        value = source.value
        try:
            if hasattr(value, "iloc"):  # pandas, column by column, since one may mix types, and its index is no column
                arrays = [_from_pandas(value.iloc[:, place]) for place in range(value.shape[1])]
            else:
                arrays = pyarrow.table(dict(value) if isinstance(value, Mapping) else value).columns
        except (TypeError, ValueError, OverflowError, pyarrow.ArrowException) as error:
            raise QuantizeError(f"is not a table: {str(error).splitlines()[0]}") from None
        self.named = names is not None
        self._table = pyarrow.table(arrays, names or columns.default_names(len(arrays)))
        self.describe(self._table.schema, len(self._table), [self._table.get_total_buffer_size()])

    def read(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterable[Any]:
        return self._table.to_batches()  # type: ignore[no-any-return]


def _from_pandas(series: Any) -> Any:
    try:
        return pyarrow.array(series, from_pandas=True)
    except pyarrow.ArrowException, OverflowError:
        return pyarrow.array([str(cell) for cell in series])
