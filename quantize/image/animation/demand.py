"""The pixels of a frame that need paint: their histogram, and how well a palette would serve them."""

import math

import numpy as np

from quantize.arrays import Mask
from quantize.image.animation.steps import Step
from quantize.image.frames import Area, among, distinct
from quantize.image.palette import histogram
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.points import new_colors
from quantize.image.palette.settings import PaletteSettings
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.texture import BLOCK, any_by_block

ERROR_SAMPLE, MAX_STRIDE = 4096, 4  # pixels that judge a palette, and the widest gap between them
GLARING_ERROR = 20  # an error of this size counts in full, however busy its place, and a larger one for more
FIT_SPARSITY = 8  # a frame is counted as sparsely as one among so many


class Demand:
    """The `needed` pixels in an area of a step. Unless it `keeps_flats`, flat areas get no exact entries."""

    def __init__(self, step: Step, needed: Mask, area: Area, keeps_flats: bool) -> None:
        self._pixels, self._needed = step.targets[area], needed[area]
        texture = (step.texture or step.frame.texture).part(area)
        flats = texture.flat_colors * (any_by_block(self._needed) & keeps_flats)
        if texture.graphic:  # a flat color also shows between letters, far from any whole block of it
            flats = step.frame.texture.flat_colors
            flats = flats * among(flats, distinct(self._pixels[self._needed]))
        self._texture = texture._replace(flat_colors=flats)
        self.n_pixels, self.solids = np.count_nonzero(self._needed), histogram.solids_of(self._texture.flat_colors)
        stride = min(1 + int((self.n_pixels / ERROR_SAMPLE) ** 0.5), MAX_STRIDE)
        rows, columns = (stride * places for places in np.nonzero(self._needed[::stride, ::stride]))
        if not len(rows):
            rows, columns = np.nonzero(self._needed)
        self._sample, self._weights = self._pixels[rows, columns], texture.weights[rows // BLOCK, columns // BLOCK]

    def histogram(self, settings: PaletteSettings) -> Histogram:
        """Theirs, with a transparent pixel, so that a palette has an entry for "keep"."""
        counted = histogram.count([(self._pixels * self._needed, self._texture)], FIT_SPARSITY, settings, sharded=False)
        return counted[0]._replace(n_transparent=1)

    def error(self, lookup: PaletteLookup, fitted: bool = False) -> float:
        """Their weighted mean squared error with a palette, in which large errors count for more.

        Unless it was `fitted` to them, it is infinite where the palette lacks the color of a flat area.
        """
        if not fitted and len(new_colors(self.solids, lookup.entries)):
            return math.inf
        steps = lookup.space.points(self._sample) - lookup.points.take(lookup.nearest(self._sample), axis=0)
        errors = np.einsum("ij,ij->i", steps, steps) * (100 / lookup.space.span) ** 2
        return float(np.mean(errors * (self._weights + errors / GLARING_ERROR)))
