"""What the reader of an image format must provide."""

from collections.abc import Callable, Iterator
from typing import IO

from PIL import Image

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import ColorTags, Frame, Resolution
from quantize.image.read.orientation import UPRIGHT
from quantize.image.read.sampling import Sampling

ToRgba = Callable[[Image.Image], Uint8s]  # returns (height, width, 4) pixels, with any color conversion done

FRAMES_AT_LIMIT = 40  # all frames together may have this many times the pixels that one may

# A loss is a way in which frames fall short of the stored samples. It is worded to follow "no loss beyond".
CUT_TO_8_BITS = "the cut to 8 bits"
HIDDEN_COLORS = "the colors of transparent pixels"


class DamagedError(Exception):
    """A file breaks its format's rules. The message says how, and follows "is a damaged or unsupported PNG file:"."""


class BaseReader:
    """One opened picture or animation.

    A subclass's `__init__` reads only headers. It sets those of the attributes below that apply, and calls `check_size`
    as soon as it knows the size, so that a huge picture is refused before it takes any memory. On bad data it may raise
    any exception: `opening.reporting_damage` makes a message of it.
    """

    size: tuple[int, int]  # width and height, before the orientation is applied
    mode = "RGB"  # Pillow's name for the samples, which decides what kind of color profile fits them
    n_frames = 1
    plays: int | None = None  # None for a still, and 0 for an endless animation
    orientation = UPRIGHT  # as in EXIF; the caller applies it
    color = ColorTags()
    resolution: Resolution | None = None
    palette: Uint8s | None = None  # (entries, 4) RGBA, if the file is indexed
    one_palette = True  # no frame has another palette
    end: int | None = None  # the offset at which a second picture in the same file would begin
    possible_end: int | None = None  # the offset of a second picture that may be only a preview of this one
    notices: tuple[str, ...] = ()  # for the user
    losses: tuple[str, ...] = ()  # such as CUT_TO_8_BITS

    def set_sampling(self, sampling: Sampling) -> None:
        """Learn the frame rate and the width that are wanted. It is called once, before `frames`.

        A reader that can save work by applying them itself does so, and updates `size` and `n_frames`.
        """

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the whole canvas for each frame, not yet turned upright. It is called once."""
        raise NotImplementedError

    def file_without_metadata(self) -> bytes | None:
        """Return the file without its metadata, or None if that would take encoding it again."""
        return None

    def check_size(self, max_pixels: int) -> None:
        """Raise QuantizeError if there are no pixels, or too many in one frame or in all of them."""
        width, height = self.size
        if not width or not height:
            raise QuantizeError("has no pixels")
        shape = f"{width} x {height}"
        _check_pixel_count(shape, width * height, max_pixels)
        if self.n_frames > 1:
            n_pixels = width * height * self.n_frames
            _check_pixel_count(f"{shape} x {self.n_frames:,} frames", n_pixels, FRAMES_AT_LIMIT * max_pixels)


def _check_pixel_count(shape: str, n_pixels: int, limit: int) -> None:
    if n_pixels > limit:
        raise QuantizeError(f"has {shape} = {n_pixels:,} pixels, over the limit of {limit:,}; --max-pixels lifts it")


def read_exactly(file: IO[bytes], n_bytes: int) -> bytes:
    """Return the next bytes of a file. Raises DamagedError if it ends first."""
    data = file.read(n_bytes)
    if len(data) < n_bytes:
        raise DamagedError("it is cut short")
    return data
