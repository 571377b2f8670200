"""Reading Arrow's own files, also called Feather, and its streams."""

from collections.abc import Iterator
from typing import Any

import pyarrow.ipc

from quantize.inputs import Input
from quantize.table.read.batched import BatchedSource, RecordBatch
from quantize.table.read.settings import ReadSettings

FILE_SIGNATURE = b"ARROW1"


class Source(BatchedSource):
    """An Arrow file, in which each record batch is a part; or a stream, which has no index and so is one part."""

    file_kind = "Arrow file"

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        with self.open_for_arrow() as file:
            self._is_stream = file.read(len(FILE_SIGNATURE)) != FILE_SIGNATURE
            reader = self._open_reader(file)
            schema = reader.schema
            n_parts = 1 if self._is_stream else reader.num_record_batches
        mean_part_bytes = source.size() // max(n_parts, 1)
        self.detect_layout(schema, n_rows=None if n_parts else 0, part_bytes=[mean_part_bytes] * n_parts)

    def read_batches(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[RecordBatch]:
        with self.open_for_arrow() as file:
            reader = self._open_reader(file)
            if self._is_stream:
                batches = reader
            else:
                batches = map(reader.get_batch, parts or range(reader.num_record_batches))
            for batch in batches:
                needed = batch if names is None else batch.select(names)
                needed.validate(full=True)  # Arrow trusts these bytes, and would crash on damaged ones
                yield needed

    def _open_reader(self, file: Any) -> Any:
        file.seek(0)
        return pyarrow.ipc.open_stream(file) if self._is_stream else pyarrow.ipc.open_file(file)
