"""Pictures as palettes."""

import numpy as np
import pytest
from helpers import FAULTS, PHOTO, rgba, small_photo
from PIL import Image

from quantize import QuantizeError, as_palette, reduce_image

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
