"""A palette in the form that the kernels search.

An index counts in the palette as it is written. An entry counts in the lookup, which leaves out duplicates and puts the
opaque colors last.
"""

import copy
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image.color import DULL_INKS, LUMA, PIXEL_ART, ColorSpace
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import OPAQUE, Packed, pack, without_hidden_color
from quantize.image.palette.palette import Palette
from quantize.image.remap.settings import RemapSettings
from quantize.kernels.image.palette import nearest

FEW_INKS = 32  # a supplied palette of up to this many colors can only keep the tones by mixing them
CACHE_SLOTS = 1 << 16  # of the kernels' caches of results by color; see CACHE_BITS in entries.pxd
MIN_SHARD_PIXELS = 1 << 17
MAX_SHARDS = 8  # each shard warms a cache of its own, so they are few

# The grid is measured in spacings. A spacing is the usual distance from an entry to its nearest neighbor.
CUBES_PER_SPACING = 4
MIN_CUBES_PER_SIDE = 128  # along the longest side, which makes the grid finer for few entries
MAX_CUBES = 2e6  # the grid must stay in cache
GRID_MARGIN = 2  # spacings that it reaches beyond the entries
SPACING_SAMPLE_STEP = 4  # every fourth entry gives the spacing well enough


class Grid(NamedTuple):
    """The working space cut into cubes, each of which remembers its nearest opaque entry once that is known."""

    cubes: NDArray[np.uint16]  # (a, b, lightness): 1 + the entry, or 0 until it is known
    corner: Float32s  # (3,) the lowest lightness, a and b
    side: float  # of a cube


# Every color is outside this grid, and so gets an exact search.
_NO_GRID = Grid(cubes=np.zeros((0, 0, 0), np.uint16), corner=np.zeros(3, np.float32), side=1.0)


