"""The centroid tables that the library returns."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize import folders, formats, outputs, parts
from quantize.arrays import Floats, Labels
from quantize.compare import Record
from quantize.errors import reading
from quantize.formats import OutputFormat
from quantize.inputs import Input
from quantize.output_settings import choose_format
from quantize.run.execute import execute
from quantize.run.listener import Listener
from quantize.run.plan import Job, plan_in_memory
from quantize.run.writer import SIDE_OUTPUTS
from quantize.table.analysis.deferred import DeferredSegments
from quantize.table.centroids import Centroids, fields_of
from quantize.table.columns import EMBEDDING_LENGTH
from quantize.table.options import TableOptions
from quantize.table.read.memory import has_columns
from quantize.table.result import TableResult
from quantize.table.saved.writers import table_file
lazy from quantize.table.analysis.segments import Segments


@dataclass(frozen=True, eq=False)
class CentroidTable(Centroids):
    """A centroid table that can label new rows."""

    def predict(self, rows: Any) -> Labels:
        """Return the nearest center for each row of anything that `reduce_table` reads, or -1 for one that is left out.

        Columns are matched as `map` matches them: by name or, where one side has no names, by order. A single record,
        or a single row of numbers, is a table of one row.
        """
        if getattr(rows, "ndim", None) == 1 and hasattr(rows, "to_dict") and set(self.input_names) <= set(rows.index):
            rows = rows.to_dict()  # a row of a DataFrame
        if self._is_one_row(rows):
            inputs = [Input("row", value=[rows])]
        else:
            inputs = as_inputs(rows)
        return make_model(inputs, {"map": self}).labels

    def _is_one_row(self, value: Any) -> bool:
        if isinstance(value, Mapping):
            return _is_record(value) or any(f"{key}_1" in self.names and _are_numbers(value[key]) for key in value)
        return _are_numbers(value) and len(value) == len(self.input_names) > 1


@dataclass(frozen=True, eq=False)
class Model(CentroidTable):
    """A centroid table, with what the run that made it found."""

    n_rows: int  # how many rows were clustered or labeled
    labels: Labels = field(repr=False)  # (input rows,) each row's cluster, or -1 if it was left out
    distances: Floats | None = field(repr=False)  # (input rows,) for `emit="distances"`; NaN for a row left out
    members: NDArray[np.int_] | None = field(repr=False)  # (k,) input rows, for `emit="members"`; -1 for none
    traits: list[str] = field(repr=False)  # what sets each cluster apart, in words; empty if there are many clusters
    description: DeferredSegments = field(repr=False)  # from which `segments` comes
    figures: list[Record] = field(repr=False)  # `report`, without the description
    notices: list[str]
    plot: bytes | None = field(repr=False)
    output: OutputFormat = field(repr=False)  # of `data`
    named_format: str | None = field(repr=False)  # the `format` option, which `save` holds to
    labeled_rows: bytes = field(repr=False)  # empty if the table is what is emitted
    # Runs on the same source again, for labeled rows in the format of another path.
    reduce_for: Callable[[str], Model] | None = field(repr=False)

    @property
    def data(self) -> bytes:
        """What the command would write: the table, or the rows that `emit` asks for."""
        if self.output.emit == "table":
            return table_file(self.output.name, self, self.description)
        return self.labeled_rows

    @property
    def report(self) -> list[Record]:
        """A record for each method or k that was run, as the `report` option writes them."""
        return self.description.added_to(self.figures)

    @property
    def segments(self) -> list[Record]:
        """A record of what sets each cluster apart, as a report has them. There are none for embeddings.

        The first use may read the input again, and raises QuantizeError if that is gone.
        """
        segments = self.description.get()
        return [] if segments is None else segments.records()

    def _repr_html_(self) -> str:
        """Return what a notebook shows: a table of what sets each cluster apart, and the notices."""
        segments = self.description.get_if_possible() or Segments.of_sizes(self)
        return segments.html(self.notices)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the command would write to this path, replacing any file there atomically."""
        target = outputs.checked_path(path)
        if formats.suits_suffixes(target, self.output.suffixes, format_is_named=self.named_format is not None):
            data = self.data
        elif self.reduce_for is not None:
            data = self.reduce_for(target).data
        else:
            chosen = choose_format("table", emit="table", name=self.named_format, path=target)
            data = table_file(chosen.name, self, self.description)
        outputs.save(target, data)


def as_inputs(source: Any) -> list[Input]:
    """Return the inputs of one table. A list of paths or tables gives several, and a list of rows is one."""
    if isinstance(source, list | tuple) and source and all(map(_is_table, source)) and not _are_embeddings(source):
        return list(map(_as_input, source))
    return [_as_input(source)]


def _as_input(source: Any) -> Input:
    if _is_lazy_frame(source):
        source = source.collect()
    if folders.names_folder(source):
        with reading(os.fsdecode(source)):
            return parts.table_in(os.fsdecode(source)) or Input.of(source)
    return Input.of(source)


def make_model(inputs: list[Input], keywords: dict[str, Any], destination: str | None = None) -> Model:
    """Reduce some inputs as one table. The result gets the format that a file called `destination` would have."""
    options = TableOptions.parse(keywords | {"shared": True} if len(inputs) > 1 else keywords)
    plan = plan_in_memory(inputs, options, destination)
    collector = _TableCollector()
    execute(plan, collector)

    result = collector.result
    output = plan.jobs[0].settings.output.format_for()
    reduce_for = None
    if output.emit != "table":  # a table can be written again in any format, but rows have to be read again
        reduce_for = partial(make_model, inputs, keywords | dict.fromkeys(SIDE_OUTPUTS))
    return Model(
        **fields_of(replace(result.table, is_plain=False)),
        n_rows=result.n_rows,
        labels=result.labels,
        distances=result.distances,
        members=result.members,
        traits=result.traits,
        description=result.segments,
        figures=result.report,
        notices=result.notices,
        plot=result.plot,
        output=output,
        named_format=options.format,
        labeled_rows=collector.rows,
        reduce_for=reduce_for,
    )


class _TableCollector(Listener):
    """Keeps the result of a run over one table."""

    result: TableResult
    rows: bytes

    def table_done(self, job: Job, name: str, result: TableResult, rows: bytes) -> None:
        self.result = result
        self.rows = rows


def _is_table(value: Any) -> bool:
    if isinstance(value, str | bytes | os.PathLike) or _is_lazy_frame(value):
        return True
    if isinstance(value, Mapping):
        return not _is_record(value)
    return has_columns(value) or getattr(value, "ndim", 0) == 2


def _are_embeddings(items: Sequence[Any]) -> bool:
    """Return whether some dicts are records that hold only an embedding, and not tables of one column."""
    if len(items) < 2 or not all(isinstance(item, Mapping) and len(item) == 1 for item in items):
        return False
    lengths = {len(value) if _are_numbers(value) else 0 for item in items for value in item.values()}
    return len(lengths) == 1 and min(lengths) >= EMBEDDING_LENGTH


def _is_lazy_frame(value: Any) -> bool:
    return hasattr(value, "collect_schema") and hasattr(value, "collect")


def _is_record(mapping: Mapping[Any, Any]) -> bool:
    """Return whether a dict is one row, and not columns: some value in it is no sequence."""
    values = mapping.values()
    return any(isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable) for value in values)


def _are_numbers(value: Any) -> bool:
    """Return whether an object is a flat sequence that begins with a number."""
    is_flat = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1
    return is_flat and isinstance(next(iter(value), None), Real)
