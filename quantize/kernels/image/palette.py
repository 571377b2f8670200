"""Converts pixels to colors of the working space, and finds their nearest palette entries.

palette.pxd declares what other kernels may call, and entries.pxd has the structs.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import U8, U32, F32x2, InF32, InF32x2, InU8, InU32, Pixel, Size, U16x3
from cython.cimports.quantize.kernels.image.entries import (
    CACHE_BITS,
    LANES,
    MAX_INT,
    N_BANDS,
    NO_ENTRY,
    PADDED_ENTRIES,
    SOLID_SLOTS,
    Color,
    FloatBits,
    Grid,
    Palette,
    SortedEntries,
    Space,
    Transform,
    Window,
    color_at_rank,
    cube_root,
    entries_for,
    first_window,
    hashed,
    minus,
    opaque_entries,
    select,
    solid_entry,
    solid_slot,
    squared_norm,
    widen,
)
from cython.cimports.quantize.kernels.image.palette import (
    CONVERSION_BATCH,
    LOOKUP_BATCH,
    OUTSIDE_GRID,
    Cache,
    Channels,
    GridPlace,
    place_in_grid,
)

FAR_AWAY = cython.declare(cython.float, 1e15)  # where padding lies, on every axis
MIN_LIGHTNESS_RANGE = cython.declare(cython.double, 1e-3)  # so that entries of one lightness cause no division by 0


def convert(pixels: InU32, color_space: Any, out: F32x2) -> None:
    """Write (n,) pixels to `out` as (n, 4) points of a `ColorSpace`."""
    space = cython.declare(Space)
    _load_space(cython.address(space), color_space)
    colors: cython.pointer[Color] = cython.cast(cython.pointer[Color], cython.address(out[0, 0]))
    with cython.nogil:
        convert_pixels(cython.address(pixels[0]), pixels.shape[0], cython.address(space), colors)


def convert_pixels(
    pixels: cython.p_const_uint, size: Size, space: cython.pointer[Space], out: cython.pointer[Color]
) -> cython.void:
    """Write each pixel's color in a space to `out`."""
    start: Size = 0
    at: Size
    while start < size:
        count: Size = min(size - start, CONVERSION_BATCH)
        n_converted: Size = 1 if _are_all_equal(pixels + start, count) else count
        _convert_batch(pixels + start, n_converted, space, out + start)
        first: Color = out[start]
        for at in range(start + n_converted, start + count):
            out[at] = first
        start += count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _are_all_equal(pixels: cython.p_const_uint, count: Size) -> cython.bint:
    differing_bits: Pixel = 0
    at: Size
    for at in range(count):
        differing_bits |= pixels[at] ^ pixels[0]
    return differing_bits == 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _convert_batch(
    pixels: cython.p_const_uint, count: Size, space: cython.pointer[Space], out: cython.pointer[Color]
) -> cython.void:
    """Convert up to CONVERSION_BATCH pixels.

    Colors are weighted by alpha about mid-gray, so a distance is the mean of that over black and over white.
    """
    batch = cython.declare(Channels)
    convert_opaque(pixels, count, space, cython.address(batch))
    alpha_scale: cython.float = space.transform.alpha_scale
    at: Size
    for at in range(count):
        opacity: cython.float = cython.cast(cython.int, pixels[at] >> 24) / cython.cast(cython.float, 255)
        out[at].light = batch.first[at] * opacity
        out[at].a = batch.second[at] * opacity
        out[at].b = batch.third[at] * opacity
        out[at].alpha = alpha_scale * opacity


def convert_opaque(
    pixels: cython.p_const_uint, count: Size, space: cython.pointer[Space], batch: cython.pointer[Channels]
) -> cython.void:
    """Write the lightness, a and b of up to CONVERSION_BATCH pixels to `batch`, whatever their alpha is.

    They go through the curve, to the cube roots of cone responses, and to the axes.
    """
    transform: Transform = space.transform  # a copy cannot overlap `batch`, so the loops vectorize
    curve: cython.p_const_float = space.curve
    cones: cython.p_float = transform.to_cones
    axes: cython.p_float = transform.to_axes
    at: Size
    for at in range(count):
        pixel: Pixel = pixels[at]
        batch.first[at] = curve[pixel & 255]
        batch.second[at] = curve[pixel >> 8 & 255]
        batch.third[at] = curve[pixel >> 16 & 255]

    if transform.cone_bias >= 0:
        for at in range(count):
            red: cython.float = batch.first[at]
            green: cython.float = batch.second[at]
            blue: cython.float = batch.third[at]
            batch.first[at] = cube_root(cones[0] * red + cones[1] * green + cones[2] * blue + transform.cone_bias)
            batch.second[at] = cube_root(cones[3] * red + cones[4] * green + cones[5] * blue + transform.cone_bias)
            batch.third[at] = cube_root(cones[6] * red + cones[7] * green + cones[8] * blue + transform.cone_bias)

    for at in range(count):
        red = batch.first[at]
        green = batch.second[at]
        blue = batch.third[at]
        batch.first[at] = axes[0] * red + axes[1] * green + axes[2] * blue - transform.mid_gray
        batch.second[at] = axes[3] * red + axes[4] * green + axes[5] * blue
        batch.third[at] = axes[6] * red + axes[7] * green + axes[8] * blue


