"""A dense table on its way through the stages.

Its loaded rows are in blocks, which stay with the executor: each stage is a task on every block. The subclasses say
what a block is, and how the blocks' points reach the engine.
"""

import operator
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.arrays import Labels, Rows
from quantize.cluster.source import PointSource
from quantize.executor import Executor, Handle, ThreadExecutor
from quantize.table.analysis.advice import advise_on_clusters
from quantize.table.analysis.deferred import DeferredSegments
from quantize.table.analysis.profile import is_embedding
from quantize.table.centroids import Centroids
from quantize.table.clean import rules
from quantize.table.clean.complete_rows import CompleteRows, keep_complete_rows, within
from quantize.table.clean.dropped import DroppedRows, group_notices
from quantize.table.clean.row_stats import RowStats
from quantize.table.dataset.base import Dataset
from quantize.table.distance import Distance
from quantize.table.features.choice import advise_on_distance, choose_distance
from quantize.table.features.dense import make_points
from quantize.table.features.variance import ColumnVariances
from quantize.table.fit import Features
from quantize.table.label.batches import Labeler
from quantize.table.read.batch import Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout
from quantize.table.scan import Scan, ScanJob
from quantize.table.settings import TableSettings
from quantize.table.write.output import RowOutput
from quantize.table.write.row_file import check_joinable, plan_row_file
lazy from quantize.table.analysis.describe import describe
lazy from quantize.table.analysis.segments import SHEET_NAME, Segments
lazy from quantize.table.label import assigned
lazy from quantize.table.label.known import KnownLabeler
lazy from quantize.table.label.nearest import label_fitted_rows
lazy from quantize.table.label.stream import StreamLabeler
lazy from quantize.table.write.rows import RowFile

# Beyond these, a description of each cluster in each column is more than anyone would read.
MAX_DESCRIBED_CLUSTERS = 256
MAX_DESCRIBED_COLUMNS = 1000


class Block(NamedTuple):
    """Consecutive rows of one source, as they were read."""

    source_index: int
    values: Handle  # of (rows, parsed columns) numbers, with NaN for no value
    first_row: int  # among those of the source
    n_rows: int


class LoadedRows(NamedTuple):
    """Every row of a table."""

    blocks: list[Block]
    stats: dict[int, RowStats]  # by the index of the source


