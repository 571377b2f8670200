"""The choice of each frame's palette, and its simple case: one palette for all. `frame_palettes` has the other."""

from abc import ABC, abstractmethod

from quantize.arrays import Mask, Uint8s
from quantize.image.animation.changes import DeltaFrame
from quantize.image.animation.rate import USUAL_ERROR, error_per_bit
from quantize.image.animation.settings import AnimationSettings
from quantize.image.codecs.base import Codec
from quantize.image.color import normalized_error
from quantize.image.frames import Area, Packed
from quantize.image.palette.palette import Palette
from quantize.image.remap.choice import remapper_for
from quantize.image.remap.lookup import renumber
from quantize.image.remap.remapper import Remapper


class PaletteChooser(ABC):
    """Gives the frames of one animation their palettes, in order."""

    file_palette: Palette  # for the frames that have none of their own
    lossy: float  # on the option's scale
    has_one_palette: bool  # every frame has the same one
    is_coarse: bool  # the palettes' error is so large that painting a pixel again would only stir the dithering

    @property
    def repaints_from_memory(self) -> bool:
        """Whether the painter should remember how it painted pixels. An exact palette paints them alike anyway."""
        return self.has_one_palette and not self.file_palette.exact

    def rate(self, frame: DeltaFrame) -> float:
        """Return the weighted squared error that a bit is worth in a frame."""
        return error_per_bit(
            frame.prepared.texture,
            n_pixels=frame.pixels.size,
            lossy=self.lossy,
            palette_error=self._palette_error(frame),
        )

    @abstractmethod
    def _palette_error(self, frame: DeltaFrame) -> float:
        """Return about the mean squared error that a palette leaves in a frame, where black to white is 100."""

    @abstractmethod
    def exact_colors(self, frame: DeltaFrame) -> Packed | None:
        """Return the colors of a frame's changes if it is to get a palette of exactly those, or else None."""

    @abstractmethod
    def choose(self, frame: DeltaFrame, needed: Mask, area: Area) -> tuple[Remapper, bool]:
        """Return the remapper for the `needed` pixels in an area, and whether its palette is this frame's own."""

    @abstractmethod
    def indices(self, screen: Packed) -> Uint8s:
        """Return the entry of the file's palette under which each of (n,) colors on the screen is counted."""


class OnePalette(PaletteChooser):
    """One palette for every frame."""

    has_one_palette = True

    def __init__(self, palette: Palette, codec: Codec, settings: AnimationSettings) -> None:
        self.file_palette = palette
        self.lossy = settings.remap.lossy_for(exact=palette.exact)
        self._error = normalized_error(palette.error, settings.palette.space)
        self.is_coarse = self._error > USUAL_ERROR
        is_given = palette.n_supplied == len(palette.colors) or settings.palette.shared
        max_entries = len(palette.colors) if is_given else settings.palette.k
        padded = with_keep_entry(palette, codec, max_entries)
        self._remapper = remapper_for(padded, settings.remap, codec, self.lossy)

    def _palette_error(self, frame: DeltaFrame) -> float:
        return self._error

    def exact_colors(self, frame: DeltaFrame) -> Packed | None:
        return None

    def choose(self, frame: DeltaFrame, needed: Mask, area: Area) -> tuple[Remapper, bool]:
        return self._remapper, False

    def indices(self, screen: Packed) -> Uint8s:
        lookup = self._remapper.lookup
        return renumber(lookup.nearest(screen), lookup.indices)


def with_keep_entry(palette: Palette, codec: Codec, max_entries: int) -> Palette:
    """Return the palette with a transparent entry to keep pixels with, if it has none and the codec has room."""
    if palette.has_transparent_entry or not codec.has_room(len(palette.colors), max_entries):
        return palette
    return palette.with_transparent_entry()
