"""Chooses the entries of a row of error diffusion with the least sum of error and bits, by Viterbi's algorithm.

A pixel takes its nearest entry as a literal, or repeats the entry on its left in a run, or copies the one above. From
the left, the search keeps three paths: the cheapest that ends in a run, the cheapest that ends in a copy, and the
cheapest of all. Each carries its own error along. At the row's end, the cheapest is traced back.

Every pixel takes the same steps, so the loops over lanes compile to vector instructions. They must stay free of
branches. trellis_row.pxd has the structs.
"""

import cython
from cython.cimports.quantize.kernels.arrays import Size
from cython.cimports.quantize.kernels.image.entries import (
    Color,
    Grid,
    Palette,
    minus,
    no_error,
    squared_norm_without_alpha,
)
from cython.cimports.quantize.kernels.image.palette import about_nearest_opaque_entry, cube_of
from cython.cimports.quantize.kernels.image.pixel_blocks import BLOCK
from cython.cimports.quantize.kernels.image.trellis_row import (
    COPY,
    COPY_BEGINS,
    ENTRY_MASK,
    LITERAL,
    N_LANES,
    RUN,
    RUN_BEGINS,
    RUN_ENTRY_SHIFT,
    WAY_SHIFT,
    Block,
    Colors,
    Column,
    Path,
    Paths,
    Rows,
    Spot,
    color_in,
    either,
    set_color,
    with_left_error,
)

FORBIDDEN = cython.declare(cython.const[cython.float], 1e20)  # a cost that no path can make up for

# The paths that reach one pixel, and its literals.
Search = cython.struct(
    cheapest=Paths,
    runs=Paths,
    copies=Paths,
    literal_entries=cython.int[N_LANES],
    literal_colors=Colors,
    steps=cython.int[N_LANES],
)


