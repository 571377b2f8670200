"""Tables that are in memory already: an array, a DataFrame, an Arrow table or a dict of columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import Column
from quantize.table.options import TableOptions
from quantize.table.sources.columnar import ArrayTable, ColumnarSource, Table

SAMPLE_ROWS = 100  # that a column is judged by


class Source(ColumnarSource):
    _table: Table | None = None

    def table(self) -> Table:
        if self._table is None:
            value = self.input.value
            self._table = ArrowTable(value, self.options) if has_columns(value) else ArrayTable(_as_array(value))
        return self._table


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


class ArrowTable:
    """Columns as Arrow arrays, whatever library they came from."""

    def __init__(self, value: Any, options: TableOptions) -> None:
        import pyarrow

        try:
            if hasattr(value, "iloc"):  # pandas, column by column, since one may mix types, and its index is no column
                self._arrays = [_from_pandas(value.iloc[:, place]) for place in range(value.shape[1])]
            else:
                self._arrays = pyarrow.table(dict(value) if isinstance(value, Mapping) else value).columns
        except (TypeError, ValueError, pyarrow.ArrowException) as error:
            raise QuantizeError(f"is not a table: {str(error).splitlines()[0]}") from None
        columns.check_width(len(self._arrays))
        self.n_rows = len(self._arrays[0]) if self._arrays else 0
        if not self.n_rows:
            raise QuantizeError("has no rows")
        names = column_names(value)
        self.named = names is not None
        names = names or columns.default_names(len(self._arrays))
        self._numbers = [_from_text(name, array, options) for name, array in zip(names, self._arrays, strict=True)]
        self.columns: Sequence[Column] = list(map(_column, names, self._numbers))

    def numbers(self, rows: slice, places: Sequence[int]) -> NDArray[Any]:
        import pyarrow

        values = np.empty((rows.stop - rows.start, len(places)))
        for at, place in enumerate(places):
            if self._numbers[place] is None:
                raise QuantizeError(
                    f"column {self.columns[place].name} mixes numbers and words; "
                    "fix it, name the words with --missing, or leave the column out with --columns"
                )
            try:
                values[:, at] = (
                    self._numbers[place][rows].cast(pyarrow.float64(), safe=False).to_numpy(zero_copy_only=False)
                )
            except pyarrow.ArrowException:
                raise QuantizeError(f"column {self.columns[place].name} does not hold numbers") from None
        return values

    def cells(self, rows: slice) -> Sequence[Sequence[Any]]:
        return list(zip(*(array[rows].to_pylist() for array in self._arrays), strict=True))


def _from_pandas(series: Any) -> Any:
    import pyarrow

    try:
        return pyarrow.array(series, from_pandas=True)
    except pyarrow.ArrowException:
        return pyarrow.array([str(cell) for cell in series])


def _from_text(name: str, array: Any, options: TableOptions) -> Any:
    """A column of strings as numbers if most are, but None if not all are; any other column as it is.

    One stray word makes pandas read a whole column as text, and that must not pass for a column to leave out.
    """
    import pyarrow

    from quantize.table.sources.text import cells

    if array.type not in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view()) or columns.is_identifier(
        name
    ):
        return array
    missing = cells.MISSING | set(options.missing)
    sample = [text for cell in array[:SAMPLE_ROWS].to_pylist() if (text := (cell or "").strip()) not in missing]
    if not sample or 2 * sum(map(cells.is_meant_as_number, sample)) < len(sample) or columns.holds_dates(name, sample):
        return array
    texts = [(cell or "").strip() for cell in array.to_pylist()]
    parsed = [(np.nan, "") if text in missing else cells.parse(text, options.decimal or ".") for text in texts]
    if None in parsed or len({found[1] for found in parsed if found} - {""}) > 1:
        return None
    return pyarrow.array([found[0] for found in parsed if found])


def _column(name: str, array: Any) -> Column:
    from pyarrow import types

    if array is None:
        return Column(name)
    if types.is_integer(array.type):
        sample = (str(cell) for cell in array[:SAMPLE_ROWS].to_pylist() if cell is not None)
        return Column(name, "date" if columns.holds_dates(name, sample) else "number")
    return Column(name, "number" if types.is_floating(array.type) or types.is_decimal(array.type) else "text")
