"""Finding one Arrow schema that holds the rows of many batches, and giving it to each of them."""

import json
from contextlib import suppress
from typing import Any

import pyarrow
from pyarrow import types

from quantize.errors import QuantizeError
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.layout import Schema
from quantize.table.read.nested import is_list, is_text, list_offsets, plain_array
from quantize.table.write.arrow_text import cell_texts

MAX_DECIMAL_DIGITS = 38  # that Polars and DuckDB hold
# Spark and Avro keep their own copy of a file's schema under these keys, and would not see the added columns.
_OTHER_SCHEMAS = (b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")


def unified(one: Schema, other: Schema) -> Schema:
    """Return a schema with the columns of both, each of a type that holds the values of both, or else text."""
    if one.equals(other):
        return one
    fields = {field.name: field for field in one}
    for field in other:
        fields[field.name] = _unified_field(fields.get(field.name, field), field)
    return pyarrow.schema([field.with_nullable(True) for field in fields.values()])


def _unified_field(one: Any, other: Any) -> Any:
    for day, moment in ((one, other), (other, one)):
        if types.is_date(day.type) and types.is_timestamp(moment.type):
            return moment
    schemas = [pyarrow.schema([one]), pyarrow.schema([other])]
    try:
        return pyarrow.unify_schemas(schemas, promote_options="permissive").field(0)
    except pyarrow.ArrowException:
        return pyarrow.field(other.name, pyarrow.string())


def for_parquet(schema: Schema) -> Schema:
    """Return the schema as pandas, Polars and DuckDB can all read it from Parquet, once columns have been added."""
    fields = list(map(_parquet_field, schema))
    metadata = {key: value for key, value in (schema.metadata or {}).items() if key not in _OTHER_SCHEMAS}
    with suppress(KeyError, TypeError, ValueError):  # pandas did not write it, or its notes are damaged
        notes = json.loads(metadata[b"pandas"])
        # They may say that every name is a number or a tuple, which `cluster` is not.
        metadata[b"pandas"] = json.dumps(notes | {"column_indexes": []}).encode()
    return pyarrow.schema(fields, metadata or None)


def _parquet_field(field: Any) -> Any:
    return field.with_type(_parquet_type(field.type))


def _parquet_type(kind: Any) -> Any:
    """Return a type, or a near one if Arrow cannot write it as Parquet or others cannot read it."""
    if types.is_dictionary(kind) and is_text(kind.value_type):
        text_type = pyarrow.string() if types.is_string_view(kind.value_type) else kind.value_type  # as Polars has
        return pyarrow.dictionary(kind.index_type, text_type, kind.ordered)
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return _parquet_type(kind.value_type)
    if types.is_struct(kind) and kind.num_fields:
        return pyarrow.struct(map(_parquet_field, kind))
    if is_list(kind):
        item = _parquet_field(kind.value_field)
        is_view = types.is_list_view(kind) or types.is_large_list_view(kind)
        return pyarrow.large_list(item) if is_view or item != kind.value_field else kind
    has_too_many_digits = types.is_decimal(kind) and kind.precision > MAX_DECIMAL_DIGITS
    if has_too_many_digits or types.is_struct(kind) or types.is_union(kind) or types.is_interval(kind):
        return pyarrow.string()
    return kind


def conformed(table: ArrowTable, schema: Schema, *, with_types: bool) -> ArrowTable:
    """Return the table with all the columns of a schema that `unified` gave. Those that it lacks are null.

    `with_types` also casts its columns to the schema's types, and raises QuantizeError if that would alter a value.
    """
    if table.schema.equals(schema):
        return table.replace_schema_metadata(schema.metadata)
    present = set(table.column_names)
    arrays = [table[field.name] if field.name in present else pyarrow.nulls(len(table), field.type) for field in schema]
    if not with_types:
        return pyarrow.table(arrays, schema.names)
    return pyarrow.table(list(map(_cast_column, arrays, schema, strict=True)), schema=schema)


def _cast_column(column: ArrowArray, field: Any) -> ArrowArray:
    try:
        return _cast(column, field.type)
    except pyarrow.ArrowException:
        raise QuantizeError(
            f"column {field.name} is {column.type} in some rows and {field.type} in others, which would alter values; "
            "write it as csv or jsonl"
        ) from None


def _cast(array: ArrowArray, kind: Any) -> ArrowArray:
    """Return an array in another type. Lists and records are taken apart, since Arrow cannot cast them all."""
    if array.type == kind:
        return array
    if array.type == pyarrow.null():
        return pyarrow.nulls(len(array), kind)
    if types.is_dictionary(kind):
        return array.cast(kind)
    if isinstance(kind, pyarrow.BaseExtensionType):
        return kind.wrap_array(_cast(array, kind.storage_type))

    array = plain_array(array)
    if kind == pyarrow.string():
        return cell_texts(array)
    if types.is_struct(kind) and types.is_struct(array.type):
        present = dict(zip(array.type.names, array.flatten(), strict=True))
        children = [_cast(present.get(field.name, pyarrow.nulls(len(array))), field.type) for field in kind]
        return pyarrow.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
    if is_list(kind) and is_list(array.type):
        offsets = list_offsets(array)
        items = _cast(array.flatten(), kind.value_type)
        array = pyarrow.LargeListArray.from_arrays(offsets, items, mask=array.is_null())
    return array.cast(kind)
