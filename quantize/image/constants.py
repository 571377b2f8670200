"""Limits and names that both the options and the stages of an image run use."""

from typing import Literal

SpaceName = Literal["oklab", "srgb"]
Dither = Literal["diffusion", "ordered", "none"]
Fit = Literal["contain", "cover", "pad"]

MAX_COLORS = 256
DEFAULT_MAX_PIXELS = 256_000_000  # in one frame, which then takes a gigabyte as RGBA
TRUSTED_SIDE = 57  # with a shorter side, SSIMULACRA2 has too few scales to see all damage to a picture
# The most that a video gets by default. GIFs of more are too large to share.
VIDEO_MAX_SIDE = 800
VIDEO_MAX_FPS = 20
DEFAULT_LOSSY = 20.0  # the loss that `auto` gives an ordinary picture, on the option's scale of 0 to 100
