"""An image as indices into a palette. Stills and animations answer the same questions about it."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from quantize.image.codecs.base import Encoded
from quantize.image.color import ColorSpace
from quantize.image.frames import IndexedFrame, Packed, pack
from quantize.image.measure import fidelity
from quantize.image.palette.palette import Palette
from quantize.image.palette.usage import PaletteUsage
from quantize.image.prepared import PreparedImage
from quantize.image.remap.lookup import renumber
lazy from quantize.image.animation.pipeline import Animation

PERFECT_SCORE = 100.0  # SSIMULACRA2 of a picture that did not change
PEAK_SQUARED_ERROR = 3 * 255**2  # between black and white, summed over red, green and blue

SAMPLE_PIXELS = 100_000  # whose bytes tell about those of a whole still
SAMPLE_BAND_ROWS = 16  # that are taken together, since rows are compressed by those above them
MIN_SAMPLE_BANDS = 4


def sample_rows(height: int, width: int) -> NDArray[np.intp]:
    """Return the numbers of evenly spaced bands of rows, which are all the rows of a small picture."""
    spacing = max(min(height * width // SAMPLE_PIXELS, height // (MIN_SAMPLE_BANDS * SAMPLE_BAND_ROWS)), 1)
    bands = np.arange(height) // SAMPLE_BAND_ROWS
    return np.flatnonzero(bands % spacing == spacing // 2)


class Quantized(ABC):
    """The result of remapping an image."""

    frame: IndexedFrame | None  # the only one, or the first; None in true color
    usage: PaletteUsage
    palette: Palette  # as it was fitted, with any entry that then went unused
    n_frames = 1
    most_frame_colors = 0  # the size of the largest palette that a frame has to itself
    worst_region: float | None = None  # its score, if that had to be measured while the frames streamed by

    @abstractmethod
    def encode(self) -> Encoded:
        """Return the output file."""

    @abstractmethod
    def labels(self) -> bytes:
        """Return one index byte for each pixel of each source frame."""

    @abstractmethod
    def _mean_squared_error(self, space: ColorSpace) -> float:
        """Return the mean squared distance from the source's pixels, in the working space."""

    @abstractmethod
    def _score(self) -> float:
        """Return the SSIMULACRA2 score of a result that differs from its source."""

    def estimated_size(self) -> float:
        """Return about the file's length in bytes, sooner than a large one could be encoded."""
        return len(self.encode().data)

    def pixels(self) -> Packed:
        """Return the (height, width) colors of the only frame, or of the first."""
        assert self.frame is not None
        return pack(self.frame.palette).take(self.frame.indices)

    @property
    def mse(self) -> float:
        """The mean squared error in 8-bit sRGB levels, summed over the channels."""
        return float(self.usage.errors.sum() / self.usage.counts.sum())

    @property
    def is_exact(self) -> bool:
        """Whether every pixel shows the color that it had."""
        return not self.mse

    @property
    def psnr(self) -> float | None:
        """The peak signal-to-noise ratio in decibels, or None if no pixel changed."""
        if self.is_exact:
            return None
        return 10 * math.log10(PEAK_SQUARED_ERROR / self.mse)

    def rms_error(self, space: ColorSpace) -> float:
        """Return the RMS distance from the source's pixels to these, in the working space."""
        if self.is_exact:
            return 0.0
        return math.sqrt(self._mean_squared_error(space))

    def score(self) -> float:
        """Return the SSIMULACRA2 score against the source."""
        return PERFECT_SCORE if self.is_exact else self._score()

    def as_source(self, n_frames: int) -> Self:
        """Return a copy with the figures of the source itself, for when its own frames are written instead."""
        unchanged = copy.copy(self)
        unchanged.usage = self.usage._replace(errors=np.zeros_like(self.usage.errors))
        unchanged.n_frames = n_frames
        return unchanged


class QuantizedStill(Quantized):
    """A still. It is kept whole, so each measure is taken only when it is asked for."""

    frame: IndexedFrame

    def __init__(self, image: PreparedImage, frame: IndexedFrame, palette: Palette) -> None:
        self._image = image
        self._source_pixels = pack(image.first.source.pixels).ravel()
        self._encoded: Encoded | None = None
        self.frame = frame
        self.palette = palette
        totals = fidelity.errors_by_entry(self._source_pixels, frame.indices.ravel(), palette=pack(frame.palette))
        counts, errors = totals[: len(frame.palette)].T
        self.usage = PaletteUsage(palette.colors, palette.n_supplied, counts, errors)

    def drop_unused_entries(self) -> None:
        """Remove the fitted entries that no pixel took. Those that the user supplied stay."""
        usage = self.usage
        is_kept = usage.counts > 0
        is_kept[: usage.n_supplied] = True
        if is_kept.all():
            return
        new_indices = np.asarray(np.cumsum(is_kept) - is_kept, np.uint8)
        colors = usage.colors[is_kept]
        self.frame = self.frame._replace(indices=renumber(self.frame.indices, new_indices), palette=colors)
        self.usage = PaletteUsage(colors, usage.n_supplied, usage.counts[is_kept], usage.errors[is_kept])

    def encode(self) -> Encoded:
        if self._encoded is None:
            self._encoded = self._image.encode([self.frame])
        return self._encoded

    def estimated_size(self) -> float:
        rows = sample_rows(*self.frame.indices.shape)
        if len(rows) == len(self.frame.indices):
            return super().estimated_size()
        sample = IndexedFrame(self.frame.indices[rows], self.frame.palette)
        return len(self._image.encode([sample]).data) * len(self.frame.indices) / len(rows)

    def labels(self) -> bytes:
        return self.frame.indices.tobytes()

    def _mean_squared_error(self, space: ColorSpace) -> float:
        indices = self.frame.indices.ravel()
        return fidelity.squared_error(self._source_pixels, pack(self.frame.palette), space, indices) / len(indices)

    def _score(self) -> float:
        return self._image.reference.score(self.frame.indices, pack(self.frame.palette))


class QuantizedAnimation(Quantized):
    """An animation. Its frames have streamed by, so it has only the measures that its settings asked for."""

    def __init__(self, animation: Animation) -> None:
        self._animation = animation
        self.frame = animation.first_frame
        self.usage = animation.usage
        self.palette = animation.palette
        self.n_frames = animation.n_frames
        self.most_frame_colors = animation.most_frame_colors
        self.worst_region = animation.worst_region

    def encode(self) -> Encoded:
        return self._animation.encoded

    def labels(self) -> bytes:
        return self._animation.labels

    def _mean_squared_error(self, space: ColorSpace) -> float:
        return float(self._animation.squared_error / self.usage.counts.sum())

    def _score(self) -> float:
        assert self._animation.score is not None
        return self._animation.score
