"""Typed rows as lines of CSV or JSON.

The work goes a column at a time, in Arrow. Only the few cells that need more care than it has pass through Python.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute, types

from quantize.table.arrow_strings import Strings, join, pack
from quantize.table.decimals import print_floats
from quantize.table.escaping import escape_data_cell
from quantize.table.read.batch import ArrowArray, ArrowTable, TextRecords
from quantize.table.read.nested import is_list, list_offsets, plain_array
from quantize.table.read.vectors import is_number
from quantize.text import FORMULA

NANOSECONDS = 10**9  # in a second
SECONDS_PER_DAY = 24 * 60 * 60
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": NANOSECONDS}  # by the unit of an Arrow type

# Each pattern has beside it the bytes that a match must hold. Looking for those first is far quicker.
_FORMULA_PATTERN = f"^{FORMULA}"
_FORMULA_BYTES = b"=+-@"
_QUOTED_PATTERN = r'[,;"\t|\r\n]|^ *#'  # a bare # may begin a comment
_QUOTED_BYTES = b',;"\t|\r\n#'

_COMMON_JSON_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n"}  # the backslash goes first, as the others bring their own
_CONTROL_PATTERN = r"[\x00-\x1f]"


def delimited_records(table: ArrowTable, delimiter: str) -> TextRecords:
    """Return a table's rows as CSV. No cell can act as a formula, and one that holds a list or a record is JSON."""
    parts = [part for column in table.columns for part in (_csv_cells(plain_array(column)), delimiter)]
    lines = join([*parts[:-1], "\n"])
    return _as_records(lines)._replace(delimiter=delimiter)


def json_records(table: ArrowTable) -> TextRecords:
    """Return a table's rows as JSON Lines."""
    lines = _json_objects(table.column_names, table.columns, ending="}\n")
    return _as_records(lines)


def _as_records(lines: Strings) -> TextRecords:
    data, offsets = pack(lines)
    return TextRecords(text=data.tobytes(), ends=offsets[1:], is_row=None)


def cell_texts(array: ArrowArray) -> Strings:
    """Return each value as text. That of a list or a record is JSON."""
    if types.is_nested(array.type):
        return _json_values(array, null=None)
    return plain_texts(array)


def _csv_cells(array: ArrowArray) -> Strings:
    """Return each value as a cell of CSV, with quotes where it needs them."""
    if _needs_no_quotes(array.type):
        return plain_texts(array)
    cells = cell_texts(array)
    if _holds_any(cells, _FORMULA_BYTES):
        cells = _rewrite_matches(cells, _FORMULA_PATTERN, escape_data_cell)
    if not _holds_any(cells, _QUOTED_BYTES):
        return cells
    needs_quotes = compute.match_substring_regex(cells, _QUOTED_PATTERN)
    if not needs_quotes.true_count:
        return cells
    quoted = join(['"', compute.replace_substring(cells, '"', '""'), '"'])
    return compute.if_else(needs_quotes, quoted, cells)


def _json_values(array: ArrowArray, null: str | None = "null") -> Strings:
    """Return each value as JSON. A missing one gives `null`, and so do NaN and the infinities, which JSON lacks."""
    array = _widened(array)
    if types.is_floating(array.type):
        array = _replace_where(compute.is_inf(array), array, None)

    if _needs_no_quotes(array.type):
        texts = plain_texts(array)
    elif is_list(array.type):
        texts = _json_lists(array, _json_values(plain_array(array.flatten())))
    elif types.is_struct(array.type) and array.type.num_fields:
        texts = _json_objects([field.name for field in array.type], array.flatten(), ending="}")
    elif types.is_struct(array.type):
        texts = pyarrow.repeat("{}", len(array))
    elif types.is_map(array.type):
        texts = _json_pairs(array)
    elif types.is_union(array.type):
        cells = (pyarrow.repeat(cell.value, 1) if cell.is_valid else pyarrow.nulls(1) for cell in array)
        texts = pyarrow.array([_json_values(cell)[0].as_py() for cell in cells], pyarrow.string())
    else:
        texts = _json_strings(plain_texts(array))

    is_missing = compute.or_(array.is_null(), texts.is_null())
    return _replace_where(is_missing, texts, pyarrow.scalar(null, pyarrow.string()))


def _json_objects(names: Sequence[str], arrays: Sequence[ArrowArray], *, ending: str) -> Strings:
    """Return each row of some named arrays as a JSON object, with `ending` in place of its closing brace."""
    parts: list[Strings | str] = []
    for name, array in zip(names, arrays, strict=True):
        opening = "," if parts else "{"
        key = json.dumps(name, ensure_ascii=False)
        parts += [f"{opening}{key}:", _json_values(plain_array(array))]
    return join([*parts, ending])


