"""How much error dithering passes on, and how much error a saved bit is worth.

The constants here are in units in which black to white is 100, whatever the working space is.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Float32s
from quantize.image.codecs.costs import BitCosts
from quantize.image.color import WHITE, ColorSpace, normalized_error
from quantize.image.palette.palette import Palette
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.remap.remapper import Backdrop
from quantize.image.remap.settings import RemapSettings
from quantize.image.texture import Texture

# A strength is the share of the error that is passed on: for lightness, the two axes of chroma, and alpha.
# Less gives less noise and fewer bytes, and more gives fewer bands.
STRENGTHS = (0.68, 0.7, 0.7, 0.55)
MIXING_STRENGTHS = (0.78, 0.91, 0.91, 0.55)  # for a small palette, whose colors are mostly mixes

# Smooth areas get extra care, since bands and streaks show there.
SMOOTH_STRENGTH = 0.87
SMOOTH_SURCHARGE = 3  # a match there is also charged this many times its error
VISIBLE_ERROR = 0.45  # they get that care in full once the palette's mean squared error is this large

# Ranges of `lossy`, across which something fades out.
CARE_FADES = (20, 60)
DITHERING_FADES = (60, 90)

# The most error that a pixel takes from the row above. Beyond it, error would smear across edges.
INK_ERROR_LIMIT = 100
SUPPLIED_ERROR_LIMIT = 12
FITTED_RMS_ERRORS = 3  # a fitted palette's limit is so many of its RMS errors, plus one

RATE_SCALE = 0.0041  # the share of the palette's error that one bit is worth, for each step of `lossy`
STEEP_FROM = 50  # past this `lossy`, the rate also doubles
RATE_DOUBLING = 25  # with every so many steps
ERROR_FLOOR = 0.1  # is added to the palette's error, since one that is nearly exact must give way too in the end
FLOOR_DOUBLING = 8  # past STEEP_FROM, the floor doubles with every so many steps


class Tradeoff(NamedTuple):
    """How much error is passed on, and what a bit is worth. Errors are in the units of `space`."""

    space: ColorSpace
    rough_strengths: Float32s  # (4,) by axis, among edges and texture
    smooth_strengths: Float32s  # (4,) by axis, in smooth areas
    max_inherited_error: float
    smooth_surcharge: float
    rate: float  # the weighted squared error that one bit is worth
    lossy: float  # that these follow from

    def for_frame(self, texture: Texture, costs: BitCosts, backdrop: Backdrop | None) -> Tradeoff:
        """Return the tradeoff for one frame, which is a still if it has no backdrop."""
        if backdrop is None:
            return self._replace(rate=self.rate * costs.literal_bits * float(texture.weights.mean()))
        # An animation has its own rate. Its weights hold lifetimes too, so they do not tell where the smooth areas are.
        rate = backdrop.rate * (self.space.span / WHITE) ** 2
        return self._replace(smooth_strengths=self.rough_strengths, smooth_surcharge=0, rate=rate)


def tradeoff_for(
    lookup: PaletteLookup, palette: Palette, settings: RemapSettings, lossy: float, *, diffuses: bool, fades: bool
) -> Tradeoff:
    """Return a palette's tradeoff, which `for_frame` then fits to each frame.

    Unless it `diffuses`, no error is passed on. If it `fades`, the automatic strengths give way to a high `lossy`.
    """
    error = normalized_error(palette.error, settings.space)
    care = min(error / VISIBLE_ERROR, 1) * _fade(lossy, CARE_FADES)  # for smooth areas, from 0 to 1

    if not diffuses:
        rough = smooth = np.zeros(4, np.float32)
    elif settings.dither_strength is not None:
        rough = smooth = np.full(4, settings.dither_strength, np.float32)
    elif lookup.is_supplied:
        rough = smooth = np.ones(4, np.float32)
    else:
        scale = _fade(lossy, DITHERING_FADES) if fades else 1
        rough, smooth = _automatic_strengths(palette.mixing, care, scale)

    unit = lookup.space.span / WHITE
    return Tradeoff(
        space=lookup.space,
        rough_strengths=rough,
        smooth_strengths=smooth,
        max_inherited_error=unit * _error_limit(lookup, error),
        smooth_surcharge=SMOOTH_SURCHARGE * care**2,
        rate=_rate(lossy, error) * unit**2,
        lossy=lossy,
    )


def _automatic_strengths(mixing: float, care: float, scale: float) -> tuple[Float32s, Float32s]:
    """Return a fitted palette's (4,) strengths in rough areas and in smooth ones. All three inputs are from 0 to 1."""
    rough = np.add(STRENGTHS, mixing * np.subtract(MIXING_STRENGTHS, STRENGTHS))
    smooth = rough + care * (SMOOTH_STRENGTH - rough).clip(0)
    return rough.astype(np.float32) * np.float32(scale), smooth.astype(np.float32) * np.float32(scale)


def _error_limit(lookup: PaletteLookup, error: float) -> float:
    """Return the most error that a pixel takes from the row above, given the palette's mean squared error."""
    if lookup.mixes_inks:
        return INK_ERROR_LIMIT
    if lookup.is_supplied:
        return SUPPLIED_ERROR_LIMIT
    return FITTED_RMS_ERRORS * math.sqrt(error) + 1


def _fade(lossy: float, span: tuple[int, int]) -> float:
    """Return 1 up to the start of a span and 0 from its end, and fall linearly between."""
    start, end = span
    return min(max((end - lossy) / (end - start), 0), 1)


def _rate(lossy: float, error: float) -> float:
    """Return the squared error that one bit is worth, for each bit of a literal, given the palette's own error."""
    steep_steps = max(lossy - STEEP_FROM, 0)
    share = RATE_SCALE * lossy * 2 ** (steep_steps / RATE_DOUBLING)
    floor = ERROR_FLOOR * 2 ** (steep_steps / FLOOR_DOUBLING)
    return share * (error + floor)
