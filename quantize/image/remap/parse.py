"""The lossy remap for graphics: a least-cost parse of each row, in rounds that also refit the palette.

"Parse" is compression's word, as in an optimal LZ77 parse: the cutting of data into literals and matches for the fewest
bits. Here a match need not be exact. A picture's cost is its weighted squared error in XYB, where black to white is
about 85, plus a rate times its bits. kernels/image/parse_row.py explains the search.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Uint8s
from quantize.image.codecs.base import Codec
from quantize.image.codecs.costs import BitCosts
from quantize.image.color import XYB
from quantize.image.constants import DEFAULT_LOSSY, MAX_COLORS
from quantize.image.frames import Packed, pack, unpack
from quantize.image.palette.palette import Palette
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.remap.refit import N_USAGE_COLUMNS, Usage, WorkingPalette
from quantize.image.remap.settings import RemapSettings
from quantize.image.texture import BLOCK
from quantize.kernels.image import masking
from quantize.kernels.image import parse as kernel

# The rate is the error that one bit is worth. It is 0.037 at a `lossy` of 20.
RATE_SCALE = 0.008
RATE_DOUBLING = 8  # it about doubles with every so many steps of `lossy`

# How much an error shows; see kernels/image/masking.py.
MASKING_VARIANCE = 2e-4  # it shows less where the variance of luma passes this
MASKING_POWER = 0.7  # its weight is this power of the kernel's visibility
MASKING_RADIUS = 2  # of the kernel's window
VISIBILITY_LEVELS = 128  # in the low bits of a masking byte
FLAT_WEIGHT = 5  # in a flat stretch it would be a blotch
TRANSLUCENT_WEIGHT = 3  # a soft shadow shows bands first, and on some ground its error is more than the mean

# A strength is the share of the error that is passed on.
ROUGH_STRENGTH = 0.35  # among edges
SMOOTH_STRENGTH = 0.65
RIGHT_SHARE = 7 / 16  # of what is passed on, as Floyd and Steinberg have it; the rest goes down
MAX_INHERITED_ERROR = 4  # beyond it, error would smear across edges

ROUNDS = {"fast": 1, "default": 2, "best": 4}
# At a low rate the second round saves a twentieth of the bytes, which in a larger picture is not worth its time.
MAX_TWO_ROUND_PIXELS = 1 << 21
SEARCH_DEPTHS = {"fast": 2, "default": 6, "best": 24}  # the earlier places that are tried in each hash chain

STRIP_PIXELS = 1 << 19  # threads take a strip each, and no copy reaches from one into another
PHOTO_STRIP_PIXELS = 1 << 18  # a picture that is no graphic takes longer, and has less to copy
MIN_MATCH_BYTES = 3  # deflate has no shorter match
N_HASH_CHAINS = 2
HASH_SLOTS = 1 << 14  # see HASH_BITS in parse_search.pxd

_NO_EMPHASIS = np.empty((0, 0), np.float32)


class Strip(NamedTuple):
    """The kernel's input: some rows of a still."""

    pixels: Packed  # (rows, width)
    masking: Uint8s  # (rows, width); see kernels/image/masking.py
    emphasis: Float32s  # (rows, blocks across), or empty


class MaskingTables(NamedTuple):
    """What each of the 256 values of a pixel's masking byte means."""

    weights: Float32s  # of the pixel's error
    right_shares: Float32s  # the share of its error that goes to the right
    down_shares: Float32s  # the share of the error above that comes down to it


class ParseParams(NamedTuple):
    """The kernel's settings. Prices are bits times the rate."""

    by_masking: MaskingTables
    translucent_weight: float
    max_inherited_error: float
    literal_prices: Float32s  # by entry
    length_prices: Float32s  # by a match's length, up to the width
    costs: BitCosts
    rate: float
    search_depth: int


