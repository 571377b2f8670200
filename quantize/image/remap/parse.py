"""The remap for graphics: a least-cost parse of each row, in rounds that also refit the palette.

A picture's cost is its weighted squared error in XYB, where black to white is about 85, plus a rate times its bits.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Uint8s
from quantize.image.codecs import BitCosts, Codec
from quantize.image.color import XYB
from quantize.image.constants import DEFAULT_LOSSY, MAX_COLORS
from quantize.image.frames import Packed, pack, unpack
from quantize.image.palette.fit import Palette
from quantize.image.remap.entries import USAGE_COLUMNS, Entries, Usage
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.remap.settings import RemapSettings
from quantize.kernels.image import masking
from quantize.kernels.image.parse import parse as parse_rows

# The error that one bit is worth doubles with every 8 of `lossy`, and is 0.037 at 20.
RATE_SCALE, RATE_DOUBLING = 0.008, 8

# Error shows less where the variance of luma passes MASKING, by this power of the kernel's measure; and more in a
# flat stretch, where it would be a blotch.
MASKING, MASKING_POWER, FLAT_WEIGHT = 2e-4, 0.7, 5
TRANSLUCENT_WEIGHT = 3  # a soft shadow shows bands first, and on some ground its error is more than the mean
# The share of the error that is passed on, among edges and in smooth areas, and the share of that which goes right.
ROUGH_STRENGTH, SMOOTH_STRENGTH, RIGHT_SHARE = 0.35, 0.65, 7 / 16
MAX_INHERITED_ERROR = 4  # beyond it, error would smear across edges

# By effort: the rounds, and how many earlier places a copy is sought at, for each of the kernel's two hashes.
ROUNDS, SEARCH_DEPTHS = {"fast": 1, "default": 2, "best": 4}, {"fast": 2, "default": 6, "best": 24}
# At a low rate the second round saves a twentieth of the bytes, which in a larger picture is not worth its time.
TWO_ROUND_PIXELS = 1 << 21
STRIP_PIXELS = 1 << 19  # threads take a strip each, and no copy reaches from one into another
HASH_SLOTS = 1 << 14


class ParseParams(NamedTuple):
    """The kernel's settings. Prices are bits times the rate."""

    weights: Float32s  # by a pixel's masking byte, as are the next two
    right_shares: Float32s
    down_shares: Float32s
    translucent_weight: float
    max_inherited_error: float
    literal_prices: Float32s  # by entry
    length_prices: Float32s  # by a match's length, up to the width
    costs: BitCosts
    rate: float
    search_depth: int


class ParseBuffers:
    """The kernel's working memory for rows of one width. The `Row` struct says what each array holds."""

    def __init__(self, width: int, window: int) -> None:
        self.targets, self.points, self.errors = np.zeros((3, 4 * (width + 2)), np.float32)
        self.weights, self.taps, self.costs = np.zeros((3, width + 1), np.float32)
        self.bounds, self.held_ends, self.free_places = np.zeros((3, width), np.int32)
        self.free_colors = np.empty(width, np.uint32)
        self.tokens = np.zeros(2 * 3 * (width + 1), np.int32)
        self.followed = np.zeros(MAX_COLORS + window + 2, np.uint8)
        self.latest, self.earlier = np.zeros(2 * HASH_SLOTS, np.int32), np.empty(2 << window.bit_length(), np.int32)


