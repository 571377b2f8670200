"""JSON Lines: a record or an array on each line.

Arrow's parser takes a block whose values have the types of the first ones. Any other is read line by line.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
import pyarrow.json

from quantize.errors import QuantizeError
from quantize.formats import JSON_COMMENTS, JSON_PREAMBLE
from quantize.inputs import Input
from quantize.table import columns
from quantize.table.read import (
    TOTAL_WORDS,
    ArrowTable,
    Batch,
    Layout,
    LineError,
    Records,
    RowError,
    Schema,
    Surroundings,
    schemas,
    typed,
)
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text.cells import is_meant_as_number
from quantize.table.read.text.pieces import BLOCK_BYTES, LinesSource
from quantize.table.read.text.records import count_lines
from quantize.table.read.typed import TypedLayout
from quantize.text import plural

SAMPLE_BYTES, SAMPLE_LINES = 1 << 15, 20  # the columns are judged by this much, and by at least so many lines
MAX_REVISIONS = 4  # a file that keeps bringing new keys has no fixed columns to find
ITEMS = "items"  # the key that an array gets, since Arrow reads only records


class NewKeyError(QuantizeError):
    """Its argument is a line with a value for a key that had none in the first lines."""


@dataclass(frozen=True)
class JsonLayout(TypedLayout):
    encoding: str
    sample_types: Schema  # of the first lines
    array_names: tuple[str, ...]  # of the items, if the lines are arrays
    finds_keys: bool  # a key that the first lines lack is news

    block_bytes = BLOCK_BYTES
    syntax = None

    def read(self, text: bytes, row_format: str | None) -> Batch:
        if self.encoding != "utf-8":
            text = text.decode(self.encoding, "replace").encode()
        n_lines, as_text = count_lines(text), row_format == "jsonl" and not self.array_names
        if as_text and not self.selection.parsed:
            lines = _records(text)
            return Batch(np.empty((len(lines.ends), 0)), lines)
        table = self._by_arrow(text, whole=bool(row_format) and not as_text)
        if table is None or len(table) != n_lines:  # a blank line, or two records on one
            table = _table(_parsed(text, self.array_names))
        try:
            values = self.numbers(table)
        except RowError as error:
            filled = [place for place, line in enumerate(text.splitlines()) if not _is_blank(line)]
            raise LineError(filled[error.line], error.detail) from None
        last = _last_line(text)
        if self.finds_keys and any(_has_new_key(record, self.sample_types) for record in _parsed(last, ())):
            raise NewKeyError(last)
        says_total = any(
            map(TOTAL_WORDS.search, re.findall(r'[:\[,]\s*"([^"]*)"(?!\s*:)', last.decode(errors="replace")))
        )
        records = _records(text) if as_text else table if row_format else None
        return Batch(values, records, says_total, Surroundings(n_lines))

    def _by_arrow(self, text: bytes, whole: bool) -> ArrowTable | None:
        """The columns that are parsed or, if `whole`, all of them; or None if the lines are not plain."""
        if self.array_names:
            return self._arrays_by_arrow(text, whole)
        fields = self.sample_types if whole else map(self.sample_types.field, self.parsed_roots)
        # A column that began with whole numbers may go on with fractions.
        wide = [field if whole else field.with_type(_widened(field.type)) for field in fields]
        return _read_json(text, pyarrow.schema(wide), "error" if whole else "ignore")

    def _arrays_by_arrow(self, text: bytes, whole: bool) -> ArrowTable | None:
        wrapped = b'{"%s":%s}' % (ITEMS.encode(), text.rstrip().replace(b"\n", b'}\n{"%s":' % ITEMS.encode()))
        table = _read_json(wrapped, pyarrow.schema([(ITEMS, pyarrow.list_(pyarrow.float64()))]), "error")
        if table is None:
            return None
        lists, width = table[ITEMS].combine_chunks(), len(self.array_names)
        if (np.diff(lists.offsets.to_numpy()) != width).any():
            return None
        values = lists.values.to_numpy(zero_copy_only=False).reshape(-1, width)
        if whole and np.fmax.reduce(np.abs(values), None) >= schemas.MAX_EXACT_INTEGER:
            return None
        arrays = map(schemas.narrowest_numbers if whole else pyarrow.array, np.ascontiguousarray(values.T))
        return pyarrow.table(list(arrays), list(self.array_names))


class Source(LinesSource):
    layout: JsonLayout
    _array_names: tuple[str, ...] = ()
    _above = 0  # lines above the rows

    def __init__(self, source: Input, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        with source.open() as file:
            reader = self.reader(file)
            head = reader.read(SAMPLE_BYTES, None)
            while (
                count_lines(head) < SAMPLE_LINES and len(head) < BLOCK_BYTES and (more := reader.read(len(head), None))
            ):
                head += more
        self._encoding, self._revisions = reader.encoding, 0
        self._sample = head.decode(reader.encoding, "replace").encode()
        first, *others = (line for line in self._sample.splitlines() if not _is_blank(line))
        try:
            value = json.loads(first)
        except ValueError, RecursionError:
            if first.rstrip().endswith((b",", b"[", b"{")):
                raise QuantizeError("is JSON, and not JSON Lines, which has a whole record on each line") from None
            value = None  # its fault is named below
        nested = isinstance(value, list) or (value and any(isinstance(item, list | dict) for item in value.values()))
        if nested and not others and not settings.only_labels:
            raise QuantizeError("is one JSON document, and not JSON Lines, which has a row on each line")
        if isinstance(value, list):
            self._name_items(value, head)
        else:
            self.text_formats = ("jsonl",)
        self._judge()

    def _name_items(self, first: list[Any], head: bytes) -> None:
        """A first array of only words has the names."""
        columns.check_width(len(first))
        words = all(isinstance(item, str) and not is_meant_as_number(item) for item in first)
        self.named = words if self.settings.header is None else self.settings.header
        names = (columns.plain_name(str(item).strip()) or "Unnamed: 0" for item in first)
        self._array_names = tuple(columns.distinct_names(names) if self.named else columns.default_names(len(first)))
        if self.named:
            self.rows_start = re.match(JSON_PREAMBLE + rb"[^\r\n]*(\r\n|\r|\n)", head).end()  # type: ignore[union-attr]
            self._above = count_lines(head[: self.rows_start])
            self._sample = head[self.rows_start :].decode(self._encoding, "replace").encode()

    def _judge(self) -> None:
        try:
            records = _parsed(self._sample, self._array_names)
        except LineError as error:
            raise error.moved(self._above) from None
        if not records:
            raise QuantizeError("has a header but no rows")
        sample = _table(records)
        found = typed.typed_layout(sample, self.settings)
        chosen = self.settings.choice.wanted is not None or self.settings.saved_columns is not None
        finds_keys = not (chosen or self._array_names) and self._revisions < MAX_REVISIONS
        self.layout = JsonLayout(
            found.columns, found.selection, found.missing, found.fields, found.decimal,
            self._encoding, sample.schema, self._array_names, finds_keys,
        )  # fmt: skip

    def above_rows(self) -> Surroundings:
        return Surroundings(self._above)

    def revise(self, fault: QuantizeError) -> bool:
        if isinstance(fault, NewKeyError):
            self._sample, self._revisions = self._sample + fault.args[0], self._revisions + 1
            self._judge()
        return isinstance(fault, NewKeyError)

    def rows_stand(self, before: Layout, earlier: Surroundings) -> bool:
        return before.parsed_names == self.layout.parsed_names


def _last_line(text: bytes) -> bytes:
    """The last one that is not blank, or nothing."""
    end = len(text)
    while end and _is_blank(line := text[(start := text.rfind(b"\n", 0, end - 1) + 1) : end]):
        end = start
    return line if end else b""


def _has_new_key(record: dict[str, Any], fields: Iterable[Any]) -> bool:
    known = {field.name: field.type for field in fields if field.type != pyarrow.null()}
    nested = {key: kind for key, kind in known.items() if pyarrow.types.is_struct(kind)}
    return any(
        _has_new_key(value, nested[key]) if isinstance(value, dict) and key in nested else key not in known
        for key, value in record.items()
        if value is not None
    )


def _is_blank(line: bytes) -> bool:
    """Whether a line holds nothing, a comment, or Markdown's fence."""
    return not (text := line.strip(b" \t\r\n\x1a")) or text.startswith(JSON_COMMENTS)


