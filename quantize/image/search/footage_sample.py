"""A small sample of a clip, from which the size of the whole is predicted.

A frame's bytes go about as its *change*: the share of its pixels that differ plainly from the frame before. That is
cheap to measure on every frame. So a few short bursts are encoded to learn what a change costs.
"""

from collections.abc import Iterable, Iterator
from itertools import batched, pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import formats
from quantize.arrays import Uint8s
from quantize.image.edit import PreparedFrame
from quantize.image.frames import bounding_area
from quantize.image.palette.palette import Palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantizer import Quantizer
from quantize.image.read.framing import Framing
from quantize.image.read.sampling import Sampling
from quantize.image.read.timing import Timed, Timing, resampled
from quantize.image.settings import ImageSettings
from quantize.inputs import Input

BURST_FRAMES = 4  # the first only sets the screen that the others are drawn over
FRAMES_PER_BURST = 20  # of the clip, so that encoding the sample takes a fifth of the time that the clip would
MAX_BURSTS = 10
BURST_SHORTFALL = 1.08  # a burst's frames get fewer bytes than the clip's do, since they are seen to last less long
THUMBNAIL_PIXELS = 5000  # about so many of a frame's pixels show its change
NOISE_LEVELS = 1  # a pixel that differs by no more than this is not painted again
PLAIN_LEVELS = 4  # and one that differs by this much always is
# On a screen, the frames' changes differ a hundredfold, and small ones cost more for their size: they are scattered.
SCREEN_CHANGE_POWER = 0.6  # bytes go as this power of the change

# A screen stands still, but for typing and pointing, if both of these hold. A camera's picture seldom does.
STILL_CHANGE = 0.04  # the frame's change is under this, which leaves room for a codec's shimmer
STILL_MOVED_SHARE = 0.004  # and under this share of its pixels differ by more than MOVED_LEVELS
MOVED_LEVELS = 12
FILM_FLAT_SHARE = 0.2  # within its bars, no more of a film's blocks than this have one color


class Burst(NamedTuple):
    """Some frames in a row."""

    frames: tuple[PreparedFrame, ...]
    changes: list[float]  # of all but the first


