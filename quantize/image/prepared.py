"""An image that has been read and edited, and is ready for any number of fits and remaps."""

import copy
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import batched

import numpy as np

from quantize import parallel
from quantize.arrays import Float32s
from quantize.errors import QuantizeError
from quantize.formats import DEVICE_FORMATS
from quantize.image.codecs.base import Codec, Encoded, Hints, codec_for
from quantize.image.edit import EditSettings, PreparedFrame
from quantize.image.frames import VISIBLE, IndexedFrame, Packed, has_partial_alpha, pack
from quantize.image.palette import histogram
from quantize.image.palette.histogram import Histogram
from quantize.image.read.base import HIDDEN_COLORS
from quantize.image.read.sampling import Sampling
from quantize.image.read.source_image import SourceImage
from quantize.image.settings import ImageSettings
from quantize.inputs import Input
lazy from quantize.image.measure import ssimulacra2

# Frames are counted side by side in batches, which these limits keep small in memory.
MAX_BATCH_FRAMES = 16
MAX_BATCH_PIXELS = 1 << 21


class PreparedImage:
    """An input's frames as the output's codec can hold them, with what has been measured of them.

    A still is one frame. A long animation is not kept in memory, but decoded again each time that `frames` is called.
    """

    def __init__(self, source: Input, settings: ImageSettings, *, one_frame: bool = False) -> None:
        """Open an input. With `one_frame`, an animation gives only its first frame, or a Pillow image's current one."""
        self.input = source
        self._settings = settings
        self.output = settings.output.format_for(_format_name(source))
        # Labels and tables describe the pixels that a PNG would have.
        self.codec: Codec = codec_for(self.output.name if settings.output.emit == "image" else "png")
        self._one_frame = one_frame
        self.source = self._open(source, settings.read.sampling)
        self.is_animation = self.source.metadata.plays is not None
        if self.is_animation and not self.codec.animation:
            raise QuantizeError(f"is an animation, which {self.codec.name} cannot hold")

        # A file that is only made smaller keeps its number of frames, which its users may count on.
        stays_png = self.source.metadata.source_format == self.output.name == "png"
        self.joins_frames = not (settings.keep.in_place or stays_png)
        # Painting sets this too, if it finds pixels that are cleared and must be painted again alike.
        self.needs_one_palette = settings.needs_one_palette or not (self.is_animation and self.codec.frame_palettes)

        self._edits = self._choose_edits()
        self._allows_transparency = self._can_write_transparency()
        self._alpha_was_rounded = False
        self._was_flattened = False
        self.use_source(self.source)

    def open_source(self, sampling: Sampling) -> SourceImage:
        """Return the same input with other edits, for `use_source`."""
        return self._open(self.source.input, sampling)

    def use_source(self, source: SourceImage) -> None:
        """Take the frames from this source from now on, and forget what was measured of any others."""
        self.source = source
        self._histogram: Histogram | None = None
        self._kept_frames = list(self._edited_frames()) if source.cached else None
        vars(self).pop("first", None)

    @property
    def input_may_stay(self) -> bool:
        """Whether no edit rules out the input as the result. In place, a file may stay though it was to be scaled."""
        return self._settings.keep.in_place or not self.source.is_edited

    def frames(self) -> Iterator[PreparedFrame]:
        if self._kept_frames is None:
            return self._edited_frames()
        return iter(self._kept_frames)

    @cached_property
    def first(self) -> PreparedFrame:
        return next(self.frames())

    @cached_property
    def reference(self) -> ssimulacra2.Reference:
        """The first frame, made ready for scoring results against it."""
        return ssimulacra2.Reference(pack(self.first.source.pixels))

    def histogram(self) -> Histogram:
        """Return the weighted colors of all the frames, which are counted only once."""
        if self._histogram is None:
            self._histogram = self._count_colors()
        return self._histogram

    def with_emphasis(self, emphasis: Float32s) -> PreparedImage:
        """Return a copy of a still in which the errors of some blocks weigh more; see `Texture`."""
        emphasized = copy.copy(self)
        emphasized.first = copy.copy(self.first)
        emphasized.first.texture = self.first.texture.with_emphasis(emphasis)
        emphasized._kept_frames = [emphasized.first]
        emphasized._histogram = None
        return emphasized

    def has_transparency(self) -> bool:
        return any(frame.pixels.min() < VISIBLE for frame in self.frames())

    def as_written(self, frame: IndexedFrame) -> IndexedFrame:
        """Return a frame with the colors that its file will have. Those differ only for a device."""
        device = self._settings.remap.device
        if device is None:
            return frame
        return frame._replace(palette=device.written_colors(frame.palette))

    def encode(self, frames: Iterable[IndexedFrame]) -> Encoded:
        """Return the output file for these frames, with the input's metadata."""
        settings = self._settings
        hints = Hints(
            effort=settings.remap.effort,
            graphic=self.codec.costs is not None and self.first.texture.graphic,
            thorough=settings.search.quality is not None or settings.keep.in_place,
            n_pixels=self.source.n_pixels,
        )
        return self.codec.encode(map(self.as_written, frames), self.source.metadata, hints)

    def losses(self, written: IndexedFrame | Packed) -> list[str]:
        """Return the ways in which a result with no measured error still differs from the input's samples.

        `written` is the result's first frame, or its pixels if it has no palette. Each way is a phrase that completes
        "no loss beyond".
        """
        losses = set(self.source.losses)
        if self._was_flattened:
            losses.add("the background")
        if self._settings.remap.device is not None:
            losses.add("the device's colors")
        if self._drops_hidden_colors(written):
            losses.add(HIDDEN_COLORS)
        return sorted(losses)

    def notices(self) -> list[str]:
        """Return what reading and editing changed or left out. It is complete once the frames have been read."""
        notices = list(self.source.notices)
        if self._alpha_was_rounded and not self._asks_for_one_bit_alpha():
            cause = "the palette" if self.codec.partial_alpha else self.codec.name
            notices.append(f"{cause} has no partial transparency, so each pixel became fully clear or fully opaque")

        framing = self._settings.read.sampling.framing
        misses_size = framing.width and framing.height and self.source.size != (framing.width, framing.height)
        if misses_size and self.output.name in DEVICE_FORMATS:
            notices.append(
                f"does not fill {framing.width} x {framing.height}; for a panel, add --fit cover or --fit pad"
            )
        return notices

    def _open(self, source: Input, sampling: Sampling) -> SourceImage:
        return SourceImage(
            source,
            to_srgb=self._settings.needs_srgb or not self.codec.color_spaces,
            max_pixels=self._settings.read.max_pixels,
            still=self._one_frame,
            sampling=sampling,
        )

    def _choose_edits(self) -> EditSettings:
        palette = self._settings.palette
        map_is_binary = palette.map is not None and not has_partial_alpha(palette.map)
        # A table should name only colors that one can point to, and not the blends along their edges.
        is_free_fit = palette.map is None and not palette.is_plain_fit and palette.params.max_error is None
        hardens_edges = palette.for_table and is_free_fit and not self._settings.methods.are_compared
        return EditSettings(
            background=self._settings.read.background,
            binary_alpha=map_is_binary or not self.codec.partial_alpha or self._asks_for_one_bit_alpha(),
            hard_edges_above=palette.k if hardens_edges else None,
        )

    def _asks_for_one_bit_alpha(self) -> bool:
        bits = self._settings.palette.bits or ""
        return bits[3:] == "1"

    def _can_write_transparency(self) -> bool:
        palette = self._settings.palette
        supplied = [colors for colors in (palette.map, palette.lock) if colors is not None]
        if any((colors[:, 3] == 0).any() for colors in supplied):
            return True
        # Whatever reads bare indices knows only the user's palette, so no transparent entry can be added to it.
        writes_bare_indices = self.output.emit == "labels" or self.output.name in DEVICE_FORMATS
        return self.codec.transparency and not (writes_bare_indices and palette.map is not None)

    def _edited_frames(self) -> Iterator[PreparedFrame]:
        for frame in self.source.frames():
            edited = PreparedFrame(frame, self._edits)
            if not self._allows_transparency and edited.pixels.min() < VISIBLE:
                lack = "the palette has no entry for" if self.codec.transparency else f"{self.codec.name} cannot hold"
                is_padded = self._settings.read.sampling.framing.fit == "pad"
                pixels = "transparent pixels from --fit pad" if is_padded else "transparent pixels"
                raise QuantizeError(f"has {pixels}, which {lack}; give them a color with --background")
            self._alpha_was_rounded |= edited.alpha_was_rounded
            self._was_flattened |= edited.was_flattened
            yield edited

    def _count_colors(self) -> Histogram:
        settings = self._settings.palette
        width, height = self.source.size
        batch_size = max(1, min(MAX_BATCH_FRAMES, MAX_BATCH_PIXELS // (width * height)))
        total: list[Histogram] = []  # empty at first, and then the one sum
        for batch in batched(self.frames(), batch_size):
            frames = parallel.run(lambda frame: (frame.pixels, frame.texture), batch)
            parts = histogram.count(frames, self.source.n_frames, settings, sharded=not self.is_animation)
            total = [histogram.add(total + parts, settings)]
        return total[0].of_picture(self.first.pixels, animated=self.is_animation)

    def _drops_hidden_colors(self, written: IndexedFrame | Packed) -> bool:
        """Return whether the result loses colors that the input has under its fully transparent pixels."""
        if self.source.metadata.source_format == "gif":  # a GIF has none
            return False
        if not self.is_animation and not isinstance(written, IndexedFrame):
            return not np.array_equal(written, self.first.pixels)
        # Of the pictures with a palette, only a still PNG can keep them, as entries of their own.
        if self.output.name == "png" and not self.is_animation and isinstance(written, IndexedFrame):
            written_pixels = pack(written.palette).take(written.indices)
            return not np.array_equal(written_pixels, self.first.pixels)
        sources = (pack(frame.source.pixels) for frame in self.frames())
        return any(pixels[pixels < VISIBLE].any() for pixels in sources)


def _format_name(source: Input) -> str:
    """Return the name of an input's format. A Pillow image knows that of the file that it came from."""
    if source.format is not None:
        return source.format.name
    return str(getattr(source.value, "format", "")).lower()
