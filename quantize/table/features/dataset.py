"""A table's rows, read whole for a fit, and kept wherever the executor keeps them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels, Mask, Rows
from quantize.cluster import stored
from quantize.cluster.assign.labeling import label
from quantize.cluster.points import Points
from quantize.cluster.remote import RemotePoints
from quantize.cluster.source import LocalPoints, PointSource
from quantize.errors import QuantizeError
from quantize.executor import Executor, Handle
from quantize.parallel import physical_memory
from quantize.table.centroids import Centroids, Distance
from quantize.table.clean.account import Account
from quantize.table.clean.census import Census
from quantize.table.features.blocks import CompleteRows, RowStack, complete_rows, spread_out
from quantize.table.features.spread import Spread
from quantize.table.read import Batch, Layout, Schema, Surroundings
from quantize.table.read.group import SourceGroup
from quantize.table.scan import Job, Scan
from quantize.table.write.row_types import TYPED_ROWS, RowTypes, schema_of
from quantize.text import plural

MAX_ROWS = 2**31 - 1  # the kernels number them in 32 bits
BYTES_PER_POINT = 12  # at least, for its label and its error


class Placement(NamedTuple):
    """Which of a block's rows became points, and what it takes to label the others."""

    complete: Mask | None  # (rows read,)
    nonzero: Mask | None  # (complete rows,) which have a direction
    weighty: Mask | None  # (nonzero rows,) which have a weight, and so are points
    weightless: Rows  # the others, in the working space
    n_points: int

    def labels(self, of_points: Labels, centers: Floats) -> Labels:
        labels = spread_out(of_points, self.weighty, -1)
        if self.weighty is not None:
            labels[~self.weighty] = label(self.weightless, centers)[0]
        return spread_out(spread_out(labels, self.nonzero, -1), self.complete, -1)


class Block(NamedTuple):
    """Rows that are kept together: a piece on a worker, or a whole source here."""

    place: int  # of its source
    rows: Handle  # of Rows once they are read, then of CompleteRows, and then of Points
    has_values: bool = True


def read_blocks(
    table: SourceGroup, executor: Executor, finds_types: bool = False
) -> tuple[list[Block], list[Account], list[RowTypes]]:
    """Every row, gaps and all, and an account of each source. It starts again if late rows change the reading.

    If it `finds_types`, which is for threads only, it gives each source's too. That spares a typed output a pass.
    """
    places, plain = range(len(table.sources)), Job(_values, stays_remote=True)
    if not executor.remote:
        _check_room(table)
    while True:
        scan = Scan(table, places, executor, Job(_typed_values, TYPED_ROWS) if finds_types else plain)
        blocks, stacks = [], [RowStack(source.n_rows) for source in table.sources]
        types = [RowTypes(source) for source in table.sources if finds_types]
        for place, _, census, values in scan:
            if finds_types:
                values, schema = values
                types[place].add(schema)
                if all(found.are_widest for found in types):
                    scan.job = Job(_typed_values)
            if executor.remote:
                blocks.append(Block(place, values, census.last is not None))
            elif not scan.misread:
                stacks[place].append(values)
        if not scan.misread:
            break
    censuses, names = scan.censuses, [source.layout.parsed_names for source in table.sources]
    accounts = [Account(censuses[place], names[place], censuses[place].ends_in_total()) for place in places]
    return blocks or [Block(place, stacks[place].rows()) for place in places], accounts, types


def _check_room(table: SourceGroup) -> None:
    """Refuse at once the rows that a file's header announces, if they cannot be held here."""
    n_rows = sum(source.n_rows or 0 for source in table.sources)
    if n_rows > MAX_ROWS or n_rows * (4 * len(table.names) + BYTES_PER_POINT) > physical_memory():
        raise QuantizeError(
            f"has {n_rows:,} rows of {plural(len(table.names), 'column')}, too many for this machine's memory; "
            "fit a sample and apply it with --map, or use --scheduler"
        )