def _json_pairs(maps: ArrowArray) -> Strings:
    """Return each map as a list of pairs, since its keys need be neither text nor distinct."""
    lists = maps.cast(pyarrow.list_(maps.type.field(0)))
    keys, values = (_json_values(plain_array(half)) for half in lists.flatten().flatten())
    return _json_lists(lists, join(["[", keys, ",", values, "]"]))


def _json_lists(array: ArrowArray, items: Strings) -> Strings:
    """Return each list of an array, given all their items as JSON."""
    offsets = list_offsets(array).astype(np.int32)
    lists = pyarrow.ListArray.from_arrays(offsets, items)
    return join(["[", compute.binary_join(lists, ","), "]"])


def _json_strings(texts: Strings) -> Strings:
    """Return texts in quotes, with JSON's escapes."""
    for character, escape in _COMMON_JSON_ESCAPES.items():
        if _holds_any(texts, character.encode()):
            texts = compute.replace_substring(texts, character, escape)
    least_byte = pack(texts).data.min(initial=ord(" "))
    if least_byte < ord(" "):
        texts = _rewrite_matches(texts, _CONTROL_PATTERN, _escape_controls)
    return join(['"', texts, '"'])


def _escape_controls(text: str) -> str:
    return re.sub(_CONTROL_PATTERN, lambda control: json.dumps(control[0]).strip('"'), text)


def plain_texts(array: ArrowArray) -> Strings:
    """Return values that are not nested as Arrow spells them or, where it cannot, as Python does. NaN is null."""
    array = _widened(array)
    if types.is_floating(array.type):
        return print_floats(array)

    # Arrow would spell a duration without its unit, and a UUID or a hash as raw bytes.
    if types.is_duration(array.type):
        nanoseconds_per_tick = NANOSECONDS // TICKS_PER_SECOND[array.type.unit]
        ticks = array.view(pyarrow.int64()).to_pylist()
        return pyarrow.array([_duration_text(count, nanoseconds_per_tick) for count in ticks], pyarrow.string())
    if not types.is_fixed_size_binary(getattr(array.type, "storage_type", array.type)):
        with suppress(pyarrow.ArrowException):
            return array.cast(pyarrow.string())
    return pyarrow.array([_python_text(cell) for cell in array.to_pylist()], pyarrow.string())


def _widened(array: ArrowArray) -> ArrowArray:
    """Return an array with floats of half precision as single, since Arrow cannot compute with them."""
    return array.cast(pyarrow.float32()) if array.type == pyarrow.float16() else array


def _duration_text(ticks: int | None, nanoseconds_per_tick: int) -> str | None:
    """Return a duration as Python spells one, but with any nanoseconds and any number of days."""
    if ticks is None:
        return None
    seconds, nanoseconds = divmod(ticks * nanoseconds_per_tick, NANOSECONDS)
    days, seconds = divmod(seconds, SECONDS_PER_DAY)
    text = str(timedelta(seconds=seconds))
    if nanoseconds:
        text += f".{nanoseconds:09}".removesuffix("000")
    if not days:
        return text
    return f"{days} day, {text}" if abs(days) == 1 else f"{days} days, {text}"


def _python_text(cell: object) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, pyarrow.MonthDayNano):  # as ISO 8601 spells a duration
        return f"P{cell.months}M{cell.days}DT{Decimal(cell.nanoseconds) / NANOSECONDS:f}S"
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _needs_no_quotes(kind: Any) -> bool:
    """Return whether an Arrow type is one of numbers or of truth values."""
    return is_number(kind) or bool(types.is_boolean(kind))


def _holds_any(texts: Strings, wanted: bytes) -> bool:
    """Return whether any of the texts holds any of these bytes."""
    data = pack(texts).data.tobytes()
    return any(byte in data for byte in wanted)


def _replace_where(mask: ArrowArray, array: ArrowArray, replacement: Any) -> ArrowArray:
    """Return an array with one value in all the places that a mask marks. If it marks none, nothing is copied."""
    if not mask.true_count:
        return array
    return compute.if_else(mask, replacement, array)


def _rewrite_matches(texts: Strings, pattern: str, rewrite: Callable[[str], str]) -> Strings:
    """Return the texts, where the few that match a pattern have been through a function."""
    matches = compute.match_substring_regex(texts, pattern).fill_null(False)
    if not matches.true_count:
        return texts
    rewritten = [rewrite(text) for text in texts.filter(matches).to_pylist()]
    return compute.replace_with_mask(texts, matches, pyarrow.array(rewritten))
