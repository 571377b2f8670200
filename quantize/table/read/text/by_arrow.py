"""Reading delimited text with Arrow's parser. This is the quick path, for rows in which every number is plain."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.csv

from quantize.arrays import Rows
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import BLANK, ROW, RecordIndex, only_rows

MEMORY = pyarrow.system_memory_pool()  # so that NumPy can reuse what parsing frees
WIDE_CELLS = 2000  # in a row; past that, Arrow's cost for each column is most of the time and the memory
PADDING_SAMPLE = 4096  # bytes in which aligned columns show themselves
NO_DELIMITER = "\x1f"  # Arrow needs one even for a single column, so it gets a control character


class ArrowRows(NamedTuple):
    """What Arrow read from some rows."""

    values: Rows  # (rows, parsed columns), with NaN for no value
    raw_columns: dict[int, ArrowArray]  # the bytes of other columns, by index


class ArrowParser:
    """Parses a text that holds only rows. Its methods return None for a text that Arrow cannot read."""

    def __init__(self, dialect: Dialect, missing: Collection[str], *, takes_quotes: bool = True) -> None:
        self._dialect = dialect
        self._takes_quotes = takes_quotes  # if not, they are like any other character
        # Between spaces no cell is empty, so one that seems so shows that the text was not split rightly.
        self._null_values = [cell for cell in missing if cell or dialect.delimiter != SPACES]

    def read(self, text: bytes, parsed: Sequence[int], raw: Sequence[int]) -> ArrowRows | None:
        """Return the `parsed` columns as numbers and, if Arrow can split them rightly, the `raw` ones as bytes."""
        if not text:
            return ArrowRows(np.empty((0, len(parsed))), {})
        if self._dialect.n_cells > WIDE_CELLS and not raw:
            values = self._read_wide(text, parsed)
            if values is not None:
                return ArrowRows(values, {})

        # Arrow takes no quote after padding. One byte is found far sooner than two.
        if raw and b'"' in text and (b' "' in text or not self._takes_quotes):
            raw = ()
        types = dict.fromkeys(parsed, pyarrow.float64()) | dict.fromkeys(raw, pyarrow.binary())
        table = self._read_columns(text, types) if types else None
        if table is None:
            return None
        table_index = {index: position for position, index in enumerate(types)}
        numbers = table.select([table_index[index] for index in parsed])
        raw_columns = {index: table.column(table_index[index]).chunk(0) for index in raw}
        return ArrowRows(_to_matrix(numbers), raw_columns)

    def _read_columns(self, text: bytes, types: dict[int, Any]) -> ArrowTable | None:
        """Return a table that begins with the columns at these indices, as these Arrow types."""
        dialect = self._dialect
        if dialect.delimiter == WIDE_SPACES:
            return None
        if dialect.delimiter == SPACES and _is_padded(text):
            text = _single_spaced(text)
        # Any cells beyond the columns must be empty, which the type null checks.
        types = types | dict.fromkeys(range(len(dialect.columns), dialect.n_cells), pyarrow.null())
        delimiter = NO_DELIMITER if dialect.delimiter == ONE_COLUMN else dialect.delimiter
        options = pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char='"' if self._takes_quotes else False)
        return self._read_csv(text, dialect.n_cells, types, options)

    def _read_wide(self, text: bytes, parsed: Sequence[int]) -> Rows | None:
        """Return the values of wide rows, read as one cell a line, which spares Arrow its 10 kB for each column."""
        n_cells = self._dialect.n_cells
        delimiter = self._dialect.delimiter.encode()
        lines = text.splitlines()
        if n_cells != len(self._dialect.columns) or any(line.count(delimiter) != n_cells - 1 for line in lines):
            return None
        if b'"' in text or (delimiter == b" " and b"  " in text):
            return None

        cell_lines = delimiter.join([*lines, b""]).replace(delimiter, b"\n")
        distinct, order = np.unique(parsed, return_inverse=True)
        if len(distinct) < n_cells:  # the others may be words, so they are dropped first
            ends = np.flatnonzero(np.frombuffer(cell_lines, np.uint8) == ord("\n")).astype(np.int32) + 1
            kinds_in_row = np.full(n_cells, BLANK, np.uint8)
            kinds_in_row[distinct] = ROW
            cell_lines = only_rows(cell_lines, RecordIndex(ends, kinds=np.tile(kinds_in_row, len(lines))))

        options = pyarrow.csv.ParseOptions(delimiter=NO_DELIMITER, ignore_empty_lines=False)
        table = self._read_csv(cell_lines, 1, {0: pyarrow.float64()}, options)
        if table is None:
            return None
        return _to_matrix(table).reshape(len(lines), -1).take(order, axis=1)

    def _read_csv(self, text: bytes, n_cells: int, types: dict[int, Any], parse_options: Any) -> ArrowTable | None:
        """Return the columns that have `types`, in that order and each in one chunk, from rows of `n_cells`."""
        named_types = {str(index): kind for index, kind in types.items()}
        read_options = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=len(text) + 1,
            column_names=[str(index) for index in range(n_cells)],
        )
        convert_options = pyarrow.csv.ConvertOptions(
            column_types=named_types,
            include_columns=list(named_types),
            null_values=self._null_values,
            decimal_point=self._dialect.decimal,
        )
        try:
            table = pyarrow.csv.read_csv(pyarrow.py_buffer(text), read_options, parse_options, convert_options, MEMORY)
        except pyarrow.ArrowInvalid:
            return None
        return table.combine_chunks(MEMORY)


def _to_matrix(table: ArrowTable) -> Rows:
    """Return a table of floats in one chunk as (rows, columns) values, with NaN for null."""
    if not table.num_columns:
        return np.empty((len(table), 0))
    tensor = table.to_batches()[0].to_tensor(null_to_nan=True, row_major=True, memory_pool=MEMORY)
    return np.asarray(tensor)


def _is_padded(text: bytes) -> bool:
    """Return whether a text seems to have more than one space between cells, or any around a line."""
    start = text[:PADDING_SAMPLE]
    return b"\t" in text or b"  " in start or start.startswith(b" ") or b" \n" in start


def _single_spaced(text: bytes) -> bytes:
    """Return the text with one space between cells, and none around a line."""
    codes = np.frombuffer(text.replace(b"\t", b" "), np.uint8)

    # Drop each space that comes before another, or before a line break.
    keep = codes != ord(" ")
    keep[:-1] |= ~np.isin(codes[1:], list(b" \n\r"), kind="table")
    keep[-1] = True
    codes = codes[keep]

    # Drop each space that begins a line.
    keep = codes != ord(" ")
    keep[1:] |= (codes[:-1] != ord("\n")) & (codes[:-1] != ord("\r"))
    return codes[keep].tobytes()
