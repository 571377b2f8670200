"""Converting Pillow's modes to RGBA."""

import numpy as np
import pytest
from PIL import Image

from quantize import QuantizeError
from quantize.image.read.pixels import palette_of, rgba


@pytest.mark.parametrize(("mode", "white"), [("1", 255), ("L", 255), ("RGB", (255, 255, 255))])
def test_a_color_key_makes_its_pixels_transparent(mode, white):
    image = Image.fromarray(np.uint8([[0, 255]])).convert(mode)
    image.info["transparency"] = white
    assert rgba(image).tolist() == [[[0, 0, 0, 255], [0, 0, 0, 0]]]


@pytest.mark.parametrize(("transparency", "alphas"), [(1, [255, 0]), (7, [255, 255]), (b"\x09", [9, 255])])
def test_a_palette_gets_its_alphas_from_the_transparency(transparency, alphas):
    image = Image.new("P", (1, 1))
    image.putpalette(bytes(6))
    image.info["transparency"] = transparency
    assert palette_of(image)[:, 3].tolist() == alphas


@pytest.mark.parametrize(
    ("samples", "message"),
    [([0, 7, np.nan], "from 0 to 7, and NaN"), ([np.inf], "that are not finite")],
)
def test_floats_without_a_known_white_are_refused(samples, message):
    with pytest.raises(QuantizeError, match=message):
        rgba(Image.fromarray(np.float32([samples])))
