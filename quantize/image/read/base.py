"""What a reader of one format provides. Pillow decodes the pixels; a reader corrects what Pillow leaves out."""

from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
from PIL import Image

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import ColorTags, Frame, Resolution
from quantize.image.read import pillow_internals, pixels
from quantize.image.read.sampling import Sampling

ToRgba = Callable[[Image.Image], Uint8s]  # gives (height, width, 4), color managed

FRAMES_AT_LIMIT = 40  # all frames together may have this many times the pixels that one may
METERS_PER_INCH = 0.0254
USABLE_DPI = 1, 1e7  # 1 is what files say when they do not know
CUT_TO_8_BITS, HIDDEN_COLORS = "the cut to 8 bits", "the colors of transparent pixels"  # two kinds of `losses`


class DamagedError(Exception):
    """A file breaks its format's rules. The message says how."""


class BaseReader:
    """Each module here has a `Reader(file, max_pixels)`, which reads headers only, and calls `check_size` early."""

    size: tuple[int, int]  # width and height
    mode = "RGB"  # Pillow's, which tells what kind of color profile fits
    n_frames = 1
    plays: int | None = None  # None for a still, and 0 for an endless animation
    orientation = 1  # as in EXIF, and still to be applied
    color = ColorTags()
    resolution: Resolution | None = None
    palette: Uint8s | None = None  # (entries, 4), if the file is indexed
    one_palette = True  # no frame has another
    end: int | None = None  # where in the file a second picture would begin
    next_picture: int | None = None  # where one does begin that may be only a preview
    notices: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()  # how `frames` falls short of the stored samples; each completes "no loss beyond"

    def expect(self, sampling: Sampling) -> None:
        """Learn, before `frames`, how they will be resampled and scaled. A reader that can save work does so itself."""

    def bare(self) -> bytes | None:
        """The file without its metadata, where that takes no encoding."""
        return None

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Each whole canvas, as stored. It is called once."""
        raise NotImplementedError

    def check_size(self, max_pixels: int) -> None:
        (width, height), n_frames = self.size, self.n_frames
        if not width or not height:
            raise QuantizeError("has no pixels")
        for count, limit in ((1, max_pixels), (n_frames, FRAMES_AT_LIMIT * max_pixels)):
            if width * height * count <= limit:
                continue
            shape = f"{width} x {height}" + (f" x {count:,} frames" if count > 1 else "")
            raise QuantizeError(
                f"has {shape} = {width * height * count:,} pixels, over the limit of {limit:,}; --max-pixels lifts it"
            )


class PillowReader(BaseReader):
    """A reader for what Pillow gets right as it is."""

    def __init__(self, image: Image.Image, max_pixels: int, animated: bool = False) -> None:
        """Unless the format can be `animated`, only the image's current frame is read."""
        self._image, self.size, self.mode, info = image, image.size, image.mode, image.info
        self.n_frames = getattr(image, "n_frames", 1) if animated else 1
        self.check_size(max_pixels)
        self.plays = info.get("loop") or 0 if self.n_frames > 1 else None
        self.orientation = pixels.exif_orientation(info)
        self.color = ColorTags(
            info.get("cicp"),
            info.get("icc_profile") or None,
            "srgb" in info,
            info.get("gamma"),
            info.get("chromaticity"),
        )
        dpi = [float(value) for value in info.get("dpi", (0, 0))]
        if all(USABLE_DPI[0] < value < USABLE_DPI[1] for value in dpi):
            self.resolution = Resolution(round(dpi[0] / METERS_PER_INCH), round(dpi[1] / METERS_PER_INCH))
        if image.mode == "P":
            self.palette = pixels.palette_of(image)
        if pixels.is_deep(image):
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
                yield Frame(to_rgba(image), float(image.info.get("duration", 0)))  # which decoding sets
        finally:
            image.seek(position)


def open_with(plugin: Callable[[IO[bytes]], Image.Image], file: IO[bytes]) -> Image.Image:
    """Open a file with one of Pillow's plugins. Naming it keeps Pillow from loading, or trying, any other."""
    file.seek(0)
    image = plugin(file)
    pillow_internals.read_in_large_blocks(image)
    return image


def still_frame(image: Image.Image, to_rgba: ToRgba) -> Frame:
    return Frame(to_rgba(image), indices=np.asarray(image) if image.mode == "P" else None)


def read_exactly(file: IO[bytes], size: int) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise DamagedError("it is cut short")
    return data
