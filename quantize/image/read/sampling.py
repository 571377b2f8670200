"""Lowering an animation's frame rate, and scaling a picture down."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.frames import OPAQUE, pack
lazy from quantize.image.read.pixels import rgba

JITTER_MS = 3  # a frame that begins this little after a tick is on time, since containers round their clocks
SHARD_PIXELS = 1 << 21  # counted before scaling


class Sampling(NamedTuple):
    """The frame rate and the greatest width that are wanted. None leaves either as it is."""

    fps: float | None = None
    width: int | None = None

    def scaled_size(self, width: float, height: float) -> tuple[int, int]:
        """Return the width and height of an upright picture once it is scaled. It is never scaled up."""
        scale = min(1, self.width / width) if self.width else 1
        return max(1, round(width * scale)), max(1, round(height * scale))


AS_STORED = Sampling()


def resampled[AnyFrame](frames: Iterable[tuple[AnyFrame, float]], fps: float) -> Iterator[tuple[AnyFrame, float]]:
    """Yield the frames that are on screen when a clock ticks `fps` times a second.

    Frames come and go with their durations in milliseconds. One that lasts several ticks is yielded once, for them all.
    """
    elapsed_ms = 0.0
    n_ticks_given = 0
    for frame, duration in frames:
        elapsed_ms += duration
        n_ticks_elapsed = max(math.ceil((elapsed_ms - JITTER_MS) * fps / 1000), 1)
        n_ticks = n_ticks_elapsed - n_ticks_given
        if n_ticks > 0:
            yield frame, n_ticks * 1000 / fps
            n_ticks_given = n_ticks_elapsed


def scaled(pixels: Uint8s, size: tuple[int, int]) -> Uint8s:
    """Return (height, width, 4) pixels at a smaller width and height, by the Lanczos filter.

    Colors are weighted by their alpha, so that those of transparent pixels leave no fringe.
    """
    height, width = pixels.shape[:2]
    if size == (width, height):
        return pixels
    new_width, new_height = size

    is_opaque = pack(pixels).min() >= OPAQUE
    mode = "RGBX" if is_opaque else "RGBA"
    image = Image.frombuffer(mode, (width, height), np.ascontiguousarray(pixels), "raw", mode, 0, 1)
    if not is_opaque:
        image = image.convert("RGBa")  # premultiplied

    def scale_strip(new_rows: slice) -> Uint8s:
        top = new_rows.start * height / new_height
        bottom = new_rows.stop * height / new_height
        strip_size = (new_width, new_rows.stop - new_rows.start)
        return rgba(image.resize(strip_size, Image.Resampling.LANCZOS, box=(0, top, width, bottom)))

    pixels_per_new_row = width * height // new_height
    strips = parallel.spans(new_height, SHARD_PIXELS, pixels_per_new_row)
    return np.concatenate(parallel.run(scale_strip, strips))
