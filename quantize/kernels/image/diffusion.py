"""Floyd-Steinberg error diffusion that minimizes weighted error plus a rate times the bits that the codec will spend.

This file goes down a strip of rows. It works out what each pixel should be and may be, and what it usually costs.
diffusion_row.py then chooses the row's entries, and diffusion_row.pxd describes the `Row` that the two share.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, log2f
from cython.cimports.quantize.kernels.arrays import I32, I32x3, InF32x2, InI16x2, InU32x2, Size, U8x2
from cython.cimports.quantize.kernels.image.diffusion_row import (
    LONGEST_MATCH,
    Position,
    Row,
    choose_entries,
)
from cython.cimports.quantize.kernels.image.entries import (
    MIN_MATCH_BYTES,
    NO_ENTRY,
    Color,
    Palette,
    colors_of,
    floats_of,
    free_constraint,
    held_to,
    solid_entry,
)
from cython.cimports.quantize.kernels.image.palette import convert_pixels, load_palette
from cython.cimports.quantize.kernels.image.pixel_blocks import BLOCK, is_opaque
from cython.cimports.quantize.kernels.image.strengths import (
    Strengths,
    inherited_error,
    load_strengths,
    match_error_factor_of,
    right_share_of,
)

# A pixel's usual cost is a moving average: 3/5 of itself, and about 2/5 of the mean of the five pixels above. This
# share of that mean is a little under 2/5, so that a match must do better than usual.
USUAL_SHARE = cython.declare(cython.float, 0.38)
COST_MARGIN = cython.declare(Size, 2)  # those five reach so far past each end of a row


def diffuse(strip: Any, lookup: Any, params: Any, buffers: Any, out: U8x2) -> None:
    """Write the entry of a `PaletteLookup` to `out`, for each of a strip's (height, width) pixels.

    `strip`, `params` and `buffers` are a `Strip`, `DiffusionParams` and `RowBuffers` of quantize.image.remap.diffusion.
    """
    pixels: InU32x2 = strip.pixels
    weights: InF32x2 = strip.weights
    held_entries: InI16x2 = strip.held_entries
    shown: InU32x2 = strip.shown

    palette = cython.declare(Palette)
    row = cython.declare(Row)
    load_palette(cython.address(palette), lookup)
    strengths: Strengths = load_strengths(params.tradeoff)
    _load_buffers(cython.address(row), buffers)
    _load_prices(cython.address(row), params)
    row.width = pixels.shape[1]
    row.colors = palette.colors
    row.has_alpha = lookup.first_opaque > 0
    row.keep = 0 if shown.shape[0] else NO_ENTRY

    n_blocks: Size = weights.shape[1]
    x: Size
    y: Size
    with cython.nogil:
        for x in range(row.width):
            row.usual_costs[x] = row.literal_price
        for y in range(pixels.shape[0]):
            row.y = y
            row.pixels = cython.address(pixels[y, 0])
            row.out = cython.address(out[y, 0])
            if shown.shape[0]:
                row.shown_pixels = cython.address(shown[y, 0])
                convert_pixels(row.shown_pixels, row.width, cython.address(palette.space), row.shown_colors)
            if y % BLOCK == 0:
                _weigh_blocks(
                    cython.address(row),
                    cython.address(weights[y // BLOCK, 0]),
                    n_blocks,
                    cython.address(strengths),
                )

            convert_pixels(row.pixels, row.width, cython.address(palette.space), row.targets)
            _inherit_errors(cython.address(row), strengths.max_inherited_error)
            _set_constraints(cython.address(row), cython.address(palette))
            if held_entries.shape[0]:
                _hold_pixels(cython.address(row), cython.address(held_entries[y, 0]))
            choose_entries(cython.address(row), cython.address(palette))
            _update_usual_costs(cython.address(row))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weigh_blocks(
    row: cython.pointer[Row], weights: cython.p_const_float, n_blocks: Size, strengths: cython.pointer[Strengths]
) -> cython.void:
    """Set what follows from the weights of a row of blocks."""
    block: Size
    x: Size
    for block in range(n_blocks):
        weight: cython.float = weights[block]
        right_share: Color = right_share_of(strengths, weight)
        match_error_factor: cython.float = match_error_factor_of(strengths, weight)
        for x in range(BLOCK):
            row.weights[BLOCK * block + x] = weight
            row.right_shares[BLOCK * block + x] = right_share
            row.match_error_factors[BLOCK * block + x] = match_error_factor


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _inherit_errors(row: cython.pointer[Row], limit: cython.float) -> cython.void:
    """Add the errors of the three pixels above to each target, up to a `limit` on each axis."""
    # The colors are taken as plain rows of floats, so that the loop vectorizes.
    targets: cython.p_float = cython.cast(cython.p_float, row.targets)
    above_left: cython.p_float = cython.cast(cython.p_float, row.errors - 1)
    above: cython.p_float = cython.cast(cython.p_float, row.errors)
    above_right: cython.p_float = cython.cast(cython.p_float, row.errors + 1)
    right_shares: cython.p_float = cython.cast(cython.p_float, row.right_shares)
    at: Size
    for at in range(4 * row.width):
        targets[at] += inherited_error(above_left[at], above[at], above_right[at], right_shares[at], limit)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_constraints(row: cython.pointer[Row], palette: cython.pointer[Palette]) -> cython.void:
    """Say which entries each pixel may take, by its own color and by what is shown there."""
    constraints: cython.p_int = row.constraints
    width: Size = row.width
    x: Size
    for x in range(width):
        constraints[x] = free_constraint(palette, row.pixels[x])

    if row.keep >= 0:  # where the screen is opaque, so is "keep"
        for x in range(width):
            constraints[x] = 0 if is_opaque(row.shown_pixels[x]) else constraints[x]

    if palette.has_solids:
        entry: cython.int = NO_ENTRY
        for x in range(width):
            if x == 0 or row.pixels[x] != row.pixels[x - 1]:
                entry = solid_entry(palette, row.pixels[x])
            if entry >= 0:
                constraints[x] = held_to(entry)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hold_pixels(row: cython.pointer[Row], held_entries: cython.p_const_short) -> cython.void:
    """Hold each pixel to its entry, unless that is NO_ENTRY."""
    constraints: cython.p_int = row.constraints
    x: Size
    for x in range(row.width):
        constraints[x] = held_to(held_entries[x]) if held_entries[x] >= 0 else constraints[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _update_usual_costs(row: cython.pointer[Row]) -> cython.void:
    """Move each pixel's usual cost towards the mean cost of the five pixels around it in the finished row."""
    three: cython.float = 3  # a literal would be a double, and halve the lanes
    five: cython.float = 5
    share: cython.float = USUAL_SHARE
    costs: cython.p_float = row.costs
    usual_costs: cython.p_float = row.usual_costs
    last: Size = row.width - 1
    x: Size
    for x in range(1, COST_MARGIN + 1):
        costs[-x] = costs[0]
        costs[last + x] = costs[last]
    for x in range(row.width):
        total: cython.float = costs[x - 2] + costs[x - 1] + costs[x] + costs[x + 1] + costs[x + 2]
        usual_costs[x] = (three * usual_costs[x] + total * share) / five


