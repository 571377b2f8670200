"""Typed rows as lines of CSV or JSON, a column at a time."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as compute
from pyarrow import types

from quantize.arrays import Labels, Uint8s
from quantize.table.columns import FORMULA, inert_cell
from quantize.table.read import ArrowTable, Records, typed

Array = Any  # a pyarrow.Array


def delimited_records(table: ArrowTable, delimiter: str) -> Records:
    """The rows as CSV. No cell can act as a formula, and one that holds a list or a record is JSON."""
    cells = [_cells(typed.plain_array(column)) for column in table.columns]
    cells[-1] = joined([cells[-1], "\n"])
    return _records(joined(cells, delimiter))._replace(delimiter=delimiter)


def json_records(table: ArrowTable) -> Records:
    """The rows as JSON records."""
    return _records(joined([*_members(table.column_names, table.columns), "}\n"]))


def joined(parts: Sequence[Array | str], separator: str = "") -> Array:
    """Strings that are joined row by row, where null counts as nothing."""
    return compute.binary_join_element_wise(*parts, separator, null_handling="replace")


def buffers(texts: Array) -> tuple[Uint8s, Labels]:
    """The bytes of n strings, and the (n + 1,) offsets at which they start and the last one ends."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def _records(lines: Array) -> Records:
    data, offsets = buffers(lines)
    return Records(data.tobytes(), offsets[1:], None)


def _as_strings(array: Array) -> Array:
    """Plain values as Arrow spells them or, where it cannot, as Python does. NaN is null."""
    if types.is_floating(array.type):
        array = array.cast(pyarrow.float32()) if array.type == pyarrow.float16() else array
        array = _unless(compute.is_nan(array), array, lambda: None)
    # Arrow would spell a duration without its unit, and a UUID or a hash as raw bytes.
    stored = getattr(array.type, "storage_type", array.type)
    if not types.is_duration(stored) and not types.is_fixed_size_binary(stored):
        with suppress(pyarrow.ArrowException):
            return array.cast(pyarrow.string())
    cells = (cell.hex() if isinstance(cell, bytes) else cell for cell in array.to_pylist())
    return pyarrow.array([None if cell is None else str(cell) for cell in cells], pyarrow.string())


def _unless(mask: Array, array: Array, instead: Callable[[], Array]) -> Array:
    return compute.if_else(mask, instead(), array) if mask.true_count else array


def _rewritten(texts: Array, pattern: str, rewrite: Callable[[str], str]) -> Array:
    """The strings, where the few that match a pattern have been through a function."""
    mask = compute.match_substring_regex(texts, pattern).fill_null(False)
    if not mask.true_count:
        return texts
    return compute.replace_with_mask(texts, mask, pyarrow.array(map(rewrite, texts.filter(mask).to_pylist())))


def _holds_any(texts: Array, letters: bytes) -> bool:
    """A look at the bytes, which is far quicker than a pattern."""
    data = buffers(texts)[0].tobytes()
    return any(letter in data for letter in letters)


def _escaped(found: re.Match[str]) -> str:
    return json.dumps(found[0])[1:-1]


def _is_number(kind: Any) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or types.is_boolean(kind))


def _cells(array: Array) -> Array:
    if _is_number(array.type):
        return _as_strings(array)
    texts = _json(array, null=None) if types.is_nested(array.type) else _as_strings(array)
    if _holds_any(texts, b"=+-@"):
        texts = _rewritten(texts, f"^{FORMULA}", inert_cell)
    if not _holds_any(texts, b',;"\t|\r\n#'):
        return texts
    needs_quotes = compute.match_substring_regex(texts, r'[,;"\t|\r\n]|^ *#')  # a bare # may begin a comment
    return _unless(needs_quotes, texts, lambda: joined(['"', compute.replace_substring(texts, '"', '""'), '"']))


def _members(names: Sequence[str], arrays: Sequence[Array]) -> list[Array | str]:
    """The parts of a record up to its closing brace."""
    parts: list[Array | str] = []
    for name, array in zip(names, arrays, strict=True):
        parts += [f"{',' if parts else '{'}{json.dumps(name, ensure_ascii=False)}:", _json(typed.plain_array(array))]
    return parts


def _json(array: Array, null: str | None = "null") -> Array:
    """Each value as JSON. NaN and the infinities, which it lacks, are null."""
    if types.is_floating(array.type) and array.type != pyarrow.float16():
        array = _unless(compute.is_inf(array), array, lambda: None)
    if _is_number(array.type):
        texts = _as_strings(array)
    elif typed.is_list(array.type):
        offsets = np.append(0, np.cumsum(array.value_lengths().fill_null(0).to_numpy())).astype(np.int32)
        items = pyarrow.ListArray.from_arrays(offsets, _json(typed.plain_array(array.flatten())))
        texts = joined(["[", compute.binary_join(items, ","), "]"])
    elif types.is_struct(array.type) and array.type.num_fields:
        texts = joined([*_members([field.name for field in array.type], array.flatten()), "}"])
    elif types.is_nested(array.type):
        texts = pyarrow.array([json.dumps(cell, default=str) for cell in array.to_pylist()], pyarrow.string())
    else:
        texts = _as_strings(array)
        for letter in '\\"\n':
            if _holds_any(texts, letter.encode()):
                texts = compute.replace_substring(texts, letter, json.dumps(letter)[1:-1])
        if buffers(texts)[0].min(initial=ord(" ")) < ord(" "):
            texts = _rewritten(texts, r"[\x00-\x1f]", lambda text: re.sub(r"[\0-\x1f]", _escaped, text))
        texts = joined(['"', texts, '"'])
    return _unless(compute.or_(array.is_null(), texts.is_null()), texts, lambda: pyarrow.scalar(null, pyarrow.string()))
