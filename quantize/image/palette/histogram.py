"""An image as weighted colors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Floats
from quantize.image.frames import NO_COLORS, Packed, pack, unpack
from quantize.image.palette.settings import PaletteSettings
from quantize.image.texture import BLOCK, Texture, line_colors
from quantize.kernels.image import histogram as kernel

# The sums of one bin, as the kernel's struct has them. `coverage` is weight * alpha, and `levels` that * RGB.
BIN = np.dtype([("weight", "f8"), ("coverage", "f8"), ("levels", "f8", 3), ("pixels", "f8")])
_BIN_FLOATS = BIN.itemsize // 8

# The most bins, by default and at the best effort. More cost time; dithering hides what coarser ones lose.
DITHERED_BINS, UNDITHERED_BINS = (10_000, 40_000), (60_000, 250_000)
EXACT_BINS = 1 << 24  # a promise about error needs every color
# A dithered photograph is counted on every nth pixel, where n grows with the square root of its size.
PIXELS_PER_SUBSAMPLING, MAX_SUBSAMPLING = 1e5, 8
# A still is counted in two shards from the first size, and in eight from the second. Each must be merged afterwards.
TWO_SHARD_PIXELS, EIGHT_SHARD_PIXELS = 1 << 16, 1 << 23
SMALL_TABLE_BINS = 1 << 16  # a hash table up to here stays in cache, so it can afford to be a quarter full

# A flat color is only a band of a slow gradient if two or more others, of an eighth its area, lie within two levels.
BAND_NEIGHBORS, BAND_AREA_RATIO, BAND_LEVELS = 2, 8, 2
MAX_FLAT_COLORS, MAX_SOLIDS = 1024, 256  # the largest that are looked at, and that are kept

_UNWEIGHTED = np.empty((0, 0), np.float32)


class Histogram(NamedTuple):
    """Bins of color, as fine as their number allows. Histograms add."""

    keys: Packed  # (bins,)
    sums: Floats  # (bins, 6): a BIN in each row
    level: int  # how many low bits of color a bin ignores; 0 when every bin is one color
    n_transparent: int  # pixels, which no bin holds
    flat_colors: Packed  # colors that fill blocks of 4 x 4, or draw thin lines
    flat_areas: Floats  # (flat colors, 3): their pixels in such blocks, in patches of 8 x 8, and about in lines
    animated: bool = False  # some of the pixels are an animation's

    @property
    def weights(self) -> Floats:
        return np.ascontiguousarray(self.sums.view(BIN)["weight"][:, 0])

    @property
    def counts(self) -> Floats:
        return np.ascontiguousarray(self.sums.view(BIN)["pixels"][:, 0])

    def colors(self) -> Packed:
        """Each bin's mean color."""
        if not self.level:
            return self.keys
        bins = self.sums.view(BIN)[:, 0]
        levels = bins["levels"] / bins["coverage"][:, None]
        alphas = bins["coverage"] / bins["weight"]
        means = np.column_stack([levels, alphas])
        return pack(np.rint(means).astype(np.uint8))

    def solids(self) -> tuple[Packed, Floats]:
        """The colors of flat areas, largest first, and their areas in pixels; but not the bands of a gradient."""
        order = np.argsort(-self.flat_areas[:, 0], kind="stable")[:MAX_FLAT_COLORS]
        colors, (areas, patches, _) = self.flat_colors[order], self.flat_areas[order].T
        chosen = np.flatnonzero(patches)[:MAX_SOLIDS]
        near = areas * BAND_AREA_RATIO >= areas[chosen, None]
        for levels in unpack(colors).T.astype(np.int16):
            near &= np.abs(levels - levels[chosen, None]) <= BAND_LEVELS
        chosen = chosen[near.sum(axis=1) - 1 < BAND_NEIGHBORS]
        return colors[chosen], areas[chosen]

    def lines(self) -> Packed:
        """The colors of thin lines, longest first."""
        lengths = self.flat_areas[:, 2]
        return self.flat_colors[np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]]


