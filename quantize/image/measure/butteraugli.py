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
ADAPTATION_RADIUS = int(BLUR_REACH * ADAPTATION_SIGMA)  # this one blur sees a mirror image beyond the borders

ASYMMETRY = 0.8  # the weight of a difference, against that of contrast that was gained or lost
GOOD_DISTANCE = 17.83 * math.log(NITS) / math.log(255)  # in the bands' units; it becomes 1
FULL_SIZE_SHARE = 0.85
HALF_SIZE_SHARE = 0.5

LINE_RADIUS = 4  # as in the kernels
EROSION_STEP = 3

# A line is its middle and these steps (down, across), forwards and backwards. So are its turns and mirror images.
SPARSE_LINES = [
    ((0, 2), (0, 4)),
    ((2, 2), (3, 3)),
    ((1, 2), (1, 4)),
    ((1, 2), (2, 3)),
    ((1, 2), (2, 4)),
]
DENSE_LINES = [
    ((0, 1), (0, 2), (0, 3), (0, 4)),
    ((1, 1), (2, 2), (3, 3)),
    ((0, 1), (1, 2), (1, 3), (1, 4)),
    ((0, 1), (1, 2), (1, 3), (1, 4)),
    ((1, 1), (1, 2), (2, 3)),
]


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
        self._sizes = [_Size(_bands(light)) for light in _light_at_both_sizes(pixels, ground)]

    def distances(self, pixels: Packed) -> Float32s:
        """Return the distance of each of (height, width) pixels from the original's."""
        lights = _light_at_both_sizes(pixels, self._ground)
        full, half = (size.distances(_bands(light)) for size, light in zip(self._sizes, lights, strict=True))
        height, width = pixels.shape
        full *= FULL_SIZE_SHARE
        half *= HALF_SIZE_SHARE
        full += half.repeat(2, axis=1).repeat(2, axis=0)[:height, :width]
        return full


class _Size:
    """The original at one size: its bands, and how much a difference shows at each pixel."""

    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        calmest = np.empty_like(bands["activity"])
        kernel.erode(np.pad(bands["activity"], EROSION_STEP, constant_values=np.inf), calmest)
        self._low_visibility = np.square((1 + 0.50505453 / (3.8744942 * calmest + 0.20025579)) / GOOD_DISTANCE)
        self._visibility = np.square((1 + 2.5485945 / (0.45193692 * calmest + 0.82959175)) / GOOD_DISTANCE)

    def distances(self, changed: Bands) -> Float32s:
        """Return the (height, width) distances of another picture's bands."""
        low_total = np.zeros_like(self._visibility)
        for name, weight in LOW_WEIGHTS.items():
            kernel.add_squares(self._bands[name].ravel(), changed[name].ravel(), weight, 0, low_total.ravel())

        total = np.zeros_like(self._visibility)
        differences = np.pad(total, LINE_RADIUS)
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
                steps = _line_steps(is_dense=weights.is_dense) @ np.array([differences.shape[1], 1], np.int32)
                kernel.add_line_squares(differences, steps, total)

        total *= self._visibility
        total += low_total * self._low_visibility
        return np.sqrt(total, out=total)


def _light_at_both_sizes(pixels: Packed, ground: int) -> tuple[Float32s, Float32s]:
    """Return the (3, height, width) linear light of pixels over a gray level, and the same at half the size."""
    light = np.empty((3, *pixels.shape), np.float32)
    similarity.to_linear(pixels, ground, XYB.curve, light)
    return light, half_size(light)


