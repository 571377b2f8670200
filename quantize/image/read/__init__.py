"""From a file, or an image in memory, to a stream of upright RGBA frames."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from quantize import formats, progress
from quantize.errors import QuantizeError
from quantize.image.frames import Frame, Metadata, Resolution, played
from quantize.image.read import color_management, pixels
from quantize.image.read.base import BaseReader, DamagedError
from quantize.image.read.sampling import Sampling, resampled, scaled
from quantize.inputs import Input
lazy from quantize.image.read.memory import as_file, memory_reader

# An animation of up to this many pixels is decoded once and kept. A larger one is decoded again for each pass.
CACHED_PIXELS = 4_000_000
OTHER_COLOR_MODES = ("CMYK", "LAB", "YCbCr", "HSV")  # Pillow's, which are neither RGB nor gray
_AS_STORED = Sampling()


class SourceImage:
    """A still or an animation. Making one checks its size, and `frames` may be called any number of times."""

    def __init__(
        self,
        source: Input,
        to_srgb: bool,
        max_pixels: int,
        still: bool = False,
        sampling: Sampling = _AS_STORED,
        lazy: bool = False,
    ) -> None:
        """Unless `to_srgb`, an RGB color space is described in `metadata`. `still` takes one frame alone.

        A `lazy` one decodes no pixel until `frames` is called.
        """
        if source.format is None:
            source = as_file(source, still)
        self.input, self._max_pixels, self._still = source.require("image"), max_pixels, still
        self._sampling = sampling
        self._kept: list[Frame] | None = None
        with self._reader() as reader:
            self._transform = color_management.choose_transform(reader.color, reader.mode, to_srgb)
            self.n_frames = 1 if still else reader.n_frames
            self.stored_size = reader.size[::-1] if reader.orientation in pixels.SIDEWAYS else reader.size
            self.size = sampling.size(*self.stored_size)  # width and height, upright as is the last
            self.n_pixels = self.size[0] * self.size[1] * self.n_frames
            self.notices = [*reader.notices, *self._transform.notices]
            self.losses = self._losses_beside(reader)  # it is complete once the frames have been read
            self.palette, self.one_palette = None, reader.one_palette
            if reader.palette is not None and self.size == self.stored_size:
                self.palette = self._transform.apply_to_palette(reader.palette)
            resolution = reader.resolution
            if resolution and reader.orientation in pixels.SIDEWAYS:
                resolution = Resolution(resolution.down, resolution.across, resolution.metric)
            name = source.format.name if source.format else None
            self.metadata = Metadata(name, None if still else reader.plays, self._transform.kept, resolution)
            if not lazy and (self.metadata.plays is None or self.n_pixels <= CACHED_PIXELS):
                self._kept = list(self._decode(reader))

    def _losses_beside(self, reader: BaseReader) -> set[str]:
        """What our frames lose of those that a reader gives. Each completes "no loss beyond"."""
        losses = set()
        if self._transform.to_rgba is not pixels.rgba or reader.mode in OTHER_COLOR_MODES:
            losses.add("the conversion to sRGB")
        if self.size != self.stored_size:
            losses.add("the scaling")
        if self._sampling.fps and reader.plays is not None and self.input.format != formats.FRAMES:
            losses.add("the change of frame rate")
        return losses

    @property
    def cached(self) -> bool:
        return self._kept is not None

    @property
    def is_footage(self) -> bool:
        return self.metadata.source_format in formats.FOOTAGE

    def bare(self) -> bytes | None:
        """The file without its metadata, if that shows these very frames and takes no encoding."""
        if self._still or self.size != self.stored_size or (self._sampling.fps and self.metadata.plays is not None):
            return None
        with self._reader() as reader:
            return reader.bare()

    def frames(self) -> Iterator[Frame]:
        if self._kept is not None:
            yield from self._kept
        else:
            with self._reader() as reader:
                yield from self._decode(reader)

    def _decode(self, reader: BaseReader) -> Iterator[Frame]:
        frames = reader.frames(self._transform.to_rgba)
        if self.metadata.plays is not None:
            frames = progress.counted(frames, "frames", self.n_frames)
            if self._sampling.fps and not self.is_footage:
                timed = resampled(((frame, played(frame.duration)) for frame in frames), self._sampling.fps)
                frames = (frame._replace(duration=duration) for frame, duration in timed)
        for frame in frames:
            stored = frame.indices if self.palette is not None else None
            indices = None if stored is None else pixels.upright(stored, reader.orientation)
            self.losses.update(reader.losses)
            yield Frame(scaled(pixels.upright(frame.pixels, reader.orientation), self.size), frame.duration, indices)
            if self._still:
                return

    @contextmanager
    def _reader(self) -> Iterator[BaseReader]:
        source = self.input
        if source.format is None or source.format == formats.FRAMES:
            with naming_damage("image"):
                reader = memory_reader(source.value, self._max_pixels, self._still)
                reader.expect(self._sampling)
                yield reader
            return
        with file_reader(source, self._max_pixels) as reader:
            reader.expect(self._sampling)
            yield reader


@contextmanager
def file_reader(source: Input, max_pixels: int) -> Iterator[BaseReader]:
    """The reader for a file's format. Damage that shows inside the block becomes a QuantizeError."""
    assert source.format is not None
    with source.open() as file, naming_damage(source.format.title):
        reader = source.format.load().Reader(file, max_pixels)
        if reader.end is not None:
            file.seek(reader.end)
            if formats.input_format(file.read(formats.HEAD_BYTES).lstrip()):
                raise QuantizeError("holds several pictures in a row; give them as files, or play them with --fps")
        yield reader


@contextmanager
def naming_damage(what: str) -> Iterator[None]:
    try:
        yield
    except QuantizeError, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise QuantizeError("is over Pillow's own limit for this format; PIL.Image.MAX_IMAGE_PIXELS lifts it") from None
    except Exception as error:  # Pillow's readers raise many kinds on bad data
        worded = isinstance(error, DamagedError | OSError | SyntaxError | ValueError)
        detail = " ".join(str(error).split()) if worded else "it is cut short or malformed"
        raise QuantizeError(f"is a damaged or unsupported {what}: {detail}") from None
