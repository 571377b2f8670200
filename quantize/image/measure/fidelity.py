"""How far written pixels are from their source, by plain squared error. Pixels here are (n,) and packed."""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Uint8s
from quantize.image.color import ColorSpace
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import NO_COLORS, Packed
from quantize.kernels.image.entry_errors import add_errors

POINT_SHARD_PIXELS = 1 << 15  # few enough that their points stay in cache


def errors_by_entry(
    pixels: Packed,
    indices: Uint8s,
    written: Packed = NO_COLORS,
    palette: Packed = NO_COLORS,
) -> Floats:
    """Return a (256, 2) array: how many pixels took each entry, and their summed squared error in 8-bit levels.

    The result's colors come from either the (n,) `written` pixels or the `palette` that the indices point into.
    """

    def measure(span: slice) -> Floats:
        totals = np.zeros((MAX_COLORS, 2))
        add_errors(pixels[span], indices[span], palette, written[span], totals)
        return totals

    parts = parallel.run(measure, parallel.spans(len(pixels)))
    return sum(parts, start=np.zeros((MAX_COLORS, 2)))


def squared_error(pixels: Packed, written: Packed, space: ColorSpace, indices: Uint8s | None = None) -> float:
    """Return the summed squared distance in a color space from some pixels to those that were written for them.

    Given `indices`, `written` is the palette that they point into. That is faster, since it is converted only once.
    """
    entries = None if indices is None else space.points(written)

    def measure(span: slice) -> float:
        if entries is None or indices is None:
            results = space.points(written[span])
        else:
            results = entries.take(indices[span], axis=0)
        offsets = space.points(pixels[span]) - results
        return float(np.square(offsets).sum(dtype=np.float64))

    return sum(parallel.run(measure, parallel.spans(len(pixels), size=POINT_SHARD_PIXELS)))
