"""SSIMULACRA 2, the perceptual metric of Jon Sneyers (Cloudinary): 100 for no change, 90 for one that is hard to see.

The definition and its fitted numbers are those of version 2.1, in libjxl (BSD 3-Clause). Borders, and pictures too
small for all six scales, are treated as in the `ssimulacra2` package for Python. The metric gives 100 to anything
with a side under 8 pixels, so such a picture is mirrored up to that size.
"""

from __future__ import annotations

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats
from quantize.image.color import XYB, XYB_AXES
from quantize.image.frames import OPAQUE, Packed
from quantize.kernels import similarity

N_SCALES, MIN_SIDE = 6, 8
BLACK, WHITE = 0, 255
SHARD_PIXELS = 1 << 16

# A row for each axis (X, Y, B) and scale. The columns weigh the means of 1 - SSIM, of edges gained and of edges lost,
# and then their 4-norms. Weights under 0.003 move no score by 0.02; they are left out, and with them half the work.
WEIGHTS = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 1.10417, 0, 0],
        [0, 0, 0, 1.84225, 11.44117, 0],
        [0, 0, 0, 1.87876, 10.94907, 0],
        [0, 0.96779, 0, 0, 0.99818, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 7.46689, 0, 17.44583],
        [0, 0, 0, 6.68368, 0, 1.02789],
        [225.20515, 0, 0, 19.21324, 0, 0],
        [176.39318, 0, 0, 24.43301, 0.28521, 0],
        [0, 0, 0, 34.77906, 44.83563, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 8.82698, 23.19243, 0],
        [95.10805, 0.98640, 0.98344, 0, 171.26673, 0.98079],
        [0, 0, 0, 0, 0, 0],
    ]
)
# The weighted sum is scaled, bent by a cubic and raised to a power.
SUM_SCALE, CUBIC, EXPONENT = 0.95623826, (6.2484966e-5, -0.020884521, 2.3267656, 0), 0.62763365

# How each axis mixes the cones' cube roots, and an offset that makes it positive.
_MIXES = np.column_stack([XYB_AXES, np.array([0.42, 0.01 - XYB.cone_bias ** (1 / 3), 0.55])]).astype(np.float32)

Planes = dict[tuple[int, int], Float32s]  # by axis and scale


class Reference:
    """A picture that others are scored against."""

    def __init__(self, pixels: Packed) -> None:
        pixels = _widened(pixels)
        height, width = pixels.shape
        n_scales = sum(-(-min(height, width) >> scale) >= MIN_SIDE for scale in range(N_SCALES))
        # With fewer scales the rows are still taken in turn.
        rows = {divmod(row, n_scales): weights for row, weights in enumerate(WEIGHTS[: 3 * n_scales])}
        self._weights = {key: weights for key, weights in rows.items() if weights.any()}
        grounds = (BLACK, WHITE) if pixels.min() < OPAQUE else (BLACK,)
        self._planes = {ground: self._pyramid(pixels, ground) for ground in grounds}

    def score(self, pixels: Packed) -> float:
        """The score of (height, width) pixels: the lower of those over black and over white."""
        pixels = _widened(pixels)
        return min(self._score(planes, self._pyramid(pixels, ground)) for ground, planes in self._planes.items())

    def _pyramid(self, pixels: Packed, ground: int) -> Planes:
        height, width = pixels.shape
        planes = {key: np.empty((-(-height >> key[1]), -(-width >> key[1])), np.float32) for key in self._weights}
        n_scales = 1 + max(scale for _, scale in planes)
        band = max(1, SHARD_PIXELS // width >> n_scales - 1) << n_scales - 1  # whole rows of the last scale

        def fill(top: int) -> None:
            linear = np.empty((3, min(band, height - top), width), np.float32)
            similarity.to_linear(pixels[top : top + band], ground, XYB.curve, linear)
            for scale in range(n_scales):
                if scale:
                    finer, linear = linear, np.empty((3, *(-(-side // 2) for side in linear.shape[1:])), np.float32)
                    similarity.halve(finer, linear)
                for axis in range(3):
                    if (axis, scale) in planes:
                        out = planes[axis, scale][top >> scale :][: linear.shape[1]]
                        similarity.to_axis(linear, XYB.to_cones, XYB.cone_bias, _MIXES[axis], out)

        parallel.run(fill, range(0, height, band))
        return planes

    def _score(self, original: Planes, changed: Planes) -> float:
        def compare(job: tuple[tuple[int, int], slice]) -> Floats:
            (key, rows), sums = job, np.zeros(6)
            similarity.compare(original[key], changed[key], rows.start, rows.stop, sums)
            return sums / original[key].size

        jobs = [
            (key, rows)
            for key, plane in original.items()
            for rows in parallel.spans(len(plane), parallel.SHARD_CELLS, plane.shape[1])
        ]
        means = {key: np.zeros(6) for key in original}
        for (key, _), part in zip(jobs, parallel.run(compare, jobs), strict=True):
            means[key] += part
        total = sum(float((self._weights[key] * mean ** np.repeat([1, 0.25], 3)).sum()) for key, mean in means.items())
        return float(100 - 10 * np.polyval(CUBIC, SUM_SCALE * total) ** EXPONENT)


def _widened(pixels: Packed) -> Packed:
    missing = [(0, max(MIN_SIDE - side, 0)) for side in pixels.shape]
    return np.pad(pixels, missing, "symmetric") if min(pixels.shape) < MIN_SIDE else pixels
