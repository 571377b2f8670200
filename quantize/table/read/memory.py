"""Opening a table that is in memory already: an array, a DataFrame, a dict of columns or a list of records."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.columns import distinct_names
from quantize.table.escaping import unescape_name
from quantize.table.read.array import ArraySource, ArrayTable
from quantize.table.read.settings import ReadSettings
from quantize.table.read.source import TableSource
lazy from quantize.table.read.frame import FrameSource, table_of_columns
lazy from quantize.table.read.inference import table_of_records


def open_value(source: Input, settings: ReadSettings) -> TableSource:
    """Return the source for an input that is an object, and not a file."""
    value = source.value
    if isinstance(value, list | tuple) and value and all(isinstance(row, Mapping) for row in value):
        return FrameSource(source, settings, table_of_records(value), has_names=True)
    if has_columns(value):
        names = column_names(value)
        return FrameSource(source, settings, table_of_columns(value, names), has_names=names is not None)
    return ArraySource(source, settings, ArrayTable(_as_array(value)))


def has_columns(value: Any) -> bool:
    """Return whether an object is made of columns, as a DataFrame or a dict is, and not of rows."""
    return isinstance(value, Mapping) or hasattr(value, "columns")


def column_names(value: Any) -> list[str] | None:
    """Return the names of an object's columns, or None if it has none, or only pandas' 0, 1, 2 and so on."""
    if not has_columns(value):
        return None
    if isinstance(value, Mapping):
        labels = list(value)
    else:  # an Arrow table's `columns` are its arrays
        labels = list(getattr(value, "column_names", None) or value.columns)
    if all(isinstance(label, Integral) for label in labels) and labels == list(range(len(labels))):
        return None
    return distinct_names(unescape_name(str(label).strip()) for label in labels)


def _as_array(value: Any) -> NDArray[Any]:
    """Return an object as an array, with NaN for a value that is masked or None."""
    try:
        if np.ma.isMaskedArray(value):
            return np.ma.filled(value.astype(np.float64), np.nan)
        array = np.asarray(value)
        if array.dtype == object and array.ndim > 0:
            return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise QuantizeError(f"a table must be a path, bytes, a DataFrame, an Arrow table or numbers: {error}") from None
    return array
