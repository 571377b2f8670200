"""The quick path for JSON Lines, which takes flat records that a program wrote all alike, but for their values."""

import json
import re
from typing import NamedTuple

import numpy as np
import pyarrow

from quantize.arrays import Labels
from quantize.kernels.text.records import find_json_values
from quantize.table import arrow_strings
from quantize.table.decimals import parse_cells
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.layout import Schema

_MEMBER = rb'"[^"]*"\s*:\s*("[^"]*"|[^\s,}]+)'  # a key, and its value
_NULL = frozenset([b"null"])
_LITERALS = frozenset([b"null", b"true", b"false"])


class _Frame(NamedTuple):
    """What the lines have in common."""

    keys: list[str]
    texts: list[bytes]  # before, between and after the values


def read_plain_records(text: bytes, n_lines: int, schema: Schema) -> ArrowTable | None:
    """Return the columns of a schema, or None unless every line is valid, has those types, and is like the first."""
    frame = None if b"\\" in text else _frame_of(text[: text.find(b"\n") + 1])
    if frame is None or not set(schema.names) <= set(frame.keys) or n_lines * len(frame.keys) > len(text):
        return None
    codes = np.frombuffer(text, np.uint8)
    spans = np.empty((n_lines, len(frame.keys), 2), np.int32)
    if not text.endswith(b"\n") or not find_json_values(codes, *arrow_strings.pack_bytes(frame.texts), spans):
        return None

    places = {key: place for place, key in enumerate(frame.keys)}
    numeric = [field.name for field in schema if field.type == pyarrow.float64()]
    numeric_places = [places[key] for key in numeric]
    values = parse_cells(text, spans, numeric_places, words=_NULL, is_json=True)
    other_spans = spans.take(np.delete(np.arange(len(places)), numeric_places), axis=1).reshape(-1, 1, 2)
    unquoted_spans = other_spans.compress(codes.take(other_spans[:, 0, 0]) != ord('"'), axis=0)
    if values is None or parse_cells(text, unquoted_spans, [0], words=_LITERALS, is_json=True) is None:
        return None

    arrays = {key: pyarrow.array(column) for key, column in zip(numeric, values.T, strict=True)}
    for field in schema:
        if field.type == pyarrow.string():
            arrays[field.name] = _strings(text, spans[:, places[field.name]])
    if any(arrays.get(name) is None for name in schema.names):
        return None
    return pyarrow.table(arrays)


def _frame_of(line: bytes) -> _Frame | None:
    """Return the frame of a line without backslashes, or None unless it is a flat record with distinct keys."""
    try:
        record = json.loads(line.decode())
    except ValueError, RecursionError:
        return None
    if not isinstance(record, dict) or any(isinstance(value, dict | list) for value in record.values()):
        return None
    spans = [member.span(1) for member in re.finditer(_MEMBER, line)]
    if not spans or len(spans) != len(record):
        return None
    starts, stops = zip(*spans, strict=True)
    texts = [line[stop:start] for stop, start in zip([0, *stops], [*starts, len(line)], strict=True)]
    return _Frame(list(record), texts)


def _strings(text: bytes, spans: Labels) -> ArrowArray | None:
    """Return the valid values at (n, 2) spans as strings, with an empty one for null; or None if any is no string."""
    starts, stops = spans.T
    first_bytes = np.frombuffer(text, np.uint8).take(starts)
    is_string = first_bytes == ord('"')
    if not (is_string | (first_bytes == ord("n"))).all():
        return None
    strings = arrow_strings.cut_out(text, np.column_stack([starts + 1, np.where(is_string, stops - 1, starts + 1)]))
    try:
        strings.validate(full=True)
    except pyarrow.ArrowInvalid:  # some bytes are not UTF-8
        return None
    return strings
