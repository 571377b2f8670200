"""Parquet files. Only the columns that are needed are read, a batch at a time."""

from collections.abc import Iterator
from typing import Any

import pyarrow.parquet

from quantize import parallel
from quantize.inputs import Input
from quantize.table.options import TableOptions
from quantize.table.sources.batched import BatchedSource

BUFFER_BYTES = 1 << 16  # for each column, so that no row group is held whole


class Source(BatchedSource):
    title = "Parquet file"

    def __init__(self, source: Input, options: TableOptions) -> None:
        super().__init__(source, options)
        with self.open() as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            schema, metadata = parquet.schema_arrow, parquet.metadata
            sizes = [metadata.row_group(place).total_byte_size for place in range(metadata.num_row_groups)]
        self.describe(schema, metadata.num_rows, sizes)

    def read(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[Any]:
        with self.open() as file:
            parquet = pyarrow.parquet.ParquetFile(
                file, buffer_size=BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
            threaded = self.input.path is not None and parallel.thread_count() > 1
            for batch in parquet.iter_batches(batch_rows, parts and list(parts), names, use_threads=threaded):
                batch.validate(full=True)
                yield batch
