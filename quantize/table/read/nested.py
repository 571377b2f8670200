"""Looking inside Arrow's columns: the fields of records, which Arrow calls structs, and the items of lists."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pyarrow import types
lazy from pyarrow import compute

from quantize.errors import QuantizeError
from quantize.table.columns import MAX_COLUMNS
from quantize.table.read.batch import ArrowArray, ArrowTable

FieldPath = tuple[str, ...]  # the name of a table's column, and then those of the fields that lead inside it

PANDAS_PERIOD = b"pandas.period"
PANDAS_INTERVAL = b"pandas.interval"
_LIST_TYPES = pyarrow.ListType | pyarrow.LargeListType | pyarrow.FixedSizeListType
_LIST_TYPES |= pyarrow.ListViewType | pyarrow.LargeListViewType
_SPARK_VECTOR_FIELDS = ["type", "size", "indices", "values"]


def is_text(kind: Any) -> bool:
    """Return whether an Arrow type is one of those for strings."""
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def is_list(kind: Any) -> bool:
    """Return whether an Arrow type is one of those for lists."""
    return isinstance(kind, _LIST_TYPES) and not types.is_map(kind)


def extension_of(field: Any) -> tuple[bytes, bytes]:
    """Return the name and the details of a field's extension type, whether Arrow knows that type or not."""
    kind = field.type.value_type if types.is_dictionary(field.type) else field.type
    if isinstance(kind, pyarrow.ExtensionType):
        return kind.extension_name.encode(), kind.__arrow_ext_serialize__()
    metadata = field.metadata or {}
    return metadata.get(b"ARROW:extension:name", b""), metadata.get(b"ARROW:extension:metadata", b"")


def plain_array(column: ArrowArray) -> ArrowArray:
    """Return a column as one array, with its values in place of any codes for them, and a tensor as lists."""
    if not len(column):
        column = pyarrow.nulls(0, column.type)
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(column.type) and is_text(column.type.value_type):
        return column.dictionary.cast(pyarrow.large_string()).take(column.indices)
    if types.is_dictionary(column.type):
        return plain_array(column.dictionary_decode())
    if types.is_string_view(column.type):
        return column.cast(pyarrow.large_string())
    if types.is_run_end_encoded(column.type):
        return compute.run_end_decode(column)
    is_tensor = isinstance(column, pyarrow.ExtensionArray) and types.is_nested(column.type.storage_type)
    return column.storage if is_tensor else column


def leaves(path: FieldPath, column: ArrowArray) -> Iterator[tuple[FieldPath, ArrowArray]]:
    """Yield a column that is at `path` or, if it holds records, their innermost fields. Each comes with its path."""
    array = plain_array(column)
    if types.is_struct(array.type) and array.type.names == _SPARK_VECTOR_FIELDS and is_list(array.type[-1].type):
        yield path, _spark_vectors(array, path[0])
    elif types.is_struct(array.type):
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


def list_offsets(lists: ArrowArray) -> NDArray[np.int64]:
    """Return (n + 1,) where each list starts among the flattened items, and where the last one ends."""
    return np.insert(np.cumsum(list_lengths(lists), dtype=np.int64), 0, 0)


def _spark_vectors(records: ArrowArray, name: str) -> ArrowArray:
    """Return Spark ML's vectors as lists. A sparse one has a size, and the indices that its values go to."""
    _type, sizes, indices, values = records.flatten()
    if sizes.null_count == len(records):
        return values
    size = sizes.drop_null()[0].as_py()
    counts = list_lengths(values)
    is_sparse = np.asarray(sizes.is_valid())
    columns = np.asarray(indices.flatten())
    are_alike = (np.asarray(sizes.drop_null()) == size).all() and np.isin(counts[~is_sparse], [0, size]).all()
    are_whole = (list_lengths(indices) == counts * is_sparse).all() and ((columns >= 0) & (columns < size)).all()
    if not (are_alike and are_whole and 0 < size <= MAX_COLUMNS):
        raise QuantizeError(f"column {name} holds Spark vectors that are not all of one size, up to {MAX_COLUMNS:,}")

    matrix = np.zeros((len(records), size))
    is_sparse_value = np.repeat(is_sparse, counts)
    numbers = np.asarray(values.flatten(), np.float64)
    matrix[~is_sparse & (counts > 0)] = numbers[~is_sparse_value].reshape(-1, size)
    matrix[np.repeat(np.arange(len(records)), counts * is_sparse), columns] = numbers[is_sparse_value]
    return pyarrow.FixedSizeListArray.from_arrays(matrix.ravel(), size, mask=records.is_null())