def nearest(pixels: InU32, lookup: Any, cached_pixels: U32, cached_entries: U8, out: U8) -> None:
    """Write the nearest entry of a `PaletteLookup` to `out`, for each of (n,) pixels.

    The two arrays of the cache have 2**CACHE_BITS slots, and `cached_pixels` is zeroed.
    """
    palette = cython.declare(Palette)
    load_palette(cython.address(palette), lookup)
    cache: Cache = Cache(pixels=cython.address(cached_pixels[0]), entries=cython.address(cached_entries[0]))
    start: Size = 0
    with cython.nogil:
        # The zeroed cache already claims to know the pixel 0, whose slot is 0.
        cache.entries[0] = max(solid_entry(cython.address(palette), 0), 0)
        while start < pixels.shape[0]:
            count: Size = min(pixels.shape[0] - start, LOOKUP_BATCH)
            _look_up_batch(
                cython.address(palette), cache, cython.address(pixels[start]), count, cython.address(out[start])
            )
            start += count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _look_up_batch(
    palette: cython.pointer[Palette], cache: Cache, pixels: cython.p_const_uint, count: Size, out: cython.p_uchar
) -> cython.void:
    """Answer up to LOOKUP_BATCH pixels from the cache. Then convert the misses together, and search for each."""
    missed_pixels = cython.declare(Pixel[LOOKUP_BATCH])
    missed_places = cython.declare(Size[LOOKUP_BATCH])
    missed_colors = cython.declare(Color[LOOKUP_BATCH])
    n_missed: Size = 0
    at: Size
    for at in range(count):
        pixel: Pixel = pixels[at]
        slot: Size = hashed(pixel, CACHE_BITS)
        out[at] = cache.entries[slot]
        # Every pixel is listed, and the next overwrites it if it was a hit, so that there is no branch.
        missed_pixels[n_missed] = pixel
        missed_places[n_missed] = at
        n_missed += cache.pixels[slot] != pixel

    convert_pixels(missed_pixels, n_missed, cython.address(palette.space), missed_colors)
    for at in range(n_missed):
        pixel = missed_pixels[at]
        slot = hashed(pixel, CACHE_BITS)
        if cache.pixels[slot] != pixel:  # an earlier miss may have had the same color
            entry: cython.int = solid_entry(palette, pixel)
            if entry < 0:
                entry = nearest_entry(entries_for(palette, pixel), missed_colors[at])
            cache.pixels[slot] = pixel
            cache.entries[slot] = entry
        out[missed_places[at]] = cache.entries[slot]


def nearest_entry(ranked: cython.pointer[SortedEntries], color: Color) -> cython.int:
    """Return the entry that is nearest to a color.

    It compares LANES entries of like lightness, and then moves outwards while lightness alone leaves a chance.
    """
    distance = cython.declare(FloatBits)
    least = cython.declare(FloatBits)
    least.number = INFINITY
    best_rank: Size = 0
    window: Window = first_window(ranked, color.light)
    lane: cython.int
    while True:
        # The low bits of each distance give way to its lane, so that one integer minimum finds both.
        least_here: cython.int = MAX_INT
        for lane in range(LANES):
            distance.number = squared_norm(minus(color_at_rank(ranked, window.newest + lane), color))
            least_here = min(least_here, (distance.bits & -LANES) | lane)
        best_rank = select(least_here < least.bits, window.newest + (least_here & (LANES - 1)), best_rank)
        least.bits = min(least.bits, least_here)
        if not widen(cython.address(window), ranked, color.light, least.number):
            return ranked.entries[best_rank]


def fill_cube(palette: cython.pointer[Palette], cube: cython.int, color: Color) -> cython.int:
    """Return the opaque entry for a color whose cube of the grid is not known yet, or is OUTSIDE_GRID."""
    grid: cython.pointer[Grid] = cython.address(palette.grid)
    color.alpha = palette.space.transform.alpha_scale
    if cube == OUTSIDE_GRID:
        return nearest_entry(opaque_entries(palette), color)
    place: GridPlace = place_in_grid(grid, color)
    color.light = grid.corner.light + (place.light + 0.5) / grid.cubes_per_unit
    color.a = grid.corner.a + (place.a + 0.5) / grid.cubes_per_unit
    color.b = grid.corner.b + (place.b + 0.5) / grid.cubes_per_unit
    entry: cython.int = nearest_entry(opaque_entries(palette), color)
    grid.cubes[cube] = 1 + entry
    return entry


