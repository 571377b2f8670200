"""Dither pictures for a six-ink panel with epaper-dithering, on every core, for benchmarks.few.

Usage: python epaper.py PICTURE...
"""

import multiprocessing
import sys

from epaper_dithering import SPECTRA_7_3_6COLOR, dither_image
from PIL import Image


def dither(path: str) -> None:
    dither_image(Image.open(path), SPECTRA_7_3_6COLOR, tone="auto", gamut="auto").save(f"{path}.bmp")


if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(dither, sys.argv[1:])
