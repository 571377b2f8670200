"""A picture without a palette, which a quality may call for."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from quantize.arrays import Float32s, Uint8s
from quantize.image.codecs.base import Encoded, Hints
from quantize.image.codecs.png_filters import rough_size
from quantize.image.color import ColorSpace
from quantize.image.frames import NO_COLORS, OPAQUE, Packed, pack, unpack
from quantize.image.measure import fidelity
from quantize.image.palette.palette import Palette
from quantize.image.palette.usage import PaletteUsage
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized, sample_rows
from quantize.image.remap.residuals import with_rounded_residuals
from quantize.image.settings import ImageSettings


class TrueColor(Quantized):
    """A picture whose pixels have any colors. Its palette is empty."""

    frame = None

    def __init__(self, pixels: Packed) -> None:
        """Take the (height, width) pixels of the only frame, or of the first."""
        self._pixels = pixels
        self.palette = Palette(unpack(NO_COLORS))
        self.usage = PaletteUsage(self.palette.colors, n_supplied=0, counts=np.empty(0), errors=np.empty(0))

    def labels(self) -> bytes:
        raise AssertionError("labels ask for a palette")

    def pixels(self) -> Packed:
        return self._pixels


class TrueColorStill(TrueColor):
    """A still in true color, whose file is made only when it is asked for."""

    def __init__(self, image: PreparedImage, pixels: Packed, file: bytes | Callable[[Packed], bytes]) -> None:
        """Take the (height, width) pixels, and either their file or a function that encodes any rows of them."""
        super().__init__(pixels)
        self._image = image
        self._source_pixels = pack(image.first.source.pixels).ravel()
        self._file = file
        totals = fidelity.errors_by_entry(self._source_pixels, np.zeros(pixels.size, np.uint8), written=pixels.ravel())
        self._summed_error = float(totals[0, 1])

    @property
    def mse(self) -> float:
        return self._summed_error / self._pixels.size

    def encode(self) -> Encoded:
        if not isinstance(self._file, bytes):
            self._file = self._file(self._pixels)
        return Encoded(self._file)

    def estimated_size(self) -> float:
        rows = sample_rows(*self._pixels.shape)
        if isinstance(self._file, bytes) or len(rows) == len(self._pixels):
            return super().estimated_size()
        return len(self._file(self._pixels[rows])) * len(self._pixels) / len(rows)

    def _mean_squared_error(self, space: ColorSpace) -> float:
        return fidelity.squared_error(self._source_pixels, self._pixels.ravel(), space) / self._pixels.size

    def _score(self) -> float:
        return self._image.reference.score(self._pixels)


class TrueColorWriter:
    """Makes one still in true color, in each of the ways that there are."""

    def __init__(self, image: PreparedImage, settings: ImageSettings) -> None:
        self._image = image
        self._pixels = image.first.pixels
        self._n_channels = 4 if self._pixels.min() < OPAQUE else 3
        self._hints = Hints(effort=settings.remap.effort, thorough=True, n_pixels=self._pixels.size)

    def without_loss(self) -> TrueColorStill:
        return self._as_they_are(self._pixels, self._hints)

    def is_roughly_over(self, n_bytes: float) -> bool:
        """Return whether the still takes more than so many bytes without loss, if it is compressed quickly."""
        return rough_size(self._samples(self._pixels)) > n_bytes

    def with_rounded_residuals(self, step: float, emphasis: Float32s | None) -> TrueColorStill:
        """Return the still with residuals that are mostly multiples of `step`. `emphasis` is as in `Texture`."""
        texture = self._image.first.texture
        pixels = with_rounded_residuals(
            self._pixels, texture if emphasis is None else texture.with_emphasis(emphasis), step
        )
        return self._as_they_are(pixels, self._hints._replace(has_rounded_residuals=True))

    def in_lossy_mode(self, quality: float) -> TrueColorStill:
        """Return the still as the codec's own lossy mode writes it, at a quality from 0 to 100 on the codec's scale."""
        assert self._image.codec.encode_lossy is not None
        data = self._image.codec.encode_lossy(self._samples(self._pixels), quality, self._hints)
        shown = np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))
        return TrueColorStill(self._image, pack(shown), data)

    def _as_they_are(self, pixels: Packed, hints: Hints) -> TrueColorStill:
        encode = self._image.codec.encode_true_color
        assert encode is not None
        metadata = self._image.source.metadata
        return TrueColorStill(self._image, pixels, lambda rows: encode(self._samples(rows), metadata, hints))

    def _samples(self, pixels: Packed) -> Uint8s:
        return unpack(pixels)[..., : self._n_channels]
