"""Telling pixel art from other pictures.

Its pixels were placed one by one and are seen one by one, so dithering only spoils it. It is told on a sample of
small tiles, by the steps between neighboring pixels. Each limit below keeps out one other kind of picture.
"""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import VISIBLE, Packed, distinct, unpack, without_hidden_color

TILE = 8  # pixels on a side
MAX_TILES = 256
GOLDEN_RATIO = (5**0.5 - 1) / 2  # steps of this share of all tiles fall in line with no grid of sprites
SCALE_ROWS = 16  # that are looked at, to tell how far a picture has been enlarged

# A step is the difference between two neighboring pixels, in the channel that differs most.
FAINT_STEP = 4  # in levels; an artist seldom puts colors this close side by side
MAX_FAINT_SHARE = 0.25  # of the steps; photographs and gradients have more
MIN_STEP_SHARE = 0.28  # of the pairs of neighbors; screenshots and charts have fewer, being mostly flat
MAX_COLORS_PER_STEP = 0.37  # in a tile; grain, text and smoothed edges have more, since they seldom repeat a color


class Contrast(NamedTuple):
    """A test of the steps between the mean colors of squares of 2 x 2 pixels."""

    step: int  # in levels
    share: float  # of the pairs of neighboring squares must differ by that much


# A photograph that was given a palette has no faint steps either, but it is calm once its pixels are averaged.
BOLD = Contrast(step=24, share=0.35)
TEXTURED = Contrast(step=6, share=0.5)  # is enough where there are too many colors for a palette, as in dark tiles


def is_pixel_art(pixels: Packed) -> bool:
    """Return whether (height, width) pixels are pixel art, enlarged or not."""
    tiles = _sample_tiles(_at_own_scale(pixels))
    if not len(tiles):
        return False
    is_drawn = _foreground(tiles)
    differences = _neighbor_differences(unpack(tiles).astype(np.int16), is_drawn)
    steps = differences[differences > 0]
    if len(steps) <= MIN_STEP_SHARE * len(differences):
        return False
    if np.mean(steps <= FAINT_STEP) > MAX_FAINT_SHARE:
        return False
    if _count_tile_colors(tiles) > MAX_COLORS_PER_STEP * len(steps):
        return False
    return _has_coarse_contrast(tiles, is_drawn)


def _at_own_scale(pixels: Packed) -> Packed:
    """Return one pixel for each square, if the picture has been enlarged by repeating its pixels."""
    rows = pixels[:: len(pixels) // SCALE_ROWS + 1]
    edges = np.flatnonzero((rows[:, 1:] != rows[:, :-1]).any(axis=0))
    scale = max(int(np.gcd.reduce(np.diff(edges))), 1)
    return pixels[::scale, ::scale]


def _sample_tiles(pixels: Packed) -> Packed:
    """Return (n, TILE, TILE) tiles from all over the picture, with 0 for each transparent pixel."""
    n_rows = pixels.shape[0] // TILE
    n_columns = pixels.shape[1] // TILE
    n_tiles = n_rows * n_columns
    numbers = np.arange(min(n_tiles, MAX_TILES))
    if n_tiles > MAX_TILES:
        numbers = (numbers * GOLDEN_RATIO % 1 * n_tiles).astype(np.intp)
    grid = pixels[: n_rows * TILE, : n_columns * TILE].reshape(n_rows, TILE, n_columns, TILE)
    rows, columns = np.divmod(numbers, max(n_columns, 1))
    return without_hidden_color(grid[rows, :, columns])


def _foreground(tiles: Packed) -> Mask:
    """Return which pixels are not the background, which is transparency or else the color that fills most tiles."""
    corners = tiles[:, 0, 0]
    is_filled = (tiles == corners[:, None, None]).all(axis=(1, 2))
    if tiles.min() < VISIBLE or not is_filled.any():
        return tiles >= VISIBLE
    colors, counts = np.unique(corners[is_filled], return_counts=True)
    return np.asarray(tiles != colors[counts.argmax()])


def _neighbor_differences(levels: np.ndarray, is_drawn: Mask) -> np.ndarray:
    """Return the largest difference of any channel, for each pair of drawn neighbors in (n, side, side, 4) tiles."""
    channels = np.moveaxis(levels, -1, 0).copy()  # with the channels first, a maximum over them is many times faster
    across = np.abs(np.diff(channels, axis=3)).max(axis=0)
    down = np.abs(np.diff(channels, axis=2)).max(axis=0)
    are_drawn_across = is_drawn[:, :, 1:] & is_drawn[:, :, :-1]
    are_drawn_down = is_drawn[:, 1:] & is_drawn[:, :-1]
    return np.concatenate([across[are_drawn_across], down[are_drawn_down]])


def _count_tile_colors(tiles: Packed) -> int:
    """Return how many colors the tiles have in all, beyond the first of each."""
    ranked = np.sort(tiles.reshape(len(tiles), -1))
    return int(np.count_nonzero(np.diff(ranked)))


def _has_coarse_contrast(tiles: Packed, is_drawn: Mask) -> bool:
    """Return whether enough neighboring squares of 2 x 2 pixels differ plainly in their mean colors."""
    squares = unpack(tiles).reshape(len(tiles), TILE // 2, 2, TILE // 2, 2, 4)
    differences = _neighbor_differences(squares.mean(axis=(2, 4)), is_drawn[:, ::2, ::2])
    is_true_color = len(distinct(tiles.ravel())) > MAX_COLORS
    tests = [BOLD, TEXTURED] if is_true_color else [BOLD]
    return any(np.count_nonzero(differences >= test.step) > test.share * len(differences) for test in tests)
