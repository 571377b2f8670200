"""A dense table under the mixed metric, which keeps the rows that have gaps, and reads categories beside the numbers.

Each piece of a source is a block, here as on workers. The engine searches among points whose gaps are filled with the
columns' means, and the fit then settles on the points as they are: see table/gaps.py.
"""

import copy
import operator
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from quantize.arrays import Floats, Labels
from quantize.cluster.random_state import RandomState
from quantize.errors import QuantizeError, reading
from quantize.executor import Executor, Handle
from quantize.table import mixed_columns
from quantize.table.centroids import Centroids
from quantize.table.clean import rules
from quantize.table.clean.complete_rows import within
from quantize.table.clean.dropped import DroppedRows, group_notices
from quantize.table.columns import EMBEDDING_LENGTH, display_names, find_columns
from quantize.table.dataset.dense import Block, DenseDataset, LoadedRows
from quantize.table.dataset.distributed import DistributedDataset
from quantize.table.dataset.local import LocalDataset
from quantize.table.distance import Distance
from quantize.table.encoding import Encoding
from quantize.table.features.cells import Cells, encode
from quantize.table.features.dense import RowPlacement
from quantize.table.features.mixed import SAMPLE_ROWS, choose_encoding, treatment_notices
from quantize.table.gaps import PointsWithGaps, filled_points
from quantize.table.label.batches import Labeler
from quantize.table.label.stream import StreamLabeler
from quantize.table.read.batch import Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout
from quantize.table.scan import Scan, ScanJob
from quantize.table.settings import TableSettings
from quantize.table.write.output import RowOutput
from quantize.text import listed, plural


