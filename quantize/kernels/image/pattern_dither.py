"""Ordered dithering to any palette, by Thomas Knoll's pattern dithering.

Each color becomes a mix: a list of entries whose mean is about that color, sorted by lightness. A pixel's threshold
in an 8 x 8 matrix then picks one entry from the mix of its color.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import U32, InU8x2, InU32x2, Pixel, Size, U8x2
from cython.cimports.quantize.kernels.image.entries import (
    CACHE_BITS,
    Color,
    Palette,
    hashed,
    minus,
    plus,
    scaled,
    solid_entry,
)
from cython.cimports.quantize.kernels.image.palette import about_nearest_entry, convert_pixels, load_palette


def dither(pixels: InU32x2, top: Size, lookup: Any, pattern: Any, cache: Any, out: U8x2) -> None:
    """Write the entry of a `PaletteLookup` to `out`, for each of (height, width) pixels that begin at row `top`.

    `pattern` and `cache` are a `Pattern` and a `MixCache` of quantize.image.remap.ordered.
    """
    palette = cython.declare(Palette)
    load_palette(cython.address(palette), lookup)
    thresholds: InU8x2 = pattern.thresholds
    strength: cython.float = pattern.strength
    cached_pixels: U32 = cache.pixels
    mixes: U8x2 = cache.mixes
    mix_size: Size = mixes.shape[1]
    x: Size
    y: Size
    with cython.nogil:
        # The zeroed cache already claims to know the pixel 0, whose slot is 0.
        mixes[0, :] = max(solid_entry(cython.address(palette), 0), 0)
        for y in range(pixels.shape[0]):
            row_thresholds: cython.p_const_uchar = cython.address(thresholds[(top + y) % 8, 0])
            for x in range(pixels.shape[1]):
                pixel: Pixel = pixels[y, x]
                slot: Size = hashed(pixel, CACHE_BITS)
                mix: cython.p_uchar = cython.address(mixes[slot, 0])
                if cached_pixels[slot] != pixel:
                    cached_pixels[slot] = pixel
                    _make_mix(cython.address(palette), pixel, strength, mix, mix_size)
                # The threshold is in 64ths of the mix.
                out[y, x] = mix[(row_thresholds[x & 7] * mix_size) >> 6]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _make_mix(
    palette: cython.pointer[Palette], pixel: Pixel, strength: cython.float, mix: cython.p_uchar, mix_size: Size
) -> cython.void:
    """Write a pixel's mix. Each entry is the nearest to its color plus `strength` times the error so far."""
    entry: cython.int = solid_entry(palette, pixel)
    if entry >= 0:
        memset(mix, entry, mix_size)
        return

    color = cython.declare(Color)
    convert_pixels(cython.address(pixel), 1, cython.address(palette.space), cython.address(color))
    target: Color = color
    count: Size
    for count in range(mix_size):
        entry = about_nearest_entry(palette, pixel, target)
        error: Color = minus(target, palette.colors[entry])
        target = plus(color, scaled(error, strength))
        _insert_by_lightness(palette, mix, count, entry)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _insert_by_lightness(
    palette: cython.pointer[Palette], mix: cython.p_uchar, count: Size, entry: cython.int
) -> cython.void:
    """Add an entry to a sorted mix that holds `count` so far."""
    colors: cython.pointer[cython.const[Color]] = palette.colors
    light: cython.float = colors[entry].light
    place: Size = count
    while place > 0 and colors[mix[place - 1]].light > light:
        mix[place] = mix[place - 1]
        place -= 1
    mix[place] = entry
