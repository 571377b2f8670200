"""Ordered dithering: Knoll's pattern dithering on an 8 x 8 Bayer matrix."""

import numpy as np

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.frames import Packed
from quantize.image.remap.lookup import CACHE_SLOTS, PaletteLookup, strips
from quantize.image.remap.settings import RemapSettings
from quantize.kernels.image import mixing

FITTED_STRENGTH = 0.9  # a little under 1 calms the pattern where the entries are close anyway
# How many entries make up one color's mix. More give finer tones, which few entries need, and take longer.
TINY_PALETTE, TINY_MIX, INK_MIX, USUAL_MIX = 4, 64, 32, 8


def ordered_dither(pixels: Packed, lookup: PaletteLookup, settings: RemapSettings) -> Uint8s:
    """The lookup's entry for each of (height, width) pixels."""
    out = np.empty(pixels.shape, np.uint8)
    strength = settings.dither_strength or (1.0 if lookup.supplied else FITTED_STRENGTH)
    mix_size = TINY_MIX if len(lookup.entries) <= TINY_PALETTE else INK_MIX if lookup.mixes_inks else USUAL_MIX
    bayer = np.zeros((1, 1), np.uint8)
    while len(bayer) < 8:
        bayer = np.block([[4 * bayer, 4 * bayer + 2], [4 * bayer + 3, 4 * bayer + 1]])

    def dither_strip(rows: slice) -> None:
        seen, mixes = np.zeros(CACHE_SLOTS, np.uint32), np.empty((CACHE_SLOTS, mix_size), np.uint8)
        mixing.ordered(pixels[rows], rows.start, lookup, strength, bayer.ravel(), seen, mixes, out[rows])

    parallel.run(dither_strip, strips(*pixels.shape))
    return out
