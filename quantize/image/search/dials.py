"""The ways of making a picture that a quality search turns. The higher a dial, the smaller and worse the file."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from quantize.arrays import Float32s
from quantize.image.constants import DEFAULT_LOSSY, TRUSTED_SIDE
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.image.quantizer import Quantizer
from quantize.image.search.base import MAX_LOSSY, knee_for
from quantize.image.true_color import TrueColorWriter

K_HALVING = 8  # past the knee, a turn of this much halves the colors
OTHER_STRENGTHS = (0.0, 0.95)  # of dithering, which are tried before a score is called out of reach
STEP_DOUBLING = 20  # a turn of this much doubles the step between residuals, from 1
WEBP_DOUBLING = 20  # and this much doubles what libwebp's quality lacks of 100, plus WEBP_OFFSET
WEBP_OFFSET = 10


class Curve(NamedTuple):
    """How the shortfall from a score of 100 usually grows with a dial, which is about exponentially."""

    dial: float
    cost: float  # at that dial
    slope: float  # of the cost's logarithm


class Dial(ABC):
    """Makes one picture at any setting from 0 to `end`."""

    usual: Curve
    end: float
    takes_emphasis: bool  # it can spend more bits on some blocks than on others

    @abstractmethod
    def turned_to(self, setting: float, emphasis: Float32s | None) -> Quantized:
        """Return the picture at a setting. `emphasis` is as in `Texture`."""

    def last_resorts(self) -> list[Quantized]:
        """Return pictures that may score better than the one at 0."""
        return []


class PaletteDial(Dial):
    """Up to the knee, the dial is `lossy`. Past it, the loss stays and the colors get fewer."""

    def __init__(self, quantizer: Quantizer) -> None:
        self._quantizer = quantizer
        is_animation = quantizer.image.is_animation
        self.usual = Curve(dial=20, cost=18, slope=0.02) if is_animation else Curve(dial=55, cost=14, slope=0.033)
        self.takes_emphasis = not is_animation
        self._knee = self._choose_knee()
        self.end = self._choose_end()

    def turned_to(self, setting: float, emphasis: Float32s | None) -> Quantized:
        quantizer = self._quantizer if emphasis is None else self._quantizer.with_emphasis(emphasis)
        halvings = max(setting - self._knee, 0) / K_HALVING
        k = max(round(quantizer.max_k * 2**-halvings), quantizer.min_k)
        settings = quantizer.settings.with_remap(lossy=min(setting, self._knee), lossy_is_auto=False)
        return quantizer.quantize_with(k, settings)

    def last_resorts(self) -> list[Quantized]:
        quantizer = self._quantizer
        # Emphasis takes colors from the rest of the picture, so the usual dithering is also tried without any.
        strengths = [quantizer.settings.remap.dither_strength] if self.takes_emphasis else []
        palette = quantizer.palette(quantizer.max_k)
        is_pixel_art = palette is not None and palette.for_pixel_art  # which is dithered only if the user says so
        if quantizer.settings.search.may_vary_dither and not is_pixel_art:
            strengths += OTHER_STRENGTHS
        variants = [quantizer.settings.with_remap(dither_strength=strength, lossy=0.0) for strength in strengths]
        return [quantizer.quantize_with(quantizer.max_k, settings) for settings in variants]

    def _choose_knee(self) -> float:
        quantizer = self._quantizer
        knee = knee_for(quantizer)
        if quantizer.min_k == quantizer.max_k:  # the colors cannot get fewer, so only loss is left
            knee = max(knee, MAX_LOSSY)
        remap = quantizer.settings.remap
        if not remap.lossy_is_auto:  # beside a quality, the user's `lossy` is an upper bound
            knee = min(knee, remap.lossy)
        return knee

    def _choose_end(self) -> float:
        quantizer = self._quantizer
        if can_be_judged(quantizer.image):
            return self._knee + K_HALVING * math.log2(quantizer.max_k / quantizer.min_k)
        # The metric cannot see all the damage to so small a picture, so it loses no more than it would by default.
        palette = quantizer.palette(quantizer.max_k)
        if palette is not None and palette.exact:
            return 0.0
        return min(self._knee, DEFAULT_LOSSY)


class ResidualDial(Dial):
    """The dial sets the step between the residuals of a picture in true color."""

    usual = Curve(dial=60, cost=10, slope=0.028)
    end = 110
    takes_emphasis = True

    def __init__(self, writer: TrueColorWriter) -> None:
        self._writer = writer

    def turned_to(self, setting: float, emphasis: Float32s | None) -> Quantized:
        return self._writer.with_rounded_residuals(2 ** (setting / STEP_DOUBLING), emphasis)


class LossyModeDial(Dial):
    """The dial lowers the quality that a codec's own lossy mode is given, from 100 to 0."""

    usual = Curve(dial=26, cost=19, slope=0.025)
    end = WEBP_DOUBLING * math.log2(1 + 100 / WEBP_OFFSET)
    takes_emphasis = False

    def __init__(self, writer: TrueColorWriter) -> None:
        self._writer = writer

    def turned_to(self, setting: float, emphasis: Float32s | None) -> Quantized:
        lack = WEBP_OFFSET * (2 ** (setting / WEBP_DOUBLING) - 1)
        return self._writer.in_lossy_mode(max(100 - lack, 0))


def can_be_judged(image: PreparedImage) -> bool:
    """Return whether a picture is large enough for SSIMULACRA2 to see all damage to it."""
    return min(image.source.size) >= TRUSTED_SIDE
