"""Nothing is left behind where a caption was."""

import numpy as np
import pytest
from helpers import frame_pixels, small_photo
from PIL import Image, ImageDraw

from quantize import reduce_image

BAND = np.s_[165:]  # where the caption is


@pytest.mark.parametrize("form", ["gif", "png"])
def test_a_caption_leaves_no_specks(form):
    sky = np.linspace([20, 30, 90], [120, 160, 230], 220, dtype=np.uint8)[:, None].repeat(400, axis=1)
    bare = Image.fromarray(sky)
    bare.paste(small_photo())
    caption = "Hello there, 42 passed"
    captioned = bare.copy()
    ImageDraw.Draw(captioned).text((10, 170), caption, font_size=34, stroke_width=2, stroke_fill="black")

    last = frame_pixels(reduce_image([captioned, bare], format=form).data)[-1]
    assert np.abs(last[BAND][..., :3].astype(int) - sky[BAND]).max() <= 8
