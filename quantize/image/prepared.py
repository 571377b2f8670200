"""An image made ready for any number of fits and remaps."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import batched

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.formats import UNCOMPRESSED_FORMATS
from quantize.image.codecs import Codec, Encoded, Hints, codec_for
from quantize.image.frames import OPAQUE, VISIBLE, Frame, IndexedFrame, Packed, distinct, pack, without_hidden_color
from quantize.image.options import ImageOptions
from quantize.image.palette import histogram
from quantize.image.palette.histogram import Histogram
from quantize.image.read import SourceImage
from quantize.image.read.base import HIDDEN_COLORS
from quantize.image.read.sampling import Sampling
from quantize.image.texture import Texture
from quantize.inputs import Input
lazy from quantize.image.palette.edges import without_soft_edges

MAX_BATCH_FRAMES, BATCH_PIXELS = 16, 1 << 21  # that are counted side by side


class PreparedFrame:
    def __init__(self, source: Frame, binary_alpha: bool) -> None:
        self.source = source
        self.pixels: Packed = pack(source.pixels)  # (height, width), as they are to be remapped
        self.alpha_rounded = binary_alpha and _has_translucency(source)
        if self.alpha_rounded:
            self.pixels = np.where(self.pixels >> 31, self.pixels | OPAQUE, 0)

    @cached_property
    def texture(self) -> Texture:
        return Texture.of(self.pixels)

    def harden_edges(self, k: int) -> None:
        """Give soft edges the colors of their sides, in a drawing or a cutout with more than k colors."""
        if self.texture.graphic or self.pixels.min() < OPAQUE:
            colors = distinct(without_hidden_color(self.pixels).ravel())
            if np.count_nonzero(colors) > k:
                self.pixels = without_soft_edges(self.pixels, self.texture)
                del self.texture  # it is measured again, on the new pixels


class PreparedImage:
    """A source's frames as its codec can hold them, with what has been measured of them."""

    def __init__(self, source: Input, options: ImageOptions, still: bool = False) -> None:
        """`still` takes one frame alone."""
        self.input = source
        self.output = options.output_format(
            source.format.name if source.format else str(getattr(source.value, "format", "")).lower()
        )
        # Labels and tables describe the pixels that a PNG would have.
        self.codec: Codec = codec_for(self.output.name if options.emit == "image" else "png")
        to_srgb = options.needs_srgb or not self.codec.color_spaces
        self.source = SourceImage(source, to_srgb, options.max_pixels, still, Sampling(options.fps, options.width))
        self.options = options.for_frames_of(self.source.size[0] * self.source.size[1])
        self.is_animation = self.source.metadata.plays is not None
        # A file that is only made smaller keeps its number of frames, which its users may count on.
        self.joins_frames = not (options.in_place or self.source.metadata.source_format == self.output.name == "png")
        if self.is_animation and not self.codec.animation:
            raise QuantizeError(f"is an animation, which {self.codec.name} cannot hold")
        binary_palette = options.map is not None and bool(np.isin(options.map[:, 3], (0, 255)).all())
        self._binary_alpha = binary_palette or not self.codec.partial_alpha or options.has_one_bit_alpha
        # A BMP has no transparency, and a device has no code for it unless its palette says so.
        has_clear = any(not colors[:, 3].all() for colors in (options.map, options.lock) if colors is not None)
        is_codes = options.emit == "labels" or self.output.name in UNCOMPRESSED_FORMATS
        self._refuses_transparency = not has_clear and (
            not self.codec.transparency or (is_codes and options.map is not None)
        )
        self._alpha_rounded = self._was_flattened = False
        self._kept = list(self._prepare()) if self.source.cached else None
        self.shimmers = False  # it has turned out to clear pixels and paint them again, which takes one palette
        self._first: PreparedFrame | None = None
        self._histogram: Histogram | None = None

    def frames(self) -> Iterator[PreparedFrame]:
        return self._prepare() if self._kept is None else iter(self._kept)

    @property
    def first(self) -> PreparedFrame:
        if self._first is None:
            self._first = next(self.frames())
        return self._first

    def has_frame_palettes(self, options: ImageOptions) -> bool:
        return self.is_animation and self.codec.frame_palettes and not options.fixes_palette and not self.shimmers

    def as_written(self, frame: IndexedFrame) -> IndexedFrame:
        """A frame with a device's colors in place of its inks."""
        return frame._replace(palette=self.options.written_colors(frame.palette))

    def encode(self, frames: Iterable[IndexedFrame]) -> Encoded:
        options = self.options
        thorough = options.quality is not None or options.in_place
        graphic = self.codec.costs is not None and self.first.texture.graphic
        hints = Hints(options.effort, graphic, thorough, self.source.n_pixels)
        return self.codec.encode(map(self.as_written, frames), self.source.metadata, hints)

    def _prepare(self) -> Iterator[PreparedFrame]:
        options = self.options
        for frame in self.source.frames():
            prepared = PreparedFrame(_flattened(frame, options.background), self._binary_alpha)
            if self._refuses_transparency and prepared.pixels.min() < VISIBLE:
                lacking = (
                    "the palette has no entry for" if self.codec.transparency else f"{self.codec.name} cannot hold"
                )
                raise QuantizeError(f"has transparent pixels, which {lacking}; give them a color with --background")
            if options.emit == "table" and not options.in_use("map", "init", "merge", "max_error", "compare"):
                prepared.harden_edges(options.k)
            self._alpha_rounded |= prepared.alpha_rounded
            self._was_flattened |= prepared.source is not frame
            yield prepared

    def histogram(self) -> Histogram:
        if self._histogram is None:
            total: list[Histogram] = []
            size = max(1, min(MAX_BATCH_FRAMES, BATCH_PIXELS * self.source.n_frames // self.source.n_pixels))
            for batch in batched(self.frames(), size):
                frames = parallel.run(lambda frame: (frame.pixels, frame.texture), batch)
                parts = histogram.count(frames, self.source.n_frames, self.options, sharded=not self.is_animation)
                total = [histogram.add(total + parts, self.options)]
            self._histogram = total[0]._replace(animated=self.is_animation)
        return self._histogram

    def has_transparency(self) -> bool:
        return any(frame.pixels.min() < VISIBLE for frame in self.frames())

    def losses(self, written: IndexedFrame) -> list[str]:
        """How a result with no measured error still differs from the input's samples. `written` is its first frame.

        Each completes "no loss beyond".
        """
        losses = set(self.source.losses)
        if self._was_flattened:
            losses.add("the background")
        if self.options.device is not None:
            losses.add("the device's colors")
        if self._drops_hidden_colors(written):
            losses.add(HIDDEN_COLORS)
        return sorted(losses)

    def _drops_hidden_colors(self, written: IndexedFrame) -> bool:
        if self.source.metadata.source_format == "gif":  # which has none
            return False
        if self.output.name == "png" and not self.is_animation:
            return not np.array_equal(pack(written.palette).take(written.indices), self.first.pixels)
        sources = (pack(frame.source.pixels) for frame in self.frames())
        return any(pixels[pixels < VISIBLE].any() for pixels in sources)

    def notices(self) -> list[str]:
        """What reading changed or left out, once the frames have been read."""
        if not self._alpha_rounded or self.options.has_one_bit_alpha:
            return self.source.notices
        cause = "the palette" if self.codec.partial_alpha else self.codec.name
        return [*self.source.notices, f"{cause} has no partial alpha, so alpha became all or nothing"]


def _flattened(frame: Frame, background: tuple[int, int, int] | None) -> Frame:
    if background is None or pack(frame.pixels).min() >= OPAQUE:
        return frame
    picture = Image.fromarray(frame.pixels)
    return Frame(
        np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, background), picture)), frame.duration
    )


def _has_translucency(frame: Frame) -> bool:
    return bool(pack(frame.pixels).min() < OPAQUE and (frame.pixels[..., 3] - np.uint8(1) < 254).any())
