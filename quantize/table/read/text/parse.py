"""Parsing a block of delimited text into a batch.

The kernels take a block that is plainly right. Any other is read cell by cell, which either makes sense of it
or names the fault.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import pyarrow

from quantize.arrays import Rows
from quantize.errors import QuantizeError
from quantize.table.escaping import DELIMITERS
from quantize.table.read.batch import ArrowArray, Batch, TextRecords
from quantize.table.read.text import cells
from quantize.table.read.text.by_cell import CellError, CellLayout, CellReader
from quantize.table.read.text.pieces import BLOCK_BYTES
from quantize.table.read.text.plain import PlainCells
from quantize.table.read.text.quotes import lines_if_stray
from quantize.table.read.text.records import (
    COMMENT,
    ROW,
    Syntax,
    UnclosedQuoteError,
    count_lines,
    find_records,
)
from quantize.table.read.total_words import claims_in
lazy from quantize.table.read.inference import decode_and_trim, from_texts

MAX_LATE_ROWS = 200  # that are sent back as evidence when the first rows have misled
BLOCK_BYTES_PER_COLUMN = 200  # at least, since the cost of typed rows goes by the column


@dataclass(frozen=True)
class TextLayout(CellLayout):
    """The layout of delimited text. It is a `LinesLayout`, so it also reads the blocks."""

    encoding: str  # of the blocks

    @property
    def block_bytes(self) -> int:
        return max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * self.dialect.n_cells)

    @property
    def syntax(self) -> Syntax:
        return self.dialect.syntax

    def read_block(self, text: bytes, row_format: str | None) -> Batch:
        return BlockParser(text, self).batch(row_format)


class WrongDialectError(QuantizeError):
    """Some `late_rows` show what the first ones did not: the decimal mark, or what a blank column holds.

    The user sees the message only if detecting the dialect again, with those rows, changes nothing.
    """

    def __init__(self, late_rows: list[str]) -> None:
        super().__init__(late_rows)
        self.late_rows = late_rows

    def __str__(self) -> str:
        return "mixes ways of writing numbers; say which is right with --decimal, or pick other --columns"


class BlockParser(CellReader):
    """One block of whole records, on its way to being a batch."""

    def __init__(self, text: bytes, layout: TextLayout) -> None:
        self._text = text
        self._encoding = layout.encoding
        records = find_records(text, layout.syntax)
        lines = lines_if_stray(text, records, layout.dialect, layout.encoding)
        self._index = lines or records
        self._has_stray_quotes = lines is not None

        judge = layout.dialect.hash_line_judge
        if judge is not None:
            for record in self._comments_with_digits():
                if judge.is_row(self._record_text(record)):
                    self._index.kinds[record] = ROW
        super().__init__(layout, self._index.kinds)

    def batch(self, row_format: str | None) -> Batch:
        """Return the block's rows. Raises LineError or WrongDialectError."""
        is_typed = row_format is not None and row_format not in DELIMITERS
        plain = self._read_plain_values(needs_cells=is_typed or bool(self.vector_columns()))
        values = self.read_values(plain)
        if self._index.unclosed_quote is not None:
            raise UnclosedQuoteError.at(self._text, self._index.unclosed_quote)

        summary = self.line_summary(count_lines(self._text))._replace(
            commented_rows=self.count_commented_rows(),
            has_decimal_mark=self.dialect.decimal.encode() in self._text,
        )
        if row_format is None:
            records = None
        elif is_typed:
            records = self.typed_table(values)
        else:
            records = self._text_records()
        claims = None
        only_numbers = plain is not None and len(self.layout.selection.parsed) == self.dialect.n_cells
        if values.size and not only_numbers:
            claims = claims_in(self._text, self._index.ends)[self.kinds == ROW]
        return Batch(self.with_vectors(values), records, claims=claims, line_summary=summary)

    def count_commented_rows(self) -> int:
        """Return how many comments would be rows without their #."""
        texts = (self._record_text(record).lstrip(" #") for record in self._comments_with_digits())
        rows = (cells.split(text, self.dialect.delimiter) for text in texts)
        return sum(self.has_row_shape(row) and not self.is_text(row) for row in rows)

    def cells_of(self, record: int) -> list[str]:
        return cells.split(self._record_text(record), self.dialect.delimiter)

    def line_of(self, record: int) -> int:
        return count_lines(self._text[: self._index.span(record).start])

    def check_dialect(self, record: int) -> None:
        row = self.cells_of(record)
        parsed = self.layout.selection.parsed
        if self.has_row_shape(row) and any(self._shows_wrong_guess(index, row[index]) for index in parsed):
            late_records = [other for other in self.row_records() if other >= record][:MAX_LATE_ROWS]
            raise WrongDialectError([self._record_text(other) for other in late_records]) from None

    def unparsed_column(self, index: int, known_type: Any) -> ArrowArray:
        plain = self._plain_cells
        if plain is not None and plain.n_rows == np.count_nonzero(self.kinds == ROW) and not self._has_stray_quotes:
            raw = plain.column(index)
        else:
            encoded = [row[index].encode(self._encoding, "surrogateescape") for row in self._split_rows]
            raw = pyarrow.array(encoded, pyarrow.binary())
        texts = decode_and_trim(raw, self._encoding)
        if self.layout.columns[index].kind == "text" or known_type == pyarrow.string():
            return texts
        return from_texts(texts, self.missing, known_type)

    @cached_property
    def _split_rows(self) -> list[list[str]]:
        return [self.cells_of(record) for record in self.row_records()]

    def _record_text(self, record: int) -> str:
        return self._text[self._index.span(record)].decode(self._encoding, "surrogateescape")

    def _text_records(self) -> TextRecords:
        is_row = self.kinds == ROW
        return TextRecords(
            text=self._text,
            ends=self._index.ends,
            is_row=None if is_row.all() else is_row,
            delimiter=self.dialect.delimiter,
            encoding=self._encoding,
            decimal=self.dialect.decimal,
            spare_delimiter=self.dialect.spare_delimiter,
        )

    @cached_property
    def _plain_cells(self) -> PlainCells | None:
        return PlainCells.find(self._text, self._index, self.dialect, takes_quotes=not self._has_stray_quotes)

    def _read_plain_values(self, *, needs_cells: bool) -> Rows | None:
        """Return the (rows, parsed columns) values, or None if the block must be read cell by cell."""
        if self._index.unclosed_quote is not None:
            return None  # an earlier line may have a fault, which is to be named first
        parsed = self.layout.selection.parsed
        if not parsed and not needs_cells:
            return np.empty((np.count_nonzero(self.kinds == ROW), 0))
        if self._plain_cells is None:
            return None
        return self._plain_cells.numbers(parsed, self.missing, self._encoding)

    def _shows_wrong_guess(self, index: int, cell: str) -> bool:
        """Return whether a cell does not read, but might if the dialect were detected again with it."""
        try:
            self.cell_value(index, cell)
        except CellError:
            dialect = self.dialect
            has_other_mark = cells.is_number(cell) and cells.parse(cell, dialect.decimal) is None
            return dialect.columns[index].kind == "blank" or (has_other_mark and not dialect.decimal_is_sure)
        return False

    def _comments_with_digits(self) -> list[int]:
        """Return the records that are comments and hold a digit. Only those could be rows."""
        is_comment = self._index.kinds == COMMENT
        if not is_comment.any():
            return []
        codes = np.frombuffer(self._text, np.uint8)
        digit_offsets = np.flatnonzero((codes >= ord("0")) & (codes <= ord("9")))
        digits_before_end = np.searchsorted(digit_offsets, self._index.ends)
        has_digit = np.diff(digits_before_end, prepend=0) > 0
        return np.flatnonzero(is_comment & has_digit).tolist()
