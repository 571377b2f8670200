"""The SSIMULACRA2 score of a result. image/measure/test_ssimulacra2.py holds the metric to an outside reference."""

from helpers import rgba

from quantize.image.frames import pack
from quantize.image.measure.ssimulacra2 import Reference


def score_pixels(original, result):
    """Return the score of (height, width, 4) pixels against the original ones. 100 means no change."""
    return Reference(pack(original)).score(pack(result))


def score(original, result):
    """Return the score of one path, file or Pillow image against the original one."""
    return score_pixels(rgba(original), rgba(result))
