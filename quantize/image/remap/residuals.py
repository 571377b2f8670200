"""The lossy remap for a PNG in true color: its residuals are rounded, so that a few values make up most of the file.

The residuals that are cheap form a ladder, whose rungs are a step apart. Any other may still be taken, at a higher
price, where the error would show. kernels/image/residuals.py explains the choice.
"""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Float32s, Floats
from quantize.image.frames import Packed, among, unpack
from quantize.image.palette.flat_colors import flat_area_colors
from quantize.image.texture import Texture, by_pixel
from quantize.kernels.image import residuals as kernel

STRENGTH = 0.8  # the share of the error that is passed on
RATE = 0.013  # the weighted squared error that one bit is worth, for a step of 1; it grows with the step's square
ROUNDING_POWER = 4  # the first rung is a whole number, so the rate makes up for how the step was rounded
WEIGHT_POWER = 0.75  # a pixel's weight is this power of its block's
OFF_RUNG_BITS = 14  # what a residual between the rungs costs beyond its neighbors on them
RUNG_BITS = 1.8  # and what one on them costs more for each doubling of its size

# Error is the sum of the squares of these mixes of blue, red and green: luma, red against green, and blue against both.
AXES = np.array([[0.08, 0.27, 0.65], [0, 0.35, -0.35], [0.35, -0.175, -0.175]])

HELD = -1  # the weight of a pixel that keeps its color


class ResidualParams(NamedTuple):
    """The kernel's settings. Channels are in the order in which it takes them: blue, red and green."""

    rungs: np.ndarray  # (2, 511): the nearest rung at or below each residual from -255 to 255, and the next above
    prices: Float32s  # (256,) bits times the rate, by residual modulo 256
    channel_weights: Float32s  # (3,) of the error that later channels cannot make up for
    make_up: Float32s  # (3, 3): how much of each earlier channel's error is added to a channel's aim
    strength: float


def with_rounded_residuals(pixels: Packed, texture: Texture, step: float) -> Packed:
    """Return (height, width) pixels whose residuals are mostly multiples of `step`, which is at least 1."""
    opacity = unpack(pixels)[..., 3] / np.float32(255)
    weights = by_pixel(texture.weights**WEIGHT_POWER, pixels.shape) * opacity**2
    weights[among(pixels, flat_area_colors(texture.block_colors)) & (opacity > 0)] = HELD
    errors = np.zeros((2, pixels.shape[1] + 2, 3), np.float32)
    written = np.empty_like(pixels)
    kernel.choose(pixels, weights, _params(step), errors, written)
    return written


def _params(step: float) -> ResidualParams:
    n_rungs = int(255 / step) + 2  # on each side of zero, so that the last is out of range
    ladder = np.rint(step * np.arange(-n_rungs, n_rungs + 1)).astype(np.int32)
    above = ladder.searchsorted(np.arange(-255, 256), "right")

    sizes = np.abs(np.arange(256, dtype=np.uint8).view(np.int8).astype(int))
    bits = RUNG_BITS * np.log2(1 + sizes / step) + OFF_RUNG_BITS * ~np.isin(sizes, ladder)
    rate = RATE * step**2 * (step / round(step)) ** ROUNDING_POWER

    # The Cholesky factor of the error's matrix splits it into one square for each channel, given the earlier ones.
    backwards = AXES[:, ::-1]
    factor: Floats = np.linalg.cholesky(backwards.T @ backwards).T[::-1, ::-1]
    diagonal = factor.diagonal()
    return ResidualParams(
        rungs=np.stack([ladder[above - 1], ladder[above]]),
        prices=(rate * bits).astype(np.float32),
        channel_weights=(diagonal**2).astype(np.float32),
        make_up=np.ascontiguousarray(factor / diagonal[:, None], np.float32),
        strength=STRENGTH,
    )
