"""One pass over the pieces of some sources, on any executor. Loading, labeling and finding types all read by this.

A source guesses its layout from its first rows, and a later row can prove the guess wrong. The source then revises its
layout, and that piece is read again. If the rows before it were misread too, the whole pass has to be repeated.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from operator import attrgetter
from typing import Any, NamedTuple

from quantize import parallel, progress
from quantize.errors import QuantizeError, reading
from quantize.executor import Executor, Handle
from quantize.table.clean.row_stats import RowStats
from quantize.table.read.batch import Batch
from quantize.table.read.group import SourceGroup
from quantize.table.read.layout import Layout
from quantize.table.read.source import Piece

# Asked for this row format, every source gives its records as Arrow tables. No Parquet has to be written from them.
TYPED_ROWS = "parquet"


class ScanJob(NamedTuple):
    """What a scan does with each piece."""

    process: Callable[[list[Batch], Layout], Any]  # makes a piece's result from its batches, where they were read
    row_format: str | None = None  # if this is given, the batches have their records too, for writing in that format
    results_stay: bool = False  # the results are left with the executor, and not gathered
    needs_types: bool = False  # the batches have their `typed_records` too

    @property
    def read_format(self) -> str | None:
        """The row format that the pieces are read for."""
        return self.row_format or (TYPED_ROWS if self.needs_types else None)


class ScannedPiece(NamedTuple):
    """A piece that has been read."""

    source_index: int
    piece: Piece
    layout: Layout  # that it was read by
    stats: RowStats
    result: Handle  # of what the job's `process` returned
    first_row: int = 0  # its index among the source's rows, which is known once the pieces before are accepted


class Scan:
    """Reads some of a group's sources. Iterating makes one pass, and gives every piece in order.

    `collect` makes as many passes as it takes for one to read every row rightly.
    """

    def __init__(self, group: SourceGroup, source_indices: Sequence[int], executor: Executor, job: ScanJob) -> None:
        self._group = group
        self._source_indices = source_indices
        self._executor = executor
        self._first_job = job
        self.job = job  # if this is replaced during a pass, the new one holds for the pieces that are yet to be read

        # These describe the latest pass, by the index of the source.
        self.stats: dict[int, RowStats] = {}
        self.misread: dict[int, QuantizeError] = {}  # the error that showed it; the rest of the source was passed over

    def collect[Result](self, collector: Callable[[Scan], Result]) -> Result:
        """Return what `collector` makes of a pass in which no source was misread. It is called once for each pass."""
        while True:
            result = collector(self)
            if not self.misread:
                return result
            del result  # it may hold most of a table

    def __iter__(self) -> Iterator[ScannedPiece]:
        self.job = self._first_job
        self.stats = {index: RowStats.above_rows(self._group.sources[index]) for index in self._source_indices}
        self.misread = {}
        return self._pass()

    def read_again(self, scanned: ScannedPiece, job: ScanJob) -> ScannedPiece:
        """Return a piece as another job reads it, by its source's present layout."""
        return self._read([(scanned.source_index, scanned.piece)], job)[0]

    def _pass(self) -> Iterator[ScannedPiece]:
        sources = self._group.sources
        in_this_process = sources[self._source_indices[0]].pieces_at_once(parallel.thread_count())
        at_once = self._executor.pieces_at_once(in_this_process, results_stay=self.job.results_stay)
        for pieces in batched(self._pieces(), at_once):
            for scanned in self._read(pieces, self.job):
                if scanned.source_index in self.misread:
                    continue
                with reading(sources[scanned.source_index].input.name):
                    accepted = self._accept(scanned)
                    if accepted is not None:
                        progress.advance("rows", accepted.stats.n_rows)
                        yield accepted

        for index, stats in self.stats.items():
            with reading(sources[index].input.name):
                stats.finish()

    def _pieces(self) -> Iterator[tuple[int, Piece]]:
        """Yield each piece that is to be read, after the index of its source."""
        sources = self._group.sources
        paths = [source.input.path for source in sources if source.input.path]
        piece_bytes = self._executor.piece_bytes(paths)
        for index in self._source_indices:
            with reading(sources[index].input.name):
                for piece in sources[index].pieces_ahead(piece_bytes, self.job.read_format):
                    if index in self.misread:
                        break
                    yield index, piece

    def _read(self, pieces: Sequence[tuple[int, Piece]], job: ScanJob) -> list[ScannedPiece]:
        """Read some pieces side by side. Their stats are gathered, and their results stay with the executor."""
        executor = self._executor
        tasks = [_PieceTask(piece, self._group.sources[index].layout, job) for index, piece in pieces]
        outputs = executor.submit(_read_piece, tasks)
        all_stats = executor.gather(executor.submit(attrgetter("stats"), outputs))
        results = executor.submit(attrgetter("result"), outputs)
        return [
            ScannedPiece(source_index=index, piece=piece, layout=task.layout, stats=stats, result=result)
            for (index, piece), task, stats, result in zip(pieces, tasks, all_stats, results, strict=True)
        ]

    def _accept(self, scanned: ScannedPiece) -> ScannedPiece | None:
        """Add a piece to its source's stats and return it, after reading it again for as long as it is out of date.

        Returns None if the piece shows that the earlier ones were misread. Raises an error that no revision mends.
        """
        source = self._group.sources[scanned.source_index]
        source_stats = self.stats[scanned.source_index]
        while True:
            if scanned.layout == source.layout:
                error = scanned.stats.error
                if error is None or not source.redetect_layout(error):
                    scanned = scanned._replace(first_row=source_stats.n_rows)
                    source_stats.add(scanned.stats)  # which raises any error, with its line in the whole source
                    return scanned
                self._group.select_columns()
                if not source.earlier_rows_are_valid(scanned.layout, source_stats.line_summary):
                    self.misread[scanned.source_index] = error
                    return None
            scanned = self.read_again(scanned, self.job)


class _PieceTask(NamedTuple):
    """All that it takes to read a piece on any thread or worker."""

    piece: Piece
    layout: Layout
    job: ScanJob


class _PieceOutput(NamedTuple):
    """What reading a piece gives."""

    stats: RowStats
    result: Any  # None if the stats hold an error


def _batches(task: _PieceTask) -> Iterator[Batch]:
    batches = task.piece.batches(task.layout, task.job.read_format)
    if not task.job.needs_types:
        return batches
    if task.job.read_format == TYPED_ROWS:
        return (batch._replace(typed_records=batch.records) for batch in batches)
    typed_batches = task.piece.batches(task.layout, TYPED_ROWS)
    return (batch._replace(typed_records=typed.records) for batch, typed in zip(batches, typed_batches, strict=True))


def _read_piece(task: _PieceTask) -> _PieceOutput:
    """Read and process a piece. An error is returned in the stats, since only the scan can number its line."""
    batches = []
    batch_stats = []
    try:
        for batch in _batches(task):
            batches.append(batch)
            batch_stats.append(RowStats.of(batch))
    except QuantizeError as error:
        batch_stats.append(RowStats(error=error))

    stats = RowStats.joined(batch_stats)
    if stats.error is not None:
        return _PieceOutput(stats, None)
    return _PieceOutput(stats, task.job.process(batches, task.layout))
