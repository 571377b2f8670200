"""Floyd-Steinberg error diffusion of an opaque still, with the runs and copies that pay, in several strips at once.

This file goes down the strips. It lays one row of each side by side and works out what each pixel should be.
trellis_row.py then chooses the entries, and trellis_row.pxd describes the `Rows` that the two share.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F32x2, InF32x2, InI32, InU32x2, Pixel, Size, U8x2
from cython.cimports.quantize.kernels.image.entries import NO_ENTRY, Color, Palette, minus, no_error, solid_entry
from cython.cimports.quantize.kernels.image.palette import CONVERSION_BATCH, Channels, convert_opaque, load_palette
from cython.cimports.quantize.kernels.image.pixel_blocks import BLOCK
from cython.cimports.quantize.kernels.image.strengths import (
    Strengths,
    inherited_error,
    load_strengths,
    match_error_factor_of,
    right_share_of,
)
from cython.cimports.quantize.kernels.image.trellis_row import (
    BATCH_COLUMNS,
    N_LANES,
    Block,
    Colors,
    Column,
    Rows,
    choose_entries,
    color_in,
    either,
    set_color,
    with_left_error,
)


def diffuse(pixels: InU32x2, weights: InF32x2, strips: Any, lookup: Any, params: Any, buffers: Any, out: U8x2) -> None:
    """Write the entry of a `PaletteLookup` to `out`, for each pixel in some strips of a (height, width) picture.

    `weights` are by block. The others are `Strips`, `TrellisParams` and `Buffers` of quantize.image.remap.trellis.
    """
    palette = cython.declare(Palette)
    load_palette(cython.address(palette), lookup)
    strengths: Strengths = load_strengths(params.tradeoff)
    columns: F32x2 = buffers.columns
    blocks: F32x2 = buffers.blocks
    rows: Rows = Rows(
        width=pixels.shape[1],
        columns=cython.cast(cython.pointer[Column], cython.address(columns[1, 0])),
        blocks=cython.cast(cython.pointer[Block], cython.address(blocks[0, 0])),
        palette=cython.address(palette),
        literal_price=params.literal_price,
        run_price=params.run_price,
        copy_price=params.copy_price,
    )
    tops: InI32 = strips.tops
    first_depth: Size = -strips.n_warm_up_rows
    n_rows: Size = strips.n_rows
    last_y: Size = pixels.shape[0] - 1

    lines = cython.declare(cython.p_const_uint[N_LANES])
    depth: Size  # how far below the top of each strip the row lies
    lane: Size
    with cython.nogil:
        for depth in range(first_depth, n_rows):
            for lane in range(N_LANES):
                y: Size = min(max(tops[lane] + depth, 0), last_y)  # outside the picture, its edge stands in
                lines[lane] = cython.address(pixels[y, 0])
                if depth == first_depth or depth % BLOCK == 0:
                    block_weights: cython.p_const_float = cython.address(weights[y // BLOCK, 0])
                    _weigh_blocks(rows.blocks, lane, block_weights, weights.shape[1], cython.address(strengths))
            _set_targets(cython.address(rows), lines, strengths.max_inherited_error)
            choose_entries(cython.address(rows))
            _measure_errors(cython.address(rows))
            for lane in range(N_LANES):
                y = tops[lane] + depth
                if depth >= 0 and y <= last_y:
                    _write_entries(rows.columns, lane, rows.width, cython.address(out[y, 0]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weigh_blocks(
    blocks: cython.pointer[Block],
    lane: Size,
    weights: cython.p_const_float,
    n_blocks: Size,
    strengths: cython.pointer[Strengths],
) -> cython.void:
    """Set what follows from the weights of one lane's row of blocks."""
    at: Size
    for at in range(n_blocks):
        weight: cython.float = weights[at]
        blocks[at].weights[lane] = weight
        blocks[at].match_weights[lane] = weight * match_error_factor_of(strengths, weight)
        set_color(cython.address(blocks[at].right_shares), lane, right_share_of(strengths, weight))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_targets(
    rows: cython.pointer[Rows], lines: cython.pointer[cython.p_const_uint], max_error: cython.float
) -> cython.void:
    """Set each column's `targets` and `held_entries`, given each lane's line of pixels."""
    pixels = cython.declare(Pixel[CONVERSION_BATCH])  # column after column
    converted = cython.declare(Channels)
    start: Size = 0
    at: Size
    lane: Size
    while start < rows.width:
        count: Size = min(rows.width - start, BATCH_COLUMNS)
        for at in range(count):
            for lane in range(N_LANES):
                pixels[at * N_LANES + lane] = lines[lane][start + at]
        convert_opaque(pixels, count * N_LANES, cython.address(rows.palette.space), cython.address(converted))

        for at in range(count):
            column: cython.pointer[Column] = rows.columns + start + at
            offset: Size = at * N_LANES
            memcpy(column.targets.light, converted.first + offset, cython.sizeof(column.targets.light))
            memcpy(column.targets.a, converted.second + offset, cython.sizeof(column.targets.a))
            memcpy(column.targets.b, converted.third + offset, cython.sizeof(column.targets.b))
            _inherit_errors(column, rows.blocks[(start + at) // BLOCK].right_shares, max_error)
            _hold_solid_colors(column, pixels + offset, rows.palette)
        start += count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _inherit_errors(column: cython.pointer[Column], right_shares: Colors, limit: cython.float) -> cython.void:
    """Add the errors of the three pixels above to a column's targets."""
    # The colors are taken as plain rows of floats, so that the loop vectorizes.
    targets: cython.p_float = cython.cast(cython.p_float, cython.address(column.targets))
    above_left: cython.p_float = cython.cast(cython.p_float, cython.address((column - 1).errors))
    above: cython.p_float = cython.cast(cython.p_float, cython.address(column.errors))
    above_right: cython.p_float = cython.cast(cython.p_float, cython.address((column + 1).errors))
    shares: cython.p_float = cython.cast(cython.p_float, cython.address(right_shares))
    at: Size
    for at in range(3 * N_LANES):
        targets[at] += inherited_error(above_left[at], above[at], above_right[at], shares[at], limit)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hold_solid_colors(
    column: cython.pointer[Column], pixels: cython.p_const_uint, palette: cython.pointer[Palette]
) -> cython.void:
    """Hold each of a column's pixels that has a solid color to its entry."""
    lane: Size
    for lane in range(N_LANES):
        column.held_entries[lane] = NO_ENTRY
    if palette.has_solids:
        for lane in range(N_LANES):
            column.held_entries[lane] = solid_entry(palette, pixels[lane])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_errors(rows: cython.pointer[Rows]) -> cython.void:
    """Write the `colors` and the `errors` of a finished row, for the next one. A held pixel leaves no error."""
    entry_colors: cython.pointer[cython.const[Color]] = rows.palette.colors
    x: Size
    lane: Size
    # This has a loop of its own, since a vector that is read right after its parts were written makes the CPU wait.
    for x in range(rows.width):
        column: cython.pointer[Column] = rows.columns + x
        for lane in range(N_LANES):
            set_color(cython.address(column.colors), lane, entry_colors[column.entries[lane]])

    for x in range(rows.width):
        column = rows.columns + x
        right_shares: Colors = rows.blocks[x // BLOCK].right_shares
        for lane in range(N_LANES):
            wanted: Color = with_left_error(
                color_in(cython.address(column.targets), lane),
                color_in(cython.address((column - 1).errors), lane),
                color_in(cython.address(right_shares), lane),
            )
            error: Color = minus(wanted, color_in(cython.address(column.colors), lane))
            set_color(cython.address(column.errors), lane, either(column.held_entries[lane] < 0, error, no_error()))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_entries(columns: cython.pointer[Column], lane: Size, width: Size, out: cython.p_uchar) -> cython.void:
    x: Size
    for x in range(width):
        out[x] = columns[x].entries[lane]