def choose_entries(rows: cython.pointer[Rows]) -> cython.void:
    """Write the `entries` of every column."""
    search = cython.declare(Search)
    lane: Size
    x: Size
    start: Path = Path(cost=0, entry=0, color=rows.palette.colors[0], error=no_error())
    for lane in range(N_LANES):
        _set_path(cython.address(search.cheapest), lane, start, 0)
        _set_path(cython.address(search.runs), lane, start, -FORBIDDEN)
        _set_path(cython.address(search.copies), lane, start, -FORBIDDEN)

    for x in range(rows.width):
        column: cython.pointer[Column] = rows.columns + x
        block: cython.pointer[Block] = rows.blocks + x // BLOCK
        _find_literals(cython.address(search), column, block, rows.palette)
        _cross_column(cython.address(search), column, block, rows)
        for lane in range(N_LANES):
            column.steps[lane] = search.steps[lane]
    _trace_back(rows)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_literals(
    search: cython.pointer[Search],
    column: cython.pointer[Column],
    block: cython.pointer[Block],
    palette: cython.pointer[Palette],
) -> cython.void:
    """Find the entry that each lane's pixel is held to or, after the cheapest path, is nearest to."""
    wanted = cython.declare(Colors)
    cubes = cython.declare(cython.int[N_LANES])
    grid: Grid = palette.grid
    lane: Size
    for lane in range(N_LANES):
        color: Color = with_left_error(
            color_in(cython.address(column.targets), lane),
            color_in(cython.address(search.cheapest.errors), lane),
            color_in(cython.address(block.right_shares), lane),
        )
        set_color(cython.address(wanted), lane, color)
        cubes[lane] = cube_of(cython.address(grid), color)

    # Looking up is the one step that each lane takes by itself.
    for lane in range(N_LANES):
        entry: cython.int = column.held_entries[lane]
        if entry < 0:
            entry = about_nearest_opaque_entry(palette, cubes[lane], color_in(cython.address(wanted), lane))
        search.literal_entries[lane] = entry
        set_color(cython.address(search.literal_colors), lane, palette.colors[entry])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross_column(
    search: cython.pointer[Search],
    column: cython.pointer[Column],
    block: cython.pointer[Block],
    rows: cython.pointer[Rows],
) -> cython.void:
    """Extend the paths over one pixel of each lane, and note in `search.steps` which of them won."""
    lane: Size
    for lane in range(N_LANES):
        spot: Spot = Spot(
            target=color_in(cython.address(column.targets), lane),
            right_share=color_in(cython.address(block.right_shares), lane),
            held_entry=column.held_entries[lane],
        )
        before: Path = _path_in(cython.address(search.cheapest), lane)
        literal_entry: cython.int = search.literal_entries[lane]
        literal_color: Color = color_in(cython.address(search.literal_colors), lane)
        literal: Path = _extended(before, spot, literal_entry, literal_color, block.weights[lane])
        literal.cost += rows.literal_price

        weight: cython.float = block.match_weights[lane]
        run: Path = _path_in(cython.address(search.runs), lane)
        run = _extended(run, spot, run.entry, run.color, weight)
        new_run: Path = _extended(before, spot, before.entry, before.color, weight)
        new_run.cost += rows.run_price

        above_entry: cython.int = column.entries[lane]
        above_color: Color = color_in(cython.address(column.colors), lane)
        copy: Path = _path_in(cython.address(search.copies), lane)
        copy = _extended(copy, spot, above_entry, above_color, weight)
        new_copy: Path = _extended(before, spot, above_entry, above_color, weight)
        new_copy.cost += rows.copy_price

        step: cython.int = literal_entry
        step |= RUN_BEGINS if new_run.cost < run.cost else 0
        step |= COPY_BEGINS if new_copy.cost < copy.cost else 0
        run = _cheaper(run, new_run)
        copy = _cheaper(copy, new_copy)
        way: cython.int = RUN if run.cost < literal.cost else LITERAL
        cheapest: Path = _cheaper(literal, run)
        way = COPY if copy.cost < cheapest.cost else way
        cheapest = _cheaper(cheapest, copy)
        search.steps[lane] = step | run.entry << RUN_ENTRY_SHIFT | way << WAY_SHIFT

        _set_path(cython.address(search.cheapest), lane, cheapest, cheapest.cost)
        _set_path(cython.address(search.runs), lane, run, cheapest.cost)
        _set_path(cython.address(search.copies), lane, copy, cheapest.cost)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extended(path: Path, spot: Spot, entry: cython.int, color: Color, weight: cython.float) -> Path:
    """Return a path with one more pixel, which takes an entry of this color. No price is added."""
    nothing: cython.float = 0
    error: Color = minus(with_left_error(spot.target, path.error, spot.right_share), color)
    cost_if_free: cython.float = weight * squared_norm_without_alpha(error)
    cost_if_held: cython.float = nothing if entry == spot.held_entry else FORBIDDEN
    cost: cython.float = cost_if_free if spot.held_entry < 0 else cost_if_held
    return Path(cost=path.cost + cost, entry=entry, color=color, error=error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cheaper(one: Path, other: Path) -> Path:
    """Return the cheaper of two paths, or the first if they cost the same."""
    is_other: cython.bint = other.cost < one.cost
    return Path(
        cost=other.cost if is_other else one.cost,
        entry=other.entry if is_other else one.entry,
        color=either(is_other, other.color, one.color),
        error=either(is_other, other.error, one.error),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _path_in(paths: cython.pointer[Paths], lane: Size) -> Path:
    return Path(
        cost=paths.costs[lane],
        entry=paths.entries[lane],
        color=color_in(cython.address(paths.colors), lane),
        error=color_in(cython.address(paths.errors), lane),
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_path(paths: cython.pointer[Paths], lane: Size, path: Path, least_cost: cython.float) -> cython.void:
    """Store a path with its cost beyond the least, so that costs stay small enough for a float to tell apart."""
    paths.costs[lane] = path.cost - least_cost
    paths.entries[lane] = path.entry
    set_color(cython.address(paths.colors), lane, path.color)
    set_color(cython.address(paths.errors), lane, path.error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _trace_back(rows: cython.pointer[Rows]) -> cython.void:
    """Follow each lane's cheapest path from the right, and write its entries."""
    unfinished = cython.declare(cython.int[N_LANES])  # the RUN or COPY that reaches further left, or else LITERAL
    lane: Size
    x: Size
    for lane in range(N_LANES):
        unfinished[lane] = LITERAL
    for x in range(rows.width - 1, -1, -1):
        column: cython.pointer[Column] = rows.columns + x
        for lane in range(N_LANES):
            step: cython.int = column.steps[lane]
            way: cython.int = unfinished[lane]
            way = step >> WAY_SHIFT if way == LITERAL else way
            entry: cython.int = (step >> RUN_ENTRY_SHIFT if way == RUN else step) & ENTRY_MASK
            above_entry: cython.int = column.entries[lane]
            column.entries[lane] = above_entry if way == COPY else entry
            begins: cython.int = step & (RUN_BEGINS if way == RUN else COPY_BEGINS)
            unfinished[lane] = LITERAL if begins else way
