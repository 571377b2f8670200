"""The parse of a strip, row by row: what each row aims at, the error that it hands down, and the entries' usage."""

from typing import Any

import cython
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F32, I32, U8, U32, F64x2, InF32, InU8x2, InU32x2, Size, U8x2
from cython.cimports.quantize.kernels.image.entries import (
    LITERALS,
    PADDED,
    PIXELS,
    WEIGHT,
    Color,
    Palette,
    Search,
    solid_entry,
)
from cython.cimports.quantize.kernels.image.palette import convert_pixels, load_palette
from cython.cimports.quantize.kernels.image.tokens import Row, Token, parse_row


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _hold_solids(
    row: cython.pointer[Row], palette: cython.pointer[Palette], pixels: cython.p_const_uint, free: cython.p_int
) -> Size:
    """Set a row's bounds, and write its solid colors to `out`. Lists the other places in `free`, and counts them."""
    n_free: Size = 0
    start: Size = 0
    x: Size
    while start < row.width:
        stop: Size = start + 1
        while stop < row.width and pixels[stop] == pixels[start]:
            stop += 1
        solid: cython.int = solid_entry(palette, pixels[start])
        if solid >= 0:
            memset(row.out + start, solid, stop - start)
            bounds: cython.p_int = row.bounds
            held_ends: cython.p_int = row.held_ends
            for x in range(start, stop):
                bounds[x], held_ends[x] = ~solid, stop
        else:
            for x in range(start, stop):
                row.bounds[x], free[n_free] = palette.first_opaque if pixels[x] >> 24 == 255 else 0, x
                n_free += 1
        start = stop
    return n_free


@cython.cfunc
def _load_row(row: cython.pointer[Row], palette: cython.pointer[Palette], params: Any, buffers: Any) -> cython.void:
    """Fill the struct from a `ParseParams` and `ParseBuffers`, which must outlive it."""
    targets: F32 = buffers.targets
    weights: F32 = buffers.weights
    bounds: I32 = buffers.bounds
    held_ends: I32 = buffers.held_ends
    costs: F32 = buffers.costs
    tokens: I32 = buffers.tokens
    followed: U8 = buffers.followed
    latest: I32 = buffers.latest
    earlier: I32 = buffers.earlier
    literal_prices: InF32 = params.literal_prices
    length_prices: InF32 = params.length_prices
    cheapest: cython.float = params.literal_prices.min()
    opaque: Size
    place: Size
    row.targets, row.weights = (
        cython.cast(cython.pointer[Color], cython.address(targets[0])),
        cython.address(weights[0]),
    )
    row.bounds, row.held_ends, row.costs = (
        cython.address(bounds[0]),
        cython.address(held_ends[0]),
        cython.address(costs[0]),
    )
    row.last_tokens = cython.cast(cython.pointer[Token], cython.address(tokens[0]))
    row.path = row.last_tokens + bounds.shape[0] + 1
    row.followed = cython.address(followed[256])  # runs have negative sources
    row.latest, row.earlier, row.ring = cython.address(latest[0]), cython.address(earlier[0]), earlier.shape[0] // 2
    taps: F32 = buffers.taps
    row.taps, row.carried = cython.address(taps[0]), Color(0, 0, 0, 0)
    row.colors, row.n_matches = cython.cast(cython.pointer[Color], palette.colors), 0
    row.literal_prices, row.length_prices = cython.address(literal_prices[0]), cython.address(length_prices[0])
    row.width, row.depth, row.rate = bounds.shape[0], params.search_depth, params.rate
    row.window, row.packing = params.costs.window, params.costs.pixels_per_byte
    row.match_price, row.distance_price = row.rate * params.costs.match_bits, row.rate * params.costs.distance_bits
    for opaque in range(2):
        search: cython.pointer[Search] = cython.address(palette.searches[opaque])
        for place in range(PADDED):
            row.search_prices[opaque * PADDED + place] = (
                literal_prices[search.entries[place]] if place < search.count else cheapest
            )


def parse(
    pixels: InU32x2, masking: InU8x2, lookup: Any, params: Any, buffers: Any, out: U8x2, sums: F64x2
) -> cython.Py_ssize_t:
    """Write the entry of each of (height, width) pixels to `out`, and return the number of tokens.

    `masking` comes from `masking.weigh`, and `lookup` is a `PaletteLookup`. `sums` gains the figures of a `Usage`.
    """
    palette = cython.declare(Palette)
    row = cython.declare(Row)
    load_palette(cython.address(palette), lookup)
    _load_row(cython.address(row), cython.address(palette), params, buffers)
    errors_array: F32 = buffers.errors
    points_array: F32 = buffers.points
    free_colors: U32 = buffers.free_colors  # of the row's pixels that are not held, as are the next two
    free_places: I32 = buffers.free_places
    points: cython.p_float = cython.address(points_array[0])
    errors: cython.p_float = cython.address(errors_array[4])
    targets: cython.p_float = cython.cast(cython.p_float, row.targets)
    weight_of: InF32 = params.weights
    limit: cython.float = params.max_inherited_error
    translucent: cython.float = params.translucent_weight
    rights: InF32 = params.right_shares
    downs: InF32 = params.down_shares
    n_tokens: Size = 0
    x: Size
    y: Size
    at: Size
    axis: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            source: cython.p_const_uint = cython.address(pixels[y, 0])
            row.out, row.place = cython.address(out[y, 0]), y * row.width
            n_free: Size = _hold_solids(
                cython.address(row), cython.address(palette), source, cython.address(free_places[0])
            )
            for at in range(n_free):
                free_colors[at] = source[free_places[at]]
            convert_pixels(cython.address(free_colors[0]), n_free, cython.address(palette.space), points)
            for at in range(n_free):
                x = free_places[at]
                row.weights[x], row.taps[x] = weight_of[masking[y, x]], rights[masking[y, x]]
                row.weights[x] *= 1 if source[x] >> 24 == 255 else translucent
                carry: cython.float = downs[masking[y, x]] / 4
                for axis in range(4):
                    above: cython.p_float = errors + 4 * x + axis
                    inherited: cython.float = (((above - 4)[0] + above[4]) + (above[0] + above[0])) * carry
                    targets[4 * x + axis] = points[4 * at + axis] + min(max(inherited, -limit), limit)

            parse_row(cython.address(row), cython.address(palette), source)

            memset(errors, 0, 16 * row.width)
            for at in range(n_free):
                x = free_places[at]
                entry: Size = row.out[x]
                for axis in range(4):
                    left: cython.float = (errors + 4 * x + axis - 4)[0] * row.taps[max(x - 1, 0)]
                    errors[4 * x + axis] = targets[4 * x + axis] + left - palette.colors[4 * entry + axis]
                    sums[entry, axis] += row.weights[x] * points[4 * at + axis]
                sums[entry, WEIGHT] += row.weights[x]
                sums[entry, PIXELS] += 1
            x = 0
            while x < row.width:
                stop: Size = row.held_ends[x] if row.bounds[x] < 0 else x + 1
                sums[row.out[x], PIXELS] += (stop - x) * (row.bounds[x] < 0)
                x = stop
            for at in range(row.n_tokens):
                x = row.path[at].start
                length: Size = (row.path[at + 1].start if at + 1 < row.n_tokens else row.width) - x
                repeats: cython.bint = length > 1 and row.place + x > 0 and row.out[x - 1] == row.out[x]
                spelled: cython.bint = row.path[at].source < 0 and not repeats
                sums[row.out[x], LITERALS] += spelled
                n_tokens += spelled + (length > 1)
    return n_tokens
