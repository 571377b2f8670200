"""SSIMULACRA 2, the perceptual metric of Jon Sneyers (Cloudinary): 100 for no change, 90 for one that is hard to see.

Both pictures are converted to the XYB color space at six scales, each half the size of the last. For each axis and
scale, three maps compare them: 1 - SSIM, edges that were gained, and edges that were lost. The score is a fitted
function of the maps' means and 4-norms.

The definition and its fitted numbers are those of version 2.1, in libjxl (BSD 3-Clause). Borders, and pictures too
small for all six scales, are treated as in the `ssimulacra2` package for Python. The metric gives 100 to anything
with a side under 8 pixels, so such a picture is mirrored up to that size.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s, Floats, Uint8s
from quantize.image.color import XYB, XYB_AXES
from quantize.image.frames import OPAQUE, Packed
from quantize.kernels.image import similarity

N_AXES = 3
N_SCALES = 6
MIN_SIDE = 8  # a scale counts only if it has this many pixels each way
WINDOW_RADIUS = 5  # of the Gaussian blur in the kernel, in pixels

# The gray levels that a picture with alpha is laid over.
BLACK = 0
WHITE = 255

SHARD_PIXELS = 1 << 16  # that one thread converts at a time
MIN_SHARD_ROWS = 64  # that one thread compares at a time, since it must also blur a margin
SLAB_PIXELS = 1 << 22  # a larger picture is scored in slabs, and its planes are not kept, so that memory is bounded

# A row for each axis (X, Y, B) and scale. The columns weigh the means of the three maps, and then their 4-norms.
# Weights under 0.003 move no score by 0.02, so they are left out, and with them half the work.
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
NORM_POWERS = np.array([1, 1, 1, 0.25, 0.25, 0.25])  # these turn the means of the kernel's six sums into norms

# The weighted sum is scaled, bent by a cubic and raised to a power.
SUM_SCALE = 0.95623826
CUBIC = (6.2484966e-5, -0.020884521, 2.3267656, 0)
EXPONENT = 0.62763365

# A row for each axis: how it mixes the cube roots of the three cones, and an offset that makes it positive.
_AXIS_OFFSETS = np.array([0.42, 0.01 - XYB.cone_bias ** (1 / 3), 0.55])
_AXIS_MIXES = np.column_stack([XYB_AXES, _AXIS_OFFSETS]).astype(np.float32)


class Level(NamedTuple):
    """Which plane of a picture's pyramid is meant."""

    axis: int
    scale: int  # how many times the picture has been halved


Pyramid = dict[Level, Float32s]  # only the planes that have a weight


