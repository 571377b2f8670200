"""Looking inside Arrow's columns: the fields of records, which Arrow calls structs, and the items of lists."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import types

from quantize.errors import QuantizeError
from quantize.table.read.batch import ArrowArray, ArrowTable

FieldPath = tuple[str, ...]  # the name of a table's column, and then those of the fields that lead inside it


def is_text(kind: Any) -> bool:
    """Return whether an Arrow type is one of those for strings."""
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def is_list(kind: Any) -> bool:
    """Return whether an Arrow type is one of those for lists."""
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def plain_array(column: ArrowArray) -> ArrowArray:
    """Return a column as one array, in which a dictionary of text has become strings, and a tensor lists."""
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(column.type) and is_text(column.type.value_type):
        return column.dictionary.cast(pyarrow.large_string()).take(column.indices)
    is_tensor = isinstance(column, pyarrow.ExtensionArray) and types.is_nested(column.type.storage_type)
    return column.storage if is_tensor else column


def leaves(path: FieldPath, column: ArrowArray) -> Iterator[tuple[FieldPath, ArrowArray]]:
    """Yield a column that is at `path` or, if it holds records, their innermost fields. Each comes with its path."""
    array = plain_array(column)
    if types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from leaves((*path, field.name), child)
    else:
        yield path, array


def leaf_at(table: ArrowTable, path: FieldPath) -> ArrowArray:
    """Return the array at a path, or nulls if these rows have none, as rows of JSON may not."""
    name = path[0]
    if table.schema.get_field_index(name) < 0:
        return pyarrow.nulls(len(table))
    arrays = dict(leaves((name,), table[name]))
    if path in arrays:
        return arrays[path]
    for other_path, array in arrays.items():
        is_on_the_way = other_path == path[: len(other_path)]
        if is_on_the_way and array.null_count < len(array):
            raise QuantizeError(f"column {name} holds records in some rows, and plain values in others")
    return pyarrow.nulls(len(table))


def list_lengths(lists: ArrowArray) -> NDArray[np.integer]:
    """Return the length of each list, which is 0 for a null."""
    return np.asarray(lists.value_lengths().fill_null(0).to_numpy())


def vector_length(array: ArrowArray) -> int:
    """Return the length that a column's lists of numbers share, or 0 if the column is no vector."""
    if not is_list(array.type):
        return 0
    item_type = array.type.value_type
    if not (types.is_floating(item_type) or types.is_integer(item_type) or types.is_decimal(item_type)):
        return 0
    if types.is_fixed_size_list(array.type):
        return int(array.type.list_size)

    counts: Counter[int] = Counter(length for length in list_lengths(array).tolist() if length)
    if not counts:
        return 0
    usual_length, n_usual = counts.most_common(1)[0]
    # Among floats, a list of another length is a slip, which gets its error when it is read.
    others_are_slips = types.is_floating(item_type) and n_usual >= counts.total() / 2
    return usual_length if len(counts) == 1 or others_are_slips else 0
