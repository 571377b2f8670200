"""A dense table in this process's memory. Each source is one block.

The numbers are held once. They are read into an array that grows in place, and the later stages overwrite that array.
An input that is a large array already is not read into another, but clustered where it lies.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask, Rows
from quantize.cluster import stored
from quantize.cluster.points import Points
from quantize.cluster.source import LocalPoints, PointSource
from quantize.errors import QuantizeError
from quantize.executor import Handle
from quantize.parallel import physical_memory
from quantize.table.clean.complete_rows import CompleteRows
from quantize.table.dataset.dense import Block, DenseDataset, LoadedRows, piece_values
from quantize.table.read.batch import Batch
from quantize.table.read.layout import Layout, Schema
from quantize.table.scan import TYPED_ROWS, Scan, ScanJob
from quantize.table.write.row_file import needs_schema
from quantize.text import plural
lazy from quantize.table.write.row_types import RowTypes, piece_schema

MAX_ROWS = 2**31 - 1  # the kernels number them in 32 bits
BYTES_PER_VALUE = 4  # at least
BYTES_PER_POINT = 12  # at least, for its label and its error
GROWTH = 9 / 8  # small, since the system grows a large array by remapping it, and not by copying


class LocalDataset(DenseDataset):
    """The rows of a group of sources, for an executor whose tasks share this process's memory."""

    _may_overwrite = True
    _is_complete: Mask | None = None  # (rows,) of an array that is used where it lies; None for rows that were read
    _row_types: Sequence[RowTypes] = ()  # of each source, if they were found during the loading

    def _read_blocks(self) -> LoadedRows:
        in_place = self._use_array_in_place()
        if in_place is not None:
            return in_place
        self._check_memory()

        # Text that is to be written with types would need a pass to find them, unless this one does it.
        group = self._group
        finds_types = self.settings.fit.map is None and all(
            source.text_formats and needs_schema(group, source, self.output) for source in group.sources
        )
        job = ScanJob(_values_and_schema, row_format=TYPED_ROWS) if finds_types else ScanJob(_values_only)
        scan = Scan(group, range(self.n_sources), self._executor, job)
        blocks = scan.collect(partial(self._stack_pieces, finds_types=finds_types))
        return LoadedRows(blocks, scan.stats)

    def _stack_pieces(self, scan: Scan, *, finds_types: bool) -> list[Block]:
        """Make one pass, and return the block of each source. With `finds_types`, note each source's types too."""
        sources = self._group.sources
        stacks = [_RowStack(source.expected_rows()) for source in sources]
        if finds_types:
            self._row_types = [RowTypes(source) for source in sources]
        for scanned in scan:
            if finds_types:
                self._row_types[scanned.source_index].add(scanned.result.schema)
                if all(types.are_final for types in self._row_types):
                    scan.job = ScanJob(_values_only)
            if not scan.misread:
                stacks[scanned.source_index].append(scanned.result.values)
        arrays = [stack.finish() for stack in stacks]
        return [Block(index, array, first_row=0, n_rows=len(array)) for index, array in enumerate(arrays)]

    def _use_array_in_place(self) -> LoadedRows | None:
        """Return the input's own array as the block, if it can be clustered as it is and most of its rows are whole."""
        array = self._group.sources[0].whole_array() if self.n_sources == 1 else None
        if array is None:
            return None
        scan = Scan(self._group, [0], self._executor, ScanJob(_find_complete_rows))
        is_complete = np.concatenate([scanned.result for scanned in scan])
        if 2 * np.count_nonzero(is_complete) <= len(array):  # then columns may have to go, which takes a copy
            return None
        self._is_complete = is_complete
        self._may_overwrite = False  # the array is the user's
        return LoadedRows([Block(0, array, first_row=0, n_rows=len(array))], scan.stats)

    def _check_memory(self) -> None:
        """Refuse at once the rows that the files' headers announce, if they cannot be held."""
        n_rows = sum(source.n_rows or 0 for source in self._group.sources)
        n_columns = len(self._group.names)
        n_bytes = n_rows * (BYTES_PER_VALUE * n_columns + BYTES_PER_POINT)
        if n_rows > MAX_ROWS or n_bytes > physical_memory():
            raise QuantizeError(
                f"has {n_rows:,} rows of {plural(n_columns, 'column')}, too many for this machine's memory; "
                "fit a sample and apply it with --map, or use --scheduler"
            )

    def clean(self) -> None:
        super().clean()
        for types in self._row_types:
            types.settle_if_current()

    def _keep_complete_rows(self, columns: Sequence[int]) -> list[Handle]:
        if self._is_complete is None:
            return super()._keep_complete_rows(columns)
        array = self._loaded[0].values
        if self._is_complete.all():
            return [CompleteRows(Points(stored.subset(array, None)))]
        rows = stored.subset(array, np.flatnonzero(self._is_complete))
        return [CompleteRows(Points(rows), self._is_complete)]

    def _point_source(self, n_features: int) -> PointSource:
        parts = self._points
        joined = Points.join([part for part in parts if len(part)] or parts)
        if len(parts) > 1:  # the blocks become views of the joined points, so that their own arrays are freed
            bounds = accumulate(map(len, parts), initial=0)
            self._points = [joined[start:end] for start, end in pairwise(bounds)]
        return LocalPoints(joined)

    def _can_copy_rows(self) -> bool:
        return not any(dropped.stats.line_summary.is_irregular for dropped in self._dropped)

    def _prepare_to_stream(self) -> None:
        if self.output.keep_labels or self._wants_description():  # then the sources may be read again
            return
        for source in self._group.sources:
            if not needs_schema(self._group, source, self.output):
                source.input.read_once()


class _RowStack:
    """Batches of rows in one array that grows in place."""

    def __init__(self, expected_rows: int) -> None:
        self._expected_rows = expected_rows
        self._array: Rows = np.empty((0, 0))
        self._n_rows = 0

    def append(self, values: Rows) -> None:
        if not len(self._array):  # the first rows show the width and the type
            row_bytes = values.itemsize * max(values.shape[1], 1)
            n_rows = int(min(self._expected_rows, physical_memory() / row_bytes / 2))  # the guess may be far too high
            self._array = np.empty((n_rows, values.shape[1]), values.dtype)
        end = self._n_rows + len(values)
        if end > len(self._array):
            self._resize(max(end, int(len(self._array) * GROWTH)))
        self._array[self._n_rows : end] = values
        self._n_rows = end

    def finish(self) -> Rows:
        """Return all the rows, in an array that owns its memory."""
        self._resize(self._n_rows)
        return self._array

    def _resize(self, n_rows: int) -> None:
        self._array.resize((n_rows, self._array.shape[1]), refcheck=False)


class _LoadedPiece(NamedTuple):
    """A piece's numbers, and the types of all its columns if those were sought."""

    values: Rows
    schema: Schema = None


def _values_only(batches: list[Batch], layout: Layout) -> _LoadedPiece:
    return _LoadedPiece(piece_values(batches, layout))


def _values_and_schema(batches: list[Batch], layout: Layout) -> _LoadedPiece:
    return _LoadedPiece(piece_values(batches, layout), piece_schema(batches, layout))


def _find_complete_rows(batches: Sequence[Batch], layout: Layout) -> Mask:
    minima = [batch.values.min(axis=1) for batch in batches]  # NaN for a row that has one
    return ~np.isnan(np.concatenate(minima))
