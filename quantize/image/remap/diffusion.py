"""Error diffusion that also weighs the bits that each choice will cost.

Errors here are in units in which black to white is 100, whatever the working space is.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image.codecs import BitCosts
from quantize.image.color import normalized_error
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import Packed
from quantize.image.remap.lookup import PaletteLookup, strips
from quantize.image.remap.settings import RemapSettings
from quantize.image.texture import BLOCK, Texture
from quantize.kernels.image import diffusion

# The share of the error that is passed on, for lightness, two axes of chroma and alpha. Less gives less noise and
# fewer bytes, and more gives fewer bands. Smooth areas, where bands show, get more.
STRENGTHS, SMOOTH_STRENGTH = (0.68, 0.7, 0.7, 0.55), 0.87
MIXING_STRENGTHS = 0.74, 0.94, 0.94, 0.55  # for a small palette, whose colors are mostly mixes
SMOOTH_CAUTION = 3  # in smooth areas, a match also pays this many times its error, since it would show as a streak
# Smooth areas get that care in full once the palette's mean squared error is this large, and so is visible.
VISIBLE_ERROR = 0.45
# As `lossy` crosses the first range, that care fades out. Across the second, so does dithering itself.
CARE_FADES, DITHERING_FADES = (20, 60), (60, 90)

# The most error that a pixel takes from the row above. Beyond it, error would smear across edges. A fitted palette's
# limit is so many of its RMS errors, plus one.
INK_ERROR_LIMIT, SUPPLIED_ERROR_LIMIT, FITTED_RMS_ERRORS = 100, 12, 3

# One bit is worth RATE_SCALE of the palette's error for each step of `lossy`, and past STEEP_FROM that doubles every
# 25 as well. A palette that is nearly exact must give way too in the end, so a floor is added to its error, which
# from there doubles every 8.
RATE_SCALE, STEEP_FROM, RATE_DOUBLING, ERROR_FLOOR, FLOOR_DOUBLING = 0.0041, 50, 25, 0.1, 8

# How many earlier places a match is sought at. Graphics repeat themselves and take few tokens, so it is cheap there.
GRAPHIC_SEARCH_DEPTH, BEST_SEARCH_DEPTH = 8, 32
WARM_UP_ROWS, INK_WARM_UP_ROWS = 4, 16  # that a strip dithers above its own and throws away, so that no seam shows
ROW_PADDING = 32  # the kernel writes whole blocks, and a little past the end of a row

_NOTHING_HELD, _NOTHING_SHOWN = np.empty((0, 0), np.int16), np.empty((0, 0), np.uint32)


class Tradeoff(NamedTuple):
    """How much error is passed on, and what a bit is worth, in the units of the lookup's space."""

    rough_strengths: Float32s  # (4,), as is the next
    smooth_strengths: Float32s
    max_inherited_error: float
    smooth_caution: float
    rate: float  # the weighted squared error that one bit is worth

    @staticmethod
    def of(
        lookup: PaletteLookup, error: float, settings: RemapSettings, lossy: float, diffuses: bool, fades: bool
    ) -> Tradeoff:
        """`error` is the palette's mean squared error in the working space. Unless it `diffuses`, it only trades.

        If it `fades`, dithering gives way to a high `lossy`. That saves deflate bytes, and LZW none.
        """
        unit, error = lookup.space.span / 100, normalized_error(error, settings.space)
        care = min(error / VISIBLE_ERROR, 1) * _fade(lossy, CARE_FADES)
        strength = settings.dither_strength if diffuses else 0.0
        if strength is None and not lookup.supplied:
            rough = np.add(STRENGTHS, lookup.mixing * np.subtract(MIXING_STRENGTHS, STRENGTHS))
            smooth = rough + care * (SMOOTH_STRENGTH - rough).clip(0)
            strengths = np.array([rough, smooth], np.float32) * np.float32(_fade(lossy * fades, DITHERING_FADES))
        else:
            strengths = np.full((2, 4), 1 if strength is None else strength, np.float32)
        limit = SUPPLIED_ERROR_LIMIT if lookup.supplied else FITTED_RMS_ERRORS * math.sqrt(error) + 1
        limit = INK_ERROR_LIMIT if lookup.mixes_inks else limit
        caution = SMOOTH_CAUTION * care**2
        return Tradeoff(strengths[0], strengths[1], unit * limit, caution, _rate(lossy, error) * unit**2)

    def in_still(self, texture: Texture, costs: BitCosts) -> Tradeoff:
        return self._replace(rate=self.rate * costs.literal_bits * float(texture.weights.mean()))

    def in_motion(self, rate: float, lookup: PaletteLookup) -> Tradeoff:
        """An animation has its own rate, and its weights hold lifetimes, so they do not tell smooth areas."""
        rate *= (lookup.space.span / 100) ** 2
        return self._replace(smooth_strengths=self.rough_strengths, smooth_caution=0, rate=rate)