class Reference:
    """A picture that others are scored against."""

    def __init__(self, pixels: Packed) -> None:
        """Take the (height, width) pixels of the original."""
        self._pixels = _mirrored_to_min_side(pixels)
        height, width = self._pixels.shape
        self._weights = _weights_for(min(height, width))
        self._coarsest = max(level.scale for level in self._weights)
        self._grounds = (BLACK, WHITE) if pixels.min() < OPAQUE else (BLACK,)
        self._slab_rows = self._rows_holding(SLAB_PIXELS)
        self._pyramids: dict[int, Pyramid] = {}  # by ground
        if height <= self._slab_rows:
            self._pyramids = {ground: self._pyramid(self._pixels, ground) for ground in self._grounds}

    def score(self, pixels: Packed | Uint8s, palette: Packed | None = None) -> float:
        """Return the score of (height, width) pixels, or of indices into a palette.

        If the original has alpha, it is the lower of the scores over black and over white.
        """
        return min(self.score_over(ground, pixels, palette) for ground in self._grounds)

    def score_over(self, ground: int, pixels: Packed | Uint8s, palette: Packed | None = None) -> float:
        """Return the score with both pictures laid over one gray level."""
        sums = self._map_sums(ground, _mirrored_to_min_side(pixels), palette)
        height, width = self._pixels.shape
        total = 0.0
        for level, weights in self._weights.items():
            means = sums[level] / (_halved(height, level.scale) * _halved(width, level.scale))
            total += (weights * means**NORM_POWERS).sum()
        bent = np.polyval(CUBIC, SUM_SCALE * total)
        return float(100 - 10 * bent**EXPONENT)

    def _map_sums(self, ground: int, pixels: Any, palette: Packed | None) -> dict[Level, Floats]:
        """Return the six sums of each level's maps, taken slab by slab."""
        sums = {level: np.zeros(len(NORM_POWERS)) for level in self._weights}
        margin = WINDOW_RADIUS << self._coarsest  # the rows beyond a slab that its blur reaches
        for top in range(0, len(pixels), self._slab_rows):
            rows = slice(max(top - margin, 0), top + self._slab_rows + margin)
            original = self._pyramids.get(ground) or self._pyramid(self._pixels[rows], ground)
            changed = self._pyramid(pixels[rows], ground, palette)
            for level, part in _compare(original, changed, top=top - rows.start, n_rows=self._slab_rows):
                sums[level] += part
        return sums

    def _rows_holding(self, n_pixels: int) -> int:
        """Return a number of rows that hold about so many pixels, and that halve evenly down to the coarsest scale."""
        multiple = 1 << self._coarsest
        n_rows: int = n_pixels // self._pixels.shape[1]
        return max(1, n_rows // multiple) * multiple

    def _pyramid(self, pixels: Any, ground: int, palette: Packed | None = None) -> Pyramid:
        """Return the planes of (height, width) pixels, or of indices into a palette, laid over a gray level."""
        height, width = pixels.shape
        planes = {
            level: np.empty((_halved(height, level.scale), _halved(width, level.scale)), np.float32)
            for level in self._weights
        }
        band_rows = self._rows_holding(SHARD_PIXELS)

        def fill_band(top: int) -> None:
            band = pixels[top : top + band_rows]
            colors = band if palette is None else palette.take(band)
            linear = np.empty((3, *band.shape), np.float32)
            similarity.to_linear(colors, ground, XYB.curve, linear)
            for scale in range(self._coarsest + 1):
                if scale > 0:
                    linear = half_size(linear)
                for axis in range(N_AXES):
                    plane = planes.get(Level(axis, scale))
                    if plane is not None:
                        out = plane[top >> scale :][: linear.shape[1]]
                        similarity.to_axis(linear, XYB.to_cones, XYB.cone_bias, _AXIS_MIXES[axis], out)

        parallel.run(fill_band, range(0, height, band_rows))
        return planes


def _weights_for(shorter_side: int) -> dict[Level, Floats]:
    """Return the six weights of each level that counts in a picture of this size."""
    n_scales = len([scale for scale in range(N_SCALES) if _halved(shorter_side, scale) >= MIN_SIDE])
    # With fewer scales the reference code still takes the rows one after another, so they shift to other levels.
    levels = [Level(axis, scale) for axis in range(N_AXES) for scale in range(n_scales)]
    return {level: weights for level, weights in zip(levels, WEIGHTS, strict=False) if weights.any()}


def _halved(length: int, times: int = 1) -> int:
    return math.ceil(length / (1 << times))


def half_size(planes: Float32s) -> Float32s:
    """Return (3, height, width) planes with each 2 x 2 pixels averaged."""
    n_planes, height, width = planes.shape
    smaller = np.empty((n_planes, _halved(height), _halved(width)), np.float32)
    similarity.halve(planes, smaller)
    return smaller


def _compare(original: Pyramid, changed: Pyramid, *, top: int, n_rows: int) -> list[tuple[Level, Floats]]:
    """Return parts of each level's six sums, over `n_rows` rows from `top` on. Both are counted at full size."""
    shards = []
    for level, plane in original.items():
        first = top >> level.scale
        length = min(n_rows >> level.scale, len(plane) - first)
        shard_rows = max(parallel.SHARD_CELLS // plane.shape[1], MIN_SHARD_ROWS)
        for span in parallel.spans(length, size=shard_rows):
            shards.append((level, range(first + span.start, first + span.stop)))

    def compare(shard: tuple[Level, range]) -> tuple[Level, Floats]:
        level, rows = shard
        sums = np.zeros(len(NORM_POWERS))
        similarity.compare(original[level], changed[level], rows.start, rows.stop, sums)
        return level, sums

    return parallel.run(compare, shards)


def _mirrored_to_min_side(pixels: Any) -> Any:
    if min(pixels.shape) >= MIN_SIDE:
        return pixels
    padding = [(0, max(MIN_SIDE - side, 0)) for side in pixels.shape]
    return np.pad(pixels, padding, mode="symmetric")
