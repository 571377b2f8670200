"""The frames of one file, Pillow image or array: converted in color, turned upright, and scaled."""

from collections.abc import Iterator
from contextlib import contextmanager

from quantize import formats, progress
from quantize.arrays import Uint8s
from quantize.image.frames import Frame, Metadata, played
from quantize.image.read import orientation
from quantize.image.read.base import BaseReader
from quantize.image.read.color_management import choose_transform
from quantize.image.read.opening import file_reader, reporting_damage
from quantize.image.read.sampling import AS_STORED, Sampling, resampled, scaled
from quantize.inputs import Input
lazy from quantize.image.read import memory

# An animation of up to this many pixels is decoded once and kept. A larger one is decoded again for each pass.
CACHED_PIXELS = 4_000_000
OTHER_COLOR_MODES = ("CMYK", "LAB", "YCbCr", "HSV")  # Pillow's modes that are neither RGB nor gray


class SingleImage:
    """A still or an animation that comes in one piece. `SourceImage` extends it to lists of stills."""

    input: Input
    n_frames: int
    unscaled_size: tuple[int, int]  # width and height, upright but not scaled
    size: tuple[int, int]  # width and height of the frames
    n_pixels: int  # in all frames
    palette: Uint8s | None  # (entries, 4): the file's own, if it has one and is not scaled
    one_palette: bool  # no frame has another palette
    metadata: Metadata
    notices: list[str]
    losses: set[str]  # each is worded to follow "no loss beyond". It is complete once the frames have been read

    def __init__(
        self,
        source: Input,
        *,
        to_srgb: bool,
        max_pixels: int,
        still: bool = False,
        sampling: Sampling = AS_STORED,
        lazy: bool = False,
    ) -> None:
        """Open an input, and check its size.

        Without `to_srgb`, colors stay in any RGB space that they are in, and `metadata` describes it. With `still`,
        only one frame is taken. With `lazy`, no pixel is decoded until `frames` is called.
        """
        if source.format is None:
            source = memory.prefer_file(source, still=still)
        self.input = source.require("image")
        self._max_pixels = max_pixels
        self._still = still
        self._sampling = sampling
        self._cached_frames: list[Frame] | None = None

        with self._open_reader() as reader:
            self._transform = choose_transform(reader.color, reader.mode, to_srgb=to_srgb)
            self._describe(reader)
            is_small = not self._is_animation or self.n_pixels <= CACHED_PIXELS
            if is_small and not lazy:
                self._cached_frames = list(self._decode(reader))

    @property
    def sampling(self) -> Sampling:
        """The size and the rate that the frames were asked for at."""
        return self._sampling

    @property
    def cached(self) -> bool:
        """Whether the frames are in memory, so that `frames` costs nothing."""
        return self._cached_frames is not None

    @property
    def is_scaled(self) -> bool:
        """Whether the frames are given at another size than they have in the input."""
        return self.size != self.unscaled_size

    @property
    def is_footage(self) -> bool:
        """Whether this is a video or a list of stills, as opposed to a file in an image format."""
        return self.metadata.source_format in formats.FOOTAGE

    @property
    def _is_animation(self) -> bool:
        return self.metadata.plays is not None

    def frames(self) -> Iterator[Frame]:
        """Yield each frame. It may be called any number of times."""
        if self._cached_frames is not None:
            yield from self._cached_frames
        else:
            with self._open_reader() as reader:
                yield from self._decode(reader)

    def file_without_metadata(self) -> bytes | None:
        """Return the input file without its metadata, if that shows these very frames and takes no encoding."""
        is_resampled = self._is_animation and self._sampling.fps
        if self._still or self.is_scaled or is_resampled:
            return None
        with self._open_reader() as reader:
            return reader.file_without_metadata()

    @contextmanager
    def _open_reader(self) -> Iterator[BaseReader]:
        if self.input.format in (None, formats.FRAMES):
            with reporting_damage("image"):
                reader = self._memory_reader()
                reader.set_sampling(self._sampling)
                yield reader
        else:
            with file_reader(self.input, self._max_pixels) as reader:
                reader.set_sampling(self._sampling)
                yield reader

    def _memory_reader(self) -> BaseReader:
        """Return the reader for an input that is an object, and not a file."""
        return memory.reader_for(self.input.value, self._max_pixels, still=self._still)

    def _describe(self, reader: BaseReader) -> None:
        """Set the public attributes, from the headers that a reader has read."""
        self.n_frames = 1 if self._still else reader.n_frames
        self.unscaled_size = orientation.upright_size(reader.size, reader.orientation)
        self.size = self._sampling.scaled_size(*self.unscaled_size)
        width, height = self.size
        self.n_pixels = width * height * self.n_frames

        self.palette = None
        if reader.palette is not None and not self.is_scaled:
            self.palette = self._transform.apply_to_palette(reader.palette)
        self.one_palette = reader.one_palette

        self.metadata = Metadata(
            source_format=self.input.format.name if self.input.format else None,
            plays=None if self._still else reader.plays,
            color=self._transform.remaining_tags,
            resolution=orientation.upright_resolution(reader.resolution, reader.orientation),
        )
        self.notices = [*reader.notices, *self._transform.notices]
        self.losses = self._own_losses(reader)

    def _own_losses(self, reader: BaseReader) -> set[str]:
        """Return what is lost between the reader's frames and ours."""
        losses = set()
        if self._transform.changes_colors or reader.mode in OTHER_COLOR_MODES:
            losses.add("the conversion to sRGB")
        if self.is_scaled:
            losses.add("the scaling")
        if self._sampling.fps and reader.plays is not None and self.input.format != formats.FRAMES:
            losses.add("the change of frame rate")
        return losses

    def _decode(self, reader: BaseReader) -> Iterator[Frame]:
        frames = reader.frames(self._transform.to_rgba)
        if self._is_animation:
            frames = progress.counted(frames, "frames", self.n_frames)
            if self._sampling.fps and not self.is_footage:  # whose readers set the rate themselves
                frames = _at_frame_rate(frames, self._sampling.fps)
        for frame in frames:
            self.losses.update(reader.losses)
            yield self._upright_and_scaled(frame, reader.orientation)
            if self._still:
                return

    def _upright_and_scaled(self, frame: Frame, turn: int) -> Frame:
        indices = None
        if self.palette is not None and frame.indices is not None:
            indices = orientation.upright(frame.indices, turn)
        pixels = orientation.upright(frame.pixels, turn)
        return Frame(scaled(pixels, self.size), frame.duration, indices)


def _at_frame_rate(frames: Iterator[Frame], fps: float) -> Iterator[Frame]:
    """Yield the frames of an animation that show at this rate, with their new durations."""
    timed_frames = ((frame, played(frame.duration)) for frame in frames)
    for frame, duration in resampled(timed_frames, fps):
        yield frame._replace(duration=duration)
