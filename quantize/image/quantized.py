"""An image's frames as indices, with their error: what a palette and a remap give, and a codec takes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Uint8s
from quantize.image.codecs import Encoded, Hints
from quantize.image.color import ColorSpace
from quantize.image.frames import IndexedFrame, Packed, pack
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.palette.usage import PaletteUsage
from quantize.image.prepared import PreparedFrame, PreparedImage
from quantize.image.remap import parse, remap
from quantize.image.remap.lookup import renumber
from quantize.kernels import pixel_stats

RMS_SHARD_PIXELS = 1 << 15  # their points stay in cache


class Quantized(NamedTuple):
    frames: list[IndexedFrame]
    usage: PaletteUsage
    palette: Palette  # as it was fitted, with any entry that then went unused

    @staticmethod
    def by_remapping(
        image: PreparedImage, palette: Palette, options: ImageOptions, parser: parse.Parser | None = None
    ) -> Quantized:
        """Remap an image. Fitted entries that no pixel took are dropped, unless other images share the palette.

        `parser` is this palette's, where one has been made already.
        """
        lossy = 0 if palette.exact and "lossy" not in options.given else options.lossy
        if lossy and parse.suits(image, palette, options):
            indices, palette = (parser or parse.Parser(image, palette, options)).parse(lossy)
            frame = next(image.frames())
            result = Quantized.of([(frame, IndexedFrame(indices, palette.colors, frame.source.duration))], palette)
        else:
            result = Quantized.of(remap(image, palette, options, lossy), palette)
        return result if options.shared else result._without_unused_entries()

    @staticmethod
    def of(pairs: Iterable[tuple[PreparedFrame, IndexedFrame]], palette: Palette) -> Quantized:
        """Collect frames, each beside the one that it came from, and measure their error."""
        frames: list[IndexedFrame] = []
        totals = np.zeros((len(palette.colors), 2))
        for source, frame in pairs:
            frames.append(frame)
            for part in _errors_by_entry(
                pack(source.source.pixels).reshape(-1), frame.indices.reshape(-1), frame.palette
            ):
                totals += part
        return Quantized(frames, PaletteUsage(palette.colors, palette.n_supplied, totals[:, 0], totals[:, 1]), palette)

    def _without_unused_entries(self) -> Quantized:
        usage = self.usage
        kept = (usage.counts > 0) | (np.arange(len(usage.counts)) < usage.n_supplied)
        if kept.all():
            return self
        colors, table = usage.colors[kept], np.asarray(np.cumsum(kept) - kept, np.uint8)
        frames = [IndexedFrame(renumber(frame.indices, table), colors, frame.duration) for frame in self.frames]
        return Quantized(
            frames, PaletteUsage(colors, usage.n_supplied, usage.counts[kept], usage.errors[kept]), self.palette
        )

    @property
    def mse(self) -> float:
        """The mean squared error in 8-bit sRGB levels, summed over the channels."""
        return float(self.usage.errors.sum() / self.usage.counts.sum())

    @property
    def psnr(self) -> float | None:
        """In decibels; None if no pixel changed."""
        return 10 * math.log10(3 * 255**2 / self.mse) if self.mse else None

    def rms_error(self, image: PreparedImage, space: ColorSpace) -> float:
        """The RMS distance in `space` from the image's own pixels to these."""

        def squared_error(job: tuple[Packed, Uint8s, Uint8s]) -> float:
            pixels, indices, palette = job
            steps = space.points(pixels) - space.points(pack(palette)).take(indices, axis=0)
            return float(np.square(steps).sum(dtype=np.float64))

        total = 0.0
        for source, frame in zip(image.frames(), self.frames, strict=True):
            pixels, indices = pack(source.source.pixels).reshape(-1), frame.indices.reshape(-1)
            spans = parallel.spans(len(pixels), RMS_SHARD_PIXELS)
            total += sum(parallel.run(squared_error, [(pixels[span], indices[span], frame.palette) for span in spans]))
        return math.sqrt(total / self.usage.counts.sum())

    def encode(self, image: PreparedImage, options: ImageOptions) -> Encoded:
        hints = Hints(
            options.effort, next(image.frames()).texture.graphic, options.quality is not None or options.in_place
        )
        return image.codec.encode(self.frames, image.source.metadata, hints)


def _errors_by_entry(pixels: Packed, indices: Uint8s, palette: Uint8s) -> list[Floats]:
    """For each shard of (n,) pixels, (entries, 2): how many took each entry, and their squared error."""

    def measure(span: slice) -> Floats:
        totals = np.zeros((len(palette), 2))
        pixel_stats.add_errors(pixels[span], indices[span], pack(palette), totals)
        return totals

    return parallel.run(measure, parallel.spans(len(pixels)))
