"""Hartigan's single-point moves, and random swaps around them.

A point moves if that lowers the error once both means have followed it, which Lloyd cannot see. The distances from all
points to all means are kept in float32 and only suggest moves; each move is then checked in float64. Once no point
moves, a swap puts a little-needed center on a badly served point, and the moves begin again. It is undone unless the
error ends lower.
"""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F64, F32x2, F32x3, F64x2, InF32x2, InF64, InF64x2, Size
from cython.cimports.quantize.kernels.cluster.exact import distance
from cython.cimports.quantize.kernels.cluster.hartigan import joining_cost, leaving_frees_more, move_gains
from cython.cimports.quantize.kernels.cluster.tiles import TILE_POINTS, select, tile_distances

from quantize.arrays import Float32s, Floats

MAX_PASSES = cython.declare(Size, 100)  # after one swap
PATIENCE = cython.declare(cython.double, 6)  # a swap is given up if this many passes like the last would not win
MIN_GAIN = cython.declare(cython.double, 1e-6)  # a share of the error; less may be float32's rounding

# Work is counted in terms of a distance: one feature of one point against one mean. Other steps count as so many.
COMPARISON_WORK = cython.declare(Size, 4)  # of one point with one mean, in a pass
COUNT_WORK = cython.declare(Size, 64)  # of adding a point to a cluster or taking it out, which also takes the next
COUNT_FEATURE_WORK = cython.declare(Size, 4)  # for each feature


class ScaledPoints(NamedTuple):
    """The same points in two layouts, scaled to suit float32. Features are padded with zeros to a multiple of four."""

    rows: Floats  # (n_samples, n_features)
    tiles: Float32s  # (n_tiles, n_features, TILE_POINTS)
    weights: Float32s  # (n_tiles, TILE_POINTS)


class SwapDraws(NamedTuple):
    """Two numbers in [0, 1) for each swap."""

    removed: Floats  # which center goes, from the least missed at 0 to the most missed
    placed: Floats  # which point it goes to, where each point's chance is its share of the error


State = cython.struct(
    n_samples=Size,
    n_features=Size,
    n_tiles=Size,
    k=Size,
    rows=cython.p_const_double,
    tiles=cython.p_const_float,
    weights=cython.p_const_float,
    # The clustering. These arrays lie in one block of memory, so that one copy saves or restores them.
    means=cython.p_double,  # (k, n_features)
    totals=cython.p_double,  # (k,): each cluster's weight
    utilities=cython.p_double,  # (k,): about how much the error would rise without each cluster
    squares=cython.p_float,  # (n_tiles, k, TILE_POINTS): the squared distances from points to means
    rounded_means=cython.p_float,  # (k, n_features): the means that `squares` were measured to
    labels=cython.p_int,  # (n_samples,), where -1 is no cluster
    counts=cython.p_int,  # (k,): each cluster's points
    has_moved=cython.p_int,  # (k,): whether each mean has moved since `squares` were measured
    # These outlast a restored clustering.
    error=cython.double,  # the SSE before the last pass
    work=cython.double,  # so far
)

# For each point of a tile, the cheapest cluster other than its own, and what joining that would add to the error.
Offers = cython.struct(clusters=cython.int[TILE_POINTS], costs=cython.float[TILE_POINTS])


def search(points: ScaledPoints, centers: F64x2, draws: SwapDraws, max_work: cython.double, swap_errors: F64) -> float:
    """Improve (k, n_features) centers in place, and return their SSE, or infinity if a cluster is empty.

    It tries a swap for each of the draws, or until it has done `max_work`. `swap_errors` gets the SSE of each.
    """
    removed: InF64 = draws.removed
    placed: InF64 = draws.placed
    k: Size = centers.shape[0]
    state: State = _new_state(points, k)
    blocks: F32x2 = np.zeros((2, _block_size(cython.address(state))), np.float32)
    present = cython.address(blocks[0, 0])
    saved = cython.address(blocks[1, 0])
    block_bytes: Size = blocks.shape[1] * cython.sizeof(cython.float)
    center_bytes: Size = k * state.n_features * cython.sizeof(cython.double)
    swap: Size
    with cython.nogil:
        _lay_out(cython.address(state), present)
        memcpy(state.means, cython.address(centers[0, 0]), center_bytes)
        best: cython.double = _converge(cython.address(state), INFINITY)
        memcpy(saved, present, block_bytes)
        for swap in range(removed.shape[0]):
            if state.work > max_work or not 0 < best < INFINITY:
                break
            _swap(cython.address(state), cython.cast(Size, removed[swap] * k), placed[swap] * best)
            error: cython.double = _converge(cython.address(state), best)
            swap_errors[swap] = state.error
            if error < best * (1 - MIN_GAIN):
                best = error
                memcpy(saved, present, block_bytes)
            else:
                memcpy(present, saved, block_bytes)
        memcpy(cython.address(centers[0, 0]), state.means, center_bytes)
    return best


