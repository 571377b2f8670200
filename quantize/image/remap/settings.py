"""The settings for giving each pixel an entry of the palette."""

from typing import NamedTuple

from quantize.arrays import Uint8s
from quantize.cluster.params import Effort
from quantize.image.color import ColorSpace
from quantize.image.constants import Dither


class Device(NamedTuple):
    """A display with a few inks, such as an e-ink panel. Both arrays are (entries, 4) RGBA."""

    inks: Uint8s  # how each ink looks on the device
    colors: Uint8s  # the color that stands for each ink in the device's files

    def written_colors(self, palette: Uint8s) -> Uint8s:
        """Return an (entries, 4) palette that begins with the inks, with the file's colors in their place."""
        written = palette.copy()
        written[: len(self.colors)] = self.colors
        return written


class RemapSettings(NamedTuple):
    """How pixels are mapped to a palette."""

    dither: Dither
    space: ColorSpace  # in which colors are compared
    in_srgb: bool = False  # the user asked for sRGB, so no remap may choose a space of its own
    dither_is_auto: bool = False  # no way of dithering was asked for, so pixel art gets none
    dither_strength: float | None = None  # from 0 to 1; None goes by the picture
    lossy: float = 0.0  # how much detail is given up for bytes, on the option's scale of 0 to 100
    lossy_is_auto: bool = False  # the loss is lowered for palettes that would show it
    effort: Effort = "default"
    device: Device | None = None

    def lossy_for(self, *, exact: bool) -> float:
        """Return the loss for a palette. Under `auto`, an `exact` one, which holds every color, loses nothing."""
        if exact and self.lossy_is_auto:
            return 0.0
        return self.lossy
