"""The figures of an animation, which are gathered as its frames stream by."""

import numpy as np

from quantize.image.animation.chooser import PaletteChooser
from quantize.image.animation.painter import PaintedFrame
from quantize.image.animation.score import Scorer
from quantize.image.animation.settings import AnimationSettings
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import IndexedFrame, pack
from quantize.image.measure.fidelity import errors_by_entry, squared_error
from quantize.image.palette.usage import PaletteUsage
lazy from quantize.image.measure.frame_regions import FrameRegions


class Measurements:
    """Measures each screen against its source frame, in the ways that the settings ask for."""

    def __init__(self, chooser: PaletteChooser, settings: AnimationSettings, *, n_source_frames: int) -> None:
        self._chooser = chooser
        self._settings = settings
        self._entry_totals = np.zeros((MAX_COLORS, 2))  # as `errors_by_entry` gives them
        self._labels: list[bytes] = []  # for each source frame
        self._scorer = Scorer(n_source_frames) if settings.scores else None
        self._regions = FrameRegions() if settings.scores else None
        self.n_written_frames = 0
        self.most_frame_colors = 0  # the size of the largest palette that a frame has to itself
        self.squared_error = 0.0  # in the working space, summed

    def add(self, painted: PaintedFrame) -> None:
        """Measure the next frame, which counts once for each source frame that it stands for."""
        if painted.written is not None:
            self._count_written(painted.written)

        n_frames = painted.delta.n_source_frames
        source = pack(painted.delta.prepared.source.pixels)
        source_pixels = source.ravel()
        screen_pixels = painted.screen.ravel()
        indices = self._chooser.indices(screen_pixels)
        self._entry_totals += n_frames * errors_by_entry(source_pixels, indices, written=screen_pixels)
        if self._settings.keeps_labels:
            self._labels += [indices.tobytes()] * n_frames
        if self._settings.measures_error:
            self.squared_error += n_frames * squared_error(source_pixels, screen_pixels, self._settings.palette.space)
        if self._scorer is not None:
            self._scorer.add(source, painted.screen, duration=painted.delta.duration, n_frames=n_frames)
        if self._regions is not None:
            self._regions.add(source, painted.screen, duration=painted.delta.duration)

    def usage(self) -> PaletteUsage:
        """Return the usage of the file's palette. Where frames have their own palettes, all counts for entry 0."""
        palette = self._chooser.file_palette
        counts, errors = self._entry_totals[: len(palette.colors)].T
        return PaletteUsage(palette.colors, n_supplied=palette.n_supplied, counts=counts, errors=errors)

    def labels(self) -> bytes:
        """Return one index byte for each pixel of each source frame, if they were kept."""
        return b"".join(self._labels)

    def score(self) -> float | None:
        """Return SSIMULACRA2 over time, if frames were scored."""
        return None if self._scorer is None else self._scorer.score()

    def worst_region(self) -> float | None:
        """Return the score of the worst region, if frames were scored."""
        return None if self._regions is None else self._regions.worst_score

    def _count_written(self, frame: IndexedFrame) -> None:
        self.n_written_frames += 1
        if frame.local:
            self.most_frame_colors = max(self.most_frame_colors, len(frame.palette))
