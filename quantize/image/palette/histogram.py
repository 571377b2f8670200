"""A picture as weighted colors.

Each color has its own bin while they are few. With more, similar colors share a bin; see kernels.image.histogram.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats
from quantize.image.frames import Packed, pack
from quantize.image.palette.flat_colors import FlatColors
from quantize.image.palette.pixel_art import is_pixel_art
from quantize.image.palette.settings import PaletteSettings
from quantize.image.texture import BLOCK, Texture, find_lines
from quantize.kernels.image import histogram as kernel

# The sums of one bin, as the kernel's struct has them. `coverage` is weight * alpha, and `levels` that * RGB.
BIN = np.dtype([("weight", "f8"), ("coverage", "f8"), ("levels", "f8", (3,)), ("pixels", "f8")])

# The most bins. More cost time, and dithering hides what coarser ones lose.
DITHERED_BINS = 10_000
BEST_DITHERED_BINS = 40_000  # at the best effort
UNDITHERED_BINS = 60_000
BEST_UNDITHERED_BINS = 250_000
EXACT_BINS = 1 << 24  # a promise about error needs every color

# A dithered photograph is counted on every nth pixel, where n grows with the square root of its size.
PIXELS_PER_SUBSAMPLING = 1e5  # the size from which n is 2
MAX_SUBSAMPLING = 8

# From these sizes up, a still is counted in shards. They are few, since each must be merged afterwards.
TWO_SHARD_PIXELS = 1 << 16
EIGHT_SHARD_PIXELS = 1 << 23

PIXEL_ART_SHARE = 2 / 3  # of the pixels of pictures that share a palette; in a set of sprites, some go unrecognized

_UNWEIGHTED = np.empty((0, 0), np.float32)


class Histogram(NamedTuple):
    """Bins of color, as fine as their number allows. Histograms can be added, by `add`."""

    keys: Packed  # (bins,): the bits that a bin's colors share
    sums: Floats  # (bins, 6): a BIN in each row
    level: int  # how many low bits of color a bin ignores; 0 when every bin is one color
    n_transparent: int  # pixels, which no bin holds
    flat_counts: FlatColors
    animated: bool = False  # some of the pixels are an animation's
    n_pixel_art: float = 0  # the visible pixels of those pictures that are pixel art

    @property
    def weights(self) -> Floats:
        """Each bin's weight, in which a pixel counts for as much as its error shows."""
        return np.ascontiguousarray(self._bins["weight"])

    @property
    def counts(self) -> Floats:
        """Each bin's number of pixels."""
        return np.ascontiguousarray(self._bins["pixels"])

    @property
    def is_empty(self) -> bool:
        """Whether there are no visible pixels."""
        return len(self.keys) == 0

    @property
    def is_exact(self) -> bool:
        """Whether every color has a bin of its own, so that the keys are the colors."""
        return self.level == 0

    @property
    def is_pixel_art(self) -> bool:
        """Whether the pictures are mainly pixel art."""
        return self.n_pixel_art > 0 and bool(self.n_pixel_art > PIXEL_ART_SHARE * self.counts.sum())

    def of_picture(self, first_frame: Packed, *, animated: bool) -> Histogram:
        """Return the histogram of one whole picture, marked with its kind. `first_frame` is (height, width)."""
        n_pixel_art = float(self.counts.sum()) if is_pixel_art(first_frame) else 0.0
        return self._replace(animated=animated, n_pixel_art=n_pixel_art)

    def colors(self) -> Packed:
        """Return each bin's mean color."""
        if self.is_exact:
            return self.keys
        bins = self._bins
        levels = bins["levels"] / bins["coverage"][:, None]
        alphas = bins["coverage"] / bins["weight"]
        means = np.column_stack([levels, alphas])
        return pack(np.rint(means).astype(np.uint8))

    @property
    def _bins(self) -> np.ndarray:
        """The sums as (bins,) records of type BIN."""
        return np.frombuffer(self.sums, BIN)  # `view` would have NumPy import ctypes, for 3 ms


class Shard(NamedTuple):
    """Some rows of a frame, which one thread counts."""

    pixels: Packed  # (height, width): the whole frame
    texture: Texture
    rows: slice


def count(
    frames: Sequence[tuple[Packed, Texture]], n_frames: int, settings: PaletteSettings, *, sharded: bool = True
) -> list[Histogram]:
    """Return histograms whose sum is that of these (height, width) frames.

    They are some of a picture's `n_frames`; the more it has, the more sparsely each is counted. Each frame gives one
    histogram or, if it is large and `sharded`, several.
    """
    first_pixels, _ = frames[0]
    height = len(first_pixels)
    n_shards = _n_shards(first_pixels.size) if sharded else 1
    spans = parallel.spans(height, math.ceil(height / n_shards))
    shards = [Shard(pixels, texture, rows) for pixels, texture in frames for rows in spans]
    subsampling = _subsampling(n_frames * first_pixels.size, settings)
    return parallel.run(lambda shard: _count_shard(shard, subsampling, settings), shards)


def add(parts: Sequence[Histogram], settings: PaletteSettings) -> Histogram:
    """Return the sum of some histograms, in bins that are no finer than those of any of them."""
    if len(parts) == 1:
        return parts[0]
    keys = np.concatenate([part.keys for part in parts])
    sums = np.concatenate([part.sums for part in parts])
    table = kernel.BinTable(min(_max_bins(settings), len(keys)))
    kernel.merge_bins(keys, sums, level=max(part.level for part in parts), out=table)
    return Histogram(
        keys=table.keys[: table.n_bins],
        sums=table.sums[: table.n_bins],
        level=table.level,
        n_transparent=sum(part.n_transparent for part in parts),
        flat_counts=FlatColors.total([part.flat_counts for part in parts]),
        animated=any(part.animated for part in parts),
        n_pixel_art=sum(part.n_pixel_art for part in parts),
    )


def _count_shard(shard: Shard, subsampling: int, settings: PaletteSettings) -> Histogram:
    pixels, texture, rows = shard
    table = kernel.BinTable(min(_max_bins(settings), pixels[rows].size))
    weights = texture.weights if settings.perceptual else _UNWEIGHTED
    n_transparent = kernel.count_colors(pixels, rows, block_weights=weights, subsampling=subsampling, out=table)

    # A row of blocks that two shards share belongs to the later one.
    is_last = rows.stop == len(pixels)
    block_rows = slice(rows.start // BLOCK, None if is_last else rows.stop // BLOCK)
    return Histogram(
        keys=table.keys[: table.n_bins],
        sums=table.sums[: table.n_bins],
        level=table.level,
        n_transparent=n_transparent,
        flat_counts=FlatColors.of(texture.block_colors[block_rows], find_lines(pixels, rows)),
    )


def _n_shards(n_pixels: int) -> int:
    if n_pixels < TWO_SHARD_PIXELS:
        return 1
    if n_pixels < EIGHT_SHARD_PIXELS:
        return 2
    return 8


def _subsampling(n_pixels: int, settings: PaletteSettings) -> int:
    """Return how many of a photograph's pixels each counted one stands for."""
    if not settings.perceptual or settings.params.effort == "best":
        return 1
    return min(MAX_SUBSAMPLING, 1 + int((n_pixels / PIXELS_PER_SUBSAMPLING) ** 0.5))


def _max_bins(settings: PaletteSettings) -> int:
    if settings.params.max_error is not None:
        return EXACT_BINS
    if settings.params.effort == "best":
        return BEST_DITHERED_BINS if settings.dithered else BEST_UNDITHERED_BINS
    return DITHERED_BINS if settings.dithered else UNDITHERED_BINS