def _parsed(text: bytes, array_names: Sequence[str]) -> list[dict[str, Any]]:
    """Each line that is not blank as a record. Raises LineError."""
    records: list[Any] = []
    for place, line in enumerate(text.splitlines()):
        if _is_blank(line):
            continue
        try:
            value = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError) as error:
            raise LineError(
                place, f" is not valid JSON: {getattr(error, 'msg', 'it is too long or too deep')}"
            ) from None
        if not isinstance(value, list if array_names else dict):
            raise LineError(place, f" is not {'an array' if array_names else 'a record'}, as the first line is")
        if isinstance(value, list) and len(value) != len(array_names):
            raise LineError(place, f" has {plural(len(value), 'item')} where the table has {len(array_names):,}")
        records.append(dict(zip(array_names, value, strict=True)) if array_names else value)
    return records


def _table(records: list[dict[str, Any]]) -> ArrowTable:
    keys = list(dict.fromkeys(key for record in records for key in record)) or [""] * bool(records)
    columns.check_width(len(keys))
    arrays = [schemas.from_cells([record.get(key) for record in records]) for key in keys]
    return pyarrow.table(arrays, [key.encode(errors="replace").decode() for key in keys])


def _widened(kind: Any) -> Any:
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_widened(field.type)) for field in kind])
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_widened(kind.value_type))
    return pyarrow.float64() if kind in (pyarrow.int64(), pyarrow.null()) else kind


def _read_json(text: bytes, schema: Schema, other_keys: str) -> ArrowTable | None:
    if not text.lstrip().startswith(b"{"):
        return None
    try:
        table = pyarrow.json.read_json(
            pyarrow.py_buffer(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys),
            memory_pool=pyarrow.system_memory_pool(),
        )
        table.validate(full=True)
    except pyarrow.ArrowException:
        return None
    return table


def _records(text: bytes) -> Records:
    """The lines as they came, less the blank ones."""
    codes = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(codes == ord("\n")).astype(np.int32) + 1
    if len(ends) and codes[0] == ord("{") and (codes[ends[:-1]] == ord("{")).all():
        return Records(text, ends, None)
    lines = [line.rstrip() + b"\n" for line in text.splitlines() if not _is_blank(line)]
    return Records(b"".join(lines), np.cumsum(list(map(len, lines)), dtype=np.int32), None)
