"""How far written pixels are from their source. Pixels here are (n,) and packed."""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Uint8s
from quantize.image.color import ColorSpace
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import NO_COLORS, Packed
from quantize.kernels.image import pixel_stats

POINT_SHARD_PIXELS = 1 << 15  # their points stay in cache


def errors_by_entry(
    pixels: Packed, indices: Uint8s, written: Packed = NO_COLORS, palette: Packed = NO_COLORS
) -> Floats:
    """(256, 2): how many pixels took each entry, and their squared 8-bit error. Give `written` or the `palette`."""

    def measure(span: slice) -> Floats:
        totals = np.zeros((MAX_COLORS, 2))
        pixel_stats.add_errors(pixels[span], indices[span], palette, written[span], totals)
        return totals

    return sum(parallel.run(measure, parallel.spans(len(pixels))), np.zeros((MAX_COLORS, 2)))


def squared_error(pixels: Packed, written: Packed, space: ColorSpace, indices: Uint8s | None = None) -> float:
    """The summed squared distance in `space`. With `indices`, `written` is their palette."""
    entries = None if indices is None else space.points(written)

    def measure(span: slice) -> float:
        theirs = space.points(written[span]) if entries is None or indices is None else entries.take(indices[span], 0)
        return float(np.square(space.points(pixels[span]) - theirs).sum(dtype=np.float64))

    return sum(parallel.run(measure, parallel.spans(len(pixels), POINT_SHARD_PIXELS)))
