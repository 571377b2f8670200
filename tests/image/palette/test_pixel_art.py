"""Pixel art is told from other pictures, and keeps its pixels unmixed."""

import numpy as np
import pytest
from helpers import MARBLE, PHOTO, oklab, opened, rgba, screenshot
from PIL import Image

from quantize import fit_palette, palettize
from quantize.image.frames import pack
from quantize.image.options import ImageOptions
from quantize.image.palette.pixel_art import is_pixel_art
from quantize.image.prepared import PreparedImage
from quantize.image.quantizer import Quantizer
from quantize.image.search.dials import PaletteDial
from quantize.image.settings import resolve
from quantize.inputs import Input

HUES = [(1, 1, 1), (0, 1, 1), (1, 0.8, 0), (0.6, 0.1, 1), (0.1, 0.2, 1), (1, 0.4, 0), (0.2, 1, 0.1), (1, 0.1, 0.2)]


def sprite_sheet(seed=0):
    """Return 8 x 4 round sprites on a clear ground, each with a black outline and five shades of one hue."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[-16:16, -16:16]
    radii = np.hypot(x, y)
    sheet = np.zeros((4, 32, 8, 32, 4), np.uint8)
    for row, column in np.ndindex(4, 8):
        patches = random.integers(0, 4, (11, 11)).repeat(3, axis=0).repeat(3, axis=1)[:32, :32]
        shades = 50 + 50 * (patches + random.integers(0, 2, (32, 32)))
        sheet[row, :, column, :, :3] = (shades * (radii < 13))[..., None] * HUES[column]
        sheet[row, :, column, :, 3] = 255 * (radii < 14)
    return Image.fromarray(sheet.reshape(128, 256, 4))


def on_magenta(image):
    ground = Image.new("RGBA", (image.width * 2, image.height), "magenta")
    ground.alpha_composite(image)
    return ground


def is_art(image):
    return is_pixel_art(pack(np.ascontiguousarray(rgba(image), np.uint8)))


def colors_by_source_color(source, result):
    """Return the most colors that the pixels of one color of the source have in the result."""
    pairs = np.unique(np.concatenate([rgba(source), rgba(result)], axis=-1).reshape(-1, 8), axis=0)
    _, counts = np.unique(pairs[:, :4], axis=0, return_counts=True)
    return counts.max()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda sheet: sheet, id="as it is"),
        pytest.param(lambda sheet: sheet.crop((0, 0, 32, 32)), id="one sprite"),
        pytest.param(lambda sheet: sheet.resize((768, 384), Image.Resampling.NEAREST), id="enlarged"),
        pytest.param(on_magenta, id="on a color key"),
    ],
)
def test_sprites_are_pixel_art(change):
    assert is_art(change(sprite_sheet()))


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: opened(PHOTO), id="photo"),
        pytest.param(lambda: opened(PHOTO).convert("L"), id="gray photo"),
        pytest.param(lambda: opened(PHOTO).convert("RGB").quantize(64), id="indexed photo"),
        pytest.param(lambda: opened(PHOTO).convert("RGB").convert("P"), id="dithered photo"),
        pytest.param(lambda: opened(MARBLE), id="soft icon"),
        pytest.param(screenshot, id="screenshot"),
        pytest.param(lambda: Image.new("RGBA", (40, 40)), id="clear"),
        pytest.param(lambda: Image.new("RGB", (40, 40)), id="flat"),
        pytest.param(lambda: sprite_sheet().crop((0, 16, 256, 17)), id="one row"),
    ],
)
def test_other_pictures_are_not(make):
    assert not is_art(make())


def test_gray_sprites_stay_gray(run):
    sheet = sprite_sheet()
    sheet.save("sheet.png")
    result = rgba(run("sheet.png", "-k", 16, "-o", "-").stdout)
    gray_sprites = result[:, :32].reshape(-1, 4)
    chromas = np.linalg.norm(oklab(gray_sprites[gray_sprites[:, 3] > 0])[:, 1:3], axis=1)
    assert chromas.max() < 4


@pytest.mark.parametrize("seed", range(3))
def test_each_color_becomes_one_color(seed):
    sheet = sprite_sheet(seed)
    assert colors_by_source_color(sheet, palettize(sheet, 12)) == 1


@pytest.mark.parametrize("options", [{"dither": "diffusion"}, {"dither": "ordered"}, {"dither_strength": 1}], ids=str)
def test_pixel_art_is_dithered_if_that_is_asked_for(options):
    sheet = sprite_sheet()
    assert colors_by_source_color(sheet, palettize(sheet, 12, **options)) > 1


def test_the_last_resorts_of_a_quality_do_not_dither_pixel_art():
    sheet = sprite_sheet()
    settings = resolve(ImageOptions.parse({"k": 12, "quality": 99}))
    dial = PaletteDial(Quantizer(PreparedImage(Input.of(sheet), settings), settings))
    assert {colors_by_source_color(sheet, result.encode().data) for result in dial.last_resorts()} == {1}


def test_sheets_that_share_a_palette_get_grays():
    colors = fit_palette([sprite_sheet(0), sprite_sheet(1)], 16).astype(int)
    is_light_gray = (np.ptp(colors[:, :3], axis=1) < 12) & (colors[:, 0] > 40)
    assert is_light_gray.sum() >= 2
