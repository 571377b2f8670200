"""Where a table's rows come from. A source gives column names, and pieces that read into batches of numbers.

The rules about missing values, totals and the like are not here, but in table/census.py, and hold for every source.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Labels, Mask, Rows
from quantize.cluster.points import MAX_MAGNITUDE
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns, geo
from quantize.table.columns import Column, Selection
from quantize.table.read.settings import ReadSettings
lazy from quantize.table.read.memory import open_value

ArrowTable = Any  # a pyarrow.Table; Arrow is imported only by what needs it
Schema = Any  # a pyarrow.Schema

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


class RowError(LineError):
    """The same for a source that has rows and no lines."""

    def __str__(self) -> str:
        return f"row {self.line + 1}{self.detail}"


@dataclass(frozen=True)
class Layout:
    """All that it takes to read any piece of a source on its own. A source may add fields."""

    columns: tuple[Column, ...]
    selection: Selection
    missing: tuple[str, ...]  # the user's codes for no value
    schema: Schema = field(default=None, kw_only=True)  # types that hold every row, once they are known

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

    def checked(self, values: Rows) -> Rows:
        """`mark_missing` of (rows, parsed columns) values. Raises on one that is too large, or a negative weight."""
        values, limit = self.mark_missing(values), min(MAX_MAGNITUDE, float(np.finfo(values.dtype).max))
        weighted = self.selection.weight is not None
        too_large = np.fmax.reduce(values, None, initial=0) > limit or np.fmin.reduce(values, None, initial=0) < -limit
        if not too_large and not (weighted and (values[:, -1] < 0).any()):
            return values
        bad = np.abs(values) > limit
        bad[:, -1] |= weighted & (values[:, -1] < 0)
        row, place = np.argwhere(bad)[0]
        problem = "infinite or too large" if abs(values[row, place]) > limit else "a negative weight"
        raise RowError(int(row), f", column {self.parsed_names[place]}: {values[row, place]} is {problem}")


class Records(NamedTuple):
    """A batch as lines of text, to which cells are added."""

    text: bytes
    ends: Labels  # (records,) where each ends in the text, line break included
    is_row: Mask | None  # (records,) which have a row of values; None if all
    delimiter: str = ","
    encoding: str = "utf-8"
    decimal: str = "."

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
    is_irregular: bool = False  # only their numbers tell its rows from its other lines


class Batch(NamedTuple):
    values: Rows  # (rows, parsed columns), C-contiguous, with NaN for no value
    records: Records | ArrowTable | None = None  # the rows with all their columns, if they were asked for
    says_total: bool | None = None  # whether its last row with a number is called a total; None if none can be one
    surroundings: Surroundings = Surroundings()


class Piece(Protocol):
    """A part of a source that can be read on its own: on another thread or, if it was cut for one, on a worker."""

    def batches(self, layout: Any, row_format: str | None) -> Iterator[Batch]:
        """Its rows. Given the format that they will be written in, each batch has its `records` too."""
        ...


class TableSource(ABC):
    """Each module here has a `Source(input, settings)`, which reads only the first rows, and keeps no file open."""

    layout: Layout
    named = True  # its columns have names of their own
    n_rows: int | None = None  # if that is known before they are read
    text_formats: tuple[str, ...] = ()  # that its `records` are text of already; for others they are Arrow tables

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        self.input, self.settings = source, settings

    def select(self, names: Sequence[str] | None = None) -> None:
        """Choose the columns to read: those that stand for a saved table's `names`, or else by the user's choice."""
        every, choice = self.layout.columns, self.settings.choice
        if self.settings.wants_places:
            selection = geo.select(every, names, choice)
        elif names is None:
            selection = columns.select(every, choice)
        else:
            selection = columns.match(every, names, choice, self.named)
        self.layout = replace(self.layout, selection=selection)

    def use(self, places: Iterable[int]) -> None:
        """Read these columns, and the same weight."""
        self.layout = replace(self.layout, selection=self.layout.selection._replace(used=tuple(places)))

    @abstractmethod
    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        """Its pieces in order: small ones for threads, or for workers ones of about `remote_bytes` of the file."""

    def pieces_at_once(self, slots: int) -> int:
        """How many pieces for threads to hold in memory, given how many can be read side by side."""
        return 4 * slots  # enough that the slowest of them leaves no thread idle for long

    def head(self, added: Sequence[str], row_format: str) -> bytes:
        """For one of its `text_formats`, the text above the rows, with more columns named in its header."""
        return b""

    def whole_array(self) -> NDArray[Any] | None:
        """Its values as one array that needs no copy to be clustered, if they are."""
        return None

    def is_widest(self, schema: Schema) -> bool:
        """Whether the types of some rows' `records` are sure to hold all the others."""
        return False

    def settle(self, schema: Schema) -> None:
        self.layout = replace(self.layout, schema=schema)

    def calls_last_row_total(self) -> bool:
        """For a source whose batches do not read their text: whether the last row says that it is a total."""
        return False

    def read_once(self) -> None:
        """Promise that one pass is all that follows, so that an endless pipe can take constant space."""
        return

    def record_shape(self) -> tuple[str, ...]:
        """The delimiter of its `records`, then its columns' names. Sources can be joined if these are the same."""
        return (",", *columns.titles(self.layout.columns))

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


def open_source(source: Input, settings: ReadSettings) -> TableSource:
    """The source for an input. Its columns are yet to be selected."""
    if source.is_sparse:
        raise QuantizeError("is a sparse matrix, which can be neither joined with other inputs nor taken as centers")
    if settings.sheet is not None and (source.format is None or source.format.name != "workbook"):
        raise QuantizeError("is not a workbook, so it has no --sheet")
    if settings.skip and (source.format is None or source.format.name not in ("text", "workbook")):
        raise QuantizeError("is neither delimited text nor a workbook, so it has no lines to --skip")
    if source.format is None:
        return open_value(source, settings)
    opened: TableSource = source.require("table").format.load().Source(source, settings)  # type: ignore[union-attr]
    return opened


def mentions_total(cells: Iterable[object]) -> bool:
    """Whether any of a typed row's cells is text with a word for a total."""
    return any(isinstance(cell, str) and TOTAL_WORDS.search(cell) for cell in cells)


def last_row_with_a_value(values: Rows) -> int:
    """Its place among (rows, columns) values, or -1."""
    if len(values) and not np.isnan(values[-1]).all():
        return len(values) - 1
    return int(np.flatnonzero(~np.isnan(values).all(axis=1)).max(initial=-1))
