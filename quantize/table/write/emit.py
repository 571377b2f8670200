"""What `emit` asks of the rows: labels, distances or members, in any format, and to one output or to several."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from quantize import parallel
from quantize.arrays import Labels
from quantize.errors import QuantizeError
from quantize.executor import Executor
from quantize.output_settings import OutputSettings
from quantize.table.clean.account import Account
from quantize.table.columns import distinct_names
from quantize.table.labeling import Labeling, with_known_labels
from quantize.table.read import TableSource
from quantize.table.read.group import SourceGroup
from quantize.table.saved.writers import npy_file
from quantize.table.write.row_types import schema_of_source, widest
from quantize.table.write.rows import DELIMITERS, RowWriter, whole_if_possible
lazy from quantize.table.read.schemas import for_parquet

ADDED_COLUMNS = {"labels": ["cluster"], "distances": ["cluster", "distance"], "members": ["cluster", "count"]}


class RowSink(NamedTuple):
    """Where rows go as they stream by. `write` gets an input's place, and must use up the bytes."""

    write: Callable[[int, Iterator[bytes]], None]
    joined: bool  # all the inputs go to place 0, under one header


class Emitter:
    def __init__(self, table: SourceGroup, output: OutputSettings, executor: Executor, sink: RowSink) -> None:
        self._table, self._executor, self._sink = table, executor, sink
        self._emit, self._format = output.emit, output.format_for().name
        self.writes_rows = self._emit != "table" and self._format != "npy"
        places = range(len(table.sources))
        self._outputs = [places] if sink.joined or self._emit == "table" else [range(at, at + 1) for at in places]
        as_text = any(self._format in source.text_formats for source in table.sources)
        delimited = self.writes_rows and self._format in DELIMITERS
        if sink.joined and delimited and as_text and len({source.record_shape() for source in table.sources}) > 1:
            raise QuantizeError("their columns or delimiters differ, so their rows cannot form one table; use -o DIR/")

    def needs_schema(self, source: TableSource) -> bool:
        """Whether the columns and types of all its rows must be known before any is written."""
        typed = self.writes_rows and self._format not in source.text_formats
        may_be_endless = source.input.path is None and self._table.settings.only_labels
        return typed and not (self._format == "jsonl" and self._emit != "members" and may_be_endless)

    def run(self, labeling: Labeling) -> None:
        """Label every source, and send what the options ask for to the sink."""
        for places in self._outputs:
            if self.writes_rows:
                writer = self._writer(places, labeling.model.clusters)
                self._write(places, writer, _labeled_rows(labeling, places, writer))
                continue
            n_before = len(labeling.labels)
            for place in places:
                list(labeling.run(place, None))
            if self._emit == "members":
                assert labeling.members is not None
                self._sink.write(places[0], npy_file([labeling.members.values]))
            elif self._emit != "table":
                kept = labeling.labels if self._emit == "labels" else labeling.distances
                self._sink.write(places[0], npy_file(kept[n_before:]))

    def takes_known_labels(self, accounts: Sequence[Account]) -> bool:
        """Whether a fit's own labels are all that it needs, so that no row must be parsed again."""
        if self._emit != "labels" or not self.writes_rows:
            return self._emit == "labels"
        return not self._executor.remote and all(
            not account.census.surroundings.is_irregular
            and (self._format in source.text_formats or not source.text_formats)
            for source, account in zip(self._table.sources, accounts, strict=True)
        )

    def write_labels(self, labels: Sequence[Labels], clusters: tuple[str, ...]) -> None:
        """Write each source's labels, which are known already."""
        for places in self._outputs:
            if not self.writes_rows:
                self._sink.write(places[0], npy_file([labels[place] for place in places]))
                continue
            writer = self._writer(places, clusters)
            parts = (with_known_labels(self._table.sources[place], labels[place], writer) for place in places)
            depth = self._table.sources[places[0]].pieces_at_once(parallel.thread_count())
            self._write(places, writer, parallel.ahead(chain.from_iterable(parts), depth))

    def _writer(self, places: range, clusters: tuple[str, ...]) -> RowWriter:
        sources = [self._table.sources[place] for place in places]
        typed = (place for place, source in zip(places, sources, strict=True) if self.needs_schema(source))
        schema = widest(schema_of_source(self._table, place, self._executor) for place in typed)
        if self._format == "parquet":
            schema = for_parquet(schema)
        for source in sources:
            if source.text_formats and self.needs_schema(source):  # it reads its cells by the types of all
                source.settle(schema)
        names = {name for source in sources for name in source.record_shape()[1:]} | set(schema.names if schema else ())
        own = ADDED_COLUMNS[str(self._emit)]
        return RowWriter(self._format, clusters, tuple(distinct_names([*names, *own])[-len(own) :]), schema)

    def _write(self, places: range, writer: RowWriter, parts: Iterator[Any]) -> None:
        first = self._table.sources[places[0]]
        head = first.head(writer.added, self._format) if self._format in first.text_formats else writer.header()
        pieces = writer.file(parts)
        # The head waits for the first rows, so that an early fault writes nothing.
        self._sink.write(places[0], (piece if at else head + piece for at, piece in enumerate(pieces)))


def _labeled_rows(labeling: Labeling, places: range, writer: RowWriter) -> Iterator[Any]:
    for place in places:
        yield from labeling.run(place, writer)
    if members := labeling.members:
        yield writer.labeled(members.records, members.labels, whole_if_possible(labeling.tally.weights[members.labels]))
