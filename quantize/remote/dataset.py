"""Tables whose rows stay on the workers. The client sees only their first lines, tallies and a small summary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from quantize.cluster.points import Points
from quantize.cluster.source import Source
from quantize.errors import QuantizeError
from quantize.remote import pieces
from quantize.remote.cluster import Cluster
from quantize.remote.pieces import Census, Piece
from quantize.remote.source import OnWorkers
from quantize.table.blocks import GZIP, UnclosedQuoteError, count_lines
from quantize.table.centroids import Centroids, Distance
from quantize.table.dataset import Dataset, File
from quantize.table.dialect import Overrides
from quantize.table.fit import Spread, working_points
from quantize.table.labels import Labeled
from quantize.table.parse import SurpriseError
from quantize.table.read import numbered_from
from quantize.table.totals import Sums

LARGEST_PIECE = 1 << 25  # bytes. Pieces depend on the file alone, so the result does not depend on the workers
LARGEST_WHOLE = 1 << 26

Loaded = tuple[Points, Census]


class RemoteDataset(Dataset):
    def __init__(
        self, files: Sequence[File], overrides: Overrides, names: Sequence[str] | None, cluster: Cluster
    ) -> None:
        super().__init__(files, overrides, names)
        self._cluster = cluster
        self._pieces: dict[int, list[Piece]] = {}
        self._loaded: dict[int, list[Any]] = {}  # futures of Loaded, by file
        self._total = sum(file.path.stat().st_size for file in files)

    def load(self) -> None:
        for place in range(len(self.files)):  # start on every file, so that many small ones load side by side
            self._start(place, self._cut(place))
        super().load()

    def _cut(self, place: int, by_records: bool = False) -> list[Piece]:
        reader, path = self.readers[place], self.files[place].path
        length, size = path.stat().st_size, min(max(self._total // 8, 1 << 16), LARGEST_PIECE)
        body = len(b"".join(reader.preamble))
        with path.open("rb") as file:
            sealed = file.read(2) == GZIP or reader.recoded
        if sealed and length > LARGEST_WHOLE:
            raise QuantizeError(
                f"{path.name} is gzipped or not UTF-8, so workers cannot share it out; convert or split it"
            )
        if reader.array is not None:
            count = len(reader.array)
            whole, size = (
                Piece(path, reader.layout, "rows", 0, count),
                count if sealed else max(1, count * size // length),
            )
        elif sealed:
            return [Piece(path, reader.layout, "whole", body, length, self._overrides.encoding)]
        else:
            whole = Piece(path, reader.layout, "records" if by_records else "lines", len(reader.mark) + body, length)
        cuts = [*range(whole.start, whole.stop, size), whole.stop]
        if by_records:
            cuts = self._cluster.gather(self._cluster.submit(pieces.record_cuts, [whole], size=size))[0]
        return [replace(whole, start=start, stop=stop) for start, stop in pairwise(cuts)]

    def _start(self, place: int, cut: list[Piece]) -> None:
        self._pieces[place], self._loaded[place] = cut, self._cluster.submit(pieces.load, cut)

    def _load(self, place: int) -> None:
        reader = self.readers[place]
        if place not in self._pieces or self._pieces[place][0].layout != reader.layout:
            self._start(place, self._cut(place))
        censuses: list[Census] = self._cluster.gather(self._cluster.submit(_census, self._loaded[place]))
        line, sums = count_lines(b"".join(reader.preamble)), Sums()
        for piece, census in zip(self._pieces[place], censuses, strict=True):
            if isinstance(census.fault, SurpriseError):
                reader.learn(census.fault)
                return self._load(place)
            if isinstance(census.fault, UnclosedQuoteError) and piece.form == "lines":
                self._start(place, self._cut(place, by_records=True))
                return self._load(place)
            if census.fault:
                with numbered_from(line):
                    raise census.fault
            line += census.lines
            sums.add(census.sums)
        reader.dropped_total = sums.ends_in_total()
        reader.rows = sum(census.rows for census in censuses) - reader.dropped_total
        reader.missing = sum(census.missing for census in censuses)
        if reader.dropped_total:
            last = max(index for index, census in enumerate(censuses) if census.rows)
            self._pieces[place][last] = replace(self._pieces[place][last], drop_last=True)
            self._loaded[place][last] = self._cluster.submit(pieces.load, [self._pieces[place][last]])[0]
        return None

    def _futures(self) -> list[Any]:
        return [future for place in sorted(self._loaded) for future in self._loaded[place]]

    def spread(self) -> Spread:
        spreads = self._cluster.gather(self._cluster.submit(_spread, self._futures()))
        return Spread.total([spread for spread in spreads if spread is not None])

    def source(self, distance: Distance) -> Source:
        places = [place for place in sorted(self._loaded) for _ in self._loaded[place]]
        blocks = self._cluster.submit(_working, self._futures(), distance=distance)
        self._loaded = {}
        sizes = self._cluster.gather(self._cluster.submit(_sizes, blocks))
        for place, (_, _, zeros) in zip(places, sizes, strict=True):
            self._zero_rows[place] += zeros
        kept = [(block, count, weight) for block, (count, weight, _) in zip(blocks, sizes, strict=True) if count]
        return OnWorkers(self._cluster, kept, len(self.names))

    def _label(self, place: int, model: Centroids, with_text: bool) -> Iterator[Labeled]:
        if place not in self._pieces:  # every fault must be found before anything is written
            self.load()
        self._loaded = {}
        return self._cluster.stream(
            partial(pieces.label, model=model, with_text=with_text), self._pieces[place], ahead=1
        )


def _census(loaded: Loaded) -> Census:
    return loaded[1]


def _spread(loaded: Loaded) -> Spread | None:
    return Spread.of(loaded[0]) if len(loaded[0]) else None


def _working(loaded: Loaded, distance: Distance) -> tuple[Points, int]:
    return working_points(loaded[0], distance, overwrite=False) if len(loaded[0]) else (loaded[0], 0)


def _sizes(block: tuple[Points, int]) -> tuple[int, float, int]:
    return len(block[0]), float(block[0].masses.sum()), block[1]
