"""Gathering points into the cells of a grid.

A point's coordinates are rounded to those of its cell and hashed. A hash table with linear probing leads from that key
to the cell's row of sums. Only occupied cells take any memory, so the grid needs no bounds.
"""

import cython
from cython.cimports.quantize.kernels.arrays import U64, F64x2, InF64, Row, Rows, Size

# Adding 1.5 * 2**52 to a float64 rounds it to a whole number, which its low bits then hold.
ROUNDER = cython.declare(cython.const[cython.double], 6755399441055744.0)

HASH_MULTIPLIER = cython.declare(cython.const[cython.ulonglong], 0x5851F42D4C957F2D)
HASH_FOLD_BITS = cython.declare(cython.const[cython.int], 29)  # by which the high bits are mixed back into the low ones
SLOT_SHIFT = cython.declare(cython.const[cython.int], 40)  # a product's high bits are the best mixed
MAX_PROBES = cython.declare(cython.const[cython.int], 8)  # a full table costs repeated cells, never time

Bits = cython.union(number=cython.double, bits=cython.ulonglong)
Slot = cython.struct(key=cython.ulonglong, cell=cython.ulonglong)  # a key of 0 marks a free slot

Grid = cython.struct(
    origin=cython.p_const_double,
    cells_per_unit=cython.double,
    slots=cython.pointer[Slot],
    slot_mask=Size,  # their number, less 1
    cells=cython.p_double,
)


def bin_points(points: Rows, weights: InF64, origin: InF64, *, side: cython.double, table: U64, cells: F64x2) -> int:
    """Gather (n, d) points into cubes with this `side`, one of them centered on `origin`. Return how many are occupied.

    `cells` is (n, 2 d + 1). Each occupied cube gets a row: its first point, the sum of its points' weighted offsets
    from that one, and their weight. `weights` is empty if all are 1. `table` is zeros, two for each slot, and a power
    of two long.
    """
    grid: Grid = Grid(
        origin=cython.address(origin[0]),
        cells_per_unit=1 / side,
        slots=cython.cast(cython.pointer[Slot], cython.address(table[0])),
        slot_mask=table.shape[0] // 2 - 1,
        cells=cython.address(cells[0, 0]),
    )
    n_points: Size = points.shape[0]
    n_features: Size = points.shape[1]
    first_point = cython.address(points[0, 0])
    first_weight: cython.p_const_double = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    n_cells: Size
    with cython.nogil:
        # With a constant number of features, the compiler unrolls the loops over them.
        if n_features == 2:
            n_cells = _bin(grid, first_point, first_weight, n_points, 2)
        elif n_features == 3:
            n_cells = _bin(grid, first_point, first_weight, n_points, 3)
        else:
            n_cells = _bin(grid, first_point, first_weight, n_points, n_features)
    return n_cells


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bin(grid: Grid, points: Row, weights: cython.p_const_double, n_points: Size, n_features: Size) -> Size:
    """Add each point to its cell, and return how many cells that makes. `weights` is NULL if all are 1."""
    offsets_column: Size = n_features
    weight_column: Size = 2 * n_features
    row_length: Size = 2 * n_features + 1
    cell: cython.p_double
    row: Size
    axis: Size
    n_cells: Size = 0
    for row in range(n_points):
        point: Row = points + row * n_features
        key: cython.ulonglong = _key_of(grid, point, n_features)
        slot: cython.pointer[Slot] = _slot_for(grid, key)
        if slot.key != key:
            slot.key = key
            slot.cell = n_cells
            cell = grid.cells + n_cells * row_length
            for axis in range(n_features):
                cell[axis] = point[axis]
                cell[offsets_column + axis] = 0
            cell[weight_column] = 0
            n_cells += 1

        cell = grid.cells + slot.cell * row_length
        weight: cython.double = weights[row] if weights else 1
        for axis in range(n_features):
            cell[offsets_column + axis] += weight * (point[axis] - cell[axis])
        cell[weight_column] += weight
    return n_cells


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key_of(grid: Grid, point: Row, n_features: Size) -> cython.ulonglong:
    """Return the hash of a point's cell, which is never 0."""
    rounded = cython.declare(Bits)
    key: cython.ulonglong = 0
    axis: Size
    for axis in range(n_features):
        rounded.number = (point[axis] - grid.origin[axis]) * grid.cells_per_unit + ROUNDER
        key = (key ^ (key >> HASH_FOLD_BITS) ^ rounded.bits) * HASH_MULTIPLIER
    return key | 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot_for(grid: Grid, key: cython.ulonglong) -> cython.pointer[Slot]:
    """Return the slot that has this key, or else a free one, or else one to take over."""
    at: Size = (key >> SLOT_SHIFT) & grid.slot_mask
    for _ in range(MAX_PROBES):
        if grid.slots[at].key == key or grid.slots[at].key == 0:
            break
        at = (at + 1) & grid.slot_mask
    return grid.slots + at
