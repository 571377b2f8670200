"""An animation without a palette and without loss, which a quality may call for."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from quantize.image.animation.changes import find_changes, join_equal_frames
from quantize.image.animation.plan import aligned
from quantize.image.codecs.base import Encoded, Hints
from quantize.image.codecs.png_filters import rough_size
from quantize.image.color import ColorSpace
from quantize.image.frames import OPAQUE, Packed, TrueColorFrame, unpack
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import PERFECT_SCORE
from quantize.image.settings import ImageSettings
from quantize.image.true_color import TrueColor


class TrueColorAnimation(TrueColor):
    """An animation with every visible pixel of its source. Its frames have streamed by."""

    def __init__(self, file: bytes, *, first_pixels: Packed, n_frames: int) -> None:
        super().__init__(first_pixels)
        self._file = file
        self.n_frames = n_frames

    @property
    def mse(self) -> float:
        return 0.0

    def encode(self) -> Encoded:
        return Encoded(self._file)

    def _mean_squared_error(self, space: ColorSpace) -> float:
        return 0.0

    def _score(self) -> float:
        return PERFECT_SCORE


class TrueColorAnimator:
    """Makes one animation in true color. Each frame is the rectangle that has changed, and only a few are in memory."""

    def __init__(self, image: PreparedImage, settings: ImageSettings) -> None:
        self._image = image
        self._hints = Hints(effort=settings.remap.effort, thorough=True, n_pixels=image.source.n_pixels)

    def without_loss(self) -> TrueColorAnimation:
        """Return the encoded animation. It has alpha only if some frame needs it, which a first pass tells."""
        image = self._image
        assert image.codec.encode_true_color_frames is not None
        is_opaque = all(frame.pixels.min() >= OPAQUE for frame in image.frames())
        n_frames = 0

        def counted_frames() -> Iterator[TrueColorFrame]:
            nonlocal n_frames
            for frame in self._frames(n_channels=3 if is_opaque else 4):
                n_frames += 1
                yield frame

        file = image.codec.encode_true_color_frames(counted_frames(), image.source.metadata, self._hints)
        return TrueColorAnimation(file, first_pixels=image.first.pixels, n_frames=n_frames)

    def is_roughly_over(self, n_bytes: float) -> bool:
        """Return whether the frames take more than so many bytes, if compressed quickly. It stops once they do."""
        sizes = (rough_size(frame.samples) for frame in self._frames(n_channels=3))
        return any(total > n_bytes for total in accumulate(sizes))

    def _frames(self, *, n_channels: int) -> Iterator[TrueColorFrame]:
        image = self._image
        joined = join_equal_frames(image.frames(), enabled=image.joins_frames)
        for frame in find_changes(joined, disposes=False):
            rows, columns = aligned(frame.area, image.codec.alignment)
            samples = np.ascontiguousarray(unpack(frame.pixels)[rows, columns, :n_channels])
            yield TrueColorFrame(samples, frame.duration, corner=(rows.start, columns.start))
