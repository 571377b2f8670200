"""An animation in one pass: each frame is compared with the screen, painted, measured and encoded in turn."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.image.animation.jobs import jobs
from quantize.image.animation.painter import Painter
from quantize.image.animation.palettes import FramePalettes, OnePalette, ShimmerError
from quantize.image.animation.score import Scorer
from quantize.image.animation.settings import AnimationSettings
from quantize.image.animation.steps import Step, steps
from quantize.image.codecs import Encoded
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import IndexedFrame, Packed, pack
from quantize.image.measure.fidelity import errors_by_entry, squared_error
from quantize.image.palette.fit import Palette, PaletteFitter
from quantize.image.palette.usage import PaletteUsage
from quantize.image.prepared import PreparedImage

# Once glibc has freed a block this large, it keeps smaller ones for reuse, and frames stop faulting in fresh pages.
SCRATCH_BYTES = 16 << 20


class Animation(NamedTuple):
    """What is left of an animation once it has gone by."""

    first_frame: IndexedFrame
    usage: PaletteUsage
    palette: Palette  # the file's
    encoded: Encoded  # empty where no one needs the image's bytes
    labels: bytes  # every source frame's indices, if `emit` asks for them
    n_frames: int  # that were written
    k: int  # the most entries that a frame's own palette has, or 0
    squared_error: float  # in the working space, summed; 0 unless the settings ask for it
    score: float | None  # SSIMULACRA2 over time, where `quality` asks for it


def animate(image: PreparedImage, palette: Palette | None, settings: AnimationSettings) -> Animation:
    """Paint, measure and encode an animation. With no `palette`, frames get their own."""
    if palette is None and not image.needs_one_palette:
        try:
            return _animate(image, None, settings)
        except ShimmerError:
            image.needs_one_palette = True
    return _animate(image, palette or PaletteFitter(image.histogram(), settings.palette).fit(), settings)


def _animate(image: PreparedImage, palette: Palette | None, settings: AnimationSettings) -> Animation:
    np.empty(SCRATCH_BYTES, np.uint8)  # made only to be freed
    palettes = FramePalettes(image, settings) if palette is None else OnePalette(image, palette, settings)
    painter, meter = Painter(image.codec, palette is not None and not palette.exact), _Meter(image, palettes, settings)
    # Each stage has its own thread, and holds a few frames.
    compared = parallel.ahead(steps(image, palettes.lossy > 0, palettes.exact_colors))
    planned = parallel.ahead(jobs(compared, palettes, image))
    painted = parallel.ahead((step, *painter.paint(step, job)) for step, job in planned)

    def frames() -> Iterator[IndexedFrame]:
        pending: IndexedFrame | None = None  # which later frames that change nothing may join
        for step, frame, screen in painted:
            meter.add(step, screen)
            if frame is None:
                assert pending is not None
                pending = pending._replace(duration=pending.duration + step.duration)
                continue
            if pending is not None:
                yield pending
            pending, meter.n_written = frame, meter.n_written + 1
            meter.k = max(meter.k, len(frame.palette) * frame.local)
        assert pending is not None
        yield pending

    first = next(stream := frames())
    if settings.encodes:
        encoded = image.encode(chain([first], stream))
    else:
        encoded = Encoded(b"")
        for _ in stream:
            pass
    score = meter.scorer.score() if meter.scorer else None
    whole = palettes.whole
    totals = meter.totals[: len(whole.colors)]
    usage = PaletteUsage(whole.colors, whole.n_supplied, totals[:, 0], totals[:, 1])
    return Animation(
        first,
        usage,
        whole,
        encoded,
        b"".join(meter.labels),
        meter.n_written,
        meter.k,
        meter.squared_error,
        score,
    )


class _Meter:
    """Measures each screen against its source frame. Where frames have their own palettes, all counts for entry 0."""

    def __init__(self, image: PreparedImage, palettes: FramePalettes | OnePalette, settings: AnimationSettings) -> None:
        self._palettes, self._settings = palettes, settings
        self.totals, self.squared_error, self.n_written, self.k = np.zeros((MAX_COLORS, 2)), 0.0, 0, 0
        self.scorer = Scorer(image.source.n_frames) if settings.scores else None
        self.labels: list[bytes] = []

    def add(self, step: Step, screen: Packed) -> None:
        settings, source = self._settings, pack(step.frame.source.pixels)
        indices = self._palettes.indices(screen.ravel())
        self.totals += step.n_source * errors_by_entry(source.ravel(), indices, screen.ravel())
        if settings.keeps_labels:
            self.labels += [indices.tobytes()] * step.n_source
        if settings.measures_error:
            self.squared_error += step.n_source * squared_error(source.ravel(), screen.ravel(), settings.palette.space)
        if self.scorer:
            self.scorer.add(source, screen, step.duration, step.n_source)
