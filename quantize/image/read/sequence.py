"""Reading a list of stills as the frames of one animation."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from PIL import Image

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.image.frames import Frame
from quantize.image.read import memory
from quantize.image.read.base import BaseReader, ToRgba
from quantize.image.read.sampling import AS_STORED, Sampling
from quantize.image.read.single_image import SingleImage
from quantize.image.read.splitting import Part
from quantize.inputs import Input

DEFAULT_DURATION_MS = 100.0  # for a frame that does not say


class _DecodedStill(NamedTuple):
    """A still as a frame, with the size that it had and what reading it lost."""

    frame: Frame  # scaled, and in sRGB
    unscaled_size: tuple[int, int]
    losses: set[str]


def as_stills(value: Any) -> list[Any]:
    """Return the pictures in a list, a 4-D array or the like. For any other object, return none."""
    if memory.is_one_image(value) or not isinstance(value, Iterable):
        return []
    items = list(value)
    return items if all(map(_is_picture, items)) else []


class Reader(BaseReader):
    """Stills of one size, as an endless animation. Each is converted to sRGB, since their color spaces may differ."""

    def __init__(self, stills: Sequence[Any], max_pixels: int) -> None:
        self._stills = stills
        self._max_pixels = max_pixels
        self._sampling = AS_STORED
        self.n_frames = len(stills)
        if self.n_frames > 1:
            self.plays = 0

    def set_sampling(self, sampling: Sampling) -> None:
        """Decode the first still, which sets the size."""
        self._sampling = sampling
        self._first = self._decode(self._fetch(0))
        self.losses = tuple(self._first.losses)
        height, width = self._first.frame.pixels.shape[:2]
        self.size = (width, height)
        self.check_size(self._max_pixels)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        first = self._first
        yield first.frame
        # Only the decoding runs on several threads. The parts of a stream share one file, so they are fetched in turn.
        later_stills = map(self._fetch, range(1, self.n_frames))
        for index, decoded in enumerate(parallel.stream(self._decode, later_stills), start=1):
            if decoded.unscaled_size != first.unscaled_size:
                size = _size_text(decoded.unscaled_size)
                raise QuantizeError(
                    f"{self._name(index)} is {size}, but the first is {_size_text(first.unscaled_size)}"
                )
            self.losses += tuple(decoded.losses.difference(self.losses))
            yield decoded.frame

    def _fetch(self, index: int) -> tuple[int, Any]:
        """Return the index with its still, which is its bytes if it is a part of a stream."""
        still = self._stills[index]
        if isinstance(still, Part):
            return index, still.read()
        return index, still

    def _decode(self, numbered_still: tuple[int, Any]) -> _DecodedStill:
        index, still = numbered_still
        try:
            image = SingleImage(
                still if isinstance(still, Input) else Input.of(still),
                to_srgb=True,
                max_pixels=self._max_pixels,
                still=isinstance(still, Image.Image),  # a Pillow image stands for its current frame
                sampling=self._sampling._replace(fps=None),
            )
            if image.n_frames > 1:
                raise QuantizeError("is itself an animation")
        except QuantizeError as error:
            raise QuantizeError(f"{self._name(index)} {error}") from None
        frame = Frame(next(image.frames()).pixels, self._duration(still))
        return _DecodedStill(frame, image.unscaled_size, image.losses)

    def _duration(self, still: Any) -> float:
        """Return how many milliseconds a still is shown for."""
        if self._sampling.fps:
            return 1000 / self._sampling.fps
        if isinstance(still, Image.Image):
            return float(still.info.get("duration") or DEFAULT_DURATION_MS)
        return DEFAULT_DURATION_MS

    def _name(self, index: int) -> str:
        """Return what a message calls a still."""
        still = self._stills[index]
        if isinstance(still, Input):
            return f"frame {index + 1:,} ({still.name})"
        return f"frame {index + 1:,}"


def _is_picture(value: Any) -> bool:
    if isinstance(value, str | os.PathLike | bytes | Image.Image | Input | Part):
        return True
    return getattr(value, "ndim", 0) in memory.IMAGE_AXES


def _size_text(size: tuple[int, int]) -> str:
    width, height = size
    return f"{width} x {height}"