class Dataset:
    """Making one reads every row, and settles which columns and rows count."""

    def __init__(self, table: SourceGroup, executor: Executor, finds_types: bool = False) -> None:
        self._table, self._executor = table, executor
        self._placements: list[Handle] = []
        self._owns_rows = not executor.remote  # so they may be overwritten
        whole_array = None if executor.remote or len(table.sources) > 1 else table.sources[0].whole_array()
        if whole_array is not None and self._take_in_place(whole_array):
            return
        self._blocks, self.accounts, types = read_blocks(table, executor, finds_types and not executor.remote)
        whole = Account(Census(), self.accounts[0].counted, False)
        for account in self.accounts:
            whole.census.add(replace(account.census, surroundings=Surroundings()))
        places = self._drop_sparse_columns(whole.census, len(whole.counted))
        self._check_codes(whole, places)
        self._keep_complete_rows(places)
        self._check_losses(whole)
        for found in types:
            found.settle()

    def _take_in_place(self, array: NDArray[Any]) -> bool:
        """Use an array's complete rows where they lie. Returns False if most are not, which takes the usual rules."""
        scan = Scan(self._table, [0], self._executor, Job(_are_complete))
        complete = np.concatenate([scanned.result for scanned in scan])
        if 2 * (n_complete := int(complete.sum())) <= len(array):
            return False
        self.accounts = [Account(scan.censuses[0], self._table.names, False, n_complete)]
        self._check_codes(self.accounts[0], range(array.shape[1]))
        kept = None if complete.all() else complete
        rows = stored.subset(array, None if kept is None else np.flatnonzero(kept))
        self._blocks, self._owns_rows = [Block(0, CompleteRows(Points(rows), kept))], False
        return True

    def _check_codes(self, whole: Account, places: Sequence[int]) -> None:
        if whole.census.stats and "" not in self._table.settings.missing and not self._table.settings.only_labels:
            whole.census.stats.check_codes(whole.counted, places)

    def _drop_sparse_columns(self, census: Census, n_parsed: int) -> list[int]:
        """Drop the columns that are mostly empty, unless the user chose them. Returns the places of the others."""
        sparse: set[int] = set()
        if census.stats and not self._table.chosen_by_user:
            gaps = census.stats.missing[: len(self._table.names)] - census.n_empty
            mostly_empty = 2 * gaps > census.n_rows - census.n_empty
            sparse = set() if mostly_empty.all() else set(np.flatnonzero(mostly_empty).tolist())
        self._table.drop_sparse_columns(sparse)
        return [at for at in range(n_parsed) if at not in sparse]

    def _keep_complete_rows(self, places: list[int]) -> None:
        executor, blocks = self._executor, self._blocks
        last = {block.place: at for at, block in enumerate(blocks) if block.has_values}
        totals = [
            self.accounts[block.place].ends_in_total and last[block.place] == at for at, block in enumerate(blocks)
        ]
        weighted = len(places) > len(self._table.names)
        complete = executor.submit(
            complete_rows, self._handles(), totals, places=places, weighted=weighted, overwrite=not executor.remote
        )
        self._blocks = [Block(block.place, rows) for block, rows in zip(blocks, complete, strict=True)]
        for block, count in zip(blocks, executor.gather(executor.submit(_count, complete)), strict=True):
            self.accounts[block.place].n_complete += count

    def _check_losses(self, whole: Account) -> None:
        """Refuse to fit on half the rows or fewer, unless the user chose the columns that cost the others."""
        n_rows = whole.census.n_rows - whole.census.n_empty - sum(account.ends_in_total for account in self.accounts)
        n_complete = sum(account.n_complete for account in self.accounts)
        gaps = whole.columns_with_gaps(self._table.sources[0].layout.parsed_names)
        if not n_complete:
            raise QuantizeError(f"has no rows without a missing value in {gaps}; pick other --columns")
        if 2 * n_complete <= n_rows and not self._table.chosen_by_user:
            raise QuantizeError(
                f"would lose {n_rows - n_complete:,} of its {n_rows:,} rows to missing values in {gaps}; "
                "say which columns to use with --columns"
            )

    def _handles(self) -> list[Handle]:
        return [block.rows for block in self._blocks]

    def spread(self) -> Spread:
        spreads = self._executor.gather(self._executor.submit(_spread, self._handles()))
        return Spread.total([spread for spread in spreads if spread is not None])

    def points(self, distance: Distance) -> PointSource:
        """The rows as points in the working space. That uses them up."""
        executor = self._executor
        working = executor.submit(_working, self._handles(), distance=distance, overwrite=self._owns_rows)
        self._placements = executor.submit(itemgetter(1), working)
        for block, n_zero in zip(
            self._blocks, executor.gather(executor.submit(_n_zero, self._placements)), strict=True
        ):
            self.accounts[block.place].n_zero += n_zero
        points = executor.submit(itemgetter(0), working)
        if not executor.remote:
            joined = Points.join([part for part in points if len(part)] or points)
            ends = accumulate(map(len, points))
            points = (
                [joined[end - len(part) : end] for part, end in zip(points, ends, strict=True)]
                if len(points) > 1
                else points
            )
        self._blocks = [Block(block.place, part) for block, part in zip(self._blocks, points, strict=True)]
        if executor.remote:
            return RemotePoints(executor, points, distance.working_width(len(self._table.names)))
        return LocalPoints(joined)

    def labels(self, model: Centroids, of_points: Labels | None) -> list[Labels]:
        """For each source, every row's cluster, or -1 for one that was left out. `of_points` spares finding them."""
        known: Sequence[Labels | None] = [None] * len(self._blocks)
        if of_points is not None:
            known = np.split(of_points, np.cumsum([placement.n_points for placement in self._placements])[:-1])
        found = self._executor.submit(_labels, self._handles(), self._placements, known, centers=model.working_centers)
        by_block = list(zip(self._blocks, self._executor.gather(found), strict=True))
        return [
            np.concatenate([labels for block, labels in by_block if block.place == place])
            for place in range(len(self.accounts))
        ]


