"""Writing the input's rows with columns added: as CSV, TSV, JSON Lines or Parquet."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow
lazy import pyarrow.compute
lazy import pyarrow.parquet

from quantize import parallel
from quantize.arrays import Floats, Labels, Uint8s
from quantize.errors import QuantizeError
from quantize.kernels.text import records as kernel
from quantize.table.columns import inert, plain_name, quoted
from quantize.table.read import ArrowTable, Records, Schema
lazy from quantize.table.read import schemas
lazy from quantize.table.write import arrow_text
lazy from quantize.table.write.arrow_text import buffers, joined

DELIMITERS = {"csv": ",", "tsv": "\t"}
ROW_GROUP_ROWS, ROW_GROUP_BYTES = 1 << 19, 1 << 25  # a Parquet row group ends at the first of these


class RowWriter(NamedTuple):
    """All but `file` work on any batch alone, so on any thread or worker."""

    format: str
    clusters: tuple[str, ...]  # what each label is called
    added: tuple[str, ...]  # the names of the cluster's column and of any number's after it
    schema: Schema = None  # that typed rows are given, where the format needs the same columns in all

    def prepared(self, records: Records | ArrowTable) -> Records | ArrowTable:
        """A batch's records as text of this format or, for Parquet, as a table."""
        if isinstance(records, Records):
            return records
        table = records if self.schema is None else schemas.conformed(records, self.schema, self.format == "parquet")
        if self.format == "parquet":
            return table
        if not len(table):
            return Records(b"", np.empty(0, np.int32), None)
        if self.format == "jsonl":
            return arrow_text.json_records(table)
        return arrow_text.delimited_records(table, DELIMITERS[self.format])

    def labeled(self, records: Records | ArrowTable, labels: Labels, numbers: Floats | None) -> bytes | ArrowTable:
        """`prepared` records, each row with its cluster and its number. Label -1 has neither."""
        if not isinstance(records, Records):
            return self._labeled_table(records, labels, numbers)
        cells, starts = _cluster_cells(self, records.delimiter, records.encoding)
        choices = np.where(labels < 0, np.int32(len(self.clusters)), labels)
        if numbers is not None and len(labels):
            cells, starts = self._with_numbers(records, cells, starts, choices, numbers)
            choices = np.arange(len(labels), dtype=np.int32)
        if records.is_row is not None:  # the other lines get an empty cell at the end of the list
            rows, choices = choices, np.full(len(records.ends), len(starts) - 1, np.int32)
            choices[records.is_row], starts = rows, np.append(starts, starts[-1])
        out = np.empty(len(records.text) + int(np.diff(starts)[choices].sum()) + 1, np.uint8)
        text = np.frombuffer(records.text, np.uint8)
        length = kernel.append_cells(text, records.ends, choices, cells, starts, self.format == "jsonl", out)
        return out[:length].tobytes()

    def _with_numbers(
        self, records: Records, cells: Uint8s, starts: Labels, choices: Labels, numbers: Floats
    ) -> tuple[Uint8s, Labels]:
        """What is added to each row, and where it starts."""
        texts = pyarrow.array(numbers, mask=np.isnan(numbers)).cast(pyarrow.string())
        parts = [records.delimiter, texts]
        if self.format == "jsonl":
            parts = [f",{json.dumps(self.added[1])}:", texts.fill_null("null")]
        elif records.decimal != ".":
            quote = '"' * (records.decimal == records.delimiter)
            parts[1:] = [quote, pyarrow.compute.replace_substring(texts, ".", records.decimal), quote]
        return buffers(joined([_strings(cells, starts).take(choices), *parts]))

    def _labeled_table(self, table: ArrowTable, labels: Labels, numbers: Floats | None) -> ArrowTable:
        left_out = labels < 0
        names = _cluster_array(self.clusters).take(pyarrow.array(labels, mask=left_out))
        table = table.append_column(self.added[0], names)
        return table if numbers is None else table.append_column(self.added[1], pyarrow.array(numbers, mask=left_out))

    def header(self) -> bytes:
        """The line above typed rows."""
        if self.format not in DELIMITERS:
            return b""
        names = (quoted(inert(plain_name(name))) for name in (*self.schema.names, *self.added))
        return (DELIMITERS[self.format].join(names) + "\n").encode(errors="replace")

    def file(self, parts: Iterable[bytes | ArrowTable]) -> Iterator[bytes]:
        """The bytes of the file that labeled batches make."""
        return parquet_file(parallel.ahead(_row_groups(parts))) if self.format == "parquet" else iter(parts)

    def __hash__(self) -> int:
        return hash(self[:3])