class _MixedDataset(DenseDataset):
    """What the mixed metric changes, wherever the rows are held. The `values` of its blocks are `Cells`."""

    _encoding: Encoding  # once the rows are clean

    def __init__(self, group: SourceGroup, settings: TableSettings, output: RowOutput, executor: Executor) -> None:
        super().__init__(group, settings, output, executor)
        supplied = settings.fit.supplied
        self._supplied_encoding = supplied.distance.encoding if supplied else None
        if self._supplied_encoding is not None:
            for source in group.sources:
                with reading(source.input.name):
                    mixed_columns.require_columns(source.layout.columns, self._supplied_encoding.category_names)
        self._treatments: list[str] = []
        self._n_with_gaps = 0
        self._n_unknown: Counter[str] = Counter()
        self._means: Floats = np.empty((1, 0))  # of each axis
        # These are `_points` and `_placements` before any gap was filled. They are empty if there is no gap.
        self._with_gaps: list[Handle] = []
        self._placements_with_gaps: list[Handle] = []

    def _category_names(self) -> tuple[str, ...]:
        """Return the names of the columns that may be categories."""
        if self._supplied_encoding is not None:
            return self._supplied_encoding.category_names
        if self.settings.fit.supplied is not None:  # its centers have only numbers
            return ()
        columns = self._group.sources[0].layout.columns
        selected = (columns[index] for index in mixed_columns.select(columns, self._group.settings.choice).used)
        return tuple(column.name for column in selected if mixed_columns.is_category(column))

    def _read_blocks(self) -> LoadedRows:
        while True:
            category_names = self._category_names()
            job = ScanJob(partial(_piece_cells, category_names=category_names), results_stay=True, needs_types=True)
            scan = Scan(self._group, range(self.n_sources), self._executor, job)
            pieces = scan.collect(list)
            if category_names == self._category_names():  # or else late rows showed that a blank column holds text
                break
        blocks = [
            Block(piece.source_index, piece.result, piece.first_row, piece.stats.n_rows)
            for piece in pieces
            if piece.stats.n_rows
        ]
        if not blocks:
            raise QuantizeError("has no rows")
        return LoadedRows(blocks, scan.stats)

    def clean(self) -> None:
        """Choose what to do with each column, and then drop the rows that are totals or have no cell in use."""
        executor = self._executor
        parsed_names = self._dropped[0].parsed_names
        stats = DroppedRows.total(self._dropped).stats
        rules.check_missing_codes(self._group, stats, parsed_names, range(len(parsed_names)))

        totals = [
            within(self._dropped[block.source_index].totals, start=block.first_row, n_rows=block.n_rows)
            for block in self._loaded
        ]
        cells = executor.submit(Cells.without, [block.values for block in self._loaded], totals)
        sample = Cells.join(executor.gather(executor.submit(Cells.sample, cells, self._sampled_rows())))
        self._encoding = self._supplied_encoding or self._choose_encoding(sample)
        self._means = _axis_means(sample, self._encoding)

        encoded = executor.submit(encode, cells, encoding=self._encoding)
        self._loaded = []
        self._complete = executor.submit(operator.attrgetter("usable"), encoded)
        self._n_with_gaps = sum(executor.gather(executor.submit(operator.attrgetter("n_with_gaps"), encoded)))
        self._count_complete_rows()

    def _sampled_rows(self) -> list[Labels]:
        """Return, for each block, the indices of its rows in the sample. How the blocks were cut does not matter."""
        n_rows = sum(block.n_rows for block in self._loaded)
        rows = np.arange(n_rows) if n_rows <= SAMPLE_ROWS else RandomState(0).stratified_rows(SAMPLE_ROWS, n_rows)
        starts = np.cumsum([0, *(block.n_rows for block in self._loaded[:-1])])
        parts = np.split(rows, np.searchsorted(rows, starts[1:]))
        return [part - start for part, start in zip(parts, starts, strict=True)]

    def _choose_encoding(self, sample: Cells) -> Encoding:
        if not len(sample.weights):
            raise QuantizeError("has no row with a weight above zero")
        columns = self._group.sources[0].layout.columns
        names = [column.name for column in columns if column.name in sample.amounts | sample.categories]
        encoding, left_out = choose_encoding(sample, names, are_chosen=self._group.settings.columns_are_chosen)
        left_out = self._unselected_columns() | left_out
        if not encoding.columns:
            reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()])
            raise QuantizeError(f"has no column that sets its rows apart among {reasons}; name some with --columns")
        self._treatments = treatment_notices(encoding, left_out)
        return encoding

    def _unselected_columns(self) -> dict[str, str]:
        """Return the reason for each column that was not read, though the user did not ask for that."""
        settings = self._group.settings
        layout = self._group.sources[0].layout
        if settings.columns_are_chosen:
            return {}
        used, weight = mixed_columns.select(layout.columns, settings.choice)
        explained = {*used, weight, *find_columns(layout.columns, settings.choice.excluded)}
        has_embedding = len(used) >= EMBEDDING_LENGTH and all(layout.columns[index].vector for index in used)
        reasons = {}
        for index, column in enumerate(layout.columns):
            if index not in explained:
                (name,) = display_names([column])
                reason = "dates" if column.kind == "date" else "identifiers or free text"
                reasons[name] = "beside an embedding" if has_embedding else reason
        return reasons

    def make_features(self) -> None:
        """Make points of each block's rows, and stand-ins for those that have gaps."""
        distance = Distance("mixed", encoding=self._encoding)
        self._place_rows(distance)
        if self._n_with_gaps:
            self._with_gaps = self._points
            self._placements_with_gaps = self._placements
            self._fill_gaps(self._means)
        self._set_features(self._encoding.axis_names, distance)
        if self._with_gaps:
            with_gaps = PointsWithGaps(self._executor, self._with_gaps, self.features.points)
            self.features = self.features._replace(with_gaps=with_gaps)

    def _fill_gaps(self, centers: Floats) -> None:
        """Fill each row's gaps from its nearest of (k, axes) centers."""
        self._points = self._executor.submit(filled_points, self._with_gaps, centers=centers)
        self._placements = self._executor.submit(_with_filled_weightless, self._placements_with_gaps, centers=centers)

    def _label_loaded_rows(self, table: Centroids, point_labels: Labels | None) -> list[Labels]:
        if self._with_gaps:
            self._fill_gaps(table.working_centers)
        return super()._label_loaded_rows(table, point_labels)

    def labeler(self, table: Centroids, point_labels: Labels | None) -> Labeler:
        labeler = super().labeler(table, point_labels)
        if isinstance(labeler, StreamLabeler) and self.settings.fit.map is not None:
            self._n_unknown = labeler.n_unknown  # which fills as the sources are labeled
        return labeler

    def notices(self) -> list[str]:
        """Return how the table was read, what became of each column, and what became of the rows with gaps."""
        # The usual notice about incomplete rows would blame any column with a gap.
        as_if_complete = list(map(copy.copy, self._dropped))
        for dropped in as_if_complete:
            dropped.n_complete += dropped.n_incomplete
        notices = group_notices(self._group, as_if_complete) + self._treatments

        if self._n_with_gaps:
            notices.append(f"placed {plural(self._n_with_gaps, 'row')} with empty cells by their other cells")
        for name, count in self._n_unknown.items():
            notices.append(
                f"treated {plural(count, 'cell')} of {name} as empty, since the saved table has no such value"
            )
        n_unplaced = sum(dropped.n_incomplete for dropped in self._dropped)
        if n_unplaced:
            or_weight = "" if self._group.settings.choice.weight is None else ", or with no weight"
            notices.append(f"left out {plural(n_unplaced, 'row')} with no value in any column in use{or_weight}")
        return notices


class LocalMixedDataset(_MixedDataset, LocalDataset):
    """The rows of a group of sources under the mixed metric, in this process's memory."""


class DistributedMixedDataset(_MixedDataset, DistributedDataset):
    """The rows of a group of sources under the mixed metric, on workers."""


def _piece_cells(batches: list[Batch], layout: Layout, *, category_names: Sequence[str]) -> Cells | None:
    parts = [Cells.of(batch, layout, category_names) for batch in batches]
    return Cells.join(parts) if parts else None


def _axis_means(sample: Cells, encoding: Encoding) -> Floats:
    """Return (1, axes) the mean of the coordinates that a sample has along each axis, or 0 where it has none."""
    rows = encode(sample, encoding).usable.points
    means = np.zeros((1, len(encoding.axis_names)))
    for index, (column, axes) in enumerate(encoding.spans):
        is_known = ~np.isnan(rows.rows[:, index])
        if is_known.any():
            coordinates = column.to_axes(rows.rows[is_known, index])
            means[0, axes] = np.average(coordinates, axis=0, weights=rows.sample_weight[is_known])
    return means


def _with_filled_weightless(placement: RowPlacement, centers: Floats) -> RowPlacement:
    if placement.weightless is None:
        return placement
    return placement._replace(weightless=filled_points(placement.weightless, centers))