class ParseBuffers:
    """The kernel's working memory for one strip. The structs in parse_state.pxd and parse.py describe the arrays."""

    def __init__(self, width: int, window: int, n_entries: int) -> None:
        self.targets, self.errors, self.free_colors = np.zeros((3, width + 2, 4), np.float32)
        self.weights, self.right_shares, self.path_costs = np.zeros((3, width + 1), np.float32)
        self.constraints, self.held_stops, self.free_xs = np.zeros((3, width), np.int32)
        self.free_pixels = np.empty(width, np.uint32)
        self.last_tokens, self.written_tokens, self.traced_tokens = np.zeros((3, width + 1, 2), np.int32)
        self.is_followed = np.zeros(MAX_COLORS + window + 2, np.uint8)  # a flag for each run, and for each distance
        self.latest_places = np.zeros((N_HASH_CHAINS, HASH_SLOTS), np.int32)
        self.earlier_places = np.empty((N_HASH_CHAINS, 1 << window.bit_length()), np.int32)
        self.usage = np.zeros((n_entries, N_USAGE_COLUMNS))


class Parser:
    """Parses one still, at any amount of loss."""

    def __init__(
        self,
        pixels: Packed,
        palette: Palette,
        settings: RemapSettings,
        codec: Codec,
        *,
        refits: bool,
        is_graphic: bool = True,
        emphasis: Float32s | None = None,
    ) -> None:
        """`pixels` are (height, width), and `emphasis` is as in `Texture`.

        With `refits`, the entries may move, merge and change their order.
        """
        assert codec.costs is not None
        height, width = pixels.shape
        self._pixels = pixels
        self._palette = palette
        self._effort = settings.effort
        self._costs_for = codec.costs
        self._refits = refits
        self._is_graphic = is_graphic
        self._strips = parallel.spans(height, STRIP_PIXELS if is_graphic else PHOTO_STRIP_PIXELS, width)
        self._masking = _measure_masking(pixels, self._strips)
        self._emphasis = _NO_EMPHASIS if emphasis is None else emphasis.repeat(BLOCK, axis=0)
        self._by_masking = _masking_tables(settings)
        lookup = PaletteLookup(palette, settings, dithered=False, has_loss=True, space=XYB)
        self._first_palette = WorkingPalette.of(lookup, palette.n_supplied, refits=refits)
        self._first_usage: Usage | None = None

    def parse(self, lossy: float) -> tuple[Uint8s, Palette]:
        """Return (height, width) indices, and the palette that they point into. `lossy` must be above 0."""
        rate = RATE_SCALE * (2 ** (lossy / RATE_DOUBLING) - 1)
        n_rounds = self._n_rounds(lossy)
        working = self._first_palette
        if n_rounds == 1:
            entries, usage = self._parse_once(working, rate, last_usage=None)
        else:
            usage = self._usage_of_first_round(rate)
            for _ in range(n_rounds - 1):
                entry_bits = self._costs_for(len(working.entries)).entry_bits
                working, usage = working.refitted(usage, rate, entry_bits)
                entries, usage = self._parse_once(working, rate, last_usage=usage)

        if not self._refits:
            return renumber(entries, working.indices), self._palette
        supplied = pack(self._palette.colors)[: self._palette.n_supplied]
        colors, indices = working.moved(usage).in_file_order(usage, supplied, by_lightness=not self._is_graphic)
        return renumber(entries, indices), self._palette._replace(colors=unpack(colors), exact=False)

    def _n_rounds(self, lossy: float) -> int:
        if self._effort == "default" and lossy <= DEFAULT_LOSSY and self._pixels.size > MAX_TWO_ROUND_PIXELS:
            return 1
        return ROUNDS[self._effort]

    def _usage_of_first_round(self, rate: float) -> Usage:
        """Return the figures that a first round gathers. Later calls share the first call's, whatever their rate."""
        if self._first_usage is None:
            # Distant copies take a third of the time, and outside graphics they hardly change these figures.
            _, self._first_usage = self._parse_once(
                self._first_palette, rate, last_usage=None, copies_far=self._is_graphic
            )
        return self._first_usage

    def _parse_once(
        self, working: WorkingPalette, rate: float, last_usage: Usage | None, *, copies_far: bool = True
    ) -> tuple[Uint8s, Usage]:
        """Return each pixel's entry after one round, and how the entries were used. `last_usage` prices literals."""
        width = self._pixels.shape[1]
        n_entries = len(working.entries)
        costs = self._costs_for(n_entries)
        if last_usage is None:
            literal_bits = np.full(n_entries, math.log2(n_entries))
        else:
            literal_bits = last_usage.literal_bits(costs.entry_bits)
        params = ParseParams(
            by_masking=self._by_masking,
            translucent_weight=TRANSLUCENT_WEIGHT,
            max_inherited_error=MAX_INHERITED_ERROR,
            literal_prices=(rate * literal_bits).astype(np.float32),
            length_prices=(rate * _length_bits(width, costs)).astype(np.float32),
            costs=costs,
            rate=rate,
            search_depth=SEARCH_DEPTHS[self._effort] if copies_far else 0,
        )
        lookup = working.lookup()
        entries = np.empty(self._pixels.shape, np.uint8)

        def parse_strip(rows: slice) -> Usage:
            buffers = ParseBuffers(width, costs.window, n_entries)
            strip = Strip(self._pixels[rows], self._masking[rows], self._emphasis[rows])
            n_tokens = kernel.parse(strip, lookup, params, buffers, entries[rows])
            return Usage(buffers.usage, n_tokens)

        usages = parallel.run(parse_strip, self._strips)
        totals = np.sum([usage.totals for usage in usages], axis=0)
        return entries, Usage(totals, sum(usage.n_tokens for usage in usages))


