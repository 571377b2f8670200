"""Writing a workbook through XlsxWriter.

A value that a sheet cannot hold as it is, such as an identifier of 19 digits or a date before 1900, is written as text.
"""

import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, override

import numpy as np
import pyarrow
from pyarrow import compute, types
lazy import xlsxwriter

from quantize.arrays import Floats
from quantize.errors import QuantizeError
from quantize.extras import missing_extra
from quantize.rounding import SHOWN_DIGITS, shown_decimals
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.nested import plain_array
from quantize.table.write.arrow_text import SECONDS_PER_DAY, TICKS_PER_SECOND, cell_texts

# Excel's limits.
MAX_ROWS = 1_048_576  # with the header
MAX_COLUMNS = 16_384
MAX_TEXT_LENGTH = 32_767
MAX_DIGITS = 15  # that it keeps of a number

# A sheet counts days from 1900. Its calendar is wrong before March of that year, and ends with 9999.
DAY_OF_1970 = 25_569
DAYS = (61, 2_958_466)

CREATED = datetime(2000, 1, 1)  # in place of the time of the run, so that the same run gives the same bytes
READ_BYTES = 1 << 20

# The widths of a small sheet's columns, in characters. A number is shown with as many digits as fit.
MIN_WIDTH = 9
MAX_WIDTH = 80

# A number that we computed is shown with an exponent if it would take more decimals than this.
MAX_SHOWN_DECIMALS = 7

SheetRows = Sequence[Sequence[float | str | None]]  # a header, and then the cells of each row


class _Cells(NamedTuple):
    """One column of some rows."""

    values: list[Any]  # floats, booleans, strings and None
    number_format: str = ""


class _ExactFloat(float):
    """A number that XlsxWriter prints with all the digits that it takes to read it back. It would stop at 16."""

    @override
    def __format__(self, spec: str) -> str:
        return repr(self).removesuffix(".0")


def check_rows(n_rows: int) -> None:
    """Raise QuantizeError if a sheet cannot hold so many rows under a header."""
    if n_rows >= MAX_ROWS:
        raise QuantizeError(f"has more than the {MAX_ROWS - 1:,} rows that a sheet holds; write it as parquet or csv")


def workbook_file(
    tables: Iterable[ArrowTable], more_sheets: Mapping[str, SheetRows] | None, *, computed: Collection[str]
) -> Iterator[bytes]:
    """Yield the bytes of a workbook. Its first sheet is one or more tables with the same columns.

    In the columns named as `computed`, and on the other sheets, a number keeps all its digits but shows only a few.
    """
    lack = missing_extra("xlsxwriter", "excel")
    if lack:
        raise QuantizeError(f"a workbook {lack}")
    with tempfile.TemporaryDirectory() as folder:  # rows wait there, and not in memory
        path = Path(folder, "book.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            book.set_properties({"created": CREATED})
            sheet = _Sheet(book)
            for table in tables:
                sheet.add(table, computed)
            for name, rows in (more_sheets or {}).items():
                _Sheet(book, name).fill(rows)
        with path.open("rb") as file:
            yield from iter(partial(file.read, READ_BYTES), b"")


class _Sheet:
    """A sheet that is written from top to bottom."""

    def __init__(self, book: Any, name: str | None = None) -> None:
        self._book = book
        self._sheet = book.add_worksheet(name)
        self._n_rows = 0
        self._style = cache(lambda number_format: book.add_format({"num_format": number_format}))

    def add(self, table: ArrowTable, computed: Collection[str]) -> None:
        """Write a table's rows, after the header if they are the first."""
        if table.num_columns > MAX_COLUMNS:
            raise QuantizeError(f"has more than the {MAX_COLUMNS:,} columns that a sheet holds; write it as csv")
        check_rows(max(self._n_rows - 1, 0) + len(table))
        columns = [_cells(plain_array(column)) for column in table.columns]
        if not self._n_rows:
            self._begin(table.column_names, columns)
        computed_columns = {index for index, name in enumerate(table.column_names) if name in computed}
        for row in zip(*(column.values for column in columns), strict=True):
            self._write_row(row, computed_columns)

    def fill(self, rows: SheetRows) -> None:
        """Write a whole small sheet, with columns as wide as their texts."""
        for index, cells in enumerate(zip(*rows, strict=True)):
            longest = max(len(cell) for cell in cells if isinstance(cell, str))
            self._sheet.set_column(index, index, min(max(longest + 1, MIN_WIDTH), MAX_WIDTH))
        self._begin(rows[0], [])
        for row in rows[1:]:
            self._write_row(row, range(len(row)))

    def _begin(self, names: Iterable[Any], columns: list[_Cells]) -> None:
        for index, column in enumerate(columns):
            if column.number_format:  # in too narrow a column, a date shows as ####
                style = self._style(column.number_format)
                self._sheet.set_column(index, index, len(column.number_format) + 1, style)
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_row(0, None, self._book.add_format({"bold": True}))
        self._write_row(names)

    def _write_row(self, values: Iterable[Any], computed_columns: Collection[int] = ()) -> None:
        for column, value in enumerate(values):
            if isinstance(value, float):
                is_shortened = column in computed_columns and not value.is_integer()
                style = self._style(_short_format(value)) if is_shortened else None
                self._sheet.write_number(self._n_rows, column, _ExactFloat(value), style)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._n_rows, column, value)
            elif value:
                self._write_text(column, value)
        self._n_rows += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_TEXT_LENGTH:
            place = f"row {self._n_rows:,}, column {column + 1}"
            raise QuantizeError(f"{place} is longer than a sheet's {MAX_TEXT_LENGTH:,} characters; write it as csv")
        self._sheet.write_string(self._n_rows, column, text)