class PaletteLookup:
    """A palette's distinct colors, with what a search among them needs. The kernels read it in `load_palette`."""

    entries: Packed  # the color of each entry
    indices: Uint8s  # the index of each entry in the palette
    first_opaque: int  # the first entry that is opaque, and so the number of those that are not
    n_indices: int  # the palette's length, with its duplicates
    is_supplied: bool  # no visible entry was fitted to the picture
    mixes_inks: bool  # it is a few supplied colors, and dithering must make every other color out of them
    space: ColorSpace
    points: Float32s  # (entries, 4), in that space
    grid: Grid
    solid_colors: Packed  # these colors are never dithered,
    solid_entries: Uint8s  # and always take these entries

    def __init__(
        self,
        palette: Palette,
        settings: RemapSettings,
        *,
        dithered: bool,
        has_loss: bool,
        space: ColorSpace | None = None,
    ) -> None:
        """`dithered` and `has_loss` describe the remap that it will serve. A `space` overrides that of the settings."""
        colors = pack(palette.colors)
        distinct, first_indices = np.unique(without_hidden_color(colors), return_index=True)
        order = np.lexsort((first_indices, distinct >= OPAQUE))
        self.entries = distinct[order]
        self.indices = first_indices[order].astype(np.uint8)
        self.first_opaque = int(np.count_nonzero(distinct < OPAQUE))
        self.n_indices = len(colors)

        fitted = colors[palette.n_supplied :]
        self.is_supplied = fitted.tolist() in ([], [0])  # 0 is the transparent entry
        are_few = len(distinct) <= FEW_INKS or settings.device is not None
        self.mixes_inks = self.is_supplied and dithered and are_few
        self.space = space or self._default_space(palette, settings)
        self.points = self.space.points(self.entries)
        self.grid = _NO_GRID

        # The solid colors are transparency, the flat areas that the palette was fitted to and, mostly where nothing is
        # traded for bytes, the entries' own colors.
        self.solid_entries = np.flatnonzero(self.entries == 0).astype(np.uint8)
        self.solid_colors = self.entries[self.solid_entries]
        if not self.is_supplied:
            self._add_solids(palette.undithered_colors, self.nearest(palette.undithered_colors))
        keeps_own_colors = not has_loss and (self.is_supplied or not dithered)
        if keeps_own_colors or settings.device is not None:
            self._add_solids(self.entries, np.arange(len(self.entries), dtype=np.uint8))

    def nearest(self, pixels: Packed) -> Uint8s:
        """Return the nearest entry of each of (n,) pixels, by an exact search. Opaque pixels get opaque entries."""
        entries = np.empty(len(pixels), np.uint8)

        def search(span: slice) -> None:
            cached_pixels = np.zeros(CACHE_SLOTS, np.uint32)
            cached_entries = np.empty(CACHE_SLOTS, np.uint8)
            nearest(pixels[span], self, cached_pixels, cached_entries, entries[span])

        shard_pixels = max(MIN_SHARD_PIXELS, len(pixels) // MAX_SHARDS + 1)
        parallel.run(search, parallel.spans(len(pixels), shard_pixels))
        return entries

    def add_grid(self) -> None:
        """Give the lookup a grid, if it has none. With it, dithering finds about the nearest entry at once."""
        if self.grid is _NO_GRID:
            self.grid = _empty_grid(self.points[:, :3])

    def subset(self, entries: Uint8s, colors: Packed) -> Self:
        """Return a lookup of only these `entries`, with new `colors`. They must ascend, and include the solid ones."""
        subset = copy.copy(self)
        subset.entries = colors
        subset.indices = self.indices[entries]
        subset.first_opaque = int(np.count_nonzero(entries < self.first_opaque))
        subset.points = self.space.points(colors)
        subset.grid = _NO_GRID
        subset.solid_entries = np.searchsorted(entries, self.solid_entries).astype(np.uint8)
        return subset

    def _default_space(self, palette: Palette, settings: RemapSettings) -> ColorSpace:
        if palette.for_pixel_art and not self.is_supplied:
            return PIXEL_ART
        if not self.mixes_inks or settings.in_srgb:
            return settings.space
        # Mixes of a few inks are judged by their mean sRGB level.
        return LUMA if settings.device is None else DULL_INKS

    def _add_solids(self, colors: Packed, entries: Uint8s) -> None:
        self.solid_colors = np.concatenate([self.solid_colors, colors])
        self.solid_entries = np.concatenate([self.solid_entries, entries])


def _empty_grid(points: Float32s) -> Grid:
    """Return a grid around (n, 3) entries, in which no cube is known yet."""
    spacing = _spacing(points)
    corner = points.min(axis=0) - GRID_MARGIN * spacing
    extent = np.ptp(points, axis=0) + 2 * GRID_MARGIN * spacing
    wanted_side = min(spacing / CUBES_PER_SPACING, float(extent.max()) / MIN_CUBES_PER_SIDE)
    smallest_side = (float(extent.prod()) / MAX_CUBES) ** (1 / 3)
    side = max(wanted_side, smallest_side)
    n_light, n_a, n_b = (extent // side + 1).astype(int)
    return Grid(np.zeros((n_a, n_b, n_light), np.uint16), corner, side)


def _spacing(points: Float32s) -> float:
    """Return the median distance from one of (n, 3) points to its nearest other, or 1 if all are the same."""
    sample = points[::SPACING_SAMPLE_STEP]
    squares = sum((points[:, axis, None] - sample[:, axis]) ** 2 for axis in range(3))
    to_others = np.where(squares > 0, squares, np.inf)
    squared_gaps = np.sort(to_others.min(axis=0))
    if squared_gaps[0] == np.inf:
        return 1.0
    return math.sqrt(squared_gaps[len(squared_gaps) // 2])


def renumber(indices: Uint8s, table: Uint8s) -> Uint8s:
    """Return `table[indices]`, by way of `bytearray.translate`, which is several times faster than NumPy at it."""
    if (table == np.arange(len(table))).all():
        return indices
    full_table = table.tobytes().ljust(MAX_COLORS, b"\0")
    translated = bytearray(np.ascontiguousarray(indices).data).translate(full_table)
    return np.frombuffer(translated, np.uint8).reshape(indices.shape)
