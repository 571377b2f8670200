"""Hartigan's single-point moves, and random swaps around them.

A point moves if that lowers the error once both means have followed it, which Lloyd cannot see. Distances to all the
points are kept in float32 and only suggest moves; each is then checked in float64.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F64, F32x2, F32x3, F64x2, InF32x2, InF64x2, Size
from cython.cimports.quantize.kernels.cluster.exact import distance
from cython.cimports.quantize.kernels.cluster.tiles import tile_distances

MAX_PASSES = cython.declare(Size, 100)
PATIENCE = cython.declare(cython.double, 6)  # a trial is given up if this many passes like the last would not win
MIN_GAIN = cython.declare(cython.double, 1e-6)  # of the error; less may be float32's rounding

# A clustering. All its arrays lie in one block of memory, so that one copy saves or restores it.
State = cython.struct(
    n_samples=Size,
    n_features=Size,  # padded to a multiple of four
    n_tiles=Size,
    k=Size,
    rows=cython.p_const_double,
    tiles=cython.p_const_float,
    weights=cython.p_const_float,
    means=cython.p_double,  # (k, n_features)
    totals=cython.p_double,  # (k,) weights
    utilities=cython.p_double,  # (k,) about how much the error would rise without each
    distances=cython.p_float,  # (tiles, k, 64), squared
    rounded=cython.p_float,  # (k, n_features): the means as `distances` knows them
    labels=cython.p_int,
    counts=cython.p_int,  # (k,) points
    moved=cython.p_int,  # (k,) since `distances` were measured
    error=cython.double,  # the SSE before the last pass
    work=cython.double,  # terms of distances so far
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure(state: cython.pointer[State]) -> cython.void:
    """Bring the distances to the means that moved up to date."""
    n_features: Size = state.n_features
    lanes = cython.declare(cython.float[64])
    cluster: Size
    axis: Size
    tile: Size
    for cluster in range(state.k):
        for axis in range(n_features if state.moved[cluster] else 0):
            state.rounded[cluster * n_features + axis] = state.means[cluster * n_features + axis]
        state.work += state.n_tiles * 64 * (4 + n_features * state.moved[cluster])
    for tile in range(state.n_tiles):
        for cluster in range(state.k):
            if state.moved[cluster]:
                tile_distances(
                    state.tiles + tile * n_features * 64, state.rounded + cluster * n_features, n_features, lanes
                )
                memcpy(state.distances + (tile * state.k + cluster) * 64, lanes, 256)
    for cluster in range(state.k):
        state.moved[cluster] = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count(state: cython.pointer[State], row: Size, cluster: Size, sign: cython.int) -> cython.void:
    """Add a point to a cluster or, with a sign of -1, take it out."""
    weight: cython.double = sign * state.weights[row]
    mean: cython.p_double = state.means + cluster * state.n_features
    point: cython.p_const_double = state.rows + row * state.n_features
    axis: Size
    state.counts[cluster] += sign
    state.totals[cluster] = state.totals[cluster] + weight if state.counts[cluster] else 0
    share: cython.double = weight / state.totals[cluster] if state.totals[cluster] > 0 else 0
    for axis in range(state.n_features):
        mean[axis] += share * (point[axis] - mean[axis])
    state.moved[cluster] = 1
    state.work += 4 * state.n_features + 64


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pass(state: cython.pointer[State], forced: cython.bint) -> Size:
    """Move each point that gains by it or, if `forced`, each to its nearest mean. Returns how many moved."""
    costs = cython.declare(cython.float[64])
    targets = cython.declare(cython.int[64])
    n_features: Size = state.n_features
    far: cython.float = INFINITY
    n_moved: Size = 0
    tile: Size
    lane: Size
    cluster: cython.int
    _measure(state)
    state.error = 0
    for cluster in range(state.k):
        state.utilities[cluster] = 0
    for tile in range(state.n_tiles):
        labels: cython.p_int = state.labels + tile * 64
        weights: cython.p_const_float = state.weights + tile * 64
        squares: cython.p_float = state.distances + tile * state.k * 64
        pull: cython.float = 0 if forced else 1
        for lane in range(64):
            costs[lane], targets[lane] = far, 0
        for cluster in range(state.k):
            inverse: cython.float = pull / state.totals[cluster] if not forced else 0
            for lane in range(64):
                cost: cython.float = squares[cluster * 64 + lane] / (
                    weights[lane] * inverse + cython.cast(cython.float, 1)
                )
                cost = far if labels[lane] == cluster else cost
                targets[lane] += (cluster - targets[lane]) & -cython.cast(cython.int, cost < costs[lane])
                costs[lane] = min(costs[lane], cost)
        for lane in range(min(64, state.n_samples - tile * 64)):
            row: Size = tile * 64 + lane
            own: Size = labels[lane]
            other: Size = targets[lane]
            weight: cython.double = weights[lane]
            if own >= 0:
                square: cython.double = squares[own * 64 + lane]
                rest: cython.double = state.totals[own] - weight
                state.error += weight * square
                state.utilities[own] += weight * (costs[lane] - square)
                if not (costs[lane] < square if forced else costs[lane] * rest < square * state.totals[own]):
                    continue
                if not forced:
                    point: cython.p_const_double = state.rows + row * n_features
                    freed: cython.double = (
                        distance(point, state.means + own * n_features, n_features) * state.totals[own]
                    )
                    added: cython.double = (
                        distance(point, state.means + other * n_features, n_features) * state.totals[other]
                    )
                    if state.counts[own] == 1 or not added * rest < freed * (state.totals[other] + weight) * (
                        1 - 1e-12
                    ):
                        continue
                _count(state, row, own, -1)
            _count(state, row, other, 1)
            labels[lane] = other
            n_moved += 1
    return n_moved


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _descend(state: cython.pointer[State], to_beat: cython.double) -> cython.double:
    """Label the points by the means, then move them until none gains. Returns the SSE, or infinity if it gives up."""
    last: cython.double = INFINITY
    cluster: Size
    _pass(state, True)
    for cluster in range(state.k):
        if not state.totals[cluster] > 0:
            return INFINITY
    for _ in range(MAX_PASSES):
        if not _pass(state, False):
            return state.error
        if state.error - PATIENCE * (last - state.error) > to_beat:
            return INFINITY
        last = state.error
    return last


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _swap(state: cython.pointer[State], rank: Size, target: cython.double) -> cython.void:
    """Empty the cluster of this rank by utility, and put its mean where the running sum of errors passes `target`."""
    chosen: Size = 0
    cluster: Size = 0
    row: Size
    other: Size
    for _ in range(rank + 1):
        for other in range(state.k):
            cluster = other if state.utilities[other] < state.utilities[cluster] else cluster
        state.utilities[cluster] = INFINITY
    for row in range(state.n_samples):
        own: Size = state.labels[row]
        if target >= 0:
            chosen = row
            target -= state.weights[row] * state.distances[((row >> 6) * state.k + own) * 64 + (row & 63)]
        state.labels[row] = -1 if own == cluster else own
    memcpy(state.means + cluster * state.n_features, state.rows + chosen * state.n_features, 8 * state.n_features)
    state.totals[cluster], state.counts[cluster], state.moved[cluster] = 0, 0, 1


def search(
    points: Any, rows: InF64x2, centers: F64x2, draws: InF64x2, max_work: cython.double, memory: Any, trials: F64
) -> float:
    """Improve (k, padded features) centers in place, and return their SSE, or infinity if a cluster is empty.

    `points` is a `TiledPoints` of `rows`. Each pair of `draws`, in [0, 1), is a trial swap: which center goes,
    and where it goes to. They end early at `max_work`. `memory` is two blocks of `state_size` zeros.
    `trials` gets the SSE that each swap came to.
    """
    tiles: F32x3 = points.tiles
    weights: InF32x2 = points.weights
    blocks: F32x2 = memory
    k: Size = centers.shape[0]
    n_features: Size = centers.shape[1]
    size: Size = 4 * blocks.shape[1]
    at: Size
    state = cython.declare(State)
    state.n_samples, state.n_features, state.n_tiles, state.k = rows.shape[0], n_features, tiles.shape[0], k
    state.rows, state.tiles = cython.address(rows[0, 0]), cython.address(tiles[0, 0, 0])
    state.weights, state.work = cython.address(weights[0, 0]), 0
    state.means = cython.cast(cython.p_double, cython.address(blocks[0, 0]))
    state.totals = state.means + k * n_features
    state.utilities = state.totals + k
    state.distances = cython.cast(cython.p_float, state.utilities + k)
    state.rounded = state.distances + state.n_tiles * 64 * k
    state.labels = cython.cast(cython.p_int, state.rounded + k * n_features)
    state.counts = state.labels + state.n_tiles * 64
    state.moved = state.counts + k
    now, saved = state.means, cython.address(blocks[1, 0])
    with cython.nogil:
        memcpy(state.means, cython.address(centers[0, 0]), 8 * k * n_features)
        for at in range(state.n_samples):
            state.labels[at] = -1
        for at in range(k):
            state.moved[at] = 1
        best: cython.double = _descend(cython.address(state), INFINITY)
        memcpy(saved, now, size)
        for at in range(draws.shape[0]):
            if state.work > max_work or not 0 < best < INFINITY:
                break
            _swap(cython.address(state), cython.cast(Size, draws[at, 0] * k), draws[at, 1] * best)
            error: cython.double = _descend(cython.address(state), best)
            trials[at] = state.error
            if error < best * (1 - MIN_GAIN):
                best = error
                memcpy(saved, now, size)
            else:
                memcpy(now, saved, size)
        memcpy(cython.address(centers[0, 0]), state.means, 8 * k * n_features)
    return best


def state_size(n_tiles: int, n_features: int, k: int) -> int:
    """How many float32 the arrays of a `State` take. It is even, so that a second block's doubles are aligned."""
    return k * (3 * n_features + 6) + n_tiles * 64 * (k + 1)
