"""Arrow's own files, also called Feather, and its streams."""

from collections.abc import Iterator
from typing import Any

import pyarrow.ipc

from quantize.inputs import Input
from quantize.table.read.batched import BatchedSource
from quantize.table.read.settings import ReadSettings


class Source(BatchedSource):
    title = "Arrow file"

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        with self.open() as file:
            self._is_stream = file.read(6) != b"ARROW1"  # which has no index of its batches, and so is one part
            reader = self._reader(file)
            schema, n_parts = reader.schema, 1 if self._is_stream else reader.num_record_batches
        self.describe(schema, None if n_parts else 0, [source.size() // (n_parts or 1)] * n_parts)

    def _reader(self, file: Any) -> Any:
        file.seek(0)
        return (pyarrow.ipc.open_stream if self._is_stream else pyarrow.ipc.open_file)(file)

    def read(self, parts: range | None, names: list[str] | None, batch_rows: int) -> Iterator[Any]:
        with self.open() as file:
            reader = self._reader(file)
            for batch in (
                reader if self._is_stream else map(reader.get_batch, parts or range(reader.num_record_batches))
            ):
                needed = batch if names is None else batch.select(names)
                needed.validate(full=True)  # Arrow trusts these bytes, and would crash on damaged ones
                yield needed
