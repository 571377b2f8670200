"""The remap for LZW: it takes strings from the coder's own dictionary, for the least error plus a rate times bits."""

from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image.codecs.gif import dictionary_size
from quantize.image.frames import Packed
from quantize.image.remap.diffusion import Tradeoff
from quantize.image.remap.lookup import PaletteLookup
from quantize.kernels.image import lzw_search

# All codes cost about the same, so a string gains by the pixels that it covers. Each is taken to cost otherwise so many
# times its nearest entry's error, and these bits: for each bit of an index, or in all where it could be kept.
USUAL_ERRORS, USUAL_BITS, KEEP_BITS = 1.1, 0.4, 1.5
# By effort: a string is followed until it is this many bits' worth behind the best; its first pixel may be 0.6 of that.
PATIENCE, FIRST_SHARE = {"fast": 2.5, "default": 3.8, "best": 9}, 0.6
# Threads take a strip each, and each strip begins a dictionary. One holds about 25,000 pixels, so that costs little.
FIRST_STRIP_PIXELS, STRIP_PIXELS, MIN_STRIP_ROWS = 20_000, 150_000, 32
GRAPHIC_STRIP_PIXELS = 400_000  # a graphic's strings are far longer
SCRATCH_ROWS = 10


class SearchParams(NamedTuple):
    """The kernel's settings. Prices are bits times the rate."""

    strength: float
    max_error: float  # that a pixel passes on
    usual_errors: float
    usual_price: float
    keep_price: float
    patience: float
    first_patience: float
    n_strings: int  # that the dictionary takes before it is cleared


def search_strings(
    pixels: Packed,
    shown: Packed,
    weights: Float32s,
    lookup: PaletteLookup,
    tradeoff: Tradeoff,
    effort: str,
    graphic: bool,
) -> tuple[Uint8s, Uint8s]:
    """The lookup's entry for each pixel, and where strings break. All arrays are (height, width).

    The transparent entry keeps what is `shown`. A pixel of weight 0 gets exactly its color.
    """
    (height, width), rate = pixels.shape, tradeoff.rate
    params = SearchParams(
        float(tradeoff.rough_strengths[0] + tradeoff.smooth_strengths[0]) / 2,
        tradeoff.max_inherited_error,
        USUAL_ERRORS,
        rate * USUAL_BITS * max(np.log2(len(lookup.entries)), 1),
        rate * KEEP_BITS * max(np.log2(len(lookup.entries)), 1) / 8,
        rate * PATIENCE[effort],
        rate * PATIENCE[effort] * FIRST_SHARE,
        dictionary_size(lookup.n_slots),
    )
    entries, breaks = np.empty(pixels.shape, np.uint8), np.zeros(pixels.shape, np.uint8)

    def search(rows: slice) -> None:
        scratch = np.empty((SCRATCH_ROWS, entries[rows].size + width), np.float32)
        inputs = pixels[rows].ravel(), shown[rows].ravel(), weights[rows].ravel()
        lzw_search.search(*inputs, lookup, params, scratch, entries[rows].ravel(), breaks[rows].ravel())

    n_strips = 2 * -(-pixels.size // (2 * STRIP_PIXELS)) if pixels.size >= 2 * FIRST_STRIP_PIXELS else 1
    n_strips = -(-pixels.size // GRAPHIC_STRIP_PIXELS) if graphic else n_strips
    parallel.run(search, parallel.spans(height, max(-(-height // n_strips), MIN_STRIP_ROWS)))
    return entries, breaks
