"""Pixels as colors in the working space, and the search for their nearest palette entries.

A `space` is 256 curve values, a 3 x 3 matrix, a bias (negative for no cube root), a second 3 x 3 matrix, the
lightness of mid-gray, and the scale of alpha. palette.pxd declares what other kernels may call.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import U8, U32, F32x2, InF32, InF32x2, InU8, InU32, Size, U16x3, Word
from cython.cimports.quantize.kernels.entries import Color, Palette, Search, hashed, solid_entry, solid_slot

Bits = cython.union(number=cython.float, bits=cython.int)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cube_root(value: cython.float) -> cython.float:
    """By Newton's method on the inverse, which needs no division and so vectorizes well."""
    guess = cython.declare(Bits)
    third: cython.float = 1.0 / 3
    four: cython.float = 4
    guess.number = value
    guess.bits = 0x54A2FA8C - cython.cast(cython.int, cython.cast(cython.float, guess.bits) * third)
    inverse: cython.float = guess.number
    for _ in range(3):
        inverse = inverse * third * (four - value * inverse * inverse * inverse)
    return value * inverse * inverse


def convert_pixels(
    pixels: cython.p_const_uint, size: Size, space: cython.p_const_float, out: cython.p_float
) -> cython.void:
    """Colors are weighted by alpha about mid-gray, so distance is the mean of that over black and over white."""
    planes = cython.declare(cython.float[192])
    m = cython.declare(cython.float[21])
    start: Size
    at: Size
    for at in range(21):
        m[at] = space[256 + at]
    for start in range(0, size, 64):
        stop: Size = min(size - start, 64)
        differs: Word = 0
        for at in range(stop):
            differs |= pixels[start + at] ^ pixels[start]
        some: Size = stop if differs else 1  # a flat stretch is converted once
        for at in range(some):
            pixel: Word = pixels[start + at]
            planes[at], planes[64 + at], planes[128 + at] = (
                space[pixel & 255],
                space[pixel >> 8 & 255],
                space[pixel >> 16 & 255],
            )
        if m[9] >= 0:
            for at in range(some):
                r: cython.float = planes[at]
                g: cython.float = planes[64 + at]
                b: cython.float = planes[128 + at]
                planes[at] = _cube_root(m[0] * r + m[1] * g + m[2] * b + m[9])
                planes[64 + at] = _cube_root(m[3] * r + m[4] * g + m[5] * b + m[9])
                planes[128 + at] = _cube_root(m[6] * r + m[7] * g + m[8] * b + m[9])
        for at in range(some):
            r, g, b = planes[at], planes[64 + at], planes[128 + at]
            alpha: cython.float = cython.cast(cython.int, pixels[start + at] >> 24) / cython.cast(cython.float, 255)
            out[4 * (start + at)] = (m[10] * r + m[11] * g + m[12] * b - m[19]) * alpha
            out[4 * (start + at) + 1] = (m[13] * r + m[14] * g + m[15] * b) * alpha
            out[4 * (start + at) + 2] = (m[16] * r + m[17] * g + m[18] * b) * alpha
            out[4 * (start + at) + 3] = m[20] * alpha
        first: Color = cython.cast(cython.pointer[Color], out)[start]
        for at in range(some, stop):
            cython.cast(cython.pointer[Color], out)[start + at] = first


