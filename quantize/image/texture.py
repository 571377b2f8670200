"""How smooth each part of a frame is. Error shows most where it is smooth."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s
from quantize.image.frames import Packed
from quantize.kernels import pixel_stats

BLOCK = 4  # pixels on a side
MIN_WEIGHT = 0.05  # error shows a little in the busiest block too
SHARD_BLOCKS = 1 << 15
# A frame is a graphic if this share of its blocks has no contrast at all, and no more than so many others have some.
GRAPHIC_FLAT_SHARE, GRAPHIC_MAX_BUSY_BLOCKS = 1 / 3, 200_000


class Texture(NamedTuple):
    """A frame in blocks of 4 x 4 pixels. Both arrays are (rows, columns) of blocks."""

    weights: Float32s  # how much error shows, from 0.05 to 1.05
    flat_colors: Packed  # the block's color if it has only one, or else 0
    graphic: bool  # the frame is like an icon or a screenshot, and not like a photograph

    @staticmethod
    def of(pixels: Packed) -> Texture:
        rows, columns = -(-pixels.shape[0] // BLOCK), -(-pixels.shape[1] // BLOCK)
        smoothness, flat_colors = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.uint32)

        def measure(span: slice) -> None:
            scratch = np.empty(2 * BLOCK * columns, np.int32)
            pixel_stats.texture(pixels, span.start, span.stop, scratch, smoothness, flat_colors)

        parallel.run(measure, parallel.spans(rows, SHARD_BLOCKS, columns))
        flat = np.count_nonzero(smoothness == 1)
        graphic = flat > GRAPHIC_FLAT_SHARE * smoothness.size and smoothness.size - flat < GRAPHIC_MAX_BUSY_BLOCKS
        smoothness += np.float32(MIN_WEIGHT)
        return Texture(smoothness, flat_colors, bool(graphic))
