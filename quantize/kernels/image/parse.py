"""The parse of a strip of a picture: a choice of entries, as in an optimal LZ77 parse, that also allows error.

This file goes down the rows. It sets what each pixel should be, has parse_row.py find the row's cheapest tokens, hands
the errors down, and tallies how each entry was used. parse_state.pxd has the structs and the terms.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import (
    I32,
    U8,
    U32,
    F64x2,
    I32x2,
    InF32x2,
    InU8x2,
    InU32x2,
    Pixel,
    Size,
    U8x2,
)
from cython.cimports.quantize.kernels.image.entries import (
    MAX_ENTRIES,
    PADDED_ENTRIES,
    Color,
    Palette,
    SortedEntries,
    colors_of,
    floats_of,
    free_constraint,
    held_to,
    is_held,
    minus,
    no_error,
    plus,
    scaled,
    solid_entry,
)
from cython.cimports.quantize.kernels.image.palette import convert_pixels, load_palette
from cython.cimports.quantize.kernels.image.parse_row import parse_row
from cython.cimports.quantize.kernels.image.parse_state import Row, Token, is_run
from cython.cimports.quantize.kernels.image.pixel_blocks import BLOCK, is_opaque
from cython.cimports.quantize.kernels.image.usage import EntryUsage

# A list of the pixels of a row that are not held to one entry. In a graphic they are few, so only they are converted.
FreePixels = cython.struct(
    count=Size,
    xs=cython.p_int,
    pixels=cython.pointer[Pixel],
    colors=cython.pointer[Color],
)

# How error is weighed and passed on. The first three are by a pixel's masking byte; see `ParseParams`.
Dithering = cython.struct(
    weights=cython.p_const_float,
    right_shares=cython.p_const_float,
    down_shares=cython.p_const_float,
    translucent_weight=cython.float,
    max_inherited_error=cython.float,
    errors=cython.pointer[Color],  # of the latest row, by pixel, with one more at each end
)


def parse(strip: Any, lookup: Any, params: Any, buffers: Any, out: U8x2) -> cython.Py_ssize_t:
    """Write the entry of a `PaletteLookup` to `out` for each pixel of a strip, and count the tokens.

    The others are a `Strip`, `ParseParams` and `ParseBuffers` of quantize.image.remap.parse. The use of each entry is
    added to `buffers.usage`.
    """
    pixels: InU32x2 = strip.pixels
    masking: InU8x2 = strip.masking
    emphasis: InF32x2 = strip.emphasis
    palette = cython.declare(Palette)
    row = cython.declare(Row)
    free = cython.declare(FreePixels)
    load_palette(cython.address(palette), lookup)
    row.width = pixels.shape[1]
    row.palette = cython.address(palette)
    row.colors = palette.colors
    row.n_matches = 0
    row.carried_error = no_error()
    _load_buffers(cython.address(row), cython.address(free), buffers)
    _load_prices(cython.address(row), params)
    dithering: Dithering = _load_dithering(params, buffers)
    totals: F64x2 = buffers.usage
    usage: cython.pointer[EntryUsage] = cython.cast(cython.pointer[EntryUsage], cython.address(totals[0, 0]))

    n_tokens: Size = 0
    y: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            row.offset = y * row.width
            row.pixels = cython.address(pixels[y, 0])
            row.out = cython.address(out[y, 0])
            _hold_solid_colors(cython.address(row), cython.address(free))
            convert_pixels(free.pixels, free.count, cython.address(palette.space), free.colors)
            _set_targets(
                cython.address(row), cython.address(free), cython.address(dithering), cython.address(masking[y, 0])
            )
            if emphasis.shape[0]:
                _emphasize(cython.address(row), cython.address(free), cython.address(emphasis[y, 0]))
            parse_row(cython.address(row))
            _measure_errors(cython.address(row), cython.address(free), dithering.errors)
            _tally_pixels(cython.address(row), cython.address(free), usage)
            n_tokens += _tally_tokens(cython.address(row), usage)
    return n_tokens


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hold_solid_colors(row: cython.pointer[Row], free: cython.pointer[FreePixels]) -> cython.void:
    """Set a row's constraints. Pixels of a solid color get their entry in `out` now, and the rest are listed."""
    pixels: cython.p_const_uint = row.pixels
    constraints: cython.p_int = row.constraints
    held_stops: cython.p_int = row.held_stops
    n_free: Size = 0
    start: Size = 0
    x: Size
    while start < row.width:
        pixel: Pixel = pixels[start]
        stop: Size = start + 1
        while stop < row.width and pixels[stop] == pixel:
            stop += 1
        entry: cython.int = solid_entry(row.palette, pixel)
        if entry >= 0:
            memset(row.out + start, entry, stop - start)
            for x in range(start, stop):
                constraints[x] = held_to(entry)
                held_stops[x] = stop
        else:
            for x in range(start, stop):
                constraints[x] = free_constraint(row.palette, pixel)
                free.xs[n_free] = x
                free.pixels[n_free] = pixel
                n_free += 1
        start = stop
    free.count = n_free


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_targets(
    row: cython.pointer[Row],
    free: cython.pointer[FreePixels],
    dithering: cython.pointer[Dithering],
    masking: cython.p_const_uchar,
) -> cython.void:
    """Set each free pixel's weight and right share, and its target: its color plus errors from the three above."""
    errors: cython.pointer[Color] = dithering.errors
    at: Size
    for at in range(free.count):
        x: Size = free.xs[at]
        weight: cython.float = dithering.weights[masking[x]]
        if not is_opaque(free.pixels[at]):
            weight *= dithering.translucent_weight
        row.weights[x] = weight
        row.right_shares[x] = dithering.right_shares[masking[x]]

        # The pixel straight above counts twice, so the three make four parts.
        total: Color = plus(plus(errors[x - 1], errors[x + 1]), plus(errors[x], errors[x]))
        inherited: Color = scaled(total, dithering.down_shares[masking[x]] / 4)
        row.targets[x] = plus(free.colors[at], _clamped(inherited, dithering.max_inherited_error))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _emphasize(
    row: cython.pointer[Row], free: cython.pointer[FreePixels], emphasis: cython.p_const_float
) -> cython.void:
    """Multiply each free pixel's weight by the emphasis of its block."""
    at: Size
    for at in range(free.count):
        x: Size = free.xs[at]
        row.weights[x] *= emphasis[x // BLOCK]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clamped(error: Color, limit: cython.float) -> Color:
    return Color(
        light=min(max(error.light, -limit), limit),
        a=min(max(error.a, -limit), limit),
        b=min(max(error.b, -limit), limit),
        alpha=min(max(error.alpha, -limit), limit),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure_errors(
    row: cython.pointer[Row], free: cython.pointer[FreePixels], errors: cython.pointer[Color]
) -> cython.void:
    """Write the errors that a finished row leaves, for the next to inherit. A held pixel leaves none."""
    memset(errors, 0, row.width * cython.sizeof(Color))
    at: Size
    for at in range(free.count):
        x: Size = free.xs[at]
        from_left: Color = scaled(errors[x - 1], row.right_shares[max(x - 1, 0)])
        errors[x] = minus(plus(row.targets[x], from_left), row.colors[row.out[x]])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tally_pixels(
    row: cython.pointer[Row], free: cython.pointer[FreePixels], usage: cython.pointer[EntryUsage]
) -> cython.void:
    """Add a finished row's pixels to the usage of their entries."""
    at: Size
    for at in range(free.count):
        x: Size = free.xs[at]
        weighted: Color = scaled(free.colors[at], row.weights[x])
        used: cython.pointer[EntryUsage] = usage + row.out[x]
        used.weighted_sum[0] += weighted.light
        used.weighted_sum[1] += weighted.a
        used.weighted_sum[2] += weighted.b
        used.weighted_sum[3] += weighted.alpha
        used.weight += row.weights[x]
        used.n_pixels += 1

    x = 0
    while x < row.width:
        if is_held(row.constraints[x]):
            usage[row.out[x]].n_pixels += row.held_stops[x] - x
            x = row.held_stops[x]
        else:
            x += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tally_tokens(row: cython.pointer[Row], usage: cython.pointer[EntryUsage]) -> Size:
    """Add a finished row's literals to the usage of their entries, and return how many tokens the codec will write.

    To the codec, a run of a new entry is two tokens: a literal, and a match that repeats it.
    """
    tokens: cython.pointer[Token] = row.written_tokens
    n_tokens: Size = 0
    at: Size
    for at in range(row.n_written_tokens):
        start: Size = tokens[at].start
        stop: Size = tokens[at + 1].start if at + 1 < row.n_written_tokens else row.width
        has_match: cython.bint = stop - start > 1
        repeats_left: cython.bint = has_match and row.offset + start > 0 and row.out[start - 1] == row.out[start]
        if is_run(tokens[at].source) and not repeats_left:
            usage[row.out[start]].n_literals += 1
            n_tokens += 1
        if has_match:
            n_tokens += 1
    return n_tokens


@cython.cfunc
def _load_buffers(row: cython.pointer[Row], free: cython.pointer[FreePixels], buffers: Any) -> cython.void:
    """Point the structs at the arrays of a `ParseBuffers`, which must outlive them."""
    row.targets = colors_of(buffers.targets)
    row.weights = floats_of(buffers.weights)
    row.right_shares = floats_of(buffers.right_shares)
    row.constraints = _ints(buffers.constraints)
    row.held_stops = _ints(buffers.held_stops)
    row.path_costs = floats_of(buffers.path_costs)
    row.last_tokens = _tokens(buffers.last_tokens)
    row.written_tokens = _tokens(buffers.written_tokens)
    row.traced_tokens = _tokens(buffers.traced_tokens)

    is_followed: U8 = buffers.is_followed
    row.is_followed = cython.address(is_followed[MAX_ENTRIES])  # runs have negative sources

    latest_places: I32x2 = buffers.latest_places
    earlier_places: I32x2 = buffers.earlier_places
    row.latest_places = cython.address(latest_places[0, 0])
    row.earlier_places = cython.address(earlier_places[0, 0])
    row.ring_size = earlier_places.shape[1]

    free_pixels: U32 = buffers.free_pixels
    free.pixels = cython.address(free_pixels[0])
    free.xs = _ints(buffers.free_xs)
    free.colors = colors_of(buffers.free_colors)


@cython.cfunc
def _load_prices(row: cython.pointer[Row], params: Any) -> cython.void:
    """Set what the codec charges, from a `ParseParams`, which must outlive the row."""
    row.search_depth = params.search_depth
    row.window = params.costs.window
    row.pixels_per_byte = params.costs.pixels_per_byte
    row.rate = params.rate
    row.match_price = row.rate * params.costs.match_bits
    row.distance_price = row.rate * params.costs.distance_bits
    row.length_prices = floats_of(params.length_prices)
    row.literal_prices = floats_of(params.literal_prices)
    row.least_literal_price = params.literal_prices.min()

    order: Size
    rank: Size
    for order in range(2):
        ranked: cython.pointer[SortedEntries] = cython.address(row.palette.by_lightness[order])
        for rank in range(ranked.count):
            row.literal_prices_by_rank[order][rank] = row.literal_prices[ranked.entries[rank]]
        for rank in range(ranked.count, PADDED_ENTRIES):
            row.literal_prices_by_rank[order][rank] = row.least_literal_price


@cython.cfunc
def _load_dithering(params: Any, buffers: Any) -> Dithering:
    """Return a struct of pointers into a `ParseParams` and `ParseBuffers`, which must outlive it."""
    return Dithering(
        weights=floats_of(params.by_masking.weights),
        right_shares=floats_of(params.by_masking.right_shares),
        down_shares=floats_of(params.by_masking.down_shares),
        translucent_weight=params.translucent_weight,
        max_inherited_error=params.max_inherited_error,
        errors=colors_of(buffers.errors) + 1,
    )


@cython.cfunc
def _ints(array: I32) -> cython.p_int:
    return cython.address(array[0])


@cython.cfunc
def _tokens(array: I32x2) -> cython.pointer[Token]:
    return cython.cast(cython.pointer[Token], cython.address(array[0, 0]))
