"""The least-cost parse, and the refitting of its palette."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import rgba, screenshot
from remap_helpers import BLACK, CLEAR, RED, WHITE, colors_of, deflated_size, filled, median_cut, settings_with

from quantize.image.codecs.base import codec_for
from quantize.image.frames import pack
from quantize.image.palette.palette import Palette
from quantize.image.remap.parse import Parser

PANEL = (221, 223, 226, 255)  # the color of the screenshot's window


@pytest.fixture(scope="module")
def graphic():
    return rgba(screenshot())


@pytest.fixture(scope="module")
def graphic_palette(graphic):
    colors = np.concatenate([median_cut(graphic, 127).colors, colors_of(PANEL)])
    return Palette(colors, undithered_colors=pack(colors_of(PANEL)))


def parse(pixels, palette, lossy, *, refits=True, **fields):
    """Return the indices, and the (entries, 4) colors that they point into."""
    parser = Parser(pack(pixels), palette, settings_with(**fields), codec_for("png"), refits=refits)
    indices, new_palette = parser.parse(lossy)
    return indices, new_palette.colors


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_more_loss_gives_fewer_deflated_bytes(graphic, graphic_palette, effort):
    sizes = [deflated_size(parse(graphic, graphic_palette, lossy, effort=effort)[0]) for lossy in (1, 20, 50)]
    assert all(later < earlier for earlier, later in pairwise(sizes))


def test_more_loss_gives_fewer_colors(graphic, graphic_palette):
    counts = [len(parse(graphic, graphic_palette, lossy)[1]) for lossy in (1, 30, 60)]
    assert all(later < earlier for earlier, later in pairwise(counts))


@pytest.mark.parametrize("fields", [{}, {"dither": "none"}, {"dither_strength": 1}], ids=str)
def test_a_flat_area_of_a_solid_color_stays_exact(graphic, graphic_palette, fields):
    indices, colors = parse(graphic, graphic_palette, 60, **fields)
    is_panel = (graphic == PANEL).all(axis=2)
    assert (colors[indices[is_panel]] == PANEL).all()


def test_a_little_loss_changes_no_pixel_of_a_picture_with_bold_colors():
    entries = colors_of(CLEAR, BLACK, WHITE, RED)
    pixels = np.random.default_rng(0).choice(entries, (40, 50)).repeat(3, axis=1)
    indices, colors = parse(pixels, Palette(entries), 1)
    assert (colors[indices] == pixels).all()


def test_a_near_repeat_becomes_an_exact_one():
    chance = np.random.default_rng(0)
    levels = np.tile(chance.choice([0, 100, 200], 300), (2, 1))
    levels[1, 20::20] += 1
    pixels = filled(WHITE, 2, 300)
    pixels[..., :3] = levels[..., None]
    entries = colors_of(*((level, level, level, 255) for level in (0, 1, 100, 101, 200, 201)))
    indices, _ = parse(pixels, Palette(entries), 30, refits=False, dither="none")
    assert (indices[0] == indices[1]).all()


def test_an_entry_moves_to_its_pixels():
    color = (100, 150, 200, 255)
    _, colors = parse(filled(color), Palette(colors_of((90, 140, 210, 255))), 20)
    assert (colors == color).all()


def test_without_refitting_the_palette_stays_as_it_is(graphic, graphic_palette):
    _, colors = parse(graphic, graphic_palette, 40, refits=False)
    assert (colors == graphic_palette.colors).all()


def test_supplied_entries_keep_their_places(graphic, graphic_palette):
    _, colors = parse(graphic, graphic_palette._replace(n_supplied=20), 60)
    assert (colors[:20] == graphic_palette.colors[:20]).all()


def test_the_commonest_color_gets_index_zero(graphic, graphic_palette):
    indices, _ = parse(graphic, graphic_palette, 20)
    assert np.bincount(indices.ravel()).argmax() == 0
