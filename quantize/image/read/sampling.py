"""Fewer frames a second, and fewer pixels across."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.frames import OPAQUE, pack
from quantize.image.read.pixels import rgba

JITTER_MS = 3  # a frame that begins this little after a tick is on time, since containers round their clocks
SHARD_PIXELS = 1 << 21  # of the source


class Sampling(NamedTuple):
    fps: float | None = None
    width: int | None = None

    def size(self, width: float, height: float) -> tuple[int, int]:
        """The width and height of an upright picture once it is scaled, which is never up."""
        scale = min(1, (self.width or math.inf) / width)
        return max(1, round(width * scale)), max(1, round(height * scale))


def resampled[Shown](frames: Iterable[tuple[Shown, float]], fps: float) -> Iterator[tuple[Shown, float]]:
    """Of frames with their durations in milliseconds, those that are shown at a tick, each for all of its ticks."""
    elapsed, n_ticks = 0.0, 0
    for frame, duration in frames:
        elapsed += duration
        if (ticks := max(math.ceil((elapsed - JITTER_MS) * fps / 1000), 1) - n_ticks) > 0:
            yield frame, ticks * 1000 / fps
            n_ticks += ticks


def scaled(pixels: Uint8s, size: tuple[int, int]) -> Uint8s:
    """(height, width, 4) pixels at a smaller width and height, by Lanczos. Alpha weighs color, so no fringe shows."""
    height, width = pixels.shape[:2]
    if size == (width, height):
        return pixels
    opaque = pack(pixels).min() >= OPAQUE
    image = Image.frombuffer(
        "RGBX" if opaque else "RGBA",
        (width, height),
        np.ascontiguousarray(pixels),
        "raw",
        "RGBX" if opaque else "RGBA",
        0,
        1,
    )
    image = image if opaque else image.convert("RGBa")

    def scale_rows(rows: slice) -> Uint8s:
        box = 0, rows.start * height / size[1], width, rows.stop * height / size[1]
        return rgba(image.resize((size[0], rows.stop - rows.start), Image.Resampling.LANCZOS, box))

    return np.concatenate(parallel.run(scale_rows, parallel.spans(size[1], SHARD_PIXELS, width * height // size[1])))
