"""Choosing the first centers, or seeds, by greedy, weighted k-means++.

Each new seed is the best of a few candidates, which are drawn in proportion to their weighted squared distance from the
seeds so far. The loop is in `kernels.cluster.seeds`, and this module lays the points out for it.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.kernels.cluster import seeds

TILE = 64  # points that the kernel takes at once
BOX_AXES = 4  # a tile's bounding box has only the first axes, and features are padded to a multiple of them
SCALED_REACH = 1e12  # the farthest point lands high in float32's range, which leaves the most room below it
MIN_REACH = 1e-200  # keeps the scale finite where all the points are the same


class TiledPoints(NamedTuple):
    """Points in float32, as (point - origin) * scale, and cut into tiles, as the kernels read them."""

    tiles: Float32s  # (tiles, padded features, TILE)
    weights: Float32s  # (tiles, TILE): at most 1, and 0 for the points that fill up the last tile
    boxes: Float32s  # (2 * BOX_AXES, tiles): the low bounds, then the high ones
    origin: Floats
    scale: float


class SeedingBuffers:
    """The kernel's working memory. A point's error is its squared distance to the nearest seed so far."""

    def __init__(self, tiled: TiledPoints, trials: int) -> None:
        n_tiles, padded_features, _ = tiled.tiles.shape
        self.errors = np.full((n_tiles, TILE), np.inf, np.float32)
        self.largest_errors = np.full(n_tiles, np.inf, np.float32)
        self.total_errors = np.full(n_tiles, np.inf, np.float32)  # weighted
        self.cumulative_errors = np.empty(n_tiles)  # the running total of `total_errors`
        self.candidates = np.empty((trials, padded_features), np.float32)
        self.box_distances = np.empty((trials, n_tiles), np.float32)  # squared, from each candidate


def usual_trials(k: int) -> int:
    """Return how many candidates to draw for each of k seeds, as Arthur and Vassilvitskii suggest."""
    return 2 + int(math.log(k))


def kmeans_plusplus(
    points: Points,
    k: int,
    trials: int,
    random_state: RandomState,
    given: Floats | None = None,
    tiled: TiledPoints | None = None,
) -> Floats:
    """Return (k, d) seeds, the `given` ones first, or fewer if the points have fewer distinct values.

    `trials` candidates are drawn for each seed. A caller that seeds the same points often can pass them as `tiled`.
    It is faster when neighboring rows are close, since then more tiles can be skipped.
    """
    if given is None or not len(given):
        given = _draw_by_weight(points, random_state)
    if k <= len(given):
        return given

    if tiled is None:
        tiled = tile_points(points, given)
    padded_features = tiled.tiles.shape[1]
    scaled_given = np.zeros((len(given), padded_features), np.float32)
    scaled_given[:, : points.n_features] = (given - tiled.origin) * tiled.scale

    n_wanted = min(k - len(given), len(points))
    draws = random_state.uniform(n_wanted * trials).reshape(-1, trials)
    rows = np.empty(n_wanted, np.int32)
    n_found = seeds.pick(tiled, scaled_given, draws, SeedingBuffers(tiled, trials), rows)
    return np.concatenate([given, points.rows[rows[:n_found]]])


def _draw_by_weight(points: Points, random_state: RandomState) -> Floats:
    """Return one random point, as (1, d)."""
    running_total = np.cumsum(points.sample_weight)
    place = random_state.uniform(1)[0] * running_total[-1]
    row = min(int(np.searchsorted(running_total, place)), len(points) - 1)
    return np.array(points.rows[row : row + 1], np.float64)


def tile_points(points: Points, centers: Floats) -> TiledPoints:
    """Return the points in tiles, at a scale that suits these (k, d) centers too."""
    origin = points.rough_median()
    rows = points.rows[:]
    n_samples, n_features = rows.shape
    reach = max(np.abs(centers - origin).max(), rows.max() - origin.min(), origin.max() - rows.min())
    scale = SCALED_REACH / max(float(reach), MIN_REACH)

    n_tiles = math.ceil(n_samples / TILE)
    padded_features = math.ceil(n_features / BOX_AXES) * BOX_AXES
    scaled = np.zeros((n_tiles * TILE, padded_features), np.float32)
    shift = origin.astype(rows.dtype)
    for span in parallel.spans(n_samples, width=n_features):  # so that no whole copy is made in float64
        np.multiply(rows[span] - shift, np.float64(scale), out=scaled[span, :n_features])
    scaled[n_samples:] = scaled[n_samples - 1]  # copies of a real point leave the last tile's box as it is
    tiles = np.ascontiguousarray(scaled.reshape(n_tiles, TILE, padded_features).transpose(0, 2, 1))

    weights = np.zeros(n_tiles * TILE, np.float32)
    weights[:n_samples] = points.sample_weight / points.sample_weight.max()

    lows = tiles[:, :BOX_AXES].min(axis=2)
    highs = tiles[:, :BOX_AXES].max(axis=2)
    boxes = np.ascontiguousarray(np.hstack([lows, highs]).T)
    return TiledPoints(tiles=tiles, weights=weights.reshape(-1, TILE), boxes=boxes, origin=origin, scale=scale)
