"""The one place that chooses how pixels get their palette entries.

The first of these that applies is taken:
- `Parser`, for loss in a still whose palette is nearly exact. It finds each row's cheapest literals, runs and copies.
- `LzwSearch`, for loss in a GIF. It covers the pixels with strings that LZW's dictionary holds already.
- `Diffusion`, for any other loss and for dithering by diffusion. It is Floyd-Steinberg, with runs and copies that pay.
  It hands most photographs to `trellis`, which does the same faster and better.
- `Nearest`, which gives each pixel its nearest entry.

Loss is error that is accepted for the sake of a smaller file. "Parse" is compression's word, as in an optimal LZ77
parse: the cutting of data into literals and matches. It has nothing to do with reading a file.

The last three may follow filters, which change the colors that they aim at: gamut mapping, and ordered dithering.
"""

from quantize.image.codecs.base import Codec
from quantize.image.codecs.costs import NO_COSTS
from quantize.image.color import normalized_error
from quantize.image.constants import Dither
from quantize.image.edit import PreparedFrame
from quantize.image.frames import IndexedFrame, unpack
from quantize.image.palette.palette import Palette
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.remap.remapper import Filter, Method, Nearest, Remapper
from quantize.image.remap.settings import RemapSettings
lazy from quantize.image.remap.device import GrayAreas, NearestInk
lazy from quantize.image.remap.diffusion import Diffusion
lazy from quantize.image.remap.gamut import GamutMapping
lazy from quantize.image.remap.lzw import LzwSearch
lazy from quantize.image.remap.ordered import OrderedDither
lazy from quantize.image.remap.parse import Parser
lazy from quantize.image.remap.tradeoff import tradeoff_for

# These errors are the palette's own mean squared error, where black to white is 100.
# The parse serves a graphic unless that is so large that dithering matters more than bytes.
MAX_GRAPHIC_ERROR = 0.25
# On photographs the parse is slower than diffusion and no better, so other pictures need far less error. Many that
# pass are graphics with few flat areas.
MAX_OTHER_ERROR = 0.02
MAX_OTHER_PIXELS = 1 << 20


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

    def remap(self, settings: RemapSettings) -> tuple[IndexedFrame, Palette]:
        """Return the still as indices, and the palette that they point into."""
        lossy = settings.lossy_for(exact=self._palette.exact)
        if settings.lossy_is_auto and self._palette.for_pixel_art and not self.parses(settings):
            lossy = 0  # runs would smear its details; the parse serves only palettes that are too fine for that
        if settings.lossy_is_auto and not self._codec.lzw:
            # A palette that was fitted for its mixes has vivid entries, and a run of one shows as a streak.
            lossy *= 1 - self._palette.mixing

        if lossy > 0 and self.parses(settings):
            return self._parse(settings, lossy)

        indexed = self._apply(remapper_for(self._palette, settings, self._codec, lossy))
        if settings.device is not None:
            # A device's gray areas get gray inks alone. Its dull colored inks would often be nearer.
            gray = GrayAreas.find(self._frame.pixels, self._palette, settings.device)
            if gray is not None:
                gray_remapper = remapper_for(gray.palette, settings._replace(device=gray.device), self._codec, lossy=0)
                indexed = gray.paste(self._apply(gray_remapper), onto=indexed)
        return indexed, self._palette

    def parses(self, settings: RemapSettings) -> bool:
        """Return whether loss, if there is any, is by the parse."""
        if self._codec.costs is None or self._is_map or settings.dither == "ordered" or settings.in_srgb:
            return False
        error = normalized_error(self._palette.error, settings.space)
        if self._frame.texture.graphic:
            return error < MAX_GRAPHIC_ERROR
        return error < MAX_OTHER_ERROR and self._frame.pixels.size <= MAX_OTHER_PIXELS

    def _parse(self, settings: RemapSettings, lossy: float) -> tuple[IndexedFrame, Palette]:
        if self._parser is None:
            frame = self._frame
            self._parser = Parser(
                frame.pixels,
                self._palette,
                settings,
                self._codec,
                refits=self._refits,
                is_graphic=frame.texture.graphic,
                emphasis=frame.texture.emphasis,
            )
        indices, palette = self._parser.parse(lossy)
        return IndexedFrame(indices, palette.colors), palette

    def _apply(self, remapper: Remapper) -> IndexedFrame:
        texture = self._frame.texture if remapper.needs_texture else None  # it is measured on first use
        return remapper.remap(self._frame.pixels, texture)


def remapper_for(palette: Palette, settings: RemapSettings, codec: Codec, lossy: float) -> Remapper:
    """Return the remapper for the frames of an animation, or for a still that is not parsed."""
    searches_strings = lossy > 0 and codec.lzw
    dither = settings.dither
    has_error_to_hide = not palette.exact or searches_strings
    spares_pixel_art = palette.for_pixel_art and settings.dither_is_auto and settings.dither_strength is None
    if not has_error_to_hide or settings.dither_strength == 0 or spares_pixel_art:
        dither = "none"

    lookup = PaletteLookup(palette, settings, dithered=dither != "none", has_loss=lossy > 0)
    costs = NO_COSTS if codec.costs is None else codec.costs(len(palette.colors))
    method: Method
    if searches_strings:
        # Dithering that gives way to a high loss saves deflate bytes, but LZW none.
        tradeoff = tradeoff_for(lookup, palette, settings, lossy, diffuses=dither == "diffusion", fades=False)
        method = LzwSearch(lookup, tradeoff, costs, settings.effort, palette_error=palette.error)
    elif lossy > 0 or dither == "diffusion":
        tradeoff = tradeoff_for(lookup, palette, settings, lossy, diffuses=dither == "diffusion", fades=True)
        method = Diffusion(lookup, tradeoff, costs, settings.effort, has_loss=lossy > 0)
    else:
        method = Nearest(lookup)
    return Remapper(palette, lookup, _filters_for(palette, lookup, settings, dither), method)


def _filters_for(palette: Palette, lookup: PaletteLookup, settings: RemapSettings, dither: Dither) -> list[Filter]:
    """Return the steps that change a picture's colors before they are given entries, in order."""
    filters: list[Filter] = []
    if settings.device is not None and dither == "none":
        filters.append(NearestInk(palette, settings))
    elif settings.device is not None:
        filters.append(GamutMapping(settings.device.inks, settings.device.colors))
    elif lookup.mixes_inks:
        filters.append(GamutMapping(unpack(lookup.entries)))

    if dither == "ordered":
        filters.append(OrderedDither(lookup, settings.dither_strength))
    return filters
