"""One pass over the pieces of some sources, on any executor. Fits and labeling both read by this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from operator import itemgetter
from typing import Any, NamedTuple

from quantize import progress
from quantize.errors import QuantizeError, reading
from quantize.executor import Executor, Handle
from quantize.table.clean.census import Census
from quantize.table.read import Batch, Layout, Piece
from quantize.table.read.group import SourceGroup

# Workers get about eight pieces, each from 64 kB to 32 MB. That depends on the files alone, and so does the result.
REMOTE_PIECES, MIN_REMOTE_BYTES, MAX_REMOTE_BYTES = 8, 1 << 16, 1 << 25
REMOTE_PIECES_PER_SLOT = 2  # that are under way at once, where their results come back to us
MAX_KEPT_PIECES = 100_000  # the same, where their results stay on the workers


class Job(NamedTuple):
    """How to read pieces: what to make of their batches, and the format that the rows will be written in."""

    digest: Callable[[list[Batch], Layout], Any]
    row_format: str | None = None
    stays_remote: bool = False


class Scanned(NamedTuple):
    place: int  # of the source
    piece: Piece
    census: Census
    result: Handle  # of what the job's `digest` gave


class Scan:
    """Iterating gives every piece in order. Afterwards `censuses` describe each source.

    If late rows show that a source was misread, it is revised, its place is added to `misread`, and the rest of it
    is passed over. Unless the earlier rows stand: then the pass goes on.
    """

    def __init__(self, table: SourceGroup, places: Sequence[int], executor: Executor, job: Job) -> None:
        self._table, self._sources, self._places, self._executor = table, table.sources, places, executor
        self.job = job  # which may be changed on the way, and then holds for pieces that are not yet read
        self.censuses = {
            place: Census(surroundings=table.sources[place].above_rows()._replace(ends_blank=False)) for place in places
        }
        self.misread: dict[int, QuantizeError] = {}

    def __iter__(self) -> Iterator[Scanned]:
        executor, slots = self._executor, self._executor.slots()
        at_once = self._sources[self._places[0]].pieces_at_once(slots)
        if executor.remote:
            at_once = MAX_KEPT_PIECES if self.job.stays_remote else REMOTE_PIECES_PER_SLOT * slots
        for wave in batched(self._pieces(), at_once):
            layouts = [self._sources[place].layout for place, _ in wave]
            for (place, piece), layout, outcome in zip(wave, layouts, self._read(wave, self.job), strict=True):
                with reading(self._sources[place].input.name):
                    if place not in self.misread and (scanned := self._accept(place, piece, layout, *outcome)):
                        progress.advance("rows", scanned.census.n_rows)
                        yield scanned
        for place, census in self.censuses.items():
            with reading(self._sources[place].input.name):
                census.check_footer()
                if census.says_total is False and replace(census, says_total=True).ends_in_total():
                    census.says_total = self._sources[place].calls_last_row_total()

    def _pieces(self) -> Iterator[tuple[int, Piece]]:
        remote_bytes = None
        if self._executor.remote:
            total = sum(source.input.path.stat().st_size for source in self._sources if source.input.path)
            remote_bytes = min(max(total // REMOTE_PIECES, MIN_REMOTE_BYTES), MAX_REMOTE_BYTES)
        for place in self._places:
            with reading(self._sources[place].input.name):
                for piece in self._sources[place].pieces(remote_bytes, self.job.row_format):
                    if place in self.misread:
                        break
                    yield place, piece

    def read_again(self, scanned: Scanned, job: Job) -> Handle:
        """The result of another job on a piece that has been read."""
        return self._read([(scanned.place, scanned.piece)], job)[0][1]

    def _read(self, wave: Sequence[tuple[int, Piece]], job: Job) -> list[tuple[Census, Handle]]:
        tasks = [_PieceTask(piece, self._sources[place].layout, job) for place, piece in wave]
        outcomes = self._executor.submit(_PieceTask.run, tasks)
        censuses = self._executor.gather(self._executor.submit(itemgetter(0), outcomes))
        return list(zip(censuses, self._executor.submit(itemgetter(1), outcomes), strict=True))

    def _accept(self, place: int, piece: Piece, layout: Layout, census: Census, result: Handle) -> Scanned | None:
        """Count a piece that was read by `layout`, reading it again for as long as that is out of date."""
        source, total = self._sources[place], self.censuses[place]
        while True:
            if layout == source.layout:
                if not census.fault or not source.revise(census.fault):
                    total.add(census)
                    return Scanned(place, piece, census, result)
                self._table.select_columns()
                if not source.rows_stand(layout, total.surroundings):
                    self.misread[place] = census.fault
                    return None
            layout = source.layout
            ((census, result),) = self._read([(place, piece)], self.job)


class _PieceTask:
    def __init__(self, piece: Piece, layout: Layout, job: Job) -> None:
        self._piece, self._layout, self._job = piece, layout, job

    def run(self) -> tuple[Census, Any]:
        """The piece's census and digest. A fault is left in the census, since only the caller can number its line."""
        census, batches = Census(), []
        try:
            for batch in self._batches():
                census.add(Census(fault=batch) if isinstance(batch, QuantizeError) else Census.of(batch))
                batches += [batch] if isinstance(batch, Batch) else []
        except QuantizeError as fault:
            census.fault = fault
            return census, None
        return census, self._job.digest(batches, self._layout)

    def _batches(self) -> Iterator[Batch | QuantizeError]:
        try:
            yield from self._piece.batches(self._layout, self._job.row_format)
        except QuantizeError as fault:
            yield fault
