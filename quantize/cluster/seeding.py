"""Greedy, weighted k-means++."""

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


class TiledPoints(NamedTuple):
    """Shifted and scaled points, as the kernel reads them."""

    tiles: Float32s  # (tiles, padded features, TILE)
    weights: Float32s  # (tiles, TILE); 0 for the padding
    boxes: Float32s  # (2 * BOX_AXES, tiles): the low bounds, then the high ones
    origin: Floats
    scale: float


class SeedingBuffers:
    """The kernel's working memory."""

    def __init__(self, n_tiles: int, n_features: int, trials: int) -> None:
        self.errors = np.full((n_tiles, TILE), np.inf, np.float32)  # squared distances to the nearest center
        self.largest_errors = np.full(n_tiles, np.inf, np.float32)
        self.total_errors = np.full(n_tiles, np.inf, np.float32)  # weighted
        self.cumulative_errors = np.empty(n_tiles)
        self.candidates = np.empty((trials, n_features), np.float32)
        self.box_distances = np.empty((trials, n_tiles), np.float32)
        self.gains = np.empty(trials)


def usual_trials(k: int) -> int:
    """Candidates drawn for each center, as Arthur and Vassilvitskii suggest."""
    return 2 + int(math.log(k))


def kmeans_plusplus(
    points: Points,
    k: int,
    trials: int,
    random_state: RandomState,
    given: Floats | None = None,
    tiled: TiledPoints | None = None,
) -> Floats:
    """Up to k centers, (k, n_features), the `given` ones first. It is faster when neighboring rows are close."""
    n_samples, n_features = points.rows.shape
    if given is None or not len(given):
        cumulative = np.cumsum(points.sample_weight)
        first = min(int(np.searchsorted(cumulative, random_state.uniform(1)[0] * cumulative[-1])), n_samples - 1)
        given = points.rows[first : first + 1].astype(np.float64)
    if k <= len(given):
        return given

    tiled = tiled or tile(points, given)
    n_tiles, padded, _ = tiled.tiles.shape
    start = np.zeros((len(given), padded), np.float32)
    start[:, :n_features] = (given - tiled.origin) * tiled.scale

    chosen = np.empty(min(k - len(given), n_samples), np.int32)
    draws = random_state.uniform(len(chosen) * trials).reshape(-1, trials)
    found = seeds.pick(tiled, start, draws, SeedingBuffers(n_tiles, padded, trials), chosen)
    return np.concatenate([given, points.rows[chosen[:found]]])


def tile(points: Points, centers: Floats) -> TiledPoints:
    """The points, at a scale that suits these (k, d) centers too."""
    points, origin = Points(points.rows[:], points.weights), points.rough_median()
    reach = max(np.abs(centers - origin).max(), points.rows.max() - origin.min(), origin.max() - points.rows.min())
    scale = SCALED_REACH / max(float(reach), 1e-200)
    n_samples, n_features = points.rows.shape
    n_tiles, padded = -(-n_samples // TILE), -(-n_features // BOX_AXES) * BOX_AXES
    flat = np.zeros((n_tiles * TILE, padded), np.float32)
    for span in parallel.spans(n_samples, width=n_features):  # so that no whole copy is made in float64
        np.multiply(
            points.rows[span] - origin.astype(points.rows.dtype), np.float64(scale), out=flat[span, :n_features]
        )
    flat[n_samples:] = flat[n_samples - 1]
    tiles = np.ascontiguousarray(flat.reshape(n_tiles, TILE, padded).transpose(0, 2, 1))
    weights = np.zeros(n_tiles * TILE, np.float32)
    weights[:n_samples] = points.sample_weight / points.sample_weight.max()
    boxes = np.hstack([tiles[:, :BOX_AXES].min(axis=2), tiles[:, :BOX_AXES].max(axis=2)])
    return TiledPoints(tiles, weights.reshape(-1, TILE), np.ascontiguousarray(boxes.T), origin, scale)
