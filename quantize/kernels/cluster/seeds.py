"""Greedy, weighted k-means++ over tiles of 64 points. A tile out of a candidate's reach is skipped."""

from typing import Any

import cython
from cython.cimports.quantize.kernels.arrays import F32, F64, I32, F32x2, F32x3, InF32x2, InF64x2, Size
from cython.cimports.quantize.kernels.cluster.tiles import tile_distances


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _total(lanes: cython.p_float) -> cython.float:
    """The sum of 64 lanes, which it overwrites."""
    lane: Size
    for lane in range(32):
        lanes[lane] += lanes[32 + lane]
    for lane in range(8):
        lanes[lane] = (lanes[lane] + lanes[8 + lane]) + (lanes[16 + lane] + lanes[24 + lane])
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _largest(lanes: cython.p_float) -> cython.float:
    """The largest of 64 lanes, which it overwrites."""
    lane: Size
    for lane in range(16):
        lanes[lane] = max(max(lanes[lane], lanes[16 + lane]), max(lanes[32 + lane], lanes[48 + lane]))
    for lane in range(1, 16):
        lanes[0] = max(lanes[0], lanes[lane])
    return lanes[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _box_distances(
    boxes: cython.p_const_float, count: Size, center: cython.p_const_float, out: cython.p_float
) -> cython.void:
    """Squared distances from a center to each tile's box, on the first four axes."""
    tile: Size
    axis: Size
    zero: cython.float = 0
    for tile in range(count):
        total: cython.float = 0
        for axis in range(4):
            below: cython.float = boxes[axis * count + tile] - center[axis]
            above: cython.float = center[axis] - boxes[(4 + axis) * count + tile]
            gap: cython.float = max(max(below, above), zero)
            total += gap * gap
        out[tile] = total


def pick(points: Any, given: InF32x2, draws: InF64x2, buffers: Any, chosen: I32) -> int:
    """Add centers to the `given` ones, writing their rows to `chosen`, until it is full or no error is left.

    Each row of `draws`, in [0, 1), draws candidates in proportion to weighted error; the one that removes the
    most error is kept. `points` is a `TiledPoints` and `buffers` a `SeedingBuffers`, from quantize.cluster.seeding.
    Returns how many centers were added.
    """
    tiles: F32x3 = points.tiles
    weights: InF32x2 = points.weights
    boxes: InF32x2 = points.boxes
    errors: F32x2 = buffers.errors
    largest: F32 = buffers.largest_errors
    totals: F32 = buffers.total_errors
    cumulative: F64 = buffers.cumulative_errors
    trials: F32x2 = buffers.candidates
    gaps: F32x2 = buffers.box_distances
    gains: F64 = buffers.gains
    lanes = cython.declare(cython.float[64])
    rows = cython.declare(Size[32])
    count: Size = tiles.shape[0]
    n_features: Size = tiles.shape[1]
    zero: cython.float = 0
    step: Size
    tile: Size
    lane: Size
    trial: Size
    axis: Size
    top: Size
    found: Size = 0
    with cython.nogil:
        for step in range(given.shape[0] + chosen.shape[0]):
            best: Size = 0
            if step < given.shape[0]:
                for axis in range(n_features):
                    trials[0, axis] = given[step, axis]
                _box_distances(
                    cython.address(boxes[0, 0]), count, cython.address(trials[0, 0]), cython.address(gaps[0, 0])
                )
            else:
                total: cython.double = 0
                for tile in range(count):
                    total += totals[tile]
                    cumulative[tile] = total
                if not total > 0:
                    break
                for trial in range(draws.shape[1]):
                    target: cython.double = draws[found, trial] * total
                    tile, top = 0, count - 1
                    while tile < top:
                        if cumulative[(tile + top) // 2] > target:
                            top = (tile + top) // 2
                        else:
                            tile = (tile + top) // 2 + 1
                    target -= cumulative[tile - 1] if tile else 0
                    rows[trial] = tile * 64
                    for lane in range(64):
                        if target >= 0 and weights[tile, lane] * errors[tile, lane] > 0:
                            rows[trial] = tile * 64 + lane
                            target -= weights[tile, lane] * errors[tile, lane]
                    for axis in range(n_features):
                        trials[trial, axis] = tiles[tile, axis, rows[trial] & 63]
                    _box_distances(
                        cython.address(boxes[0, 0]),
                        count,
                        cython.address(trials[trial, 0]),
                        cython.address(gaps[trial, 0]),
                    )
                    gains[trial] = 0
                for tile in range(count if draws.shape[1] > 1 else 0):
                    for trial in range(draws.shape[1]):
                        if gaps[trial, tile] < largest[tile]:
                            tile_distances(
                                cython.address(tiles[tile, 0, 0]), cython.address(trials[trial, 0]), n_features, lanes
                            )
                            for lane in range(64):
                                lanes[lane] = weights[tile, lane] * max(errors[tile, lane] - lanes[lane], zero)
                            gains[trial] += _total(lanes)
                for trial in range(draws.shape[1]):
                    best = trial if gains[trial] > gains[best] else best
                chosen[found] = rows[best]
                found += 1
            for tile in range(count):
                if gaps[best, tile] < largest[tile]:
                    tile_distances(
                        cython.address(tiles[tile, 0, 0]), cython.address(trials[best, 0]), n_features, lanes
                    )
                    for lane in range(64):
                        lanes[lane] = min(errors[tile, lane], lanes[lane])
                        errors[tile, lane] = lanes[lane]
                    largest[tile] = _largest(lanes)
                    for lane in range(64):
                        lanes[lane] = weights[tile, lane] * errors[tile, lane]
                    totals[tile] = _total(lanes)
    return found
