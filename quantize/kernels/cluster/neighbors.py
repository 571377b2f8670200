"""The cheapest of a few candidate centers for each point, in float32, with no promise about near ties.

The points of a group share their candidates. Those are laid out once in tiles, as offsets from the group's anchor,
which keeps the numbers small. Three points at a time then meet each tile. A cost is a squared distance, corrected by
Hartigan's rule to first order.
"""

from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F32, I32, F32x2, InF32, InF32x2, InI32, InI32x2, Row, Rows, Size
from cython.cimports.quantize.kernels.cluster.hartigan import first_order_cost
from cython.cimports.quantize.kernels.cluster.neighbors import (
    LAST_KEY,
    MAX_RUN_POINTS,
    MAX_RUN_TRIOS,
    RUN_TRIO_FEATURES,
    STRIP_AXES,
    TILE_SLOTS,
    TRIO,
    TRIO_PRODUCTS,
    LowestTwo,
    Tiles,
)
from cython.cimports.quantize.kernels.cluster.tiles import dot

from quantize.arrays import Float32s, Labels


class Batch(NamedTuple):
    """Some points, sorted by group."""

    places: Labels  # in the array of coordinates
    weights: Float32s
    groups: Labels


def choose(points: Rows, frame: Rows, batch: Batch, choices: Any, labels: I32, costs: F32x2) -> None:
    """Write each point's cheapest candidate to `labels`, and the roots of its two lowest costs to (n, 2) `costs`.

    `choices` is a `Choices` from quantize.cluster.assign.shortlists. `frame` is its frame in the points' own type, as
    (1, n_features + 1): the origin, and then the scale.
    """
    places: InI32 = batch.places
    weights: InF32 = batch.weights
    groups: InI32 = batch.groups
    centers: InF32x2 = choices.centers
    anchors: InF32x2 = choices.anchors
    candidates: InI32x2 = choices.candidates
    pulls: InF32 = choices.pulls
    n_features: Size = points.shape[1]
    max_slots: Size = candidates.shape[1]

    scratch: F32 = np.zeros(max_slots * (n_features + 2) + MAX_RUN_POINTS * n_features, np.float32)
    tiles: Tiles = _lay_out(cython.address(scratch[0]), n_features, max_slots)
    # A run is some points of one group. Its last trio may be filled out by earlier points, whose results are ignored.
    max_run: Size = TRIO * min(1 + RUN_TRIO_FEATURES // n_features, MAX_RUN_TRIOS)
    run_offsets: cython.p_float = tiles.pulls + max_slots
    run_weights = cython.declare(cython.float[MAX_RUN_POINTS])
    lowest = cython.declare(LowestTwo[MAX_RUN_POINTS])
    start: Size = 0
    index: Size
    with cython.nogil:
        for index in range(MAX_RUN_POINTS):
            run_weights[index] = 0
        while start < places.shape[0]:
            group: Size = groups[start]
            anchor: cython.p_const_float = cython.address(anchors[group, 0])
            shortlist: cython.p_const_int = cython.address(candidates[group, 0])
            if start == 0 or group != groups[start - 1]:
                tiles.n_slots = 0
                while tiles.n_slots < max_slots and shortlist[tiles.n_slots] >= 0:
                    _add_tile(cython.address(tiles), cython.address(centers[0, 0]), shortlist + tiles.n_slots, anchor)
                _set_pulls(cython.address(tiles), cython.address(pulls[0]), shortlist)

            size: Size = 0
            while size < max_run and start + size < places.shape[0] and groups[start + size] == group:
                point = cython.address(points[places[start + size], 0])
                _offset(point, cython.address(frame[0, 0]), anchor, n_features, run_offsets + size * n_features)
                run_weights[size] = weights[start + size]
                size += 1

            index = 0
            while index < size:
                _rank_trio(cython.address(tiles), run_offsets + index * n_features, run_weights + index, lowest + index)
                index += TRIO

            for index in range(size):
                label: cython.int = shortlist[lowest[index].best.bits & tiles.slot_mask]
                # Only a point that is not finite can have chosen the padding.
                labels[start + index] = label if label >= 0 else shortlist[0]
                costs[start + index, 0] = sqrt(lowest[index].best.cost)
                costs[start + index, 1] = sqrt(lowest[index].second.cost)
            start += size


@cython.cfunc
def _lay_out(memory: cython.p_float, n_features: Size, max_slots: Size) -> Tiles:
    """Return empty tiles, which take `max_slots * (n_features + 2)` numbers of the memory."""
    n_slot_bits: cython.int = int(max_slots - 1).bit_length()
    squares: cython.p_float = memory + max_slots * n_features
    return Tiles(
        n_features=n_features,
        n_slots=0,
        slot_mask=(1 << n_slot_bits) - 1,
        offsets=memory,
        squares=squares,
        pulls=squares + max_slots,
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_tile(
    tiles: cython.pointer[Tiles],
    centers: cython.p_const_float,
    candidates: cython.p_const_int,
    anchor: cython.p_const_float,
) -> cython.void:
    """Add a tile for the next TILE_SLOTS candidates, among which -1 is padding."""
    squares = cython.declare(cython.float[TILE_SLOTS])
    n_features: Size = tiles.n_features
    tile: cython.p_float = tiles.offsets + tiles.n_slots * n_features
    strip: Size
    axis: Size
    lane: Size
    for strip in range((n_features + STRIP_AXES - 1) // STRIP_AXES):
        first_axis: Size = strip * STRIP_AXES
        for lane in range(TILE_SLOTS):
            center: cython.p_const_float = centers + candidates[lane] * n_features if candidates[lane] >= 0 else anchor
            for axis in range(first_axis, min(first_axis + STRIP_AXES, n_features)):
                tile[axis * TILE_SLOTS + lane] = center[axis]

    for lane in range(TILE_SLOTS):
        squares[lane] = 0 if candidates[lane] >= 0 else INFINITY
    for axis in range(n_features):
        shift: cython.float = anchor[axis]
        for lane in range(TILE_SLOTS):
            offset: cython.float = tile[axis * TILE_SLOTS + lane] - shift
            tile[axis * TILE_SLOTS + lane] = offset
            squares[lane] += offset * offset
    memcpy(tiles.squares + tiles.n_slots, squares, cython.sizeof(squares))
    tiles.n_slots += TILE_SLOTS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_pulls(tiles: cython.pointer[Tiles], pulls: cython.p_const_float, shortlist: cython.p_const_int) -> cython.void:
    """Copy each candidate's pull to its slot. The points would leave the first candidate, and join any other."""
    slot: Size
    tiles.pulls[0] = -pulls[shortlist[0]]
    for slot in range(1, tiles.n_slots):
        tiles.pulls[slot] = pulls[max(shortlist[slot], 0)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _offset(point: Row, frame: Row, anchor: cython.p_const_float, n_features: Size, out: cython.p_float) -> cython.void:
    """Write a point's offset from an anchor, in the frame's coordinates."""
    scale = frame[n_features]
    axis: Size
    for axis in range(n_features):
        out[axis] = cython.cast(cython.float, (point[axis] - frame[axis]) * scale) - anchor[axis]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rank_trio(
    tiles: cython.pointer[Tiles],
    points: cython.p_const_float,
    weights: cython.p_const_float,
    out: cython.pointer[LowestTwo],
) -> cython.void:
    """Write the keys of the two cheapest candidates of each of three points, which are offsets from the anchor."""
    products = cython.declare(cython.float[TRIO_PRODUCTS])
    costs = cython.declare(cython.float[TILE_SLOTS])
    point_squares = cython.declare(cython.float[TRIO])
    n_features: Size = tiles.n_features
    zero: cython.float = 0
    index: Size
    tile: cython.int
    lane: cython.int
    for index in range(TRIO):
        point: cython.p_const_float = points + index * n_features
        point_squares[index] = dot(point, point, n_features)
        out[index].best.bits = LAST_KEY
        out[index].second.bits = LAST_KEY
    for tile in range(tiles.n_slots // TILE_SLOTS):
        first_slot: cython.int = tile * TILE_SLOTS
        center_squares: cython.p_float = tiles.squares + first_slot
        pulls: cython.p_float = tiles.pulls + first_slot
        _multiply(points, tiles.offsets + first_slot * n_features, n_features, products)
        for index in range(TRIO):
            point_square: cython.float = point_squares[index]
            weight: cython.float = weights[index]
            dots: cython.p_float = products + index * TILE_SLOTS
            for lane in range(TILE_SLOTS):
                square: cython.float = point_square + center_squares[lane] - (dots[lane] + dots[lane])
                costs[lane] = first_order_cost(max(square, zero), weight * pulls[lane])
            _keep_lowest(costs, first_slot, tiles.slot_mask, out + index)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _multiply(
    points: cython.p_const_float, tile: cython.p_const_float, n_features: Size, out: cython.p_float
) -> cython.void:
    """Write the (TRIO, TILE_SLOTS) dot products of three points with a tile of centers."""
    sums = cython.declare(cython.float[TRIO_PRODUCTS])
    axis: Size
    lane: Size
    for lane in range(TRIO_PRODUCTS):
        sums[lane] = 0
    for axis in range(n_features):
        first: cython.float = points[axis]
        second: cython.float = points[n_features + axis]
        third: cython.float = points[2 * n_features + axis]
        for lane in range(TILE_SLOTS):
            coordinate: cython.float = tile[axis * TILE_SLOTS + lane]
            sums[lane] += first * coordinate
            sums[TILE_SLOTS + lane] += second * coordinate
            sums[2 * TILE_SLOTS + lane] += third * coordinate
    for lane in range(TRIO_PRODUCTS):
        out[lane] = sums[lane]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _keep_lowest(
    costs: cython.p_const_float, first_slot: cython.int, slot_mask: cython.int, lowest: cython.pointer[LowestTwo]
) -> cython.void:
    """Turn a point's costs for one tile into keys, and merge their lowest two into its lowest two so far."""
    keys = cython.declare(cython.int[TILE_SLOTS])
    cost_mask: cython.int = LAST_KEY & ~slot_mask
    best: cython.int = LAST_KEY
    second: cython.int = LAST_KEY
    lane: cython.int
    memcpy(keys, costs, cython.sizeof(keys))
    for lane in range(TILE_SLOTS):
        keys[lane] = (keys[lane] & cost_mask) | (first_slot + lane)
        best = min(best, keys[lane])
    for lane in range(TILE_SLOTS):
        hide_best: cython.int = LAST_KEY & -cython.cast(cython.int, keys[lane] == best)  # a mask, so that it vectorizes
        second = min(second, keys[lane] | hide_best)
    lowest.second.bits = min(min(lowest.second.bits, second), max(lowest.best.bits, best))
    lowest.best.bits = min(lowest.best.bits, best)
