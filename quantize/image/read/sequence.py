"""Stills as the frames of one animation: a list of them, a folder, or a stream of one after another."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from PIL import Image

from quantize import formats, parallel
from quantize.errors import QuantizeError
from quantize.image.frames import Frame
from quantize.image.read import SourceImage, naming_damage
from quantize.image.read.base import BaseReader, ToRgba
from quantize.image.read.sampling import Sampling
from quantize.inputs import Input

DEFAULT_DURATION = 100.0  # milliseconds, for a frame that does not say
FIRST_READ_BYTES = 1 << 20  # of a stream, to find where a picture ends; it doubles until that shows
PADDING = b"\0 \t\r\n"  # that may stand between pictures


class Part(NamedTuple):
    """One of several pictures in a file."""

    file: Input
    start: int
    length: int

    def read(self) -> bytes:
        with self.file.open() as file:
            file.seek(self.start)
            return file.read(self.length)


def stills_in(source: Input, max_pixels: int) -> list[Input] | list[Part]:
    """The stills in a file: itself, or those that follow one another in it. An animation or a video has none."""
    if source.format is None or source.format.kind != "image" or source.format == formats.VIDEO:
        return []
    size = source.size()
    parts: list[Part] = []
    start, length = 0, FIRST_READ_BYTES
    while start < size:
        data = Part(source, start, length).read()
        found = formats.input_format(data[: formats.HEAD_BYTES])
        if found is None or found.kind != "image" or found == formats.VIDEO:
            if len(parts) == 1:  # trailing bytes, which viewers pass over
                break
            raise QuantizeError(f"has something that is no picture after frame {len(parts):,}")
        reader, whole = None, start + length >= size
        try:
            with naming_damage(found.title):
                reader = found.load().Reader(io.BytesIO(data), max_pixels)
        except QuantizeError:
            if whole and parts:
                raise QuantizeError(f"is cut short or damaged at frame {len(parts) + 1:,}") from None
            if whole:
                raise
        if reader and reader.plays is not None and not parts:
            return []
        end = reader and (reader.end or (reader.next_picture if parts or source.path is None else None))
        if not whole and (not end or end + formats.HEAD_BYTES > len(data)):
            length *= 2
            continue
        parts.append(Part(source, start, end or len(data)))
        start += len(data) - len(data[parts[-1].length :].lstrip(PADDING))
        length = 2 * parts[-1].length + formats.HEAD_BYTES
    return parts if len(parts) > 1 else [source]


class Reader(BaseReader):
    """Stills of one size as an endless animation. Each is made sRGB, since their color spaces may differ."""

    def __init__(self, stills: Sequence[Any], max_pixels: int) -> None:
        self._stills, self._max_pixels, self._sampling = stills, max_pixels, Sampling()
        self.n_frames, self.plays = len(stills), 0 if len(stills) > 1 else None

    def expect(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._first, self._stored_size, self.losses = self._decode(next(self._numbered(0)))
        self.size = self._first.pixels.shape[1], self._first.pixels.shape[0]
        self.check_size(self._max_pixels)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        yield self._first
        for at, (frame, size, losses) in enumerate(parallel.stream(self._decode, self._numbered(1)), 1):
            if size != self._stored_size:
                sizes = [" x ".join(map(str, one)) for one in (size, self._stored_size)]
                raise QuantizeError(f"{self._name(at)} is {sizes[0]}, but the first is {sizes[1]}")
            self.losses += tuple(loss for loss in losses if loss not in self.losses)
            yield frame

    def _numbered(self, start: int) -> Iterator[tuple[int, Any]]:
        """A stream's parts are read here, in turn, since they share one file."""
        for at in range(start, len(self._stills)):
            yield at, still.read() if isinstance(still := self._stills[at], Part) else still

    def _name(self, at: int) -> str:
        still = self._stills[at]
        return f"frame {at + 1:,}" + (f" ({still.name})" if isinstance(still, Input) else "")

    def _decode(self, job: tuple[int, Any]) -> tuple[Frame, tuple[int, int], tuple[str, ...]]:
        """A frame, scaled; the size that it had; and what reading it lost."""
        (at, still), (fps, width) = job, self._sampling
        in_memory = isinstance(still, Image.Image)
        try:
            entry = still if isinstance(still, Input) else Input.of(still)
            source = SourceImage(entry, True, self._max_pixels, in_memory, Sampling(width=width))
            if source.n_frames > 1:
                raise QuantizeError("is itself an animation")
        except QuantizeError as error:
            raise QuantizeError(f"{self._name(at)} {error}") from None
        duration = 1000 / fps if fps else still.info.get("duration") if in_memory else None
        frame = Frame(next(source.frames()).pixels, float(duration or DEFAULT_DURATION))
        return frame, source.stored_size, tuple(source.losses)
