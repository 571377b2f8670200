"""Reading a picture through Pillow. Most formats' readers extend this one, and correct what Pillow leaves out."""

from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
from PIL import Image

from quantize.image.frames import ColorTags, Frame, Resolution
from quantize.image.read import pillow_internals, pixels
from quantize.image.read.base import CUT_TO_8_BITS, BaseReader, ToRgba
from quantize.image.read.orientation import exif_orientation

METERS_PER_INCH = 0.0254
# A resolution is believed only between these two.
UNKNOWN_DPI = 1  # what files say when they do not know
MAX_DPI = 1e7


class PillowReader(BaseReader):
    """The reader of a Pillow image, which takes Pillow's word for everything."""

    def __init__(self, image: Image.Image, max_pixels: int, *, animated: bool = False) -> None:
        """With `animated`, all of the image's frames are read. Otherwise only its current one is."""
        self._image = image
        self.size = image.size
        self.mode = image.mode
        info = image.info
        if animated:
            self.n_frames = getattr(image, "n_frames", 1)
        self.check_size(max_pixels)

        if self.n_frames > 1:
            self.plays = info.get("loop") or 0
        self.orientation = exif_orientation(info)
        self.color = ColorTags(
            cicp=info.get("cicp"),
            icc_profile=info.get("icc_profile") or None,
            srgb="srgb" in info,
            gamma=info.get("gamma"),
            chromaticity=info.get("chromaticity"),
        )
        self.resolution = _resolution(info.get("dpi", (0, 0)))
        self.palette = pixels.palette_of(image)
        if pixels.has_deep_samples(image):
            self.losses = (CUT_TO_8_BITS,)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        image = self._image
        if self.n_frames == 1:
            yield still_frame(image, to_rgba)
            return
        position = image.tell()
        try:
            for index in range(self.n_frames):
                image.seek(index)
                # The pixels come first, since it is decoding them that sets the duration.
                yield Frame(to_rgba(image), duration=float(image.info.get("duration", 0)))
        finally:
            image.seek(position)  # the image may be the caller's


def open_with(plugin: Callable[[IO[bytes]], Image.Image], file: IO[bytes]) -> Image.Image:
    """Open a file with one of Pillow's plugins. Naming it keeps Pillow from loading, or trying, any other."""
    file.seek(0)
    image = plugin(file)
    pillow_internals.read_in_large_blocks(image)
    return image


def still_frame(image: Image.Image, to_rgba: ToRgba) -> Frame:
    """Return an image's current frame, with its indices if it has a palette."""
    if image.mode == "P":
        return Frame(to_rgba(image), indices=np.asarray(image))
    return Frame(to_rgba(image))


def _resolution(dots_per_inch: tuple[float, float]) -> Resolution | None:
    dpi = [float(value) for value in dots_per_inch]
    if not all(UNKNOWN_DPI < value < MAX_DPI for value in dpi):
        return None
    return Resolution(across=round(dpi[0] / METERS_PER_INCH), down=round(dpi[1] / METERS_PER_INCH))
