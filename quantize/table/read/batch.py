"""What reading gives: a batch of consecutive rows, as numbers and, if they will be written again, as they came."""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple

from quantize.arrays import Floats, Labels, Mask, Rows, Uint8s
from quantize.table.read.errors import LineError

ArrowTable = Any  # a pyarrow.Table; Arrow is imported only by what needs it
ArrowArray = Any  # a pyarrow.Array

# One column of some rows: (rows,) floats if all its cells are numbers, or else the cells, in which "" is an empty one.
SheetColumn = Floats | tuple[Any, ...]


class TextRecords(NamedTuple):
    """A batch as text, to which a writer adds cells. A record is a line, or several if a quoted cell spans them."""

    text: bytes
    ends: Labels  # (records,) where each ends in the text, line break included
    is_row: Mask | None  # (records,) which are rows, and not blank, a comment or a footer; None if all are
    delimiter: str = ","
    encoding: str = "utf-8"
    decimal: str = "."
    spare_delimiter: str = ","  # to put before an added cell, if the text is one column and so has none

    @property
    def n_rows(self) -> int:
        return len(self.ends) if self.is_row is None else int(self.is_row.sum())

    def rows(self) -> list[str]:
        """Return the text of each record that is a row."""
        spans = pairwise([0, *self.ends.tolist()])
        texts = [self.text[start:stop].decode(self.encoding, "surrogateescape") for start, stop in spans]
        return texts if self.is_row is None else list(compress(texts, self.is_row))


class SheetRecords(NamedTuple):
    """A batch as a sheet's cells, which a writer prints as text."""

    columns: list[SheetColumn]
    is_row: Mask  # (records,) which are rows, and not blank or a footer
    decimal: str

    def take(self, rows: Sequence[int]) -> SheetRecords:
        """Return the rows at these indices, which count only rows."""
        records = self.is_row.nonzero()[0][rows].tolist()
        return SheetRecords([cells_at(column, records) for column in self.columns], self.is_row[records], self.decimal)


def cells_at(column: SheetColumn, indices: list[int]) -> SheetColumn:
    """Return some of a column's cells."""
    return tuple(map(column.__getitem__, indices)) if isinstance(column, tuple) else column[indices]


class LineSummary(NamedTuple):
    """What some consecutive lines hold besides rows. Adding these up numbers a fault's line, and finds a footer.

    A source that has no lines gives only its number of rows, as `lines`.
    """

    lines: int = 0  # how many there are in all
    commented_rows: int = 0  # how many comments have a row's shape
    ends_blank: bool | None = None  # whether the last line that is no comment is blank; None if there is no such line
    footer: LineError | None = None  # the fault to raise for the first line of a footer, should a row follow it
    footer_needs_blank: bool = False  # that line is the first of these, so the lines before must end in a blank one
    footer_lines: int = 0
    has_decimal_mark: bool = False  # the text holds the decimal mark, so under another it would read differently
    is_irregular: bool = False  # it takes parsing the cells to tell the rows from the other lines


class Batch(NamedTuple):
    """Some consecutive rows of a source."""

    values: Rows  # (rows, parsed columns), C-contiguous, with NaN for no value
    records: TextRecords | SheetRecords | ArrowTable | None = None  # the rows with all their columns, if asked for
    claims: Uint8s | None = None  # (rows,) as `total_words` gives them; None if there is no text to make any
    line_summary: LineSummary = LineSummary()
    typed_records: ArrowTable | None = None  # the rows with all their columns, if a scan's job `needs_types`
