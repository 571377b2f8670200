"""A table's rows, read whole for a fit, and kept wherever the executor keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from quantize.arrays import Labels, Rows
from quantize.cluster.points import Points
from quantize.cluster.remote import RemotePoints
from quantize.cluster.source import LocalPoints, PointSource
from quantize.errors import QuantizeError
from quantize.executor import Executor, Handle
from quantize.table.account import Account
from quantize.table.blocks import CompleteRows, RowStack, complete_rows
from quantize.table.census import Census
from quantize.table.centroids import Centroids, Distance
from quantize.table.group import SourceGroup
from quantize.table.scan import Job, Scan
from quantize.table.sources import Batch, Layout, Surroundings
from quantize.table.spread import Spread


class Block(NamedTuple):
    """Rows that are kept together: a piece on a worker, or a whole source here."""

    place: int  # of its source
    rows: Handle  # of Rows once they are read, and then of CompleteRows
    has_values: bool = True


def read_blocks(table: SourceGroup, executor: Executor) -> tuple[list[Block], list[Account]]:
    """Every row, gaps and all, and an account of each source. It starts again if late rows change the reading."""
    places = range(len(table.sources))
    while True:
        scan = Scan(table, places, executor, Job(_values, stays_remote=True))
        blocks, stacks = [], [RowStack() for _ in places]
        for place, _, census, values in scan:
            if executor.remote:
                blocks.append(Block(place, values, census.last is not None))
            elif not scan.misread:
                stacks[place].append(values)
        if not scan.misread:
            break
    censuses, names = scan.censuses, [source.layout.parsed_names for source in table.sources]
    accounts = [Account(censuses[place], names[place], censuses[place].ends_in_total()) for place in places]
    return blocks or [Block(place, stacks[place].rows()) for place in places], accounts


class Dataset:
    """Making one reads every row, and settles which columns and rows count."""

    def __init__(self, table: SourceGroup, executor: Executor) -> None:
        self._table, self._executor = table, executor
        self._blocks, self.accounts = read_blocks(table, executor)
        whole = Account(Census(), self.accounts[0].counted, False)
        for account in self.accounts:
            whole.census.add(replace(account.census, surroundings=Surroundings()))
        places = self._drop_sparse_columns(whole.census, len(whole.counted))
        if whole.census.stats and "" not in table.options.missing and table.options.map is None:
            whole.census.stats.check_codes(whole.counted, places)
        self._keep_complete_rows(places)
        self._check_losses(whole)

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

    def points(self, distance: Distance, keep_rows: bool) -> PointSource:
        """The rows as points in the working space. Unless `keep_rows`, for `labels`, that uses them up."""
        executor = self._executor
        working = executor.submit(
            _working, self._handles(), distance=distance, overwrite=not (keep_rows or executor.remote)
        )
        for block, n_zero in zip(self._blocks, executor.gather(executor.submit(itemgetter(1), working)), strict=True):
            self.accounts[block.place].n_zero += n_zero
        points = executor.submit(itemgetter(0), working)
        self._blocks = self._blocks if keep_rows else []
        if executor.remote:
            return RemotePoints(executor, points, len(self._table.names))
        return LocalPoints(Points.join([part for part in points if len(part)] or points))

    def labels(self, model: Centroids) -> Labels:
        """The cluster of every row that was read, or -1 for one that was left out."""
        return np.concatenate(self._executor.gather(self._executor.submit(_labels, self._handles(), model=model)))


def _values(batches: Sequence[Batch], layout: Layout) -> Rows:
    if len(batches) == 1:
        return batches[0].values
    return np.concatenate([batch.values for batch in batches] or [np.empty((0, len(layout.selection.parsed)))])


def _count(block: CompleteRows) -> int:
    return len(block.points)


def _spread(block: CompleteRows) -> Spread | None:
    return Spread.of(block.points) if len(block.points) else None


def _working(block: CompleteRows, distance: Distance, overwrite: bool) -> tuple[Points, int]:
    return distance.working_points(block.points, overwrite)


def _labels(block: CompleteRows, model: Centroids) -> Labels:
    return block.spread_out(model.label(block.points.rows)[0])
