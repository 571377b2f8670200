"""The loop of greedy, weighted k-means++.

A point's error is its squared distance to the nearest seed so far. For each new seed:

1. Draw a few candidates among the points, in proportion to their weighted error.
2. Work out how much error each candidate would remove, and keep the best.
3. Lower the errors of the points that are nearer to it than to any other seed.

Points lie in tiles of 64, one array for each axis, so that loops over a tile vectorize. A tile is skipped when its
bounding box is farther from a candidate than its largest error, since none of its points could gain.
"""

from typing import Any

import cython
from cython.cimports.quantize.kernels.arrays import F32, F64, I32, F32x2, F32x3, InF32x2, InF64x2, Size
from cython.cimports.quantize.kernels.cluster.tiles import TILE_POINTS, tile_distances

BOX_AXES = cython.declare(cython.const[Size], 4)  # a tile's bounding box has only the first axes

Lanes = cython.typedef(cython.float[64])  # one number for each point of a tile

# The arrays of `TiledPoints` and `SeedingBuffers`, which quantize.cluster.seeding describes.
Tiles = cython.struct(
    count=Size,
    n_features=Size,
    coordinates=cython.p_const_float,
    weights=cython.p_const_float,
    boxes=cython.p_const_float,
    errors=cython.p_float,
    largest_errors=cython.p_float,
    total_errors=cython.p_float,
    cumulative_errors=cython.p_double,
)

Candidate = cython.struct(
    row=Size,  # which point it is
    coordinates=cython.p_float,
    box_distances=cython.p_float,  # squared, to each tile's box
    gain=cython.double,  # the weighted error that it would remove
)
Candidates = cython.typedef(Candidate[32])  # so there may be at most 32 trials; the usual number is 2 + ln k


