"""A palette as the kernels search it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image import color
from quantize.image.frames import NO_COLORS, OPAQUE, TRANSPARENT, Packed, pack, without_hidden_color
from quantize.image.palette.fit import Palette
from quantize.image.remap.settings import RemapSettings
from quantize.kernels.image.palette import nearest

FEW_INKS = 32  # a supplied palette of up to this many colors can only keep the tones by mixing them
CACHE_SLOTS = 1 << 16  # of the kernels' caches from a color to its entry
SHARD_PIXELS, MAX_SHARDS = 1 << 17, 8  # each shard warms a cache of its own, so they are few

# The grid's cubes are a quarter of the usual distance between entries, or finer for few entries; but they must stay
# in cache. The grid reaches two such distances beyond the entries.
CUBES_PER_SPACING, MIN_CUBES_PER_SIDE, MAX_CUBES, GRID_MARGIN = 4, 128, 2e6, 2
SPACING_SAMPLE_STEP = 4  # every fourth entry gives the usual distance well enough

# A frame is dithered in strips, each of which begins a few rows early. There are two from a small size, and then
# more only where each stays large: each is at least so many rows and pixels, twice over.
FIRST_SPLIT, LATER_SPLITS = (32, 1 << 15), (128, 1 << 18)


class Grid(NamedTuple):
    """Remembers the nearest opaque entry of each cube of the working space, as dithering comes to need it."""

    cubes: NDArray[np.uint16]  # (second axis, third axis, lightness): 1 + the entry, or 0 until it is known
    corner: Float32s  # (3,) the lowest
    side: float  # of a cube


_NO_GRID = Grid(np.zeros((0, 0, 0), np.uint16), np.zeros(3, np.float32), 1.0)  # every color is outside it


class PaletteLookup:
    """The palette's distinct entries, numbered with the opaque ones last. `indices` leads back to the palette."""

    def __init__(
        self,
        palette: Palette,
        settings: RemapSettings,
        dithered: bool,
        lossy: bool,
        space: color.ColorSpace | None = None,
        gridded: bool = True,
    ) -> None:
        """A `space` of its own is for the parse. Only diffusion and ordered dithering need it to be `gridded`."""
        given = pack(palette.colors)
        entries, first = np.unique(without_hidden_color(given), return_index=True)
        order = np.lexsort((first, entries >= OPAQUE))
        self.entries: Packed = entries[order]
        self.indices: Uint8s = first[order].astype(np.uint8)
        self.n_slots = len(given)  # of the palette, duplicates included
        self.mixing = palette.mixing
        self.first_opaque = int((entries < OPAQUE).sum())
        # No visible entry was fitted to the picture.
        self.supplied = palette.n_supplied >= len(given) - (0 in given[palette.n_supplied :])
        # Mixes of a few inks are judged by their mean sRGB level.
        self.mixes_inks = self.supplied and dithered and (len(entries) <= FEW_INKS or settings.device is not None)
        self.space = space or settings.space
        if self.mixes_inks and not settings.in_srgb and not space:
            self.space = color.LUMA if settings.device is None else color.DULL_INKS
        self.points = self.space.points(self.entries)
        self.grid = _empty_grid(self.points[:, :3]) if (dithered or lossy) and gridded else _NO_GRID

        # Solid colors always take one entry, undithered: transparency, flat areas and, where nothing is traded for
        # bytes, the entries' own colors.
        self.solid_colors: Packed = TRANSPARENT[: int(0 in entries)]
        self.solid_entries: Uint8s = np.flatnonzero(self.entries == 0).astype(np.uint8)
        flat = NO_COLORS if self.supplied else palette.solids
        own = (
            self.entries
            if settings.device is not None or (not lossy and (self.supplied or not dithered))
            else NO_COLORS
        )
        numbers = [self.solid_entries, self.nearest(flat), np.arange(len(own), dtype=np.uint8)]
        self.solid_colors, self.solid_entries = np.concatenate([self.solid_colors, flat, own]), np.concatenate(numbers)

    def nearest(self, pixels: Packed) -> Uint8s:
        """The exact nearest entry of each of (n,) pixels."""
        out = np.empty(len(pixels), np.uint8)

        def search(span: slice) -> None:
            nearest(pixels[span], self, np.zeros(CACHE_SLOTS, np.uint32), np.empty(CACHE_SLOTS, np.uint8), out[span])

        parallel.run(search, parallel.spans(len(pixels), max(SHARD_PIXELS, len(pixels) // MAX_SHARDS + 1)))
        return out


def _empty_grid(points: Float32s) -> Grid:
    """A grid around these (n, 3) entries."""
    squares = sum((axis[:, None] - axis[None, ::SPACING_SAMPLE_STEP]) ** 2 for axis in points.T)
    gaps = np.sort(np.where(squares > 0, squares, np.inf).min(axis=0))
    spacing = math.sqrt(gaps[len(gaps) // 2]) if gaps[0] < np.inf else 1.0
    corner, size = points.min(axis=0) - GRID_MARGIN * spacing, np.ptp(points, axis=0) + 2 * GRID_MARGIN * spacing
    fine = min(spacing / CUBES_PER_SPACING, float(size.max()) / MIN_CUBES_PER_SIDE)
    side = max(fine, (float(size.prod()) / MAX_CUBES) ** (1 / 3))
    return Grid(np.zeros(np.roll(size // side + 1, -1).astype(int), np.uint16), corner, side)


def strips(height: int, width: int) -> list[slice]:
    """A power of two of bands of whole 4-row blocks, which threads dither side by side."""
    count = 1
    while True:
        min_rows, min_pixels = FIRST_SPLIT if count == 1 else LATER_SPLITS
        if height < count * min_rows or height * width < count * min_pixels:
            break
        count *= 2
    rows = -(-height // (4 * count)) * 4
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def renumber(indices: Uint8s, table: Uint8s) -> Uint8s:
    """`table[indices]`, by `translate`, which is several times faster than NumPy at it."""
    if (table == np.arange(len(table))).all():
        return indices
    translated = bytearray(np.ascontiguousarray(indices).data).translate(table.tobytes().ljust(256, b"\0"))
    return np.frombuffer(translated, np.uint8).reshape(indices.shape)