def _values(batches: Sequence[Batch], layout: Layout) -> Rows:
    if len(batches) == 1:
        return batches[0].values
    return np.concatenate([batch.values for batch in batches] or [np.empty((0, len(layout.selection.parsed)))])


def _typed_values(batches: list[Batch], layout: Layout) -> tuple[Rows, Schema]:
    return _values(batches, layout), schema_of(batches, layout)


def _are_complete(batches: Sequence[Batch], layout: Layout) -> Mask:
    return np.concatenate([~np.isnan(batch.values.min(axis=1)) for batch in batches])


def _count(block: CompleteRows) -> int:
    return len(block.points)


def _spread(block: CompleteRows) -> Spread | None:
    return Spread.of(block.points) if len(block.points) else None


def _working(block: CompleteRows, distance: Distance, overwrite: bool) -> tuple[Points, Placement]:
    rows, nonzero = distance.working(block.points.rows, overwrite)
    nonzero = None if nonzero is None or nonzero.all() else nonzero
    points = Points(rows, block.points.weights)
    points = points if nonzero is None else points[nonzero]
    weighty = None if points.weights.all() else points.weights > 0
    weightless = np.empty((0, points.n_features)) if weighty is None else points.rows[np.flatnonzero(~weighty)]
    points = points if weighty is None else points[weighty]
    return points, Placement(block.kept, nonzero, weighty, weightless, len(points))


def _n_zero(placement: Placement) -> int:
    return 0 if placement.nonzero is None else int(np.count_nonzero(~placement.nonzero))


def _labels(points: Points, placement: Placement, known: Labels | None, centers: Floats) -> Labels:
    return placement.labels(label(points.rows, centers)[0] if known is None else known, centers)
