"""Parsing a block of JSON Lines into a batch.

The kernels take a block of flat records that are all alike, and Arrow's parser one whose values have the types of the
file's first lines. Any other block is read line by line with Python's, which makes sense of it or names the fault.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow
lazy import pyarrow.json

from quantize.arrays import EXACT_INTEGER_LIMIT
from quantize.errors import QuantizeError
from quantize.signatures import JSON_COMMENTS
from quantize.table import columns
from quantize.table.escaping import unescape_name
from quantize.table.read import inference
from quantize.table.read.batch import ArrowTable, Batch, LineSummary, TextRecords
from quantize.table.read.errors import LineError, RowError
from quantize.table.read.jsonl_plain import read_plain_records
from quantize.table.read.layout import Schema
from quantize.table.read.text.cells import is_meant_as_number
from quantize.table.read.text.pieces import BLOCK_BYTES
from quantize.table.read.text.records import count_lines, line_ends
from quantize.table.read.typed import UNNAMED, TypedLayout
from quantize.text import plural

JsonRecord = dict[str, Any]


class NewKeyError(QuantizeError):
    """A late `line` has a value for a key that had none in the first lines, so there may be another column."""

    def __init__(self, line: bytes) -> None:
        super().__init__(line)
        self.line = line


@dataclass(frozen=True)
class JsonLayout(TypedLayout):
    """The layout of a JSON Lines file. It is a `LinesLayout`, so it also reads the blocks."""

    encoding: str
    sample_schema: Schema  # the types in the first lines
    array_names: tuple[str, ...]  # the names of the items, if the lines are arrays
    reports_new_keys: bool  # raise NewKeyError if a block's last line has a key that the first lines lack

    block_bytes = BLOCK_BYTES
    syntax = None

    def read_block(self, text: bytes, row_format: str | None) -> Batch:
        """Return whole lines as a batch. Raises LineError or NewKeyError."""
        if self.encoding != "utf-8":
            text = text.decode(self.encoding, "replace").encode()
        copies_text = row_format == "jsonl" and not self.array_names
        if copies_text and not self.selection.parsed:
            lines = _text_records(text)
            return Batch(values=np.empty((len(lines.ends), 0)), records=lines)

        n_lines = count_lines(text)
        table = self._parse_quickly(text, n_lines, all_columns=bool(row_format) and not copies_text)
        if table is None or len(table) != n_lines:  # a blank line, or two records on one
            table = inference.table_of_records(parse_lines(text, self.array_names))
        try:
            values = self.numbers(table)
        except RowError as error:
            line_of_row = [index for index, line in enumerate(text.splitlines()) if not is_blank(line)]
            raise LineError(line_of_row[error.line], error.detail) from None

        if self.reports_new_keys:
            self._check_keys(_last_line(text))

        records = None
        if row_format:
            records = _text_records(text) if copies_text else table
        return Batch(values, records, claims=self.claims(table), line_summary=LineSummary(lines=n_lines))

    def _check_keys(self, line: bytes) -> None:
        for record in parse_lines(line, array_names=()):
            if _has_new_key(record, self.sample_schema):
                raise NewKeyError(line)

    def _parse_quickly(self, text: bytes, n_lines: int, *, all_columns: bool) -> ArrowTable | None:
        """Return the columns that are parsed, or all of them; or None if the lines must be read one by one."""
        if self.array_names:
            return self._parse_arrays_by_arrow(text, keeps_integers=all_columns)
        if all_columns:
            return read_json(text, self.sample_schema, other_keys="error")
        fields = [self.sample_schema.field(name) for name in self.needed_arrow_columns]
        schema = pyarrow.schema([field.with_type(_with_floats(field.type)) for field in fields])
        table = read_plain_records(text, n_lines, schema)
        return read_json(text, schema, other_keys="ignore") if table is None else table

    def _parse_arrays_by_arrow(self, text: bytes, *, keeps_integers: bool) -> ArrowTable | None:
        """Return lines that are all arrays of numbers, of the right length, as a table; or else None."""
        # Arrow reads only records, so each array is wrapped in one.
        wrapped = b'{"items":%s}' % text.rstrip().replace(b"\n", b'}\n{"items":')
        table = read_json(wrapped, pyarrow.schema([("items", pyarrow.list_(pyarrow.float64()))]), other_keys="error")
        if table is None:
            return None
        lists = table["items"].combine_chunks()
        width = len(self.array_names)
        if (np.diff(lists.offsets.to_numpy()) != width).any():
            return None

        values = lists.values.to_numpy(zero_copy_only=False).reshape(-1, width)
        if keeps_integers and np.fmax.reduce(np.abs(values), axis=None) >= EXACT_INTEGER_LIMIT:
            return None  # as floats they may have lost digits
        to_array = inference.from_floats if keeps_integers else pyarrow.array
        arrays = [to_array(column) for column in np.ascontiguousarray(values.T)]
        return pyarrow.table(arrays, list(self.array_names))


def is_blank(line: bytes) -> bool:
    """Return whether a line holds nothing, a comment, or Markdown's fence."""
    text = line.strip(b" \t\r\n\x1a")
    return not text or text.startswith(JSON_COMMENTS)


