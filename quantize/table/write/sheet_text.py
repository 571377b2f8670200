"""Printing a sheet's cells as delimited text, titles and footer included."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow

from quantize.arrays import Floats, Mask
from quantize.table.escaping import DELIMITERS, escape_data_cell, escape_formula, quoted, quoted_for_tsv
from quantize.table.read.batch import SheetColumn, SheetRecords, TextRecords
from quantize.table.read.sheet.rows import cell_text, python_cells
from quantize.table.read.sheet.table import SheetTable
from quantize.table.read.text.records import line_ends

CACHED_CELLS = 1 << 14  # categories and dates repeat

# Between these, neither Arrow nor Python prints a number with an exponent.
MIN_PLAIN = 1e-4
MAX_PLAIN = 1e10


def printed(records: SheetRecords, row_format: str) -> TextRecords:
    """Return some of a sheet's rows as lines of `csv` or `tsv`."""
    return _Printer(row_format, records.decimal).records(records.columns, records.is_row)


def text_above_rows(table: SheetTable, added: Sequence[str], row_format: str) -> bytes:
    """Return the rows above a table's body as delimited text, with the `added` names at the end of the header."""
    dialect = table.layout.dialect
    header = dialect.preamble.header
    printer = _Printer(row_format, dialect.decimal)
    lines = list(map(printer.line, table.rows_above))
    if len(header) == 1:
        names = [escape_formula(column.name) for column in dialect.columns]
        padding = [""] * (dialect.n_cells - len(names))
        lines[header[0]] = printer.header_line([*names, *padding, *added])
    else:
        for record in header:
            cells = added if record == header[0] else [""] * len(added)
            lines[record] = printer.line([*table.rows_above[record], *cells])
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")


class _Printer:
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
