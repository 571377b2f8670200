"""Parquet files. Only the columns that are needed are read, a batch at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from quantize import parallel
from quantize.inputs import Input
from quantize.table.read.batched import BatchedSource
from quantize.table.read.settings import ReadSettings

BUFFER_BYTES = 1 << 16  # for each column, so that no row group is held whole
NS_PER_US = 1000


class Source(BatchedSource):
    title = "Parquet file"

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        with self.open() as file:
            self._notices: list[str] = []
            self._int96_unit = self._finest_int96_unit(file) if settings.copies_rows else "ns"
            parquet = pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit=self._int96_unit)
            schema, metadata = parquet.schema_arrow, parquet.metadata
            sizes = [metadata.row_group(place).total_byte_size for place in range(metadata.num_row_groups)]
        self.describe(schema, metadata.num_rows, sizes)

    def read(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[Any]:
        with self.open() as file:
            parquet = pyarrow.parquet.ParquetFile(
                file,
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=self._int96_unit,
            )
            threaded = self.input.path is not None and parallel.thread_count() > 1
            for batch in parquet.iter_batches(batch_rows, parts and list(parts), names, use_threads=threaded):
                batch.validate(full=True)
                yield batch

    def notices(self) -> list[str]:
        return self._notices

    def _finest_int96_unit(self, file: Any) -> str:
        """The unit in which Arrow can hold the file's INT96 times, which Spark and Hive write.

        They have nanoseconds and any year, but 64 bits of nanoseconds reach only from 1677 to 2262, and wrap around.
        """
        fine = pyarrow.parquet.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
        if all(column.physical_type != "INT96" for column in fine.schema):
            return "ns"
        coarse = pyarrow.parquet.ParquetFile(
            file, buffer_size=BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        names = [one.name for one, other in zip(fine.schema_arrow, coarse.schema_arrow, strict=True) if one != other]
        wraps = has_nanoseconds = False
        for exact, rounded in zip(_times(fine, names), _times(coarse, names), strict=True):
            if exact.type == rounded.type:  # a time of another kind, in the same record
                continue
            nanoseconds, microseconds = _ticks(exact), _ticks(rounded)
            wraps |= bool((nanoseconds // NS_PER_US != microseconds).any())
            has_nanoseconds |= bool((nanoseconds != microseconds * NS_PER_US).any())  # both sides wrap alike
        if wraps and has_nanoseconds:
            self._notices.append("has times outside the years 1677 to 2262, so all its times are cut to microseconds")
        return "us" if wraps else "ns"


def _times(parquet: Any, names: list[str]) -> Iterator[Any]:
    """Every array of timestamps in these columns, however deep in lists and records."""
    for batch in parquet.iter_batches(columns=names):
        arrays = batch.columns
        while arrays:
            array = arrays.pop()
            if pyarrow.types.is_timestamp(array.type):
                yield array
            elif pyarrow.types.is_struct(array.type):
                arrays += array.flatten()
            elif pyarrow.types.is_nested(array.type):
                arrays.append(array.values)


def _ticks(times: Any) -> NDArray[np.int64]:
    return np.asarray(times.drop_null().view(pyarrow.int64()))
