"""Reading a JSON document that is an array of records, or of arrays. It is parsed whole, and then is a frame."""

import json
import re
from contextlib import suppress

from quantize.compressed import unzipped
from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.parallel import physical_memory
from quantize.signatures import JSON_COMMENTS
from quantize.table.read.batch import ArrowTable
from quantize.table.read.errors import LineError, RowError
from quantize.table.read.frame import FrameSource
from quantize.table.read.inference import table_of_records
from quantize.table.read.jsonl_parse import JsonRecord, as_record, name_items, read_json
from quantize.table.read.settings import ReadSettings
from quantize.text import decoded

MEMORY_PER_BYTE = 12  # of the file, while its values are Python's objects
SAMPLE_LENGTH = 1 << 17  # characters that show the types; Python parses a shorter text sooner than Arrow starts
MAX_ARROW_LENGTH = 1 << 28  # characters, whose bytes surely fit in one of its blocks
_BEFORE_RECORD = re.compile(r"\s*[\[,]\s*(?=\{)")
_COMMENT_LINE = rf"(?m)^[ \t]*(?:{b'|'.join(JSON_COMMENTS).decode()}).*"  # as JSON Lines may have


class Source(FrameSource):
    """A JSON file. If its rows are arrays, the first may hold the names."""

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        if source.size() * MEMORY_PER_BYTE > physical_memory():
            raise QuantizeError("is too large a JSON document for this machine's memory; write it as JSON Lines")
        with source.open() as file:
            text = decoded(unzipped(file).read(), settings.encoding)
        has_names = True
        table = _records_by_arrow(text)
        if table is None:
            table, has_names = _rows_by_python(text, has_header=settings.header)
        super().__init__(source, settings, table, has_names=has_names)


def _records_by_arrow(text: str) -> ArrowTable | None:
    """Return a long array of records that all have the keys and the types of the first ones; or else None."""
    sample = _first_records(text) if SAMPLE_LENGTH < len(text) < MAX_ARROW_LENGTH else []
    if not sample:
        return None
    body = text.encode(errors="replace").strip()
    if not body.startswith(b"[") or not body.endswith(b"]"):
        return None
    # Arrow reads a stream of records. Wherever else this matches, as in a string, it leaves JSON that is not valid.
    stream, n_commas = re.subn(rb"\}[ \t\r\n]*,[ \t\r\n]*\{", b"}\n{", body[1:-1])
    table = read_json(stream, table_of_records(sample).schema, other_keys="error")
    return table if table is not None and len(table) == n_commas + 1 else None


def _first_records(text: str) -> list[JsonRecord]:
    """Return the records that an array begins with, up to the end of the sample or to anything else."""
    decoder = json.JSONDecoder()
    records = []
    offset = 0
    with suppress(ValueError, RecursionError):
        while offset < SAMPLE_LENGTH and (gap := _BEFORE_RECORD.match(text, offset)):
            record, offset = decoder.raw_decode(text, gap.end())
            records.append(record)
    return records


def _rows_by_python(text: str, *, has_header: bool | None) -> tuple[ArrowTable, bool]:
    """Return an array of records or of arrays as a table, and whether that has names. Raises QuantizeError."""
    try:
        rows = json.loads(re.sub(_COMMENT_LINE, "", text))
    except (ValueError, RecursionError) as error:
        raise LineError.of_json(getattr(error, "lineno", 1) - 1, error) from None

    array_names: list[str] = []
    has_names = True
    if isinstance(rows[0], list):
        has_names, array_names = name_items(rows[0], has_header=has_header)
        rows = rows[1:] if has_names else rows
    try:
        return table_of_records([as_record(row, array_names, index) for index, row in enumerate(rows)]), has_names
    except LineError as error:
        raise RowError(error.line, error.detail) from None
