"""Reading a list of stills as the frames of one animation."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from PIL import Image

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import Frame, pack, played
from quantize.image.read.base import BaseReader, ToRgba
from quantize.image.read.framing import Size, padded, size_text
from quantize.image.read.sampling import Sampling
from quantize.image.read.single_image import SingleImage
from quantize.image.read.splitting import Part
from quantize.image.read.timing import Timed, retimed
from quantize.inputs import Input
lazy from quantize.image.read import memory

DEFAULT_DURATION_MS = 100.0  # for a frame that does not say
# Plots that are cut to their labels differ by less than this. A picture that differs by more is there by mistake.
MAX_SIDE_RATIO = 1.25


class _Still(NamedTuple):
    """A still that is ready to be opened on any thread."""

    place: int  # among the stills, from 0
    value: Any


def as_stills(value: Any) -> list[Any]:
    """Return the pictures in a list, a 4-D array or the like. For any other object, return none."""
    if not isinstance(value, list) and (memory.is_one_image(value) or not isinstance(value, Iterable)):
        return []
    items = list(value)
    return items if all(map(_is_picture, items)) else []


class Reader(BaseReader):
    """Stills as an endless animation. Each is converted to sRGB, since their color spaces may differ."""

    def __init__(self, stills: Sequence[Any], max_pixels: int) -> None:
        self._stills = stills
        self._max_pixels = max_pixels
        self.n_frames = len(stills)
        if self.n_frames > 1:
            self.plays = 0

        sizes = [self._open(self._fetch(place)).size for place in range(len(stills))]
        self._check_sizes(sizes)
        widths, heights = zip(*sizes, strict=True)
        self.size = (max(widths), max(heights))
        if len(set(sizes)) > 1:
            self.notices = (f"its frames differ in size, so they were padded to {size_text(self.size)}",)

    def set_sampling(self, sampling: Sampling, max_pixels: int) -> None:
        """Choose the stills that are shown. Here `fps` is the rate at which they play, and it leaves none out."""
        timing = sampling.timing
        durations = [_duration(still, timing.fps) for still in self._stills]
        self.source_fps = timing.speed * 1000 / _median(durations)
        self.fps = timing.lower_fps or self.source_fps

        self._shown: list[Timed[int]] = list(enumerate(durations))
        if self.plays is not None:
            self._shown = list(retimed(self._shown, timing._replace(fps=timing.lower_fps)))
        self.n_frames = len(self._shown)
        super().set_sampling(sampling, max_pixels)

    def edited_frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        # Only the decoding runs on several threads. The parts of a stream share one file, so they are fetched in turn.
        stills = (self._fetch(place) for place, _ in self._shown)
        for (frame, losses), (_, duration) in zip(parallel.stream(self._decode, stills), self._shown, strict=True):
            self.losses += tuple(losses.difference(self.losses))
            yield frame._replace(duration=duration)

    def _fetch(self, place: int) -> _Still:
        """Return a still, which is its bytes if it is a part of a stream."""
        value = self._stills[place]
        if isinstance(value, Part):
            return _Still(place, value.read())
        return _Still(place, value)

    def _open(self, still: _Still, *, lazy: bool = True) -> SingleImage:
        try:
            image = SingleImage(
                still.value if isinstance(still.value, Input) else Input.of(still.value),
                to_srgb=True,
                max_pixels=self._max_pixels,
                still=_is_pillow_image(still.value),  # a Pillow image stands for its current frame
                lazy=lazy,
            )
            if image.n_frames > 1:
                raise QuantizeError("is itself an animation")
        except QuantizeError as error:
            raise QuantizeError(f"{self._name(still.place)} {error}") from None
        return image

    def _decode(self, still: _Still) -> tuple[Frame, set[str]]:
        """Return a still as an edited frame, and what reading it lost."""
        image = self._open(still, lazy=False)
        pixels = next(image.frames()).pixels
        if image.size != self.size:
            pixels = padded(pixels, self.size, color=_border_color(pixels))
        return self.layout.apply(Frame(pixels)), image.losses

    def _check_sizes(self, sizes: list[Size]) -> None:
        first = sizes[0]
        for place, size in enumerate(sizes):
            if any(max(sides) > MAX_SIDE_RATIO * min(sides) for sides in zip(size, first, strict=True)):
                raise QuantizeError(f"{self._name(place)} is {size_text(size)}, but the first is {size_text(first)}")

    def _name(self, place: int) -> str:
        """Return what a message calls a still."""
        still = self._stills[place]
        if isinstance(still, Input):
            return f"frame {place + 1:,} ({still.name})"
        return f"frame {place + 1:,}"


def _duration(still: Any, fps: float | None) -> float:
    """Return how many milliseconds a still is shown for."""
    if fps:
        return 1000 / fps
    if _is_pillow_image(still):
        return played(float(still.info.get("duration") or DEFAULT_DURATION_MS))
    return DEFAULT_DURATION_MS


def _median(values: list[float]) -> float:
    """Return `np.median(values)`, without the 10 ms in which that imports NumPy's masked arrays."""
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _is_pillow_image(value: Any) -> bool:
    """Return whether a still is a Pillow image. For a file that is clear without importing Pillow."""
    return not isinstance(value, Input) and isinstance(value, Image.Image)


def _border_color(pixels: Uint8s) -> int:
    """Return the commonest packed color along the edges of (height, width, 4) pixels."""
    colors = pack(pixels)
    border = np.concatenate([colors[0], colors[-1], colors[:, 0], colors[:, -1]])
    values, counts = np.unique_counts(border)
    return int(values[counts.argmax()])


def _is_picture(value: Any) -> bool:
    if isinstance(value, str | os.PathLike | bytes | Input | Part) or _is_pillow_image(value):
        return True
    return getattr(value, "ndim", 0) in memory.IMAGE_AXES
