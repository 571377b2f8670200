"""Reading Parquet files. Only the columns that are needed are read, a batch at a time."""

import struct
from collections.abc import Iterator
from itertools import batched
from typing import Any

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from quantize import parallel
from quantize.inputs import Input
from quantize.table.read.batch import ArrowArray
from quantize.table.read.batched import BatchedSource, RecordBatch
from quantize.table.read.nested import is_text
from quantize.table.read.settings import ReadSettings

BUFFER_BYTES = 1 << 16  # for each column, so that no row group is held whole
WIDE_COLUMNS = 2000  # Arrow takes from 15 to over 100 kB for each column that it is reading
MAX_WHOLE_ROWS = 8192  # of a row group, whose numbers then take about as much
STRIP_COLUMNS = 250  # that are read at once from such a row group
MAX_CODE_BYTES = 2  # for each row, with its share of the dictionary
NS_PER_US = 1000
NS_PER_MS = 1_000_000


class Source(BatchedSource):
    """A Parquet file, in which each row group is a part."""

    file_kind = "Parquet file"

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        self._int96_unit = "ns"
        with self.open_for_arrow() as file:
            if settings.copies_rows:  # times are never clustered, so they matter only if they are written again
                self._choose_int96_unit(file)
            parquet = _open_parquet(file, self._int96_unit)
            self._intervals = [column.path for column in parquet.schema if column.converted_type == "INTERVAL"]
            schema = parquet.schema_arrow
            metadata = parquet.metadata
            group_bytes = [metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)]
            self._repeated_texts = _repeated_texts(parquet)
        if self._intervals:
            schema = self._with_intervals(schema.empty_table()).schema
        self.detect_layout(schema, n_rows=metadata.num_rows, part_bytes=group_bytes)

    def read_batches(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[RecordBatch]:
        with self.open_for_arrow() as file:
            coded = [] if names is None else [name for name in self._repeated_texts if name in names]
            parquet = _open_parquet(file, self._int96_unit, verify_checksums=True, coded=coded)
            groups = list(range(parquet.num_row_groups) if parts is None else parts)
            use_threads = self.input.path is not None and parallel.thread_count() > 1
            wanted = names or parquet.schema_arrow.names
            if _is_wide_and_short(parquet, wanted, groups):
                batches = _read_in_strips(parquet, wanted, groups, use_threads=use_threads)
            else:
                batches = parquet.iter_batches(batch_rows, groups, names, use_threads=use_threads)
            for batch in batches:
                batch.validate(full=True)
                yield self._with_intervals(batch)

    def _with_intervals(self, batch: RecordBatch) -> RecordBatch:
        """Return rows with the intervals that DuckDB writes decoded. Arrow gives their three numbers as bytes."""
        for name in (name for name in self._intervals if name in batch.schema.names):
            counts = [cell and struct.unpack("<3I", cell) for cell in batch[name].to_pylist()]
            cells = [count and (count[0], count[1], count[2] * NS_PER_MS) for count in counts]
            intervals = pyarrow.array(cells, pyarrow.month_day_nano_interval())
            batch = batch.set_column(batch.schema.get_field_index(name), name, intervals)
        return batch

    def _choose_int96_unit(self, file: Any) -> None:
        """Choose the finest unit in which Arrow can hold the file's INT96 times, which Spark and Hive write.

        They have nanoseconds and any year, but 64 bits of nanoseconds reach only from 1677 to 2262, and wrap around.
        So they are read in both units, and compared.
        """
        fine = _open_parquet(file, "ns")
        if all(column.physical_type != "INT96" for column in fine.schema):
            return
        coarse = _open_parquet(file, "us")
        field_pairs = zip(fine.schema_arrow, coarse.schema_arrow, strict=True)
        names = [fine_field.name for fine_field, coarse_field in field_pairs if fine_field != coarse_field]

        wraps = False
        has_nanoseconds = False
        for fine_times, coarse_times in zip(_timestamps(fine, names), _timestamps(coarse, names), strict=True):
            if fine_times.type == coarse_times.type:  # a time of another kind, in the same record
                continue
            nanoseconds = _ticks(fine_times)
            microseconds = _ticks(coarse_times)
            wraps |= bool((nanoseconds // NS_PER_US != microseconds).any())
            has_nanoseconds |= bool((nanoseconds != microseconds * NS_PER_US).any())  # both sides wrap alike
        if wraps:
            self._int96_unit = "us"
        if wraps and has_nanoseconds:
            self.notices = ["has times outside the years 1677 to 2262, so all its times are cut to microseconds"]


def _is_wide_and_short(parquet: Any, names: list[str], groups: list[int]) -> bool:
    """Return whether whole row groups take less memory than a reader for each of these columns would."""
    if len(names) < WIDE_COLUMNS or len(set(names)) < len(names):
        return False
    return all(parquet.metadata.row_group(group).num_rows <= MAX_WHOLE_ROWS for group in groups)


def _read_in_strips(parquet: Any, names: list[str], groups: list[int], *, use_threads: bool) -> Iterator[RecordBatch]:
    """Yield each row group whole, after reading a strip of its columns at a time."""
    schema = parquet.schema_arrow
    wanted_schema = pyarrow.schema(map(schema.field, names), schema.metadata)
    for group in groups:
        arrays = []
        for strip in batched(names, STRIP_COLUMNS):
            arrays += parquet.read_row_group(group, strip, use_threads=use_threads).select(strip).columns
        yield from pyarrow.table(arrays, schema=wanted_schema).to_batches()


def _repeated_texts(parquet: Any) -> list[str]:
    """Return the columns of text that are stored as short codes for a few values, and are quicker to read as those."""
    metadata = parquet.metadata
    texts = {field.name for field in parquet.schema_arrow if is_text(field.type)}
    if not texts or not metadata.num_row_groups:
        return []
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    coded = (chunk for chunk in chunks if chunk.total_uncompressed_size < MAX_CODE_BYTES * chunk.num_values)
    return [chunk.path_in_schema for chunk in coded if chunk.path_in_schema in texts]


def _open_parquet(file: Any, int96_unit: str, *, verify_checksums: bool = False, coded: list[str] | None = None) -> Any:
    return pyarrow.parquet.ParquetFile(
        file,
        read_dictionary=coded,
        buffer_size=BUFFER_BYTES,
        pre_buffer=False,
        page_checksum_verification=verify_checksums,
        coerce_int96_timestamp_unit=int96_unit,
    )


def _timestamps(parquet: Any, names: list[str]) -> Iterator[ArrowArray]:
    """Yield every array of timestamps in these columns, however deep in lists and records."""
    for batch in parquet.iter_batches(columns=names):
        pending = batch.columns
        while pending:
            array = pending.pop()
            if pyarrow.types.is_timestamp(array.type):
                yield array
            elif pyarrow.types.is_struct(array.type):
                pending += array.flatten()
            elif pyarrow.types.is_nested(array.type):
                pending.append(array.values)


def _ticks(times: ArrowArray) -> NDArray[np.int64]:
    """Return the times that are not null, as counts of their unit since 1970."""
    return np.asarray(times.drop_null().view(pyarrow.int64()))
