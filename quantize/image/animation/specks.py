"""Finding the specks that a caption or a pointer leaves behind.

Errors hide beside sharp edges, so that is where the remap makes its largest. When the edges go, the pixels between them
do not change, and so would keep those errors in plain sight. Such pixels are said to be *uncovered*.
"""

import numpy as np

from quantize.arrays import Float32s, Mask
from quantize.image.animation.changes import DeltaFrame
from quantize.image.frames import Area, Disposal, Packed, bounding_area, unpack
from quantize.image.texture import any_by_block, by_pixel

SMOOTH_WEIGHT = 0.6  # a speck shows in a block of this weight
UNCOVERING_RISE = 2  # a block is uncovered once its weight is so many times that at which it was painted
SPECK_LEVELS = 5  # one pixel that is off by no more than this is less plain than its flicker would be


class Cover:
    """Follows how well each block of the screen hid its errors when it was painted."""

    def __init__(self) -> None:
        self._least_weights: Float32s | None = None  # by block; infinite where nothing was painted with loss

    def with_uncovered(self, frame: DeltaFrame) -> DeltaFrame:
        """Return a frame with the pixels that it uncovers counted among its changes."""
        if self._least_weights is None or frame.disposal != Disposal.KEEP:
            return frame
        texture = frame.prepared.texture
        is_smoother = texture.weights >= np.maximum(UNCOVERING_RISE * self._least_weights, SMOOTH_WEIGHT)
        if not is_smoother.any():
            return frame
        self._least_weights[is_smoother] = np.inf

        uncovered = by_pixel(is_smoother, frame.pixels.shape) & ~frame.changed & (frame.pixels != 0)
        changed = frame.changed | uncovered
        return frame._replace(changed=changed, area=bounding_area(changed), uncovered=uncovered)

    def add_lossy(self, frame: DeltaFrame) -> None:
        """Note that a frame's changes are painted with loss."""
        weights = frame.prepared.texture.weights
        if self._least_weights is None:
            self._least_weights = np.full_like(weights, np.inf)
        np.minimum(self._least_weights, weights, out=self._least_weights, where=any_by_block(frame.changed))


def harmless_pixels(frame: DeltaFrame, screen: Packed, area: Area) -> Mask:
    """Return those of an area's uncovered pixels that show no speck, and so had better stay as they are."""
    assert frame.uncovered is not None
    uncovered = frame.uncovered[area]
    wanted = unpack(frame.pixels[area][uncovered])
    is_plain = np.abs(wanted.astype(np.int16) - unpack(screen[area][uncovered])) > SPECK_LEVELS  # (n, 4), by channel
    harmless = np.zeros_like(uncovered)
    harmless[uncovered] = is_plain.view(np.uint32)[:, 0] == 0
    return harmless
