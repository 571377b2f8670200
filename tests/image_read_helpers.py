"""Small pictures and videos for the tests of reading, and ways to measure what comes back."""

from typing import NamedTuple

import numpy as np
from helpers import frames, rgba
from PIL import Image

CHART_COLORS = np.array([[200, 30, 40], [30, 180, 60], [40, 50, 210], [235, 235, 235], [20, 20, 20], [230, 200, 40]])


class LumaWeights(NamedTuple):
    """The two numbers that define a matrix from RGB to luma and chroma."""

    red: float
    blue: float


BT601 = LumaWeights(red=0.299, blue=0.114)
BT709 = LumaWeights(red=0.2126, blue=0.0722)
BT2020 = LumaWeights(red=0.2627, blue=0.0593)


def gray(level, size=(16, 12)):
    """Return an RGB image that has one level all over."""
    return Image.new("RGB", size, (level, level, level))


def levels(data):
    """Return the level of each frame, in an animation of plain grays."""
    pixels, _ = frames(data)
    return [int(frame[0, 0, 1]) for frame in pixels]


def chart(height=64, width=96):
    """Return the CHART_COLORS as two rows of three patches, in (height, width, 3) pixels."""
    patches = CHART_COLORS.reshape(2, 3, 3).astype(np.uint8)
    return patches.repeat(height // 2, axis=0).repeat(width // 3, axis=1)


def patch_colors(data):
    """Return the (6, 3) colors at the centers of a chart's patches."""
    pixels = rgba(data)
    height, width = pixels.shape[:2]
    centers = pixels[height // 4 :: height // 2, width // 6 :: width // 3, :3]
    return centers.reshape(-1, 3).astype(int)


def yuv_frame(pixels, weights, *, full_range=False):
    """Return RGB pixels as a 4:4:4 video frame. The conversion is worked out here, and not by FFmpeg."""
    import av  # slow to import, and only the tests of video need it

    luma = pixels @ [weights.red, 1 - weights.red - weights.blue, weights.blue]
    blue_chroma = (pixels[..., 2] - luma) / (2 - 2 * weights.blue)
    red_chroma = (pixels[..., 0] - luma) / (2 - 2 * weights.red)
    chroma = np.array([blue_chroma, red_chroma])
    if not full_range:
        luma = 16 + luma * 219 / 255
        chroma *= 224 / 255
    planes = np.rint([luma, *(128 + chroma)]).clip(0, 255)
    return av.VideoFrame.from_ndarray(planes.astype(np.uint8), "yuv444p")