def sort_by_lightness(
    ranked: cython.pointer[SortedEntries], colors: cython.pointer[cython.const[Color]], first: Size, stop: Size
) -> cython.void:
    """Fill `ranked` with the entries from `first` up to `stop`, by an insertion sort. `colors` is by entry."""
    entry: Size
    rank: Size
    ranked.count = stop - first
    for entry in range(first, stop):
        rank = entry - first
        while rank > 0 and colors[ranked.entries[rank - 1]].light > colors[entry].light:
            ranked.entries[rank] = ranked.entries[rank - 1]
            rank -= 1
        ranked.entries[rank] = entry

    for rank in range(ranked.count):
        _set_color(ranked, rank, colors[ranked.entries[rank]])
    for rank in range(ranked.count, PADDED_ENTRIES):
        _set_color(ranked, rank, Color(FAR_AWAY, FAR_AWAY, FAR_AWAY, FAR_AWAY))
    _index_bands(ranked)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_color(ranked: cython.pointer[SortedEntries], rank: Size, color: Color) -> cython.void:
    ranked.light[rank] = color.light
    ranked.a[rank] = color.a
    ranked.b[rank] = color.b
    ranked.alpha[rank] = color.alpha


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _index_bands(ranked: cython.pointer[SortedEntries]) -> cython.void:
    """Cut the range of lightness into bands, and note for each where the LANES ranks around its middle begin."""
    ranked.darkest = ranked.light[0]
    lightness_range: cython.double = max(ranked.light[ranked.count - 1] - ranked.darkest, MIN_LIGHTNESS_RANGE)
    ranked.bands_per_unit = (N_BANDS - 1) / lightness_range
    rank: Size = 0
    band: Size
    for band in range(N_BANDS):
        while rank < ranked.count and (ranked.light[rank] - ranked.darkest) * ranked.bands_per_unit < band + 0.5:
            rank += 1
        ranked.first_ranks[band] = max(min(rank - LANES // 2, ranked.count - LANES), 0)


def load_palette(palette: cython.pointer[Palette], lookup: Any) -> cython.void:
    """Fill the struct from a `PaletteLookup`, which must outlive it."""
    points: InF32x2 = lookup.points
    palette.colors = cython.cast(cython.pointer[Color], cython.address(points[0, 0]))
    palette.count = points.shape[0]
    palette.first_opaque = lookup.first_opaque
    if palette.first_opaque == palette.count:  # no entry is opaque, so opaque pixels must take the others
        palette.first_opaque = 0
    sort_by_lightness(cython.address(palette.by_lightness[0]), palette.colors, 0, palette.count)
    sort_by_lightness(opaque_entries(palette), palette.colors, palette.first_opaque, palette.count)
    _load_space(cython.address(palette.space), lookup.space)
    _load_grid(cython.address(palette.grid), lookup.grid)
    _load_solids(palette, lookup.solid_colors, lookup.solid_entries)


@cython.cfunc
def _load_space(space: cython.pointer[Space], color_space: Any) -> cython.void:
    """Fill the struct from a `ColorSpace`, which must outlive it."""
    curve: InF32 = color_space.curve
    to_cones: InF32 = color_space.to_cones
    to_axes: InF32 = color_space.to_axes
    at: Size
    space.curve = cython.address(curve[0])
    for at in range(to_axes.shape[0]):
        space.transform.to_cones[at] = to_cones[at]
        space.transform.to_axes[at] = to_axes[at]
    space.transform.cone_bias = color_space.cone_bias
    space.transform.mid_gray = color_space.mid_gray
    space.transform.alpha_scale = color_space.alpha_scale


@cython.cfunc
def _load_grid(grid: cython.pointer[Grid], source: Any) -> cython.void:
    """Fill the struct from a lookup's `Grid`, which must outlive it."""
    cubes: U16x3 = source.cubes
    corner: InF32 = source.corner
    side: cython.float = source.side
    grid.cubes = cython.address(cubes[0, 0, 0])
    grid.n_a = cubes.shape[0]
    grid.n_b = cubes.shape[1]
    grid.n_light = cubes.shape[2]
    grid.corner = Color(light=corner[0], a=corner[1], b=corner[2], alpha=0)
    grid.cubes_per_unit = 1 / side


@cython.cfunc
def _load_solids(palette: cython.pointer[Palette], colors: InU32, entries: InU8) -> cython.void:
    """Fill the hash table of solid colors. Of two equal colors, the later one's entry counts."""
    slot: Size
    at: Size
    palette.has_solids = colors.shape[0] > 0
    for slot in range(SOLID_SLOTS):
        palette.solid_entries[slot] = NO_ENTRY
    for at in range(min(colors.shape[0], SOLID_SLOTS // 2)):
        slot = solid_slot(palette, colors[at])
        palette.solid_colors[slot] = colors[at]
        palette.solid_entries[slot] = entries[at]
