"""Where a table's rows come from. A source gives column names, and pieces that read into batches of numbers.

The rules about missing values, totals and the like are not here, but in table/census.py, and hold for every source.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np

from quantize.arrays import Labels, Mask, Rows
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.columns import Column, Selection
from quantize.table.options import TableOptions

TOTAL_WORDS = re.compile(r"\b(totals?|totale|sum|summe|suma|somme|gesamt\w*|totaal|overall)\b", re.IGNORECASE)


class LineError(QuantizeError):
    """A fault at a line that is counted from 0 within a piece. Whoever knows where the piece begins moves it."""

    def __init__(self, line: int, detail: str) -> None:
        super().__init__(line, detail)
        self.line, self.detail = line, detail

    def __str__(self) -> str:
        return f"line {self.line + 1}{self.detail}"

    def moved(self, lines: int) -> LineError:
        return type(self)(self.line + lines, self.detail)


@dataclass(frozen=True)
class Layout:
    """All that it takes to read any piece of a source on its own. A source may add fields."""

    columns: tuple[Column, ...]
    selection: Selection
    missing: tuple[str, ...]  # the user's codes for no value

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns[place].name for place in self.selection.used)

    @property
    def parsed_names(self) -> tuple[str, ...]:
        return tuple(self.columns[place].name for place in self.selection.parsed)

    def mark_missing(self, values: Rows) -> Rows:
        """The values, with NaN in place of the user's numeric codes. They match by value, so -9999 is -9999.0."""
        codes = [
            float(code)
            for code in self.missing
            if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf", code)
        ]
        if not codes:
            return values
        with np.errstate(over="ignore"):
            return np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)


class Records(NamedTuple):
    """A batch as delimited text, to which labels are added."""

    text: bytes
    ends: Labels  # (records,) where each ends in the text, line break included
    is_row: Mask | None  # (records,) which have a row of values; None if all
    delimiter: str
    encoding: str

    def rows(self) -> list[str]:
        """The text of each record that is a row."""
        spans = zip([0, *self.ends[:-1].tolist()], self.ends.tolist(), strict=True)
        texts = [self.text[start:stop].decode(self.encoding, "surrogateescape") for start, stop in spans]
        return texts if self.is_row is None else list(compress(texts, self.is_row))


class Surroundings(NamedTuple):
    """What a batch of text holds besides rows."""

    lines: int = 0
    commented_rows: int = 0  # comments that have a row's shape
    ends_blank: bool | None = None  # comments aside; None if there are only those
    footer: LineError | None = None  # what is wrong with its first line of text, if a row is yet to follow
    footer_needs_blank: bool = False  # that line is the batch's first, so the batch before must end in a blank one
    footer_lines: int = 0
    has_decimal_mark: bool = False


class Batch(NamedTuple):
    values: Rows  # (rows, parsed columns), C-contiguous, with NaN for no value
    records: Records | None = None  # if they were asked for
    says_total: bool | None = None  # whether its last row with a number is called a total; None if none can be one
    surroundings: Surroundings = Surroundings()


class Piece(Protocol):
    """A part of a source that can be read on its own: on another thread or, if it was cut for one, on a worker."""

    def batches(self, layout: Any, text_format: str | None) -> Iterator[Batch]:
        """Its rows. With a `text_format`, csv or tsv, each batch has its `records` too."""
        ...


class TableSource(ABC):
    """Each module here has a `Source(input, options)`, which reads only the first rows, and keeps no file open."""

    layout: Layout
    named = True  # its columns have names of their own

    def __init__(self, source: Input, options: TableOptions) -> None:
        self.input, self.options = source, options

    def select(self, names: Sequence[str] | None = None) -> None:
        """Choose the columns to read: those that stand for a saved table's `names`, or else by the options."""
        options, every = self.options, self.layout.columns
        if names is None:
            selection = columns.select(every, options.columns, options.weight)
        else:
            selection = columns.match(every, names, options.columns, options.weight, self.named)
        self.layout = replace(self.layout, selection=selection)

    def use(self, places: Iterable[int]) -> None:
        """Read these columns, and the same weight."""
        self.layout = replace(self.layout, selection=self.layout.selection._replace(used=tuple(places)))

    @abstractmethod
    def pieces(self, remote_bytes: int | None) -> Iterator[Piece]:
        """Its pieces in order: small ones for threads, or for workers ones of about `remote_bytes` of the file."""

    def pieces_at_once(self, slots: int) -> int:
        """How many pieces for threads to hold in memory, given how many can be read side by side."""
        return 4 * slots  # enough that the slowest of them leaves no thread idle for long

    @abstractmethod
    def head(self, added_column: str, text_format: str) -> bytes:
        """The text above the rows' `records`, with one more column named in its header."""

    def record_shape(self) -> tuple[str, ...]:
        """The delimiter of its `records`, then its columns' names. Sources can be joined if these are the same."""
        return (",", *(column.name for column in self.layout.columns))

    def revise(self, fault: QuantizeError) -> bool:
        """Learn from a piece's fault, if it shows that the first rows misled. Returns whether to read again."""
        return False

    def rows_stand(self, before: Layout, earlier: Surroundings) -> bool:
        """Whether the rows that were read before `revise`, by the layout `before`, were read rightly."""
        return False

    def above_rows(self) -> Surroundings:
        """What stands before the first piece."""
        return Surroundings()

    def notices(self) -> list[str]:
        return []


def open_source(source: Input, options: TableOptions) -> TableSource:
    """The source for an input. Its columns are yet to be selected."""
    if source.format is None:
        from quantize.table.sources.memory import Source

        return Source(source, options)
    opened: TableSource = source.require("table").format.load().Source(source, options)  # type: ignore[union-attr]
    return opened


def last_row_with_a_value(values: Rows) -> int:
    """Its place among (rows, columns) values, or -1."""
    if len(values) and not np.isnan(values[-1]).all():
        return len(values) - 1
    return int(np.flatnonzero(~np.isnan(values).all(axis=1)).max(initial=-1))
