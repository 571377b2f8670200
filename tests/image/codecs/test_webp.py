"""WebP output."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, distinct, frames, opened, rgba, screenshot
from PIL import Image

from quantize import QuantizeError, reduce_image


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_a_still_holds_exactly_our_pixels(effort):
    picture = reduce_image(Image.open(MARBLE).resize((64, 64)), 40, "webp", effort=effort)
    assert picture.data[12:16] == b"VP8L" and len(distinct(rgba(picture.data))) <= 40
    assert (rgba(picture.data) == rgba(picture.image)).all()


def test_the_extension_chooses_it_and_it_is_smaller(run):
    screenshot().save("a.png")
    run("a.png", "-o", "a.webp")
    assert Path("a.webp").read_bytes() == reduce_image("a.png", format="webp").data
    assert Path("a.webp").stat().st_size < len(reduce_image("a.png").data)


@pytest.mark.parametrize("name", ["anim.webp", "anim_patches.gif"])
def test_an_animation_keeps_its_frames_timing_and_plays(name):
    ours, apng = reduce_image(CASES / name, format="webp"), reduce_image(CASES / name, format="png")
    pixels, durations = frames(ours.data)
    assert np.array_equal(pixels, next(frames(apng.data)))
    assert list(durations) == list(list(frames(apng.data))[1])
    assert opened(ours.data).info["loop"] == opened(apng.data).info["loop"]


def test_pixels_that_turn_transparent_leave_no_ghost():
    clip = np.zeros((3, 30, 30, 4), np.uint8)
    for at in range(3):
        clip[at, 5:15, 8 * at : 8 * at + 10] = (255, 0, 0, 255 - 60 * at)
    assert np.array_equal(next(frames(reduce_image(list(clip), format="webp").data)), clip)


def test_another_color_space_is_converted():
    assert (
        rgba(reduce_image(CASES / "display_p3.png", format="webp").data)
        == rgba(reduce_image(CASES / "display_p3.png", format="gif").data)
    ).all()


def test_a_side_past_the_limit_is_refused():
    with pytest.raises(QuantizeError, match="16,383"):
        reduce_image(np.zeros((1, 16384, 3), np.uint8), format="webp")
