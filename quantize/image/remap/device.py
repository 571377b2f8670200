"""Remapping for a device, whose inks look duller than the colors that stand for them in its files."""

from collections.abc import Callable

import numpy as np

from quantize.image.codecs import Codec
from quantize.image.frames import IndexedFrame, Packed, pack, unpack
from quantize.image.palette.fit import Palette
from quantize.image.remap.gamut import Gamut, is_gray
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.remap.remapper import Backdrop, Remapper
from quantize.image.remap.settings import Device, RemapSettings
from quantize.image.texture import Texture, any_by_block, by_pixel

LEAST_GRAY_SHARE = 0.02  # of a picture; less is chance, and not worth a second remap


class DeviceRemapper(Remapper):
    def __init__(self, palette: Palette, settings: RemapSettings, codec: Codec, lossy: float) -> None:
        assert settings.device is not None
        self._inks, self._device = settings.device
        super().__init__(palette, settings, codec, lossy)

    def _gamut_mapping(self) -> Callable[[Packed], Packed]:
        if self._dither != "none":
            return Gamut(self._inks, self._device).clip
        # With no mixes, hue must go by the written colors.
        written = self.palette._replace(colors=Device(self._inks, self._device).written_colors(self.palette.colors))
        lookup = PaletteLookup(written, self._settings._replace(device=None), dithered=False, lossy=False)
        inks = pack(self.palette.colors)[lookup.indices]
        return lambda pixels: inks[lookup.nearest(pixels.ravel())].reshape(pixels.shape)

    def remap(self, pixels: Packed, texture: Texture | None, backdrop: Backdrop | None = None) -> IndexedFrame:
        """A still's gray areas get gray inks alone. Dull colored ones would often be nearer."""
        frame, colors, chosen = super().remap(pixels, texture, backdrop), self.palette.colors, is_gray(self._device)
        if backdrop or chosen.all() or np.count_nonzero(chosen & (self._device[:, 3] == 255)) < 2:
            return frame
        gray = by_pixel(~any_by_block(~is_gray(unpack(pixels))), pixels.shape)
        if gray.mean() < LEAST_GRAY_SHARE:
            return frame
        entries = np.flatnonzero(np.append(chosen, np.ones(len(colors) - len(chosen), bool))).astype(np.uint8)
        palette = self.palette._replace(colors=colors[entries], n_supplied=len(entries))
        settings = self._settings._replace(device=Device(self._inks[chosen], self._device[chosen]))
        indices = DeviceRemapper(palette, settings, self._codec, 0).remap(pixels, texture).indices
        return IndexedFrame(np.where(gray, renumber(indices, entries), frame.indices), colors)
