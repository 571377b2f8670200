"""A picture on its way to indices, and to a file."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.cluster.options import Floats
from quantize.image import color, fit, histogram, png
from quantize.image.cloud import working_space
from quantize.image.fit import Palette
from quantize.image.histogram import Histogram, Texture
from quantize.image.picture import OPAQUE, Bytes, Indexed, Picture, Timing, colors_of, words
from quantize.image.remap import Remapper
from quantize.image.settings import Settings
from quantize.kernels import survey


class Result(NamedTuple):
    image: Indexed
    palette: Palette
    counts: Floats  # pixels, by entry
    errors: Floats  # squared 8-bit sRGB error, by entry

    @property
    def mse(self) -> float:
        return float(self.errors.sum() / self.counts.sum())

    @property
    def psnr(self) -> float:
        return 10 * math.log10(3 * 255**2 / self.mse) if self.mse else math.inf


class Job:
    """One picture, with what is known of it kept for any number of palettes."""

    def __init__(self, picture: Picture, settings: Settings) -> None:
        self.picture, self.settings, self.frames = picture, settings, picture.frames
        self.notices = list(picture.notices)
        all_or_nothing = settings.gif or (settings.map is not None and np.isin(settings.map[:, 3], (0, 255)).all())
        if all_or_nothing and any(map(_has_translucency, self.frames)):
            self.frames = [colors_of(np.where(words(frame) >> 31, words(frame) | OPAQUE, 0)) for frame in self.frames]
            self.notices.append(
                f"{'a GIF' if settings.gif else 'the palette'} has no partial alpha, so alpha became all or nothing"
            )

    @property
    def pixel_count(self) -> int:
        return len(self.frames) * self.frames[0].size // 4

    @cached_property
    def textures(self) -> list[Texture]:
        return parallel.run(Texture.of, self.frames)

    @cached_property
    def histogram(self) -> Histogram:
        return histogram.count(self.frames, self.textures, self.settings)

    def palette(self, settings: Settings | None = None) -> Palette:
        settings = settings or self.settings
        if settings.map is None:
            return fit.fit(self.histogram, settings)
        transparent = any(words(frame).min() < 1 << 24 for frame in self.frames)
        return fit.supplied_palette(settings.map, self.histogram if settings.loss else None, transparent, settings)

    def fewest_colors(self) -> int:
        return max(2, fit.fewest_entries(self.histogram, self.settings))

    def remap(self, palette: Palette, settings: Settings | None = None, shared: bool = False) -> Result:
        """Unless the palette is `shared` with other pictures, every entry that was fitted is used."""
        settings = settings or self.settings
        needs_texture = settings.loss or settings.dithering == "diffusion"
        indices = Remapper(palette, settings).frames(self.frames, self.textures if needs_texture else [])
        result = self._scored(Indexed(indices, palette.colors), palette)
        if not shared and not result.counts[palette.supplied :].all() and not palette.exact:
            self._use_every_entry(result, working_space(settings))
            result = self._scored(result.image, palette)
        return result

    def _scored(self, image: Indexed, palette: Palette) -> Result:
        def shard(job: tuple[int, slice]) -> Floats:
            totals, (index, span) = np.zeros((len(image.palette), 2)), job
            survey.score(
                words(self.picture.frames[index]).reshape(-1)[span],
                image.frames[index].reshape(-1)[span],
                words(image.palette),
                totals,
            )
            return totals

        spans = parallel.spans(image.frames[0].size, 1 << 18)
        totals = np.sum(
            parallel.run(shard, [(index, span) for index in range(len(image.frames)) for span in spans]), axis=0
        )
        return Result(image, palette, totals[:, 0], totals[:, 1])

    def _use_every_entry(self, result: Result, space: color.Space) -> None:
        """Give each idle entry the pixel that it suits best, of those whose own entry can spare them."""
        entries, counts, frames = words(result.image.palette), result.counts.copy(), result.image.frames
        colors, (which, places) = self.histogram.colors, np.divmod(self.histogram.places, frames[0].size)
        points, centers = space.points(colors), space.points(entries)
        for entry in np.flatnonzero(counts == 0).tolist():
            if entry < result.palette.supplied or not entries[entry] >> 24:
                continue
            steps = points - centers[entry]
            distances = np.where(
                (colors >= OPAQUE) & (entries[entry] < OPAQUE), np.inf, np.einsum("ij,ij->i", steps, steps)
            )
            while distances[cell := distances.argmin()] < np.inf:
                distances[cell], place = np.inf, places[cell]
                pixel = words(self.frames[which[cell]]).flat[place]
                same = [
                    frame
                    for frame, source in zip(frames, self.frames, strict=True)
                    if words(source).flat[place] == pixel
                ]
                spared = np.bincount([frame.flat[place] for frame in same], minlength=len(counts))
                if (counts > spared)[spared > 0].all():
                    counts -= spared
                    counts[entry] = len(same)
                    for frame in same:
                        frame.flat[place] = entry
                    break

    def working_error(self, result: Result) -> float:
        """The RMS error of the written pixels, in the working space."""
        space = working_space(self.settings)
        centers = space.points(words(result.image.palette))

        def shard(job: tuple[Bytes, Bytes, slice]) -> float:
            frame, indices, span = job
            steps = space.points(words(frame).reshape(-1)[span]) - centers.take(indices.reshape(-1)[span], axis=0)
            return float(np.square(steps).sum(dtype=np.float64))

        spans = parallel.spans(result.image.frames[0].size, 1 << 15)
        jobs = [(*pair, span) for pair in zip(self.picture.frames, result.image.frames, strict=True) for span in spans]
        return math.sqrt(sum(parallel.run(shard, jobs)) / result.counts.sum())

    def encode(self, image: Indexed) -> bytes:
        if self.settings.gif:
            from quantize.image import gif

            return gif.encode(image, self._written_timing())
        return png.encode(image, self._deflate_level(), self._written_timing(), self.picture.chunks)

    def writing_notices(self) -> tuple[str, ...]:
        if self._written_timing() != self.picture.timing:
            return ("browsers show a GIF's frames for 20 ms at least, so it plays slower; a PNG keeps the timing",)
        return ()

    def _written_timing(self) -> Timing | None:
        """The picture's own, unless it becomes a GIF and is too fast for one."""
        timing = self.picture.timing
        if timing is None or not self.settings.gif or self.picture.format == "gif":
            return timing
        from quantize.image import gif

        return gif.playable(timing)

    def _deflate_level(self) -> int:
        """From 10 up, libdeflate parses optimally: 5% fewer bytes in five times the time."""
        effort, pixels = self.settings.clustering.effort, self.pixel_count
        if effort != "default":
            return 3 if effort == "fast" else 12
        graphic = self.textures[0].graphic
        return 10 if pixels <= (1 << 19 if graphic else 1 << 16) else 7 if graphic else 6


def _has_translucency(frame: Bytes) -> bool:
    return bool(words(frame).min() < OPAQUE and (frame[..., 3] - np.uint8(1) < 254).any())
