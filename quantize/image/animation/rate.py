"""How much error a bit is worth in a frame of an animation: the remap minimizes error + rate * bits.

Errors here are weighted squared errors, in units in which black to white is 100.
"""

from quantize.image.constants import DEFAULT_LOSSY
from quantize.image.texture import Texture

DEFAULT_RATE = 1.3  # at the default `lossy`; it grows in proportion to that
DOUBLING_LOSSY = 160  # and besides doubles with so much more

# Busy frames and small ones get a lower rate. Otherwise they alone would look coarse.
USUAL_WEIGHT = 0.65  # the mean weight of a frame's texture
WEIGHT_POWER = 0.5
USUAL_PIXELS = 130_000  # a frame with fewer is small
SIZE_POWER = 0.65

USUAL_ERROR = 1.5  # a palette whose own error is above this hides that much more
GRAPHIC_SHARE = 0.5  # a graphic hides less


def error_per_bit(texture: Texture, *, n_pixels: int, lossy: float, palette_error: float) -> float:
    """Return the rate for a frame of this texture and size, whose palette has a mean error of `palette_error`."""
    rate = DEFAULT_RATE * lossy / DEFAULT_LOSSY
    rate *= 2 ** ((lossy - DEFAULT_LOSSY) / DOUBLING_LOSSY)
    rate *= (float(texture.weights.mean()) / USUAL_WEIGHT) ** WEIGHT_POWER
    rate *= min(n_pixels / USUAL_PIXELS, 1) ** SIZE_POWER
    rate *= max(1, palette_error / USUAL_ERROR)
    if texture.graphic:
        rate *= GRAPHIC_SHARE
    return float(rate)
