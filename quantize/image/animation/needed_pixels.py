"""The pixels of a frame that need paint: their histogram, and how well a palette would serve them."""

import numpy as np

from quantize.arrays import Mask
from quantize.image.animation.changes import DeltaFrame
from quantize.image.color import normalized_error
from quantize.image.frames import Area, Packed, among, distinct
from quantize.image.palette import histogram
from quantize.image.palette.flat_colors import flat_area_colors
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.points import new_colors
from quantize.image.palette.settings import PaletteSettings
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.texture import BLOCK, any_by_block

SAMPLE_PIXELS = 4096  # about so many judge a palette
MAX_STRIDE = 4  # the widest gap between them
GLARING_ERROR = 20  # an error of this size counts in full, however busy its place, and a larger one for more
AS_IF_FRAMES = 8  # a frame's colors are counted as sparsely as those of one among so many


class NeededPixels:
    """The pixels that a frame's palette must serve."""

    def __init__(self, frame: DeltaFrame, needed: Mask, area: Area, *, keeps_flat_areas: bool) -> None:
        """Take the targets of the `needed` pixels, which lie in an area.

        Without `keeps_flat_areas`, those of a frame that is no graphic get no exact entries.
        """
        self._targets = frame.targets[area]
        self._needed = needed[area]
        self.count = int(np.count_nonzero(self._needed))

        texture = frame.texture.part(area)
        if texture.graphic:  # a flat color also shows between letters, far from any whole block of it
            blocks = frame.texture.block_colors
            is_wanted = among(blocks, distinct(self._targets[self._needed]))
        else:
            blocks = texture.block_colors
            is_wanted = any_by_block(self._needed) & keeps_flat_areas
        self._texture = texture._replace(block_colors=_or_transparent(blocks, is_wanted))
        self.flat_colors = flat_area_colors(self._texture.block_colors)

        rows, columns = self._sample_places()
        self._sample = self._targets[rows, columns]
        self._sample_weights = texture.weights[rows // BLOCK, columns // BLOCK]

    def histogram(self, settings: PaletteSettings) -> Histogram:
        """Return their histogram with one transparent pixel, so that a palette gets an entry to keep pixels with."""
        pixels = _or_transparent(self._targets, self._needed)
        [counted] = histogram.count([(pixels, self._texture)], AS_IF_FRAMES, settings, sharded=False)
        return counted._replace(n_transparent=1)

    def has_flat_colors_in(self, lookup: PaletteLookup) -> bool:
        """Return whether a palette has the exact color of each of their flat areas."""
        return len(new_colors(self.flat_colors, lookup.entries)) == 0

    def error(self, lookup: PaletteLookup) -> float:
        """Return their weighted mean squared error with a palette, in which large errors count for more."""
        entries = lookup.nearest(self._sample)
        offsets = lookup.space.points(self._sample) - lookup.points.take(entries, axis=0)
        errors = np.einsum("ij,ij->i", offsets, offsets) * normalized_error(1.0, lookup.space)
        weights = self._sample_weights + errors / GLARING_ERROR
        return float(np.mean(errors * weights))

    def _sample_places(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the columns of the needed pixels that lie on a lattice, or of all if none does."""
        stride = min(1 + int((self.count / SAMPLE_PIXELS) ** 0.5), MAX_STRIDE)
        rows, columns = np.nonzero(self._needed[::stride, ::stride])
        if len(rows):
            return stride * rows, stride * columns
        rows, columns = np.nonzero(self._needed)
        return rows, columns


def _or_transparent(colors: Packed, is_wanted: Mask) -> Packed:
    """Return the wanted colors, with 0 for the others. `np.where` is several times slower on a speckled mask."""
    return colors * is_wanted