def whole_if_possible(counts: Floats) -> Any:
    """Summed weights as integers, if they all are."""
    whole = (counts == np.rint(counts)).all() and counts.max(initial=0) < 2**53
    return counts.astype(np.int64) if whole else counts


def cluster_value(name: str) -> int | str:
    """A cluster's name as a number, if that is how it is spelled."""
    return int(name) if name.isascii() and name.isdigit() and len(name) < 10 and str(int(name)) == name else name


def cluster_values(clusters: Sequence[str]) -> list[int] | list[str]:
    """The names as one type: all numbers, or all text."""
    numbers = [value for value in map(cluster_value, clusters) if isinstance(value, int)]
    return numbers if len(numbers) == len(clusters) else list(clusters)


@lru_cache(maxsize=1)
def _cluster_array(clusters: tuple[str, ...]) -> Any:
    return pyarrow.array(cluster_values(clusters))


@lru_cache(maxsize=1)
def _cluster_cells(writer: RowWriter, delimiter: str, encoding: str) -> tuple[Uint8s, Labels]:
    """What is added to a row of each cluster, and then to one that was left out; and where each starts."""
    if writer.format == "jsonl":
        values = [*cluster_values(writer.clusters), None]
        added = [f",{json.dumps(writer.added[0])}:{json.dumps(value)}" for value in values]
    else:
        added = [delimiter + quoted(inert(name), delimiter) for name in (*writer.clusters, "")]
    encoded = [cell.encode(encoding, "replace") for cell in added]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)], dtype=np.int32)


def _strings(data: bytes | Uint8s, offsets: Labels) -> Any:
    """Bytes that are cut at (n + 1,) offsets, as n Arrow strings. They need not be UTF-8, as nothing decodes them."""
    return pyarrow.Array.from_buffers(
        pyarrow.string(), len(offsets) - 1, [None, *map(pyarrow.py_buffer, (offsets, data))]
    )


def taken(parts: Sequence[Records | ArrowTable], rows: Any) -> Records | ArrowTable:
    """The rows at these places among all the rows of some batches' records, which are all text or all tables."""
    if not isinstance(parts[0], Records):
        # Arrow cannot take from every type, but it can slice any.
        whole = pyarrow.concat_tables(parts)
        try:
            return whole.take(rows)
        except pyarrow.ArrowNotImplementedError:
            return pyarrow.concat_tables([whole[:0], *(whole.slice(row, 1) for row in rows.tolist())]).combine_chunks()
    lines = [_strings(part.text, np.insert(part.ends, 0, 0)) for part in parts]
    lines = [line if part.is_row is None else line.filter(part.is_row) for line, part in zip(lines, parts, strict=True)]
    data, offsets = buffers(pyarrow.concat_arrays(lines).take(rows))
    return parts[0]._replace(text=data.tobytes(), ends=offsets[1:], is_row=None)


def _row_groups(tables: Iterable[ArrowTable]) -> Iterator[ArrowTable]:
    held: list[ArrowTable] = []
    n_rows = n_bytes = 0
    for table in tables:
        held.append(table)
        n_rows, n_bytes = n_rows + len(table), n_bytes + table.get_total_buffer_size()
        if n_rows >= ROW_GROUP_ROWS or n_bytes >= ROW_GROUP_BYTES:
            yield pyarrow.concat_tables(held)
            held, n_rows, n_bytes = [], 0, 0
    if held:
        yield pyarrow.concat_tables(held)


class _Collector(io.RawIOBase):
    """A file whose bytes are taken away as they come."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.chunks.append(bytes(data))
        return len(data)

    def drain(self) -> list[bytes]:
        chunks, self.chunks = self.chunks, []
        return chunks


def parquet_file(row_groups: Iterable[ArrowTable]) -> Iterator[bytes]:
    """A Parquet file of one or more tables of the same schema."""
    sink, writer = _Collector(), None
    for table in row_groups:
        # Floats seldom repeat, so a dictionary of them only takes time.
        repeating = [field.name for field in table.schema if not pyarrow.types.is_floating(field.type)]
        try:
            writer = writer or pyarrow.parquet.ParquetWriter(sink, table.schema, use_dictionary=repeating)
            writer.write_table(table)
        except pyarrow.ArrowException as error:
            raise QuantizeError(f"cannot be written as Parquet ({' '.join(str(error).split())[:120]})") from None
        yield from sink.drain()
    assert writer is not None
    writer.close()
    yield from sink.drain()
