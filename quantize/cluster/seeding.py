"""Greedy, weighted k-means++."""

from __future__ import annotations

import math

import numpy as np

from quantize.cluster.chance import Chance
from quantize.cluster.options import Floats
from quantize.cluster.points import Points
from quantize.kernels import seeds


def usual_trials(k: int) -> int:
    """Candidates drawn for each center, as Arthur and Vassilvitskii suggest."""
    return 2 + int(math.log(k))


def seed(points: Points, k: int, trials: int, chance: Chance, given: Floats | None = None) -> Floats:
    """Up to k centers, the `given` ones first. It runs faster when neighboring rows are close in space."""
    count, width = points.rows.shape
    if given is None or not len(given):
        cumulative = np.cumsum(points.masses)
        first = min(int(np.searchsorted(cumulative, chance.uniform(1)[0] * cumulative[-1])), count - 1)
        given = points.rows[first : first + 1].astype(np.float64)
    if k <= len(given):
        return given

    origin = points.typical()
    tile_count, padded = -(-count // 64), -(-width // 4) * 4
    reach = max(np.abs(given - origin).max(), points.rows.max() - origin.min(), origin.max() - points.rows.min())
    scale = 1e12 / max(float(reach), 1e-200)  # high in float32's range, which leaves the most room below
    flat = np.zeros((tile_count * 64, padded), np.float32)
    np.multiply(points.rows - origin.astype(points.rows.dtype), np.float64(scale), out=flat[:count, :width])
    flat[count:] = flat[count - 1]
    tiles = np.ascontiguousarray(flat.reshape(tile_count, 64, padded).transpose(0, 2, 1))
    weights = np.zeros(tile_count * 64, np.float32)
    weights[:count] = points.masses / points.masses.max()
    boxes = np.ascontiguousarray(np.hstack([tiles[:, :4].min(axis=2), tiles[:, :4].max(axis=2)]).T)
    start = np.zeros((len(given), padded), np.float32)
    start[:, :width] = (given - origin) * scale

    chosen = np.empty(min(k - len(given), count), np.int32)
    found = seeds.pick(
        tiles,
        weights.reshape(-1, 64),
        boxes,
        start,
        chance.uniform(len(chosen) * trials).reshape(-1, trials),
        np.full((tile_count, 64), np.inf, np.float32),
        np.full((2, tile_count), np.inf, np.float32),
        np.empty(tile_count),
        np.empty((trials, padded), np.float32),
        np.empty((trials, tile_count), np.float32),
        np.empty(trials),
        chosen,
    )
    return np.concatenate([given, points.rows[chosen[:found]]])
