"""Points gathered into boxes: the cells of a grid, and Wu's variance-minimizing cuts."""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import U64, F64x2, InF64, Row, Rows, Size

Bits = cython.union(number=cython.double, bits=cython.ulonglong)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bin(
    points: Row,
    weights: cython.p_const_double,
    size: Size,
    n_features: Size,
    origin: cython.p_const_double,
    density: cython.double,
    table: cython.p_ulonglong,
    mask: Size,
    cells: cython.p_double,
) -> Size:
    row: Size
    axis: Size
    slot: Size
    count: Size = 0
    rounded = cython.declare(Bits)
    for row in range(size):
        point: Row = points + row * n_features
        key: cython.ulonglong = 0
        for axis in range(n_features):
            rounded.number = (point[axis] - origin[axis]) * density + 6755399441055744.0  # 1.5 * 2**52 rounds it
            key = (key ^ (key >> 29) ^ rounded.bits) * cython.cast(cython.ulonglong, 0x5851F42D4C957F2D)
        key |= 1
        slot = (key >> 40) & mask
        for _ in range(8):  # a full table costs repeated cells, never time
            if table[2 * slot] == key or table[2 * slot] == 0:
                break
            slot = (slot + 1) & mask
        if table[2 * slot] != key:
            table[2 * slot], table[2 * slot + 1] = key, count
            for axis in range(n_features):
                cells[count * (2 * n_features + 1) + axis] = point[axis]
                cells[count * (2 * n_features + 1) + n_features + axis] = 0
            cells[count * (2 * n_features + 1) + 2 * n_features] = 0
            count += 1
        cell: cython.p_double = cells + table[2 * slot + 1] * (2 * n_features + 1)
        weight: cython.double = weights[row] if weights else 1
        for axis in range(n_features):
            cell[n_features + axis] += weight * (point[axis] - cell[axis])
        cell[2 * n_features] += weight
    return count


def bin_points(points: Rows, weights: InF64, origin: InF64, side: cython.double, table: U64, cells: F64x2) -> int:
    """Gather points into the cubes of a grid. Returns how many cubes are occupied.

    A row of `cells` is a cube's first point, the weighted offsets of its points from that one, and their weight.
    `table` is zeroed scratch, a power of two long.
    """
    size: Size = points.shape[0]
    n_features: Size = points.shape[1]
    mask: Size = table.shape[0] // 2 - 1
    count: Size
    data = cython.address(points[0, 0])
    mass: cython.p_const_double = cython.address(weights[0]) if weights.shape[0] else cython.NULL
    shift = cython.address(origin[0])
    slots = cython.address(table[0])
    out = cython.address(cells[0, 0])
    with cython.nogil:
        if n_features == 2:
            count = _bin(data, mass, size, 2, shift, 1 / side, slots, mask, out)
        elif n_features == 3:
            count = _bin(data, mass, size, 3, shift, 1 / side, slots, mask, out)
        else:
            count = _bin(data, mass, size, n_features, shift, 1 / side, slots, mask, out)
    return count


def cut_box(rows: F64x2, bins: F64x2, sides: F64x2) -> int:
    """Make Wu's cut: the plane across one axis that leaves the least error in the two halves of a box.

    `rows` holds the box's points, each followed by its weight, and is partitioned in place. Planes are tried
    between the len(bins) equal slices of each axis; `bins` is (slices, d + 1) scratch. `sides` (2, d + 2) gets
    each half's mean, weight and error. Returns the size of the first half, or 0 if the points are all one.
    """
    size: Size = rows.shape[0]
    n_features: Size = rows.shape[1] - 1
    slices: Size = bins.shape[0]
    total = cython.declare(cython.double[17])
    part = cython.declare(cython.double[17])
    row: Size
    axis: Size
    other: Size
    slot: Size
    best: cython.double = -1
    best_axis: Size = 0
    best_slot: Size = 0
    best_low: cython.double = 0
    best_density: cython.double = 0
    below: Size = 0
    with cython.nogil:
        for axis in range(n_features):
            low: cython.double = INFINITY
            high: cython.double = -INFINITY
            for row in range(size):
                low, high = min(low, rows[row, axis]), max(high, rows[row, axis])
            density: cython.double = (slices - 0.5) / (high - low)
            if density == INFINITY:
                continue
            bins[:, :] = 0
            for row in range(size):
                slot = cython.cast(Size, (rows[row, axis] - low) * density)
                for other in range(n_features):
                    bins[slot, other] += rows[row, n_features] * (rows[row, other] - rows[0, other])
                bins[slot, n_features] += rows[row, n_features]
            for other in range(n_features + 1):
                total[other] = part[other] = 0
                for slot in range(slices):
                    total[other] += bins[slot, other]
            for slot in range(slices - 1):
                gain: cython.double = 0
                part[n_features] += bins[slot, n_features]
                for other in range(n_features):
                    part[other] += bins[slot, other]
                    rest: cython.double = total[other] - part[other]
                    gain += part[other] * part[other] / part[n_features] + rest * rest / (
                        total[n_features] - part[n_features]
                    )
                if best < gain < INFINITY:
                    best, best_axis, best_slot, best_low, best_density = gain, axis, slot, low, density
        if best >= 0:
            for row in range(size):
                goes_low: cython.bint = (rows[row, best_axis] - best_low) * best_density < best_slot + 1
                for other in range(n_features + 1):
                    rows[row, other], rows[below, other] = rows[below, other], rows[row, other]
                below += goes_low
            _describe(cython.address(rows[0, 0]), below, n_features, cython.address(sides[0, 0]))
            _describe(cython.address(rows[below, 0]), size - below, n_features, cython.address(sides[1, 0]))
    return below


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe(rows: cython.p_double, size: Size, n_features: Size, out: cython.p_double) -> cython.void:
    """The mean, weight and error of points that are each followed by their weight."""
    row: Size
    axis: Size
    out[n_features] = out[n_features + 1] = 0
    for axis in range(n_features):
        weight: cython.double = 0
        offset: cython.double = 0
        square: cython.double = 0
        for row in range(size):
            step: cython.double = rows[row * (n_features + 1) + axis] - rows[axis]
            weight += rows[row * (n_features + 1) + n_features]
            offset += rows[row * (n_features + 1) + n_features] * step
            square += rows[row * (n_features + 1) + n_features] * step * step
        out[axis] = rows[axis] + offset / weight
        out[n_features] = weight
        out[n_features + 1] += square - offset * offset / weight
