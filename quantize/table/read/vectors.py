"""Vectors: columns of equally long lists of numbers. They come as Arrow's lists, as Spark's records, or as text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
lazy import pyarrow
lazy from pyarrow import compute, types

from quantize.arrays import Rows
from quantize.table.read.batch import ArrowArray
from quantize.table.read.errors import RowError
from quantize.text import plural
lazy from quantize.table.read.inference import null_if_missing
lazy from quantize.table.read.nested import is_list, is_text, list_lengths

# As JSON, Python, NumPy and PostgreSQL spell a vector. One that NumPy cut short with dots counts, and gets an error.
AS_TEXT = r"[\[{][\s,]*(?:np\.float\d\d\()?-?\.?\d[-+.\deE)]*[\s,](?:[-+.\deE\s,)]|nan|null|np\.float\d\d\()*+[\]}]"
_BRACKETS = "[]{}, \t\r\n"


def is_number(kind: Any) -> bool:
    """Return whether an Arrow type is one of those for numbers."""
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def length_of_lists(array: ArrowArray) -> int:
    """Return the length that a column's lists of numbers share, or 0 if the column is no vector."""
    if not is_list(array.type):
        return 0
    item_type = array.type.value_type
    if not is_number(item_type):
        return 0
    if types.is_fixed_size_list(array.type):
        return int(array.type.list_size)
    return _usual_length(list_lengths(array).tolist(), are_floats=types.is_floating(item_type))


def length_of_texts(cells: Sequence[str]) -> int:
    """Return the same for some cells that are not missing, most of which must be like `[0.5, 1.5]`."""
    lists = [cell for cell in cells if re.fullmatch(AS_TEXT, cell)]
    if len(lists) < len(cells) / 2:
        return 0
    lengths = (len(cell.strip(_BRACKETS).replace(",", " ").split()) for cell in lists)
    return _usual_length(lengths, are_floats=any("." in cell for cell in lists))


def _usual_length(lengths: Iterable[int], *, are_floats: bool) -> int:
    counts = Counter(filter(None, lengths))
    if not counts:
        return 0
    usual_length, n_usual = counts.most_common(1)[0]
    # Among floats, a list of another length is a slip, which gets its error when it is read.
    others_are_slips = are_floats and n_usual >= counts.total() / 2
    return usual_length if len(counts) == 1 or others_are_slips else 0


def to_matrix(array: ArrowArray, length: int, name: str, missing: Collection[str]) -> Rows:
    """Return lists, or texts that spell them, as (n, length) numbers. An empty one is no value. Raises RowError."""
    lists = array if is_list(array.type) else _split_texts(array, missing)
    lengths = list_lengths(lists)
    is_filled = lengths > 0
    is_ragged = is_filled & (lengths != length)
    if is_ragged.any():
        row = int(is_ragged.argmax())
        problem = f"has {plural(int(lengths[row]), 'number')} where other rows have {length:,}"
        if not is_list(array.type) and not str(array[row]).startswith(("[", "{")):
            problem = f"is not a list of {length:,} numbers"
        raise RowError(row, f", column {name}: {problem}")

    try:
        filled_rows = to_numbers(lists.flatten()).reshape(-1, length)
    except pyarrow.ArrowException:
        row = _first_row_of_words(lists)
        cause = ", as it was cut short with dots when it was saved" if "..." in str(array[row]) else ""
        raise RowError(row, f", column {name}: is not a list of {length:,} numbers{cause}") from None
    if len(filled_rows) == len(array):
        return filled_rows
    values = np.full((len(array), length), np.nan)
    values[is_filled] = filled_rows
    return values


def _split_texts(array: ArrowArray, missing: Collection[str]) -> ArrowArray:
    """Return texts such as `[1, 2]` as lists of strings."""
    inside = null_if_missing(compute.ascii_trim(array.cast(pyarrow.large_string()), _BRACKETS), missing)
    if compute.starts_with(inside, "np.").true_count:  # a list of NumPy's numbers shows each as np.float32(0.5)
        inside = compute.replace_substring_regex(inside, r"np\.float\d\d\(|\)", "")
    return compute.ascii_split_whitespace(compute.replace_substring(inside, ",", " "))


def to_numbers(items: ArrowArray) -> Rows:
    """Return a flat array as (n,) NumPy numbers, with NaN for no value. Raises Arrow's error for a word."""
    if types.is_decimal(items.type):  # by way of its digits, which rounds as a CSV's do
        items = items.cast(pyarrow.string())
    if is_text(items.type):
        items = null_if_missing(items, ["null", "None"])
    if not types.is_integer(items.type) and not types.is_floating(items.type):
        items = items.cast(pyarrow.float64())
    return np.asarray(items.to_numpy(zero_copy_only=False))


def _first_row_of_words(lists: ArrowArray) -> int:
    for row in range(len(lists)):
        try:
            to_numbers(lists.slice(row, 1).flatten())
        except pyarrow.ArrowException:
            return row
    return 0
