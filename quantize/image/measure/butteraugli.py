"""Butteraugli, the perceptual metric of Jyrki Alakuijala (Google): a map of how visible each pixel's change is.

A distance under 1.5 is hard to see, and one over 3 is plain. Both pictures are converted to the eye's three channels,
and those are split into four bands of frequency. Differences in each band are squared, alone and summed along short
lines, and count for less where the original is busy. The same at half the size is mixed in.

The definition and its fitted numbers are those of libjxl 0.7 (BSD 3-Clause), for a screen of 80 nits. Each number
without a name here is one of those.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from quantize.arrays import Float32s
from quantize.image.color import XYB
from quantize.image.frames import Packed
from quantize.image.measure.ssimulacra2 import half_size
from quantize.kernels.image import similarity
from quantize.kernels.image import visibility as kernel

# From linear light to the three cones, and what each responds with in the dark.
NITS = 80
CONES = NITS * np.array([[0.2995655, 0.6337309, 0.0777056], [0.2215869, 0.6939139, 0.0987314], [0.02, 0.02, 0.2048013]])
DARK_RESPONSES = (1.7557484, 1.7557484, 12.226455)

# The sigmas of the Gaussian blurs, in pixels. Each is cut off at so many of its sigmas.
ADAPTATION_SIGMA = 1.2
LOW_SIGMA = 7.1559334
MEDIUM_SIGMA = 3.224899
HIGH_SIGMA = 1.5641633
ACTIVITY_SIGMA = 2.7
BLUR_REACH = 2.25

ASYMMETRY = 0.8  # the weight of a difference, against that of contrast that was gained or lost
GOOD_DISTANCE = 17.83 * math.log(NITS) / math.log(255)  # in the bands' units; it becomes 1
FULL_SIZE_SHARE = 0.85
HALF_SIZE_SHARE = 0.5

LINE_RADIUS = 4  # as in the kernels
EROSION_STEP = 3


class Weights(NamedTuple):
    """How much the differences in one band of one channel count."""

    alone: float = 0
    along_lines: float = 0
    half_contrast: float = 0  # along lines, a difference counts for half where the band's own values reach this
    asymmetry: float = 1  # along lines
    minds_contrast: bool = False  # alone too, contrast that was gained or lost counts besides the difference
    is_dense: bool = False  # its lines have no gaps


# X is red against green, Y is brightness, and B is blue. The low bands count apart, since contrast hides them less.
LOW_WEIGHTS = {
    "low x": 29.23538 * 33.832837**2,
    "low y": 0.84462697 * 14.458268**2,
    "low b": 0.70364663 * 49.879847**2,
}
WEIGHTS = {
    "medium x": Weights(alone=2150, along_lines=8246.7532, half_contrast=1009002.7),
    "medium y": Weights(alone=10.619543, along_lines=37.081987, half_contrast=130262060),
    "medium b": Weights(alone=16.217604),
    "high x": Weights(
        alone=320, along_lines=6923.9948, half_contrast=8051.1583, asymmetry=ASYMMETRY**0.5, minds_contrast=True
    ),
    "high y": Weights(
        alone=1.2065256, along_lines=18.723741, half_contrast=4498534.5, asymmetry=ASYMMETRY**0.5, minds_contrast=True
    ),
    "finest x": Weights(along_lines=173.5, half_contrast=5, asymmetry=ASYMMETRY, is_dense=True),
    "finest y": Weights(along_lines=1.1003903, half_contrast=71.780028, asymmetry=ASYMMETRY, is_dense=True),
    "activity": Weights(alone=10),
}
SPARSE_LINE_SCALE = 0.61161257 / 8.5
DENSE_LINE_SCALE = 0.39905818 / 8.5

Bands = dict[str, Float32s]  # (height, width) planes, by the names in the two tables of weights


class Original:
    """A picture laid over a gray level, made ready for others to be compared with it."""

    def __init__(self, pixels: Packed, ground: int) -> None:
        """Take (height, width) pixels."""
        self._ground = ground
        self._full, self._half = map(_Size, _light_at_both_sizes(pixels, ground))

    def distances(self, pixels: Packed) -> Float32s:
        """Return the distance of each of (height, width) pixels from the original's."""
        full_light, half_light = _light_at_both_sizes(pixels, self._ground)
        full = self._full.distances(full_light, FULL_SIZE_SHARE)
        half = self._half.distances(half_light, HALF_SIZE_SHARE).repeat(2, axis=1)[:, : pixels.shape[1]]
        for rows in full[::2], full[1::2]:
            rows += half[: len(rows)]
        return full


class _Size:
    """The original at one size: its bands, and how much a difference shows at each pixel."""

    def __init__(self, light: Float32s) -> None:
        """Take (3, height, width) linear light, which is used up."""
        self._bands = _bands(light)
        calmest = light[0]
        kernel.erode(np.pad(self._bands["activity"], EROSION_STEP, constant_values=np.inf), calmest)
        self._low_visibility = np.square((1 + 0.50505453 / (3.8744942 * calmest + 0.20025579)) / GOOD_DISTANCE)
        self._visibility = np.square((1 + 2.5485945 / (0.45193692 * calmest + 0.82959175)) / GOOD_DISTANCE)

    def distances(self, light: Float32s, share: float) -> Float32s:
        """Return a share of the (height, width) distances of another picture's linear light, which is used up."""
        changed = _bands(light)
        total, low_total = light[:2]
        light[:2] = 0
        for name, weight in LOW_WEIGHTS.items():
            kernel.add_squares(self._bands[name].ravel(), changed[name].ravel(), weight, 0, low_total.ravel())

        differences = np.zeros([side + 2 * LINE_RADIUS for side in total.shape], np.float32)
        for name, weights in WEIGHTS.items():
            before = self._bands[name]
            after = changed[name]
            if weights.minds_contrast:
                weight = weights.alone
                kernel.add_squares(before.ravel(), after.ravel(), weight * ASYMMETRY, weight / ASYMMETRY, total.ravel())
            elif weights.alone:
                kernel.add_squares(before.ravel(), after.ravel(), weights.alone, 0, total.ravel())
            if weights.along_lines:
                scale = DENSE_LINE_SCALE if weights.is_dense else SPARSE_LINE_SCALE
                weight = scale * math.sqrt(0.5 * weights.along_lines * weights.asymmetry)
                overshoot_weight = scale * math.sqrt(0.33 * weights.along_lines / weights.asymmetry)
                kernel.weigh_differences(before, after, weight, overshoot_weight, weights.half_contrast, differences)
                kernel.add_line_squares(differences, total, is_dense=weights.is_dense)

        kernel.combine(total.ravel(), self._visibility.ravel(), low_total.ravel(), self._low_visibility.ravel(), share)
        distances: Float32s = total
        return distances


