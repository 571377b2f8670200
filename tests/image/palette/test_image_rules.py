"""The rules of docs/images.md about palettes: which colors stay exact, and how a list of colors is read."""

import numpy as np
import pytest
from helpers import CASES, PHOTO, encoded, opened, palette, rgba, small_photo
from PIL import Image, ImageDraw

from quantize import as_palette, palettize, reduce_image

# Indexed inputs

every_indexed_format = pytest.mark.parametrize("form", ["PNG", "GIF", "BMP", "TIFF"])


@pytest.fixture
def indexed():
    """Return a picture with eight entries in no order, of which two are equal and three are unused."""
    colors = [(9, 9, 9), (200, 0, 0), (1, 2, 3), (200, 0, 0), (7, 7, 7), (0, 99, 0), (4, 4, 4), (8, 8, 8)]
    image = Image.fromarray(np.uint8([[3, 1, 0], [5, 5, 2]]))
    image.putpalette(np.uint8(colors).tobytes())
    return image


@every_indexed_format
@pytest.mark.parametrize("written_form", ["png", "gif"])
def test_an_indexed_input_that_fits_k_stays_as_it_is(indexed, form, written_form):
    written = reduce_image(encoded(indexed, form, optimize=False), 8, format=written_form).data
    assert opened(written).tobytes() == indexed.tobytes()
    assert palette(written).tolist() == palette(indexed).tolist()


@every_indexed_format
def test_an_indexed_input_with_more_than_k_colors_is_reduced(indexed, form):
    assert len(reduce_image(encoded(indexed, form, optimize=False), 3).palette) == 3


def test_an_indexed_animation_keeps_its_palette():
    path = CASES / "anim_patches.gif"
    np.testing.assert_array_equal(palette(reduce_image(path).data), palette(path))


# Details that stay

# The two ends of a line, by its color.
LINES = {
    (200, 120, 90): [(50, 301), (400, 301)],
    (90, 80, 130): [(333, 20), (333, 200)],
    (30, 140, 150): [(20, 30), (250, 190)],
}


@pytest.mark.parametrize("options", [{}, {"k": 32}, {"lossy": 60}, {"dither": "ordered"}, {"dither": "none"}], ids=str)
@pytest.mark.parametrize("thickness", [1, 3])
def test_thin_lines_of_one_color_stay_exact(options, thickness):
    photo = Image.open(PHOTO).convert("RGB")
    for color, ends in LINES.items():
        ImageDraw.Draw(photo).line(ends, color, thickness)
    before = rgba(photo)[..., :3]
    after = rgba(palettize(photo, **options))[..., :3]
    for color in LINES:
        is_on_line = (before == color).all(axis=2)
        assert (after[is_on_line] == color).all()


@pytest.mark.parametrize("k", [16, 256])
def test_a_nine_patch_keeps_marks_of_one_pixel(k):
    without_black = small_photo().point(lambda level: level + 3)
    image = Image.new("RGBA", (162, 162))
    image.paste(without_black, (1, 1))
    image.putpixel((80, 0), (0, 0, 0, 255))
    image.putpixel((0, 70), (0, 0, 0, 255))
    image.putpixel((3, 161), (255, 0, 0, 255))
    is_border = np.pad(np.zeros((160, 160), bool), 1, constant_values=True)
    np.testing.assert_array_equal(rgba(palettize(image, k))[is_border], rgba(image)[is_border])


@pytest.mark.parametrize("seed", range(12))
def test_an_accent_of_8_pixels_a_side_survives_wherever_it_stands(seed):
    side = [200, 512, 2600][seed % 3]
    k = [32, 64, 256, 48][seed % 4]  # so that twelve seeds give each pair once
    green = (0, 255, 0)
    left, top = np.random.default_rng(seed).integers(0, side - 8, 2).tolist()
    photo = Image.open(PHOTO).convert("RGB").resize((side, side))
    photo.paste(green, (left, top, left + 8, top + 8))
    photo.putpixel((side - 1 - left, top), (255, 0, 255))  # a stray pixel must not take the accent's place
    found = palettize(photo, k).convert("RGB").getpixel((left + 4, top + 4))
    np.testing.assert_allclose(found, green, atol=10)


# Lists of colors


@pytest.mark.parametrize(
    ("text", "colors"),
    [
        pytest.param(
            "; my colors\nFF102030\n80FF0000 ; half\n",
            [[16, 32, 48, 255], [255, 0, 0, 128]],
            id="Paint.NET's, told by its comments",
        ),
        pytest.param(
            "FF102030\nFFFFFFFF\n",
            [[16, 32, 48, 255], [255, 255, 255, 255]],
            id="Paint.NET's, without comments",
        ),
        pytest.param(
            "ff000080\nff102030\n",
            [[255, 0, 0, 128], [255, 16, 32, 48]],
            id="ours",
        ),
    ],
)
def test_alpha_comes_first_only_in_paint_nets_palettes(tmp_path, text, colors):
    path = tmp_path / "colors.txt"
    path.write_text(text)
    assert as_palette(path).tolist() == colors
