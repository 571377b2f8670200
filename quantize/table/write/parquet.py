"""Writing Parquet as a stream of bytes, a row group at a time."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

lazy import pyarrow
lazy import pyarrow.parquet

from quantize.errors import QuantizeError
from quantize.table.read.batch import ArrowTable
from quantize.table.read.errors import short_cause
from quantize.table.read.layout import Schema

# A row group ends when it reaches either of these.
ROW_GROUP_ROWS = 1 << 19
ROW_GROUP_BYTES = 1 << 25


def join_into_row_groups(tables: Iterable[ArrowTable]) -> Iterator[ArrowTable]:
    """Yield the rows of small tables in tables that are large enough for a row group."""
    held: list[ArrowTable] = []
    n_rows = 0
    n_bytes = 0
    for table in tables:
        held.append(table)
        n_rows += len(table)
        n_bytes += table.get_total_buffer_size()
        if n_rows >= ROW_GROUP_ROWS or n_bytes >= ROW_GROUP_BYTES:
            yield pyarrow.concat_tables(held)
            held = []
            n_rows = 0
            n_bytes = 0
    if held:
        yield pyarrow.concat_tables(held)


def parquet_file(row_groups: Iterable[ArrowTable]) -> Iterator[bytes]:
    """Yield the bytes of a Parquet file, given one or more tables of the same schema."""
    file = _DrainedFile()
    writer = None
    for table in row_groups:
        try:
            if writer is None:
                writer = _open_writer(file, table.schema)
            writer.write_table(table)
        except pyarrow.ArrowException as error:
            raise QuantizeError(f"cannot be written as Parquet ({short_cause(error)})") from None
        yield from file.drain()
    assert writer is not None
    writer.close()
    yield from file.drain()


def _open_writer(file: _DrainedFile, schema: Schema) -> Any:
    # Floats seldom repeat, so a dictionary of them only takes time.
    repeating = [field.name for field in schema if not pyarrow.types.is_floating(field.type)]
    return pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repeating)


class _DrainedFile(io.RawIOBase):
    """A file for Arrow to write to, whose bytes are taken away as they come."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._chunks.append(bytes(data))
        return len(data)

    def drain(self) -> list[bytes]:
        """Return what was written since the last call."""
        chunks = self._chunks
        self._chunks = []
        return chunks
