"""An animation of many colors reaches every `quality` as an APNG or a WebP, by doing without a palette."""

from pathlib import Path

import numpy as np
import pytest
from helpers import animated, files_in, frame_durations, frame_pixels, opened, rgba, small_photo
from PIL import Image

from quantize import QuantizeError, reduce_image

DURATIONS = [40, 100, 250, 70]


def moving_patch(*, has_alpha=False):
    """Return four frames of a photo, over which a patch moves by odd steps. With alpha, it is a translucent hole."""
    stills = []
    for number in range(len(DURATIONS)):
        pixels = rgba(small_photo().resize((81, 67)))
        patch = pixels[3 + 5 * number : 20 + 5 * number, 1 + 7 * number : 22 + 7 * number]
        patch[..., :3] = 255 - patch[..., :3]
        if has_alpha and number:
            patch[..., 3] = 12 * np.arange(21)
        stills.append(Image.fromarray(pixels))
    return stills


@pytest.mark.parametrize("form", ["png", "webp"])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_100_keeps_every_visible_pixel_and_the_timing(form, has_alpha):
    stills = moving_patch(has_alpha=has_alpha)
    picture = reduce_image(animated(stills, "PNG", duration=DURATIONS, loop=3), format=form, quality=100)
    np.testing.assert_array_equal(frame_pixels(picture.data), [rgba(still) for still in stills])
    assert frame_durations(picture.data) == DURATIONS
    assert opened(picture.data).info["loop"] == 3
    assert picture.report[0]["lossless"] == (not has_alpha)  # the colors under clear pixels are gone
    assert picture.notices == []


def test_only_the_changes_are_written():
    stills = moving_patch()
    one_frame = reduce_image(stills[0], quality=100)
    assert len(reduce_image(stills, format="png", quality=100).data) < 2 * len(one_frame.data)


def test_equal_frames_are_joined():
    first, second, *_ = moving_patch()
    picture = reduce_image([first, first, second], format="webp", quality=100)
    assert picture.n_frames == 2
    assert frame_durations(picture.data) == [200, 100]


def test_the_command_says_that_a_palette_fell_short(run):
    Path("a.png").write_bytes(animated(moving_patch(), "PNG", duration=DURATIONS))
    said = run("a.png", "--quality", 98, "--crop", "70x60+1+1", "--rotate", 90, "--hold", 1, "-o", "b.webp").err
    assert "is written without loss" in said
    assert "60 x 70, 4 frames, 1.5 s" in said
    assert opened("b.webp").size == (60, 70)


def test_a_quality_that_a_palette_reaches_keeps_the_palette():
    assert reduce_image(moving_patch(), format="png", quality=20).image.mode == "P"


def test_a_gif_names_the_formats_that_could_reach_the_quality():
    with pytest.raises(QuantizeError, match="as a GIF, but could as a PNG or a WebP"):
        reduce_image(moving_patch(), format="gif", quality=100)


def test_an_option_about_the_palette_rules_out_true_color():
    with pytest.raises(QuantizeError, match="with the palette that was asked for"):
        reduce_image(moving_patch(), 256, format="png", quality=100)


@pytest.mark.parametrize("has_alpha", [False, True])
def test_a_second_run_in_place_changes_no_byte(run, has_alpha):
    stills = moving_patch(has_alpha=has_alpha)
    loose = animated(stills, "PNG", duration=DURATIONS, compress_level=0)
    Path("a.png").write_bytes(loose)
    run("a.png", "--in-place", "--quality", 99)
    assert Path("a.png").stat().st_size < len(loose)
    np.testing.assert_array_equal(frame_pixels("a.png"), [rgba(still) for still in stills])
    once = files_in()
    run("a.png", "--in-place", "--quality", 99)
    assert files_in() == once
