"""The choice among the nearest entry, ordered dithering, diffusion and the search of LZW's strings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask, Uint8s
from quantize.image.codecs import FREE, Codec
from quantize.image.frames import Area, IndexedFrame, Packed, unpack
from quantize.image.palette.fit import Palette
from quantize.image.remap.diffusion import Tradeoff, diffuse
from quantize.image.remap.gamut import Gamut
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.remap.ordered import ordered_dither
from quantize.image.remap.settings import RemapSettings
from quantize.image.texture import Texture, by_pixel
lazy from quantize.image.remap.strings import search_strings


class Backdrop(NamedTuple):
    """What a part of an animation's frame is drawn over. The arrays are (height, width), as its pixels are."""

    shown: Packed
    held: Mask  # these pixels take exactly their color or, if the palette lacks it, the nearest
    area: Area  # of the pixels that are wanted; the rest are there to make up whole blocks
    keeps: bool  # the transparent entry leaves a pixel as it is shown
    rate: float  # the weighted squared error that a bit is worth, where black to white is 100


class Remapper:
    def __init__(self, palette: Palette, settings: RemapSettings, codec: Codec, lossy: float) -> None:
        self.palette, self._settings, self._codec, self._lossy = palette, settings, codec, lossy
        self._costs = codec.costs(len(palette.colors)) if codec.costs else FREE
        self.searches_strings = bool(lossy) and codec.lzw
        exact = palette.exact and not self.searches_strings
        self._dither = "none" if exact or settings.dither_strength == 0 else settings.dither
        self.lookup = PaletteLookup(
            palette,
            settings,
            dithered=self._dither != "none",
            lossy=lossy > 0,
            gridded=self._dither == "ordered" or not self.searches_strings,
        )
        self._into_gamut = self._gamut_mapping()

    def _gamut_mapping(self) -> Callable[[Packed], Packed]:
        """The function that takes (height, width) pixels to colors that the palette can show."""
        return Gamut(unpack(self.lookup.entries), None).clip if self.lookup.mixes_inks else lambda pixels: pixels

    @property
    def needs_texture(self) -> bool:
        return bool(self._lossy) or self._dither == "diffusion"

    def remap(self, pixels: Packed, texture: Texture | None, backdrop: Backdrop | None = None) -> IndexedFrame:
        """(height, width) pixels as indices. There is a `texture` if `needs_texture`."""
        lookup, breaks = self.lookup, None
        area = backdrop.area if backdrop else np.s_[:, :]
        targets = self._into_gamut(pixels)
        if self._dither == "ordered":
            targets = lookup.entries[ordered_dither(targets, lookup, self._settings)]
        if backdrop and targets is not pixels:
            targets = np.where(backdrop.held, pixels, targets)
        if not self.needs_texture:
            entries = lookup.nearest(targets[area].ravel()).reshape(targets[area].shape)
        else:
            assert texture is not None
            tradeoff = Tradeoff.of(
                lookup,
                self.palette.error,
                self._settings,
                self._lossy,
                self._dither == "diffusion",
                not self.searches_strings,
            )
            tradeoff = (
                tradeoff.in_motion(backdrop.rate, lookup) if backdrop else tradeoff.in_still(texture, self._costs)
            )
            if self.searches_strings:
                entries, breaks = self._search_strings(targets, texture, tradeoff, backdrop)
            else:
                entries = self._diffuse(targets, texture, tradeoff, backdrop)[area]
        return IndexedFrame(renumber(entries, lookup.indices), self.palette.colors, breaks=breaks)

    def _search_strings(
        self, targets: Packed, texture: Texture, tradeoff: Tradeoff, backdrop: Backdrop | None
    ) -> tuple[Uint8s, Uint8s]:
        weights = by_pixel(texture.weights, targets.shape)
        if backdrop is None:
            arrays = targets, np.zeros(targets.shape, np.uint32), weights
        else:
            weights *= ~backdrop.held
            arrays = targets[backdrop.area], backdrop.shown[backdrop.area], weights[backdrop.area]
        return search_strings(*arrays, self.lookup, tradeoff, self._settings.effort, texture.graphic)

    def _diffuse(self, targets: Packed, texture: Texture, tradeoff: Tradeoff, backdrop: Backdrop | None) -> Uint8s:
        held = shown = None
        if backdrop:
            held = np.full(targets.shape, -1, np.int16)
            held[backdrop.held] = self.lookup.nearest(targets[backdrop.held])
            shown = np.ascontiguousarray(backdrop.shown) if backdrop.keeps and self._lossy else None
        return diffuse(targets, texture, self.lookup, tradeoff, self._costs, self._settings.effort, held, shown)