class DiffusionParams(NamedTuple):
    """The kernel's settings."""

    tradeoff: Tradeoff
    costs: BitCosts
    search_depth: int  # 0 or a power of two


class RowBuffers:
    """The kernel's working memory for rows of one width. The `Row` struct says what each array holds."""

    def __init__(self, width: int, search_depth: int) -> None:
        self.targets, self.errors, self.shown = np.zeros((3, 4 * (width + ROW_PADDING)), np.float32)
        self.weights, self.usual, self.costs, self.taps, self.cautions = np.zeros((5, width + ROW_PADDING), np.float32)
        self.bounds = np.empty(width, np.int32)
        self.run_counts = np.zeros(MAX_COLORS, np.int32)
        self.run_starts = np.zeros((MAX_COLORS, max(search_depth, 1), 2), np.int32)


def diffuse(
    targets: Packed,
    texture: Texture,
    lookup: PaletteLookup,
    tradeoff: Tradeoff,
    costs: BitCosts,
    effort: str,
    held: NDArray[np.int16] | None,
    shown: Packed | None,
) -> Uint8s:
    """The lookup's entry for each of (height, width) `targets`.

    `held` pins pixels to entries, with -1 for none. Where the screen is `shown`, the transparent entry keeps it.
    """
    (height, width), out = targets.shape, np.empty(targets.shape, np.uint8)
    depth = (
        0 if not tradeoff.rate else BEST_SEARCH_DEPTH if effort == "best" else GRAPHIC_SEARCH_DEPTH * texture.graphic
    )
    params = DiffusionParams(tradeoff, costs, depth)
    pins, screen = _NOTHING_HELD if held is None else held, _NOTHING_SHOWN if shown is None else shown

    def diffuse_strip(rows: slice) -> None:
        top = max(rows.start - (INK_WARM_UP_ROWS if lookup.mixes_inks else WARM_UP_ROWS), 0)
        strip, weights = np.empty((rows.stop - top, width), np.uint8), texture.weights[top // BLOCK :]
        buffers, span = RowBuffers(width, depth), slice(top, rows.stop)
        diffusion.diffuse(targets[span], lookup, pins[span], screen[span], weights, params, buffers, strip)
        out[rows] = strip[rows.start - top :]

    parallel.run(diffuse_strip, strips(height, width))
    return out


def _fade(lossy: float, span: tuple[int, int]) -> float:
    """1 up to the start of the span, 0 from its end, and linear between."""
    return min(max((span[1] - lossy) / (span[1] - span[0]), 0), 1)


def _rate(lossy: float, error: float) -> float:
    """The squared error that one bit is worth, for each bit of a literal, given the palette's own error."""
    excess = max(lossy - STEEP_FROM, 0)
    return RATE_SCALE * lossy * 2 ** (excess / RATE_DOUBLING) * (error + ERROR_FLOOR * 2 ** (excess / FLOOR_DOUBLING))
