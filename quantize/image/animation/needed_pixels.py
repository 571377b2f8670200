"""The pixels of a frame that need paint: their histogram, and how well a palette would serve them."""

import numpy as np

from quantize.arrays import Float32s, Mask
from quantize.image.animation.changes import DeltaFrame
from quantize.image.color import normalized_error
from quantize.image.frames import VISIBLE, Area, Packed, among, distinct
from quantize.image.palette import histogram
from quantize.image.palette.flat_colors import flat_area_colors
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.points import new_colors
from quantize.image.palette.settings import PaletteSettings
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.texture import BLOCK, any_by_block, find_lines

SAMPLE_PIXELS = 6000  # so many stand for them all
MAX_PIXELS_PER_SAMPLE = 16  # or more do, so that a small detail of a large frame is not missed
JUDGING_STEP = 3  # every third of the sample judges a palette well enough
GOLDEN_HASH = np.uint32(0x9E3779B1)  # 2**32 over the golden ratio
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
        self.is_graphic = texture.graphic
        if texture.graphic:  # a flat color also shows between letters, far from any whole block of it
            blocks = frame.texture.block_colors
            is_wanted = among(blocks, distinct(self._targets[self._needed]))
        else:
            blocks = texture.block_colors
            is_wanted = any_by_block(self._needed) & keeps_flat_areas
        self._texture = texture._replace(block_colors=_or_transparent(blocks, is_wanted))
        self.flat_colors = flat_area_colors(self._texture.block_colors)

        rows, columns = self._sample_places()
        self.sample: Packed = self._targets[rows, columns]  # (n,)
        self.sample_weights: Float32s = texture.weights[rows // BLOCK, columns // BLOCK]  # (n,)

    def line_colors(self) -> Packed:
        """Return the color of each stretch of thin line that they draw."""
        colors, _ = find_lines(_or_transparent(self._targets, self._needed), slice(0, len(self._targets)))
        return colors[colors >= VISIBLE]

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
        colors = self.sample[::JUDGING_STEP].copy()
        entries = lookup.nearest(colors)
        offsets = lookup.space.points(colors) - lookup.points.take(entries, axis=0)
        errors = np.einsum("ij,ij->i", offsets, offsets) * normalized_error(1.0, lookup.space)
        weights = self.sample_weights[::JUDGING_STEP] + errors / GLARING_ERROR
        return float(np.mean(errors * weights))

    def _sample_places(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the columns of the sample, which has one pixel from each equal stretch of them.

        Each lies at random in its stretch. A lattice would fall in step with the pattern of a dithered source.
        """
        places = np.flatnonzero(self._needed)
        size = max(SAMPLE_PIXELS, self.count // MAX_PIXELS_PER_SAMPLE)
        if size < self.count:
            numbers = np.arange(size, dtype=np.uint32)
            jitter = numbers * numbers * GOLDEN_HASH / 2**32
            places = places[((numbers + jitter) * (self.count / size)).astype(np.intp)]
        width = self._needed.shape[1]
        rows = places // width
        return rows, places - rows * width


def _or_transparent(colors: Packed, is_wanted: Mask) -> Packed:
    """Return the wanted colors, with 0 for the others. `np.where` is several times slower on a speckled mask."""
    return colors * is_wanted
