"""Remapping one image many times, for the searches behind `max_size` and `quality`."""

from __future__ import annotations

from dataclasses import replace

from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette, PaletteFitter, supplied_palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.image.remap import parse

# Of `lossy`: past the knee, fewer colors score better than more loss. A parse drops colors itself, so it goes further.
KNEE, PARSE_KNEE = 65.0, 90.0


class Trials:
    """Remaps at any k from `fewest` to `most` and any `lossy`, and keeps the work that tries have in common."""

    def __init__(self, image: PreparedImage, options: ImageOptions, shared: Palette | None) -> None:
        if shared is None and options.map is not None:
            shared = supplied_palette(image.histogram(), image.has_transparency(), options)
        self._image, self._options, self._shared = image, options, shared
        self._fitter = PaletteFitter(image.histogram(), options)
        self._palettes: dict[int, Palette] = {}
        self.most = self._fitter.max_k
        fixed = shared is not None or options.init is not None
        self.fewest = self.most if fixed else min(self.most, max(2, self._fitter.min_k))
        richest = self.palette(self.most)
        self._parser = parse.Parser(image, richest, options) if parse.suits(image, richest, options) else None
        self.knee = PARSE_KNEE if self._parser else KNEE

    def palette(self, k: int) -> Palette:
        if k not in self._palettes:
            self._palettes[k] = self._shared or self._fitter.fit_k(k)
        return self._palettes[k]

    def remap(self, k: int, lossy: float) -> Quantized:
        options = replace(self._options, lossy=lossy, given=self._options.given | {"lossy"})
        return Quantized.by_remapping(self._image, self.palette(k), options, self._parser if k == self.most else None)
