"""The steps that every remap but the parse goes through: filters, and then a method that picks the entries."""

from typing import NamedTuple, Protocol

import numpy as np

from quantize.arrays import Mask, Uint8s
from quantize.image.frames import Area, IndexedFrame, Packed
from quantize.image.palette.palette import Palette
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.texture import Texture


class Backdrop(NamedTuple):
    """What a part of an animation's frame is drawn over. The arrays are (height, width), as its pixels are."""

    shown: Packed  # the colors on the screen
    held: Mask  # these pixels take exactly their color or, if the palette lacks it, the nearest
    area: Area  # of the pixels that are wanted; the rest are there to make up whole blocks
    keeps: bool  # the transparent entry means "keep": it leaves a pixel as it is shown
    rate: float  # the weighted squared error that a bit is worth, where black to white is 100


class Filter(Protocol):
    """A change to the colors that a remap aims at."""

    def apply(self, pixels: Packed) -> Packed:
        """Return the color that each of (height, width) pixels should have."""


class Method(Protocol):
    """A way to give each pixel an entry of a `PaletteLookup`."""

    needs_texture: bool

    def assign(
        self, targets: Packed, texture: Texture | None, backdrop: Backdrop | None
    ) -> tuple[Uint8s, Uint8s | None]:
        """Return the entries for (height, width) targets, and the `breaks` of an `IndexedFrame` if it chooses them.

        With a backdrop, the results cover only its area.
        """


class Nearest:
    """The method that gives each pixel its nearest entry."""

    needs_texture = False

    def __init__(self, lookup: PaletteLookup) -> None:
        self._lookup = lookup

    def assign(self, targets: Packed, texture: Texture | None, backdrop: Backdrop | None) -> tuple[Uint8s, None]:
        if backdrop is not None:
            targets = targets[backdrop.area]
        return self._lookup.nearest(targets.ravel()).reshape(targets.shape), None


class Remapper:
    """Remaps any number of frames to one palette. `choice.remapper_for` puts one together."""

    def __init__(self, palette: Palette, lookup: PaletteLookup, filters: list[Filter], method: Method) -> None:
        self.palette = palette
        self.lookup = lookup
        self.filters = filters
        self.method = method

    @property
    def needs_texture(self) -> bool:
        return self.method.needs_texture

    def remap(self, pixels: Packed, texture: Texture | None, backdrop: Backdrop | None = None) -> IndexedFrame:
        """Return (height, width) pixels as indices into the palette. Pass their texture if `needs_texture`."""
        targets = pixels
        for color_filter in self.filters:
            targets = color_filter.apply(targets)
        if self.filters and backdrop is not None:
            targets = np.where(backdrop.held, pixels, targets)
        entries, breaks = self.method.assign(targets, texture, backdrop)
        return IndexedFrame(renumber(entries, self.lookup.indices), self.palette.colors, breaks=breaks)
