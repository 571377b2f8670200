"""Typed rows as lines of CSV or JSON.

The work goes a column at a time, in Arrow. Only the few cells that need more care than it has pass through Python.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute, types

from quantize.table.escaping import FORMULA, escape_data_cell
from quantize.table.read.batch import ArrowArray, ArrowTable, TextRecords
from quantize.table.read.nested import is_list, list_lengths, plain_array
from quantize.table.write.arrow_strings import Strings, join, pack

# Each pattern has beside it the bytes that a match must hold. Looking for those first is far quicker.
_FORMULA_PATTERN = f"^{FORMULA}"
_FORMULA_BYTES = b"=+-@"
_QUOTED_PATTERN = r'[,;"\t|\r\n]|^ *#'  # a bare # may begin a comment
_QUOTED_BYTES = b',;"\t|\r\n#'

_COMMON_JSON_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n"}  # the backslash goes first, as the others bring their own
_CONTROL_PATTERN = r"[\x00-\x1f]"


def delimited_records(table: ArrowTable, delimiter: str) -> TextRecords:
    """Return a table's rows as CSV. No cell can act as a formula, and one that holds a list or a record is JSON."""
    columns = [_csv_cells(plain_array(column)) for column in table.columns]
    columns[-1] = join([columns[-1], "\n"])
    lines = join(columns, delimiter)
    return _as_records(lines)._replace(delimiter=delimiter)


def json_records(table: ArrowTable) -> TextRecords:
    """Return a table's rows as JSON Lines."""
    lines = _json_objects(table.column_names, table.columns, ending="}\n")
    return _as_records(lines)


def _as_records(lines: Strings) -> TextRecords:
    data, offsets = pack(lines)
    return TextRecords(text=data.tobytes(), ends=offsets[1:], is_row=None)


def _csv_cells(array: ArrowArray) -> Strings:
    """Return each value as a cell of CSV, with quotes where it needs them."""
    if _needs_no_quotes(array.type):
        return _plain_texts(array)
    if types.is_nested(array.type):
        cells = _json_values(array, null=None)
    else:
        cells = _plain_texts(array)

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
    if types.is_floating(array.type) and array.type != pyarrow.float16():
        array = _replace_where(compute.is_inf(array), array, None)

    if _needs_no_quotes(array.type):
        texts = _plain_texts(array)
    elif is_list(array.type):
        texts = _json_lists(array)
    elif types.is_struct(array.type) and array.type.num_fields:
        texts = _json_objects([field.name for field in array.type], array.flatten(), ending="}")
    elif types.is_nested(array.type):
        texts = pyarrow.array([json.dumps(cell, default=str) for cell in array.to_pylist()], pyarrow.string())
    else:
        texts = _json_strings(_plain_texts(array))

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


def _json_lists(array: ArrowArray) -> Strings:
    lengths = list_lengths(array)
    offsets = np.append(0, np.cumsum(lengths)).astype(np.int32)
    items = _json_values(plain_array(array.flatten()))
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


def _plain_texts(array: ArrowArray) -> Strings:
    """Return values that are not nested as Arrow spells them or, where it cannot, as Python does. NaN is null."""
    if array.type == pyarrow.float16():
        array = array.cast(pyarrow.float32())
    if types.is_floating(array.type):
        array = _replace_where(compute.is_nan(array), array, None)

    # Arrow would spell a duration without its unit, and a UUID or a hash as raw bytes.
    stored_type = getattr(array.type, "storage_type", array.type)
    if not types.is_duration(stored_type) and not types.is_fixed_size_binary(stored_type):
        with suppress(pyarrow.ArrowException):
            return array.cast(pyarrow.string())
    return pyarrow.array([_python_text(cell) for cell in array.to_pylist()], pyarrow.string())


def _python_text(cell: object) -> str | None:
    if cell is None:
        return None
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _needs_no_quotes(kind: Any) -> bool:
    """Return whether an Arrow type is one of numbers or of truth values."""
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or types.is_boolean(kind))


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