def _measure_masking(pixels: Packed, strips: list[slice]) -> Uint8s:
    """Return the masking byte of each of (height, width) pixels."""
    masking_bytes = np.empty(pixels.shape, np.uint8)

    def measure_strip(rows: slice) -> None:
        scratch = np.empty((2, pixels.shape[1] + 2 * MASKING_RADIUS), np.float32)
        masking.measure(pixels, rows.start, rows.stop, MASKING_VARIANCE, scratch, masking_bytes)

    parallel.run(measure_strip, strips)
    return masking_bytes


def _masking_tables(settings: RemapSettings) -> MaskingTables:
    """Return the tables for these settings. Where error shows more, it weighs more, and more of it is passed on."""
    is_flat, level = np.divmod(np.arange(256), VISIBILITY_LEVELS)
    visibility = (level + 0.5) / (VISIBILITY_LEVELS - 0.5)  # up to 1; the kernel rounds its levels down
    weights = visibility**MASKING_POWER * np.where(is_flat, FLAT_WEIGHT, 1)

    if settings.dither == "none":
        strengths = np.zeros_like(visibility)
    elif settings.dither_strength is not None:
        strengths = np.full_like(visibility, settings.dither_strength)
    else:
        strengths = ROUGH_STRENGTH + (SMOOTH_STRENGTH - ROUGH_STRENGTH) * visibility**2
    return MaskingTables(
        weights=weights.astype(np.float32),
        right_shares=(strengths * RIGHT_SHARE).astype(np.float32),
        down_shares=(strengths * (1 - RIGHT_SHARE)).astype(np.float32),
    )


def _length_bits(width: int, costs: BitCosts) -> Floats:
    """Return what a match's length adds to its bits, for each length from 0 to `width`. Too short a one is infinite."""
    n_bytes = np.arange(width + 1) / costs.pixels_per_byte
    bits = np.log2(n_bytes.clip(MIN_MATCH_BYTES, costs.longest_match) / MIN_MATCH_BYTES)
    return np.where(n_bytes >= MIN_MATCH_BYTES, bits, np.inf)