def convert(pixels: InU32, space: InF32, out: F32x2) -> None:
    """Pixels as (n, 4) colors in the working space."""
    with cython.nogil:
        convert_pixels(cython.address(pixels[0]), pixels.shape[0], cython.address(space[0]), cython.address(out[0, 0]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort_for_search(
    search: cython.pointer[Search], colors: cython.p_const_float, first: Size, stop: Size
) -> cython.void:
    entry: Size
    place: Size
    axis: Size
    search.count = stop - first
    for entry in range(first, stop):
        place = entry - first
        while place and colors[4 * search.entries[place - 1]] > colors[4 * entry]:
            search.entries[place] = search.entries[place - 1]
            place -= 1
        search.entries[place] = entry
    for place in range(288):
        for axis in range(4):
            search.axes[288 * axis + place] = colors[4 * search.entries[place] + axis] if place < search.count else 1e15
    search.low = search.axes[0]
    search.density = 255 / max(search.axes[search.count - 1] - search.low, 1e-3)
    place = 0
    for entry in range(256):
        while place < search.count and (search.axes[place] - search.low) * search.density < entry + 0.5:
            place += 1
        search.starts[entry] = max(min(place - 16, search.count - 32), 0)


def open_palette(palette: cython.pointer[Palette], tables: Any) -> cython.void:
    """`tables` holds the space; the entries' colors; how many are not opaque; the solid colors and their entries;
    the grid, as (second axis, third axis, lightness); and its low corner followed by its cubes' side."""
    space: InF32 = tables[0]
    colors: InF32x2 = tables[1]
    first_opaque: Size = tables[2]
    solids: InU32 = tables[3]
    solid_entries: InU8 = tables[4]
    grid: U16x3 = tables[5]
    frame: InF32 = tables[6]
    at: Size
    palette.space, palette.colors = cython.address(space[0]), cython.address(colors[0, 0])
    palette.count, palette.has_solids = colors.shape[0], solids.shape[0] > 0
    palette.first_opaque = first_opaque if first_opaque < colors.shape[0] else 0
    palette.grid, palette.density = cython.address(grid[0, 0, 0]), 1 / frame[3]
    for at in range(3):
        palette.cubes[at], palette.corner[at] = grid.shape[(at + 2) % 3], frame[at]
    _sort_for_search(cython.address(palette.searches[0]), palette.colors, 0, palette.count)
    _sort_for_search(cython.address(palette.searches[1]), palette.colors, palette.first_opaque, palette.count)
    for at in range(4096):
        palette.solid_entries[at] = -1
    for at in range(min(solids.shape[0], 2048)):
        slot: Size = solid_slot(palette, solids[at])
        palette.solid_keys[slot], palette.solid_entries[slot] = solids[at], solid_entries[at]


def nearest_to(palette: cython.pointer[Palette], opaque: cython.bint, color: Color) -> cython.int:
    """The nearest entry, or opaque one. It tries 32 of like lightness, then more while one could be nearer."""
    search: cython.pointer[Search] = cython.address(palette.searches[opaque])
    value = cython.declare(Bits)
    best = cython.declare(Bits)
    lane: cython.int
    zero: cython.float = 0
    light: cython.float = color.light
    band: cython.float = min(max((light - search.low) * search.density, zero), cython.cast(cython.float, 255))
    low: Size = search.starts[cython.cast(Size, band)]
    high: Size = low + 32
    start: Size = low
    winner: Size = 0
    best.number = INFINITY
    while True:
        axes: cython.p_float = search.axes + start
        least: cython.int = 0x7FFFFFFF
        for lane in range(32):
            a: cython.float = axes[lane] - light
            b: cython.float = axes[288 + lane] - color.a
            c: cython.float = axes[576 + lane] - color.b
            d: cython.float = axes[864 + lane] - color.alpha
            value.number = (a * a + b * b) + (c * c + d * d)
            least = min(least, value.bits & ~31 | lane)  # the bits of floats from zero up order as integers do
        winner += (start + (least & 31) - winner) & -cython.cast(Size, least < best.bits)
        best.bits = min(best.bits, least)
        below: cython.float = max(light - search.axes[max(low - 1, 0)], zero)
        above: cython.float = max(search.axes[min(high, 287)] - light, zero)
        if low and below * below < best.number:
            start = low = max(low - 32, 0)
        elif high < search.count and above * above < best.number:
            start, high = high, high + 32
        else:
            return search.entries[winner]


def nearest(pixels: InU32, tables: Any, seen: U32, answers: U8, out: U8) -> None:
    """Each pixel's nearest entry. `seen` (zeroed) and `answers` are a cache of 2**16 colors."""
    palette = cython.declare(Palette)
    missed = cython.declare(Word[256])
    places = cython.declare(Size[256])
    converted = cython.declare(Color[256])
    start: Size
    at: Size
    open_palette(cython.address(palette), tables)
    with cython.nogil:
        answers[0] = max(solid_entry(cython.address(palette), 0), 0)
        for start in range(0, pixels.shape[0], 256):
            misses: Size = 0
            for at in range(start, min(start + 256, pixels.shape[0])):
                pixel: Word = pixels[at]
                out[at] = answers[hashed(pixel, 16)]
                missed[misses], places[misses] = pixel, at
                misses += seen[hashed(pixel, 16)] != pixel
            convert_pixels(missed, misses, palette.space, cython.cast(cython.p_float, converted))
            for at in range(misses):
                pixel = missed[at]
                slot: Size = hashed(pixel, 16)
                if seen[slot] != pixel:
                    entry: cython.int = solid_entry(cython.address(palette), pixel)
                    if entry < 0:
                        entry = nearest_to(cython.address(palette), pixel >> 24 == 255, converted[at])
                    seen[slot], answers[slot] = pixel, entry
                out[places[at]] = answers[slot]
