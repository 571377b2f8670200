"""What the reader of an image format must provide."""

from collections.abc import Callable, Iterator
from typing import IO

lazy from PIL import Image

from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import ColorTags, Frame, Resolution, played
from quantize.image.read.framing import Layout, Size, size_text
from quantize.image.read.orientation import UPRIGHT
from quantize.image.read.sampling import Sampling
from quantize.image.read.timing import retimed

type ToRgba = Callable[[Image.Image], Uint8s]  # returns (height, width, 4) pixels, with any color conversion done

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

    size: Size  # as it is stored, before the orientation is applied
    pixel_aspect = 1.0  # how many times as wide as high a stored pixel is shown
    mode = "RGB"  # Pillow's name for the samples, which decides what kind of color profile fits them
    n_frames = 1
    plays: int | None = None  # None for a still, and 0 for an endless animation
    orientation = UPRIGHT  # as in EXIF
    color = ColorTags()
    resolution: Resolution | None = None
    palette: Uint8s | None = None  # (entries, 4) RGBA, if the file is indexed
    one_palette = True  # no frame has another palette
    end: int | None = None  # the offset at which a second picture in the same file would begin
    possible_end: int | None = None  # the offset of a second picture that may be only a preview of this one
    notices: tuple[str, ...] = ()  # for the user
    losses: tuple[str, ...] = ()  # such as CUT_TO_8_BITS

    # `set_sampling` sets these. Only footage has rates, which are in frames a second and count any change of speed.
    layout: Layout
    source_fps: float | None = None  # the usual rate of its frames
    fps: float | None = None  # the rate at which they are taken

    def set_sampling(self, sampling: Sampling, max_pixels: int) -> None:
        """Learn the edits that are wanted, before `edited_frames` is called. Raises QuantizeError if they cannot be."""
        self._timing = sampling.timing
        self.layout = Layout.of(sampling.framing, self.size, self.orientation, self.pixel_aspect)
        _check_size(self.layout.size, self.n_frames, max_pixels)

    def edited_frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the frames, upright and with the edits made.

        The readers of footage replace this, and have no `frames`, so as to spend little on what the edits leave out.
        """
        timing = self._timing
        timed_frames = ((frame, frame.duration) for frame in self.frames(to_rgba))
        if self.plays is None:
            return (self.layout.apply(frame) for frame, _ in timed_frames)
        if timing.changes_pace:
            timed_frames = ((frame, played(duration)) for frame, duration in timed_frames)
        shown = retimed(timed_frames, timing)
        return (self.layout.apply(frame._replace(duration=duration)) for frame, duration in shown)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the whole canvas for each frame, not yet turned upright. It is called once."""
        raise NotImplementedError

    def file_without_metadata(self) -> bytes | None:
        """Return the file without its metadata, or None if that would take encoding it again."""
        return None

    def check_size(self, max_pixels: int) -> None:
        """Raise QuantizeError if there are no pixels, or too many in one frame or in all of them."""
        _check_size(self.size, self.n_frames, max_pixels)


def _check_size(size: Size, n_frames: int, max_pixels: int) -> None:
    width, height = size
    if not width or not height:
        raise QuantizeError("has no pixels")
    _check_pixel_count(size_text(size), width * height, max_pixels)
    if n_frames > 1:
        shape = f"{size_text(size)} x {n_frames:,} frames"
        _check_pixel_count(shape, width * height * n_frames, FRAMES_AT_LIMIT * max_pixels)


def _check_pixel_count(shape: str, n_pixels: int, limit: int) -> None:
    if n_pixels > limit:
        raise QuantizeError(
            f"has {shape} = {n_pixels:,} pixels, over the limit of {limit:,}; --max-pixels raises the limit"
        )


def read_exactly(file: IO[bytes], n_bytes: int) -> bytes:
    """Return the next bytes of a file. Raises DamagedError if it ends first."""
    data = file.read(n_bytes)
    if len(data) < n_bytes:
        raise DamagedError("it is cut short")
    return data
