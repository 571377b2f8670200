"""Planning the file that some sources' rows are written to: its columns, their types, and the text above the rows.

A source that is text of the output's format already has its lines copied. Any other gives typed rows.
"""

from quantize.errors import QuantizeError
from quantize.executor import Executor
from quantize.table.columns import display_names, distinct_names
from quantize.table.escaping import DELIMITERS
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Schema
from quantize.table.read.source import TableSource
from quantize.table.write.output import RowOutput
lazy from quantize.table.read import workbook
lazy from quantize.table.read.text.source import Source as TextSource
lazy from quantize.table.write import copied, sheet_text
lazy from quantize.table.write.row_types import find_schema, widest
lazy from quantize.table.write.rows import PartitionColumn, RowFile, RowWriter
lazy from quantize.table.write.schemas import for_parquet


def check_joinable(group: SourceGroup, output: RowOutput) -> None:
    """Raise QuantizeError if lines that differ in their columns would be copied to one output."""
    if not (output.is_joined and output.writes_rows and output.format in DELIMITERS):
        return
    copies_lines = any(output.format in source.text_formats for source in group.sources)
    if copies_lines and len(set(map(_line_shape, group.sources))) > 1:
        raise QuantizeError("their columns or delimiters differ, so their rows cannot form one table; use -o DIR/")


def _line_shape(source: TableSource) -> tuple[str, ...]:
    """Return the delimiter of a source's lines, and then its columns' names."""
    delimiter = source.layout.dialect.delimiter if isinstance(source, TextSource) else ","
    return (delimiter, *display_names(source.layout.columns))


def needs_schema(group: SourceGroup, source: TableSource, output: RowOutput) -> bool:
    """Return whether the columns and types of all a source's rows must be known before any row is written."""
    if not output.writes_rows or output.format in source.text_formats:
        return False
    # Each line of JSON stands alone, so a pipe that may never end can be written as it comes.
    may_be_endless = source.input.path is None and group.settings.only_labels
    return not (may_be_endless and output.format == "jsonl" and output.emit != "members")


def plan_row_file(
    group: SourceGroup, source_indices: range, output: RowOutput, clusters: tuple[str, ...], executor: Executor
) -> RowFile:
    """Return how to write the rows of the sources at these indices to one output. It may take a pass over them."""
    sources = [group.sources[index] for index in source_indices]
    schema = _settle_common_schema(group, source_indices, output, executor)
    writer = RowWriter(
        format=output.format,
        clusters=clusters,
        added=_added_names(sources, schema, output.added_columns, group.partition_names),
        schema=schema,
        partitions=_partition_columns(group) if output.is_joined else (),
        rounds_numbers=output.is_for_terminal,
    )
    return RowFile(writer, _head(sources[0], writer))


def _head(source: TableSource, writer: RowWriter) -> bytes:
    """Return what stands above the rows: a source's own titles and header if its lines are copied, or else names."""
    if writer.format not in DELIMITERS or writer.format not in source.text_formats:
        return writer.header()
    if isinstance(source, TextSource):
        return copied.text_above_rows(source, writer.new_names, writer.format)
    assert isinstance(source, workbook.Source)
    return sheet_text.text_above_rows(source.table, writer.new_names, writer.format)


def _settle_common_schema(group: SourceGroup, source_indices: range, output: RowOutput, executor: Executor) -> Schema:
    """Return the schema that holds the rows of all the sources that need one, or None if none does."""
    typed_indices = [index for index in source_indices if needs_schema(group, group.sources[index], output)]
    schema = widest(find_schema(group, index, executor) for index in typed_indices)
    if output.format == "parquet":
        schema = for_parquet(schema)
    for index in typed_indices:
        source = group.sources[index]
        if source.text_formats:  # a source of text then parses its cells by the types of all
            source.set_schema(schema)
    return schema


def _partition_columns(group: SourceGroup) -> tuple[PartitionColumn, ...]:
    """Return the columns that the sources' folders are named for. In one file, the rows have to carry them."""
    columns = []
    for name in group.partition_names:
        by_source = [dict(source.input.partition).get(name, "") for source in group.sources]
        indices = {value: index for index, value in enumerate(dict.fromkeys(filter(None, by_source)))}
        columns.append(PartitionColumn(name, tuple(indices), tuple(indices.get(value, -1) for value in by_source)))
    return tuple(columns)


def _added_names(
    sources: list[TableSource], schema: Schema, wanted: tuple[str, ...], partition_names: list[str]
) -> tuple[str, ...]:
    """Return the names of the added columns, with a number after any that the rows have already."""
    taken = {*partition_names, *(schema.names if schema else ())}
    for source in sources:
        taken.update(display_names(source.layout.columns))
    all_names = distinct_names([*taken, *wanted])
    return tuple(all_names[len(taken) :])
