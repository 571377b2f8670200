"""Finding one Arrow schema that holds the rows of many batches, and giving it to each of them."""

from typing import Any

import pyarrow

from quantize.errors import QuantizeError
from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.inference import objects_as_text
from quantize.table.read.layout import Schema


def unified(one: Schema, other: Schema) -> Schema:
    """Return a schema with the columns of both, each of a type that holds the values of both, or else text."""
    if one.equals(other):
        return one
    fields = {field.name: field for field in one}
    for field in other:
        fields[field.name] = _unified_field(fields.get(field.name, field), field)
    return pyarrow.schema([field.with_nullable(True) for field in fields.values()])


def _unified_field(one: Any, other: Any) -> Any:
    schemas = [pyarrow.schema([one]), pyarrow.schema([other])]
    try:
        return pyarrow.unify_schemas(schemas, promote_options="permissive").field(0)
    except pyarrow.ArrowException:
        return pyarrow.field(other.name, pyarrow.string())


def for_parquet(schema: Schema) -> Schema:
    """Return the schema, with a near type in place of each that Arrow cannot write as Parquet."""
    fields = [field.with_type(_parquet_type(field.type)) for field in schema]
    return pyarrow.schema(fields, schema.metadata)


def _parquet_type(kind: Any) -> Any:
    if pyarrow.types.is_dictionary(kind) and kind.value_type == pyarrow.string_view():  # Polars' categories
        return pyarrow.dictionary(kind.index_type, pyarrow.string(), kind.ordered)
    if "struct<>" in str(kind):  # a record with no fields, at any depth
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
    return pyarrow.table([_cast(array, field) for array, field in zip(arrays, schema, strict=True)], schema=schema)


def _cast(column: ArrowArray, field: Any) -> ArrowArray:
    """Return a column in a field's type. Lists, records and nulls go by way of Python's values."""
    is_flat = not pyarrow.types.is_nested(column.type) and column.type != pyarrow.null()
    try:
        if is_flat or column.type == field.type:
            return column.cast(field.type)
        if field.type == pyarrow.string():
            return objects_as_text(column.to_pylist())
        return pyarrow.array(column.to_pylist(), field.type)
    except pyarrow.ArrowException, OverflowError:
        raise QuantizeError(
            f"column {field.name} is {column.type} in some rows and {field.type} in others, which would alter values; "
            "write it as csv or jsonl"
        ) from None
