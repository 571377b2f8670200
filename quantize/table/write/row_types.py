"""The columns and types that hold all of a source's rows, which a typed output needs before its first row."""

from collections.abc import Iterable
from functools import reduce

from quantize.executor import Executor
from quantize.table.read import Batch, Layout, Schema, TableSource
from quantize.table.read.group import SourceGroup
from quantize.table.scan import Job, Scan
lazy from quantize.table.read.schemas import joined

TYPED_ROWS = "parquet"  # the row format for which every source gives typed columns


class RowTypes:
    """A source's types as they are seen, piece by piece, in a pass that reads it as TYPED_ROWS."""

    def __init__(self, source: TableSource) -> None:
        self._source, self._layout = source, source.layout
        self.schema: Schema = None

    def add(self, schema: Schema) -> None:
        self.schema = widest([self.schema, schema])

    @property
    def are_widest(self) -> bool:
        """Whether no later piece can change them."""
        return self.schema is not None and self._source.is_widest(self.schema)

    def settle(self) -> None:
        """Give the source these types, unless it has since come to be read in another way."""
        if self._source.layout == self._layout:
            self._source.settle(self.schema)


def schema_of_source(table: SourceGroup, place: int, executor: Executor) -> Schema:
    """Unless the source's file states them, or a fit has seen them, this takes a pass."""
    source = table.sources[place]
    while source.layout.schema is None:
        scan, types = Scan(table, [place], executor, Job(schema_of, TYPED_ROWS)), RowTypes(source)
        for scanned in scan:
            types.add(*executor.gather([scanned.result]))
            if types.are_widest:
                break
        if not scan.misread:
            source.settle(types.schema)
    return source.layout.schema


def schema_of(batches: list[Batch], layout: Layout) -> Schema:
    return widest(batch.records.schema for batch in batches if batch.records is not None)  # type: ignore[union-attr]


def widest(schemas: Iterable[Schema]) -> Schema:
    """The types that hold the rows of all, or None if there are none."""
    if not (found := [schema for schema in schemas if schema is not None]):
        return None
    return reduce(joined, found)
