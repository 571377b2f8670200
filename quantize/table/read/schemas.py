"""Giving Arrow types to cells that have none, and finding types that hold the rows of many batches."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as compute

from quantize.arrays import Rows
from quantize.errors import QuantizeError
from quantize.table.read import ArrowTable, Schema

Array = Any  # a pyarrow.Array

MAX_EXACT_INTEGER = 2**53  # of a float64
# Text is typed only if nothing is lost, so 00123 and an identifier of 20 digits stay text.
_INTEGER, _DECIMAL = r"^-?(0|[1-9]\d{0,17})$", r"^-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d+)?|[eE][-+]\d+)?$"


def narrowest_numbers(values: Rows) -> Array:
    """(n,) floats, in which NaN is no value, as integers if they all are whole."""
    gaps = np.isnan(values)
    known = np.where(gaps, 0, values)
    whole = (known == np.rint(known)).all() and np.abs(known).max(initial=0) < MAX_EXACT_INTEGER
    return pyarrow.array(known.astype(np.int64) if whole else known, mask=gaps if gaps.any() else None)


def without(texts: Array, missing: Collection[str]) -> Array:
    """The strings, with null for those that mean no value."""
    gaps = compute.is_in(texts, pyarrow.array(list(missing), texts.type))
    return compute.if_else(gaps, None, texts) if gaps.true_count else texts


def trimmed_text(cells: Array, encoding: str) -> Array:
    """Bytes as strings without padding, and null where nothing is left."""
    try:
        texts = cells.cast(pyarrow.string()) if encoding == "utf-8" else None
    except pyarrow.ArrowInvalid:
        texts = None
    if texts is None:
        texts = pyarrow.array([cell.decode(encoding, "replace") for cell in cells.to_pylist()], pyarrow.string())
    return without(compute.ascii_trim_whitespace(texts), [""])


def narrowest_of_text(texts: Array, missing: Collection[str], known_type: Any) -> Array:
    """Strings as integers or as floats, if they all are; or as `known_type`, if that has been found before."""
    known = without(texts, missing)
    if known_type is not None:
        return known.cast(known_type)
    for pattern, kind in ((_INTEGER, pyarrow.int64()), (_DECIMAL, pyarrow.float64())):
        if compute.all(compute.match_substring_regex(known, pattern), min_count=0).as_py():
            return known.cast(kind)
    return texts


def from_cells(cells: Sequence[Any]) -> Array:
    """Python values as one type or, if they are of several, as text."""
    try:
        return pyarrow.array(cells)
    except pyarrow.ArrowException, OverflowError, UnicodeError:
        return _as_text(cells)


def _as_text(cells: Iterable[Any]) -> Array:
    texts = (cell if cell is None or isinstance(cell, str) else json.dumps(cell, default=str) for cell in cells)
    return pyarrow.array([text and text.encode(errors="replace") for text in texts], pyarrow.string())


def joined(one: Schema, other: Schema) -> Schema:
    """The columns of both, each of a type that holds both's values."""
    if one.equals(other):
        return one
    fields = {field.name: field for field in one}
    for field in other:
        pair = [pyarrow.schema([fields.get(field.name, field)]), pyarrow.schema([field])]
        try:
            fields[field.name] = pyarrow.unify_schemas(pair, promote_options="permissive").field(0)
        except pyarrow.ArrowException:
            fields[field.name] = pyarrow.field(field.name, pyarrow.string())
    return pyarrow.schema([field.with_nullable(True) for field in fields.values()])


def for_parquet(schema: Schema) -> Schema:
    """The schema, with a near type in place of each that Arrow cannot write as Parquet."""
    types = pyarrow.types

    def writable(kind: Any) -> Any:
        if types.is_dictionary(kind) and kind.value_type == pyarrow.string_view():  # Polars' categories
            return pyarrow.dictionary(kind.index_type, pyarrow.string(), kind.ordered)
        return pyarrow.string() if "struct<>" in str(kind) else kind

    return pyarrow.schema([field.with_type(writable(field.type)) for field in schema], schema.metadata)


def conformed(table: ArrowTable, schema: Schema, with_types: bool) -> ArrowTable:
    """The table with the columns of a schema that `joined` gave, and perhaps with its types."""
    if table.schema.equals(schema):
        return table.replace_schema_metadata(schema.metadata)
    present = set(table.column_names)
    arrays = [table[one.name] if one.name in present else pyarrow.nulls(len(table), one.type) for one in schema]
    if not with_types:
        return pyarrow.table(arrays, schema.names)
    return pyarrow.table(list(map(_cast, arrays, schema, strict=True)), schema=schema)


def _cast(column: Array, field: Any) -> Array:
    try:
        if column.type == field.type or not (pyarrow.types.is_nested(column.type) or column.type == pyarrow.null()):
            return column.cast(field.type)
        cells = column.to_pylist()
        return _as_text(cells) if field.type == pyarrow.string() else pyarrow.array(cells, field.type)
    except pyarrow.ArrowException, OverflowError:
        raise QuantizeError(
            f"column {field.name} is {column.type} in some rows and {field.type} in others, which would alter values; "
            "write it as csv or jsonl"
        ) from None
