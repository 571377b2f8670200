"""Reading palettes from pictures, from files and from rows of numbers."""

import numpy as np
import pytest
from helpers import FAULTS, PHOTO, rgba, small_photo
from PIL import Image

from quantize import QuantizeError, as_palette, reduce_image, save_palette

SWATCHES = FAULTS / "swatches.png"  # one row of 16 colors


def test_any_picture_of_few_colors_is_a_palette_in_their_order():
    pixels = rgba(SWATCHES)
    enlarged = Image.fromarray(pixels).resize((64, 9), Image.Resampling.NEAREST)
    for source in (SWATCHES, enlarged, pixels.reshape(4, 4, 4)):
        np.testing.assert_array_equal(as_palette(source), pixels[0])


@pytest.mark.parametrize("option", ["map", "lock"])
def test_a_picture_gives_the_first_entries(option):
    picture = reduce_image(PHOTO, 20, **{option: SWATCHES})
    np.testing.assert_array_equal(picture.palette[:16], rgba(SWATCHES)[0])


def test_a_picture_gives_the_entries_to_start_from():
    assert len(reduce_image(small_photo(), init=SWATCHES).palette) <= 16


def test_a_picture_of_many_colors_is_no_palette():
    with pytest.raises(QuantizeError, match="a palette holds 256"):
        as_palette(PHOTO)


@pytest.mark.parametrize("format", ["csv", "json", "gpl", "hex", "pal", "act"])
def test_a_saved_palette_is_read_back_with_its_duplicates(tmp_path, format):
    colors = [[255, 128, 0, 255], [1, 2, 3, 0], [255, 128, 0, 255]]
    save_palette(colors, tmp_path / f"saved.{format}")
    assert as_palette(tmp_path / f"saved.{format}").tolist() == colors


@pytest.mark.parametrize(
    ("text", "color"),
    [
        ("// a comment\n0x112233", [0x11, 0x22, 0x33, 255]),
        ("; paint.net\n80112233 ; half clear", [0x11, 0x22, 0x33, 0x80]),
        ("FF112233", [0x11, 0x22, 0x33, 255]),
        ("ff112233", [255, 0x11, 0x22, 0x33]),
        ("R;G;B\n1,0;2;3", [1, 2, 3, 255]),
        ("name,hex\nink,#123", [0x11, 0x22, 0x33, 255]),
    ],
)
def test_a_file_is_known_by_its_content(tmp_path, text, color):
    (tmp_path / "colors").write_text(text)
    assert as_palette(tmp_path / "colors").tolist() == [color]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("; only a comment", "has 0 colors"),
        ("#000\n\nred", "line 3: 'red' is not a color"),
        ("r,g,b\n1,2", "line 2: '1 2' is not red, green and blue"),
        ("r,g,b\n1,2,300", "line 2: 300 is not a level"),
        ("name,hex\nink,", "line 2: there is no color here"),
        ("hex,r,g,b\n#000,1,2,3", "line 2: hex is #000 but r,g,b,a are #010203"),
    ],
)
def test_a_wrong_file_is_refused_with_the_reason(tmp_path, text, message):
    (tmp_path / "colors").write_text(text)
    with pytest.raises(QuantizeError, match=message):
        as_palette(tmp_path / "colors")


@pytest.mark.parametrize("rows", [5, [], [1, 2, 3], [[1, 2]], [[1, 2, 3.5]]], ids=str)
def test_wrong_rows_are_refused(rows):
    with pytest.raises(QuantizeError, match="rows of RGB or RGBA"):
        as_palette(rows)


def test_a_list_of_color_names_gets_a_hint():
    with pytest.raises(QuantizeError, match="as hex codes"):
        as_palette("black,white")
