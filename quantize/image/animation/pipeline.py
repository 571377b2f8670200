"""The pass that takes an animation's frames through all the stages and into the codec."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.image.animation.changes import find_changes, join_equal_frames
from quantize.image.animation.chooser import OnePalette, PaletteChooser
from quantize.image.animation.frame_palettes import FramePalettes
from quantize.image.animation.measure import Measurements
from quantize.image.animation.painter import PaintedFrame, Painter
from quantize.image.animation.plan import NeedsOnePaletteError, plan_painting
from quantize.image.animation.settings import AnimationSettings
from quantize.image.animation.targets import choose_targets
from quantize.image.codecs.base import Encoded
from quantize.image.frames import IndexedFrame
from quantize.image.palette.fit import PaletteFitter
from quantize.image.palette.palette import Palette
from quantize.image.palette.usage import PaletteUsage
from quantize.image.prepared import PreparedImage

# Once glibc has freed a block this large, it keeps smaller ones for reuse, and frames stop faulting in fresh pages.
SCRATCH_BYTES = 16 << 20


class Animation(NamedTuple):
    """What is left of an animation once its frames have streamed by. Its settings say which parts are filled in."""

    first_frame: IndexedFrame
    palette: Palette  # the file's
    usage: PaletteUsage
    encoded: Encoded  # empty unless the settings ask for it
    labels: bytes  # every source frame's indices; empty unless the settings ask for them
    n_frames: int  # that were written
    most_frame_colors: int  # the size of the largest palette that a frame has to itself, or 0
    squared_error: float  # in the working space, summed; 0 unless the settings ask for it
    score: float | None  # SSIMULACRA2 over time; None unless the settings ask for it
    worst_region: float | None  # the score of the worst region in any frame; None whenever `score` is


def animate(image: PreparedImage, palette: Palette | None, settings: AnimationSettings) -> Animation:
    """Paint, measure and encode an animation.

    With no `palette`, frames get their own. If that proves impossible, it starts again with one palette for them all.
    """
    if palette is None and not image.needs_one_palette:
        try:
            return _run_pass(image, FramePalettes(image.source, image.codec, settings), settings)
        except NeedsOnePaletteError:
            image.needs_one_palette = True
    if palette is None:
        palette = PaletteFitter(image.histogram(), settings.palette).fit()
    return _run_pass(image, OnePalette(palette, image.codec, settings), settings)


def _run_pass(image: PreparedImage, chooser: PaletteChooser, settings: AnimationSettings) -> Animation:
    np.empty(SCRATCH_BYTES, np.uint8)  # made only to be freed
    measurements = Measurements(chooser, settings, n_source_frames=image.source.n_frames)
    frames = _frames_to_write(_painted_frames(image, chooser), measurements)
    first_frame = next(frames)
    if settings.encodes:
        encoded = image.encode(chain([first_frame], frames))
    else:
        encoded = Encoded(b"")
        for _ in frames:  # they must still be measured
            pass
    return Animation(
        first_frame=first_frame,
        palette=chooser.file_palette,
        usage=measurements.usage(),
        encoded=encoded,
        labels=measurements.labels(),
        n_frames=measurements.n_written_frames,
        most_frame_colors=measurements.most_frame_colors,
        squared_error=measurements.squared_error,
        score=measurements.score(),
        worst_region=measurements.worst_region(),
    )


def _painted_frames(image: PreparedImage, chooser: PaletteChooser) -> Iterator[PaintedFrame]:
    """Return the stream of painted frames. Each `ahead` is a thread, which runs a few frames before the next one."""
    codec = image.codec
    joined = join_equal_frames(image.frames(), enabled=image.joins_frames)
    changes = find_changes(joined, disposes=codec.disposes)
    deltas = parallel.ahead(choose_targets(changes, chooser))
    plans = parallel.ahead(plan_painting(deltas, chooser, alignment=codec.alignment, joins_frames=image.joins_frames))
    painter = Painter(codec, remembers=chooser.repaints_from_memory)
    return parallel.ahead(painter.paint(frame, plan) for frame, plan in plans)


def _frames_to_write(painted_frames: Iterable[PaintedFrame], measurements: Measurements) -> Iterator[IndexedFrame]:
    """Measure the painted frames, and yield those to write. One that paints nothing adds its time to the one before."""
    pending: IndexedFrame | None = None
    for painted in painted_frames:
        measurements.add(painted)
        if painted.written is None:
            assert pending is not None
            pending = pending._replace(duration=pending.duration + painted.delta.duration)
            continue
        if pending is not None:
            yield pending
        pending = painted.written
    assert pending is not None
    yield pending
