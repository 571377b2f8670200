"""Error diffusion that also weighs the bits that each choice will cost.

Errors here are in units in which black to white is 100, whatever the working space is.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image.codecs import BitCosts
from quantize.image.color import normalized_error
from quantize.image.frames import Packed
from quantize.image.options import MAX_COLORS, ImageOptions
from quantize.image.remap.lookup import PaletteLookup, strips
from quantize.image.texture import BLOCK, Texture
from quantize.kernels import diffusion

# The share of the error that is passed on, for lightness, two axes of chroma and alpha. Less gives less noise and
# fewer bytes, and more gives fewer bands. Smooth areas, where bands show, get more.
STRENGTHS, SMOOTH_STRENGTH = (0.68, 0.7, 0.7, 0.55), 0.87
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
RATE_SCALE, STEEP_FROM, RATE_DOUBLING, ERROR_FLOOR, FLOOR_DOUBLING = 0.0039, 50, 25, 0.1, 8

# How many earlier places a match is sought at. Graphics repeat themselves and take few tokens, so it is cheap there.
GRAPHIC_SEARCH_DEPTH, BEST_SEARCH_DEPTH = 8, 32
WARM_UP_ROWS, INK_WARM_UP_ROWS = 4, 16  # that a strip dithers above its own and throws away, so that no seam shows
ROW_PADDING = 32  # the kernel writes whole blocks, and a little past the end of a row

_NOTHING_HELD = np.empty((0, 0), np.int16)


class DiffusionParams(NamedTuple):
    """The kernel's settings, in the units of the lookup's space."""

    rough_strengths: Float32s  # (4,), as is the next
    smooth_strengths: Float32s
    max_inherited_error: float
    smooth_caution: float
    costs: BitCosts
    rate: float  # the weighted squared error that one bit is worth
    search_depth: int  # 0 or a power of two


class RowBuffers:
    """The kernel's working memory for rows of one width. The `Row` struct says what each array holds."""

    def __init__(self, width: int, search_depth: int) -> None:
        self.targets, self.errors = np.zeros((2, 4 * (width + ROW_PADDING)), np.float32)
        self.weights, self.usual, self.costs, self.taps, self.cautions = np.zeros((5, width + ROW_PADDING), np.float32)
        self.bounds = np.empty(width, np.int32)
        self.run_counts = np.zeros(MAX_COLORS, np.int32)
        self.run_starts = np.zeros((MAX_COLORS, max(search_depth, 1), 2), np.int32)


class Diffuser:
    """Remaps an image's frames in order. A pixel that has not changed keeps its entry, so that nothing flickers."""

    def __init__(
        self, lookup: PaletteLookup, error: float, costs: BitCosts, options: ImageOptions, lossy: float, diffuses: bool
    ) -> None:
        """`error` is the palette's mean squared error in the working space. Unless it `diffuses`, it only trades."""
        self._lookup, self._best = lookup, options.effort == "best"
        self._first: tuple[Packed, Uint8s] | None = None  # pixels and their entries, as is the next
        self._last: tuple[Packed, Uint8s] | None = None
        unit, error = lookup.space.span / 100, normalized_error(error, options)
        care = min(error / VISIBLE_ERROR, 1) * _fade(lossy, CARE_FADES)
        strength = options.dither_strength if diffuses else 0.0
        if strength is None and not lookup.supplied:
            smooth = [usual + care * (SMOOTH_STRENGTH - usual) for usual in STRENGTHS]
            strengths = np.array([STRENGTHS, smooth], np.float32) * np.float32(_fade(lossy, DITHERING_FADES))
        else:
            strengths = np.full((2, 4), 1 if strength is None else strength, np.float32)
        limit = SUPPLIED_ERROR_LIMIT if lookup.supplied else FITTED_RMS_ERRORS * math.sqrt(error) + 1
        limit = INK_ERROR_LIMIT if lookup.mixes_inks else limit
        rate = _rate(lossy, error) * costs.literal_bits * unit**2
        self._params = DiffusionParams(
            strengths[0], strengths[1], unit * limit, SMOOTH_CAUTION * care**2, costs, rate, 0
        )

    def next_frame(self, pixels: Packed, targets: Packed, texture: Texture) -> Uint8s:
        """The lookup's entry for each of the next frame's (height, width) `pixels`, aiming at `targets`."""
        height, width = pixels.shape
        out, held = np.empty(pixels.shape, np.uint8), self._held(pixels)
        rate = self._params.rate * float(texture.weights.mean())
        depth = 0 if not rate else BEST_SEARCH_DEPTH if self._best else GRAPHIC_SEARCH_DEPTH * texture.graphic
        params = self._params._replace(rate=rate, search_depth=depth)

        def diffuse_strip(rows: slice) -> None:
            top = max(rows.start - (INK_WARM_UP_ROWS if self._lookup.mixes_inks else WARM_UP_ROWS), 0)
            strip, weights = np.empty((rows.stop - top, width), np.uint8), texture.weights[top // BLOCK :]
            buffers, span = RowBuffers(width, depth), slice(top, rows.stop)
            diffusion.diffuse(targets[span], self._lookup, held[span], weights, params, buffers, strip)
            out[rows] = strip[rows.start - top :]

        parallel.run(diffuse_strip, strips(height, width))
        self._first, self._last = self._first or (pixels, out), (pixels, out)
        return out

    def _held(self, pixels: Packed) -> NDArray[np.int16]:
        """The entry of each pixel that is as in the last frame, or in the first, which follows the last; else -1."""
        if self._first is None or self._last is None:
            return _NOTHING_HELD
        held = np.where(pixels == self._last[0], self._last[1], np.int16(-1))
        np.copyto(held, self._first[1], where=pixels == self._first[0])
        return held


def _fade(lossy: float, span: tuple[int, int]) -> float:
    """1 up to the start of the span, 0 from its end, and linear between."""
    return min(max((span[1] - lossy) / (span[1] - span[0]), 0), 1)


def _rate(lossy: float, error: float) -> float:
    """The squared error that one bit is worth, for each bit of a literal, given the palette's own error."""
    excess = max(lossy - STEEP_FROM, 0)
    return RATE_SCALE * lossy * 2 ** (excess / RATE_DOUBLING) * (error + ERROR_FLOOR * 2 ** (excess / FLOOR_DOUBLING))
