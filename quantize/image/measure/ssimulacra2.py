"""SSIMULACRA 2, the perceptual metric of Jon Sneyers (Cloudinary): 100 for no change, 90 for one that is hard to see.

The definition and its fitted numbers are those of version 2.1, in libjxl (BSD 3-Clause). Borders, and pictures too
small for all six scales, are treated as in the `ssimulacra2` package for Python. The metric gives 100 to anything
with a side under 8 pixels, so such a picture is mirrored up to that size.
"""

from typing import Any

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Uint8s
from quantize.image.color import XYB, XYB_AXES
from quantize.image.frames import OPAQUE, Packed
from quantize.kernels.image import similarity

N_SCALES, MIN_SIDE, WINDOW_RADIUS = 6, 8, 5
BLACK, WHITE = 0, 255
SHARD_PIXELS, MIN_SHARD_ROWS = 1 << 16, 64  # each shard also blurs a margin
SLAB_PIXELS = 1 << 22  # a larger picture is scored in slabs, and its planes are not kept, so that memory is bounded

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

Key = tuple[int, int]  # an axis and a scale
Planes = dict[Key, Float32s]


class Reference:
    """A picture that others are scored against."""

    def __init__(self, pixels: Packed) -> None:
        self._pixels = _widened(pixels)
        height, width = self._pixels.shape
        n_scales = sum(-(-min(height, width) >> scale) >= MIN_SIDE for scale in range(N_SCALES))
        # With fewer scales the rows are still taken in turn.
        rows = {divmod(row, n_scales): weights for row, weights in enumerate(WEIGHTS[: 3 * n_scales])}
        self._weights = {key: weights for key, weights in rows.items() if weights.any()}
        self._coarsest = max(scale for _, scale in self._weights)
        self._grounds = (BLACK, WHITE) if pixels.min() < OPAQUE else (BLACK,)
        self._slab_rows = self._whole_rows(SLAB_PIXELS)
        whole = self._grounds if height <= self._slab_rows else ()
        self._kept = {ground: self._pyramid(self._pixels, ground) for ground in whole}

    def score(self, pixels: Packed | Uint8s, palette: Packed | None = None) -> float:
        """The score of (height, width) pixels, or indices into a palette: the lower of those over black and white."""
        return min(self.score_over(ground, pixels, palette) for ground in self._grounds)

    def score_over(self, ground: int, pixels: Packed | Uint8s, palette: Packed | None = None) -> float:
        """The score with both pictures laid over one gray level."""
        pixels, (height, width) = _widened(pixels), self._pixels.shape
        sums, margin = {key: np.zeros(6) for key in self._weights}, WINDOW_RADIUS << self._coarsest
        for top in range(0, height, self._slab_rows):
            slab = slice(max(top - margin, 0), top + self._slab_rows + margin)
            original = self._kept.get(ground) or self._pyramid(self._pixels[slab], ground)
            changed = self._pyramid(pixels[slab], ground, palette)
            for key, part in _compare(original, changed, top - slab.start, self._slab_rows):
                sums[key] += part
        total = 0.0
        for (axis, scale), weights in self._weights.items():
            means = sums[axis, scale] / (-(-height >> scale) * -(-width >> scale))
            total += (weights * means ** np.repeat([1, 0.25], 3)).sum()
        return float(100 - 10 * np.polyval(CUBIC, SUM_SCALE * total) ** EXPONENT)

    def _whole_rows(self, n_pixels: int) -> int:
        """The rows that hold about so many pixels, and make whole rows at every scale."""
        return int(max(1, n_pixels // self._pixels.shape[1] >> self._coarsest) << self._coarsest)

    def _pyramid(self, pixels: Any, ground: int, palette: Packed | None = None) -> Planes:
        (height, width), band = pixels.shape, self._whole_rows(SHARD_PIXELS)
        planes = {key: np.empty((-(-height >> key[1]), -(-width >> key[1])), np.float32) for key in self._weights}

        def fill(top: int) -> None:
            some = pixels[top : top + band]
            linear = np.empty((3, *some.shape), np.float32)
            similarity.to_linear(some if palette is None else palette.take(some), ground, XYB.curve, linear)
            for scale in range(self._coarsest + 1):
                if scale:
                    finer, linear = linear, np.empty((3, *(-(-side // 2) for side in linear.shape[1:])), np.float32)
                    similarity.halve(finer, linear)
                for axis in range(3):
                    if (axis, scale) in planes:
                        out = planes[axis, scale][top >> scale :][: linear.shape[1]]
                        similarity.to_axis(linear, XYB.to_cones, XYB.cone_bias, _MIXES[axis], out)

        parallel.run(fill, range(0, height, band))
        return planes


def _compare(original: Planes, changed: Planes, top: int, n_rows: int) -> list[tuple[Key, Floats]]:
    """Parts of each plane's six sums, over the rows that come from `n_rows` of the picture's, from `top` on."""

    def compare(job: tuple[Key, slice]) -> tuple[Key, Floats]:
        (key, rows), first, sums = job, top >> job[0][1], np.zeros(6)
        similarity.compare(original[key], changed[key], first + rows.start, first + rows.stop, sums)
        return key, sums

    lengths = {key: min(n_rows >> key[1], len(plane) - (top >> key[1])) for key, plane in original.items()}
    jobs = [
        (key, rows)
        for key, plane in original.items()
        for rows in parallel.spans(lengths[key], max(parallel.SHARD_CELLS // plane.shape[1], MIN_SHARD_ROWS))
    ]
    return parallel.run(compare, jobs)


def _widened(pixels: Any) -> Any:
    missing = [(0, max(MIN_SIDE - side, 0)) for side in pixels.shape]
    return np.pad(pixels, missing, "symmetric") if min(pixels.shape) < MIN_SIDE else pixels