class Parser:
    """Parses a still at any `lossy`. The first round only gathers figures, so later calls share the first call's."""

    def __init__(
        self, pixels: Packed, palette: Palette, settings: RemapSettings, codec: Codec, *, refits: bool
    ) -> None:
        assert codec.costs is not None
        self._pixels, self._costs = pixels, codec.costs
        self._palette, self._settings = palette, settings
        self._strips = parallel.spans(len(self._pixels), STRIP_PIXELS, self._pixels.shape[1])
        self._masking = _masking(self._pixels, self._strips)
        self._by_masking = _by_masking(settings)
        self._refits = refits
        self._lookup = PaletteLookup(palette, settings, dithered=False, lossy=True, space=XYB, gridded=False)
        self._first: tuple[Entries, Usage] | None = None

    def parse(self, lossy: float) -> tuple[Uint8s, Palette]:
        """(height, width) indices, and the palette that they now point into. `lossy` is above 0."""
        rate, rounds = RATE_SCALE * (2 ** (lossy / RATE_DOUBLING) - 1), ROUNDS[self._settings.effort]
        if self._pixels.size > TWO_ROUND_PIXELS and lossy <= DEFAULT_LOSSY and self._settings.effort == "default":
            rounds = 1
        entries, usage = Entries.of(self._lookup, self._palette.n_supplied, self._refits), None
        if rounds > 1:
            self._first = self._first or (entries, self._round(entries, None, rate)[1])
            entries, usage = self._first
        for _ in range(max(rounds - 1, 1)):
            if usage is not None:
                entries, usage = entries.refitted(usage, rate, self._costs(len(entries.colors)).entry_bits)
            numbers, usage = self._round(entries, usage, rate)
        assert usage is not None
        if not self._refits:
            return renumber(numbers, entries.indices), self._palette
        colors, table = entries.moved(usage).in_file_order(usage, pack(self._palette.colors), self._palette.n_supplied)
        return renumber(numbers, table), self._palette._replace(colors=unpack(colors), exact=False)

    def _round(self, entries: Entries, last: Usage | None, rate: float) -> tuple[Uint8s, Usage]:
        """Each pixel's entry, with literals priced by their `last` use."""
        n_entries, width = len(entries.colors), self._pixels.shape[1]
        costs = self._costs(n_entries)
        bits = np.full(n_entries, math.log2(n_entries)) if last is None else last.literal_bits(costs.entry_bits)
        params = ParseParams(
            *self._by_masking,
            TRANSLUCENT_WEIGHT,
            MAX_INHERITED_ERROR,
            (rate * bits).astype(np.float32),
            (rate * _length_bits(width, costs)).astype(np.float32),
            costs,
            rate,
            SEARCH_DEPTHS[self._settings.effort],
        )
        lookup, out = entries.as_lookup(self._lookup), np.empty(self._pixels.shape, np.uint8)

        def parse_strip(rows: slice) -> Usage:
            totals, buffers = np.zeros((n_entries, USAGE_COLUMNS)), ParseBuffers(width, costs.window)
            return Usage(
                totals, parse_rows(self._pixels[rows], self._masking[rows], lookup, params, buffers, out[rows], totals)
            )

        totals, counts = zip(*parallel.run(parse_strip, self._strips), strict=True)
        return out, Usage(np.sum(totals, axis=0), sum(counts))


def _masking(pixels: Packed, strips: list[slice]) -> Uint8s:
    out = np.empty(pixels.shape, np.uint8)

    def measure(rows: slice) -> None:
        masking.weigh(pixels, rows.start, rows.stop, MASKING, np.empty(2 * (pixels.shape[1] + 4), np.float32), out)

    parallel.run(measure, strips)
    return out


def _by_masking(settings: RemapSettings) -> tuple[Float32s, Float32s, Float32s]:
    """For each value of a masking byte: the weight of error, and the shares of it that go right and come from above."""
    flat, level = np.divmod(np.arange(256), 128)
    calm = (level + 0.5) / 127.5
    strength = 0.0 if settings.dither == "none" else settings.dither_strength
    shares = (
        ROUGH_STRENGTH + (SMOOTH_STRENGTH - ROUGH_STRENGTH) * calm**2 if strength is None else np.full(256, strength)
    )
    weights = calm**MASKING_POWER * np.where(flat, FLAT_WEIGHT, 1)
    weights, right, down = np.array([weights, shares * RIGHT_SHARE, shares * (1 - RIGHT_SHARE)], np.float32)
    return weights, right, down


def _length_bits(width: int, costs: BitCosts) -> Floats:
    """What a match's length adds to its bits, for each length from 0 to `width`. It is three bytes at least."""
    lengths = np.arange(width + 1) / costs.pixels_per_byte
    return np.where(lengths >= 3, np.log2(lengths.clip(3, costs.longest_match) / 3), np.inf)
