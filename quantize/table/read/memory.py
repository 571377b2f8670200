"""Tables that are in memory already: an array, a DataFrame, an Arrow table or a dict of columns."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.read import TableSource
from quantize.table.read.array import ArraySource, ArrayTable
from quantize.table.read.settings import ReadSettings
lazy from quantize.table.read.frame import Source


class _ArrayInMemory(ArraySource):
    _table: ArrayTable | None = None

    def table(self) -> ArrayTable:
        if self._table is None:
            self._table = ArrayTable(_as_array(self.input.value))
        return self._table


def open_value(source: Input, settings: ReadSettings) -> TableSource:
    if not has_columns(source.value):
        return _ArrayInMemory(source, settings)
    return Source(source, settings, column_names(source.value))


def has_columns(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def column_names(value: Any) -> list[str] | None:
    """The names of a DataFrame's or a table's columns. None if it has none, or only pandas' 0, 1, 2 and so on."""
    if not has_columns(value):
        return None
    labels = list(value if isinstance(value, Mapping) else getattr(value, "column_names", None) or value.columns)
    if all(isinstance(label, Integral) for label in labels) and labels == list(range(len(labels))):
        return None
    return columns.distinct_names(columns.plain_name(str(label).strip()) for label in labels)


def _as_array(value: Any) -> NDArray[Any]:
    try:
        array = np.ma.filled(value.astype(np.float64), np.nan) if np.ma.isMaskedArray(value) else np.asarray(value)
        return array.astype(np.float64) if array.dtype == object and array.ndim else array
    except (TypeError, ValueError) as error:
        raise QuantizeError(f"a table must be a path, bytes, a DataFrame, an Arrow table or numbers: {error}") from None