@cython.cfunc
def _new_state(points: ScaledPoints, k: Size) -> State:
    """Return a state that points to these points, and has no clustering yet."""
    rows: InF64x2 = points.rows
    tiles: F32x3 = points.tiles
    weights: InF32x2 = points.weights
    state = cython.declare(State)
    state.n_samples = rows.shape[0]
    state.n_features = rows.shape[1]
    state.n_tiles = tiles.shape[0]
    state.k = k
    state.rows = cython.address(rows[0, 0])
    state.tiles = cython.address(tiles[0, 0, 0])
    state.weights = cython.address(weights[0, 0])
    state.work = 0
    return state


@cython.cfunc
def _block_size(state: cython.pointer[State]) -> Size:
    """Return how many four-byte words a clustering takes. That is even, so a second block's doubles are aligned too."""
    n_lanes: Size = state.n_tiles * TILE_POINTS
    n_doubles: Size = state.k * state.n_features + 2 * state.k
    n_floats: Size = state.k * n_lanes + state.k * state.n_features
    n_ints: Size = n_lanes + 2 * state.k
    return 2 * n_doubles + n_floats + n_ints


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lay_out(state: cython.pointer[State], block: cython.p_float) -> cython.void:
    """Put the clustering's arrays in a zeroed block of memory, with no point in any cluster."""
    k: Size = state.k
    n_lanes: Size = state.n_tiles * TILE_POINTS
    state.means = cython.cast(cython.p_double, block)
    state.totals = state.means + k * state.n_features
    state.utilities = state.totals + k
    state.squares = cython.cast(cython.p_float, state.utilities + k)
    state.rounded_means = state.squares + k * n_lanes
    state.labels = cython.cast(cython.p_int, state.rounded_means + k * state.n_features)
    state.counts = state.labels + n_lanes
    state.has_moved = state.counts + k
    row: Size
    cluster: Size
    for row in range(state.n_samples):
        state.labels[row] = -1
    for cluster in range(k):
        state.has_moved[cluster] = True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _swap(state: cython.pointer[State], rank: Size, error_ahead: cython.double) -> cython.void:
    """Empty the cluster that has this rank by utility, and put its mean on a point.

    That is the point at which the running sum of the points' errors passes `error_ahead`.
    """
    cluster: Size = 0
    other: Size
    for _ in range(rank + 1):
        for other in range(state.k):
            if state.utilities[other] < state.utilities[cluster]:
                cluster = other
        state.utilities[cluster] = INFINITY

    chosen: Size = 0
    row: Size
    for row in range(state.n_samples):
        own: Size = state.labels[row]
        if error_ahead >= 0:
            chosen = row
            squares: cython.p_float = _squares(state, row // TILE_POINTS, own)
            error_ahead -= state.weights[row] * squares[row % TILE_POINTS]
        state.labels[row] = -1 if own == cluster else own

    row_bytes: Size = state.n_features * cython.sizeof(cython.double)
    memcpy(state.means + cluster * state.n_features, state.rows + chosen * state.n_features, row_bytes)
    state.totals[cluster] = 0
    state.counts[cluster] = 0
    state.has_moved[cluster] = True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _converge(state: cython.pointer[State], to_beat: cython.double) -> cython.double:
    """Give each point its nearest mean, then move points until none gains. Return the SSE, or infinity on giving up."""
    cluster: Size
    _pass(state, by_distance=True)
    for cluster in range(state.k):
        if not state.totals[cluster] > 0:
            return INFINITY

    last_error: cython.double = INFINITY
    for _ in range(MAX_PASSES):
        if not _pass(state, by_distance=False):
            return state.error
        if state.error - PATIENCE * (last_error - state.error) > to_beat:
            return INFINITY
        last_error = state.error
    return last_error


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pass(state: cython.pointer[State], by_distance: cython.bint) -> Size:
    """Move each point that gains by Hartigan's rule or, `by_distance`, to its nearest mean. Return how many moved.

    It also adds up the error and the utilities, as they were before the moves.
    """
    offers = cython.declare(Offers)
    n_moved: Size = 0
    cluster: Size
    tile: Size
    lane: Size
    _measure(state)
    state.error = 0
    for cluster in range(state.k):
        state.utilities[cluster] = 0
    for tile in range(state.n_tiles):
        first_row: Size = tile * TILE_POINTS
        labels: cython.p_int = state.labels + first_row
        weights: cython.p_const_float = state.weights + first_row
        squares: cython.p_float = _squares(state, tile, 0)
        _find_offers(state, tile, by_distance, cython.address(offers))
        for lane in range(min(state.n_samples - first_row, TILE_POINTS)):
            own: Size = labels[lane]
            other: Size = offers.clusters[lane]
            if own >= 0:
                weight: cython.double = weights[lane]
                cost: cython.double = offers.costs[lane]
                square: cython.double = squares[own * TILE_POINTS + lane]
                state.error += weight * square
                state.utilities[own] += weight * (cost - square)
                if by_distance:
                    moves: cython.bint = cost < square
                else:
                    seems_to_gain: cython.bint = leaving_frees_more(cost, square, state.totals[own], weight)
                    moves = seems_to_gain and _gains_exactly(state, first_row + lane, own, other)
                if not moves:
                    continue
                _count(state, first_row + lane, own, -1)
            _count(state, first_row + lane, other, 1)
            labels[lane] = other
            n_moved += 1
    return n_moved


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure(state: cython.pointer[State]) -> cython.void:
    """Bring the squared distances to the means that have moved up to date."""
    measured = cython.declare(cython.float[TILE_POINTS])
    n_features: Size = state.n_features
    cluster: Size
    axis: Size
    tile: Size
    for cluster in range(state.k):
        point_work: Size = COMPARISON_WORK
        if state.has_moved[cluster]:
            point_work += n_features
            for axis in range(n_features):
                state.rounded_means[cluster * n_features + axis] = state.means[cluster * n_features + axis]
        state.work += state.n_tiles * TILE_POINTS * point_work
    for tile in range(state.n_tiles):
        coordinates: cython.p_const_float = state.tiles + tile * n_features * TILE_POINTS
        for cluster in range(state.k):
            if state.has_moved[cluster]:
                tile_distances(coordinates, state.rounded_means + cluster * n_features, n_features, measured)
                memcpy(_squares(state, tile, cluster), measured, cython.sizeof(measured))
    for cluster in range(state.k):
        state.has_moved[cluster] = False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squares(state: cython.pointer[State], tile: Size, cluster: Size) -> cython.p_float:
    """Return where the squared distances from a tile's points to a mean begin."""
    return state.squares + (tile * state.k + cluster) * TILE_POINTS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_offers(
    state: cython.pointer[State], tile: Size, by_distance: cython.bint, offers: cython.pointer[Offers]
) -> cython.void:
    """Find the cheapest other cluster for each point of a tile. `by_distance`, a cost is just a squared distance."""
    labels: cython.p_int = state.labels + tile * TILE_POINTS
    weights: cython.p_const_float = state.weights + tile * TILE_POINTS
    never: cython.float = INFINITY
    cluster: cython.int
    lane: Size
    for lane in range(TILE_POINTS):
        offers.costs[lane] = never
        offers.clusters[lane] = 0
    for cluster in range(state.k):
        squares: cython.p_float = _squares(state, tile, cluster)
        inverse_total: cython.float = 0 if by_distance else 1 / state.totals[cluster]
        for lane in range(TILE_POINTS):
            cost: cython.float = joining_cost(squares[lane], weights[lane], inverse_total)
            cost = never if labels[lane] == cluster else cost
            offers.clusters[lane] = select(cost < offers.costs[lane], cluster, offers.clusters[lane])
            offers.costs[lane] = min(offers.costs[lane], cost)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gains_exactly(state: cython.pointer[State], row: Size, own: Size, other: Size) -> cython.bint:
    """Return whether a move gains, in float64 and with the means as they are now. A cluster's last point stays."""
    if state.counts[own] == 1:
        return False
    n_features: Size = state.n_features
    point: cython.p_const_double = state.rows + row * n_features
    own_square: cython.double = distance(point, state.means + own * n_features, n_features)
    other_square: cython.double = distance(point, state.means + other * n_features, n_features)
    return move_gains(state.weights[row], own_square, state.totals[own], other_square, state.totals[other])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count(state: cython.pointer[State], row: Size, cluster: Size, sign: cython.int) -> cython.void:
    """Add a point to a cluster or, with a sign of -1, take it out. The mean follows."""
    weight: cython.double = sign * state.weights[row]
    mean: cython.p_double = state.means + cluster * state.n_features
    point: cython.p_const_double = state.rows + row * state.n_features
    axis: Size
    state.counts[cluster] += sign
    state.totals[cluster] = state.totals[cluster] + weight if state.counts[cluster] else 0
    share: cython.double = weight / state.totals[cluster] if state.totals[cluster] > 0 else 0
    for axis in range(state.n_features):
        mean[axis] += share * (point[axis] - mean[axis])
    state.has_moved[cluster] = True
    state.work += COUNT_FEATURE_WORK * state.n_features + COUNT_WORK
