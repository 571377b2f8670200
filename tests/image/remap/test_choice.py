"""Which remap is chosen."""

import numpy as np
import pytest
from remap_helpers import BLACK, E_INK, WHITE, as_frame, colors_of, filled, settings_with, supplied

from quantize.image.codecs.base import codec_for
from quantize.image.palette.palette import Palette
from quantize.image.remap.choice import StillRemapper, remapper_for
from quantize.image.remap.device import NearestInk
from quantize.image.remap.diffusion import Diffusion
from quantize.image.remap.gamut import GamutMapping
from quantize.image.remap.lzw import LzwSearch
from quantize.image.remap.ordered import OrderedDither
from quantize.image.remap.remapper import Nearest

FITTED = Palette(colors_of(BLACK, WHITE), error=1.0)
EXACT = Palette(colors_of(BLACK, WHITE), exact=True)
INKS = Palette(E_INK.inks, n_supplied=len(E_INK.inks))


def still_remapper(pixels, *, error, form="png", is_map=False):
    return StillRemapper(as_frame(pixels), FITTED._replace(error=error), codec_for(form), is_map=is_map, refits=True)


@pytest.mark.parametrize(
    ("palette", "dither", "form", "lossy", "method"),
    [
        (FITTED, "none", "png", 0, Nearest),
        (FITTED, "ordered", "png", 0, Nearest),
        (FITTED, "diffusion", "png", 0, Diffusion),
        (FITTED, "diffusion", "gif", 0, Diffusion),
        (FITTED, "none", "png", 20, Diffusion),
        (FITTED, "none", "gif", 20, LzwSearch),
        (FITTED, "diffusion", "gif", 20, LzwSearch),
        (EXACT, "diffusion", "png", 0, Nearest),
        (EXACT, "diffusion", "gif", 20, LzwSearch),
    ],
)
def test_the_method_follows_from_the_settings(palette, dither, form, lossy, method):
    remapper = remapper_for(palette, settings_with(dither), codec_for(form), lossy)
    assert type(remapper.method) is method


def test_a_dither_strength_of_zero_is_no_dithering():
    remapper = remapper_for(FITTED, settings_with(dither_strength=0), codec_for("png"), 0)
    assert type(remapper.method) is Nearest


@pytest.mark.parametrize(
    ("palette", "settings", "filters"),
    [
        (FITTED, settings_with("diffusion"), []),
        (FITTED, settings_with("ordered"), [OrderedDither]),
        (EXACT, settings_with("ordered"), []),
        (supplied(BLACK, WHITE), settings_with("none"), []),
        (supplied(BLACK, WHITE), settings_with("diffusion"), [GamutMapping]),
        (supplied(BLACK, WHITE), settings_with("ordered"), [GamutMapping, OrderedDither]),
        (INKS, settings_with("none", device=E_INK), [NearestInk]),
        (INKS, settings_with("diffusion", device=E_INK), [GamutMapping]),
    ],
)
def test_the_filters_follow_from_the_settings(palette, settings, filters):
    remapper = remapper_for(palette, settings, codec_for("png"), 0)
    assert [type(color_filter) for color_filter in remapper.filters] == filters


@pytest.mark.parametrize(("error", "parses"), [(0.2, True), (0.3, False)])
def test_a_graphic_is_parsed_unless_its_palette_is_poor(error, parses):
    assert still_remapper(filled(WHITE), error=error).parses(settings_with()) is parses


@pytest.mark.parametrize(("error", "parses"), [(0.01, True), (0.2, False)])
def test_a_photograph_is_parsed_only_if_its_palette_is_nearly_exact(photo, error, parses):
    assert still_remapper(photo, error=error).parses(settings_with()) is parses


def test_a_large_photograph_is_never_parsed(photo):
    large = np.tile(photo, (11, 8, 1))
    assert not still_remapper(large, error=0).parses(settings_with())


@pytest.mark.parametrize("settings", [settings_with("ordered"), settings_with(in_srgb=True)])
def test_settings_that_the_parse_cannot_honor_rule_it_out(settings):
    assert not still_remapper(filled(WHITE), error=0).parses(settings)


def test_a_supplied_palette_is_not_parsed():
    assert not still_remapper(filled(WHITE), error=0, is_map=True).parses(settings_with())


def test_a_format_that_does_not_compress_is_not_parsed():
    assert not still_remapper(filled(WHITE), error=0, form="bmp").parses(settings_with())


@pytest.mark.parametrize(("lossy", "n_entries"), [(0, 2), (20, 1)])
def test_only_loss_lets_the_parse_drop_an_unused_entry(lossy, n_entries):
    _, palette = still_remapper(filled(WHITE), error=0).remap(settings_with(lossy=lossy))
    assert len(palette.colors) == n_entries
