"""Inferring Arrow types for cells that have none, so that rows can be written as Parquet or JSON. No value changes."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as compute

from quantize.arrays import EXACT_INTEGER_LIMIT, Rows
from quantize.table.arrow_strings import pack
from quantize.table.columns import check_width
from quantize.table.read.batch import ArrowArray, ArrowTable

# Text is typed only if nothing is lost, so 00123 and an identifier of 20 digits stay text.
MAX_INTEGER_DIGITS = 18
_INTEGER = rf"^-?(0|[1-9]\d{{0,{MAX_INTEGER_DIGITS - 1}}})$"
_DECIMAL = r"^-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d+)?|[eE][-+]\d+)?$"


def from_floats(values: Rows) -> ArrowArray:
    """Return (n,) floats with null for NaN, and as integers if they all are whole."""
    numbers = values.copy()
    is_missing = np.isnan(numbers)
    numbers[is_missing] = 0
    are_whole = (numbers == np.rint(numbers)).all() and np.abs(numbers).max(initial=0) < EXACT_INTEGER_LIMIT
    if are_whole:
        numbers = numbers.astype(np.int64)
    return pyarrow.array(numbers, mask=is_missing if is_missing.any() else None)


def from_texts(texts: ArrowArray, missing: Collection[str], known_type: Any) -> ArrowArray:
    """Return strings as integers or as floats, if all are such numbers or `missing`; or else as they are.

    `known_type` is the Arrow type of the whole column, if that has been found, and then holds for these too.
    """
    if _are_counts(texts) and not any(map(str.isdigit, missing)):  # as identifiers are, which spares the patterns
        return texts.cast(known_type or pyarrow.int64())
    present = null_if_missing(texts, missing)
    if known_type is not None:
        return present.cast(known_type)
    if _all_match(present, _INTEGER):
        return present.cast(pyarrow.int64())
    if _all_match(present, _DECIMAL):
        return present.cast(pyarrow.float64())
    return texts


def table_of_records(records: Sequence[Mapping[Any, Any]]) -> ArrowTable:
    """Return records as a table, with a column for each key that any of them has."""
    keys = list(dict.fromkeys(chain.from_iterable(records))) or [""]  # a table without columns has no rows either
    check_width(len(keys))
    arrays = [from_objects([record.get(key) for record in records]) for key in keys]
    return pyarrow.table(arrays, [str(key).encode(errors="replace").decode() for key in keys])


def from_objects(cells: Sequence[Any]) -> ArrowArray:
    """Return Python values as one type or, if they are of several, as text."""
    try:
        return pyarrow.array(cells)
    except pyarrow.ArrowException, OverflowError, UnicodeError:
        return _objects_as_text(cells)


def _objects_as_text(cells: Iterable[Any]) -> ArrowArray:
    """Return Python values as strings. None is null, and any other value that is no string becomes its JSON."""
    encoded: list[bytes | None] = []
    for cell in cells:
        if cell is None:
            encoded.append(None)
        else:
            text = cell if isinstance(cell, str) else json.dumps(cell, default=str)
            encoded.append(text.encode(errors="replace"))
    return pyarrow.array(encoded, pyarrow.string())


def decode_and_trim(cells: ArrowArray, encoding: str) -> ArrowArray:
    """Return an array of bytes as strings without padding, and null where nothing is left."""
    trimmed = compute.ascii_trim_whitespace(_decode(cells, encoding))
    is_empty = np.diff(pack(trimmed).offsets) == 0
    return compute.if_else(is_empty, None, trimmed) if is_empty.any() else trimmed


def null_if_missing(texts: ArrowArray, missing: Collection[str]) -> ArrowArray:
    """Return the strings, with null for those that mean no value."""
    is_missing = compute.is_in(texts, pyarrow.array(list(missing), texts.type))
    return compute.if_else(is_missing, None, texts) if is_missing.true_count else texts


def _decode(cells: ArrowArray, encoding: str) -> ArrowArray:
    if encoding == "utf-8":
        try:
            return cells.cast(pyarrow.string())
        except pyarrow.ArrowInvalid:
            pass  # some bytes are not UTF-8, and only Python can replace them
    return pyarrow.array([cell.decode(encoding, "replace") for cell in cells.to_pylist()], pyarrow.string())


def _are_counts(texts: ArrowArray) -> bool:
    """Return whether every string is only digits, with no zero in front, and fits in an integer."""
    data, offsets = pack(texts)
    lengths = np.diff(offsets)
    if not len(data) or data.min() < ord("0") or data.max() > ord("9") or not lengths.all():
        return False
    is_padded = (data.take(offsets[:-1]) == ord("0")) & (lengths > 1)
    return bool(lengths.max() <= MAX_INTEGER_DIGITS and not is_padded.any())


def _all_match(texts: ArrowArray, pattern: str) -> bool:
    matches = compute.match_substring_regex(texts, pattern)
    return bool(compute.all(matches, min_count=0).as_py())