def _light_at_both_sizes(pixels: Packed, ground: int) -> tuple[Float32s, Float32s]:
    """Return the (3, height, width) linear light of pixels over a gray level, and the same at half the size."""
    light = np.empty((3, *pixels.shape), np.float32)
    similarity.to_linear(pixels, ground, XYB.curve, light)
    return light, half_size(light)


def _bands(light: Float32s) -> Bands:
    """Split (3, height, width) linear light, which is used up, into the bands that are compared.

    They share one array and are made in place, since fresh memory for each step would take as long as the work.
    """
    names = [*LOW_WEIGHTS, *WEIGHTS]
    bands = dict(zip(names, np.empty((len(names), *light.shape[1:]), np.float32), strict=True))
    # Each band is taken out of a channel in turn, until only the finest is left.
    x = bands["finest x"]
    y = bands["finest y"]
    b = bands["activity"]  # whose own values come last
    _write_channels(light, x, y, b)
    _take_out(x, LOW_SIGMA, bands["low x"])
    _take_out(y, LOW_SIGMA, bands["low y"])
    _take_out(b, LOW_SIGMA, bands["low b"])
    _take_out(x, MEDIUM_SIGMA, bands["medium x"])
    _take_out(y, MEDIUM_SIGMA, bands["medium y"])
    _blur(b, MEDIUM_SIGMA, bands["medium b"])
    kernel.hide_behind_edges(x.ravel(), y.ravel())
    _take_out(x, HIGH_SIGMA, bands["high x"])
    _blur(y, HIGH_SIGMA, bands["high y"])
    _bend(bands["high y"], knee=28.469181, slopes=(1, 0.72421615))
    y -= bands["high y"]
    bands["low b"] -= np.multiply(bands["low y"], 0.36226705, out=light[0])

    # Faint contrast of red and green goes unseen, while faint contrast of brightness counts double.
    _bend(bands["medium x"], knee=0.29, slopes=(0, 1))
    _bend(bands["medium y"], knee=0.1, slopes=(2, 1))
    _bend(bands["high x"], knee=1.5, slopes=(0, 1))
    _bend(bands["high y"], knee=0.132 / 2.155, slopes=(2 * 2.155, 2.155))
    _bend(bands["finest x"], knee=0.04, slopes=(0, 1))
    _bend(bands["finest y"], knee=5.1917529, slopes=(2.6931376, 2.6931376 * 0.72421615))

    contrast = light[0]
    kernel.measure_contrast(bands["high x"].ravel(), x.ravel(), bands["high y"].ravel(), y.ravel(), contrast.ravel())
    _blur(contrast, ACTIVITY_SIGMA, bands["activity"])
    return bands


def _write_channels(light: Float32s, x: Float32s, y: Float32s, b: Float32s) -> None:
    """Write the eye's three channels of (3, height, width) linear light, which is used up."""
    cones = x, y, b  # the long, medium and short ones, until the first two are set against each other
    for absorbed, shares, in_the_dark in zip(cones, CONES, DARK_RESPONSES, strict=True):
        kernel.absorb(light.reshape(3, -1), shares.astype(np.float32), in_the_dark, absorbed.ravel())
    nearby = light[0]
    for absorbed, in_the_dark in zip(cones, DARK_RESPONSES, strict=True):
        _blur(absorbed, ADAPTATION_SIGMA, nearby, mirrors=True)
        kernel.adapt(absorbed.ravel(), nearby.ravel(), in_the_dark)
    kernel.oppose(x.ravel(), y.ravel())


def _take_out(plane: Float32s, sigma: float, out: Float32s) -> None:
    """Write a plane's blur to `out`, and leave in the plane what the blur leaves out."""
    _blur(plane, sigma, out)
    plane -= out


def _bend(plane: Float32s, *, knee: float, slopes: tuple[float, float]) -> None:
    """Scale a plane's values by one slope within `knee` of zero, and by another outside."""
    kernel.bend(plane.ravel(), knee, *slopes)


def _blur(plane: Float32s, sigma: float, out: Float32s, *, mirrors: bool = False) -> None:
    """Write a Gaussian blur. Near a border it is the mean of the pixels that there are, unless it `mirrors` them."""
    taps = _taps(sigma)
    scratch = np.zeros((3, plane.shape[1] + 2 * (len(taps) - 1)), np.float32)
    kernel.blur(plane, taps, scratch, out, mirrors=mirrors)


@cache
def _taps(sigma: float) -> Float32s:
    """Return a Gaussian's weights, by the distance from its middle."""
    radius = int(BLUR_REACH * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps[radius:] / taps.sum()).astype(np.float32)
