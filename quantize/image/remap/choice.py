"""The choice of a remap, for a still or for the frames of an animation."""

from quantize.image.codecs import Codec
from quantize.image.color import normalized_error
from quantize.image.edit import PreparedFrame
from quantize.image.frames import IndexedFrame
from quantize.image.palette.fit import Palette
from quantize.image.remap.parse import Parser
from quantize.image.remap.remapper import Remapper
from quantize.image.remap.settings import RemapSettings
lazy from quantize.image.remap.device import DeviceRemapper

# The parse serves a graphic unless the palette's own mean squared error is so large that dithering matters more than
# bytes. On photographs it is slower than the greedy search and no better, so other pictures need far less error.
# Many of those are graphics with few flat areas.
MAX_GRAPHIC_ERROR = 0.25
MAX_OTHER_ERROR = 0.02
MAX_OTHER_PIXELS = 1 << 20


def remapper_for(palette: Palette, settings: RemapSettings, codec: Codec, lossy: float) -> Remapper:
    """Return the remapper for any frame that is not parsed."""
    if settings.device is None:
        return Remapper(palette, settings, codec, lossy)
    return DeviceRemapper(palette, settings, codec, lossy)


class StillRemapper:
    """Remaps one still to one palette, any number of times. Remaps that differ only in their loss share some work."""

    def __init__(self, frame: PreparedFrame, palette: Palette, codec: Codec, *, is_map: bool, refits: bool) -> None:
        """`is_map` says that the user gave the whole palette. With `refits`, the parse may adjust its entries."""
        self._frame = frame
        self._palette = palette
        self._codec = codec
        self._is_map = is_map
        self._refits = refits
        self._parser: Parser | None = None

    def parses(self, settings: RemapSettings) -> bool:
        """Return whether bytes are better traded for error by the parse than by diffusion's greedy search."""
        if not self._codec.costs or self._is_map or settings.dither == "ordered" or settings.in_srgb:
            return False
        error = normalized_error(self._palette.error, settings.space)
        if self._frame.texture.graphic:
            return error < MAX_GRAPHIC_ERROR
        return error < MAX_OTHER_ERROR and self._frame.pixels.size <= MAX_OTHER_PIXELS

    def remap(self, settings: RemapSettings) -> tuple[IndexedFrame, Palette]:
        """Return the still as indices, and the palette that they point into."""
        frame = self._frame
        lossy = settings.lossy_for(exact=self._palette.exact)
        if settings.lossy_is_auto and not self._codec.lzw:  # a run of one vivid entry shows as a streak
            lossy *= 1 - self._palette.mixing

        if lossy and self.parses(settings):
            if self._parser is None:
                self._parser = Parser(frame.pixels, self._palette, settings, self._codec, refits=self._refits)
            indices, palette = self._parser.parse(lossy)
            return IndexedFrame(indices, palette.colors), palette

        remapper = remapper_for(self._palette, settings, self._codec, lossy)
        texture = frame.texture if remapper.needs_texture else None
        return remapper.remap(frame.pixels, texture), self._palette
