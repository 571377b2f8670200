"""The frames of one file, Pillow image or array: converted in color, turned upright, and edited."""

from collections.abc import Iterator
from contextlib import contextmanager

from quantize import formats, progress
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import Frame, Metadata, played
from quantize.image.read import orientation
from quantize.image.read.base import BaseReader
from quantize.image.read.color_management import choose_transform
from quantize.image.read.framing import size_text
from quantize.image.read.opening import file_reader, reporting_damage
from quantize.image.read.sampling import AS_STORED, Sampling
from quantize.inputs import Input
lazy from quantize.image.read import memory

# An animation of up to this many pixels is decoded once and kept. A larger one is decoded again for each pass.
CACHED_PIXELS = 4_000_000
OTHER_COLOR_MODES = ("CMYK", "LAB", "YCbCr", "HSV")  # Pillow's modes that are neither RGB nor gray


class SingleImage:
    """A still or an animation that comes in one piece. `SourceImage` extends it to lists of stills."""

    input: Input
    n_frames: int  # at most, since edits in time may leave fewer
    unscaled_size: tuple[int, int]  # width and height, upright but not edited
    size: tuple[int, int]  # width and height of the frames
    n_pixels: int  # in all frames
    palette: Uint8s | None  # (entries, 4): the file's own, if it has one and the edits make no new colors
    one_palette: bool  # no frame has another palette
    metadata: Metadata
    is_edited: bool  # the frames or their times are not the input's, so its file cannot stand for them
    source_fps: float | None  # these two are as in `BaseReader`
    fps: float | None

    # These are complete once all the frames have been read.
    seconds = 0.0  # that one play of an animation takes
    notices: list[str]
    losses: set[str]  # each is worded to follow "no loss beyond"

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
    def can_be_lowered(self) -> bool:
        """Whether this is a video or a list of stills whose size and rate a search may choose."""
        return self._is_animation and self.fps is not None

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
        if self._still or self.is_edited:
            return None
        with self._open_reader() as reader:
            return reader.file_without_metadata()

    @contextmanager
    def _open_reader(self) -> Iterator[BaseReader]:
        if self.input.format in (None, formats.FRAMES):
            with reporting_damage("image"):
                reader = self._memory_reader()
                reader.set_sampling(self._sampling, self._max_pixels)
                yield reader
        else:
            with file_reader(self.input, self._max_pixels) as reader:
                reader.set_sampling(self._sampling, self._max_pixels)
                yield reader

    def _memory_reader(self) -> BaseReader:
        """Return the reader for an input that is an object, and not a file."""
        return memory.reader_for(self.input.value, self._max_pixels, still=self._still)

    def _describe(self, reader: BaseReader) -> None:
        """Set the public attributes, from the headers that a reader has read."""
        layout = reader.layout
        self.n_frames = 1 if self._still else reader.n_frames
        self.unscaled_size = orientation.upright_size(reader.size, reader.orientation)
        self.size = layout.size
        width, height = self.size
        self.n_pixels = width * height * self.n_frames
        self.source_fps = reader.source_fps
        self.fps = reader.fps

        self.palette = None
        if reader.palette is not None and layout.keeps_colors:
            self.palette = self._transform.apply_to_palette(reader.palette)
        self.one_palette = reader.one_palette

        timing = self._sampling.timing
        plays = reader.plays
        if plays is not None and timing.plays is not None:
            plays = timing.plays
        self.metadata = Metadata(
            source_format=self.input.format.name if self.input.format else None,
            plays=None if self._still else plays,
            color=self._transform.remaining_tags,
            resolution=orientation.upright_resolution(reader.resolution, layout.orientation),
        )
        is_reframed = layout.is_cropped or not layout.keeps_colors or layout.orientation != reader.orientation
        is_retimed = plays is not None and (timing.changes_pace or timing.hold > 0 or plays != reader.plays)
        self.is_edited = is_reframed or is_retimed

        self.notices = [*reader.notices, *self._transform.notices]
        if reader.plays is None and timing.is_trimmed:
            raise QuantizeError("is a still picture, so --trim has nothing to cut; --crop keeps a part of it")
        if reader.plays is None and (timing.is_speed_given or timing.hold or timing.plays is not None):
            self.notices.append(
                "is a still picture, so --speed, --hold and --plays change nothing; "
                "--effort fast is quicker, and --effort best tries harder"
            )
        if layout.is_enlarged:
            used_size = size_text(orientation.upright_size(layout.box.size, layout.orientation))
            self.notices.append(f"is enlarged from {used_size} by --fit cover, which adds no detail")
        self.losses = self._own_losses(reader)

    def _own_losses(self, reader: BaseReader) -> set[str]:
        """Return what is lost between the stored frames and ours."""
        timing = self._sampling.timing
        is_animation = reader.plays is not None
        applies = {
            "the conversion to sRGB": self._transform.changes_colors or reader.mode in OTHER_COLOR_MODES,
            "the crop": reader.layout.is_cropped,
            "the scaling": reader.layout.is_scaled,
            "the trim": timing.is_trimmed,
            "the change of speed": is_animation and timing.speed != 1,
            "the change of frame rate": is_animation and self._changes_rate(reader),
        }
        return {loss for loss, is_lost in applies.items() if is_lost}

    def _changes_rate(self, reader: BaseReader) -> bool:
        if reader.fps is None:
            return self._sampling.timing.fps is not None
        return reader.fps != reader.source_fps

    def _decode(self, reader: BaseReader) -> Iterator[Frame]:
        frames = reader.edited_frames(self._transform.to_rgba)
        if self._is_animation:
            frames = progress.counted(frames, "frames", self.n_frames)
        elapsed_ms = 0.0
        for frame in frames:
            self.losses.update(reader.losses)
            elapsed_ms += played(frame.duration)
            yield frame
            if self._still:
                return
        self.notices += [notice for notice in reader.notices if notice not in self.notices]
        if self._is_animation:
            self.seconds = elapsed_ms / 1000
