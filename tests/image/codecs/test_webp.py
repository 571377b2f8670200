"""Writing WebP."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, distinct, frames, opened, rgba, screenshot
from PIL import Image

from quantize import QuantizeError, reduce_image

FIRST_CHUNK_TYPE = slice(12, 16)


@pytest.fixture(scope="module")
def screenshot_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("webp") / "screenshot.png"
    screenshot().save(path)
    return path


@pytest.fixture(scope="module")
def screenshot_webp(screenshot_file):
    return reduce_image(screenshot_file, format="webp").data


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_a_still_holds_exactly_our_pixels(effort):
    picture = reduce_image(Image.open(MARBLE).resize((64, 64)), 40, "webp", effort=effort)
    assert picture.data[FIRST_CHUNK_TYPE] == b"VP8L"  # which is lossless
    assert len(distinct(rgba(picture.data))) <= 40
    np.testing.assert_array_equal(rgba(picture.data), rgba(picture.image))


def test_the_extension_chooses_the_format(run, screenshot_file, screenshot_webp):
    run(screenshot_file, "-o", "out.webp")
    assert Path("out.webp").read_bytes() == screenshot_webp


def test_a_screenshot_is_smaller_than_as_a_png(screenshot_file, screenshot_webp):
    assert len(screenshot_webp) < len(reduce_image(screenshot_file).data)


@pytest.mark.parametrize("name", ["anim.webp", "anim_patches.gif"])
def test_an_animation_plays_as_its_apng_does(name):
    webp = reduce_image(CASES / name, format="webp").data
    apng = reduce_image(CASES / name, format="png").data
    webp_pixels, webp_durations = frames(webp)
    apng_pixels, apng_durations = frames(apng)
    assert np.array_equal(webp_pixels, apng_pixels)
    assert webp_durations == apng_durations
    assert opened(webp).info["loop"] == opened(apng).info["loop"]


def test_pixels_that_turn_transparent_leave_no_ghost():
    clip = np.zeros((3, 30, 30, 4), np.uint8)
    for index, frame in enumerate(clip):
        left = 8 * index
        frame[5:15, left : left + 10] = (255, 0, 0, 255 - 60 * index)
    pixels, _ = frames(reduce_image(list(clip), format="webp").data)
    assert np.array_equal(pixels, clip)


def test_another_color_space_is_converted_as_for_a_gif():
    webp = reduce_image(CASES / "display_p3.png", format="webp").data
    gif = reduce_image(CASES / "display_p3.png", format="gif").data
    np.testing.assert_array_equal(rgba(webp), rgba(gif))


def test_a_side_past_the_limit_is_refused():
    with pytest.raises(QuantizeError, match="16,383"):
        reduce_image(np.zeros((1, 16384, 3), np.uint8), format="webp")