@cython.cfunc
def _load_buffers(row: cython.pointer[Row], buffers: Any) -> cython.void:
    """Point the row at the arrays of a `RowBuffers`, which must outlive it."""
    constraints: I32 = buffers.constraints
    run_counts: I32 = buffers.run_counts
    run_starts: I32x3 = buffers.run_starts
    row.constraints = cython.address(constraints[0])
    row.run_counts = cython.address(run_counts[0])
    row.run_starts = cython.cast(cython.pointer[Position], cython.address(run_starts[0, 0, 0]))
    row.targets = colors_of(buffers.targets)
    row.right_shares = colors_of(buffers.right_shares)
    row.shown_colors = colors_of(buffers.shown_colors)
    row.weights = floats_of(buffers.weights)
    row.usual_costs = floats_of(buffers.usual_costs)
    row.match_error_factors = floats_of(buffers.match_error_factors)
    # These two are read to the left of the first pixel too.
    row.errors = colors_of(buffers.errors) + 1
    row.costs = floats_of(buffers.costs) + COST_MARGIN


@cython.cfunc
def _load_prices(row: cython.pointer[Row], params: Any) -> cython.void:
    """Set what the codec charges, from a `DiffusionParams`."""
    literal_bits: cython.float = params.costs.literal_bits
    row.search_depth = params.search_depth
    row.pixels_per_byte = params.costs.pixels_per_byte
    row.window = params.costs.window
    row.rate = params.tradeoff.rate
    row.match_bits = params.costs.match_bits
    row.distance_bits = params.costs.distance_bits
    row.literal_price = literal_bits * row.rate
    row.run_price = row.match_bits * row.rate

    shortest: cython.double = MIN_MATCH_BYTES * row.pixels_per_byte
    length: Size
    for length in range(LONGEST_MATCH + 1):
        if length < shortest:
            row.length_prices[length] = INFINITY
        else:
            row.length_prices[length] = row.rate * log2f(length / shortest)
