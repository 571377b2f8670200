"""The base for sources that Arrow reads, as record batches."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.table import columns, identifiers
from quantize.table.read.batch import ArrowTable, Batch, LineSummary
from quantize.table.read.errors import NoRowsError, reporting_damage
from quantize.table.read.layout import Schema
from quantize.table.read.nested import PANDAS_INTERVAL, PANDAS_PERIOD, extension_of, is_text
from quantize.table.read.source import Piece, TableSource
from quantize.table.read.typed import UNNAMED, TypedLayout, detect_typed_layout

RecordBatch = Any  # a pyarrow.RecordBatch

SAMPLE_ROWS = 1000  # that the columns are judged by
MIN_BATCH_ROWS = 256  # Arrow's cost goes by the column, so even a wide table takes this many rows at a time
MAX_BATCH_BYTES = 1 << 23  # which bounds the rows where they hold long texts


class BatchedSource(TableSource):
    """A source of typed columns. A format calls `detect_layout` from its `__init__`, and implements `read_batches`.

    The file is a sequence of parts. A part is a run of rows that can be read alone, such as a row group.
    """

    layout: TypedLayout
    file_kind: str  # what a message calls such a file

    @abstractmethod
    def read_batches(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[RecordBatch]:
        """Yield the rows of these parts, with at least the columns of these names. None means all.

        `batch_rows` is a hint: the batches may be of any length.
        """

    def detect_layout(self, schema: Schema, *, n_rows: int | None, part_bytes: Sequence[int]) -> None:
        """Set `layout` from the file's schema and its first rows. `part_bytes` is about how much each part holds."""
        columns.check_width(len(schema))
        self.n_rows = n_rows
        self._part_bytes = part_bytes
        empty = _with_distinct_names(pyarrow.Table.from_batches([], schema))
        self._renames_columns = empty.schema.names != schema.names

        sample = self._read_sample(empty)
        if sample is None or n_rows == 0:
            raise NoRowsError("has no rows")
        layout = detect_typed_layout(sample, self.settings, text_columns=_pandas_labels(schema))
        self.layout = replace(layout, schema=empty.schema)

    @contextmanager
    def open_for_arrow(self) -> Iterator[Any]:
        """Open the input as a file for Arrow. Given a path, Arrow might take it for a URI."""
        with self.input.open() as file, self._reporting_damage():
            if self.input.path is None:
                yield pyarrow.PythonFile(file, "r")
            else:
                with pyarrow.OSFile(bytes(self.input.path)) as native:
                    yield native

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        if remote_bytes is None:
            yield from map(LoadedRows, self.read_selected(None, self.layout, row_format))
            return

        start = 0
        n_bytes = 0
        for stop, part_bytes in enumerate(self._part_bytes, 1):
            n_bytes += part_bytes
            if n_bytes >= remote_bytes or stop == len(self._part_bytes):
                yield PartRange(self, range(start, stop))
                start = stop
                n_bytes = 0

    def read_selected(self, parts: range | None, layout: TypedLayout, row_format: str | None) -> Iterator[ArrowTable]:
        """Return the rows of these parts: with the columns that are parsed or, if they will be written, with all."""
        n_columns = len(layout.columns if row_format else layout.selection.parsed)
        batch_rows = max(parallel.SHARD_CELLS // n_columns, MIN_BATCH_ROWS)
        if row_format and self.n_rows:
            rows_that_fit = MAX_BATCH_BYTES * self.n_rows // (sum(self._part_bytes) + 1)
            batch_rows = min(batch_rows, rows_that_fit + 1)
        names = None if row_format else layout.needed_arrow_columns
        return self._read_tables(parts, names, batch_rows)

    def _read_sample(self, empty: ArrowTable) -> ArrowTable | None:
        """Return the first rows, or None if none are found. Columns whose values do not matter are left null.

        `empty` is a table with the file's columns and no rows.
        """
        names = [field.name for field in empty.schema if self._needs_sample(field)]
        texts = [field.name for field in empty.schema if is_text(getattr(field.type, "value_type", field.type))]
        try:  # text may hold labels or vectors, but must not stop a run that has no other use for it
            return self._sample_of(empty, list(dict.fromkeys(names + texts)))
        except QuantizeError:
            return self._sample_of(empty, names)

    def _sample_of(self, empty: ArrowTable, names: list[str]) -> ArrowTable | None:
        if not names:
            return empty
        first_rows = next(self._read_tables(None, names, SAMPLE_ROWS), None)
        if first_rows is None:
            return None
        sampled = set(names)
        arrays = [
            first_rows[field.name] if field.name in sampled else pyarrow.nulls(len(first_rows), field.type)
            for field in empty.schema
        ]
        return pyarrow.table(arrays, empty.column_names)

    def _needs_sample(self, field: Any) -> bool:
        """Return whether it takes some of a column's values to tell how it is used."""
        if pyarrow.types.is_nested(field.type) or isinstance(field.type, pyarrow.BaseExtensionType):
            return True  # it may be a vector, of a length that only its values show
        choice = self.settings.choice
        saved = self.settings.saved_columns
        are_found_by_name = choice.wanted is not None or (saved is not None and not columns.are_unnamed(saved))
        if are_found_by_name:
            return False
        is_excluded = any(field.name in text.split(",") for text in choice.excluded)
        if is_excluded or identifiers.is_sure_name(field.name):
            return False
        return not pyarrow.types.is_floating(field.type) or identifiers.is_likely_name(field.name)

    def _read_tables(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[ArrowTable]:
        """Yield the rows that `read_batches` gives, cut and joined into tables of about `batch_rows` each."""
        if self._renames_columns:
            names = None  # the file does not know the new names
        pending: list[RecordBatch] = []
        n_pending_rows = 0
        with self._reporting_damage():
            for batch in self.read_batches(parts, names, batch_rows):
                for start in range(0, len(batch), batch_rows):
                    pending.append(batch.slice(start, batch_rows))
                    n_pending_rows += len(pending[-1])
                    if n_pending_rows > batch_rows / 2:
                        yield _with_distinct_names(pyarrow.Table.from_batches(pending))
                        pending = []
                        n_pending_rows = 0
        if pending:
            yield _with_distinct_names(pyarrow.Table.from_batches(pending))

    def _reporting_damage(self) -> AbstractContextManager[None]:
        problem = f"is a damaged or cut {self.file_kind}, or of a kind that Arrow cannot read"
        return reporting_damage(problem, pyarrow.ArrowException, OSError, UnicodeError)


class LoadedRows(NamedTuple):
    """A piece for a thread: rows that Arrow has read, which are yet to be turned into numbers."""

    table: ArrowTable

    def batches(self, layout: TypedLayout, row_format: str | None) -> Iterator[Batch]:
        yield Batch(
            values=layout.numbers(self.table),
            records=self.table if row_format else None,
            claims=layout.claims(self.table),
            line_summary=LineSummary(lines=len(self.table)),
        )


class PartRange(NamedTuple):
    """A piece for a worker: consecutive parts of a file."""

    source: BatchedSource  # which travels to the worker, and opens its file there
    parts: range

    def batches(self, layout: TypedLayout, row_format: str | None) -> Iterator[Batch]:
        for table in self.source.read_selected(self.parts, layout, row_format):
            yield from LoadedRows(table).batches(layout, row_format)


def _with_distinct_names(table: ArrowTable) -> ArrowTable:
    """Return the table, with its columns renamed if two have one name, or any has none."""
    names = columns.distinct_names(name or UNNAMED for name in table.column_names)
    return table if names == table.column_names else table.rename_columns(names)


def _pandas_labels(schema: Schema) -> list[str]:
    """Return the columns that pandas saved as an index, periods or intervals. They are no measures."""
    spans = [field.name for field in schema if extension_of(field)[0] in (PANDAS_PERIOD, PANDAS_INTERVAL)]
    try:
        index_columns = [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except TypeError, KeyError, ValueError:  # pandas did not write the file, or its notes are damaged
        index_columns = []
    return spans + index_columns
