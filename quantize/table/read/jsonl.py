"""Reading JSON Lines, which has a record or an array on each line. This finds the columns from the first lines."""

import json
from typing import Any

from quantize.errors import QuantizeError
from quantize.inputs import Input
from quantize.table.read.batch import LineSummary
from quantize.table.read.errors import LineError, NoRowsError
from quantize.table.read.inference import table_of_records
from quantize.table.read.jsonl_parse import JsonLayout, NewKeyError, is_blank, name_items, parse_lines
from quantize.table.read.layout import Layout
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text.block_reader import BlockReader
from quantize.table.read.text.pieces import BLOCK_BYTES, LinesSource
from quantize.table.read.text.records import count_lines
from quantize.table.read.typed import detect_typed_layout

SAMPLE_BYTES = 1 << 15  # the columns are judged by this much of the file,
MIN_SAMPLE_LINES = 20  # or by this many lines if they are long
MAX_REDETECTIONS = 4  # a file that keeps bringing new keys has no fixed columns to find


class Source(LinesSource):
    """A JSON Lines file. If its lines are arrays, the first may hold the names."""

    layout: JsonLayout

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        with source.open() as file:
            reader = self.start_reading(file)
            head = _read_head(reader)
        self._encoding = reader.encoding
        self._sample = self._as_utf8(head)  # the lines that the columns are judged by
        self._array_names: tuple[str, ...] = ()
        self._n_lines_above = 0
        self._n_redetections = 0

        first_value = self._first_value()
        if isinstance(first_value, list):
            self.has_names, names = name_items(first_value, has_header=settings.header)
            self._array_names = tuple(names)
            if self.has_names:
                self._skip_header(head)
        else:
            self.text_formats = ("jsonl",)  # records can be copied to the output as text, and arrays cannot
        self._detect_layout()

    def lines_above_rows(self) -> LineSummary:
        return LineSummary(lines=self._n_lines_above)

    def redetect_layout(self, fault: QuantizeError) -> bool:
        """Add a line with a new key to the sample. The parser looks for one only in the last line of each block."""
        if not isinstance(fault, NewKeyError):
            return False
        self._sample += fault.line
        self._n_redetections += 1
        self._detect_layout()
        return True

    def earlier_rows_are_valid(self, before: Layout, earlier: LineSummary) -> bool:
        return before.parsed_names == self.layout.parsed_names

    def _as_utf8(self, text: bytes) -> bytes:
        return text.decode(self._encoding, "replace").encode()

    def _first_value(self) -> Any:
        """Return the value on the first line, or None if that is not valid. Refuses a file that is one document."""
        first_line, *other_lines = (line for line in self._sample.splitlines() if not is_blank(line))
        try:
            value = json.loads(first_line)
        except ValueError, RecursionError:
            if first_line.rstrip().endswith((b",", b"[", b"{")):
                raise QuantizeError("is JSON, and not JSON Lines, which has a whole record on each line") from None
            return None  # its fault is named when the sample is parsed
        # A single row is too few to fit, but can be labeled.
        if _may_be_document(value) and not other_lines and not self.settings.only_labels:
            raise QuantizeError("is one JSON document, and not JSON Lines, which has a row on each line")
        return value

    def _skip_header(self, head: bytes) -> None:
        """Make the rows, and the sample, begin after the first value in the file's `head`."""
        lines = head.splitlines(keepends=True)
        self._n_lines_above = 1 + next(index for index, line in enumerate(lines) if not is_blank(line))
        self.rows_start = sum(map(len, lines[: self._n_lines_above]))
        self._sample = self._as_utf8(head[self.rows_start :])

    def _detect_layout(self) -> None:
        try:
            records = parse_lines(self._sample, self._array_names)
        except LineError as error:
            raise error.moved(self._n_lines_above) from None
        if not records:
            raise NoRowsError("has a header but no rows")

        sample = table_of_records(records)
        typed = detect_typed_layout(sample, self.settings)
        has_fixed_columns = self.settings.columns_are_chosen or bool(self._array_names)
        self.layout = JsonLayout(
            **vars(typed),
            encoding=self._encoding,
            sample_schema=sample.schema,
            array_names=self._array_names,
            reports_new_keys=not has_fixed_columns and self._n_redetections < MAX_REDETECTIONS,
        )


def _read_head(reader: BlockReader) -> bytes:
    """Return enough whole lines to judge the columns by."""
    head = reader.read(SAMPLE_BYTES, syntax=None)
    while count_lines(head) < MIN_SAMPLE_LINES and len(head) < BLOCK_BYTES:
        more = reader.read(len(head), syntax=None)
        if not more:
            break
        head += more
    return head


def _may_be_document(value: Any) -> bool:
    """Return whether a JSON value could hold a whole table: it is an array, or a record with more than plain values."""
    if isinstance(value, dict):
        return any(isinstance(item, list | dict) for item in value.values())
    return isinstance(value, list)