def _bands(light: Float32s) -> Bands:
    """Split (3, height, width) linear light into the bands that are compared."""
    long, medium, short = (_cone_response(light, cone) for cone in range(3))
    low_x, rest_x = _split(long - medium, LOW_SIGMA)
    low_y, rest_y = _split(long + medium, LOW_SIGMA)
    low_b, rest_b = _split(short, LOW_SIGMA)
    medium_x, rest_x = _split(rest_x, MEDIUM_SIGMA)
    medium_y, rest_y = _split(rest_y, MEDIUM_SIGMA)

    rest_x *= 0.65302056 + 15.961054 / (46 + rest_y * rest_y)  # an edge in brightness hides one of red and green
    high_x, finest_x = _split(rest_x, HIGH_SIGMA)
    high_y = _bent(_blurred(rest_y, HIGH_SIGMA), knee=28.469181, slopes=(1, 0.72421615))
    finest_y = rest_y - high_y

    # Faint contrast of red and green goes unseen, while faint contrast of brightness counts double.
    bands = {
        "low x": low_x,
        "low y": low_y,
        "low b": low_b - 0.36226705 * low_y,
        "medium x": _bent(medium_x, knee=0.29, slopes=(0, 1)),
        "medium y": _bent(medium_y, knee=0.1, slopes=(2, 1)),
        "medium b": _blurred(rest_b, MEDIUM_SIGMA),
        "high x": _bent(high_x, knee=1.5, slopes=(0, 1)),
        "high y": _bent(high_y, knee=0.132 / 2.155, slopes=(2 * 2.155, 2.155)),
        "finest x": _bent(finest_x, knee=0.04, slopes=(0, 1)),
        "finest y": _bent(finest_y, knee=5.1917529, slopes=(2.6931376, 2.6931376 * 0.72421615)),
    }
    return {**bands, "activity": _activity(bands)}


def _cone_response(light: Float32s, cone: int) -> Float32s:
    """Return the (height, width) response of one kind of cone, which adapts to the light close by."""
    response = np.empty(light.shape[1:], np.float32)
    kernel.absorb(light.reshape(3, -1), CONES[cone].astype(np.float32), DARK_RESPONSES[cone], response.ravel())
    mirrored = np.pad(response, ADAPTATION_RADIUS, mode="symmetric")
    inside = slice(ADAPTATION_RADIUS, -ADAPTATION_RADIUS)
    nearby = _blurred(mirrored, ADAPTATION_SIGMA)[inside, inside]
    kernel.adapt(response.ravel(), nearby.ravel(), DARK_RESPONSES[cone])
    return response


def _activity(bands: Bands) -> Float32s:
    """Return how much fine contrast there is around each pixel."""
    contrast = np.empty_like(bands["high x"])
    high_x, finest_x, high_y, finest_y = (bands[name].ravel() for name in ("high x", "finest x", "high y", "finest y"))
    kernel.measure_contrast(high_x, finest_x, high_y, finest_y, contrast.ravel())
    return _blurred(contrast, ACTIVITY_SIGMA)


def _split(plane: Float32s, sigma: float) -> tuple[Float32s, Float32s]:
    """Return a plane's blur, and what the blur leaves out. The plane is used up."""
    blurred = _blurred(plane, sigma)
    plane -= blurred
    return blurred, plane


def _bent(plane: Float32s, *, knee: float, slopes: tuple[float, float]) -> Float32s:
    """Return the same plane, with its values scaled by one slope within `knee` of zero and by another outside."""
    kernel.bend(plane.ravel(), knee, *slopes)
    return plane


def _blurred(plane: Float32s, sigma: float) -> Float32s:
    """Return a Gaussian blur. Near a border it is the mean of the pixels that there are."""
    radius = int(BLUR_REACH * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    blurred = np.empty_like(plane)
    kernel.blur(plane, taps[radius:], np.zeros((2, plane.shape[1] + 2 * radius), np.float32), blurred)
    for lines in blurred, blurred.T:
        coverage = np.convolve(np.ones(len(lines), np.float32), taps)[radius:-radius, None]
        lines[:radius] /= coverage[:radius]
        rest = slice(max(len(lines) - radius, radius), None)
        lines[rest] /= coverage[rest]
    return blurred


@cache
def _line_steps(*, is_dense: bool) -> np.ndarray:
    """Return the (16, 4, 2) steps of the lines in every direction. A line with fewer steps ends in zeros."""
    lines = []
    for shape in DENSE_LINES if is_dense else SPARSE_LINES:
        steps = np.zeros((LINE_RADIUS, 2), np.int32)
        steps[: len(shape)] = shape
        turned = steps[:, ::-1] * np.array([1, -1], np.int32)
        lines += [steps, turned]
        is_own_mirror_image = shape[-1][0] in (0, shape[-1][1])
        if not is_own_mirror_image:
            lines += [steps[:, ::-1], turned[:, ::-1]]
    return np.array(lines)
