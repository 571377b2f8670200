"""Two steps of the remap for a `Device`, whose inks look duller than the colors that stand for them in its files.

The palette holds the inks as they look. gamut.py has the step that prepares a picture for dithering with them.
"""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask, Uint8s
from quantize.image.frames import OPAQUE, IndexedFrame, Packed, pack, unpack
from quantize.image.palette.palette import Palette
from quantize.image.remap.gamut import is_gray
from quantize.image.remap.lookup import PaletteLookup, renumber
from quantize.image.remap.settings import Device, RemapSettings
from quantize.image.texture import any_by_block, by_pixel

MIN_GRAY_SHARE = 0.02  # of a picture; less is chance, and not worth a second remap
MIN_GRAY_INKS = 2  # that are opaque; one alone can make no tones


class NearestInk:
    """The `Filter` for a device without dithering. It gives each pixel the ink whose file color is nearest.

    With no mixes to make up a hue, the hue must go by the file's colors, and not by how the dull inks look.
    """

    def __init__(self, palette: Palette, settings: RemapSettings) -> None:
        assert settings.device is not None
        file_palette = palette._replace(colors=settings.device.written_colors(palette.colors))
        self._file_lookup = PaletteLookup(file_palette, settings._replace(device=None), dithered=False, has_loss=False)
        self._inks = pack(palette.colors)[self._file_lookup.indices]  # by entry of that lookup

    def apply(self, pixels: Packed) -> Packed:
        entries = self._file_lookup.nearest(pixels.ravel())
        return self._inks[entries].reshape(pixels.shape)


class GrayAreas(NamedTuple):
    """The gray parts of a still, and a palette and a device with only the gray inks, to remap them with."""

    mask: Mask  # (height, width): the blocks in which every pixel is gray
    palette: Palette
    device: Device
    indices: Uint8s  # of that palette's entries in the whole palette

    @staticmethod
    def find(pixels: Packed, palette: Palette, device: Device) -> GrayAreas | None:
        """Return the gray areas of (height, width) pixels, or None if a remap of their own would gain nothing."""
        is_gray_ink = is_gray(device.colors)
        is_opaque_ink = pack(device.colors) >= OPAQUE
        if is_gray_ink.all() or np.count_nonzero(is_gray_ink & is_opaque_ink) < MIN_GRAY_INKS:
            return None

        colored_blocks = any_by_block(~is_gray(unpack(pixels)))
        mask = by_pixel(~colored_blocks, pixels.shape)
        if mask.mean() < MIN_GRAY_SHARE:
            return None

        is_usable = np.ones(len(palette.colors), bool)  # a transparent entry may follow the inks
        is_usable[: len(is_gray_ink)] = is_gray_ink
        indices = np.flatnonzero(is_usable).astype(np.uint8)
        return GrayAreas(
            mask=mask,
            palette=palette._replace(colors=palette.colors[indices], n_supplied=len(indices)),
            device=Device(device.inks[is_gray_ink], device.colors[is_gray_ink]),
            indices=indices,
        )

    def paste(self, in_gray: IndexedFrame, *, onto: IndexedFrame) -> IndexedFrame:
        """Return a remap to the whole palette, with these areas taken from a remap to the gray one."""
        gray_indices = renumber(in_gray.indices, self.indices)
        return IndexedFrame(np.where(self.mask, gray_indices, onto.indices), onto.palette)