def count(
    frames: Sequence[tuple[Packed, Texture]], n_frames: int, settings: PaletteSettings, sharded: bool = True
) -> list[Histogram]:
    """Histograms whose sum is that of these (height, width) frames, which are some of an image's `n_frames`."""
    height, width = frames[0][0].shape
    size = height * width
    shards = 1 if size < TWO_SHARD_PIXELS or not sharded else 2 if size < EIGHT_SHARD_PIXELS else 8
    subsampling = 1
    if settings.perceptual and settings.params.effort != "best":
        subsampling = min(MAX_SUBSAMPLING, 1 + int((n_frames * size / PIXELS_PER_SUBSAMPLING) ** 0.5))

    def count_shard(job: tuple[Packed, Texture, slice]) -> Histogram:
        pixels, texture, rows = job
        slots, keys, sums = _empty_table(min(_capacity(settings), (rows.stop - rows.start) * width))
        weights = texture.weights if settings.perceptual else _UNWEIGHTED
        found, level, n_transparent = kernel.count_colors(
            pixels, rows.start, rows.stop, weights, subsampling, slots, keys, sums
        )
        blocks = texture.flat_colors[rows.start // BLOCK : None if rows.stop == height else rows.stop // BLOCK]
        return Histogram(
            keys[:found], sums[:found], level, n_transparent, *_flat_areas(blocks, *line_colors(pixels, rows))
        )

    spans = parallel.spans(height, -(-height // shards))
    return parallel.run(count_shard, [(pixels, texture, rows) for pixels, texture in frames for rows in spans])


def solids_of(blocks: Packed) -> Packed:
    """The colors of flat areas, as `Histogram.solids` has them, from a texture's `flat_colors`."""
    flats = _flat_areas(blocks, NO_COLORS, np.empty(0))
    return Histogram(NO_COLORS, np.empty((0, _BIN_FLOATS)), 0, 0, *flats).solids()[0]


def add(parts: Sequence[Histogram], settings: PaletteSettings) -> Histogram:
    if len(parts) == 1:
        return parts[0]
    more_keys, more_sums = np.concatenate([part.keys for part in parts]), np.concatenate([part.sums for part in parts])
    slots, keys, sums = _empty_table(min(_capacity(settings), len(more_keys)))
    found, level = kernel.merge_bins(more_keys, more_sums, max(part.level for part in parts), slots, keys, sums)
    flat_colors, inverse = np.unique(np.concatenate([part.flat_colors for part in parts]), return_inverse=True)
    flat_areas = np.zeros((len(flat_colors), 3))
    np.add.at(flat_areas, inverse, np.concatenate([part.flat_areas for part in parts]))
    n_transparent = sum(part.n_transparent for part in parts)
    return Histogram(
        keys[:found], sums[:found], level, n_transparent, flat_colors, flat_areas, any(part.animated for part in parts)
    )


def _capacity(settings: PaletteSettings) -> int:
    if settings.params.max_error is not None:
        return EXACT_BINS
    return (UNDITHERED_BINS if not settings.dithered else DITHERED_BINS)[settings.params.effort == "best"]


def _empty_table(bins: int) -> tuple[NDArray[np.int32], Packed, Floats]:
    """The kernel's slots, keys and sums, with room for one bin too many."""
    slots = np.empty(1 << (bins.bit_length() + (2 if bins < SMALL_TABLE_BINS else 1)), np.int32)
    return slots, np.empty(bins + 1, np.uint32), np.empty((bins + 1, _BIN_FLOATS))


def _flat_areas(blocks: Packed, lines: Packed, lengths: Floats) -> tuple[Packed, Floats]:
    """The distinct colors of flat blocks and of lines, and their `flat_areas`."""
    corner = blocks[:-1, :-1]
    in_patch = (corner != 0) & (corner == blocks[1:, :-1]) & (corner == blocks[:-1, 1:]) & (corner == blocks[1:, 1:])
    found = [np.unique(some, return_counts=True) for some in (blocks[blocks != 0], corner[in_patch])]
    colors = np.unique(np.concatenate([found[0][0], lines]), return_counts=True)[0]  # which sorts, and is the quickest
    areas = np.zeros((len(colors), 3))
    for column, (some, n_blocks) in enumerate(found):
        areas[np.searchsorted(colors, some), column] = BLOCK**2 * n_blocks
    areas[:, 2] = np.bincount(np.searchsorted(colors, lines), lengths, len(colors))
    return colors, areas