def pick(points: Any, given: InF32x2, draws: InF64x2, buffers: Any, chosen: I32) -> int:
    """Choose more seeds beside the `given` ones, write their row numbers to `chosen`, and return how many there are.

    It stops when `chosen` is full or no error is left. At least one seed must be given.

    `points` is a `TiledPoints` and `buffers` a `SeedingBuffers`. `given` is (seeds, padded features), scaled as the
    points are. `draws` is (len(chosen), trials), with a number in [0, 1) for each candidate.
    """
    coordinates: F32x3 = points.tiles
    weights: InF32x2 = points.weights
    boxes: InF32x2 = points.boxes
    errors: F32x2 = buffers.errors
    largest_errors: F32 = buffers.largest_errors
    total_errors: F32 = buffers.total_errors
    cumulative_errors: F64 = buffers.cumulative_errors
    tiles: Tiles = Tiles(
        count=coordinates.shape[0],
        n_features=coordinates.shape[1],
        coordinates=cython.address(coordinates[0, 0, 0]),
        weights=cython.address(weights[0, 0]),
        boxes=cython.address(boxes[0, 0]),
        errors=cython.address(errors[0, 0]),
        largest_errors=cython.address(largest_errors[0]),
        total_errors=cython.address(total_errors[0]),
        cumulative_errors=cython.address(cumulative_errors[0]),
    )

    candidate_coordinates: F32x2 = buffers.candidates
    box_distances: F32x2 = buffers.box_distances
    candidates = cython.declare(Candidates)
    n_trials: Size = draws.shape[1]
    trial: Size
    for trial in range(n_trials):
        candidates[trial].coordinates = cython.address(candidate_coordinates[trial, 0])
        candidates[trial].box_distances = cython.address(box_distances[trial, 0])

    seed: Size
    n_found: Size = 0
    with cython.nogil:
        for seed in range(given.shape[0]):
            _place(tiles, candidates[0], cython.address(given[seed, 0]), stride=1)
            _add_seed(tiles, candidates[0])

        while n_found < chosen.shape[0]:
            total_error: cython.double = _accumulate_errors(tiles)
            if not total_error > 0:
                break
            for trial in range(n_trials):
                row: Size = _row_at(tiles, draws[n_found, trial] * total_error)
                candidates[trial].row = row
                _place(
                    tiles,
                    candidates[trial],
                    cython.address(coordinates[row // TILE_POINTS, 0, row % TILE_POINTS]),
                    stride=TILE_POINTS,
                )
            best: Size = _best_candidate(tiles, candidates, n_trials)
            _add_seed(tiles, candidates[best])
            chosen[n_found] = candidates[best].row
            n_found += 1
    return n_found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_errors(tiles: Tiles) -> cython.double:
    """Fill in the running total of the tiles' weighted errors, and return the whole."""
    tile: Size
    total: cython.double = 0
    for tile in range(tiles.count):
        total += tiles.total_errors[tile]
        tiles.cumulative_errors[tile] = total
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row_at(tiles: Tiles, target: cython.double) -> Size:
    """Return the point at which the running total of the weighted errors passes `target`."""
    tile: Size = 0
    last_tile: Size = tiles.count - 1
    while tile < last_tile:
        middle: Size = (tile + last_tile) // 2
        if tiles.cumulative_errors[middle] > target:
            last_tile = middle
        else:
            tile = middle + 1
    if tile > 0:
        target -= tiles.cumulative_errors[tile - 1]

    # Rounding may leave some of the target at the tile's end. Then its last point with any error is taken.
    row: Size
    found: Size = tile * TILE_POINTS
    for row in range(tile * TILE_POINTS, (tile + 1) * TILE_POINTS):
        weighted_error: cython.float = tiles.weights[row] * tiles.errors[row]
        if target >= 0 and weighted_error > 0:
            found = row
            target -= weighted_error
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(tiles: Tiles, candidate: Candidate, point: cython.p_const_float, stride: Size) -> cython.void:
    """Put a candidate on a point whose coordinates lie `stride` apart, and measure its distance to each tile's box."""
    axis: Size
    tile: Size
    zero: cython.float = 0  # a literal would be a double
    for axis in range(tiles.n_features):
        candidate.coordinates[axis] = point[axis * stride]

    lows: cython.p_const_float = tiles.boxes
    highs: cython.p_const_float = tiles.boxes + BOX_AXES * tiles.count
    for tile in range(tiles.count):
        square: cython.float = 0
        for axis in range(BOX_AXES):
            below: cython.float = lows[axis * tiles.count + tile] - candidate.coordinates[axis]
            above: cython.float = candidate.coordinates[axis] - highs[axis * tiles.count + tile]
            gap: cython.float = max(max(below, above), zero)
            square += gap * gap
        candidate.box_distances[tile] = square


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_candidate(tiles: Tiles, candidates: cython.pointer[Candidate], n_trials: Size) -> Size:
    """Return which of the candidates would remove the most error. The first wins a tie."""
    if n_trials == 1:
        return 0
    tile: Size
    trial: Size
    for trial in range(n_trials):
        candidates[trial].gain = 0
    for tile in range(tiles.count):  # this is the outer loop, so that a tile is read from memory once
        for trial in range(n_trials):
            if candidates[trial].box_distances[tile] < tiles.largest_errors[tile]:
                candidates[trial].gain += _gain_in_tile(tiles, tile, candidates[trial].coordinates)

    best: Size = 0
    for trial in range(n_trials):
        if candidates[trial].gain > candidates[best].gain:
            best = trial
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gain_in_tile(tiles: Tiles, tile: Size, center: cython.p_const_float) -> cython.float:
    """Return the weighted error that a seed at `center` would remove from one tile."""
    weights: cython.p_const_float = tiles.weights + tile * TILE_POINTS
    errors: cython.p_const_float = tiles.errors + tile * TILE_POINTS
    lanes = cython.declare(Lanes)
    lane: Size
    zero: cython.float = 0
    tile_distances(tiles.coordinates + tile * TILE_POINTS * tiles.n_features, center, tiles.n_features, lanes)
    for lane in range(TILE_POINTS):
        lanes[lane] = weights[lane] * max(errors[lane] - lanes[lane], zero)
    return _sum_of_lanes(lanes)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_seed(tiles: Tiles, seed: Candidate) -> cython.void:
    """Lower the errors of the points to which this seed is the nearest, and update their tiles' summaries."""
    lanes = cython.declare(Lanes)
    tile: Size
    lane: Size
    for tile in range(tiles.count):
        if not seed.box_distances[tile] < tiles.largest_errors[tile]:
            continue
        weights: cython.p_const_float = tiles.weights + tile * TILE_POINTS
        errors: cython.p_float = tiles.errors + tile * TILE_POINTS
        tile_distances(
            tiles.coordinates + tile * TILE_POINTS * tiles.n_features, seed.coordinates, tiles.n_features, lanes
        )
        for lane in range(TILE_POINTS):
            lanes[lane] = min(errors[lane], lanes[lane])
            errors[lane] = lanes[lane]
        tiles.largest_errors[tile] = _largest_of_lanes(lanes)
        for lane in range(TILE_POINTS):
            lanes[lane] = weights[lane] * errors[lane]
        tiles.total_errors[tile] = _sum_of_lanes(lanes)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_of_lanes(lanes: cython.p_float) -> cython.float:
    """Return the sum of 64 lanes, which it overwrites. It folds them to 32, to 8 and to 1, which vectorizes."""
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
def _largest_of_lanes(lanes: cython.p_float) -> cython.float:
    """Return the largest of 64 lanes, which it overwrites. It folds them to 16 first, which vectorizes."""
    lane: Size
    for lane in range(16):
        lanes[lane] = max(max(lanes[lane], lanes[16 + lane]), max(lanes[32 + lane], lanes[48 + lane]))
    for lane in range(1, 16):
        lanes[0] = max(lanes[0], lanes[lane])
    return lanes[0]
