"""Pixels as colors in the working space, and the search for their nearest palette entries.

palette.pxd declares what other kernels may call.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import U8, U32, F32x2, InF32, InF32x2, InU8, InU32, Pixel, Size, U16x3
from cython.cimports.quantize.kernels.image.entries import (
    CACHE_BITS,
    LANES,
    PADDED,
    SOLID_SLOTS,
    Bits,
    Color,
    Palette,
    Search,
    Space,
    Transform,
    cube_root,
    hashed,
    solid_entry,
    solid_slot,
)


@cython.cfunc
def _load_space(space: cython.pointer[Space], source: Any) -> cython.void:
    """Fill the struct from a `ColorSpace`, which must outlive it."""
    curve: InF32 = source.curve
    to_cones: InF32 = source.to_cones
    to_axes: InF32 = source.to_axes
    at: Size
    space.curve = cython.address(curve[0])
    for at in range(9):
        space.transform.to_cones[at], space.transform.to_axes[at] = to_cones[at], to_axes[at]
    space.transform.cone_bias = source.cone_bias
    space.transform.mid_gray, space.transform.alpha_scale = source.mid_gray, source.alpha_scale


def convert_pixels(
    pixels: cython.p_const_uint, size: Size, space: cython.pointer[Space], out: cython.p_float
) -> cython.void:
    """Write four floats for each pixel.

    Colors are weighted by alpha about mid-gray, so a distance is the mean of that over black and over white.
    """
    reds = cython.declare(cython.float[64])
    greens = cython.declare(cython.float[64])
    blues = cython.declare(cython.float[64])
    local: Transform = space.transform  # a copy cannot overlap `out`, so the loops vectorize
    cones: cython.p_float = local.to_cones
    axes: cython.p_float = local.to_axes
    start: Size
    at: Size
    for start in range(0, size, 64):
        stop: Size = min(size - start, 64)
        differs: Pixel = 0
        for at in range(stop):
            differs |= pixels[start + at] ^ pixels[start]
        some: Size = stop if differs else 1  # a flat stretch is converted once
        for at in range(some):
            pixel: Pixel = pixels[start + at]
            reds[at], greens[at] = space.curve[pixel & 255], space.curve[pixel >> 8 & 255]
            blues[at] = space.curve[pixel >> 16 & 255]
        if local.cone_bias >= 0:
            for at in range(some):
                r: cython.float = reds[at]
                g: cython.float = greens[at]
                b: cython.float = blues[at]
                reds[at] = cube_root(cones[0] * r + cones[1] * g + cones[2] * b + local.cone_bias)
                greens[at] = cube_root(cones[3] * r + cones[4] * g + cones[5] * b + local.cone_bias)
                blues[at] = cube_root(cones[6] * r + cones[7] * g + cones[8] * b + local.cone_bias)
        for at in range(some):
            r, g, b = reds[at], greens[at], blues[at]
            alpha: cython.float = cython.cast(cython.int, pixels[start + at] >> 24) / cython.cast(cython.float, 255)
            out[4 * (start + at)] = (axes[0] * r + axes[1] * g + axes[2] * b - local.mid_gray) * alpha
            out[4 * (start + at) + 1] = (axes[3] * r + axes[4] * g + axes[5] * b) * alpha
            out[4 * (start + at) + 2] = (axes[6] * r + axes[7] * g + axes[8] * b) * alpha
            out[4 * (start + at) + 3] = local.alpha_scale * alpha
        first: Color = cython.cast(cython.pointer[Color], out)[start]
        for at in range(some, stop):
            cython.cast(cython.pointer[Color], out)[start + at] = first


def convert(pixels: InU32, color_space: Any, out: F32x2) -> None:
    """Write (n,) pixels to `out` as (n, 4) points of a `ColorSpace`."""
    space = cython.declare(Space)
    _load_space(cython.address(space), color_space)
    with cython.nogil:
        convert_pixels(cython.address(pixels[0]), pixels.shape[0], cython.address(space), cython.address(out[0, 0]))


def sort_for_search(
    search: cython.pointer[Search], colors: cython.p_const_float, first: Size, stop: Size
) -> cython.void:
    entry: Size
    place: Size
    far: cython.float = 1e15
    search.count = stop - first
    for entry in range(first, stop):
        place = entry - first
        while place and colors[4 * search.entries[place - 1]] > colors[4 * entry]:
            search.entries[place] = search.entries[place - 1]
            place -= 1
        search.entries[place] = entry
    for place in range(search.count):
        color: Color = cython.cast(cython.pointer[Color], colors)[search.entries[place]]
        search.light[place], search.a[place] = color.light, color.a
        search.b[place], search.alpha[place] = color.b, color.alpha
    for place in range(search.count, PADDED):
        search.light[place] = search.a[place] = search.b[place] = search.alpha[place] = far
    search.low = search.light[0]
    search.density = 255 / max(search.light[search.count - 1] - search.low, 1e-3)
    place = 0
    for entry in range(256):
        while place < search.count and (search.light[place] - search.low) * search.density < entry + 0.5:
            place += 1
        search.starts[entry] = max(min(place - LANES // 2, search.count - LANES), 0)


def load_palette(palette: cython.pointer[Palette], lookup: Any) -> cython.void:
    """Fill the struct from a `PaletteLookup`, which must outlive it."""
    colors: InF32x2 = lookup.points
    solids: InU32 = lookup.solid_colors
    solid_entries: InU8 = lookup.solid_entries
    grid: U16x3 = lookup.grid.cubes
    corner: InF32 = lookup.grid.corner
    side: cython.float = lookup.grid.side
    first_opaque: Size = lookup.first_opaque
    at: Size
    _load_space(cython.address(palette.space), lookup.space)
    palette.colors = cython.address(colors[0, 0])
    palette.count, palette.has_solids = colors.shape[0], solids.shape[0] > 0
    palette.first_opaque = first_opaque if first_opaque < colors.shape[0] else 0
    palette.grid, palette.density = cython.address(grid[0, 0, 0]), 1 / side
    for at in range(3):
        palette.cubes[at], palette.corner[at] = grid.shape[(at + 2) % 3], corner[at]
    sort_for_search(cython.address(palette.searches[0]), palette.colors, 0, palette.count)
    sort_for_search(cython.address(palette.searches[1]), palette.colors, palette.first_opaque, palette.count)
    for at in range(SOLID_SLOTS):
        palette.solid_entries[at] = -1
    for at in range(min(solids.shape[0], SOLID_SLOTS // 2)):
        slot: Size = solid_slot(palette, solids[at])
        palette.solid_keys[slot], palette.solid_entries[slot] = solids[at], solid_entries[at]


def nearest_to(palette: cython.pointer[Palette], opaque: cython.bint, color: Color) -> cython.int:
    """The nearest entry, or the nearest opaque one.

    It compares LANES entries of like lightness, then moves outwards while lightness alone leaves a chance.
    """
    search: cython.pointer[Search] = cython.address(palette.searches[opaque])
    value = cython.declare(Bits)
    best = cython.declare(Bits)
    lane: cython.int
    zero: cython.float = 0
    light: cython.float = color.light
    band: cython.float = min(max((light - search.low) * search.density, zero), cython.cast(cython.float, 255))
    low: Size = search.starts[cython.cast(Size, band)]
    high: Size = low + LANES
    start: Size = low
    winner: Size = 0
    best.number = INFINITY
    while True:
        least: cython.int = 0x7FFFFFFF
        for lane in range(LANES):
            a: cython.float = search.light[start + lane] - light
            b: cython.float = search.a[start + lane] - color.a
            c: cython.float = search.b[start + lane] - color.b
            d: cython.float = search.alpha[start + lane] - color.alpha
            value.number = (a * a + b * b) + (c * c + d * d)
            least = min(least, value.bits & -LANES | lane)  # the bits of floats from zero up order as integers do
        winner += (start + (least & (LANES - 1)) - winner) & -cython.cast(Size, least < best.bits)
        best.bits = min(best.bits, least)
        below: cython.float = max(light - search.light[max(low - 1, 0)], zero)
        above: cython.float = max(search.light[min(high, PADDED - 1)] - light, zero)
        if low and below * below < best.number:
            start = low = max(low - LANES, 0)
        elif high < search.count and above * above < best.number:
            start, high = high, high + LANES
        else:
            return search.entries[winner]


def nearest(pixels: InU32, lookup: Any, seen: U32, answers: U8, out: U8) -> None:
    """Write each pixel's nearest entry to `out`. `seen` (zeroed) and `answers` are a cache of 2**16 colors."""
    palette = cython.declare(Palette)
    missed = cython.declare(Pixel[256])
    places = cython.declare(Size[256])
    converted = cython.declare(Color[256])
    start: Size
    at: Size
    load_palette(cython.address(palette), lookup)
    with cython.nogil:
        answers[0] = max(solid_entry(cython.address(palette), 0), 0)
        for start in range(0, pixels.shape[0], 256):
            misses: Size = 0
            for at in range(start, min(start + 256, pixels.shape[0])):
                pixel: Pixel = pixels[at]
                out[at] = answers[hashed(pixel, CACHE_BITS)]
                missed[misses], places[misses] = pixel, at
                misses += seen[hashed(pixel, CACHE_BITS)] != pixel
            convert_pixels(missed, misses, cython.address(palette.space), cython.cast(cython.p_float, converted))
            for at in range(misses):
                pixel = missed[at]
                slot: Size = hashed(pixel, CACHE_BITS)
                if seen[slot] != pixel:
                    entry: cython.int = solid_entry(cython.address(palette), pixel)
                    if entry < 0:
                        entry = nearest_to(cython.address(palette), pixel >> 24 == 255, converted[at])
                    seen[slot], answers[slot] = pixel, entry
                out[places[at]] = answers[slot]
