"""The interface that every input format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from numpy.typing import NDArray

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table import columns, geo
from quantize.table.read.batch import Batch, LineSummary
from quantize.table.read.layout import Layout, Schema
from quantize.table.read.settings import ReadSettings
lazy from quantize.table import mixed_columns

PIECES_PER_SLOT = 4  # enough that the slowest piece leaves no thread idle for long
READ_AHEAD_BYTES = 1 << 25  # in a smaller file, the time saved is not worth the memory
MAX_PIECES_AHEAD = 8  # of a few megabytes each


class Piece(Protocol):
    """A part of a source that can be read on its own: on another thread or, if it was cut for one, on a worker."""

    def batches(self, layout: Any, row_format: str | None) -> Iterator[Batch]:
        """Yield its rows, read by its source's `layout`.

        `row_format` is the format that the rows will be written in. If there is one, each batch has its `records`.
        """
        ...


class TableSource(ABC):
    """One input as a table, which can be read any number of times. It keeps no file open between passes.

    A format must set `layout` in its `__init__`, from as little of the file as will do, and implement `pieces`. The
    methods after that one are optional, and are grouped by what they are for.

    A format that seeks backwards must read to the file's end in its `__init__`, as `Input.size` does. After that, a run
    that needs only one pass lets a pipe discard the bytes that come through.
    """

    layout: Layout
    has_names = True  # its columns have names of their own, and not x1, x2 and so on
    n_rows: int | None = None  # if that is known before they are read
    text_formats: tuple[str, ...] = ()  # the row formats for which its `records` are lines or cells, and not typed
    notices: Sequence[str] = ()  # what the user should know of how it was read, such as the lines that were skipped

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        self.input = source
        self.settings = settings

    def select_columns(self, names: Sequence[str] | None = None) -> None:
        """Choose the columns to read: those that stand for a saved table's `names`, or else by the user's choice."""
        choice = self.settings.choice
        if self.settings.wants_places:
            selection = geo.select_columns(self.layout.columns, names, choice)
        elif self.settings.wants_categories:
            selection = mixed_columns.select_amounts(self.layout.columns, names, choice)
        elif names is None:
            selection = columns.select(self.layout.columns, choice)
        else:
            selection = columns.match(self.layout.columns, names, choice, named=self.has_names)
        self.layout = replace(self.layout, selection=selection)

    def use_columns(self, indices: Iterable[int]) -> None:
        """Read these columns in place of the selected ones. The weight stays."""
        selection = self.layout.selection._replace(used=tuple(indices))
        self.layout = replace(self.layout, selection=selection)

    def set_schema(self, schema: Schema) -> None:
        """Note the Arrow types that hold every row, so that each batch's typed `records` can be made to suit them."""
        self.layout = replace(self.layout, schema=schema)

    @abstractmethod
    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        """Yield its pieces in order: small ones for threads or, for workers, ones of about `remote_bytes` of the file.

        `row_format` is the one that the pieces will be given.
        """

    # For speed and memory.

    def pieces_ahead(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        """Return its `pieces`. Those of a large file are read on a thread of their own, while others are worked on."""
        pieces = self.pieces(remote_bytes, row_format)
        if remote_bytes is not None or self.input.path is None or self.input.size() < READ_AHEAD_BYTES:
            return pieces
        return parallel.ahead(pieces, min(self.pieces_at_once(parallel.thread_count()), MAX_PIECES_AHEAD))

    def pieces_at_once(self, slots: int) -> int:
        """Return how many pieces to hold in memory, if `slots` threads read them. Wide tables ask for fewer."""
        return PIECES_PER_SLOT * slots

    def expected_rows(self) -> int:
        """Return about how many rows to make room for, or 0 if that is not known."""
        return self.n_rows or 0

    def whole_array(self) -> NDArray[Any] | None:
        """Return the selected values, if they are already one array that can be clustered without a copy."""
        return None

    # For what stands around the rows.

    def lines_above_rows(self) -> LineSummary:
        """Return a summary of the lines before the first piece, for formats whose faults are numbered by line."""
        return LineSummary()

    # For formats whose layout is a guess from the first rows.

    def redetect_layout(self, fault: QuantizeError) -> bool:
        """Detect the layout again, if a piece's fault shows that the first rows misled. Return whether to retry.

        If so, the columns must be selected again.
        """
        return False

    def earlier_rows_are_valid(self, before: Layout, earlier: LineSummary) -> bool:
        """Return whether a pass can go on after `redetect_layout`, or must start again.

        The lines that `earlier` sums up were read by the layout `before`.
        """
        return False
