"""Ordered dithering: Knoll's pattern dithering on an 8 x 8 Bayer matrix.

This file sets up the kernel. kernels/image/pattern_dither.py explains the method.
"""

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.frames import Packed
from quantize.image.remap.lookup import CACHE_SLOTS, PaletteLookup
from quantize.image.remap.strips import dither_strips
from quantize.kernels.image import pattern_dither as kernel

MATRIX_SIDE = 8
FITTED_STRENGTH = 0.9  # a little under 1 calms the pattern where the entries are close anyway

# How many entries make up one color's mix. More give finer tones, which few entries need, and take longer.
USUAL_MIX_SIZE = 8
INK_MIX_SIZE = 32
TINY_PALETTE_MIX_SIZE = 64
TINY_PALETTE = 4  # entries at most


class Pattern(NamedTuple):
    """The kernel's settings."""

    thresholds: Uint8s  # (8, 8), from 0 to 63
    strength: float  # the share of the error that is fed back while a mix is made


class MixCache:
    """The kernel's working memory: the mixes of recent pixels, in slots that are chosen by a pixel's hash."""

    def __init__(self, mix_size: int) -> None:
        self.pixels = np.zeros(CACHE_SLOTS, np.uint32)
        self.mixes = np.empty((CACHE_SLOTS, mix_size), np.uint8)


class OrderedDither:
    """The `Filter` that replaces each pixel by the color of the entry that the pattern picks for it."""

    def __init__(self, lookup: PaletteLookup, strength: float | None) -> None:
        """A `strength` of None goes by the palette."""
        if strength is None:
            strength = 1.0 if lookup.is_supplied else FITTED_STRENGTH
        lookup.add_grid()
        self._lookup = lookup
        self._pattern = Pattern(_bayer_matrix(), strength)

    def apply(self, pixels: Packed) -> Packed:
        entries = np.empty(pixels.shape, np.uint8)

        def dither_strip(rows: slice) -> None:
            cache = MixCache(self._mix_size())
            kernel.dither(pixels[rows], rows.start, self._lookup, self._pattern, cache, entries[rows])

        parallel.run(dither_strip, dither_strips(*pixels.shape))
        return self._lookup.entries[entries]

    def _mix_size(self) -> int:
        if len(self._lookup.entries) <= TINY_PALETTE:
            return TINY_PALETTE_MIX_SIZE
        if self._lookup.mixes_inks:
            return INK_MIX_SIZE
        return USUAL_MIX_SIZE


def _bayer_matrix() -> Uint8s:
    """Return Bayer's thresholds, in which each doubling of the side interleaves four copies of the last matrix."""
    matrix = np.zeros((1, 1), np.uint8)
    while len(matrix) < MATRIX_SIDE:
        base = 4 * matrix
        matrix = np.block([[base, base + 2], [base + 3, base + 1]])
    return matrix
