"""An image as indices, with their error: what a palette and a remap give."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quantize.image.codecs import Encoded
from quantize.image.color import working_space
from quantize.image.measure.fidelity import errors_by_entry, squared_error
from quantize.image.frames import IndexedFrame, pack
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.palette.usage import PaletteUsage
from quantize.image.prepared import PreparedImage
from quantize.image.remap import parse, remapper_for
from quantize.image.remap.lookup import renumber
lazy from quantize.image.animation import animate

if TYPE_CHECKING:  # a NamedTuple would load a lazy import at once, to read its fields' types
    from quantize.image.animation import Animation


class Quantized(NamedTuple):
    frame: IndexedFrame  # the only one, or the first
    usage: PaletteUsage
    palette: Palette  # as it was fitted, with any entry that then went unused
    animation: Animation | None = None

    @staticmethod
    def by_remapping(
        image: PreparedImage, palette: Palette | None, options: ImageOptions, parser: parse.Parser | None = None
    ) -> Quantized:
        """Remap an image. A still's fitted entries that no pixel took are dropped, unless others share the palette.

        With no `palette`, an animation's frames get their own. `parser` is this palette's, if one has been made.
        """
        if palette is None or image.is_animation:
            return Quantized(*animate(image, palette, options))
        lossy = options.lossy_for(palette.exact)
        if "lossy" not in options.given and not image.codec.lzw:  # a run of one vivid entry shows as a streak
            lossy *= 1 - palette.mixing
        if lossy and parse.suits(image, palette, options):
            indices, palette = (parser or parse.Parser(image, palette, options)).parse(lossy)
            frame = IndexedFrame(indices, palette.colors)
        else:
            remapper = remapper_for(palette, options, image.codec, lossy)
            frame = remapper.remap(image.first.pixels, image.first.texture if remapper.needs_texture else None)
        result = Quantized.of_still(image, frame, palette)
        return result if options.shared else result._without_unused_entries()

    @staticmethod
    def of_still(image: PreparedImage, frame: IndexedFrame, palette: Palette) -> Quantized:
        source = pack(image.first.source.pixels).ravel()
        counts, errors = errors_by_entry(source, frame.indices.ravel(), palette=pack(frame.palette))[
            : len(frame.palette)
        ].T
        return Quantized(frame, PaletteUsage(palette.colors, palette.n_supplied, counts, errors), palette)

    def _without_unused_entries(self) -> Quantized:
        usage = self.usage
        kept = (usage.counts > 0) | (np.arange(len(usage.counts)) < usage.n_supplied)
        if kept.all():
            return self
        colors, table = usage.colors[kept], np.asarray(np.cumsum(kept) - kept, np.uint8)
        frame = self.frame._replace(indices=renumber(self.frame.indices, table), palette=colors)
        return Quantized(
            frame, PaletteUsage(colors, usage.n_supplied, usage.counts[kept], usage.errors[kept]), self.palette
        )

    @property
    def mse(self) -> float:
        """The mean squared error in 8-bit sRGB levels, summed over the channels."""
        return float(self.usage.errors.sum() / self.usage.counts.sum())

    @property
    def psnr(self) -> float | None:
        """In decibels; None if no pixel changed."""
        return 10 * math.log10(3 * 255**2 / self.mse) if self.mse else None

    def rms_error(self, image: PreparedImage, options: ImageOptions) -> float:
        """The RMS distance in the working space from the image's own pixels to these."""
        if not self.mse:
            return 0.0
        if self.animation:
            total = self.animation.squared_error
        else:
            source, indices = pack(image.first.source.pixels).ravel(), self.frame.indices.ravel()
            total = squared_error(source, pack(self.frame.palette), working_space(options), indices)
        return math.sqrt(total / self.usage.counts.sum())

    def encode(self, image: PreparedImage) -> Encoded:
        if self.animation:
            return self.animation.encoded
        return image.encode([self.frame])

    def as_source(self, image: PreparedImage) -> Quantized:
        """This with the figures of the image's own pixels, for when those are written in its place."""
        animation = self.animation and self.animation._replace(n_frames=image.source.n_frames)
        return self._replace(usage=self.usage._replace(errors=0 * self.usage.errors), animation=animation)
