"""The settings for one pass over an animation."""

from typing import NamedTuple

from quantize.image.palette.settings import PaletteSettings
from quantize.image.remap.settings import RemapSettings


class AnimationSettings(NamedTuple):
    """How frames are painted, and what is to be kept of them. Frames stream by, so none of it can be had later."""

    palette: PaletteSettings
    remap: RemapSettings
    encodes: bool = True  # the file's bytes are wanted
    keeps_labels: bool = False  # every source frame's indices are wanted
    measures_error: bool = False  # the squared error in the working space is wanted
    scores: bool = False  # SSIMULACRA2 over time is wanted