def _short_format(number: float) -> str:
    """Return the number format that shows a few digits of a number other than 0, such as "0.00" for 24.870967."""
    n_decimals = shown_decimals(number)
    if n_decimals > MAX_SHOWN_DECIMALS:
        return f"{0:.{SHOWN_DIGITS - 1}f}E+00"
    return f"{0:.{n_decimals}f}"


def _cells(array: ArrowArray) -> _Cells:
    """Return a column as numbers where a sheet can hold its values so, and elsewhere as text."""
    if types.is_boolean(array.type):
        return _Cells(array.to_pylist())
    numbers, number_format = _as_numbers(array)
    values = numbers.tolist()
    others = np.flatnonzero(~np.isfinite(numbers)).tolist()
    if others:
        texts = cell_texts(array).to_pylist()
        for index in others:
            values[index] = texts[index]
    return _Cells(values, number_format)


def _as_numbers(array: ArrowArray) -> tuple[Floats, str]:
    """Return (n,) the numbers that a sheet has for some values, or NaN; and the format that shows them."""
    kind = array.type
    if types.is_floating(kind):  # by way of their digits, so that 0.1 in single precision is 0.1
        return _floats(array if kind == pyarrow.float64() else cell_texts(array)), ""
    if types.is_integer(kind) or types.is_decimal(kind):
        texts = cell_texts(array)
        digits = compute.replace_substring_regex(texts, r"^[-0.]+|\.0*$|\.|E.*", "")
        fit = np.asarray(compute.binary_length(digits).fill_null(0)) <= MAX_DIGITS
        return np.where(fit, _floats(texts), np.nan), ""

    if types.is_date(kind):
        return _days(array.cast(pyarrow.timestamp("s")), DAY_OF_1970, DAYS), "yyyy-mm-dd"
    if types.is_timestamp(kind) and kind.tz is None:  # a sheet has no time zones
        return _days(array, DAY_OF_1970, DAYS), "yyyy-mm-dd hh:mm:ss"
    if types.is_time(kind):
        return _days(array.cast(pyarrow.time64("ns")), 0, (0, 1)), "hh:mm:ss"
    if types.is_duration(kind):
        return _days(array, 0, (0, DAYS[1])), "[h]:mm:ss"
    return np.full(len(array), np.nan), ""


def _floats(array: ArrowArray) -> Floats:
    return np.asarray(array.cast(pyarrow.float64(), safe=False).to_numpy(zero_copy_only=False))


def _days(times: ArrowArray, first_day: int, limits: tuple[int, int]) -> Floats:
    """Return 64-bit times or durations as a sheet's count of days, or NaN where that is outside some limits."""
    days = _floats(times.view(pyarrow.int64())) / (TICKS_PER_SECOND[times.type.unit] * SECONDS_PER_DAY) + first_day
    return np.where((days >= limits[0]) & (days < limits[1]), days, np.nan)
