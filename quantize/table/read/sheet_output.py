"""A sheet's cells as they are written out again: as delimited text, or as typed columns."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pyarrow

from quantize.arrays import Floats, Mask
from quantize.table import columns
from quantize.table.read import Records
from quantize.table.read.text.parse import quoted_between_tabs
from quantize.table.write.rows import DELIMITERS
lazy from quantize.table.read import schemas

# A column of some rows: (rows,) floats if all its cells are numbers, or else the cells, in which "" is an empty one.
Cells = Floats | tuple[Any, ...]

CACHED_TEXTS = 1 << 14  # categories and dates repeat
MIN_PLAIN, MAX_PLAIN = 1e-4, 1e10  # between these, neither Arrow nor Python prints a number with an exponent


def as_list(column: Cells) -> Sequence[Any]:
    return column if isinstance(column, tuple) else column.tolist()


def only(column: Cells, chosen: Mask) -> Cells:
    return tuple(compress(column, chosen.tolist())) if isinstance(column, tuple) else column[chosen]


def spelled(cell: Any) -> str:
    """A cell as text. A number has the fewest digits that read back as it."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def for_detection(row: Sequence[Any]) -> str:
    return ",".join(columns.quoted(spelled(cell)) for cell in row)


class Printer:
    """Prints cells as `csv` or `tsv`, so that no text acts as a formula or begins a comment."""

    def __init__(self, row_format: str, decimal: str) -> None:
        self.delimiter, self._decimal = DELIMITERS[row_format], decimal
        self._text = lru_cache(CACHED_TEXTS, typed=True)(self._cell)

    def quoted(self, text: str) -> str:
        text = quoted_between_tabs(text) if self.delimiter == "\t" else columns.quoted(text)
        return f'"{text}"' if text.lstrip().startswith("#") else text

    def line(self, row: Sequence[Any]) -> str:
        return self.delimiter.join(map(self._text, row))

    def records(self, rows: list[Cells], is_row: Mask) -> Records:
        """Rows, which are given by column, as lines."""
        texts = zip(*map(self._column, rows), strict=True)
        lines = [f"{self.delimiter.join(row)}\n".encode(errors="replace") for row in texts]
        ends = np.cumsum(list(map(len, lines)), dtype=np.int32)
        return Records(b"".join(lines), ends, None if is_row.all() else is_row, self.delimiter, decimal=self._decimal)

    def _cell(self, cell: Any) -> str:
        if isinstance(cell, float):
            return self.quoted(spelled(cell).replace(".", self._decimal))
        return self.quoted(columns.inert_cell(str(cell)))

    def _column(self, column: Cells) -> Iterable[str]:
        if self._decimal != ".":
            return map(self._text, as_list(column))
        if not isinstance(column, tuple):  # Arrow prints numbers faster than Python does, and spells plain ones alike
            sizes = np.abs(column)
            if ((sizes < MAX_PLAIN) & ((sizes >= MIN_PLAIN) | (sizes == 0))).all():
                return pyarrow.array(column).cast(pyarrow.string()).to_pylist()  # type: ignore[no-any-return]
        return [spelled(cell) if isinstance(cell, float) else self._text(cell) for cell in as_list(column)]


def typed(column: Cells, missing: Collection[str]) -> Any:
    """A column as an Arrow array: of numbers or of booleans if all its values are, and otherwise of text."""
    if not isinstance(column, tuple):
        return schemas.narrowest_numbers(column)
    known = [None if cell in missing else cell for cell in column]
    types = {type(cell) for cell in known if cell is not None}
    if types == {float}:
        return schemas.narrowest_numbers(np.array(known, np.float64))
    return pyarrow.array(known) if types <= {bool} else as_text(column)


def as_text(column: Cells) -> Any:
    """A column as Arrow strings without padding, and null where a cell is empty."""
    texts = (spelled(cell).strip().encode(errors="replace") for cell in as_list(column))
    return pyarrow.array([text or None for text in texts], pyarrow.string())
