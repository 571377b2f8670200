"""The colors of a picture's flat areas and thin lines. They get exact entries where they can, and are not dithered."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Mask
from quantize.image.frames import NO_COLORS, Packed, distinct, unpack
from quantize.image.texture import BLOCK

MAX_CANDIDATES = 1024  # the flat colors that are looked at, largest first
MAX_FLAT_AREAS = 256  # those that are kept

# A flat color is only a band of a slow gradient if it has this many neighbors: other flat colors that are close to it,
# and not far smaller.
BAND_NEIGHBORS = 2
NEIGHBOR_LEVELS = 2  # the largest difference in any channel
NEIGHBOR_AREA_RATIO = 8  # a neighbor has at least an eighth of the color's area
# And a band borders on such colors, which a gray toolbar and the gray rows below it do not.
BORDER_BLOCKS = 2  # how far off that is looked for, since the block between two bands is not flat
MIN_BORDER_SHARE = 0.1  # of the color's area

NO_LINES = NO_COLORS, np.empty(0)


class FlatColors(NamedTuple):
    """The colors that fill blocks of 4 x 4 pixels or draw thin lines, and how much. All arrays are (colors,)."""

    colors: Packed  # in ascending order
    block_pixels: Floats  # in flat blocks
    patch_pixels: Floats  # in those blocks that are the top left corner of a flat patch of 2 x 2 blocks
    border_pixels: Floats  # in those blocks that border on a close flat color
    line_lengths: Floats  # in pixels, roughly

    @staticmethod
    def of(blocks: Packed, lines: tuple[Packed, Floats] = NO_LINES) -> FlatColors:
        """Count a texture's `block_colors`, and the colors and lengths that `texture.find_lines` gives."""
        line_colors, line_lengths = lines
        is_flat = blocks != 0
        starts_patch = is_flat[:-1, :-1] & starts_square(blocks)
        block_colors, n_blocks = np.unique(blocks[is_flat], return_counts=True)
        patch_colors, n_patches = np.unique(blocks[:-1, :-1][starts_patch], return_counts=True)
        border_colors, n_borders = np.unique(_border_colors(blocks), return_counts=True)
        colors = distinct(np.concatenate([block_colors, line_colors]))
        return FlatColors(
            colors,
            block_pixels=_sums_by_color(colors, block_colors, BLOCK**2 * n_blocks),
            patch_pixels=_sums_by_color(colors, patch_colors, BLOCK**2 * n_patches),
            border_pixels=_sums_by_color(colors, border_colors, BLOCK**2 * n_borders),
            line_lengths=_sums_by_color(colors, line_colors, line_lengths),
        )

    @staticmethod
    def total(parts: Sequence[FlatColors]) -> FlatColors:
        """Return the sum of the counts of several pictures, or of several parts of one."""
        joined = FlatColors._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        colors, places = np.unique(joined.colors, return_inverse=True)
        return FlatColors(
            colors,
            block_pixels=_sums(places, joined.block_pixels, len(colors)),
            patch_pixels=_sums(places, joined.patch_pixels, len(colors)),
            border_pixels=_sums(places, joined.border_pixels, len(colors)),
            line_lengths=_sums(places, joined.line_lengths, len(colors)),
        )

    def areas(self) -> tuple[Packed, Floats]:
        """Return the colors of flat areas, largest first, and their sizes in pixels.

        A flat area has at least one patch of 8 x 8 pixels, and is not a band of a gradient.
        """
        candidates = np.argsort(-self.block_pixels, kind="stable")[:MAX_CANDIDATES]
        colors = self.colors[candidates]
        sizes = self.block_pixels[candidates]
        chosen = np.flatnonzero(self.patch_pixels[candidates])[:MAX_FLAT_AREAS]

        is_neighbor = sizes * NEIGHBOR_AREA_RATIO >= sizes[chosen, None]  # (chosen, candidates)
        for levels in unpack(colors).T.astype(np.int16):
            is_neighbor &= np.abs(levels - levels[chosen, None]) <= NEIGHBOR_LEVELS
        n_neighbors = is_neighbor.sum(axis=1) - 1  # less the color itself
        stands_apart = self.border_pixels[candidates[chosen]] < MIN_BORDER_SHARE * sizes[chosen]
        chosen = chosen[(n_neighbors < BAND_NEIGHBORS) | stands_apart]
        return colors[chosen], sizes[chosen]

    def lines(self, min_length: float = 1) -> Packed:
        """Return the colors whose thin lines are at least so many pixels long in all, longest first."""
        longest_first = np.argsort(-self.line_lengths, kind="stable")
        n_lines = np.count_nonzero(self.line_lengths >= min_length)
        return self.colors[longest_first[:n_lines]]


def flat_area_colors(blocks: Packed) -> Packed:
    """Return the colors of flat areas, largest first, from a texture's `block_colors`."""
    if not blocks[:-1, :-1][starts_square(blocks)].any():  # as in most frames of a film
        return NO_COLORS
    colors, _ = FlatColors.of(blocks).areas()
    return colors


def starts_square(colors: Packed) -> Mask:
    """Return where in a (height, width) array a square of 2 x 2 equal colors begins, as (height - 1, width - 1)."""
    corner = colors[:-1, :-1]
    is_square: Mask = corner == colors[1:, :-1]
    is_square &= corner == colors[:-1, 1:]
    is_square &= corner == colors[1:, 1:]
    return is_square


def _border_colors(blocks: Packed) -> Packed:
    """Return a flat block's color once for each side on which it borders on another flat color that is close to it."""
    found = []
    for lines in blocks, blocks.T:
        before = lines[:-BORDER_BLOCKS]
        after = lines[BORDER_BLOCKS:]
        differs = (before != after) & (before != 0) & (after != 0)
        pairs = np.stack([before[differs], after[differs]])
        is_close = np.ptp(unpack(pairs), axis=0).max(axis=1) <= NEIGHBOR_LEVELS
        found.append(pairs[:, is_close].ravel())
    return np.concatenate(found)


def _sums_by_color(all_colors: Packed, colors: Packed, amounts: np.ndarray) -> Floats:
    """Return the sum of the `amounts` for each of the sorted `all_colors`. Each amount belongs to one of `colors`."""
    return _sums(np.searchsorted(all_colors, colors), amounts, len(all_colors))


def _sums(places: np.ndarray, amounts: np.ndarray, n_places: int) -> Floats:
    return np.asarray(np.bincount(places, amounts, n_places), np.float64)