def parse_lines(text: bytes, array_names: Sequence[str]) -> list[JsonRecord]:
    """Return each line that is not blank as a record. Raises LineError."""
    records = []
    for index, line in enumerate(text.splitlines()):
        if is_blank(line):
            continue
        try:
            value = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError) as error:
            raise LineError.of_json(index, error) from None
        records.append(as_record(value, array_names, index))
    return records


def as_record(value: Any, array_names: Sequence[str], line: int) -> JsonRecord:
    """Return a JSON value as a record: itself or, if there are `array_names`, its items under those."""
    if not array_names:
        if not isinstance(value, dict):
            raise LineError(line, " is not a record, as the first one is")
        return value
    if not isinstance(value, list):
        raise LineError(line, " is not an array, as the first one is")
    if len(value) != len(array_names):
        raise LineError(line, f" has {plural(len(value), 'item')} where the table has {len(array_names):,}")
    return dict(zip(array_names, value, strict=True))


def name_items(first_array: list[Any], *, has_header: bool | None) -> tuple[bool, list[str]]:
    """Return whether the first of some arrays is a header, as one of only words is; and their items' names."""
    columns.check_width(len(first_array))
    if has_header is None:
        has_header = all(isinstance(item, str) and not is_meant_as_number(item) for item in first_array)
    if not has_header:
        return False, columns.default_names(len(first_array))
    return True, columns.distinct_names(unescape_name(str(item).strip()) or UNNAMED for item in first_array)


def _last_line(text: bytes) -> bytes:
    """Return the last line that is not blank, or nothing."""
    end = len(text)
    while end > 0:
        start = text.rfind(b"\n", 0, end - 1) + 1
        line = text[start:end]
        if not is_blank(line):
            return line
        end = start
    return b""


def _has_new_key(record: JsonRecord, fields: Iterable[Any]) -> bool:
    """Return whether a record has a value, at any depth, for a key that has no type among some Arrow fields."""
    known_types = {field.name: field.type for field in fields if field.type != pyarrow.null()}
    for key, value in record.items():
        if value is None:
            continue
        if key not in known_types:
            return True
        is_nested = isinstance(value, dict) and pyarrow.types.is_struct(known_types[key])
        if is_nested and _has_new_key(value, known_types[key]):
            return True
    return False


def _with_floats(kind: Any) -> Any:
    """Return an Arrow type with floats for its integers and nulls. A column that began so may go on with fractions."""
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_with_floats(field.type)) for field in kind])
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_with_floats(kind.value_type))
    return pyarrow.float64() if kind in (pyarrow.int64(), pyarrow.null()) else kind


def read_json(text: bytes, schema: Schema, *, other_keys: Literal["error", "ignore"]) -> ArrowTable | None:
    """Return what Arrow's parser makes of some records, or None if they do not have these types."""
    if not text.lstrip().startswith(b"{"):
        return None
    try:
        table = pyarrow.json.read_json(
            pyarrow.py_buffer(text),
            read_options=pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            parse_options=pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys),
            memory_pool=pyarrow.system_memory_pool(),
        )
        table.validate(full=True)
    except pyarrow.ArrowException:
        return None
    return table


def _text_records(text: bytes) -> TextRecords:
    """Return the lines as they came, less the blank ones."""
    codes = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(codes == ord("\n")).astype(np.int32) + 1
    all_are_records = len(ends) > 0 and codes[0] == ord("{") and (codes[ends[:-1]] == ord("{")).all()
    if all_are_records:
        return TextRecords(text, ends, is_row=None)
    lines = [line.rstrip() + b"\n" for line in text.splitlines() if not is_blank(line)]
    return TextRecords(b"".join(lines), line_ends(lines), is_row=None)
