"""The columns and types that hold all of a source's rows, which a typed output needs before its first row.

Text states no types, and a late row can turn a column of integers into one of floats. So each piece gives its own
schema, and those are widened to one.
"""

from collections.abc import Iterable
from functools import reduce

from quantize.executor import Executor
from quantize.table.read.batch import ArrowTable, Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout, Schema
from quantize.table.read.source import TableSource
from quantize.table.scan import TYPED_ROWS, Scan, ScanJob
lazy from quantize.table.read.array import ArraySource
lazy from quantize.table.read.text.by_cell import CellLayout
lazy from quantize.table.write import schemas


class RowTypes:
    """A source's types as they are seen, piece by piece, in a pass that reads it as TYPED_ROWS."""

    def __init__(self, source: TableSource) -> None:
        self._source = source
        self._first_layout = source.layout
        self.schema: Schema = None

    def add(self, schema: Schema) -> None:
        """Widen the types to hold a piece that has this schema too."""
        self.schema = widest([self.schema, schema])

    @property
    def are_final(self) -> bool:
        """Whether no later piece can change the types."""
        if self.schema is None:
            return False
        layout = self._source.layout
        if isinstance(layout, CellLayout):  # parsed columns can widen only as far as floats, and others as far as text
            parsed = set(layout.selection.parsed)
            return all(kind == ("double" if at in parsed else "string") for at, kind in enumerate(self.schema.types))
        return isinstance(self._source, ArraySource)  # whose rows all have one type

    def settle_if_current(self) -> None:
        """Give the source these types, unless it has since come to be read in another way."""
        if self._source.layout == self._first_layout:
            self._source.set_schema(self.schema)


def find_schema(group: SourceGroup, source_index: int, executor: Executor) -> Schema:
    """Return the schema that holds a source's rows. That takes a pass, unless the file states it or a fit saw it."""
    source = group.sources[source_index]

    def collect_schema(scan: Scan) -> Schema:
        types = RowTypes(source)
        for scanned in scan:
            (schema,) = executor.gather([scanned.result])
            types.add(schema)
            if types.are_final:
                break
        return types.schema

    if source.layout.schema is None:
        scan = Scan(group, [source_index], executor, ScanJob(piece_schema, row_format=TYPED_ROWS))
        source.set_schema(scan.collect(collect_schema))
    return source.layout.schema


def piece_schema(batches: list[Batch], layout: Layout) -> Schema:
    """Return the schema that holds the rows of a piece that was read as TYPED_ROWS."""
    tables: list[ArrowTable] = [batch.records for batch in batches]
    return widest(table.schema for table in tables)


def widest(candidates: Iterable[Schema]) -> Schema:
    """Return the schema that holds the rows of all these. None is passed over, and is returned if there is no other."""
    known = [schema for schema in candidates if schema is not None]
    if not known:
        return None
    return reduce(schemas.unified, known)
