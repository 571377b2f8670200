"""One or more files taken as one set of rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from quantize import parallel
from quantize.cluster.points import Points
from quantize.cluster.source import InMemory, Source
from quantize.cluster.tally import Tally
from quantize.errors import QuantizeError, blaming
from quantize.table.centroids import Centroids, Distance
from quantize.table.columns import listed
from quantize.table.dialect import Overrides
from quantize.table.fit import Spread, working_points
from quantize.table.labels import Labeled, Labeler
from quantize.table.parse import SurpriseError
from quantize.table.read import Reader
from quantize.text import plural


class File(NamedTuple):
    name: str
    path: Path
    stream: IO[bytes]


class Dataset(ABC):
    """`names`, if given, are a saved table's columns. Otherwise the first file's are everyone's."""

    def __init__(self, files: Sequence[File], overrides: Overrides, names: Sequence[str] | None) -> None:
        self.files, self.readers = files, []
        self._overrides, self._fixed_names = overrides, names
        self._zero_rows = [0] * len(files)
        self._tallies: dict[int, Tally] = {}
        for file in files:
            with blaming(file.name):
                self.readers.append(Reader(file.stream, overrides, names))

    @property
    def names(self) -> tuple[str, ...]:
        return self.readers[0].layout.names

    @property
    def rows(self) -> int:
        return sum(reader.rows for reader in self.readers) - sum(self._zero_rows)

    @property
    def tally(self) -> Tally:
        """Of the rows that were labeled or counted."""
        return Tally.total(list(self._tallies.values()))

    def load(self) -> None:
        """Read every row, ready for `spread` and `source`."""
        for place, file in enumerate(self.files):
            with blaming(file.name):
                if place and self._fixed_names is None:
                    self._follow_first(place)
                self._load(place)
                if (
                    self._fixed_names is None
                    and self.readers[place].layout.names != self.names
                    and self.readers[place].layout.selection.watched
                ):
                    raise self._mismatch(place)
                self.readers[place].check_rows()

    def _follow_first(self, place: int) -> None:
        """Take a later file's columns in the first one's order."""
        own = self.readers[place].layout
        if own.names != self.names:
            if len(own.names) != len(self.names):
                raise self._mismatch(place)
            self.readers[place] = Reader(self.files[place].stream, self._overrides, self.names)

    def _mismatch(self, place: int) -> QuantizeError:
        return QuantizeError(
            f"has columns {listed(self.readers[place].layout.names)}, but {self.files[0].name} has {listed(self.names)}"
        )

    def labeled(self, place: int, model: Centroids, with_head: bool = True) -> Iterator[bytes]:
        """A file's lines, each row with its cluster."""
        reader = self.readers[place]
        head = reader.mark + Labeler(model, reader.layout).head(reader.preamble) if with_head else b""
        for text in self._label_all(place, model, with_text=True):
            yield head + text  # the head waits for the first rows, so that an early fault writes nothing
            head = b""

    def count(self, model: Centroids) -> None:
        for place in range(len(self.files)):
            for _ in self._label_all(place, model, with_text=False):
                pass

    def _label_all(self, place: int, model: Centroids, with_text: bool) -> Iterator[bytes]:
        self._tallies[place], self._zero_rows[place] = Tally.empty(model.centers), 0
        with blaming(self.files[place].name):
            for part in self._label(place, model, with_text):
                self._tallies[place] += part.tally
                self._zero_rows[place] += part.zero_rows
                yield part.text

    def notices(self) -> list[str]:
        notices = []
        for file, reader, zeros in zip(self.files, self.readers, self._zero_rows, strict=True):
            lines = reader.notices() + [f"left out {plural(zeros, 'zero row')}, with no direction to compare"] * bool(
                zeros
            )
            notices += [f"{file.name}: {line}" if len(self.files) > 1 else line for line in lines]
        return notices

    @abstractmethod
    def _load(self, place: int) -> None: ...

    @abstractmethod
    def _label(self, place: int, model: Centroids, with_text: bool) -> Iterator[Labeled]: ...

    @abstractmethod
    def spread(self) -> Spread: ...

    @abstractmethod
    def source(self, distance: Distance) -> Source:
        """The loaded rows as points in the working space. It uses them up."""


class LocalDataset(Dataset):
    def __init__(self, files: Sequence[File], overrides: Overrides, names: Sequence[str] | None) -> None:
        super().__init__(files, overrides, names)
        self._loaded: list[Points] = []

    def _load(self, place: int) -> None:
        self._loaded.append(self.readers[place].read())

    def spread(self) -> Spread:
        return Spread.total([Spread.of(points) for points in self._loaded if len(points)])

    def source(self, distance: Distance) -> Source:
        parts, self._zero_rows[:] = zip(*(working_points(points, distance) for points in self._loaded), strict=True)
        self._loaded = []
        return InMemory(Points.join(parts))

    def _label(self, place: int, model: Centroids, with_text: bool) -> Iterator[Labeled]:
        reader = self.readers[place]
        parts = reader.parts(with_text)
        try:
            while wave := list(islice(parts, reader.wave)):
                yield from parallel.run(partial(Labeler(model, reader.layout).label, with_text=with_text), wave)
        except SurpriseError:
            raise QuantizeError("mixes decimal points and decimal commas; say which is right with --decimal") from None
