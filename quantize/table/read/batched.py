"""Sources that give Arrow's record batches. A format need only say how to read them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.read import ArrowTable, Batch, Piece, Schema, Surroundings, TableSource, typed
from quantize.table.read.typed import TypedLayout

SAMPLE_ROWS = 1000
MIN_BATCH_ROWS = 256  # Arrow's cost goes by the column, so even a wide table takes this many rows at a time
MAX_BATCH_BYTES = 1 << 23  # which bounds the rows where they hold long texts


class BatchedSource(TableSource):
    """A part is a run of rows that can be read alone, such as a row group."""

    layout: TypedLayout
    title: str  # what a message calls such a file

    def describe(self, schema: Schema, n_rows: int | None, part_bytes: Sequence[int]) -> None:
        """Set the layout. `part_bytes` is about how much each part holds."""
        columns.check_width(len(schema))
        self.n_rows, self._part_bytes = n_rows, part_bytes
        empty = typed.with_distinct_names(pyarrow.Table.from_batches([], schema))
        self._renamed = empty.schema.names != schema.names
        telling = [field.name for field in empty.schema if self._needs_sample(field)]
        sample = next(self.tables(None, telling, SAMPLE_ROWS), None) if telling else empty
        if sample is None or n_rows == 0:
            raise QuantizeError("has no rows")
        found = set(telling)
        arrays = [
            sample[one.name] if one.name in found else pyarrow.nulls(len(sample), one.type) for one in empty.schema
        ]
        self.layout = replace(
            typed.typed_layout(pyarrow.table(arrays, empty.column_names), self.settings, _pandas_labels(schema)),
            schema=empty.schema,
        )

    def _needs_sample(self, field: Any) -> bool:
        """Whether it takes some of a column's values to tell how it is used."""
        settings, table = self.settings, self.settings.saved_columns
        if pyarrow.types.is_nested(field.type) or isinstance(field.type, pyarrow.BaseExtensionType):
            return True
        if settings.choice.wanted is not None or (table is not None and not columns.are_unnamed(table)):
            return False
        excluded = any(field.name in text.split(",") for text in settings.choice.excluded)
        return not (excluded or columns.is_identifier(field.name) or pyarrow.types.is_floating(field.type))

    @abstractmethod
    def read(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterable[Any]:
        """Record batches of any length, from these parts and with at least these columns. None means all."""

    def tables(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[ArrowTable]:
        """The same rows, cut and joined to about `batch_rows` each."""
        held: list[Any] = []
        count = 0
        with self.naming_damage():
            for batch in self.read(parts, None if self._renamed else names, batch_rows):
                for start in range(0, len(batch), batch_rows):
                    held.append(batch.slice(start, batch_rows))
                    if 2 * (count := count + len(held[-1])) > batch_rows:
                        yield typed.with_distinct_names(pyarrow.Table.from_batches(held))
                        held, count = [], 0
        if held:
            yield typed.with_distinct_names(pyarrow.Table.from_batches(held))

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            cause = " ".join(str(error).split())[:120]
            raise QuantizeError(
                f"is a damaged or cut {self.title}, or of a kind that Arrow cannot read ({cause})"
            ) from None

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The input as a file for Arrow, which would take a path for an address."""
        with self.input.open() as file, self.naming_damage():
            if self.input.path is None:
                yield pyarrow.PythonFile(file, "r")
            else:
                with pyarrow.OSFile(bytes(self.input.path)) as native:
                    yield native

    def pieces(self, remote_bytes: int | None, row_format: str | None) -> Iterator[Piece]:
        if remote_bytes is None:
            yield from map(ReadRows, self.needed_tables(None, self.layout, row_format))
            return
        start = size = 0
        for place, part in enumerate(self._part_bytes):
            if (size := size + part) >= remote_bytes or place == len(self._part_bytes) - 1:
                yield Parts(self, range(start, place + 1))
                start, size = place + 1, 0

    def needed_tables(self, parts: range | None, layout: TypedLayout, row_format: str | None) -> Iterator[ArrowTable]:
        """The rows with the columns that are parsed or, if they will be written, with all."""
        width = len(layout.columns if row_format else layout.selection.parsed)
        batch_rows = max(parallel.SHARD_CELLS // width, MIN_BATCH_ROWS)
        if row_format and self.n_rows:
            batch_rows = min(batch_rows, MAX_BATCH_BYTES * self.n_rows // (sum(self._part_bytes) + 1) + 1)
        return self.tables(parts, None if row_format else layout.parsed_roots, batch_rows)

    def calls_last_row_total(self) -> bool:
        names = [field.name for field in self.layout.schema if not pyarrow.types.is_primitive(field.type)]
        last, said = len(self._part_bytes) - 1, False
        for table in self.tables(range(last, last + 1), names, SAMPLE_ROWS) if names else ():
            said = typed.says_total(table.select(names).slice(len(table) - 1))
        return said


def _pandas_labels(schema: Schema) -> list[str]:
    """The columns that pandas saved as an index or as periods, which are numbers only in how they are stored."""
    periods = [one.name for one in schema if (one.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period"]
    try:
        return periods + [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except TypeError, KeyError, ValueError:
        return periods


class ReadRows(NamedTuple):
    table: ArrowTable

    def batches(self, layout: TypedLayout, row_format: str | None) -> Iterator[Batch]:
        yield Batch(
            layout.numbers(self.table), self.table if row_format else None, False, Surroundings(len(self.table))
        )


class Parts(NamedTuple):
    source: BatchedSource  # which travels to a worker, and opens its file there
    parts: range

    def batches(self, layout: TypedLayout, row_format: str | None) -> Iterator[Batch]:
        for table in self.source.needed_tables(self.parts, layout, row_format):
            yield from ReadRows(table).batches(layout, row_format)
