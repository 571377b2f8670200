"""The cheapest of a few candidate centers for each group of points, in float32, with no promise about near ties."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F32, I32, F32x2, InF32, InF32x2, InI32, InI32x2, Row, Rows, Size
from cython.cimports.quantize.kernels.cluster.tiles import dot

MAX_PULL = cython.declare(cython.float, 1.0 / 3)  # many points may join a tiny cluster at once, so none counts on more
LAST_KEY = cython.declare(cython.int, 0x7FFFFFFF)

# A group's candidates, in tiles of 32.
Tiles = cython.struct(
    width=Size,
    n_slots=cython.int,
    slot_mask=cython.int,  # the bits that it takes to number them
    offsets=cython.p_float,  # (tiles, width, 32) from the group's anchor
    squares=cython.p_float,  # (slots,) of those offsets; infinity for padding
    pulls=cython.p_float,  # (slots,); negative for the first, which has the points now
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _fill_tile(
    tiles: cython.pointer[Tiles],
    centers: cython.p_const_float,
    candidates: cython.p_const_int,
    anchor: cython.p_const_float,
) -> cython.void:
    """Add a tile for the next 32 candidates, among which -1 is padding."""
    width: Size = tiles.width
    tile: cython.p_float = tiles.offsets + tiles.n_slots * width
    sums = cython.declare(cython.float[32])
    strip: Size
    axis: Size
    lane: Size
    for strip in range((width + 63) >> 6):  # which stays in cache
        for lane in range(32):
            row: cython.p_const_float = centers + candidates[lane] * width if candidates[lane] >= 0 else anchor
            for axis in range(strip * 64, min(strip * 64 + 64, width)):
                tile[axis * 32 + lane] = row[axis]
    for lane in range(32):
        sums[lane] = 0 if candidates[lane] >= 0 else INFINITY
    for axis in range(width):
        shift: cython.float = anchor[axis]
        for lane in range(32):
            value: cython.float = tile[axis * 32 + lane] - shift
            tile[axis * 32 + lane] = value
            sums[lane] += value * value
    memcpy(tiles.squares + tiles.n_slots, sums, 128)
    tiles.n_slots += 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offset(point: Row, frame: Row, anchor: cython.p_const_float, width: Size, out: cython.p_float) -> cython.void:
    axis: Size
    scale = frame[width]
    for axis in range(width):
        out[axis] = cython.cast(cython.float, (point[axis] - frame[axis]) * scale) - anchor[axis]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _products(
    points: cython.p_const_float, tile: cython.p_const_float, width: Size, out: cython.p_float
) -> cython.void:
    """The (3, 32) dot products of three points with a (width, 32) tile of centers. The sums fit in the registers."""
    sums = cython.declare(cython.float[96])
    axis: Size
    lane: Size
    for lane in range(96):
        sums[lane] = 0
    for axis in range(width):
        x: cython.float = points[axis]
        y: cython.float = points[width + axis]
        z: cython.float = points[2 * width + axis]
        for lane in range(32):
            value: cython.float = tile[axis * 32 + lane]
            sums[lane] += x * value
            sums[32 + lane] += y * value
            sums[64 + lane] += z * value
    for lane in range(96):
        out[lane] = sums[lane]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lowest_two(
    tiles: cython.pointer[Tiles], points: cython.p_const_float, weights: cython.p_const_float, out: cython.p_int
) -> cython.void:
    """The keys of the cheapest two candidates of each of three points, as (3, 2).

    A key is the bits of a cost, which sort as it does, with the candidate's slot in place of the lowest few.
    """
    products = cython.declare(cython.float[96])
    costs = cython.declare(cython.float[32])
    keys = cython.declare(cython.int[32])
    lengths = cython.declare(cython.float[3])
    one: cython.float = 1
    zero: cython.float = 0
    kept: cython.int = LAST_KEY & ~tiles.slot_mask
    at: Size
    tile: cython.int
    lane: cython.int
    for at in range(3):
        lengths[at] = dot(points + at * tiles.width, points + at * tiles.width, tiles.width)
        out[2 * at] = out[2 * at + 1] = LAST_KEY
    for tile in range(tiles.n_slots >> 5):
        squares: cython.p_float = tiles.squares + tile * 32
        pulls: cython.p_float = tiles.pulls + tile * 32
        _products(points, tiles.offsets + tile * 32 * tiles.width, tiles.width, products)
        for at in range(3):
            length: cython.float = lengths[at]
            weight: cython.float = weights[at]
            twice: cython.p_float = products + at * 32
            for lane in range(32):
                square: cython.float = length + squares[lane] - (twice[lane] + twice[lane])
                costs[lane] = max(square, zero) * (one - max(min(weight * pulls[lane], MAX_PULL), -one))
            memcpy(keys, costs, 128)
            best: cython.int = LAST_KEY
            second: cython.int = LAST_KEY
            for lane in range(32):
                keys[lane] = (keys[lane] & kept) | (tile * 32 + lane)
                best = min(best, keys[lane])
            for lane in range(32):
                second = min(second, keys[lane] | (LAST_KEY & -cython.cast(cython.int, keys[lane] == best)))
            out[2 * at + 1] = min(min(out[2 * at + 1], second), max(out[2 * at], best))
            out[2 * at] = min(out[2 * at], best)


def choose(
    points: Rows,
    frame: Rows,
    places: InI32,
    weights: InF32,
    groups: InI32,
    job: Any,
    scratch: F32,
    labels: I32,
    costs: F32x2,
) -> None:
    """For the points at `places`, which are sorted by their `groups`, find the cheapest of their group's candidates.

    `frame` is (1, width + 1): an origin, then a scale. `job` is a `Choices`. A cost is a
    squared distance, less the share of it that the center would follow the point by; for the first candidate, which
    has the point now, it is that much more. `costs` (n, 2) gets the roots of the lowest two. `weights` has two to
    spare at its end, and `scratch` is (candidates + 48) * (width + 2) long.
    """
    centers: InF32x2 = job.centers
    anchors: InF32x2 = job.anchors
    candidates: InI32x2 = job.candidates
    pulls: InF32 = job.pulls
    width: Size = points.shape[1]
    most: Size = candidates.shape[1]
    tiles = cython.declare(Tiles)
    tiles.width, tiles.slot_mask = width, (1 << int(job.candidates.shape[1] - 1).bit_length()) - 1
    tiles.offsets = cython.address(scratch[0])
    tiles.squares, tiles.pulls = tiles.offsets + most * width, tiles.offsets + most * (width + 1)
    offsets: cython.p_float = tiles.pulls + most
    batch: Size = 3 * min(16, 1 + 1024 // width)  # rows that are fetched together, since each misses the cache
    keys = cython.declare(cython.int[96])
    lowest = cython.declare(cython.float[96])
    start: Size = 0
    at: Size
    with cython.nogil:
        while start < places.shape[0]:
            group: Size = groups[start]
            anchor: cython.p_const_float = cython.address(anchors[group, 0])
            own: cython.p_const_int = cython.address(candidates[group, 0])
            if start == 0 or group != groups[start - 1]:
                tiles.n_slots = 0
                while tiles.n_slots < most and own[tiles.n_slots] >= 0:
                    _fill_tile(cython.address(tiles), cython.address(centers[0, 0]), own + tiles.n_slots, anchor)
                for at in range(tiles.n_slots):
                    tiles.pulls[at] = pulls[max(own[at], 0)] if at else -pulls[own[0]]
            count: Size = 0
            while count < batch and start + count < places.shape[0] and groups[start + count] == group:
                point = cython.address(points[places[start + count], 0])
                _offset(point, cython.address(frame[0, 0]), anchor, width, offsets + count * width)
                count += 1
            for at in range((count + 2) // 3):
                _lowest_two(
                    cython.address(tiles),
                    offsets + 3 * at * width,
                    cython.address(weights[start + 3 * at]),
                    keys + 6 * at,
                )
            memcpy(lowest, keys, 8 * count)
            for at in range(count):
                label: cython.int = own[keys[2 * at] & tiles.slot_mask]
                labels[start + at] = label if label >= 0 else own[0]  # which only a point that is not finite needs
                costs[start + at, 0], costs[start + at, 1] = sqrt(lowest[2 * at]), sqrt(lowest[2 * at + 1])
            start += count
