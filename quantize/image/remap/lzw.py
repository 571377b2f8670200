"""The lossy remap for GIFs. It takes strings from LZW's own dictionary, for the least error plus a rate times bits.

This file cuts a frame into strips and sets up the kernel. kernels/image/lzw_search.py explains the method.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.cluster.params import Effort
from quantize.image.codecs.costs import BitCosts
from quantize.image.codecs.gif_lzw import dictionary_size
from quantize.image.frames import Packed
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.remap.remapper import Backdrop
from quantize.image.remap.tradeoff import Tradeoff
from quantize.image.texture import Texture, by_pixel
from quantize.kernels.image import lzw_search as kernel

# All codes cost about the same, so a string gains by the pixels that it covers. These say what each of those pixels
# would usually cost in some later string.
USUAL_ERROR_FACTOR = 1.1  # times the error of its nearest entry
USUAL_BITS = 0.365  # for each bit of an index
KEEP_BITS = 0.2  # for each bit of an index, where the pixel could be kept as it is shown
# With a fine palette, a string's first few pixels may all be taken to lie as far from an entry as the first does.
FIRST_ERROR_PIXELS = 6
FINE_ERROR_BITS = 1.3  # it is fine if it was fitted, and its mean error is worth less than this

PATIENCE_BITS = {"fast": 3.5, "default": 5.5, "best": 12}  # a string is followed until it is so far behind the best
FIRST_PIXEL_SHARE = 0.42  # its first pixel alone may be this share of that behind
RUN_SHARE = 0.05  # a run goes on without a search while each pixel costs no more than this share of that

# Threads take a strip each, and each strip begins a dictionary. One holds about 25,000 pixels, so that costs little.
MIN_STRIP_PIXELS = 20_000
MAX_STRIP_PIXELS = 150_000
MAX_GRAPHIC_STRIP_PIXELS = 400_000  # a graphic's strings are far longer
MIN_STRIP_ROWS = 32


class Strip(NamedTuple):
    """The kernel's input: some rows of a frame, laid end to end as (n,) arrays."""

    pixels: Packed
    shown: Packed  # what the transparent entry leaves on the screen
    weights: Float32s  # how much error shows; a pixel of weight 0 gets exactly its color
    width: int


class SearchParams(NamedTuple):
    """The kernel's settings. Prices and patience are bits times the rate."""

    strength: float  # the share of the error that is passed on
    max_error: float  # that a pixel passes on
    usual_error_factor: float
    first_error_pixels: int  # of a string, whose usual error is that of its first
    usual_price: float
    keep_price: float
    patience: float
    first_patience: float
    run_patience: float
    n_strings: int  # that the dictionary takes before it is cleared


class SearchBuffers:
    """The kernel's working memory for one strip. `Line` in lzw_pixels.pxd says what each array holds."""

    def __init__(self, strip: Strip) -> None:
        size = len(strip.pixels) + strip.width  # errors are passed to one more row
        self.targets, self.shown = np.empty((2, size, 4), np.float32)
        self.weights, self.sixteenths = np.empty((2, size), np.float32)
        self.state = np.zeros(kernel.state_bytes(), np.uint8)


class LzwSearch:
    """The `Method` that covers the pixels with LZW's strings, and tells the encoder where each begins."""

    needs_texture = True

    def __init__(
        self, lookup: PaletteLookup, tradeoff: Tradeoff, costs: BitCosts, effort: Effort, *, palette_error: float
    ) -> None:
        self._lookup = lookup
        self._tradeoff = tradeoff
        self._costs = costs
        self._effort = effort
        self._palette_error = palette_error

    def assign(self, targets: Packed, texture: Texture | None, backdrop: Backdrop | None) -> tuple[Uint8s, Uint8s]:
        """Return the entries and the string breaks for (height, width) targets, or for a backdrop's area of them."""
        assert texture is not None
        params = self._params(self._tradeoff.for_frame(texture, self._costs, backdrop))
        weights = by_pixel(texture.weights, targets.shape)
        if backdrop is None:
            shown = np.zeros(targets.shape, np.uint32)
        else:
            weights *= ~backdrop.held
            weights = weights[backdrop.area]
            targets = targets[backdrop.area]
            shown = backdrop.shown[backdrop.area]

        height, width = targets.shape
        entries = np.empty((height, width), np.uint8)
        breaks = np.zeros((height, width), np.uint8)

        def search_strip(rows: slice) -> None:
            strip = Strip(targets[rows].ravel(), shown[rows].ravel(), weights[rows].ravel(), width)
            buffers = SearchBuffers(strip)
            kernel.search_strings(strip, self._lookup, params, buffers, entries[rows].ravel(), breaks[rows].ravel())

        parallel.run(search_strip, _strips(height, width, is_graphic=texture.graphic))
        return entries, breaks

    def _params(self, tradeoff: Tradeoff) -> SearchParams:
        index_bits = max(np.log2(len(self._lookup.entries)), 1)
        patience = tradeoff.rate * PATIENCE_BITS[self._effort]
        is_fine = 0 < self._palette_error < tradeoff.rate * FINE_ERROR_BITS
        return SearchParams(
            strength=float(tradeoff.rough_strengths[0] + tradeoff.smooth_strengths[0]) / 2,  # the mean for lightness
            max_error=tradeoff.max_inherited_error,
            usual_error_factor=USUAL_ERROR_FACTOR,
            first_error_pixels=FIRST_ERROR_PIXELS if is_fine else 1,
            usual_price=tradeoff.rate * USUAL_BITS * index_bits,
            keep_price=tradeoff.rate * KEEP_BITS * index_bits,
            patience=patience,
            first_patience=patience * FIRST_PIXEL_SHARE,
            run_patience=patience * RUN_SHARE,
            n_strings=dictionary_size(self._lookup.n_indices),
        )


def _strips(height: int, width: int, *, is_graphic: bool) -> list[slice]:
    """Return the rows of each strip of a frame."""
    n_pixels = height * width
    if is_graphic:
        n_strips = math.ceil(n_pixels / MAX_GRAPHIC_STRIP_PIXELS)
    elif n_pixels < 2 * MIN_STRIP_PIXELS:
        n_strips = 1
    else:
        n_pairs = math.ceil(n_pixels / (2 * MAX_STRIP_PIXELS))
        n_strips = 2 * n_pairs
    return parallel.spans(height, max(math.ceil(height / n_strips), MIN_STRIP_ROWS))
