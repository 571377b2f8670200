"""Reading a JSON document that is an array of records, or of arrays. It is parsed whole, and then is a frame."""

import json
import re

from quantize.compressed import unzipped
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.parallel import physical_memory
from quantize.signatures import JSON_COMMENTS
from quantize.table.read.errors import LineError, RowError
from quantize.table.read.frame import FrameSource
from quantize.table.read.inference import table_of_records
from quantize.table.read.jsonl_parse import as_record, name_items
from quantize.table.read.settings import ReadSettings
from quantize.text import decoded

MEMORY_PER_BYTE = 12  # of the file, while its values are Python's objects
_COMMENT_LINE = rf"(?m)^[ \t]*(?:{b'|'.join(JSON_COMMENTS).decode()}).*"  # as JSON Lines may have


class Source(FrameSource):
    """A JSON file. If its rows are arrays, the first may hold the names."""

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        if source.size() * MEMORY_PER_BYTE > physical_memory():
            raise QuantizeError("is too large a JSON document for this machine's memory; write it as JSON Lines")
        with source.open() as file:
            text = decoded(unzipped(file).read(), settings.encoding)
        try:
            rows = json.loads(re.sub(_COMMENT_LINE, "", text))
        except (ValueError, RecursionError) as error:
            raise LineError.of_json(getattr(error, "lineno", 1) - 1, error) from None

        array_names: list[str] = []
        has_names = True
        if isinstance(rows[0], list):
            has_names, array_names = name_items(rows[0], has_header=settings.header)
            rows = rows[1:] if has_names else rows
        try:
            table = table_of_records([as_record(row, array_names, index) for index, row in enumerate(rows)])
        except LineError as error:
            raise RowError(error.line, error.detail) from None
        super().__init__(source, settings, table, has_names=has_names)