class DenseDataset(Dataset):
    """The rows of a group of sources."""

    can_stream = True
    _may_overwrite: bool  # a task may use the memory of a block for its result

    def __init__(self, group: SourceGroup, settings: TableSettings, output: RowOutput, executor: Executor) -> None:
        # Only the sources can tell whether "auto" was a column's name or stood for the default.
        fit = settings.fit._replace(matches_by_order=group.settings.choice.wanted is not None)
        super().__init__(settings._replace(fit=fit), output)
        check_joinable(group, output)
        self.inputs = [source.input for source in group.sources]
        self.n_sources = len(group.sources)
        self._group = group
        self._executor = executor
        self._dropped: list[DroppedRows] = []  # by source, once the rows have been read
        self._advice: list[str] = []
        self._segments: Segments | None = None

        # These are by block. Each stage fills its own lists, and empties that of the stage before.
        self._source_of_block: list[int] = []
        self._loaded: list[Block] = []
        self._complete: list[Handle] = []  # of CompleteRows
        self._points: list[Handle] = []  # of Points
        self._placements: list[Handle] = []  # of RowPlacement

    @abstractmethod
    def _read_blocks(self) -> LoadedRows:
        """Return every row, with its missing values."""

    @abstractmethod
    def _point_source(self, n_features: int) -> PointSource:
        """Return the points of all the blocks, for the engine."""

    @abstractmethod
    def _can_copy_rows(self) -> bool:
        """Return whether the rows can be written beside the fit's labels, without being cleaned and labeled again."""

    @abstractmethod
    def _prepare_to_stream(self) -> None:
        """Do what has to come before the labeling of rows that were never loaded."""

    def count_output_rows(self, *, up_to: int) -> int:
        return max(self._count_rows_of(indices, up_to) for indices in self.output.sources_by_output(self.n_sources))

    def _count_rows_of(self, source_indices: range, up_to: int) -> int:
        stated = [self._group.sources[index].n_rows for index in source_indices]
        if None not in stated:
            return sum(filter(None, stated))

        def count(scan: Scan) -> int:
            n_rows = 0
            for scanned in scan:
                n_rows += scanned.stats.n_rows
                if n_rows >= up_to:
                    break
            return n_rows

        return Scan(self._group, source_indices, self._executor, ScanJob(discard)).collect(count)

    def load(self) -> None:
        self._loaded, stats = self._read_blocks()
        self._source_of_block = [block.source_index for block in self._loaded]
        self._dropped = [
            DroppedRows(stats[index], source.layout.parsed_names, totals=stats[index].find_totals())
            for index, source in enumerate(self._group.sources)
        ]

    def clean(self) -> None:
        """Drop the columns that are mostly empty, and then the rows that lack a value or are a total."""
        group = self._group
        parsed_names = self._dropped[0].parsed_names
        stats = DroppedRows.total(self._dropped).stats

        mostly_empty = rules.mostly_empty_columns(group, stats)
        group.drop_sparse_columns(mostly_empty)
        kept_columns = [index for index in range(len(parsed_names)) if index not in mostly_empty]
        rules.check_missing_codes(group, stats, parsed_names, kept_columns)

        self._complete = self._keep_complete_rows(kept_columns)
        self._loaded = []
        self._count_complete_rows()
        rules.check_enough_rows(group, stats, self._dropped)

    def _count_complete_rows(self) -> None:
        counts = self._executor.gather(self._executor.submit(_count_rows, self._complete))
        for source_index, count in zip(self._source_of_block, counts, strict=True):
            self._dropped[source_index].n_complete += count

    def _keep_complete_rows(self, columns: Sequence[int]) -> list[Handle]:
        """Return a handle of CompleteRows for each loaded block, in the parsed columns at these indices."""
        tasks = [
            partial(
                keep_complete_rows,
                columns=columns,
                has_weight=len(columns) > len(self._group.names),
                totals=within(self._dropped[block.source_index].totals, start=block.first_row, n_rows=block.n_rows),
                overwrite=self._may_overwrite,
            )
            for block in self._loaded
        ]
        return self._executor.submit(operator.call, tasks, [block.values for block in self._loaded])

    def make_features(self) -> None:
        """Choose the distance, and make points of each block's complete rows."""
        names = self._group.names
        distance = choose_distance(names, self.settings.fit, self._measure_variances)
        self._advice = advise_on_distance(distance, names, self.settings.fit, self._measure_variances)
        self._place_rows(distance)
        self._set_features(names, distance)

    def _place_rows(self, distance: Distance) -> None:
        """Turn each block's complete rows into points."""
        executor = self._executor
        placed = executor.submit(
            make_points,
            self._complete,
            distance=distance,
            overwrite=self._may_overwrite,
            keeps_weightless=self.settings.fit.params.radius is not None,
        )
        self._points = executor.submit(operator.attrgetter("points"), placed)
        self._placements = executor.submit(operator.attrgetter("placement"), placed)
        self._complete = []
        del placed
        for source_index, n_zero in zip(self._source_of_block, self._gather_from_placements("n_zero"), strict=True):
            self._dropped[source_index].n_zero += n_zero

    def _set_features(self, names: Sequence[str], distance: Distance) -> None:
        self.features = Features(self._point_source(distance.working_width(len(names))), names, distance)

    def _measure_variances(self) -> ColumnVariances:
        by_block = self._executor.gather(self._executor.submit(_measure_block, self._complete))
        return ColumnVariances.total([variances for variances in by_block if variances is not None])

    def _gather_from_placements(self, count_name: str) -> list[int]:
        """Return one of the counts in each block's placement, without fetching the rest of it."""
        handles = self._executor.submit(operator.attrgetter(count_name), self._placements)
        return self._executor.gather(handles)

    def reuses_fit_labels(self) -> bool:
        # Distances and members are measured while the rows are read again.
        output = self.output
        if self.settings.fit.map is not None or output.emit in ("distances", "members"):
            return False
        if output.writes_rows:
            return self._can_copy_rows()
        return output.needs_labels or self._wants_description()

    def labeler(self, table: Centroids, point_labels: Labels | None) -> Labeler:
        group = self._group
        if self.reuses_fit_labels():
            return KnownLabeler(group.sources, self._label_loaded_rows(table, point_labels))
        if self.settings.fit.map is None:
            return StreamLabeler(group, table, self.output.emit, self._executor, dropped_by_fit=self._dropped)

        if not self._points:
            self._prepare_to_stream()
        labeler = StreamLabeler(group, table, self.output.emit, self._executor)
        self._dropped = labeler.dropped  # which fills as the sources are labeled
        return labeler

    def _label_loaded_rows(self, table: Centroids, point_labels: Labels | None) -> list[Labels]:
        """Return, for each source, the labels of all its rows."""
        known_by_block: Sequence[Labels | None] = [None] * len(self._points)
        if point_labels is not None:
            block_ends = np.cumsum(self._gather_from_placements("n_points"))
            known_by_block = np.split(point_labels, block_ends[:-1])
        handles = self._executor.submit(
            label_fitted_rows, self._points, self._placements, known_by_block, centers=table.working_centers
        )
        parts_by_source: list[list[Labels]] = [[] for _ in range(self.n_sources)]
        for source_index, labels in zip(self._source_of_block, self._executor.gather(handles), strict=True):
            parts_by_source[source_index].append(labels)
        return [np.concatenate(parts) for parts in parts_by_source]

    def assigned_labeler(self, table: Centroids, assignment: assigned.Assignment) -> Labeler:
        blocks = assigned.place_rows(assignment, self._executor.gather(self._placements), table)
        blocks_by_source: list[list[assigned.AssignedRows]] = [[] for _ in range(self.n_sources)]
        for source_index, block in zip(self._source_of_block, blocks, strict=True):
            blocks_by_source[source_index].append(block)
        rows_by_source = list(map(assigned.join_rows, blocks_by_source))
        return assigned.AssignedLabeler(self._group.sources, rows_by_source, table, self.output.emit)

    def row_file(self, source_indices: range, clusters: tuple[str, ...]) -> RowFile:
        writer, head = plan_row_file(self._group, source_indices, self.output, clusters, self._executor)
        if self._segments is not None and self.output.format == "xlsx":
            writer = writer._replace(more_sheets={SHEET_NAME: self._segments.sheet_rows()})
        return RowFile(writer, head)

    def advise(self, table: Centroids) -> list[str]:
        if not self.settings.fit.advises_metric:
            return []
        notices = advise_on_clusters(table, self.features.points)
        if is_embedding(table):  # some items may vary far more than the rest, but they are not in other units
            self._advice = [] if notices else self._advice
        elif self._advice:  # one hint at another metric is enough
            return []
        return notices

    def _wants_description(self) -> bool:
        """Return whether the run itself describes the clusters. Otherwise the library does, when it is asked to."""
        fit = self.settings.fit
        output = self.settings.output
        is_for_workbook = "xlsx" in (self.output.format, output.save_format)
        is_for_library = self.output.keep_labels and fit.metric == "mixed" and fit.map is None
        return is_for_workbook or is_for_library or (output.has_report and self.reports_segments)

    def _can_describe(self, table: Centroids) -> bool:
        n_columns = len(self._group.sources[0].layout.columns)
        is_readable = len(table.centers) <= MAX_DESCRIBED_CLUSTERS and n_columns <= MAX_DESCRIBED_COLUMNS
        return is_readable and not is_embedding(table)

    def must_describe(self, table: Centroids) -> bool:
        return self._wants_description() and self._can_describe(table)

    def describe(self, table: Centroids, labeler: Labeler) -> None:
        labels = [batch.labels for batch in labeler.batches(range(self.n_sources), None)]
        if any(map(len, labels)):
            self._segments = describe(self._group, table, np.concatenate(labels), self._executor)

    def segments(self, table: Centroids, labels: Labels) -> DeferredSegments:
        if self._segments is not None or not len(labels) or not self._can_describe(table):
            return DeferredSegments(self._segments)
        return DeferredSegments(make=partial(_describe_here, self._group, table, labels))

    def count_rows(self) -> int:
        return sum(dropped.n_kept for dropped in self._dropped)

    def notices(self) -> list[str]:
        return group_notices(self._group, self._dropped) + self._advice


def piece_values(batches: Sequence[Batch], layout: Layout) -> Rows:
    """Return the numbers of a piece's batches as one (rows, parsed columns) array."""
    if not batches:
        return np.empty((0, len(layout.selection.parsed)))
    if len(batches) == 1:
        return batches[0].values
    return np.concatenate([batch.values for batch in batches])


def discard(batches: Sequence[Batch], layout: Layout) -> None:
    """Make nothing of a piece."""


def _describe_here(group: SourceGroup, table: Centroids, labels: Labels) -> Segments:
    return describe(group, table, labels, ThreadExecutor())


def _count_rows(block: CompleteRows) -> int:
    return len(block.points)


def _measure_block(block: CompleteRows) -> ColumnVariances | None:
    if not len(block.points):
        return None
    return ColumnVariances.of(block.points)
