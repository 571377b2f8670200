"""Remapping one image many times, for the searches behind `max_size` and `quality`."""

from dataclasses import replace

from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette, PaletteFitter, supplied_palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.image.remap import parse

# Of `lossy`: past the knee, fewer colors score better than more loss. A parse drops colors itself, so it goes further.
# An animation gains so little by fewer colors that it goes past the end of the option.
KNEE, PARSE_KNEE, ANIMATION_KNEE = 65.0, 90.0, 250.0
# With a shorter side, SSIMULACRA2 has fewer scales, and its weights then fall on the finest noise in chroma.
ALL_SCALES_SIDE = 225
MIN_FRAME_K = 4  # of a frame's own palette, "keep" included


class Trials:
    """Remaps at any k from `fewest` to `most` and any `lossy`, and keeps the work that tries have in common."""

    def __init__(self, image: PreparedImage, options: ImageOptions, shared: Palette | None) -> None:
        if shared is None and options.map is not None:
            shared = supplied_palette(image.histogram(), image.has_transparency(), options)
        self._image, self._options, self._shared = image, options, shared
        self._palettes: dict[int, Palette | None] = {}
        for_mixes = options.quality is None or min(image.source.size) >= ALL_SCALES_SIDE
        self._fitter = (
            None if image.has_frame_palettes(options) else PaletteFitter(image.histogram(), options, for_mixes)
        )
        self.most = self._fitter.max_k if self._fitter else options.k
        fixed = shared is not None or options.init is not None
        self.fewest = (
            self.most if fixed else min(self.most, max(2, self._fitter.min_k) if self._fitter else MIN_FRAME_K)
        )
        richest = self.palette(self.most)
        self._parser = (
            parse.Parser(image, richest, options) if richest and parse.suits(image, richest, options) else None
        )
        self.exact = richest is not None and richest.exact
        self.knee = PARSE_KNEE if self._parser else ANIMATION_KNEE if image.is_animation else KNEE

    def palette(self, k: int) -> Palette | None:
        """None where frames get their own."""
        if k not in self._palettes:
            self._palettes[k] = self._shared or (self._fitter.fit_k(k) if self._fitter else None)
        return self._palettes[k]

    def remap(self, k: int, lossy: float) -> Quantized:
        options = replace(
            self._options, k=self._options.k if self._fitter else k, lossy=lossy, given=self._options.given | {"lossy"}
        )
        return Quantized.by_remapping(self._image, self.palette(k), options, self._parser if k == self.most else None)
