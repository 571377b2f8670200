"""Ways to damage a picture, and its scores. The tests in image/measure/ hold both metrics to outside references."""

import numpy as np
from helpers import PHOTO, rgba

from quantize.image.frames import pack
from quantize.image.measure.ssimulacra2 import Reference
from quantize.image.measure.worst_region import worst_region


def score_pixels(original, result):
    """Return the score of (height, width, 4) pixels against the original ones. 100 means no change."""
    return Reference(pack(original)).score(pack(result))


def score(original, result):
    """Return the score of one path, file or Pillow image against the original one."""
    return score_pixels(rgba(original), rgba(result))


def region_score(original, result):
    """Return the score of the worst region of one path, file or Pillow image against the original one."""
    return worst_region(rgba(original), rgba(result)).score


def banded(pixels):
    """Return the pixels with 16 levels in each channel."""
    return pixels & 0xF0 | pixels >> 4


def shifted(pixels):
    return np.roll(pixels, 1, axis=1)


def tinted(pixels):
    """Return the pixels with the lowest bits of green and blue flipped."""
    return pixels ^ np.uint8([0, 1, 3, 0])


def top_left(height, width):
    """Return a corner of the photo."""
    return np.ascontiguousarray(rgba(PHOTO)[:height, :width])
