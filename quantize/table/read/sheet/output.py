"""A sheet's cells as they are written out again: as delimited text, or as typed columns."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow

from quantize.arrays import Floats, Mask
from quantize.table.escaping import DELIMITERS, escape_data_cell, quoted, quoted_for_tsv
from quantize.table.read.batch import ArrowArray, TextRecords
from quantize.table.read.text.records import line_ends
lazy from quantize.table.read.inference import from_floats

# One column of some rows: (rows,) floats if all its cells are numbers, or else the cells, in which "" is an empty one.
SheetColumn = Floats | tuple[Any, ...]

CACHED_CELLS = 1 << 14  # categories and dates repeat

# Between these, neither Arrow nor Python prints a number with an exponent.
MIN_PLAIN = 1e-4
MAX_PLAIN = 1e10


def python_cells(column: SheetColumn) -> Sequence[Any]:
    """Return a column's cells as Python's values."""
    return column if isinstance(column, tuple) else column.tolist()


def cell_text(cell: Any) -> str:
    """Return a cell as text. A number has the fewest digits that read back as it."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


class Printer:
    """Prints cells as `csv` or `tsv`, so that no text acts as a formula or begins a comment."""

    def __init__(self, row_format: str, decimal: str) -> None:
        self._delimiter = DELIMITERS[row_format]
        self._decimal = decimal
        self._print_cell = lru_cache(CACHED_CELLS, typed=True)(self._print_uncached)  # by type, since True == 1.0

    def header_line(self, names: Iterable[str]) -> str:
        """Return names that are safe from being run as formulas as a line, without its line break."""
        return self._delimiter.join(map(self._quoted, names))

    def line(self, row: Sequence[Any]) -> str:
        """Return a row of cells as a line, without its line break."""
        return self._delimiter.join(map(self._print_cell, row))

    def records(self, columns: list[SheetColumn], is_row: Mask) -> TextRecords:
        """Return some of a sheet's rows as lines. `is_row` says which of them hold data."""
        rows = zip(*map(self._print_column, columns), strict=True)
        lines = [f"{self._delimiter.join(row)}\n".encode(errors="replace") for row in rows]
        return TextRecords(
            text=b"".join(lines),
            ends=line_ends(lines),
            is_row=None if is_row.all() else is_row,
            delimiter=self._delimiter,
            decimal=self._decimal,
        )

    def _print_column(self, column: SheetColumn) -> Iterable[str]:
        if self._decimal != ".":
            return map(self._print_cell, python_cells(column))
        if not isinstance(column, tuple) and _need_no_exponent(column):
            # Arrow prints numbers faster than Python does, and spells these alike.
            texts: list[str] = pyarrow.array(column).cast(pyarrow.string()).to_pylist()
            return texts
        return [cell_text(cell) if isinstance(cell, float) else self._print_cell(cell) for cell in python_cells(column)]

    def _print_uncached(self, cell: Any) -> str:
        if isinstance(cell, float):
            return self._quoted(cell_text(cell).replace(".", self._decimal))
        return self._quoted(escape_data_cell(str(cell)))

    def _quoted(self, text: str) -> str:
        text = quoted_for_tsv(text) if self._delimiter == "\t" else quoted(text)
        begins_comment = text.lstrip().startswith("#")
        return f'"{text}"' if begins_comment else text


def _need_no_exponent(numbers: Floats) -> bool:
    sizes = np.abs(numbers)
    is_in_range = (sizes >= MIN_PLAIN) & (sizes < MAX_PLAIN)
    return bool((is_in_range | (sizes == 0)).all())


def typed_array(column: SheetColumn, missing: Collection[str]) -> ArrowArray:
    """Return a column in the one type that all its cells have, but for `missing` ones; or else as text."""
    if not isinstance(column, tuple):
        return from_floats(column)
    cells = [None if cell in missing else cell for cell in column]
    types = {type(cell) for cell in cells if cell is not None}
    if types == {float}:
        return from_floats(np.array(cells, np.float64))
    if types == {date, datetime}:  # a time at midnight is read as a date
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        types = {datetime}
    if len(types) <= 1 and str not in types:
        return pyarrow.array(cells)
    return text_array(column)


def text_array(column: SheetColumn) -> ArrowArray:
    """Return a column as strings without padding, and null where a cell is empty."""
    texts = (cell_text(cell).strip().encode(errors="replace") for cell in python_cells(column))
    return pyarrow.array([text or None for text in texts], pyarrow.string())
