"""Remapping for a device with dull inks."""

import numpy as np
from remap_helpers import E_INK, as_frame, filled, settings_with

from quantize.image.codecs.base import codec_for
from quantize.image.palette.palette import Palette
from quantize.image.remap.choice import StillRemapper

BLACK_INK = 0
WHITE_INK = 1
RED_INK = 2


def ink_indices(pixels, dither):
    """Return the index of the ink that each pixel of a still gets."""
    palette = Palette(E_INK.inks, n_supplied=len(E_INK.inks))
    remapper = StillRemapper(as_frame(pixels), palette, codec_for("png"), is_map=True, refits=False)
    indexed, _ = remapper.remap(settings_with(dither, device=E_INK))
    return indexed.indices


def test_without_dithering_a_pixel_gets_the_ink_whose_file_color_is_nearest():
    pale_brown = (215, 190, 175, 255)
    vivid_red = (230, 20, 10, 255)
    pixels = np.hstack([filled(pale_brown), filled(vivid_red)])
    indices = ink_indices(pixels, "none")
    assert (indices[:, :32] == WHITE_INK).all()
    assert (indices[:, 32:] == RED_INK).all()


def test_a_gray_area_gets_only_gray_inks():
    pixels = np.hstack([filled((200, 60, 60, 255)), filled((110, 110, 110, 255))])
    indices = ink_indices(pixels, "diffusion")
    assert RED_INK in indices[:, :32]
    assert set(indices[:, 32:].ravel()) == {BLACK_INK, WHITE_INK}