class FootageSample:
    """What one reading of a clip has shown of it."""

    def __init__(self, image: PreparedImage) -> None:
        assert image.source.fps is not None
        self._fps = image.source.fps
        self._format = image.input.format and formats.FRAMES  # so that a burst gets the clip's codec
        self._thumbnails: list[Timed[Uint8s]] = []  # for every frame
        self._changes: dict[float | None, float] = {}  # by frame rate

        n_frames = image.source.n_frames
        n_bursts = min(max(1, n_frames // FRAMES_PER_BURST), MAX_BURSTS)
        typical: dict[int, _TypicalBurst] = {}  # for each equal part of the clip
        for number, burst in enumerate(self._all_bursts(image.frames())):
            part = number * BURST_FRAMES * n_bursts // n_frames
            typical.setdefault(part, _TypicalBurst(burst)).offer(burst)
        self._bursts = [choice.burst for choice in typical.values()]
        self.is_screen_recording = self._looks_like_screen()

    def _looks_like_screen(self) -> bool:
        """Whether the clip is unlike a film: it mostly has flat colors, or else it mostly stands quite still."""
        n_graphic = sum(_is_graphic(burst.frames[-1]) for burst in self._bursts)
        n_still = sum(_stands_still(before, after) for (before, _), (after, _) in pairwise(self._thumbnails))
        return 2 * n_graphic >= len(self._bursts) or 2 * n_still > len(self._thumbnails)

    @property
    def n_frames(self) -> int:
        """How many frames are encoded for each prediction."""
        return sum(len(burst.frames) for burst in self._bursts)

    def change(self, lower_fps: float | None) -> float:
        """Return the summed change of all frames but the first, at the clip's present rate or at a lower one."""
        if lower_fps not in self._changes:
            shown = self._thumbnails if lower_fps is None else resampled(self._thumbnails, lower_fps)
            self._changes[lower_fps] = self._summed(_changes(thumbnail for thumbnail, _ in shown))
        return self._changes[lower_fps]

    def predict_bytes(self, settings: ImageSettings, shared: Palette | None) -> float:
        """Return about the size of the clip's file, for settings that may limit its size and lower its rate."""
        framing, timing = settings.read.sampling
        burst_sampling = Sampling(Framing(max_side=framing.max_side), Timing(fps=self._fps))
        burst_settings = settings._replace(read=settings.read._replace(sampling=burst_sampling))
        first_bytes = []
        later_bytes = 0
        for burst in self._bursts:
            stills = [frame.source.pixels for frame in burst.frames]
            image = PreparedImage(Input("sample", value=stills, format=self._format), burst_settings)
            quantizer = Quantizer(image, burst_settings, fixed=shared)
            quantized = quantizer.quantize_with(quantizer.max_k, burst_settings)
            assert quantized.frame is not None
            first_bytes.append(len(image.encode([quantized.frame]).data))
            later_bytes += len(quantized.encode().data) - first_bytes[-1]

        whole_frame_bytes = sum(first_bytes) / len(first_bytes)
        sampled_change = sum(self._summed(burst.changes) for burst in self._bursts)
        bytes_per_change = BURST_SHORTFALL * later_bytes / sampled_change if sampled_change else whole_frame_bytes
        return whole_frame_bytes + bytes_per_change * self.change(timing.lower_fps)

    def _summed(self, changes: list[float]) -> float:
        """Return the sum of some frames' changes, each counted as its bytes go."""
        power = SCREEN_CHANGE_POWER if self.is_screen_recording else 1
        return float(np.power(changes, power).sum())

    def _all_bursts(self, frames: Iterable[PreparedFrame]) -> Iterator[Burst]:
        """Yield the whole clip as bursts, and keep each frame's thumbnail."""
        for burst_frames in batched(frames, BURST_FRAMES):
            thumbnails = [_thumbnail(frame) for frame in burst_frames]
            self._thumbnails += zip(thumbnails, (frame.source.duration for frame in burst_frames), strict=True)
            yield Burst(burst_frames, _changes(thumbnails))


class _TypicalBurst:
    """Picks one of a stream of bursts, by their change, and holds no other."""

    def __init__(self, first: Burst) -> None:
        self.burst = first
        self._total_change = 0.0
        self._total_when_picked = 0.0

    def offer(self, burst: Burst) -> None:
        """Take the burst in which the total doubles, so that busy ones are likelier, and still ones never taken."""
        self._total_change += sum(burst.changes)
        if self._total_change > 2 * self._total_when_picked:
            self.burst = burst
            self._total_when_picked = self._total_change


def _is_graphic(frame: PreparedFrame) -> bool:
    """Return whether a frame is a graphic, and not merely a film between black bars."""
    is_flat = frame.texture.block_colors != 0
    return frame.texture.graphic and bool(is_flat[bounding_area(~is_flat)].mean() > FILM_FLAT_SHARE)


def _thumbnail(frame: PreparedFrame) -> Uint8s:
    """Return the (rows, columns, 3) colors of a lattice of a frame's pixels."""
    stride = 1 + int((frame.pixels.size / THUMBNAIL_PIXELS) ** 0.5)
    return frame.source.pixels[::stride, ::stride, :3].copy()


def _differences(before: Uint8s, after: Uint8s) -> NDArray[np.int16]:
    """Return the largest difference in any channel, for each pixel of two thumbnails."""
    return np.asarray(np.abs(after.astype(np.int16) - before).max(axis=2))


def _change(before: Uint8s, after: Uint8s) -> float:
    chances = (_differences(before, after) - NOISE_LEVELS) / (PLAIN_LEVELS - NOISE_LEVELS)
    return float(chances.clip(0, 1).mean())


def _changes(thumbnails: Iterable[Uint8s]) -> list[float]:
    return list(starmap(_change, pairwise(thumbnails)))


def _stands_still(before: Uint8s, after: Uint8s) -> bool:
    has_moved = _differences(before, after) > MOVED_LEVELS
    return bool(has_moved.mean() < STILL_MOVED_SHARE) and _change(before, after) < STILL_CHANGE
