"""Gamut mapping."""

import numpy as np
import pytest
from remap_helpers import BLACK, CLEAR, E_INK, RED, WHITE, colors_of

from quantize.image.frames import pack, unpack
from quantize.image.remap.gamut import GamutMapping

REC_601 = np.array([0.299, 0.587, 0.114])


def mapped(pixels, inks, file_colors=None):
    return unpack(GamutMapping(inks, file_colors).apply(pack(pixels)))


def test_black_with_white_turns_a_color_into_the_gray_of_its_luma(photo):
    result = mapped(photo, colors_of(BLACK, WHITE))[..., :3]
    luma = photo[..., :3] @ REC_601
    assert np.abs(result - luma[..., None]).max() < 2


def test_a_color_inside_the_hull_stays(photo):
    corners = colors_of(*((red, green, blue, 255) for red in (0, 255) for green in (0, 255) for blue in (0, 255)))
    assert np.abs(mapped(photo, corners).astype(int) - photo).max() <= 1


def test_every_color_comes_into_the_hull(photo):
    red, green, blue, _ = mapped(photo, colors_of(BLACK, WHITE, RED)).astype(int).transpose(2, 0, 1)
    # Mixes of these three have as much green as blue, and no less red. A few levels are the search's tolerance.
    assert np.abs(green - blue).max() <= 5
    assert (green - red).max() <= 5


def test_with_no_opaque_ink_nothing_changes(photo):
    assert (mapped(photo, colors_of(CLEAR)) == photo).all()


def test_a_file_color_of_a_device_becomes_exactly_its_ink():
    assert (mapped(E_INK.colors[None], E_INK.inks, E_INK.colors)[0] == E_INK.inks).all()


def test_mid_gray_falls_midway_between_the_gray_inks_of_a_device():
    result = mapped(colors_of((128, 128, 128, 255))[None], E_INK.inks, E_INK.colors)
    assert result[0, 0, :3].tolist() == pytest.approx([120, 120, 120], abs=1)
