"""From a block of records to numbers.

Arrow's parser takes a block that is plainly right. Any other is read cell by cell, which either makes sense of it
or names the fault.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv

from quantize.arrays import Rows
from quantize.errors import QuantizeError
from quantize.table.columns import distinct_names, quoted
from quantize.table.read import TOTAL_WORDS, ArrowTable, Batch, Layout, LineError, Records, last_row_with_a_value
from quantize.table.read.text import cells
from quantize.table.read.text.by_cell import CellReader
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.pieces import BLOCK_BYTES
from quantize.table.read.text.records import (
    BLANK,
    COMMENT,
    ROW,
    FoundRecords,
    Syntax,
    count_lines,
    find_records,
    only_rows,
    unclosed_quote,
)
lazy from quantize.table.read import schemas
lazy from quantize.table.read.schemas import trimmed_text

MEMORY = pyarrow.system_memory_pool()  # so that NumPy can reuse what parsing frees
LATE_ROWS = 200  # that are sent back as evidence when the first rows have misled
WIDE_CELLS = 2000  # in a row; past that, Arrow's cost for each column is most of the time and the memory
PADDING_SAMPLE = 4096  # bytes in which aligned columns show themselves
BLOCK_BYTES_PER_COLUMN = 200  # at least, since Arrow's cost goes by the column


@dataclass(frozen=True)
class TextLayout(Layout):
    dialect: Dialect
    encoding: str  # of the blocks

    @property
    def block_bytes(self) -> int:
        return max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * self.dialect.n_cells)

    @property
    def syntax(self) -> Syntax:
        return self.dialect.syntax

    def read(self, text: bytes, row_format: str | None) -> Batch:
        return Block(text, self).batch(row_format)


class MisledError(QuantizeError):
    """Rows that show what the first ones did not: the decimal mark, or what a blank column holds."""

    def __init__(self, records: list[str]) -> None:
        super().__init__(records)
        self.records = records

    def __str__(self) -> str:
        return "mixes ways of writing numbers; say which is right with --decimal, or pick other --columns"


class Block(CellReader):
    """Whole records of text, and their kinds."""

    def __init__(self, text: bytes, layout: TextLayout) -> None:
        self.text, self.layout = text, layout
        self.found: FoundRecords = find_records(text, layout.syntax)
        super().__init__(layout, layout.dialect, self.found.kinds)
        self._read_texts: list[Any] | None = None  # the columns that are not parsed, if Arrow has read them
        if usual := self.dialect.usual_rows:
            for index in self._comments_with_digits():
                if usual.takes(self.record(index)):
                    self.kinds[index] = ROW

    def record(self, index: int) -> str:
        return self.text[self.found.span(index)].decode(self.layout.encoding, "surrogateescape")

    def cells(self, index: int) -> list[str]:
        return cells.split(self.record(index), self.dialect.delimiter)

    def line_of(self, index: int) -> int:
        return count_lines(self.text[: self.found.span(index).start])

    def batch(self, row_format: str | None) -> Batch:
        kinds, n_parsed = self.found.kinds, len(self.layout.selection.parsed)
        text = only_rows(self.text, self.found) if kinds.any() else self.text
        n_rows, as_table = np.count_nonzero(kinds == ROW), row_format in ("jsonl", "parquet")
        values = self._by_arrow(text, as_table) if n_parsed else np.empty((n_rows, 0))
        if values is None or self.found.unclosed >= 0 or len(values) != n_rows:
            self._read_texts = None
            values = self.values_by_cell()
            if self.found.unclosed >= 0:
                raise unclosed_quote(self.text, self.found.unclosed)
        surroundings = self.surroundings(count_lines(self.text), is_irregular=len(values) != n_rows)._replace(
            commented_rows=self.commented_rows(), has_decimal_mark=self.dialect.decimal.encode() in self.text
        )
        records = None
        if row_format:
            records = self._table(values) if as_table else self._records(row_format)
        return Batch(values, records, self._says_total(values), surroundings)

    def _columns(self, text: bytes, types: dict[int, Any]) -> ArrowTable | None:
        """These columns of a text of only rows, as these types; or None if Arrow cannot read them so."""
        dialect = self.dialect
        if not text or dialect.delimiter == cells.WIDE_SPACES:
            return None
        blanks, start = dialect.delimiter == cells.SPACES, text[:PADDING_SAMPLE]
        if blanks and (b"\t" in text or b"  " in start or start[:1] == b" " or b" \n" in start):
            text = _single_spaced(text)
        named = {str(place): kind for place, kind in types.items()}
        named |= {str(place): pyarrow.null() for place in range(len(dialect.columns), dialect.n_cells)}
        parse = pyarrow.csv.ParseOptions(
            delimiter="\x1f" if dialect.delimiter == cells.ONE_COLUMN else dialect.delimiter
        )
        table = self._read_csv(text, list(map(str, range(dialect.n_cells))), parse, named)
        return None if table is None else table.select(range(len(types)))

    def _read_csv(self, text: bytes, names: list[str], parse: Any, types: dict[str, Any]) -> ArrowTable | None:
        missing = self.missing - {""} if self.dialect.delimiter == cells.SPACES else self.missing
        try:
            return pyarrow.csv.read_csv(
                pyarrow.py_buffer(text),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
                parse,
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=list(missing),
                    decimal_point=self.dialect.decimal,
                ),
                memory_pool=MEMORY,
            ).combine_chunks(MEMORY)
        except pyarrow.ArrowInvalid:
            return None

    def _by_arrow(self, text: bytes, with_texts: bool) -> Rows | None:
        """The values of a text of only rows, or None if any of them is not plain."""
        selection = self.layout.selection
        is_wide = self.dialect.n_cells > WIDE_CELLS and not (with_texts and self._unparsed())
        if is_wide and (values := self._as_one_column(text)) is not None:
            return self._checked(values)
        distinct = {place: at for at, place in enumerate(dict.fromkeys(selection.parsed))}
        # Arrow takes no quote after padding. One byte is found far sooner than two.
        others = self._unparsed() if with_texts and (b'"' not in text or b' "' not in text) else []
        table = self._columns(
            text, dict.fromkeys(distinct, pyarrow.float64()) | dict.fromkeys(others, pyarrow.binary())
        )
        if table is None:
            return None if text else np.empty((0, len(selection.parsed)))
        self._read_texts = [column.chunk(0) for column in table.columns[len(distinct) :]] or None
        rows = table.select([distinct[place] for place in selection.parsed]).to_batches()[0]
        values = np.array(rows.to_tensor(null_to_nan=True, row_major=True, memory_pool=MEMORY), copy=None)
        return self._checked(values)

    def _checked(self, values: Rows) -> Rows | None:
        try:
            return self.layout.checked(values)
        except LineError:
            return None

    def _as_one_column(self, text: bytes) -> Rows | None:
        """The values of wide rows, read as one cell a line, which spares Arrow its 10 kB for each column."""
        dialect, mark = self.dialect, self.dialect.delimiter.encode()
        n_cells, lines = dialect.n_cells, text.splitlines()
        if n_cells != len(dialect.columns) or any(line.count(mark) != n_cells - 1 for line in lines):
            return None
        if not lines or b'"' in text or (mark == b" " and b"  " in text):
            return None
        parsed, column = self.layout.selection.parsed, mark.join([*lines, b""]).replace(mark, b"\n")
        if len(set(parsed)) < n_cells:  # the others may be words, so they are dropped first
            ends = np.flatnonzero(np.frombuffer(column, np.uint8) == ord("\n")).astype(np.int32) + 1
            kinds = np.tile(np.where(np.isin(np.arange(n_cells), parsed), ROW, BLANK).astype(np.uint8), len(lines))
            column = only_rows(column, FoundRecords(ends, kinds, -1))
        parse = pyarrow.csv.ParseOptions(delimiter="\x1f", ignore_empty_lines=False)
        table = self._read_csv(column, ["0"], parse, {"0": pyarrow.float64()})
        if table is None:
            return None
        values = np.array(table.to_batches()[0].to_tensor(null_to_nan=True, memory_pool=MEMORY), copy=None)
        return values.reshape(len(lines), -1).take(np.unique(parsed, return_inverse=True)[1], axis=1)

    def check_dialect(self, index: int) -> None:
        row = self.cells(index)
        if self.fits(row) and any(self._misled(place, row[place]) for place in self.layout.selection.parsed):
            later_rows = index + np.flatnonzero(self.kinds[index:] == ROW)
            raise MisledError([self.record(at) for at in later_rows[:LATE_ROWS].tolist()])

    def _misled(self, place: int, cell: str) -> bool:
        """Whether a cell that does not read could read if the dialect were settled again with it."""
        if not isinstance(self.value(place, cell), str):
            return False
        other_mark = (
            not self.dialect.decimal_is_sure and cells.is_number(cell) and not cells.parse(cell, self.dialect.decimal)
        )
        return other_mark or self.dialect.columns[place].kind == "blank"

    def _comments_with_digits(self) -> list[int]:
        is_comment = self.kinds == COMMENT
        if not is_comment.any():
            return []
        digits = np.flatnonzero(np.frombuffer(self.text, np.uint8) - np.uint8(ord("0")) < 10)
        has_digit = np.diff(np.searchsorted(digits, self.found.ends), prepend=0) > 0
        return np.flatnonzero(is_comment & has_digit).tolist()

    def commented_rows(self) -> int:
        """How many comments have a row's shape."""
        texts = (self.record(index).lstrip(" #") for index in self._comments_with_digits())
        rows = (cells.split(text, self.dialect.delimiter) for text in texts)
        return sum(self.fits(row) and not self.is_text(row) for row in rows)

    def _says_total(self, values: Rows) -> bool:
        last = last_row_with_a_value(values)
        if last < 0:
            return False
        return TOTAL_WORDS.search(self.record(int(np.flatnonzero(self.found.kinds == ROW)[last]))) is not None

    def _records(self, row_format: str) -> Records:
        """The text as it came or, for tsv, with tabs between the cells of its rows."""
        dialect, encoding, is_row = self.dialect, self.layout.encoding, self.found.kinds == ROW
        text, ends, delimiter = self.text, self.found.ends, output_delimiter(dialect, row_format)
        if delimiter == "\t" and dialect.delimiter not in ("\t", cells.ONE_COLUMN):
            if is_row.all() and dialect.delimiter.strip() and b'"' not in text and b"\t" not in text:
                text = text.replace(dialect.delimiter.encode(), b"\t")
            else:
                records = (self.record(index) for index in range(len(ends)))
                lines = [
                    (with_tabs(record, dialect) if row else record).encode(encoding, "surrogateescape")
                    for record, row in zip(records, is_row.tolist(), strict=True)
                ]
                text, ends = b"".join(lines), np.cumsum(list(map(len, lines)), dtype=np.int32)
        return Records(text, ends, None if is_row.all() else is_row, delimiter, encoding, dialect.decimal)

    def _table(self, values: Rows) -> ArrowTable:
        """The rows as typed columns: those that were parsed from their `values`, and the others from their text."""
        layout = self.layout
        parsed = {place: at for at, place in enumerate(layout.selection.parsed)}
        arrays = {place: schemas.narrowest_numbers(values[:, at]) for place, at in parsed.items()}
        names = distinct_names(column.name or "unnamed" for column in layout.columns)
        for place, texts in zip(self._unparsed(), self._texts(), strict=True):
            kind = None if layout.schema is None else layout.schema.field(names[place]).type
            is_text = layout.columns[place].kind == "text" or kind == pyarrow.string()
            arrays[place] = texts if is_text else schemas.narrowest_of_text(texts, self.missing, kind)
        return pyarrow.table([arrays[place] for place in range(len(names))], names)

    def _unparsed(self) -> list[int]:
        return sorted(set(range(len(self.layout.columns))) - set(self.layout.selection.parsed))

    def _texts(self) -> list[Any]:
        """The columns that are not parsed, as Arrow strings without padding, and null where a cell is empty."""
        if self._read_texts is None and (places := self._unparsed()):
            rows = [self.cells(index) for index in np.flatnonzero(self.found.kinds == ROW).tolist()]
            written = ([row[at].encode(self.layout.encoding, "surrogateescape") for row in rows] for at in places)
            self._read_texts = [pyarrow.array(column, pyarrow.binary()) for column in written]
        return [trimmed_text(column, self.layout.encoding) for column in self._read_texts or ()]


def output_delimiter(dialect: Dialect, row_format: str) -> str:
    if row_format == "tsv":
        return "\t"
    if dialect.delimiter == cells.ONE_COLUMN:
        return ";" if dialect.decimal == "," or dialect.has_commas else ","
    return dialect.delimiter


def with_tabs(record: str, dialect: Dialect) -> str:
    row = cells.split(record, dialect.delimiter)
    return "\t".join(map(quoted_between_tabs, row)) + record[len(record.rstrip("\r\n")) :]


def quoted_between_tabs(cell: str) -> str:
    return quoted(cell) if any(mark in cell for mark in '\t"\r\n') else cell


def _single_spaced(text: bytes) -> bytes:
    """The text with one space between cells, and none around a line."""
    space, breaks = ord(" "), (ord("\n"), ord("\r"))
    codes = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    codes = codes[np.append((codes[:-1] != space) | ~np.isin(codes[1:], (space, *breaks), kind="table"), True)]
    after_break = (codes[:-1] == breaks[0]) | (codes[:-1] == breaks[1])
    return bytes(codes[np.append(codes[0] != space, (codes[1:] != space) | ~after_break)])
